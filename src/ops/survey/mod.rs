//! Sets a stored plan beside what git has now.
//!
//! People amend, rebase, rename and commit with plain git, so every command begins here. What it
//! finds is stored with the next change; reading alone writes nothing.

mod base;
mod phases;

use std::collections::HashMap;

pub(super) use phases::{is_twin, tie};

use crate::error::{Code, Error, Result};
use crate::git::{Commit, RefMove, Repo};
use crate::model::{Branch, CommitId, Cut, Link, PhaseAt, Plan, ReviewRecord, Span, TicketId};

/// A plan and its branches.
pub(super) struct Stack {
    /// As it is in the database; `None` for a new plan.
    pub stored: Option<Plan>,
    /// As it truly is, and then as an operation changes it.
    pub plan: Plan,
    pub trunk: Trunk,
    pub reviews: HashMap<TicketId, ReviewRecord>,
    /// By ticket index, for tickets with a live branch.
    seen: Vec<Option<Seen>>,
    /// Where the bottom tickets belong, if an operation says so.
    pub aim: Option<CommitId>,
    /// What is checked out here.
    pub head: Option<Branch>,
}

/// Where the plan's base branch is.
#[derive(Clone, Debug, Default)]
pub(super) struct Trunk {
    pub local: Option<CommitId>,
    pub remote: Vec<CommitId>,
}

/// One live ticket's branch.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    /// False if the branch was deleted. The plan then holds its last known tip.
    pub exists: bool,
    /// The ticket's own commits, oldest first.
    pub commits: Vec<Commit>,
    /// What they should sit on.
    pub target: CommitId,
}

impl Trunk {
    pub fn read(repo: &Repo, branch: Option<&Branch>) -> Result<Self> {
        branch.map_or(Ok(Self::default()), |branch| {
            Ok(Self { local: repo.tip(branch)?, remote: repo.remote_tips(branch)? })
        })
    }

    pub fn tips(&self) -> Vec<CommitId> {
        self.local.iter().chain(&self.remote).copied().collect()
    }

    pub fn tip(&self) -> Option<CommitId> {
        self.local.or(self.remote.first().copied())
    }

    /// A remote's tip if that is ahead of the local one, else the local one.
    pub fn newest(&self, repo: &Repo) -> Result<Option<CommitId>> {
        self.remote.iter().try_fold(self.local, |newest, &remote| {
            Ok(if newest.map_or(Ok(true), |newest| repo.is_ancestor(newest, remote))? {
                Some(remote)
            } else {
                newest
            })
        })
    }

    /// Where a bottom ticket belongs: on local trunk, unless it is on a remote's commits that
    /// local trunk lacks. Moving it back would only undo a sync.
    fn target(&self, repo: &Repo, span: Span) -> Result<CommitId> {
        let Some(tip) = self.tip().filter(|&tip| tip != span.base) else {
            return Ok(span.base);
        };
        for &remote in self.remote.iter().filter(|&&remote| remote != tip) {
            if let Some(shared) = repo.merge_base(span.base, remote)?
                && !repo.is_ancestor(shared, tip)?
            {
                return Ok(shared);
            }
        }
        Ok(tip)
    }
}

impl Stack {
    /// For a plan that is not stored yet.
    pub fn new(plan: Plan) -> Self {
        Self {
            stored: None,
            plan,
            trunk: Trunk::default(),
            reviews: HashMap::new(),
            seen: Vec::new(),
            aim: None,
            head: None,
        }
    }

    pub fn survey(repo: &Repo, stored: Plan) -> Result<Self> {
        let mut stack = Self::new(stored.clone());
        stack.stored = Some(stored);
        stack.head = repo.head()?.branch().cloned();
        stack.trunk = Trunk::read(repo, stack.plan.base_branch.as_ref())?;
        stack.seen = vec![None; stack.plan.tickets.len()];
        for index in stack.plan.stack_order() {
            let tip = stack.find_branch(repo, index)?;
            stack.look(repo, index, tip, tip.is_some())?;
        }
        Ok(stack)
    }

