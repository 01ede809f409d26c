//! What is known of a ticket's review on a forge.

use serde::{Deserialize, Serialize};

use super::{Branch, CommitId, Decision, Readiness, Time};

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

/// A ticket's review as last fetched. It is stored, so a new field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReviewRecord {
    pub url: String,
    /// `None` if a user's hook gave only the URL.
    pub seen: Option<ReviewSnapshot>,
    /// What was last published, so that edits on the forge are kept until the plan changes.
    pub sent: Option<PublishedReview>,
    /// The reviewers and labels that were asked for along with `sent`.
    #[serde(default)]
    pub invited: ReviewRequests,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ReviewSnapshot {
    pub number: ReviewNumber,
    /// The branch that it is a review of.
    pub head: Branch,
    pub base: String,
    pub state: ReviewState,
    #[serde(flatten)]
    pub readiness: Readiness,
    /// Whether the forge has called it approved, so that a dismissal can be told from no approval.
    #[serde(default)]
    pub was_approved: bool,
    /// How many threads and summaries wait for the author.
    #[serde(default)]
    pub open_feedback: usize,
    pub head_sha: Option<CommitId>,
    /// The head commit on which the current request for changes was first seen.
    #[serde(default)]
    pub objected_to: Option<CommitId>,
    pub merged_as: Option<CommitId>,
    pub at: Time,
}

impl ReviewSnapshot {
    pub fn has_lost_approval(&self) -> bool {
        self.was_approved
            && self.readiness.approved_by.is_empty()
            && self.readiness.decision == Decision::Undecided
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PublishedReview {
    pub title: String,
    pub draft: bool,
    /// A hash of all that was published, and of the pushed commit.
    pub digest: String,
}

/// The reviewers to request and the labels to add.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ReviewRequests {
    pub reviewers: Vec<String>,
    pub labels: Vec<String>,
}
