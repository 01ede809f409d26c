//! Stops an agent from bypassing what a person must approve or has accepted.
//!
//! The rules compare the plan before and after, so they hold for every way of changing it.

mod people;

use std::collections::{HashMap, HashSet};

pub(crate) use people::{require_agent_may_commit, ticket_for_agent};

use super::Edit;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, Hint, hint};
use crate::model::{
    Approval, Check, PhaseAt, Plan, PlanStatus, Task, TaskAt, TaskId, Ticket, TicketId, TicketKind,
};
use crate::store::{OperationState, RowEdit};
use crate::txn::Change;
use crate::txn::Direction;

impl Edit<'_> {
    /// For an agent: refuses a change that removes a gate, and withdraws approvals that it outdates.
    pub fn enforce_gates(&mut self) -> Result<()> {
        if self.ws.for_agent {
            check(&self.before, &self.stack.plan)?;
            withdraw_approvals(&self.before, &mut self.stack.plan)
                .into_iter()
                .for_each(|it| self.ws.warn(it));
        }
        Ok(())
    }
}

/// For an agent: refuses to undo or redo an operation if that would remove a gate. Needs the lock.
pub(crate) fn require_agent_may_undo(ws: &Workspace, direction: Direction) -> Result<()> {
    if !ws.for_agent {
        return Ok(());
    }
    let mut history = ws.store.operations()?.into_iter();
    let (operation, verb, command) = match direction {
        Direction::Undo => {
            (history.find(|it| it.state == OperationState::Done), "undo", Command::Undo)
        }
        Direction::Redo => {
            (history.rfind(|it| it.state == OperationState::Undone), "redo", Command::Redo)
        }
    };
    let Some(operation) = operation else { return Ok(()) };
    let Some(id) = ws.store.plan_named(&operation.plan)? else { return Ok(()) };
    let change: Change = ws.store.change_of(operation.id)?.unwrap_or_default();
    let rows: Vec<_> = match direction {
        Direction::Undo => change.rows.into_iter().rev().map(RowEdit::reversed).collect(),
        Direction::Redo => change.rows,
    };
    let (Some(before), Some(after)) = (ws.store.plan(id)?, ws.store.plan_after(id, &rows)?) else {
        return Ok(());
    };
    // Only an agent's change or a pull withdraws an acceptance, and a pull changes `shared`. Undoing
    // the agent's change restores the plan that was accepted, so it is allowed.
    let withdrew = before.needs_accept && !after.needs_accept && is_agreed(&after);
    if withdrew && before.shared == after.shared && direction == Direction::Undo {
        return Ok(());
    }
    let refusal = |code, why: &str| {
        let message = format!("an agent cannot {verb} `{}`: {why}", operation.summary);
        Error::new(code, message, hint!("run {}", command))
    };
    check(&before, &after).map_err(|error| refusal(error.code, &error.message))?;
    let is_withdrawn = before.status == PlanStatus::Accepted && !is_agreed(&after);
    let accepts = |plan: &Plan| plan.status == PlanStatus::Accepted && !plan.needs_accept;
    let is_granted = direction == Direction::Redo
        && (withdrew || (before.status == PlanStatus::InProgress && accepts(&after)));
    match is_withdrawn || is_granted || !withdraw_approvals(&before, &mut after.clone()).is_empty()
    {
        true => Err(refusal(Code::NotAccepted, "it would change what a person agreed to")),
        false => Ok(()),
    }
}

/// Whether the plan is past drafting, so that an agent may no longer change it freely.
fn is_agreed(plan: &Plan) -> bool {
    plan.status != PlanStatus::InProgress || plan.needs_accept
}

/// The tickets that are still part of the plan.
fn tickets(plan: &Plan) -> impl Iterator<Item = (usize, &Ticket)> {
    plan.tickets.iter().enumerate().filter(|(_, ticket)| ticket.is_in_plan())
}

fn tickets_by_id(plan: &Plan) -> HashMap<TicketId, &Ticket> {
    tickets(plan).map(|(_, ticket)| (ticket.id, ticket)).collect()
}

/// The tasks that are still part of the plan.
fn tasks(plan: &Plan) -> impl Iterator<Item = (TaskAt, &Task)> {
    tickets(plan).flat_map(|(ticket, it)| {
        it.active_phases().flat_map(move |(phase, it)| {
            let phase = PhaseAt { ticket, phase };
            it.active_tasks().map(move |(task, it)| (TaskAt { phase, task }, it))
        })
    })
}

fn tasks_by_id(plan: &Plan) -> HashMap<TaskId, &Task> {
    tasks(plan).map(|(_, task)| (task.id, task)).collect()
}

fn check(before: &Plan, after: &Plan) -> Result<()> {
    check_approvals(before, after)?;
    check_constraints(before, after)?;
    people::check(before, after)
}

fn check_approvals(before: &Plan, after: &Plan) -> Result<()> {
    let held = |label: String, action: &str| {
        let hint = hint!("approve it, or make this change; {} gives the command", Command::Next);
        let message =
            format!("{label} waits for a person's approval, so only a person can {action}");
        Err(Error::new(Code::ApprovalRequired, message, hint))
    };
    let (new_tickets, new_tasks) = (tickets_by_id(after), tasks_by_id(after));
    for (at, old) in
        tasks(before).filter(|(_, it)| it.approval == Approval::Required && it.is_open())
    {
        if new_tasks.get(&old.id).is_none_or(|new| new.approval != Approval::Required) {
            return held(before.task_label(at), "release or drop it");
        }
    }
    for (index, old) in tickets(before).filter(|&(at, _)| before.require_all_approved(at).is_err())
    {
        let new = new_tickets.get(&old.id);
        if old.approval == Approval::Required && new.is_none_or(|new| new.approval != old.approval)
        {
            return held(before.label(index), "release or drop it");
        }
        if let Some(freed) = freed_from(before, after, old.id) {
            let both =
                format!("{} comes after {}, which", before.label(freed), before.label(index));
            return held(both, "change that order");
        }
    }
    Ok(())
}

