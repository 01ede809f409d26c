//! Refuses an update that would lose work that is in git, or bypass an approval.

use std::collections::{HashMap, HashSet};

use crate::error::{Code, Error, Result};
use crate::formats::order::positions;
use crate::hint::{Arguments, Command, hint};
use crate::model::{Approval, Link, Plan, Task, TaskStatus, Ticket};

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
    // A ticket whose commits have all gone to others is joined with them.
    let has_commits = |it: &Ticket| it.phases.iter().any(|phase| phase.linked(Link::Own).is_some());
    let is_joined = old.live().is_some() && has_commits(old) && !has_commits(new);
    if old.tracked.is_some() && old.is_in_plan() && !new.is_in_plan() && !is_joined {
        let (delete, abandon) =
            (Command::TicketDelete.arg(ticket + 1), Command::TicketAbandon.arg(ticket + 1));
        let hint =
            hint!("keep it in the file; {} or {} takes it out of the stack", delete, abandon);
        return Err(plan.has_branch_error(ticket, "it cannot be dropped", hint));
    }
    if new.approval == Approval::NotNeeded {
        plan.require_approved(ticket)
            .map_err(|error| approval_error(error, "a file cannot remove that requirement"))?;
    }
    if old.tracked.is_some() && new.open_phases().count() > old.open_phases().count() {
        plan.require_live(ticket)?;
    }
    let Some(dropped) = new.phases.iter().find(|it| it.commit().is_some() && !it.is_active())
    else {
        return Ok(());
    };
    let at = plan.locate(dropped.id)?;
    let message = format!("{} is committed, so it cannot be dropped", plan.phase_label(at));
    let hint = hint!(
        "keep it in the file, under its name; {} takes its commit out",
        Command::PhaseDelete.arg(at)
    );
    Err(Error::new(Code::AlreadyCommitted, message, hint))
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
