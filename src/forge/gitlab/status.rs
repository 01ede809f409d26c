//! Reads a merge request's pipeline, approvals and reviewers.

use serde::Deserialize;
use ureq::http::Method;

use super::{Gitlab, MergeRequest, User};
use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::rules::{CheckRun, CheckState, Facts, Rules};
use crate::forge::{Inspected, cached};
use crate::model::{Branch, Dismissal, Obstacle, Queue, ReviewNumber};

/// The name of the check that stands for all of a pipeline's jobs.
const PIPELINE: &str = "pipeline";

#[derive(Deserialize)]
pub(in crate::forge) struct Pipeline {
    id: u64,
    /// A fork's pipeline is in the fork.
    project_id: Option<u64>,
    status: String,
    sha: String,
    r#ref: String,
    detailed_status: Option<DetailedStatus>,
}

#[derive(Deserialize)]
struct DetailedStatus {
    group: String,
}

#[derive(Deserialize)]
pub(in crate::forge) struct Job {
    pub id: u64,
    pub web_url: Option<String>,
    pub name: String,
    pub status: String,
    pub allow_failure: bool,
}

/// The field `approved` is no use: it is also true if no approval is required.
#[derive(Deserialize)]
struct Approvals {
    approved_by: Vec<Approver>,
    /// Missing in the free edition.
    approvals_left: Option<u32>,
    suggested_approvers: Option<Vec<User>>,
}

#[derive(Deserialize)]
struct Approver {
    user: User,
}

#[derive(Deserialize)]
struct Reviewer {
    pub user: User,
    pub state: String,
}

#[derive(Deserialize)]
struct ApprovalSettings {
    reset_approvals_on_push: bool,
}

#[derive(Deserialize)]
struct Car {
    status: String,
}

impl Pipeline {
    /// A pipeline that ran on an earlier commit than `head` counts as pending.
    pub fn state(&self, head: Option<&str>) -> CheckState {
        // A test merge has a commit of its own.
        let name = self.r#ref.strip_prefix("refs/merge-requests/");
        let is_test_merge = name.is_some_and(|name| !name.ends_with("/head"));
        let is_current = is_test_merge || head == Some(&self.sha);
        if is_current { CheckState::of(&self.status) } else { CheckState::Pending }
    }

    /// The API address of `path` in the project that ran it.
    pub fn url(&self, client: &Client, path: &str) -> String {
        self.project_id
            .map_or(client.url(path), |id| client.site.api(&format!("projects/{id}/{path}")))
    }

    /// Its jobs that failed or wait for a person. A pipeline that shows none costs no request.
    pub fn problems(&self, client: &Client, head: Option<&str>) -> Result<Vec<Job>> {
        let has_warnings =
            self.detailed_status.as_ref().is_some_and(|it| it.group == "success-with-warnings");
        match self.state(head) {
            CheckState::Pending => return Ok(Vec::new()),
            CheckState::Passed if !has_warnings => return Ok(Vec::new()),
            _ => {}
        }
        let url = self.url(client, &format!("pipelines/{}/jobs?per_page=100", self.id));
        let scopes = "&scope%5B%5D=failed&scope%5B%5D=canceled&scope%5B%5D=manual";
        Ok(client.find(&(url + scopes))?.unwrap_or_default())
    }

    /// The jobs that decide its state, or else itself, and the jobs that may fail.
    fn checks(&self, client: &Client, head: Option<&str>) -> Result<Vec<CheckRun>> {
        let state = self.state(head);
        let run = |job: Job| CheckRun {
            name: client.sanitize(&job.name),
            state: CheckState::of(&job.status),
            is_required: !job.allow_failure,
        };
        let mut checks: Vec<_> = self.problems(client, head)?.into_iter().map(run).collect();
        checks.retain(|it| !it.is_required || it.state == state);
        if !checks.iter().any(|it| it.is_required) {
            checks.push(CheckRun { name: PIPELINE.into(), state, is_required: true });
        }
        Ok(checks)
    }
}

/// The free edition has no such setting.
fn dismissal(client: &Client) -> Result<Dismissal> {
    let reply = client.send(Method::GET, &client.url("approvals"), None)?;
    let resets =
        reply.is_success() && client.read::<ApprovalSettings>(reply)?.reset_approvals_on_push;
    Ok(if resets { Dismissal::OnChange } else { Dismissal::Never })
}

