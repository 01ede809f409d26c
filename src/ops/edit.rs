//! What every writing operation does: lock, look, change the plan in memory, commit, run hooks.

mod gates;

use super::Workspace;
use super::events::Fired;
use super::survey::Stack;
use crate::error::Result;
use crate::fault;
use crate::model::{EventKind, Move, Plan, Time};
use crate::store;
use crate::txn::{Request, Txn};

/// A change to one plan in the making. Dropping it changes nothing.
pub(super) struct Edit<'a> {
    pub ws: &'a Workspace,
    pub txn: Txn<'a>,
    pub stack: Stack,
    pub now: Time,
    pub fired: Vec<Fired>,
    /// The plan before this edit touched it.
    pub found: Plan,
}

impl Workspace {
    /// Begins a change to the current plan.
    pub(super) fn edit(&self) -> Result<Edit<'_>> {
        self.repo.prefetch_config();
        // An interrupted change may decide which plan is meant.
        self.recover()?;
        // Before the lock, so that a repository with no plan gets no state folder.
        let id = self.plan_id()?;
        let txn = self.lock()?;
        if let Some(paused) = self.paused()?.filter(|paused| paused.rewrite.plan.id == id) {
            return Err(paused.in_the_way());
        }
        Ok(Edit::new(self, txn, self.survey(id)?))
    }
}

impl<'a> Edit<'a> {
    pub fn new(ws: &'a Workspace, txn: Txn<'a>, stack: Stack) -> Self {
        Self { ws, txn, found: stack.plan.clone(), stack, now: Time::now(), fired: Vec::new() }
    }

    pub fn is_changed(&self) -> bool {
        self.stack.plan != self.found
    }

    /// Unlocks, having changed nothing.
    pub fn into_stack(self) -> Stack {
        self.stack
    }

    pub fn plan(&mut self) -> &mut Plan {
        &mut self.stack.plan
    }

    pub fn request(&self, summary: impl Into<String>) -> Request {
        Request::new(&self.stack.plan.slug, summary)
    }

    pub fn fire(&mut self, kind: EventKind, ticket: Option<usize>) {
        self.fired.push(Fired::new(kind, &self.stack.plan, ticket));
    }

    /// Moves a ticket through its lifecycle, with the events that go with it.
    pub fn advance(&mut self, ticket: usize, step: Move) -> Result<bool> {
        let moved = self.stack.plan.advance(ticket, step, self.now)?;
        let event = match step {
            Move::Start => Some(EventKind::TicketStarted),
            Move::Submit => Some(EventKind::TicketReadyForReview),
            Move::Review => Some(EventKind::TicketReviewed),
            Move::Complete => Some(EventKind::TicketCompleted),
            Move::Drop | Move::Restore | Move::Abandon | Move::Reopen => None,
        };
        if let Some(event) = event.filter(|_| moved) {
            self.fire(event, Some(ticket));
        }
        if moved
            && matches!(step, Move::Complete | Move::Drop | Move::Abandon)
            && self.stack.plan.settle()
        {
            self.fire(EventKind::PlanCompleted, None);
        }
        Ok(moved)
    }

    pub fn commit(self, request: Request) -> Result<Stack> {
        self.commit_then(request, |_| {})
    }

    /// Makes the change, unlocks, runs `after` (for git's own hooks), then the lifecycle hooks.
    pub fn commit_then(
        mut self,
        mut request: Request,
        after: impl FnOnce(&Stack),
    ) -> Result<Stack> {
        self.keep_gates()?;
        self.confine_worker()?;
        let Self { ws, txn, mut stack, now, fired, .. } = self;
        ws.warn_of_unknown_skills(stack.stored.as_ref(), &stack.plan)?;
        stack.plan.updated_at = now;
        for (old, new) in
            stack.stored.iter().flat_map(|stored| &stored.tickets).zip(&stack.plan.tickets)
        {
            if let (Some(was), Some(is), Some(_)) = (old.branch(), new.branch(), old.pushed)
                && old.id == new.id
                && was != is
            {
                ws.warn(format!("{was} is now {is}; the remote's {was}, its review and what others push to it are no longer followed"));
            }
        }
        stack.refresh(&ws.repo, &request.change.refs)?;
        request.change.rows.extend(store::diff(stack.stored.as_ref(), &stack.plan));
        if ws.dry_run {
            return txn.commit(request, true).map(|()| stack);
        }
        request.events = ws.events_with_listeners(&stack, &fired)?;
        request.change.events = request.events.iter().map(|event| event.id.clone()).collect();
        let courier = ws.hooks().courier(request.change.events.clone())?;
        txn.commit(request, false)?;
        drop(txn);
        after(&stack);
        fault::point("unlocked");
        if let Some(courier) = courier {
            ws.hooks().deliver(courier, &mut ws.aftermath.borrow_mut().hooks)?;
        }
        Ok(stack)
    }
}
