//! A rewrite as data: the branches to rebuild, and the commits to pick for each.

mod paused;
mod upgrade;

use std::collections::VecDeque;

pub(crate) use paused::{CheckedOut, ConflictState, Paused, SavedWorktree};
use serde::{Deserialize, Serialize};

use super::fired::FiredEvent;
use super::report::Report;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Head, RefMove, Repo, TreeId, message};
use crate::hint::{Command, hint};
use crate::model::{Branch, CommitId, PhaseId, Plan, Ticket, TicketId};
use crate::txn::CommittedChanges;

/// The jobs, and their results so far. It is stored, so a new field needs a default.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Script {
    pub summary: String,
    /// The plan as it will be. Each finished job is written into it.
    pub plan: Plan,
    /// The jobs that are left; the first has begun.
    #[serde(default, rename = "queue")]
    pub jobs: VecDeque<Job>,
    /// Empty, except in a script that has not been upgraded yet.
    #[serde(default, rename = "jobs", skip_serializing)]
    pub old_jobs: Vec<upgrade::OldJob>,
    pub cursor: Option<Cursor>,
    /// The branches to move once every job has run.
    pub refs: Vec<RefMove>,
    /// Each commit that was picked, and the commit that replaces it.
    pub replaced: Vec<(CommitId, CommitId)>,
    /// The picks whose content or message was changed on purpose.
    pub amended: Vec<CommitId>,
    pub fired: Vec<FiredEvent>,
    /// Uncommitted changes that go into the picks.
    pub taken: Option<CommittedChanges>,
    /// Whether those changes go into commits that HEAD has, and so stay in the work tree.
    pub taken_stays: bool,
    /// Where HEAD goes because its branch is being deleted.
    #[serde(rename = "leave_for")]
    pub switch_to: Option<Head>,
    /// The tree that a ticket must end with, because only the stack's shape changes.
    #[serde(default)]
    pub same_tree: Option<(TicketId, TreeId)>,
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
    /// A ticket that has left the stack, whose review is to be closed.
    #[serde(default, rename = "then_close")]
    pub close_review: Option<TicketId>,
}

/// Creates, rebuilds or deletes one ticket's branch.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub ticket: TicketId,
    pub branch: Branch,
    /// Where the branch must still be when it moves. `None` creates it.
    pub old_tip: Option<CommitId>,
    pub kind: JobKind,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JobKind {
    Replay { onto: Parent, picks: VecDeque<Pick> },
    Delete,
}

/// What a job's first commit goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Parent {
    Commit(CommitId),
    /// That ticket's tip, after any earlier job has moved it.
    Ticket(TicketId),
}

/// Makes one commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pick {
    /// The commit that it replaces, which gives it its author. For a new one, it only has the subject.
    pub commit: CommitId,
    /// The phases that the new commit will belong to: none for a hand-made commit, several for a squash.
    #[serde(default)]
    pub phases: Vec<PhaseId>,
    /// The commits whose changes have not been applied to it yet.
    pub patches: VecDeque<CommitId>,
    pub message: Option<Vec<u8>>,
    pub purpose: Purpose,
    /// The tree that the patches give, if that is known without merging them.
    #[serde(default)]
    pub tree: Option<TreeId>,
    /// What it merges.
    #[serde(default)]
    pub other_parents: Vec<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    /// The same change on another parent.
    #[serde(rename = "carry")]
    Rebase,
    /// A rebase, with a conflict that a person resolved.
    Resolved,
    /// Changed on purpose.
    Amend,
    /// A new commit.
    Add,
    /// A new merge of the ticket's parent, whose tip is not known yet.
    MergeParent(Parent),
    /// That merge, once it is. The commit becomes the ticket's base.
    MergeBase(CommitId),
}

