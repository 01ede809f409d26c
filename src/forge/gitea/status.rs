//! Reads trunk's protection, and a pull request's checks and votes.

use serde::Deserialize;
use ureq::http::Method;

use super::{Gitea, votes};
use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::rules::{CheckRun, CheckState, Facts, Rules};
use crate::forge::site::encode;
use crate::forge::{Inspected, Kind, cached, pulls};
use crate::model::{Branch, CommitId, Dismissal, Obstacle, Readiness, ReviewNumber, ReviewState};

/// What anybody may read of a branch's protection.
#[derive(Default, Deserialize)]
#[serde(default)]
struct BranchInfo {
    protected: bool,
    required_approvals: u32,
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
    user_can_merge: Option<bool>,
    /// Empty unless the token is an admin's.
    effective_branch_protection_name: String,
}

/// The rest, which only an admin may read.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    enable_approvals_whitelist: bool,
    approvals_whitelist_username: Option<Vec<String>>,
    approvals_whitelist_teams: Option<Vec<String>>,
    block_on_official_review_requests: bool,
    block_on_outdated_branch: bool,
    block_admin_merge_override: bool,
    dismiss_stale_approvals: bool,
    ignore_stale_approvals: bool,
}

pub(super) struct Protection {
    rules: Rules,
    details: Details,
    may_merge: bool,
}

#[derive(Deserialize)]
pub(in crate::forge) struct CommitStatus {
    pub context: String,
    pub status: String,
    pub description: Option<String>,
    pub target_url: Option<String>,
}

fn read_protection(client: &Client, trunk: &Branch) -> Result<Protection> {
    let url = client.url(&format!("branches/{}", encode(trunk)));
    let info = client.find::<BranchInfo>(&url)?.unwrap_or_default();
    let mut details: Option<Details> = None;
    if !info.effective_branch_protection_name.is_empty() {
        let name = encode(&info.effective_branch_protection_name);
        let reply =
            client.send(Method::GET, &client.url(&format!("branch_protections/{name}")), None)?;
        details = reply.is_success().then(|| client.read(reply)).transpose()?;
    }
    let dismissal = match &details {
        Some(it) if it.dismiss_stale_approvals || it.ignore_stale_approvals => Dismissal::OnChange,
        None if info.protected => Dismissal::Unknown,
        _ => Dismissal::Never,
    };
    let details = details.unwrap_or_default();
    let listed = [&details.approvals_whitelist_username, &details.approvals_whitelist_teams];
    let approvers =
        listed.into_iter().flatten().flatten().filter(|_| details.enable_approvals_whitelist);
    let checks = match info.status_check_contexts.unwrap_or_default() {
        _ if !info.enable_status_check => Vec::new(),
        // Then there must be a check, and all must pass.
        none if none.is_empty() => vec!["*".into()],
        patterns => patterns,
    };
    let rules = Rules {
        approvals: info.required_approvals,
        approvers: approvers.cloned().collect(),
        checks,
        resolved_threads: false,
        must_be_current: details.block_on_outdated_branch,
        dismissal,
    };
    Ok(Protection { rules, details, may_merge: info.user_can_merge != Some(false) })
}

/// The latest status of each check.
pub(in crate::forge) fn statuses(
    client: &Client,
    head: Option<CommitId>,
) -> Result<Vec<CommitStatus>> {
    head.map_or(Ok(Vec::new()), |id| client.list_at(&format!("commits/{id}/status"), "/statuses"))
}

pub(super) fn inspect(gitea: &Gitea, number: ReviewNumber, trunk: &Branch) -> Result<Inspected> {
    let client = &gitea.client;
    let pull = pulls::read(client, number)?;
    let is_behind = pull.merge_base.as_ref().is_some_and(|id| *id != pull.base.sha);
    let (is_mergeable, review) = (pull.mergeable != Some(false), pull.into_review(Kind::Gitea));
    if !review.state.is_open() {
        return Ok((review, None));
    }
    let Protection { rules, details, may_merge } =
        cached(&gitea.protection, || read_protection(client, trunk))?;
    let (votes, is_on_trunk) = (votes::read(client, number)?, review.base == **trunk);
    // Gitea judged each vote by the base that the review had then, which may not have been trunk.
    let is_listed = |name: &String| {
        rules.approvers.is_empty()
            || rules.approvers.iter().any(|it| it.eq_ignore_ascii_case(name))
            || details.approvals_whitelist_teams.as_ref().is_some_and(|it| !it.is_empty())
    };
    let counts = |vote: &votes::Vote| {
        let is_void = vote.stale && rules.dismissal == Dismissal::OnChange;
        vote.official
            && (vote.state != "APPROVED"
                || (!is_void && vote.user.iter().all(|it| is_listed(&it.login))))
    };
    let tally = votes::tally(&votes, counts);
    let is_awaited = |it: &votes::Vote| it.official && it.state == "REQUEST_REVIEW";
    let awaited =
        Obstacle::Approvals { missing: tally.asked.len() as u32, from: tally.asked.clone() };
    let obstacles = [
        (!may_merge, Obstacle::NotAllowed),
        (!is_mergeable && review.state == ReviewState::Open, Obstacle::Checking),
        (rules.must_be_current && is_on_trunk && is_behind, Obstacle::Behind),
        (
            details.block_on_official_review_requests
                && !tally.asked.is_empty()
                && votes.iter().any(is_awaited),
            awaited,
        ),
    ];
    let run = |it: CommitStatus| CheckRun {
        name: client.sanitize(&it.context),
        state: CheckState::of(&it.status),
        is_required: false,
    };
    let facts = Facts {
        checks: statuses(client, review.head_sha)?.into_iter().map(run).collect(),
        obstacles: obstacles.into_iter().filter(|it| it.0).map(|it| it.1).collect(),
        is_dismissable: is_on_trunk || rules.dismissal == Dismissal::OnChange,
        ..tally
    };
    let is_current = |vote: &votes::Vote| vote.state == "APPROVED" && counts(vote) && !vote.stale;
    let readiness = Readiness {
        has_only_stale_approvals: !facts.approved_by.is_empty() && !votes.iter().any(is_current),
        cannot_be_bypassed: rules.dismissal == Dismissal::Unknown
            || details.block_admin_merge_override,
        ..rules.judge(facts)
    };
    Ok((review, Some(readiness)))
}
