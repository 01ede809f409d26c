//! Gives a pulled plan its branches. The document says where to look; the remote's branches say
//! what is there. Work that is only here is never moved over: that is for `stack sync` to combine.

use std::collections::HashMap;

use super::document::{PlanDoc, Pushed, TicketDoc};
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, Worktree};
use crate::model::{Branch, CommitId, Cut, Landed, Link, PhaseCommit, Plan, Ticket, TicketId};
use crate::ops::Workspace;
use crate::ops::survey::{Stack, Trunk};

pub(super) struct Arrival<'a> {
    ws: &'a Workspace,
    remote: &'a str,
    before: HashMap<TicketId, &'a Ticket>,
    /// The version that was last pulled or pushed.
    known: Option<&'a PlanDoc>,
    worktrees: Vec<Worktree>,
    branches: Vec<Branch>,
    pub stack: Stack,
    pub refs: Vec<RefMove>,
    /// Whether something is left for a sync to do.
    pub needs_sync: bool,
}

impl<'a> Arrival<'a> {
    /// The plan `before`, as `merged` has it, and the branches that must move for that.
    pub fn of(
        ws: &'a Workspace,
        before: &'a Plan,
        known: Option<&'a PlanDoc>,
        merged: &PlanDoc,
    ) -> Result<Self> {
        let mut stack = Stack::new(merged.over(before));
        stack.head = ws.repo.head()?.branch().cloned();
        stack.trunk = Trunk::read(&ws.repo, merged.base_branch.as_ref())?;
        let mut arrival = Self {
            ws,
            remote: ws.exchange()?.remote,
            before: before.tickets.iter().map(|ticket| (ticket.id, ticket)).collect(),
            known,
            worktrees: ws.repo.worktrees()?,
            branches: ws.repo.branches()?,
            stack,
            refs: Vec::new(),
            needs_sync: false,
        };
        for (index, doc) in merged.tickets.iter().enumerate() {
            match &doc.branch {
                Some(branch) => arrival.record(index, doc, branch)?,
                None => arrival.unstart(index)?,
            }
        }
        for index in arrival.stack.plan.stack_order() {
            arrival.place(index, &merged.tickets[index])?;
        }
        Ok(arrival)
    }

    fn ticket(&mut self, index: usize) -> &mut Ticket {
        &mut self.stack.plan.tickets[index]
    }

    /// Its start was undone elsewhere, and it has no commits here.
    fn unstart(&mut self, index: usize) -> Result<()> {
        let ticket = self.ticket(index);
        (ticket.pushed, ticket.pushed_at, ticket.landed) = (None, None, None);
        ticket.phases.iter_mut().for_each(|phase| phase.commit = None);
        if let Some(Cut { branch, base, .. }) = ticket.cut.take()
            && self.ws.repo.tip(&branch)? == Some(base)
            && !self.worktrees.iter().any(|worktree| worktree.holds(&branch))
        {
            self.refs.push(RefMove { branch, old: Some(base), new: None });
        }
        Ok(())
    }

    /// Notes a started ticket's branch, which is all that one outside the stack needs.
    fn record(&mut self, index: usize, doc: &TicketDoc, branch: &Branch) -> Result<()> {
        let was = self.before.get(&doc.id).copied();
        let comes_back = doc.live().is_some() && was.is_none_or(|was| was.live().is_none());
        if comes_back || was.and_then(Ticket::branch) != Some(branch) {
            self.require_free(index, branch)?;
        }
        let cut = match was.and_then(|was| was.cut.clone()) {
            Some(cut) if cut.branch == *branch => cut,
            cut => {
                let (base, tip) = match (cut, &doc.pushed) {
                    (Some(cut), _) => (cut.base, cut.tip),
                    (None, Some(pushed)) => (pushed.base, pushed.tip),
                    (None, None) => self.trunk_tip().map(|tip| (tip, tip))?,
                };
                Cut { branch: branch.clone(), base, tip }
            }
        };
        let is_news = doc.live().is_none()
            && was.is_none_or(|was| was.cut.is_none() || (doc.merged && !was.merged));
        if let Some(live) = was.and_then(Ticket::live).filter(|_| doc.merged) {
            self.needs_sync = true;
            if live.base != live.tip && was.and_then(|was| was.pushed) != Some(live.span()) {
                self.ws.warn(format!(
                    "{} is merged, but trunk may lack what was not pushed from here: kept on {}",
                    self.stack.plan.label(index),
                    live.branch
                ));
            }
        }
        let ticket = self.ticket(index);
        ticket.cut = Some(cut);
        // Only a tip that is known to be published may be deleted on another's word.
        let published = ticket.pushed.map(|span| span.tip);
        let told = doc.landed.map(|landed| Landed {
            at: landed.commit,
            tip: landed.tip.filter(|&tip| Some(tip) == published),
        });
        ticket.landed = ticket.landed.or(told).filter(|_| doc.merged);
        if let Some(pushed) = doc.pushed.as_ref().filter(|_| is_news) {
            tie_phases(ticket, pushed);
            ticket.pushed_at = pushed.at;
        }
        Ok(())
    }

