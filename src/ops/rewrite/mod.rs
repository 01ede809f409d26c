//! The one engine behind restack, amend, absorb, sync and re-parenting.
//!
//! A rewrite is a script of commits to pick. It runs in memory, and branches move only when all of
//! it has run. So at a conflict the rest of the script is stored, and giving up costs nothing.

mod conflict;
mod finish;
mod pause;
mod replay;
mod resume;
mod schedule;

use std::collections::VecDeque;

pub(crate) use conflict::Conflict;
pub(super) use pause::Paused;
pub(super) use schedule::{Orders, Revision};
use serde::{Deserialize, Serialize};

use super::events::Fired;
use super::submit::Submitted;
use crate::git::{Commit, Head, RefMove, TreeId};
use crate::model::{Branch, CommitId, PhaseAt, Plan, Slug};
use crate::txn::Taken;

/// The result of something that may stop at a conflict.
#[derive(Debug)]
pub(crate) enum Outcome<T> {
    Done(T),
    Stopped(Box<Conflict>),
}

impl<T> Outcome<T> {
    pub fn map<U>(self, done: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(value) => Outcome::Done(done(value)),
            Self::Stopped(conflict) => Outcome::Stopped(conflict),
        }
    }
}

/// A script, and what has come of it so far. It is stored, so a new field needs a default.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Rewrite {
    summary: String,
    /// The plan as it will be. Each finished job is written into it.
    pub plan: Plan,
    /// What is left; the first is under way.
    jobs: VecDeque<Job>,
    cursor: Option<Cursor>,
    refs: Vec<RefMove>,
    /// Each commit that was picked, and what became of it.
    replaced: Vec<(CommitId, CommitId)>,
    /// The picks whose content or message was changed on purpose.
    amended: Vec<CommitId>,
    fired: Vec<Fired>,
    taken: Option<Taken>,
    /// Whether the taken changes go into commits that HEAD has, and so stay in the work tree.
    taken_stays: bool,
    /// Where HEAD goes because its branch is being deleted.
    leave_for: Option<Head>,
    then_retarget: bool,
    then_push: bool,
    report: Report,
}

/// Rebuilds one ticket's branch.
#[derive(Debug, Serialize, Deserialize)]
struct Job {
    ticket: usize,
    /// Where its ref is.
    was: CommitId,
    /// `None` for its parent's tip, which an earlier job may move.
    onto: Option<CommitId>,
    picks: VecDeque<Pick>,
}

/// Makes one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Pick {
    /// The commit that it replaces, which gives it its author.
    pub commit: CommitId,
    /// The commits whose changes it is yet to get.
    pub patches: VecDeque<CommitId>,
    pub message: Option<Vec<u8>>,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    /// The same change on another parent.
    Carry,
    /// Carried, through a conflict that a person resolved.
    Resolved,
    /// Changed on purpose.
    Amend,
}

impl Pick {
    pub fn is_unchanged(&self) -> bool {
        self.purpose == Purpose::Carry && self.patches == [self.commit]
    }

    pub fn of(commit: &Commit) -> Self {
        Self {
            commit: commit.id,
            patches: [commit.id].into(),
            message: None,
            purpose: Purpose::Carry,
        }
    }
}

/// How far the first job has got.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Cursor {
    base: CommitId,
    head: CommitId,
    /// The tree of `head`, with the patches of the first pick that have been applied.
    tree: TreeId,
}

/// What a rewrite did.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    /// Trunk, if it was fast-forwarded.
    pub trunk: Option<RefMove>,
    pub merged: Vec<Mention>,
    /// Branches of merged tickets that were removed.
    pub deleted: Vec<Branch>,
    /// Tickets that took in what others pushed.
    pub taken_in: Vec<Mention>,
    /// Tickets that became `reviewed` because their reviews are approved.
    pub approved: Vec<Mention>,
    /// Tickets whose reviews were moved off a branch that has left the stack.
    pub retargeted: Vec<Mention>,
    pub amended: Vec<Amended>,
    /// Files with changes that `absorb` found no phase for.
    pub left: Vec<String>,
    pub restacked: Vec<Mention>,
    pub skipped: Vec<Skipped>,
    /// What is checked out now, if that changed.
    pub switched_to: Option<Head>,
    #[serde(skip_deserializing)]
    pub submitted: Option<Submitted>,
    /// The command that goes on with the landing that this was part of.
    #[serde(skip)]
    pub then: Option<String>,
}

/// A ticket, in a report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mention {
    pub position: usize,
    pub slug: Slug,
    pub name: String,
    pub branch: Option<Branch>,
}

impl Mention {
    pub(crate) fn of(plan: &Plan, index: usize) -> Self {
        let ticket = &plan.tickets[index];
        Self {
            position: index + 1,
            slug: ticket.slug.clone(),
            name: ticket.name.clone(),
            branch: ticket.branch().cloned(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Skipped {
    #[serde(flatten)]
    pub ticket: Mention,
    pub reason: String,
}

/// A phase whose commit was changed on purpose.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Amended {
    /// Its selector.
    pub phase: String,
    pub name: String,
    pub commit: Option<CommitId>,
    pub files: Vec<String>,
}

impl Amended {
    pub(super) fn of(plan: &Plan, at: PhaseAt, files: Vec<String>) -> Self {
        Self { phase: at.to_string(), name: plan.phase(at).name.clone(), commit: None, files }
    }
}
