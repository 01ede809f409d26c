//! Making and editing plans, and what is in them.

mod check;
mod drafted;
mod export;
mod import;
mod items;
mod plans;
mod tickets;

use std::collections::HashMap;

pub(crate) use check::{Checked, PlanFile, check_file, ready_steps};
pub(crate) use drafted::read_drafted;
pub(crate) use import::{ImportOptions, Imported};
pub(crate) use items::{PhaseFields, TaskFields};
pub(crate) use plans::{NewPhase, NewPlan, NewTicket, PlanFields};
use serde::Serialize;
pub(crate) use tickets::TicketFields;

use super::edit::Edit;
use super::rewrite::{Orders, Outcome, Report};
use super::survey::Stack;
use super::{PhaseView, PlanView, TaskView, TicketView, Workspace};
use crate::error::{Code, Error, Result};
use crate::model::{PhaseAt, Plan, PlanStatus, TaskAt, TicketId};

/// The result of an edit: the item as it is now, inside what holds it.
#[derive(Debug, Serialize)]
pub(crate) struct Edited {
    /// Whether anything changed. Repeating a forward move succeeds and changes nothing.
    pub changed: bool,
    /// What happened, in words.
    pub summary: String,
    pub plan: PlanView,
    pub ticket: Option<TicketView>,
    pub phase: Option<PhaseView>,
    pub task: Option<TaskView>,
    /// Whether it completed the plan by finishing its last ticket.
    pub completed_plan: bool,
    /// What was restacked because a ticket's parent changed.
    pub restack: Option<Report>,
}

/// What an edit was about.
#[derive(Clone, Copy)]
enum Item {
    Plan,
    Ticket(usize),
    Phase(PhaseAt),
    Task(TaskAt),
}

impl Item {
    fn label(self, plan: &Plan) -> String {
        match self {
            Self::Plan => format!("plan {}", plan.slug),
            Self::Ticket(index) => plan.label(index),
            Self::Phase(at) => plan.phase_label(at),
            Self::Task(at) => plan.task_label(at),
        }
    }
}

/// What an edit is called in the history, and in its result.
#[derive(Clone, Copy)]
struct Verb {
    command: &'static str,
    done: &'static str,
    /// Whether asking again for what is so already is fine, not a mistake.
    repeatable: bool,
}

impl Verb {
    const ADD: Self = Self::new("add", "Added");
    const EDIT: Self = Self::new("edit", "Edited");
    const MOVE: Self = Self::new("move", "Moved");
    const DROP: Self = Self::new("drop", "Dropped");
    const RESTORE: Self = Self::new("restore", "Restored");
    const REOPEN: Self = Self::new("reopen", "Reopened");
    const APPROVE: Self = Self::repeatable("approve", "Approved");
    const ABANDON: Self = Self::repeatable("abandon", "Abandoned");
    const COMPLETE: Self = Self::repeatable("complete", "Completed");

    const fn new(command: &'static str, done: &'static str) -> Self {
        Self { command, done, repeatable: false }
    }

    const fn repeatable(command: &'static str, done: &'static str) -> Self {
        Self { command, done, repeatable: true }
    }
}

impl Edited {
    fn of(stack: &Stack, item: Item, changed: bool, summary: String) -> Self {
        let plan = &stack.plan;
        let (ticket, phase, task) = match item {
            Item::Plan => (None, None, None),
            Item::Ticket(index) => (Some(index), None, None),
            Item::Phase(at) => (Some(at.ticket), Some(at), None),
            Item::Task(at) => (Some(at.phase.ticket), Some(at.phase), Some(at)),
        };
        Self {
            changed,
            summary,
            plan: PlanView::of(plan),
            ticket: ticket.map(|index| stack.ticket_view(index)),
            phase: phase.map(|at| PhaseView::of(at.phase, plan.phase(at))),
            task: task.map(|at| TaskView::of(at.task, plan.task(at))),
            completed_plan: ticket.is_some()
                && plan.status == PlanStatus::Completed
                && stack.stored.as_ref().is_some_and(|stored| stored.status.is_open()),
            restack: None,
        }
    }
}

impl Workspace {
    /// Makes one edit. A ticket that it gives another parent is restacked, with all above it.
    fn change(
        &self,
        verb: Verb,
        change: impl FnOnce(&mut Edit) -> Result<Item>,
    ) -> Result<Outcome<Edited>> {
        let mut edit = self.edit()?;
        let item = change(&mut edit)?;
        let label = item.label(&edit.stack.plan);
        if !edit.is_changed() {
            let summary = format!("Nothing to do for {label}");
            return verb
                .repeatable
                .then(|| Outcome::Done(Edited::of(&edit.stack, item, false, summary)))
                .ok_or_else(no_change);
        }
        edit.stack.plan.check_order()?;
        let (summary, done) =
            (format!("{} {label}", verb.command), format!("{} {label}", verb.done));
        let retarget = reparented(&edit.found, &edit.stack.plan);
        if retarget.is_empty() {
            let request = edit.request(summary);
            return Ok(Outcome::Done(Edited::of(&edit.commit(request)?, item, true, done)));
        }
        self.require_can_rewrite()?;
        let merged = |plan: &Plan| plan.tickets.iter().filter(|ticket| ticket.merged).count();
        if merged(&edit.stack.plan) > merged(&edit.found) {
            // The merge may have reached only the remote's trunk.
            edit.stack.aim = edit.stack.trunk.newest(&self.repo)?;
        }
        edit.stack.refresh(&self.repo, &[])?;
        let outcome = self.rewrite(edit, Orders { summary, retarget, ..Orders::default() })?;
        Ok(outcome.map(|(stack, report)| Edited {
            restack: Some(report),
            ..Edited::of(&stack, item, true, done)
        }))
    }
}

/// The live tickets that stand on something else in `after`, or have come back into the stack.
fn reparented(before: &Plan, after: &Plan) -> Vec<usize> {
    let footing = |plan: &Plan, index: usize| match plan.parent(index) {
        Some(parent) => (Some(plan.tickets[parent].id), None),
        None => (None, plan.base_branch.clone()),
    };
    let was: HashMap<TicketId, _> = before
        .live_tickets()
        .map(|index| (before.tickets[index].id, footing(before, index)))
        .collect();
    after
        .live_tickets()
        .filter(|&index| was.get(&after.tickets[index].id) != Some(&footing(after, index)))
        .collect()
}

fn no_change() -> Error {
    Error::new(
        Code::NoChange,
        "that would change nothing",
        "`stack plan show` shows the plan as it is, and `--help` what can be changed",
    )
}

/// A list given as repeated options. An empty value adds nothing, so `--skill ""` clears it.
fn listed(values: &[String]) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for value in values.iter().map(|value| value.trim()).filter(|value| !value.is_empty()) {
        if !kept.iter().any(|other| other == value) {
            kept.push(value.to_owned());
        }
    }
    kept
}

/// Text that `""` clears.
fn clearable(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}
