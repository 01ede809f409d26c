//! Compares a stored plan with the branches as they are now.
//!
//! People amend, rebase, rename and commit with plain git, so every command begins here. What the
//! survey finds is stored with the next change; a command that only reads writes nothing.

mod base;
mod below;
mod phases;
mod remote;
mod selectors;
mod squashed;

use std::collections::HashMap;

pub(crate) use phases::{is_same_change, link_phase};
pub(crate) use selectors::{StackCommit, branch_missing};
pub(crate) use squashed::makes_change_of;

use super::trunk::Trunk;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, RefMove, Repo, message};
use crate::model::{
    Branch, CommitId, Link, Phase, Plan, ReviewRecord, Span, TicketId, TrackedBranch,
};

/// A plan and its branches.
pub(crate) struct Stack {
    /// As it is in the database; `None` for a new plan.
    pub stored: Option<Plan>,
    /// As git has it now, with any changes that the command has made in memory.
    pub plan: Plan,
    pub trunk: Trunk,
    pub reviews: HashMap<TicketId, ReviewRecord>,
    /// The pushed and the local tip of each ticket whose restack need not be pushed.
    pub left_unpushed: Vec<[CommitId; 2]>,
    /// By ticket index, for tickets with a live branch.
    branches: Vec<Option<BranchState>>,
    /// Where the bottom tickets belong, if an operation says so.
    pub trunk_target: Option<CommitId>,
    /// What is checked out here.
    pub head: Option<Branch>,
}

/// One live ticket's branch.
#[derive(Clone, Debug)]
pub(crate) struct BranchState {
    ticket: TicketId,
    /// False if the branch was deleted. The plan then holds its last known tip.
    pub exists: bool,
    /// Whether it was deleted, and nothing is left to restore it from.
    pub is_lost: bool,
    base: CommitId,
    /// The ticket's own commits, oldest first.
    pub commits: Vec<Commit>,
    /// The commit that they should be based on.
    pub target: CommitId,
}

impl Stack {
    /// For a plan that is not stored yet.
    pub fn new(plan: Plan) -> Self {
        Self {
            stored: None,
            plan,
            trunk: Trunk::default(),
            reviews: HashMap::new(),
            left_unpushed: Vec::new(),
            branches: Vec::new(),
            trunk_target: None,
            head: None,
        }
    }

    pub fn survey(repo: &Repo, stored: Plan) -> Result<Self> {
        let order = stored.stack_order();
        Self::survey_tickets(repo, stored, order)
    }

    /// A survey that holds for the ticket at `index`, but maybe for no other.
    pub fn survey_one(repo: &Repo, stored: Plan, index: usize) -> Result<Self> {
        let tickets = stored.parent(index).into_iter().chain([index]).collect();
        let mut stack = Self::survey_tickets(repo, stored, tickets)?;
        // Where a branch has moved, its base depends on the tickets further down.
        match stack.stored.take_if(|stored| *stored != stack.plan) {
            Some(stored) => Self::survey(repo, stored),
            None => Ok(stack),
        }
    }

    fn survey_tickets(repo: &Repo, stored: Plan, tickets: Vec<usize>) -> Result<Self> {
        let mut stack = Self::new(stored.clone());
        stack.stored = Some(stored);
        stack.head = repo.head()?.branch().cloned();
        stack.trunk = Trunk::read(repo, stack.plan.base_branch.as_ref())?;
        stack.branches = vec![None; stack.plan.tickets.len()];
        for index in tickets {
            let tip = stack.find_branch(repo, index)?;
            stack.reload_ticket(repo, index, tip, tip.is_some())?;
        }
        Ok(stack)
    }

    /// Surveys a plan again after a change in memory, as if `refs` had moved already.
    pub fn refresh(&mut self, repo: &Repo, refs: &[RefMove]) -> Result<()> {
        let moved = |branch: Option<&Branch>| {
            refs.iter().find(|step| Some(&step.branch) == branch).map(|step| step.new)
        };
        self.trunk = Trunk::read(repo, self.plan.base_branch.as_ref())?;
        self.trunk.local = moved(self.plan.base_branch.as_ref()).unwrap_or(self.trunk.local);
        let before = std::mem::replace(&mut self.branches, vec![None; self.plan.tickets.len()]);
        // By id, since the tickets may have been reordered.
        let missing: Vec<_> =
            before.into_iter().flatten().filter(|it| !it.exists).map(|it| it.ticket).collect();
        for index in self.plan.stack_order() {
            let existed = !missing.contains(&self.plan.tickets[index].id);
            let exists =
                moved(self.plan.tickets[index].branch()).map_or(existed, |new| new.is_some());
            self.reload_ticket(repo, index, None, exists)?;
        }
        Ok(())
    }

    /// The tip of a ticket's branch, following it if it was renamed.
    pub fn find_branch(&mut self, repo: &Repo, index: usize) -> Result<Option<CommitId>> {
        let Some(old) = self.plan.tickets[index].branch().cloned() else {
            return Ok(None);
        };
        if let Some(tip) = repo.tip(&old)? {
            return Ok(Some(tip));
        }
        for branch in repo.branches()? {
            let is_free = self.plan.owner_of(&branch).is_none()
                && self.plan.base_branch.as_ref() != Some(&branch);
            if is_free && repo.former_names(&branch)?.contains(&old) {
                let (ticket, tip) = (&mut self.plan.tickets[index], repo.tip(&branch)?);
                // As in git, it stays the same branch on the remote unless its upstream is unset.
                let upstream = repo.config()?.get(&format!("branch.{branch}.merge"));
                if upstream != ticket.remote_branch().map(Branch::full).as_deref() {
                    ticket.pushed = None;
                }
                ticket.rename_branch(branch);
                return Ok(tip);
            }
        }
        Ok(None)
    }