    /// Looks again at a plan that was changed in memory, as if `refs` had moved already.
    pub fn refresh(&mut self, repo: &Repo, refs: &[RefMove]) -> Result<()> {
        let moved = |branch: Option<&Branch>| {
            refs.iter().find(|step| Some(&step.branch) == branch).map(|step| step.new)
        };
        self.trunk = Trunk::read(repo, self.plan.base_branch.as_ref())?;
        self.trunk.local = moved(self.plan.base_branch.as_ref()).unwrap_or(self.trunk.local);
        let before = std::mem::replace(&mut self.seen, vec![None; self.plan.tickets.len()]);
        for index in self.plan.stack_order() {
            let existed = before.get(index).and_then(Option::as_ref).is_none_or(|seen| seen.exists);
            let exists =
                moved(self.plan.tickets[index].branch()).map_or(existed, |new| new.is_some());
            self.look(repo, index, None, exists)?;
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
                ticket.cut = ticket.cut.take().map(|cut| Cut { branch, ..cut });
                // Nothing has been pushed under the new name.
                ticket.pushed = None;
                return Ok(tip);
            }
        }
        Ok(None)
    }

    /// Brings one ticket up to date with its branch being at `tip`; `None` takes the plan's word.
    pub fn look(
        &mut self,
        repo: &Repo,
        index: usize,
        tip: Option<CommitId>,
        exists: bool,
    ) -> Result<()> {
        let Some(was) = self.plan.tickets[index].live().map(Cut::span) else {
            return Ok(());
        };
        let moved = tip.filter(|&tip| tip != was.tip);
        let span = match moved {
            Some(tip) => Span { base: self.base_of(repo, index, was.base, tip)?, tip },
            None => was,
        };
        // A deleted branch's commits may have been collected.
        let commits = match exists || repo.has_commit(span.tip)? {
            true => own_commits(repo, span)?,
            false => Vec::new(),
        };
        // It would seem to add every file, and a replay would bring back those that trunk deleted.
        if let Some(first) = commits.first().filter(|first| first.is_cut_off) {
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
            phases::rematch(repo, ticket, was, span, &commits)?;
            ticket.cut = ticket.cut.take().map(|cut| Cut { base: span.base, tip: span.tip, ..cut });
        }
        let target = match self.parent_tip(index).or(self.aim) {
            Some(tip) => tip,
            None => self.trunk.target(repo, span)?,
        };
        self.seen.resize(self.plan.tickets.len(), None);
        self.seen[index] = Some(Seen { exists, commits, target });
        Ok(())
    }

    /// Finds the phases of a ticket that comes back into the stack on its own branch again.
    pub fn rediscover(&mut self, repo: &Repo, index: usize, tip: CommitId) -> Result<()> {
        let span = self.plan.require_live(index)?.span();
        let ticket = &mut self.plan.tickets[index];
        ticket
            .phases
            .iter_mut()
            .filter_map(|phase| phase.commit.as_mut())
            .for_each(|known| known.link = Link::Missing);
        phases::rematch(repo, ticket, span, span, &own_commits(repo, span)?)?;
        self.look(repo, index, Some(tip), true)
    }

    pub fn parent_tip(&self, index: usize) -> Option<CommitId> {
        self.plan
            .parent(index)
            .and_then(|parent| self.plan.tickets[parent].live())
            .map(|cut| cut.tip)
    }

    pub fn seen(&self, index: usize) -> Option<&Seen> {
        self.seen.get(index)?.as_ref().filter(|_| self.plan.tickets[index].live().is_some())
    }

    pub fn commits(&self, index: usize) -> &[Commit] {
        self.seen(index).map_or(&[], |seen| &seen.commits)
    }

    pub fn needs_restack(&self, index: usize) -> bool {
        self.seen(index)
            .zip(self.plan.tickets[index].live())
            .is_some_and(|(seen, cut)| seen.target != cut.base)
    }

    pub fn is_missing(&self, index: usize) -> bool {
        self.seen(index).is_some_and(|seen| !seen.exists)
    }

    /// Whether the branch has moved since it was last pushed, or has never been.
    pub fn needs_push(&self, index: usize) -> bool {
        let ticket = &self.plan.tickets[index];
        ticket.live().is_some_and(|cut| ticket.pushed.is_none_or(|pushed| pushed.tip != cut.tip))
    }

    /// Whether it is finished, has something to show, and waits for nobody.
    pub fn is_reviewable(&self, index: usize) -> bool {
        self.plan.tickets[index].is_finished()
            && !self.commits(index).is_empty()
            && self.plan.require_no_hold(index).is_ok()
    }

    /// How to get a ticket's open phases committed, from what is checked out.
    pub fn how_to_finish(&self, index: usize) -> String {
        let go = if self.current() == Some(index) {
            String::new()
        } else {
            format!("`stack switch {}` and ", index + 1)
        };
        format!("finish it with {go}`stack commit-phase`")
    }

    /// The ticket's commits that no phase owns, oldest first.
    pub fn unowned(&self, index: usize) -> impl Iterator<Item = &Commit> {
        let phases = &self.plan.tickets[index].phases;
        self.commits(index)
            .iter()
            .filter(|commit| phases.iter().all(|phase| phase.linked(Link::Own) != Some(commit.id)))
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

    /// The ticket whose branch is checked out.
    pub fn current(&self) -> Option<usize> {
        self.plan.owner_of(self.head.as_ref()?)
    }

    /// The ticket that `selector` names, or else the current one.
    pub fn ticket(&self, selector: Option<&str>) -> Result<usize> {
        if let Some(selector) = selector {
            return self.plan.find_ticket(selector);
        }
        self.current().ok_or_else(|| {
            let hint = match self.plan.live_tickets().last() {
                Some(last) => format!("check a ticket out, as with `stack switch {}`", last + 1),
                None => "`stack start` cuts the first ticket's branch".into(),
            };
            match &self.head {
                Some(branch) => Error::new(
                    Code::WrongBranch,
                    format!("{branch} is not the branch of a ticket in plan {}", self.plan.slug),
                    hint,
                ),
                None => Error::new(
                    Code::DetachedHead,
                    "HEAD is detached, so no ticket is checked out",
                    hint,
                ),
            }
        })
    }

    /// The phase that `selector` names, or else the current ticket's first uncommitted one.
    pub fn phase(&self, selector: Option<&str>) -> Result<PhaseAt> {
        if let Some(selector) = selector {
            return self.plan.find_phase(selector);
        }
        let ticket = self.ticket(None)?;
        let phase = self.plan.tickets[ticket].open_phases().next().ok_or_else(|| {
            Error::new(
                Code::AlreadyCommitted,
                format!("{} has no uncommitted phase", self.plan.label(ticket)),
                format!(
                    "`stack phase add {} NAME` adds one; `stack amend` changes the last",
                    ticket + 1
                ),
            )
        })?;
        Ok(PhaseAt { ticket, phase })
    }

    /// A ticket's live branch, which must exist.
    pub fn require_branch(&self, index: usize) -> Result<&Cut> {
        let cut = self.plan.require_live(index)?;
        if self.is_missing(index) {
            return Err(Error::new(
                Code::BranchMissing,
                format!("the branch {} of {} has been deleted", cut.branch, self.plan.label(index)),
                "`stack doctor --fix` restores it; if it was merged, run `stack sync`",
            ));
        }
        Ok(cut)
    }
}

/// The commits of `span` along its first parents, so that a merge counts as one commit.
pub(super) fn own_commits(repo: &Repo, span: Span) -> Result<Vec<Commit>> {
    let mut all = repo.commits(&[span.base], span.tip)?;
    let mut wanted = Some(span.tip);
    all.reverse();
    all.retain(|commit| {
        let on_line = wanted == Some(commit.id);
        if on_line {
            wanted = commit.parent();
        }
        on_line
    });
    all.reverse();
    Ok(all)
}
