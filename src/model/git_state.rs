//! What a plan records of git: its branches, its commits and its shared copy on the remote.

use serde::{Deserialize, Serialize};
use strum::EnumString;

use super::{Branch, CommitId, Slug};

/// A plan's shared copy on the remote. It is stored in the plan, so undoing a pull restores it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shared {
    /// The slug that it was first pushed under.
    pub name: Slug,
    /// The version last pushed or pulled, which the next merge starts from.
    pub version: CommitId,
}

/// A started ticket's branch, as it was last seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TrackedBranch {
    pub branch: Branch,
    /// The commit that the ticket's own commits are based on.
    pub base: CommitId,
    pub tip: CommitId,
}

impl TrackedBranch {
    pub fn span(&self) -> Span {
        Span { base: self.base, tip: self.tip }
    }
}

/// How a merged ticket reached trunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Landed {
    /// The trunk commit that contains it.
    pub at: CommitId,
    /// Its branch's tip, if trunk contains all of it. At this tip the branch is safe to delete.
    pub tip: Option<CommitId>,
}

/// The commits `base..tip`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub base: CommitId,
    pub tip: CommitId,
}

/// A phase's commit, with enough data to find it again after plain git has rewritten it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct PhaseCommit {
    pub id: CommitId,
    pub link: Link,
    pub author_time: i64,
    pub subject: String,
}

/// How a phase relates to its recorded commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Link {
    /// The commit is the phase's.
    Own,
    /// The phase no longer has its own commit. The branch contains its change from this commit on.
    Folded,
    /// The commit is no longer on the branch, so the phase is open again.
    Missing,
}