/// In the free edition, only this shows a request for changes.
fn reviewers(gitlab: &Gitlab, request: &MergeRequest) -> Result<Vec<Reviewer>> {
    match request.reviewers.as_deref() {
        None | Some([]) => Ok(Vec::new()),
        Some(_) => {
            Ok(gitlab.client.find(&gitlab.url(request.iid, "/reviewers"))?.unwrap_or_default())
        }
    }
}

fn queue(gitlab: &Gitlab, number: ReviewNumber) -> Result<Queue> {
    if gitlab.project()?.merge_trains_enabled != Some(true) {
        return Ok(Queue::None);
    }
    let url = gitlab.client.url(&format!("merge_trains/merge_requests/{number}"));
    let is_on = gitlab.client.find::<Car>(&url)?.is_some_and(|car| car.status != "skip_merged");
    Ok(if is_on { Queue::Entered } else { Queue::Required })
}

pub(super) fn inspect(gitlab: &Gitlab, number: ReviewNumber, trunk: &Branch) -> Result<Inspected> {
    let (client, request) = (&gitlab.client, gitlab.fetch(number)?);
    let review = request.review();
    if !review.state.is_open() {
        return Ok((review, None));
    }
    let (project, is_on_trunk) = (gitlab.project()?, review.base == **trunk);
    let approvals: Approvals = client.get(&gitlab.url(number, "/approvals"))?;
    let mut facts = Facts {
        approved_by: approvals.approved_by.into_iter().map(|it| it.user.username).collect(),
        has_unresolved_threads: request.blocking_discussions_resolved == Some(false),
        is_dismissable: true,
        queue: if is_on_trunk { queue(gitlab, number)? } else { Queue::None },
        ..Facts::default()
    };
    for Reviewer { user, state } in reviewers(gitlab, &request)? {
        match state.as_str() {
            "requested_changes" => facts.objections_by.push(user.username),
            _ => facts.asked.push(user.username),
        }
    }
    match &request.head_pipeline {
        Some(pipeline) => facts.checks = pipeline.checks(client, request.sha.as_deref())?,
        None if project.only_allow_merge_if_pipeline_succeeds == Some(true) => {
            facts.obstacles.push(Obstacle::MissingChecks { names: vec![PIPELINE.into()] });
        }
        None => {}
    }
    facts.obstacles.extend(request.has_conflicts.then_some(Obstacle::Conflict));
    if is_on_trunk && request.user.as_ref().is_some_and(|it| !it.can_merge) {
        facts.obstacles.push(Obstacle::NotAllowed);
    }
    match request.detailed_merge_status.as_deref().unwrap_or("mergeable") {
        "mergeable" | "draft_status" | "not_open" => {}
        "checking" | "unchecked" | "preparing" | "approvals_syncing" | "ci_still_running" => {
            facts.blocked = Some(Obstacle::Checking);
        }
        "conflict" => facts.obstacles.push(Obstacle::Conflict),
        // It comes with `has_conflicts`, though there is none.
        "need_rebase" => {
            facts.obstacles.retain(|it| *it != Obstacle::Conflict);
            facts.obstacles.push(Obstacle::Behind);
        }
        "requested_changes" if facts.objections_by.is_empty() => {
            facts.objections_by.push("a reviewer".into());
        }
        other => {
            facts.blocked =
                Some(Obstacle::Rule { reason: client.sanitize(&other.replace('_', " ")) });
        }
    }
    let suggested = approvals.suggested_approvers.into_iter().flatten();
    let rules = Rules {
        approvals: facts.approved_by.len() as u32 + approvals.approvals_left.unwrap_or(0),
        approvers: suggested.map(|it| it.username).collect(),
        checks: Vec::new(),
        resolved_threads: true,
        must_be_current: project.keeps_history_linear(),
        dismissal: *cached(&gitlab.dismissal, || dismissal(client))?,
    };
    Ok((review, Some(rules.judge(facts))))
}

#[test]
fn a_pipeline_of_an_earlier_head_does_not_pass() {
    let of = |sha: &str, name: &str| {
        let pipeline = serde_json::json!({"id": 1, "status": "success", "sha": sha, "ref": name});
        serde_json::from_value::<Pipeline>(pipeline).unwrap().state(Some("new"))
    };
    assert_eq!(of("new", "topic"), CheckState::Passed);
    assert_eq!(of("old", "topic"), CheckState::Pending);
    assert_eq!(of("trial", "refs/merge-requests/1/merge"), CheckState::Passed);
}