/// A ticket of `before` that waited for this one, and in `after` does not.
fn freed_from(before: &Plan, after: &Plan, id: TicketId) -> Option<usize> {
    let (waited, waits, kept) =
        (waiting_for(before, id), waiting_for(after, id), tickets_by_id(after));
    let is_freed = |id| waited.contains(id) && !waits.contains(id) && kept.contains_key(id);
    tickets(before).find(|(_, it)| is_freed(&it.id)).map(|(index, _)| index)
}

/// A ticket, and all that depend on it through any others.
fn waiting_for(plan: &Plan, id: TicketId) -> HashSet<TicketId> {
    let mut found = HashSet::from([id]);
    loop {
        let known = found.len();
        for (index, ticket) in tickets(plan) {
            if plan.dependencies(index).iter().any(|&at| found.contains(&plan.tickets[at].id)) {
                found.insert(ticket.id);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

/// An agent may not weaken checks, scopes, review gates or decisions that are agreed or in use.
fn check_constraints(before: &Plan, after: &Plan) -> Result<()> {
    let refuse =
        |what: String| Err(person_only(format!("only a person can {what}"), Command::PlanEdit));
    let gains_acceptance =
        before.status == PlanStatus::InProgress && after.status == PlanStatus::Accepted;
    if gains_acceptance || (before.needs_accept && !after.needs_accept) {
        return refuse(format!("accept plan {}", before.slug));
    }
    let agreed = is_agreed(before);
    if agreed && before.closed_decisions.iter().any(|it| !after.closed_decisions.contains(it)) {
        return refuse(format!("reopen a closed decision of plan {}", before.slug));
    }
    let by_id = tickets_by_id(after);
    for (index, old) in tickets(before).filter(|(_, it)| agreed || it.tracked.is_some()) {
        let new = by_id.get(&old.id);
        let is_widened = |new: &&Ticket| {
            let (old, new) = (&old.write_scope, &new.write_scope);
            !old.is_empty() && (new.is_empty() || new.iter().any(|glob| !old.contains(glob)))
        };
        let what = if new
            .is_some_and(|new| old.acceptance.iter().any(|it| !new.acceptance.contains(it)))
        {
            "change or remove an acceptance check of"
        } else if !agreed {
            continue;
        } else if new.is_some_and(is_widened) {
            "widen the write scope of"
        } else if old.milestone && new.is_none_or(|new| !new.milestone) {
            "remove the review gate at"
        } else if old.kind != TicketKind::Auto && new.is_none_or(|new| new.kind != old.kind) {
            "change the kind of"
        } else {
            continue;
        };
        return refuse(format!("{what} {} now", before.label(index)));
    }
    Ok(())
}

/// `other` is a command that makes such a change, besides `stack ticket edit`.
fn person_only(message: String, other: Command) -> Error {
    let hint = hint!("make this change with {} or {}", Command::TicketEdit, other);
    Error::new(Code::NotAccepted, message, hint)
}

/// Withdraws each approval or acceptance whose subject has changed, and returns a warning for each.
fn withdraw_approvals(before: &Plan, after: &mut Plan) -> Vec<Hint> {
    let is_granted = |approval: &Approval| matches!(approval, Approval::Granted { .. });
    let (old_tickets, old_tasks) = (tickets_by_id(before), tasks_by_id(before));
    let mut notes = Vec::new();

    let reworded = tasks(after).filter(|(_, new)| {
        let differs = |old: &&Task| (&old.text, &old.detail) != (&new.text, &new.detail);
        is_granted(&new.approval) && old_tasks.get(&new.id).is_some_and(differs)
    });
    for at in reworded.map(|(at, _)| at).collect::<Vec<_>>() {
        after.task_mut(at).approval = Approval::Required;
        notes.push(hint!("{} has changed, so it needs approval again", after.task_label(at)));
    }
    let reworded = tickets(after).filter(|(_, new)| {
        let differs = |old: &&Ticket| {
            (&old.name, &old.detail, &old.write_scope, &old.acceptance)
                != (&new.name, &new.detail, &new.write_scope, &new.acceptance)
        };
        is_granted(&new.approval) && old_tickets.get(&new.id).is_some_and(differs)
    });
    for index in reworded.map(|(index, _)| index).collect::<Vec<_>>() {
        after.tickets[index].approval = Approval::Required;
        notes.push(hint!("{} has changed, so it needs approval again", after.label(index)));
    }

    let is_unaccepted = |(_, new): (usize, &Ticket)| {
        old_tickets.get(&new.id).is_none_or(|old| {
            let mut commands =
                new.acceptance.iter().filter(|it| matches!(it, Check::Command { .. }));
            commands.any(|command| !old.acceptance.contains(command))
        })
    };
    let is_reopened = is_agreed(before) && !is_agreed(after);
    let was_agreed = before.status == PlanStatus::Accepted || is_reopened;
    if was_agreed && !after.needs_accept && tickets(after).any(is_unaccepted) {
        (after.status, after.needs_accept) = (PlanStatus::InProgress, true);
        notes.push(hint!(
            "plan {} now has a ticket or a command that nobody accepted, so no check runs until the user runs {}; {} reverts this change",
            &*after.slug, Command::PlanAccept, Command::Undo
        ));
    }
    notes
}
