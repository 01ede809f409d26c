//! What reviewers and checks have said of a review. It is stored, so a new field needs a default.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{CommitId, PhaseId, ReviewNumber, TicketId};

/// Six hex digits, which are the same in every clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct FeedbackId(String);

impl FeedbackId {
    pub fn of(review: ReviewNumber, kind: FeedbackKind, key: &str) -> Self {
        Self(format!("{:x}", Sha256::digest(format!("{review} {kind} {key}")))[..6].into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for FeedbackId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum FeedbackKind {
    Thread,
    /// The text of a whole review.
    Summary,
    /// A check that failed.
    Check,
}

/// One thread, summary or failed check.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Feedback {
    pub id: FeedbackId,
    pub kind: FeedbackKind,
    /// The forge's own id for it, or a check's name.
    pub key: String,
    pub review: ReviewNumber,
    /// The ticket of that review.
    pub ticket: TicketId,
    pub url: Option<String>,
    pub place: Option<Place>,
    /// Oldest first. A check has one: what it reports, and the end of its log.
    pub remarks: Vec<Remark>,
    /// Whether it asks for nothing, as the text of an approval does.
    pub is_note: bool,
    /// The job whose log can be read.
    pub job: Option<Job>,
    pub origin: Origin,
}

/// The lines that a thread is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub path: String,
    /// From 1. `None` for the whole file, or for a line that the review removes.
    pub line: Option<u32>,
    /// The review's head when the thread began, which `line` is counted in.
    pub commit: Option<CommitId>,
    /// The lines up to that one.
    pub code: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Remark {
    /// The forge's id or, for a check, the commit that it ran on.
    pub id: String,
    pub author: String,
    pub text: String,
    /// Whether its author may push. Only then may it reach an agent.
    pub is_trusted: bool,
    /// Whether it is our answer to the others.
    pub is_answer: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Job {
    /// The API address of its log.
    pub log_url: String,
    pub has_log: bool,
}

/// What wrote the lines in question, as it was when the feedback was given.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub phase: Option<PhaseId>,
    pub commit: Option<CommitId>,
}

impl Feedback {
    /// Whether it waits for the author.
    pub fn is_open(&self) -> bool {
        !self.is_note && self.remarks.last().is_some_and(|last| !last.is_answer)
    }

    /// The newest remark that an agent may read, if that has no answer yet.
    pub fn trusted_request(&self) -> Option<&Remark> {
        let last = self.remarks.iter().rfind(|it| it.is_trusted || it.is_answer)?;
        (!self.is_note && !last.is_answer).then_some(last)
    }
}
