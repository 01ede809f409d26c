//! The steps of every change: lock, survey, change the plan in memory, commit, run hooks.

mod gates;
mod worker;

pub(crate) use gates::{require_agent_may_commit, require_agent_may_undo, ticket_for_agent};
pub(crate) use worker::{TICKET_VARIABLE, require_no_worker};

use super::Workspace;
use super::events::events_with_listeners;
use super::fired::FiredEvent;
use super::skills::warn_of_unknown_skills;
use super::survey::Stack;
use super::versions::record_replaced;
use crate::error::Result;
use crate::git::RefMove;
use crate::hint::{Arguments, Command, hint};
use crate::model::{EventKind, Move, Plan, Time, TrackedBranch};
use crate::txn::{Request, Txn};
use crate::{fault, store};

/// An uncommitted change to one plan. Dropping it changes nothing.
pub(crate) struct Edit<'a> {
    pub ws: &'a Workspace,
    pub txn: Txn<'a>,
    pub stack: Stack,
    pub now: Time,
    pub fired: Vec<FiredEvent>,
    /// The plan before this edit touched it.
    pub before: Plan,
}

impl<'a> Edit<'a> {
    /// Begins a change to the current plan.
    pub fn begin(ws: &'a Workspace) -> Result<Self> {
        ws.repo.prefetch_config();
        // An interrupted change may decide which plan is meant.
        ws.recover()?;
        // Before the lock, so that a repository with no plan gets no state folder.
        let id = ws.plan_id()?;
        let txn = ws.lock()?;
        if let Some(paused) = ws.paused()?.filter(|paused| paused.script.plan.id == id) {
            return Err(paused.error());
        }
        Ok(Edit::new(ws, txn, ws.survey(id)?))
    }

    /// Begins a change that may rewrite commits.
    pub fn begin_rewrite(ws: &'a Workspace) -> Result<Self> {
        let edit = Edit::begin(ws)?;
        ws.require_can_rewrite()?;
        ws.repo.prefetch_identity(false);
        Ok(edit)
    }

    /// Begins the change that stores a new plan, under a slug that no other has.
    pub fn create(ws: &'a Workspace, mut plan: Plan) -> Result<Self> {
        let txn = ws.lock()?;
        let taken = ws.store.plans()?;
        let free = plan.slug.unique(|slug| taken.iter().any(|other| *other.slug == *slug));
        if free != plan.slug && !plan.implicit {
            ws.warn(format!("there is a plan {} already, so this one is {free}", plan.slug));
        }
        if !plan.implicit && taken.iter().any(|other| other.status.is_open()) {
            ws.warn(hint!(
                "other plans are open; {} makes this the current one",
                Command::PlanUse.arg(&free)
            ));
        }
        plan.slug = free;
        ws.current_plan.set(Some(plan.id));
        Ok(Edit::new(ws, txn, Stack::new(plan)))
    }

    pub fn new(ws: &'a Workspace, txn: Txn<'a>, stack: Stack) -> Self {
        Self { ws, txn, before: stack.plan.clone(), stack, now: Time::now(), fired: Vec::new() }
    }

    pub fn is_changed(&self) -> bool {
        self.stack.plan != self.before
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
        self.fired.push(FiredEvent::new(kind, &self.stack.plan, ticket));
    }

    /// Moves a ticket through its lifecycle, with the events that go with it.
    pub fn advance(&mut self, ticket: usize, step: Move) -> Result<bool> {
        let moved = self.stack.plan.advance(ticket, step, self.now)?;
        let event = match step {
            Move::Start => Some(EventKind::TicketStarted),
            Move::Submit => Some(EventKind::TicketReadyForReview),
            Move::Review => Some(EventKind::TicketReviewed),
            Move::Complete => Some(EventKind::TicketCompleted),
            Move::Unreview | Move::Drop | Move::Restore | Move::Abandon | Move::Reopen => None,
        };
        if let Some(event) = event.filter(|_| moved) {
            self.fire(event, Some(ticket));
        }
        if moved
            && matches!(step, Move::Complete | Move::Drop | Move::Abandon)
            && self.stack.plan.complete_if_done()
        {
            self.fire(EventKind::PlanCompleted, None);
        }
        Ok(moved)
    }

    /// Gives a ticket its branch.
    pub fn start(&mut self, index: usize, tracked: TrackedBranch) -> Result<()> {
        let ticket = &mut self.stack.plan.tickets[index];
        (ticket.tracked, ticket.started_at) = (Some(tracked), Some(self.now));
        (ticket.pushed, ticket.pushed_at, ticket.pushed_as) = (None, None, None);
        self.advance(index, Move::Start).map(drop)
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
        self.enforce_gates()?;
        self.confine_worker()?;
        self.protect_frozen(&request.change.refs)?;
        let Self { ws, txn, mut stack, now, fired, before } = self;
        drop(before);
        warn_of_unknown_skills(ws, stack.stored.as_ref(), &stack.plan)?;
        stack.plan.updated_at = now;
        for (old, new) in
            stack.stored.iter().flat_map(|stored| &stored.tickets).zip(&stack.plan.tickets)
        {
            if let (Some(was), Some(is), Some(_)) =
                (old.remote_branch(), new.remote_branch(), old.pushed)
                && old.id == new.id
                && was != is
            {
                ws.warn(format!(
                    "{was} is now {is}; stack no longer follows the remote's {was} or its review"
                ));
            }
        }
        stack.refresh(&ws.repo, &request.change.refs)?;
        request.change.rows.extend(store::diff(stack.stored.as_ref(), &stack.plan));
        if ws.dry_run {
            return txn.commit(request, true).map(|()| stack);
        }
        stack.stored.iter().try_for_each(|stored| record_replaced(ws, stored, &stack.plan))?;
        request.events = events_with_listeners(ws, &stack, &fired)?;
        request.change.events = request.events.iter().map(|event| event.id.clone()).collect();
        let delivery = ws.hooks().claim_events(request.change.events.clone())?;
        txn.commit(request, false)?;
        drop(txn);
        after(&stack);
        fault::point("unlocked");
        if let Some(delivery) = delivery {
            ws.hooks().deliver(delivery, &mut ws.side_effects.borrow_mut().hooks)?;
        }
        Ok(stack)
    }

    /// A frozen ticket's branch may only go to where the remote has it.
    pub fn protect_frozen(&self, refs: &[RefMove]) -> Result<()> {
        let plan = &self.stack.plan;
        for step in refs.iter().filter(|step| step.old.and(step.new).is_some()) {
            if let Some(index) = plan.owner_of(&step.branch)
                && plan.tickets[index].pushed.map(|it| it.tip) != step.new
            {
                plan.require_unfrozen(index)?;
            }
        }
        Ok(())
    }

    /// Records that trunk has the ticket, which also completes it.
    pub fn mark_merged(&mut self, index: usize) -> Result<()> {
        self.stack.plan.require_live(index)?;
        self.plan().tickets[index].merged = true;
        let first = self.fired.len();
        self.advance(index, Move::Complete)?;
        self.fire(EventKind::TicketMerged, Some(index));
        self.fired[first..].rotate_right(1);
        Ok(())
    }
}
