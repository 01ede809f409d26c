//! What a plan records of git: its branches, its commits and its place on the remote.

use serde::{Deserialize, Serialize};
use strum::EnumString;

use super::{Branch, CommitId, Slug};

/// A plan's place on the remote. It is part of the plan, so that undoing a pull takes it back too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shared {
    /// The slug that it was first pushed under.
    pub name: Slug,
    /// The version last pushed or pulled, which the next merge starts from.
    pub version: CommitId,
}

/// A started ticket's branch, as it was last seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cut {
    pub branch: Branch,
    /// The commit that the ticket's own commits sit on.
    pub base: CommitId,
    pub tip: CommitId,
}

impl Cut {
    pub fn span(&self) -> Span {
        Span { base: self.base, tip: self.tip }
    }
}

/// How a merged ticket reached trunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Landed {
    /// The commit of trunk that has it.
    pub at: CommitId,
    /// Its branch's tip, if trunk has all of that: there the branch is safe to delete.
    pub tip: Option<CommitId>,
}

/// The commits `base..tip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub base: CommitId,
    pub tip: CommitId,
}

/// A phase's commit, with enough about it to find it again after plain git has rewritten it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PhaseCommit {
    pub id: CommitId,
    pub link: Link,
    pub author_time: i64,
    pub subject: String,
}

/// How a phase stands to the commit recorded for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Link {
    /// The commit is the phase's.
    Own,
    /// The phase has no commit of its own any more; the branch holds its change as of this one.
    Folded,
    /// The commit has left the branch, so the phase is open again.
    Missing,
}