    /// Updates one ticket for its branch being at `tip`. `None` uses the tip that the plan records.
    pub fn reload_ticket(
        &mut self,
        repo: &Repo,
        index: usize,
        tip: Option<CommitId>,
        exists: bool,
    ) -> Result<()> {
        let Some(was) = self.plan.tickets[index].live().map(TrackedBranch::span) else {
            return Ok(());
        };
        let moved = tip.filter(|&tip| tip != was.tip);
        let span = match moved {
            Some(tip) => Span { base: self.base_of(repo, index, was.base, tip)?, tip },
            None => was,
        };
        // `git gc` may have removed a deleted branch's commits.
        let has_tip = exists || repo.has_commit(span.tip)?;
        let commits = match has_tip {
            true => self.commits_in(repo, index, span)?,
            false => Vec::new(),
        };
        // It would seem to add every file, and a replay would bring back those that trunk deleted.
        if let Some(first) = commits.first().filter(|first| first.is_shallow_root) {
            return Err(Error::new(
                Code::UnsupportedRepository,
                format!(
                    "a shallow fetch has cut off the history of {} at {}",
                    self.plan.label(index),
                    first.id.short()
                ),
                "get it back with `git fetch --unshallow`, and fetch without `--depth` from now on",
            ));
        }
        let ticket = &mut self.plan.tickets[index];
        if moved.is_some() {
            let before: Vec<_> = ticket.phases.iter().map(|it| it.linked(Link::Own)).collect();
            phases::rematch(repo, ticket, was, span, &commits)?;
            squashed::follow_squashes(repo, &before, ticket, was, &commits)?;
            ticket.tracked = ticket.tracked.take().map(|tracked| TrackedBranch {
                base: span.base,
                tip: span.tip,
                ..tracked
            });
        }
        let target = match self.parent_tip(index).or(self.trunk_target) {
            Some(tip) => tip,
            None => self.trunk.target(repo, span)?,
        };
        self.branches.resize(self.plan.tickets.len(), None);
        let is_lost =
            !has_tip && repo.remote_tips(self.plan.require_remote_branch(index)?)?.is_empty();
        let ticket = self.plan.tickets[index].id;
        self.branches[index] =
            Some(BranchState { ticket, exists, is_lost, base: span.base, commits, target });
        Ok(())
    }

    /// Finds the phases' commits again, for a ticket that returns to the stack.
    pub fn relink_phases(&mut self, repo: &Repo, index: usize, tip: CommitId) -> Result<()> {
        let span = self.plan.require_live(index)?.span();
        let ticket = &mut self.plan.tickets[index];
        ticket
            .phases
            .iter_mut()
            .filter_map(|phase| phase.commit.as_mut())
            .for_each(|known| known.link = Link::Missing);
        phases::rematch(repo, ticket, span, span, &own_commits(repo, span)?)?;
        self.reload_ticket(repo, index, Some(tip), true)
    }

    pub fn parent_tip(&self, index: usize) -> Option<CommitId> {
        self.plan
            .parent(index)
            .and_then(|parent| self.plan.tickets[parent].live())
            .map(|tracked| tracked.tip)
    }

    pub fn branch_state(&self, index: usize) -> Option<&BranchState> {
        self.branches.get(index)?.as_ref().filter(|_| self.plan.tickets[index].live().is_some())
    }

    pub fn commits(&self, index: usize) -> &[Commit] {
        self.branch_state(index).map_or(&[], |state| &state.commits)
    }

    pub fn needs_restack(&self, index: usize) -> bool {
        self.branch_state(index)
            .zip(self.plan.tickets[index].live().filter(|_| !self.plan.tickets[index].frozen))
            .is_some_and(|(state, tracked)| state.target != tracked.base)
    }

    pub fn is_missing(&self, index: usize) -> bool {
        self.branch_state(index).is_some_and(|state| !state.exists)
    }

    pub fn is_lost(&self, index: usize) -> bool {
        self.branch_state(index).is_some_and(|state| state.is_lost)
    }

    /// The ticket's commits that belong to no phase, oldest first.
    pub fn unowned(&self, index: usize) -> impl Iterator<Item = &Commit> {
        let phases = &self.plan.tickets[index].phases;
        self.commits(index).iter().filter(move |commit| {
            phases.iter().all(|phase| phase.linked(Link::Own) != Some(commit.id))
                && self.phase_amended_by(index, commit).is_none()
        })
    }

    /// The committed phase of the ticket that `commit` adds to.
    pub fn phase_amended_by(&self, index: usize, commit: &Commit) -> Option<&Phase> {
        let id = message::amended_phase(&commit.message)?;
        let mut phases = self.plan.tickets[index].phases.iter();
        phases.find(|phase| phase.id == id && phase.linked(Link::Own).is_some())
    }

    /// The hand-made commit that the next phase would adopt: the first after the last phase's
    /// commit, else the first of all.
    pub fn adoptable(&self, index: usize) -> Option<&Commit> {
        let free: Vec<&Commit> = self.unowned(index).collect();
        let is_free = |commit: &&Commit| free.iter().any(|other| other.id == commit.id);
        let on_top = self
            .commits(index)
            .iter()
            .rev()
            .take_while(is_free)
            .filter(|commit| !commit.is_merge())
            .last();
        on_top.or(free.iter().copied().find(|commit| !commit.is_merge()))
    }
}

/// The commits of `span` along its first parents, so that a merge counts as one commit.
pub(crate) fn own_commits(repo: &Repo, span: Span) -> Result<Vec<Commit>> {
    repo.first_parent_line(span.base, span.tip)
}
