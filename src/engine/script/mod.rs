//! A rewrite as data: the branches to rebuild, and the commits to pick for each.

mod paused;

use std::collections::VecDeque;

pub(super) use paused::{ConflictState, Paused, SavedWorktree};
use serde::{Deserialize, Serialize};

use super::fired::Fired;
use super::report::Report;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Head, RefMove, TreeId};
use crate::model::{CommitId, Plan};
use crate::txn::Taken;

/// A script, and what has come of it so far. It is stored, so a new field needs a default.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Script {
    pub summary: String,
    /// The plan as it will be. Each finished job is written into it.
    pub plan: Plan,
    /// What is left; the first is under way.
    pub jobs: VecDeque<Job>,
    pub cursor: Option<Cursor>,
    pub refs: Vec<RefMove>,
    /// Each commit that was picked, and what became of it.
    pub replaced: Vec<(CommitId, CommitId)>,
    /// The picks whose content or message was changed on purpose.
    pub amended: Vec<CommitId>,
    pub fired: Vec<Fired>,
    pub taken: Option<Taken>,
    /// Whether the taken changes go into commits that HEAD has, and so stay in the work tree.
    pub taken_stays: bool,
    /// Where HEAD goes because its branch is being deleted.
    pub leave_for: Option<Head>,
    #[serde(flatten)]
    pub follow_up: FollowUp,
    pub report: Report,
}

/// What the command must do once the branches have moved. A pause keeps it for `stack continue`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct FollowUp {
    #[serde(rename = "then_retarget")]
    pub retarget_reviews: bool,
    #[serde(rename = "then_push")]
    pub push: bool,
}

/// Rebuilds one ticket's branch.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub ticket: usize,
    /// Where its ref is.
    pub was: CommitId,
    /// `None` for its parent's tip, which an earlier job may move.
    pub onto: Option<CommitId>,
    pub picks: VecDeque<Pick>,
}

/// Makes one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pick {
    /// The commit that it replaces, which gives it its author.
    pub commit: CommitId,
    /// The commits whose changes it is yet to get.
    pub patches: VecDeque<CommitId>,
    pub message: Option<Vec<u8>>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// The same change on another parent.
    #[serde(rename = "carry")]
    Rebase,
    /// Carried, through a conflict that a person resolved.
    Resolved,
    /// Changed on purpose.
    Amend,
}

impl Pick {
    pub fn is_unchanged(&self) -> bool {
        self.purpose == Purpose::Rebase && self.patches == [self.commit]
    }

    pub fn of(commit: &Commit) -> Self {
        Self {
            commit: commit.id,
            patches: [commit.id].into(),
            message: None,
            purpose: Purpose::Rebase,
        }
    }
}

/// How far the first job has got.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub base: CommitId,
    pub head: CommitId,
    /// The tree of `head`, with the patches of the first pick that have been applied.
    pub tree: TreeId,
}

impl Script {
    /// The cursor, ticket and commit that a stopped script is at.
    pub fn position(&self) -> Result<(Cursor, usize, CommitId)> {
        let position = self
            .jobs
            .front()
            .and_then(|job| Some((self.cursor?, job.ticket, job.picks.front()?.commit)));
        position.ok_or_else(|| {
            Error::new(Code::NeedsDoctor, "the stored conflict is damaged", "run `stack abort`")
        })
    }

    /// The commits that the rest of the script needs, which no branch may hold.
    pub fn commits(&self) -> Vec<CommitId> {
        let picks = self.jobs.iter().flat_map(|job| &job.picks);
        let waiting = picks.flat_map(|pick| pick.patches.iter().copied().chain([pick.commit]));
        let bases = self.jobs.iter().filter_map(|job| job.onto);
        waiting.chain(bases).chain(self.refs.iter().filter_map(|step| step.new)).collect()
    }
}