    /// A submit may overwrite a ticket's branch, so no plan can name one that is not for it.
    fn require_free(&self, index: usize, branch: &Branch) -> Result<()> {
        let plan = &self.stack.plan;
        let is_live = plan.tickets[index].counts() && !plan.tickets[index].merged;
        let owner = self.ws.store.plan_owning(branch, false)?.filter(|&owner| owner != plan.id);
        let why = match self.ws.repo.trunk() {
            Ok(trunk) if trunk == *branch => "is trunk",
            _ if is_live && owner.is_some() => "belongs to another plan here",
            _ => return Ok(()),
        };
        Err(Error::new(
            Code::BranchBlocked,
            format!("{} has the branch {branch}, which {why}", plan.label(index)),
            "have its author rename it with `git branch -m`, and push the plan again",
        ))
    }

    fn trunk_tip(&self) -> Result<CommitId> {
        let plan = &self.stack.plan;
        let first = match plan.base_sha {
            Some(id) if self.ws.repo.has_commit(id)? => Some(id),
            _ => None,
        };
        self.ws.trunk_with_merges(plan, &self.stack.trunk.tips())?.or(first).ok_or_else(|| {
            let base = plan.base_branch.as_deref().unwrap_or("a base");
            Error::new(
                Code::NoTrunk,
                format!("plan {} stands on {base}, which is not here or on a remote", plan.slug),
                "have its author push that branch",
            )
        })
    }

