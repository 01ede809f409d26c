//! `stack task`: adds, edits, approves and ticks tasks.

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::model::{Plan, TaskAt, TaskStatus, Time};
use crate::plans::change::{Edited, Item, Verb, change_plan, grant};
use crate::plans::fields::TaskFields;

pub(crate) fn add(
    ws: &Workspace,
    phase: &str,
    text: &str,
    fields: &TaskFields,
) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::ADD, |edit| {
        let plan = edit.plan();
        let at = plan.add_task(plan.find_phase(phase)?, text)?;
        fields.set(plan.task_mut(at)).map(|()| Item::Task(at))
    })
}

pub(crate) fn edit(ws: &Workspace, selector: &str, fields: &TaskFields) -> Result<Outcome<Edited>> {
    change_task(ws, Verb::EDIT, selector, |plan, at, _| fields.set(plan.task_mut(at)))
}

pub(crate) fn approve(ws: &Workspace, selector: &str) -> Result<Outcome<Edited>> {
    change_task(ws, Verb::APPROVE, selector, |plan, at, now| {
        let label = plan.task_label(at);
        grant(&ws.repo, &mut plan.task_mut(at).approval, &label, now)
    })
}

pub(crate) fn set_status(
    ws: &Workspace,
    selector: &str,
    status: TaskStatus,
) -> Result<Outcome<Edited>> {
    let verb = match status {
        TaskStatus::Pending => Verb::REOPEN,
        TaskStatus::InProgress => Verb::repeatable("start", "Started"),
        TaskStatus::Done => Verb::repeatable("tick", "Ticked"),
        TaskStatus::Dropped => Verb::DROP,
    };
    change_task(ws, verb, selector, |plan, at, _| {
        let label = plan.task_label(at);
        if matches!(status, TaskStatus::InProgress | TaskStatus::Done) {
            plan.require_active(at.phase)?;
            plan.require_task_approved(at)?;
            if plan.task(at).status == TaskStatus::Dropped {
                let hint = hint!("{} brings it back", Command::TaskReopen.arg(at));
                return Err(Error::new(Code::Dropped, format!("{label} is dropped"), hint));
            }
        }
        if status == TaskStatus::Dropped && plan.held_tasks(at.phase).any(|held| held == at) {
            ws.warn(format!("{label} was never approved: keep its work out of the phase's commit"));
        }
        plan.task_mut(at).status = status;
        Ok(())
    })
}

fn change_task(
    ws: &Workspace,
    verb: Verb,
    selector: &str,
    change: impl FnOnce(&mut Plan, TaskAt, Time) -> Result<()>,
) -> Result<Outcome<Edited>> {
    change_plan(ws, verb, |edit| {
        let at = edit.stack.plan.find_task(selector)?;
        change(&mut edit.stack.plan, at, edit.now).map(|()| Item::Task(at))
    })
}
