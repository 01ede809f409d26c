//! Refuses an update that would change work that is in git, or bypass an approval.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use super::entry::{self, Entry};
use crate::error::{Code, Error, Result};
use crate::formats::order::positions;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Approval, PhaseAt, Plan, Task, TaskStatus, Ticket};

/// The texts of the tasks that need approval.
pub(super) fn unapproved_texts(plan: &Plan) -> HashSet<&str> {
    plan.all_tasks().filter(|(_, task)| needs_approval(task)).map(|(_, task)| &*task.text).collect()
}

fn needs_approval(task: &Task) -> bool {
    task.approval == Approval::Required && task.status != TaskStatus::Done
}

/// Checks the change from `old` to `new`. Messages use the names and positions in `old`.
pub(super) fn check(old: &Plan, new: &Plan) -> Result<()> {
    if new.base_ref != old.base_ref && old.base_sha.is_some() {
        return Err(Error::new(
            Code::AlreadyStarted,
            "the plan has been started, so its base cannot change",
            "undo the change to the base in the file",
        ));
    }
    match order_error(&old.tickets, &new.tickets, entry::ticket) {
        Some((at, OrderError::Dropped)) => {
            let abandon = Command::TicketAbandon.arg(at + 1);
            let hint = hint!("keep it in the file; {} takes it out of the stack", abandon);
            return Err(old.has_branch_error(at, "it cannot be dropped", hint));
        }
        Some((at, OrderError::Reordered)) => {
            let limit = "it cannot be moved, and nothing can go before it";
            let hint =
                "keep the started tickets in their order, and put new or moved ones after them";
            return Err(old.has_branch_error(at, limit, hint));
        }
        None => {}
    }
    let now_at = positions(&new.tickets);
    let edited = |ticket: &Ticket| now_at.get(&ticket.id).map(|&at| &new.tickets[at]);
    let mut tickets = old.tickets.iter().enumerate();
    tickets.try_for_each(|(at, ticket)| {
        edited(ticket).map_or(Ok(()), |new| check_ticket(old, at, new))
    })?;
    check_tasks(old, new)
}

fn check_ticket(plan: &Plan, ticket: usize, new: &Ticket) -> Result<()> {
    let old = &plan.tickets[ticket];
    if old.tracked.is_some() && new.on != old.on {
        let edit = Command::TicketEdit.arg(ticket + 1).option(Flag::On, "TICKET");
        let hint = hint!("undo that edit in the file; {} moves the branch", edit);
        return Err(plan.has_branch_error(ticket, "a file cannot change what it stacks on", hint));
    }
    if new.approval == Approval::NotNeeded {
        plan.require_approved(ticket)
            .map_err(|error| approval_error(error, "a file cannot remove that requirement"))?;
    }
    if old.tracked.is_some() && new.open_phases().count() > old.open_phases().count() {
        plan.require_live(ticket)?;
    }
    let Some((phase, order_error)) = order_error(&old.phases, &new.phases, entry::phase) else {
        return Ok(());
    };
    let (what, fix) = match order_error {
        OrderError::Dropped => ("dropped", "keep it in the file"),
        OrderError::Reordered => (
            "moved, and nothing can go before it",
            "put new or moved phases after the committed ones",
        ),
    };
    Err(Error::new(
        Code::AlreadyCommitted,
        format!(
            "{} is committed, so it cannot be {what}",
            plan.phase_label(PhaseAt { ticket, phase })
        ),
        format!("{fix}; `git rebase -i` drops or reorders commits"),
    ))
}

fn check_tasks(old: &Plan, new: &Plan) -> Result<()> {
    let by_id: HashMap<_, _> = old.all_tasks().map(|(at, task)| (task.id, at)).collect();
    let unapproved = old.all_tasks().filter(|(_, task)| needs_approval(task));
    let by_text: HashMap<_, _> = unapproved.map(|(at, task)| (&task.text, at)).collect();
    for (_, task) in new.all_tasks() {
        let Some(&at) = by_id.get(&task.id).or_else(|| by_text.get(&task.text)) else { continue };
        let was = old.task(at);
        if task.status != was.status
            && matches!(task.status, TaskStatus::InProgress | TaskStatus::Done)
        {
            old.require_task_approved(at)
                .map_err(|error| approval_error(error, "a file cannot tick it"))?;
            if matches!(was.approval, Approval::Granted { .. })
                && task.approval == Approval::Required
            {
                return Err(Error::new(
                    Code::ApprovalRequired,
                    format!(
                        "{} was approved with its old text, so a file cannot reword it and tick it",
                        old.task_label(at)
                    ),
                    hint!("leave it unticked, then run {}", Command::TaskApprove.arg(at)),
                ));
            }
        }
        if was.approval == Approval::Required && task.approval == Approval::NotNeeded {
            old.require_task_approved(at)
                .map_err(|error| approval_error(error, "a file cannot remove that requirement"))?;
        }
    }
    Ok(())
}

fn approval_error(error: Error, outcome: &str) -> Error {
    let hint = hint!("undo that edit in the file, or get approval first: {}", error.typed_hint());
    Error::new(error.code, format!("{error}, so {outcome}"), hint)
}

enum OrderError {
    Dropped,
    /// Something that came after it, or was not there, now comes before it.
    Reordered,
}

/// The old index of an item in git that `new` drops or reorders.
fn order_error<T, Id: Hash + Eq>(
    old: &[T],
    new: &[T],
    entry: fn(&T) -> Entry<'_, Id>,
) -> Option<(usize, OrderError)> {
    let active = old.iter().map(entry).enumerate().filter(|(_, item)| item.active);
    let was: HashMap<Id, usize> = active.map(|(at, item)| (item.id, at)).collect();
    let mut latest = None;
    for item in new.iter().map(entry) {
        match was.get(&item.id).copied() {
            Some(at) if item.in_git && !item.active => return Some((at, OrderError::Dropped)),
            Some(at) if item.in_git && latest > Some(at) => {
                return Some((at, OrderError::Reordered));
            }
            at if item.active => latest = latest.max(at.or(Some(usize::MAX))),
            _ => {}
        }
    }
    None
}