    /// Decides where a live ticket's branch is after the pull.
    fn place(&mut self, index: usize, doc: &TicketDoc) -> Result<()> {
        let repo = &self.ws.repo;
        let branch = self.stack.plan.require_live(index)?.branch.clone();
        let (old, there) = (repo.tip(&branch)?, repo.remote_tip(self.remote, &branch)?);
        let was = self.before.get(&doc.id).copied();
        let had = was.and_then(Ticket::branch);
        // A ticket outside the stack may have named a branch that was never its own here.
        let is_its_own = |&tip: &CommitId| {
            was.is_some_and(|was| {
                was.live().is_some()
                    || was.pushed.is_some()
                    || was.cut.as_ref().is_some_and(|cut| cut.tip == tip)
            })
        };
        let here = had.map(|had| repo.tip(had)).transpose()?.flatten().filter(is_its_own);
        let is_same = had == Some(&branch);
        match here {
            None if is_same && was.is_some_and(|was| was.live().is_some()) => {
                return self.stack.look(repo, index, None, false);
            }
            Some(here) if is_same || old.is_none() => {
                match was.and_then(Ticket::live) {
                    Some(_) => self.stack.look(repo, index, None, true)?,
                    None => self.stack.rediscover(repo, index, here)?,
                }
                match there {
                    Some(there) => self.follow(index, doc, there)?,
                    None if !is_same => self.ticket(index).pushed = None,
                    None => {}
                }
            }
            _ => self.arrive(index, doc, old, there)?,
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

    /// A ticket that has had no branch here. `old` is a branch of that name, made by hand.
    fn arrive(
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
        let floor = match (self.stack.parent_tip(index), &doc.pushed) {
            (_, Some(pushed)) if there.or(held).is_some() && repo.has_commit(pushed.base)? => {
                pushed.base
            }
            (Some(tip), _) => tip,
            (None, _) => self.trunk_tip()?,
        };
        let ticket = self.ticket(index);
        ticket.cut = ticket.cut.take().map(|cut| Cut { base: floor, tip: floor, ..cut });
        match there.or(held) {
            Some(tip) => self.take(index, doc, tip)?,
            None => {
                self.stack.rediscover(repo, index, floor)?;
                self.ws.warn(format!(
                    "{} was started elsewhere, and {} has no branch for it, so here it has no commits",
                    self.stack.plan.label(index),
                    self.remote
                ));
            }
        }
        let Cut { branch, base, tip } = self.stack.plan.require_live(index)?.clone();
        match old {
            Some(old) if repo.is_ancestor(old, tip)? => Ok(()),
            Some(old) if base != tip && repo.is_ancestor(tip, old)? => {
                self.stack.look(repo, index, Some(old), true)
            }
            Some(_) => Err(self.in_the_way(index, &branch)),
            None => Ok(()),
        }
    }

    fn in_the_way(&self, index: usize, branch: &Branch) -> Error {
        Error::new(
            Code::BranchBlocked,
            format!(
                "{} has the branch {branch}, and another branch here is in the way of that name",
                self.stack.plan.label(index)
            ),
            "rename yours with `git branch -m`, then pull again",
        )
    }

    /// Moves a branch to where the remote has it, if nothing of ours is left behind.
    fn follow(&mut self, index: usize, doc: &TicketDoc, there: CommitId) -> Result<()> {
        let repo = &self.ws.repo;
        let cut = self.stack.plan.require_live(index)?.clone();
        let ours = self.ticket(index).pushed.map(|span| span.tip);
        let known = self.known.and_then(|known| known.ticket(doc.id)?.pushed.as_ref());
        // A rewrite is taken only on the word of a plan that was pushed after it.
        let is_announced =
            doc.pushed.as_ref().is_some_and(|it| it.tip == there && Some(it) != known);
        if there == cut.tip && (is_announced || ours != Some(there)) {
            return self.take(index, doc, there);
        }
        if ours == Some(there) || repo.is_ancestor(there, cut.tip)? {
            return Ok(());
        }
        let is_safe = (ours.is_none() && cut.base == cut.tip)
            || repo.is_ancestor(cut.tip, there)?
            || (ours == Some(cut.tip) && is_announced);
        if is_safe && self.ws.busy_elsewhere(&cut.branch, &self.worktrees)?.is_none() {
            return self.take(index, doc, there);
        }
        self.needs_sync = true;
        self.ws.warn(format!(
            "{} has new commits on {}; `stack sync` takes them in and keeps yours",
            self.remote, cut.branch
        ));
        Ok(())
    }

    /// Puts a ticket on the published commit `tip`, and finds its phases there.
    fn take(&mut self, index: usize, doc: &TicketDoc, tip: CommitId) -> Result<()> {
        let repo = &self.ws.repo;
        let is_bare = self.stack.plan.require_live(index).is_ok_and(|cut| cut.base == cut.tip);
        let ticket = self.ticket(index);
        if let Some(pushed) = doc.pushed.as_ref().filter(|pushed| is_bare || pushed.tip == tip) {
            tie_phases(ticket, pushed);
            ticket.pushed_at = pushed.at;
            if repo.has_commit(pushed.base)? && repo.is_ancestor(pushed.base, pushed.tip)? {
                let Pushed { base, tip, .. } = *pushed;
                ticket.cut = ticket.cut.take().map(|cut| Cut { base, tip, ..cut });
            }
        }
        self.stack.look(repo, index, Some(tip), true)?;
        let is_there = |id| self.stack.commits(index).iter().any(|commit| commit.id == id);
        let phases = &self.stack.plan.tickets[index].phases;
        if !phases.iter().filter_map(|phase| phase.linked(Link::Own)).all(is_there) {
            self.stack.rediscover(repo, index, tip)?;
        }
        let ticket = self.ticket(index);
        ticket.pushed = ticket.live().map(Cut::span);
        Ok(())
    }
}

fn tie_phases(ticket: &mut Ticket, pushed: &Pushed) {
    for phase in &mut ticket.phases {
        if let Some(doc) = pushed.commits.iter().find(|doc| doc.phase == phase.id) {
            phase.commit = Some(PhaseCommit {
                id: doc.commit,
                link: if doc.folded { Link::Folded } else { Link::Own },
                author_time: doc.author_time,
                subject: doc.subject.clone(),
            });
        }
    }
}
