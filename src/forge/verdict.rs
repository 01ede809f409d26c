//! Folds many checks, or many reviewers' words, into one answer.

use std::collections::HashMap;

use serde_json::Value;

use super::reply::text;
use crate::model::{Checks, Decision};

/// One check, by any forge's word for it. An unknown word never passes.
pub(super) fn check(word: &str) -> Checks {
    match word {
        "success" | "neutral" | "skipped" | "warning" => Checks::Passed,
        "failure" | "failed" | "error" | "cancelled" | "canceled" | "canceling" | "timed_out"
        | "action_required" | "startup_failure" | "stale" => Checks::Failed,
        _ => Checks::Pending,
    }
}

/// The worst of them.
pub(super) fn checks(each: &[Checks]) -> Checks {
    let worst_first = [Checks::Failed, Checks::Pending, Checks::Passed];
    worst_first.into_iter().find(|state| each.contains(state)).unwrap_or_default()
}

/// Each reviewer's word, from GitHub's or Gitea's reviews, oldest first. A comment leaves it standing.
fn words(reviews: &[Value]) -> HashMap<&str, Decision> {
    let mut latest = HashMap::new();
    for review in reviews {
        let who = text(&review["user"]["login"]);
        let word = match text(&review["state"]) {
            "APPROVED" => Decision::Approved,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Decision::ChangesRequested,
            "DISMISSED" => Decision::Undecided,
            // Asking again withdraws an approval, but an author cannot lift an objection that way.
            "REQUEST_REVIEW" if latest.get(who) == Some(&Decision::Approved) => Decision::Undecided,
            _ => continue,
        };
        latest.insert(who, if review["dismissed"] == true { Decision::Undecided } else { word });
    }
    latest
}

pub(super) fn decision(reviews: &[Value]) -> Decision {
    let latest = words(reviews);
    [Decision::ChangesRequested, Decision::Approved]
        .into_iter()
        .find(|word| latest.values().any(|said| said == word))
        .unwrap_or_default()
}

/// Whether this user's approval stands.
pub(super) fn approves(reviews: &[Value], user: &str) -> bool {
    words(reviews)
        .iter()
        .any(|(who, word)| who.eq_ignore_ascii_case(user) && *word == Decision::Approved)
}