impl Purpose {
    pub fn is_new(self) -> bool {
        matches!(self, Self::Add | Self::MergeParent(_) | Self::MergeBase(_))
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

impl Pick {
    pub fn of(commit: &Commit) -> Self {
        let (commit, purpose) = (commit.id, Purpose::Rebase);
        Self {
            commit,
            phases: Vec::new(),
            patches: [commit].into(),
            message: None,
            purpose,
            tree: None,
            other_parents: Vec::new(),
        }
    }

    /// A new commit, with no patches yet.
    pub fn adding(repo: &Repo, text: Vec<u8>) -> Result<Self> {
        let named = repo.scratch_commit(repo.empty_tree()?, &[], &message::subject(&text))?;
        let (patches, purpose) = (VecDeque::new(), Purpose::Add);
        Ok(Self { patches, purpose, message: Some(text), ..Self::of(&repo.commit(named)?) })
    }

    pub fn is_unchanged(&self) -> bool {
        self.purpose == Purpose::Rebase && self.patches == [self.commit]
    }
}

impl Job {
    /// Each pick is given the ticket's phases that are linked to its commit.
    pub fn replay(
        ticket: &Ticket,
        branch: Branch,
        old_tip: Option<CommitId>,
        onto: Parent,
        mut picks: Vec<Pick>,
    ) -> Self {
        for pick in &mut picks {
            let phases = ticket.phases.iter();
            let linked =
                phases.filter(|it| it.commit.as_ref().is_some_and(|it| it.id == pick.commit));
            pick.phases.extend(linked.map(|phase| phase.id));
        }
        let kind = JobKind::Replay { onto, picks: picks.into() };
        Self { ticket: ticket.id, branch, old_tip, kind }
    }

    pub fn delete(ticket: TicketId, branch: Branch, tip: CommitId) -> Self {
        Self { ticket, branch, old_tip: Some(tip), kind: JobKind::Delete }
    }

    pub fn picks(&self) -> impl Iterator<Item = &Pick> {
        match &self.kind {
            JobKind::Replay { picks, .. } => picks.iter(),
            JobKind::Delete => Default::default(),
        }
    }
}

impl Script {
    /// The cursor, ticket and pick that a stopped script is at.
    pub fn position(&self) -> Result<(Cursor, usize, &Pick)> {
        let position = self.jobs.front().and_then(|job| {
            Some((self.cursor?, self.plan.index_of(job.ticket)?, job.picks().next()?))
        });
        position.ok_or_else(|| {
            let hint = hint!("run {}", Command::Abort);
            Error::new(Code::NeedsDoctor, "the stored conflict is damaged", hint)
        })
    }

    /// Takes `tree` as the result of the patch that the script stopped at.
    pub fn resolve(&mut self, tree: TreeId) {
        if let (Some(cursor), Some(job)) = (&mut self.cursor, self.jobs.front_mut())
            && let JobKind::Replay { picks, .. } = &mut job.kind
            && let Some(pick) = picks.front_mut()
        {
            cursor.tree = tree;
            pick.patches.pop_front();
            if pick.purpose == Purpose::Rebase {
                pick.purpose = Purpose::Resolved;
            }
        }
    }

    /// The trees that are known in advance for the commits above the one that it stopped at.
    pub fn known_trees_above(&mut self, ticket: usize) -> impl Iterator<Item = &mut TreeId> {
        let plan = &self.plan;
        let is_above =
            move |id| plan.index_of(id).is_some_and(|at| plan.downstack(at).contains(&ticket));
        let picks = self.jobs.iter_mut().filter_map(move |job| match &mut job.kind {
            JobKind::Replay { picks, .. } if is_above(job.ticket) => Some(picks),
            _ => None,
        });
        let top = self.same_tree.iter_mut().map(|(_, tree)| tree);
        picks.flatten().filter_map(|pick| pick.tree.as_mut()).chain(top)
    }

    /// The commits that the rest of the script needs. Some may be on no branch.
    pub fn commits(&self) -> Vec<CommitId> {
        let picks = self.jobs.iter().flat_map(Job::picks);
        let waiting = picks.flat_map(|pick| {
            pick.patches.iter().chain(&pick.other_parents).copied().chain([pick.commit])
        });
        let bases = self.jobs.iter().filter_map(|job| match job.kind {
            JobKind::Replay { onto: Parent::Commit(id), .. } => Some(id),
            _ => None,
        });
        waiting.chain(bases).chain(self.refs.iter().filter_map(|step| step.new)).collect()
    }
}
