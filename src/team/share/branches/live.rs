//! Where the branch of each ticket in the stack is after a pull.

use super::{BranchUpdate, link_phases};
use crate::engine::checkout::busy_elsewhere;
use crate::error::{Code, Error, Result};
use crate::git::RefMove;
use crate::hint::{Command, hint};
use crate::model::{Branch, CommitId, Link, Ticket, TrackedBranch};
use crate::team::share::document::{Pushed, TicketDoc};

impl BranchUpdate<'_> {
    /// Decides where a live ticket's branch is after the pull.
    pub fn place(&mut self, index: usize, doc: &TicketDoc) -> Result<()> {
        let repo = &self.ws.repo;
        let branch = self.stack.plan.require_live(index)?.branch.clone();
        let there = repo.remote_tip(self.remote, self.stack.plan.require_remote_branch(index)?)?;
        let old = repo.tip(&branch)?;
        let was = self.before.get(&doc.id).copied();
        let had = was.and_then(Ticket::branch);
        // A ticket outside the stack may have named a branch that was never its own here.
        let is_its_own = |&tip: &CommitId| {
            was.is_some_and(|was| {
                was.live().is_some()
                    || was.pushed.is_some()
                    || was.tracked.as_ref().is_some_and(|live| live.tip == tip)
            })
        };
        let here = had.map(|had| repo.tip(had)).transpose()?.flatten().filter(is_its_own);
        let is_same = had == Some(&branch);
        match here {
            None if is_same && was.is_some_and(|was| was.live().is_some()) => {
                return self.stack.reload_ticket(repo, index, None, false);
            }
            Some(here) if is_same || old.is_none() => {
                match was.and_then(Ticket::live) {
                    Some(_) => self.stack.reload_ticket(repo, index, None, true)?,
                    None => self.stack.relink_phases(repo, index, here)?,
                }
                match there {
                    Some(there) => self.follow(index, doc, there)?,
                    None if !is_same => self.ticket(index).pushed = None,
                    None => {}
                }
            }
            _ => self.create(index, doc, old, there)?,
        }
        if let Some(had) = had.filter(|_| here.is_some() && !is_same) {
            self.ws.warn(format!("{had} is now {branch}; yours stays, as an ordinary branch"));
        }
        let new = self.stack.plan.require_live(index)?.tip;
        if old.is_none() {
            if branch.unique(&self.branches)? != branch {
                return Err(self.in_the_way(index, &branch));
            }
            self.branches.push(branch.clone());
        }
        if old != Some(new) {
            self.refs.push(RefMove { branch, old, new: Some(new) });
        }
        Ok(())
    }

    /// Places a ticket that has had no branch here. `old` is a branch of that name, made by hand.
    fn create(
        &mut self,
        index: usize,
        doc: &TicketDoc,
        old: Option<CommitId>,
        there: Option<CommitId>,
    ) -> Result<()> {
        let repo = &self.ws.repo;
        // A forge deletes a merged branch, but the tickets above it still hold its commits.
        let held = match &doc.pushed {
            Some(pushed) if repo.has_commit(pushed.tip)? => Some(pushed.tip),
            _ => None,
        };
        let base = match (self.stack.parent_tip(index), &doc.pushed) {
            (_, Some(pushed)) if there.or(held).is_some() && repo.has_commit(pushed.base)? => {
                pushed.base
            }
            (Some(tip), _) => tip,
            (None, _) => self.trunk_tip()?,
        };
        let ticket = self.ticket(index);
        ticket.tracked = ticket.tracked.take().map(|it| TrackedBranch { base, tip: base, ..it });
        match there.or(held) {
            Some(tip) => self.move_to(index, doc, tip)?,
            None => {
                self.stack.relink_phases(repo, index, base)?;
                let (label, remote) = (self.stack.plan.label(index), self.remote);
                self.ws.warn(format!(
                    "{label} was started elsewhere, and {remote} has no branch for it, \
                     so here it has no commits"
                ));
            }
        }
        let TrackedBranch { branch, base, tip } = self.stack.plan.require_live(index)?.clone();
        match old {
            Some(old) if repo.is_ancestor(old, tip)? => Ok(()),
            Some(old) if base != tip && repo.is_ancestor(tip, old)? => {
                self.stack.reload_ticket(repo, index, Some(old), true)
            }
            Some(_) => Err(self.in_the_way(index, &branch)),
            None => Ok(()),
        }
    }

    /// Moves a branch to where the remote has it, if no local commit would be lost.
    fn follow(&mut self, index: usize, doc: &TicketDoc, there: CommitId) -> Result<()> {
        let repo = &self.ws.repo;
        let live = self.stack.plan.require_live(index)?.clone();
        let ours = self.ticket(index).pushed.map(|span| span.tip);
        let known = self.known.and_then(|known| known.ticket(doc.id)?.pushed.as_ref());
        // A rewritten branch is accepted only if a plan pushed after it names the new tip.
        let is_announced =
            doc.pushed.as_ref().is_some_and(|it| it.tip == there && Some(it) != known);
        if there == live.tip && (is_announced || ours != Some(there)) {
            return self.move_to(index, doc, there);
        }
        // That includes a rewrite that only takes commits off the end.
        let is_rewritten = ours == Some(live.tip) && is_announced;
        if ours == Some(there) || (!is_rewritten && repo.is_ancestor(there, live.tip)?) {
            return Ok(());
        }
        let is_safe = (ours.is_none() && live.base == live.tip)
            || repo.is_ancestor(live.tip, there)?
            || is_rewritten;
        if is_safe && busy_elsewhere(repo, &live.branch, &self.worktrees)?.is_none() {
            return self.move_to(index, doc, there);
        }
        self.needs_sync = true;
        let hint = hint!("{} pulls them in and keeps yours", Command::Sync);
        self.ws.warn(hint!("{} has new commits on {}; {}", self.remote, &*live.branch, hint));
        Ok(())
    }

    /// Puts a ticket on the published commit `tip`, and finds its phases there.
    fn move_to(&mut self, index: usize, doc: &TicketDoc, tip: CommitId) -> Result<()> {
        let repo = &self.ws.repo;
        let is_empty = self.stack.plan.require_live(index).is_ok_and(|live| live.base == live.tip);
        let ticket = self.ticket(index);
        if let Some(pushed) = doc.pushed.as_ref().filter(|pushed| is_empty || pushed.tip == tip) {
            link_phases(ticket, pushed);
            ticket.pushed_at = pushed.at;
            if repo.has_commit(pushed.base)? && repo.is_ancestor(pushed.base, pushed.tip)? {
                let Pushed { base, tip, .. } = *pushed;
                ticket.tracked = ticket.tracked.take().map(|it| TrackedBranch { base, tip, ..it });
            }
        }
        self.stack.reload_ticket(repo, index, Some(tip), true)?;
        let is_there = |id| self.stack.commits(index).iter().any(|commit| commit.id == id);
        let phases = &self.stack.plan.tickets[index].phases;
        if !phases.iter().filter_map(|phase| phase.linked(Link::Own)).all(is_there) {
            self.stack.relink_phases(repo, index, tip)?;
        }
        let ticket = self.ticket(index);
        ticket.pushed = ticket.live().map(TrackedBranch::span);
        Ok(())
    }

    fn in_the_way(&self, index: usize, branch: &Branch) -> Error {
        let label = self.stack.plan.label(index);
        let message = format!("{label} has the branch {branch}, and a branch here is in the way");
        let hint = "rename yours with `git branch -m`, then pull again";
        Error::new(Code::BranchBlocked, message, hint)
    }
}
