//! Applies one edit to a plan, and restacks the tickets whose parent it changes.

use std::collections::HashMap;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::Report;
use crate::engine::reshape::Shape;
use crate::engine::rewrite::{Outcome, RewriteOptions, Rewritten, rewrite};
use crate::engine::survey::Stack;
use crate::engine::view::{PhaseView, PlanView, TaskView, TicketView};
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::count;
use crate::model::{Approval, Move, PhaseAt, Plan, PlanStatus, TaskAt, TicketId, Time};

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
pub(crate) enum Item {
    Plan,
    Ticket(usize),
    Phase(PhaseAt),
    Task(TaskAt),
}

/// An item, with the label that it had if the edit has renumbered it.
pub(crate) struct Subject(Item, Option<String>);

impl From<Item> for Subject {
    fn from(item: Item) -> Self {
        Self(item, None)
    }
}

impl Item {
    pub fn called(self, label: String) -> Subject {
        Subject(self, Some(label))
    }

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
pub(crate) struct Verb {
    pub command: &'static str,
    pub done: &'static str,
    /// Whether it succeeds even when it changes nothing.
    pub repeatable: bool,
}

impl Verb {
    pub const ADD: Self = Self::new("add", "Added");
    pub const EDIT: Self = Self::new("edit", "Edited");
    pub const MOVE: Self = Self::new("move", "Moved");
    pub const DELETE: Self = Self::new("delete", "Deleted");
    pub const DROP: Self = Self::new("drop", "Dropped");
    pub const RESTORE: Self = Self::new("restore", "Restored");
    pub const REOPEN: Self = Self::new("reopen", "Reopened");
    pub const APPROVE: Self = Self::repeatable("approve", "Approved");
    pub const ABANDON: Self = Self::repeatable("abandon", "Abandoned");
    pub const COMPLETE: Self = Self::repeatable("complete", "Completed");

    pub const fn new(command: &'static str, done: &'static str) -> Self {
        Self { command, done, repeatable: false }
    }

    pub const fn repeatable(command: &'static str, done: &'static str) -> Self {
        Self { command, done, repeatable: true }
    }
}

impl Edited {
    pub fn of(stack: &Stack, item: Item, changed: bool, summary: String) -> Self {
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
            ticket: ticket.map(|index| TicketView::of(stack, index)),
            phase: phase.map(|at| PhaseView::of(at.phase, plan.phase(at))),
            task: task.map(|at| TaskView::of(at.task, plan.task(at))),
            completed_plan: ticket.is_some()
                && plan.status == PlanStatus::Completed
                && stack.stored.as_ref().is_some_and(|stored| stored.status.is_open()),
            restack: None,
        }
    }
}

/// Makes one edit. A ticket that it gives another parent is restacked, with all above it.
pub(crate) fn change_plan(
    ws: &Workspace,
    verb: Verb,
    change: impl FnOnce(&mut Edit) -> Result<Item>,
) -> Result<Outcome<Edited>> {
    change_stack(ws, verb, |edit, _| change(edit))
}

/// As [`change_plan`], for an edit that may change commits too.
pub(crate) fn change_stack(
    ws: &Workspace,
    verb: Verb,
    change: impl FnOnce(&mut Edit, &mut RewriteOptions) -> Result<Item>,
) -> Result<Outcome<Edited>> {
    let (mut edit, mut options) = (Edit::begin(ws)?, RewriteOptions::default());
    let item = change(&mut edit, &mut options)?;
    edit.stack.plan.check_order()?;
    options.retarget = reparented(&edit.before, &edit.stack.plan);
    if !options.retarget.is_empty() {
        let merged = |plan: &Plan| plan.tickets.iter().filter(|ticket| ticket.merged).count();
        options.must_rewrite = merged(&edit.stack.plan) == merged(&edit.before);
        if !options.must_rewrite {
            // The merge may have reached only the remote's trunk.
            edit.stack.trunk_target = edit.stack.trunk.newest(&ws.repo)?;
        }
        edit.stack.refresh(&ws.repo, &[])?;
    }
    apply(edit, verb, item.into(), options)
}

