//! Combines many checks, or many reviewers' votes, into one status.

use std::collections::HashMap;

use serde::Deserialize;

use crate::model::{Checks, Decision};

/// The worst of these checks, given by any forge's status names. An unknown status never passes.
pub(super) fn checks<'a>(statuses: impl IntoIterator<Item = &'a str>) -> Checks {
    let each = statuses.into_iter().map(|status| match status {
        "success" | "neutral" | "skipped" | "warning" => Checks::Passed,
        "failure" | "failed" | "error" | "cancelled" | "canceled" | "canceling" | "timed_out"
        | "action_required" | "startup_failure" | "stale" => Checks::Failed,
        _ => Checks::Pending,
    });
    let each: Vec<_> = each.collect();
    let worst_first = [Checks::Failed, Checks::Pending, Checks::Passed];
    worst_first.into_iter().find(|state| each.contains(state)).unwrap_or_default()
}

/// One user's review of a pull request, on GitHub or Gitea.
#[derive(Deserialize)]
pub(super) struct Vote {
    /// Null for a deleted user, and for a request to a team.
    user: Option<Reviewer>,
    state: String,
    dismissed: Option<bool>,
}

#[derive(Deserialize)]
struct Reviewer {
    login: String,
}

/// Each reviewer's latest decision, from `votes` that are oldest first. A comment changes nothing.
fn latest(votes: &[Vote]) -> HashMap<Option<&str>, Decision> {
    let mut latest = HashMap::new();
    for vote in votes {
        let who = vote.user.as_ref().map(|user| user.login.as_str());
        let had_approved = latest.get(&who) == Some(&Decision::Approved);
        let decision = match vote.state.as_str() {
            "APPROVED" => Decision::Approved,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Decision::ChangesRequested,
            "DISMISSED" => Decision::Undecided,
            // A new review request removes an approval, but not a request for changes.
            "REQUEST_REVIEW" if had_approved => Decision::Undecided,
            _ => continue,
        };
        let is_dismissed = vote.dismissed == Some(true);
        latest.insert(who, if is_dismissed { Decision::Undecided } else { decision });
    }
    latest
}

pub(super) fn decision(votes: &[Vote]) -> Decision {
    let each: Vec<_> = latest(votes).into_values().collect();
    let worst_first = [Decision::ChangesRequested, Decision::Approved];
    worst_first.into_iter().find(|decision| each.contains(decision)).unwrap_or_default()
}

pub(super) fn has_approved(votes: &[Vote], user: &str) -> bool {
    latest(votes).into_iter().any(|(who, decision)| {
        who.is_some_and(|who| who.eq_ignore_ascii_case(user)) && decision == Decision::Approved
    })
}
