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

/// GitHub's or Gitea's reviews, oldest first. A comment leaves its author's word standing.
pub(super) fn decision(reviews: &[Value]) -> Decision {
    let mut latest = HashMap::new();
    for review in reviews {
        let word = match text(&review["state"]) {
            "APPROVED" => Decision::Approved,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Decision::ChangesRequested,
            "DISMISSED" => Decision::Undecided,
            _ => continue,
        };
        let word = if review["dismissed"] == true { Decision::Undecided } else { word };
        latest.insert(text(&review["user"]["login"]), word);
    }
    [Decision::ChangesRequested, Decision::Approved]
        .into_iter()
        .find(|word| latest.values().any(|said| said == word))
        .unwrap_or_default()
}