/// Makes an edit that moves commits between tickets. `change` returns the shape before it.
pub(crate) fn reshape_plan<T: Into<Subject>>(
    ws: &Workspace,
    verb: Verb,
    change: impl FnOnce(&mut Edit, &mut RewriteOptions) -> Result<(Shape, T)>,
) -> Result<Outcome<Edited>> {
    let (mut edit, mut options) = (Edit::begin(ws)?, RewriteOptions::default());
    let (shape, subject) = change(&mut edit, &mut options)?;
    edit.stack.plan.check_order()?;
    shape.follow(&mut edit, &mut options)?;
    apply(edit, verb, subject.into(), options)
}

fn apply(
    edit: Edit,
    verb: Verb,
    Subject(item, label): Subject,
    options: RewriteOptions,
) -> Result<Outcome<Edited>> {
    let (ws, label) = (edit.ws, label.unwrap_or_else(|| item.label(&edit.stack.plan)));
    if !edit.is_changed() && !options.moves_branches() {
        let summary = format!("Nothing to do for {label}");
        return verb
            .repeatable
            .then(|| Outcome::Done(Edited::of(&edit.stack, item, false, summary)))
            .ok_or_else(no_change);
    }
    let (summary, done) = (format!("{} {label}", verb.command), format!("{} {label}", verb.done));
    if !options.moves_branches() {
        let request = edit.request(summary);
        return Ok(Outcome::Done(Edited::of(&edit.commit(request)?, item, true, done)));
    }
    ws.require_can_rewrite()?;
    let outcome = rewrite(ws, edit, RewriteOptions { summary, ..options })?;
    Ok(outcome.map(|Rewritten { stack, report, .. }| Edited {
        restack: Some(report),
        ..Edited::of(&stack, item, true, done)
    }))
}

/// The live tickets that have another parent in `after`, or have returned to the stack.
fn reparented(before: &Plan, after: &Plan) -> Vec<usize> {
    let parent_of = |plan: &Plan, index: usize| match plan.parent(index) {
        Some(parent) => (Some(plan.tickets[parent].id), None),
        None => (None, plan.base_branch.clone()),
    };
    let was: HashMap<TicketId, _> = before
        .live_tickets()
        .map(|index| (before.tickets[index].id, parent_of(before, index)))
        .collect();
    after
        .live_tickets()
        .filter(|&index| was.get(&after.tickets[index].id) != Some(&parent_of(after, index)))
        .collect()
}

fn no_change() -> Error {
    Error::new(
        Code::NoChange,
        "that would change nothing",
        hint!(
            "{} shows the plan as it is, and {} what can be changed",
            Command::PlanShow,
            Flag::Help
        ),
    )
}

/// Changes one ticket, by default the current one. `change` returns where it then is.
pub(crate) fn change_ticket(
    ws: &Workspace,
    verb: Verb,
    selector: Option<&str>,
    change: impl FnOnce(&mut Edit, usize) -> Result<usize>,
) -> Result<Outcome<Edited>> {
    change_plan(ws, verb, |edit| {
        let index = edit.stack.ticket(selector)?;
        change(edit, index).map(Item::Ticket)
    })
}

pub(crate) fn grant(repo: &Repo, approval: &mut Approval, label: &str, now: Time) -> Result<()> {
    match approval {
        Approval::NotNeeded => {
            return Err(Error::new(
                Code::NoChange,
                format!("{label} does not wait for approval"),
                hint!("{} shows what does", Command::Next),
            ));
        }
        Approval::Required => {
            *approval = Approval::Granted { by: repo.committer()?.name_and_email(), at: now }
        }
        Approval::Granted { .. } => {}
    }
    Ok(())
}

pub(crate) fn move_forward(
    ws: &Workspace,
    verb: Verb,
    selector: Option<&str>,
    step: Move,
) -> Result<Outcome<Edited>> {
    change_ticket(ws, verb, selector, |edit, index| {
        let plan = &edit.stack.plan;
        if plan.status == PlanStatus::Abandoned {
            plan.require_open()?;
        }
        plan.require_all_approved(index)?;
        let (label, open) = (plan.label(index), plan.tickets[index].open_phases().count());
        if edit.advance(index, step)? {
            if open > 0 {
                ws.warn(format!("{label} still has {}", count(open, "uncommitted phase")));
            } else if edit.stack.needs_push(index) {
                let submit = Command::Submit.arg(index + 1);
                ws.warn(hint!(
                    "{label} has commits that stack has not pushed; {} pushes them",
                    submit
                ));
            }
        }
        Ok(index)
    })
}
