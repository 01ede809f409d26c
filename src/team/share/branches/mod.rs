//! Gives a pulled plan its branches. The document says where to look; the remote's branches say
//! what is there. A branch with unpushed work is never overwritten: `stack sync` combines the two.

mod live;

use std::collections::HashMap;

use super::document::{PlanDoc, Pushed, TicketDoc};
use super::remote_refs;
use crate::engine::Workspace;
use crate::engine::survey::{Stack, own_commits};
use crate::engine::trunk::{Trunk, trunk_with_merges};
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, Worktree};
use crate::model::{
    Branch, CommitId, Landed, Link, PhaseCommit, Plan, Span, Ticket, TicketId, TrackedBranch,
};

pub(super) struct BranchUpdate<'a> {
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

impl<'a> BranchUpdate<'a> {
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
        let mut update = Self {
            ws,
            remote: remote_refs(ws)?.remote,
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
                Some(branch) => update.record(index, doc, branch)?,
                None => update.undo_start(index)?,
            }
        }
        for index in update.stack.plan.stack_order() {
            update.place(index, &merged.tickets[index])?;
        }
        Ok(update)
    }

    fn ticket(&mut self, index: usize) -> &mut Ticket {
        &mut self.stack.plan.tickets[index]
    }

    /// Its start was undone or it was deleted elsewhere, and it has no commits that only this clone has.
    fn undo_start(&mut self, index: usize) -> Result<()> {
        let ticket = self.ticket(index);
        let pushed = ticket.pushed.take().map(|span| span.tip);
        (ticket.pushed_at, ticket.landed) = (None, None);
        ticket.phases.iter_mut().for_each(|phase| phase.commit = None);
        if let Some(TrackedBranch { branch, base, .. }) = ticket.tracked.take()
            && let Some(tip) =
                self.ws.repo.tip(&branch)?.filter(|&it| it == base || Some(it) == pushed)
            && !self.worktrees.iter().any(|worktree| worktree.holds(&branch))
        {
            self.refs.push(RefMove { branch, old: Some(tip), new: None });
        }
        Ok(())
    }

    /// Records a started ticket's branch, which is all that one outside the stack needs.
    fn record(&mut self, index: usize, doc: &TicketDoc, branch: &Branch) -> Result<()> {
        let was = self.before.get(&doc.id).copied();
        let comes_back = doc.live().is_some() && was.is_none_or(|was| was.live().is_none());
        if comes_back || was.and_then(Ticket::remote_branch) != Some(branch) {
            self.require_available(index, branch)?;
        }
        let local = match was.and_then(|was| was.tracked.clone()) {
            Some(local) if was.and_then(Ticket::remote_branch) == Some(branch) => local,
            local => {
                let (base, tip) = match (local, &doc.pushed) {
                    (Some(local), _) => (local.base, local.tip),
                    (None, Some(pushed)) => (pushed.base, pushed.tip),
                    (None, None) => self.trunk_tip().map(|tip| (tip, tip))?,
                };
                TrackedBranch { branch: branch.clone(), base, tip }
            }
        };
        let is_new_here = doc.live().is_none()
            && was.is_none_or(|was| was.tracked.is_none() || (doc.merged && !was.merged));
        let mut same_work = None;
        if let Some(was) = was.filter(|was| doc.merged && was.live().is_some()) {
            self.needs_sync = true;
            same_work = self.is_all_pushed(index, was)?.then_some(local.tip);
        }
        let ticket = self.ticket(index);
        ticket.tracked = Some(local);
        // Only a tip that is known to be published may be deleted because another clone says so.
        let published = ticket.pushed.map(|span| span.tip);
        let landed = doc.landed.map(|landed| {
            let tip = landed.tip.filter(|&tip| Some(tip) == published);
            Landed { at: landed.commit, tip: tip.map(|tip| same_work.unwrap_or(tip)) }
        });
        ticket.landed = ticket.landed.or(landed).filter(|_| doc.merged);
        if let Some(pushed) = doc.pushed.as_ref().filter(|_| is_new_here) {
            link_phases(ticket, pushed);
            ticket.pushed_at = pushed.at;
        }
        Ok(())
    }

    /// Whether a ticket that turns out to be merged has only been restacked since it was pushed.
    /// If not, warns how to save the other commits.
    fn is_all_pushed(&self, index: usize, was: &Ticket) -> Result<bool> {
        let repo = &self.ws.repo;
        let commits = |span: Option<Span>| match span {
            Some(span) if repo.has_commit(span.tip)? => own_commits(repo, span),
            _ => Ok(Vec::new()),
        };
        let pushed = commits(was.pushed)?;
        let pushed = pushed
            .iter()
            .map(|it| repo.patch_id_without_context(it))
            .collect::<Result<Vec<_>>>()?;
        let mut unpushed = Vec::new();
        for commit in commits(was.live().map(TrackedBranch::span))? {
            if !pushed.contains(&repo.patch_id_without_context(&commit)?) {
                unpushed.push(commit.id.short());
            }
        }
        if let Some(branch) = was.branch().filter(|_| !unpushed.is_empty()) {
            self.ws.warn(format!(
                "{} is merged, but trunk may lack what was not pushed from here. It is kept on \
                 {branch}; `git cherry-pick -n {}` brings it into another ticket",
                self.stack.plan.label(index),
                unpushed.join(" ")
            ));
        }
        Ok(unpushed.is_empty())
    }

    /// A submit may overwrite a ticket's branch, so no plan can name one that is not for it.
    fn require_available(&self, index: usize, branch: &Branch) -> Result<()> {
        let plan = &self.stack.plan;
        let is_live = plan.tickets[index].is_in_plan() && !plan.tickets[index].merged;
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
        let tip = trunk_with_merges(&self.ws.repo, plan, &self.stack.trunk.tips())?;
        tip.or(first).ok_or_else(|| {
            let (slug, base) = (&plan.slug, plan.base_branch.as_deref().unwrap_or("a base"));
            let message =
                format!("plan {slug} is based on {base}, which is not here or on a remote");
            Error::new(Code::NoTrunk, message, "have its author push that branch")
        })
    }
}

fn link_phases(ticket: &mut Ticket, pushed: &Pushed) {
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
