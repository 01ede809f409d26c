//! Editing phases and tasks.

use super::{Edited, Item, NewPhase, Verb};
use crate::error::{Code, Error, Result};
use crate::model::text::required;
use crate::model::{Approval, Phase, PhaseAt, PhaseStatus, Plan, Task, TaskAt, TaskStatus, Time};
use crate::ops::{Outcome, Workspace};

/// What can be set on a phase. `None` leaves a field alone.
#[derive(Debug, Default)]
pub(crate) struct PhaseFields {
    pub name: Option<String>,
    pub detail: Option<String>,
}

/// What can be set on a task. `None` leaves a field alone.
#[derive(Debug, Default)]
pub(crate) struct TaskFields {
    pub text: Option<String>,
    pub detail: Option<String>,
    pub parallel: Option<bool>,
    pub optional: Option<bool>,
    pub approval: bool,
}

impl PhaseFields {
    fn set(&self, phase: &mut Phase) -> Result<()> {
        if let Some(name) = &self.name {
            phase.name = required("a phase's name", name)?;
        }
        if let Some(detail) = &self.detail {
            phase.detail = detail.trim().to_owned();
        }
        Ok(())
    }
}

impl TaskFields {
    fn set(&self, task: &mut Task) -> Result<()> {
        if let Some(text) = &self.text {
            let text = required("a task's text", text)?;
            // What was approved was the old wording.
            if text != task.text && task.approval != Approval::NotNeeded {
                task.approval = Approval::Required;
            }
            task.text = text;
        }
        if let Some(detail) = &self.detail {
            task.detail = detail.trim().to_owned();
        }
        task.parallel = self.parallel.unwrap_or(task.parallel);
        task.optional = self.optional.unwrap_or(task.optional);
        if self.approval {
            task.approval = Approval::Required;
        }
        Ok(())
    }
}

impl Workspace {
    pub(crate) fn add_phase(
        &self,
        ticket: &str,
        phase: &NewPhase,
        fields: &PhaseFields,
    ) -> Result<Outcome<Edited>> {
        self.change(Verb::ADD, |edit| {
            let plan = edit.plan();
            let at = plan.add_phase(plan.find_ticket(ticket)?, &phase.name)?;
            phase.tasks.iter().try_for_each(|text| plan.add_task(at, text).map(drop))?;
            fields.set(plan.phase_mut(at)).map(|()| Item::Phase(at))
        })
    }

    fn change_phase(
        &self,
        verb: Verb,
        selector: Option<&str>,
        change: impl FnOnce(&mut Plan, PhaseAt) -> Result<PhaseAt>,
    ) -> Result<Outcome<Edited>> {
        self.change(verb, |edit| {
            let at = edit.stack.phase(selector)?;
            change(edit.plan(), at).map(Item::Phase)
        })
    }

    pub(crate) fn edit_phase(
        &self,
        selector: Option<&str>,
        fields: &PhaseFields,
    ) -> Result<Outcome<Edited>> {
        self.change_phase(Verb::EDIT, selector, |plan, at| {
            fields.set(plan.phase_mut(at)).map(|()| at)
        })
    }

    pub(crate) fn move_phase(&self, selector: &str, position: usize) -> Result<Outcome<Edited>> {
        self.change_phase(Verb::MOVE, Some(selector), |plan, at| plan.move_phase(at, position))
    }

    pub(crate) fn drop_phase(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.change_phase(Verb::DROP, selector, |plan, at| plan.drop_phase(at).map(|()| at))
    }

    pub(crate) fn restore_phase(&self, selector: &str) -> Result<Outcome<Edited>> {
        self.change_phase(Verb::RESTORE, Some(selector), |plan, at| {
            plan.phase_mut(at).status = PhaseStatus::Active;
            Ok(at)
        })
    }

    pub(crate) fn add_task(
        &self,
        phase: &str,
        text: &str,
        fields: &TaskFields,
    ) -> Result<Outcome<Edited>> {
        self.change(Verb::ADD, |edit| {
            let plan = edit.plan();
            let at = plan.add_task(plan.find_phase(phase)?, text)?;
            fields.set(plan.task_mut(at)).map(|()| Item::Task(at))
        })
    }

    fn change_task(
        &self,
        verb: Verb,
        selector: &str,
        change: impl FnOnce(&mut Plan, TaskAt, Time) -> Result<()>,
    ) -> Result<Outcome<Edited>> {
        self.change(verb, |edit| {
            let at = edit.stack.plan.find_task(selector)?;
            change(&mut edit.stack.plan, at, edit.now).map(|()| Item::Task(at))
        })
    }

    pub(crate) fn edit_task(&self, selector: &str, fields: &TaskFields) -> Result<Outcome<Edited>> {
        self.change_task(Verb::EDIT, selector, |plan, at, _| fields.set(plan.task_mut(at)))
    }

    pub(crate) fn approve_task(&self, selector: &str) -> Result<Outcome<Edited>> {
        self.change_task(Verb::APPROVE, selector, |plan, at, now| {
            let label = plan.task_label(at);
            self.grant(&mut plan.task_mut(at).approval, &label, now)
        })
    }

    pub(crate) fn set_task_status(
        &self,
        selector: &str,
        status: TaskStatus,
    ) -> Result<Outcome<Edited>> {
        let verb = match status {
            TaskStatus::Pending => Verb::REOPEN,
            TaskStatus::InProgress => Verb::repeatable("start", "Started"),
            TaskStatus::Done => Verb::repeatable("tick", "Ticked"),
            TaskStatus::Dropped => Verb::DROP,
        };
        self.change_task(verb, selector, |plan, at, _| {
            if matches!(status, TaskStatus::InProgress | TaskStatus::Done) {
                plan.require_active(at.phase)?;
                plan.require_task_approved(at)?;
                if plan.task(at).status == TaskStatus::Dropped {
                    let hint = format!("`stack task reopen {at}` brings it back");
                    return Err(Error::new(
                        Code::Dropped,
                        format!("{} is dropped", plan.task_label(at)),
                        hint,
                    ));
                }
            }
            if status == TaskStatus::Dropped && plan.held_tasks(at.phase).any(|held| held == at) {
                self.warn(format!(
                    "{} was never approved: its work must stay out of the phase's commit",
                    plan.task_label(at)
                ));
            }
            plan.task_mut(at).status = status;
            Ok(())
        })
    }
}
