//! What is known of a ticket's review on a forge.

use serde::{Deserialize, Serialize};

/// A pull or merge request's number in its repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReviewNumber(pub u64);

impl std::fmt::Display for ReviewNumber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ReviewState {
    Draft,
    Open,
    /// Closed without being merged.
    Closed,
    Merged,
}

impl ReviewState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Draft | Self::Open)
    }
}

/// All the checks on a review's head, taken together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Checks {
    /// There are none, or none yet.
    #[default]
    None,
    Pending,
    Passed,
    Failed,
}

/// What the reviewers have said, each by their latest word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    #[default]
    Undecided,
    /// Someone approves, and nobody asks for changes.
    Approved,
    ChangesRequested,
}
