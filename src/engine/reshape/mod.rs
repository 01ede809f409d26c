//! Makes the branches follow a plan whose shape has changed.
//!
//! A command takes the stack's [`Shape`], moves tickets and phases in the plan, and calls
//! [`Shape::follow`]. Each commit goes where its phase now is.
//!
//! ```text
//!   t---a---b---c   before
//!   t---b'--a'--c'  after: `a'` has the commits that `b` had, so it gets the tree of `b`
//! ```
//!
//! So only `b'` is merged, and only it can conflict.

mod jobs;
mod layout;

use std::collections::HashMap;

use super::script::Pick;
use super::survey::{Stack, link_phase};
use crate::error::Result;
use crate::git::{Commit, message};
use crate::model::{CommitId, Link, Phase, PhaseAt, PhaseId, Ticket, TicketId, TrackedBranch};

/// The stack's commits before a change.
pub(crate) struct Shape {
    /// Each after its parent.
    branches: Vec<OldBranch>,
    /// The commits that are taken out.
    deleted: Vec<CommitId>,
    /// The commits that add to a phase, which go where that phase goes.
    amendments: HashMap<CommitId, PhaseId>,
}

struct OldBranch {
    ticket: TicketId,
    /// An index into the branches.
    parent: Option<usize>,
    tracked: TrackedBranch,
    exists: bool,
    /// Whether it is on its parent's tip. The bottom one need not be on trunk's.
    is_stacked: bool,
    /// The phases that have a commit, in the plan's order.
    phases: Vec<PhaseId>,
    picks: Vec<Pick>,
}

impl Shape {
    pub fn of(stack: &Stack) -> Self {
        let (plan, order) = (&stack.plan, stack.plan.stack_order());
        let branches = order.iter().filter_map(|&index| {
            let (ticket, commits) = (&plan.tickets[index], stack.commits(index));
            // Before a merge of the base, a commit's tree lacks what was merged.
            let last_merge = commits.iter().rposition(|commit| commit.is_merge());
            let picks = commits.iter().enumerate().map(|(at, commit)| {
                let is_its = |phase: &&Phase| phase.commit() == Some(commit.id);
                Pick {
                    phases: ticket.phases.iter().filter(is_its).map(|phase| phase.id).collect(),
                    tree: Some(commit.tree).filter(|_| last_merge.is_none_or(|last| at >= last)),
                    ..Pick::of(commit)
                }
            });
            let parent = plan.parent(index).and_then(|it| order.iter().position(|&at| at == it));
            Some(OldBranch {
                ticket: ticket.id,
                parent,
                tracked: ticket.live()?.clone(),
                exists: !stack.is_missing(index),
                is_stacked: parent.is_none() || !stack.needs_restack(index),
                phases: committed_phases(ticket),
                picks: picks.collect(),
            })
        });
        let amendments = order.iter().flat_map(|&index| {
            let commits = stack.commits(index).iter();
            commits.filter_map(move |it| Some((it.id, stack.phase_amended_by(index, it)?.id)))
        });
        Self { branches: branches.collect(), deleted: Vec::new(), amendments: amendments.collect() }
    }

    pub fn delete(&mut self, commits: impl IntoIterator<Item = CommitId>) {
        self.deleted.extend(commits);
    }

    pub fn amendments_of(&self, phase: PhaseId) -> Vec<CommitId> {
        self.amendments.iter().filter(|(_, of)| **of == phase).map(|(id, _)| *id).collect()
    }

    /// Replaces `count` picks, from that of `commit` on, with others that end in the same tree.
    pub fn replace(&mut self, commit: CommitId, count: usize, mut picks: Vec<Pick>) {
        for branch in &mut self.branches {
            if let Some(at) = branch.picks.iter().position(|pick| pick.commit == commit) {
                if branch.picks[at].tree.is_none() {
                    picks.iter_mut().for_each(|pick| pick.tree = None);
                }
                branch.picks.splice(at..at + count, picks);
                return;
            }
        }
    }

    fn branch_of(&self, ticket: TicketId) -> Option<usize> {
        self.branches.iter().position(|branch| branch.ticket == ticket)
    }
}

fn committed_phases(ticket: &Ticket) -> Vec<PhaseId> {
    ticket.phases.iter().filter(|it| it.linked(Link::Own).is_some()).map(|it| it.id).collect()
}

/// Gives each of a ticket's commits a phase, and puts the phases in the order of their commits.
pub(crate) fn give_commits_phases(stack: &mut Stack, index: usize) -> Result<()> {
    let by_hand: Vec<_> = stack.unowned(index).filter(|it| !it.is_merge()).cloned().collect();
    let order: Vec<_> = stack.commits(index).iter().map(|commit| commit.id).collect();
    for commit in by_hand {
        let named =
            stack.plan.tickets[index].phases.iter().position(|it| is_waiting_for(it, &commit));
        let at = match named {
            Some(phase) => PhaseAt { ticket: index, phase },
            None => stack.plan.add_phase(index, &commit.name())?,
        };
        link_phase(stack.plan.phase_mut(at), &commit, Link::Own);
    }
    stack.plan.tickets[index].phases.sort_by_key(|phase| {
        let place = order.iter().position(|&id| Some(id) == phase.commit());
        (!phase.is_active(), phase.commit().is_none(), place)
    });
    Ok(())
}

/// Does that for each ticket with a `wanted` commit that has no phase, so that a file can move it.
pub(crate) fn give_phases_where(
    stack: &mut Stack,
    wanted: impl Fn(CommitId) -> bool,
) -> Result<()> {
    let has_one = |&index: &usize| stack.unowned(index).any(|it| !it.is_merge() && wanted(it.id));
    let tickets: Vec<usize> = stack.plan.live_tickets().filter(has_one).collect();
    tickets.into_iter().try_for_each(|index| give_commits_phases(stack, index))
}

/// Whether the phase has no commit, though this one's trailer names it.
pub(crate) fn is_waiting_for(phase: &Phase, commit: &Commit) -> bool {
    phase.is_active()
        && phase.commit().is_none()
        && message::phases(&commit.message).any(|id| id == phase.id)
}
