//! `stack plan accept`: agrees to a plan and to the commands that it runs.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::{Check, EventKind, PlanStatus, Slug, Ticket};
use crate::plans::change::{Edited, Item, Verb, change_plan};

pub(crate) fn accept(ws: &Workspace) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::repeatable("accept", "Accepted"), |edit| {
        // A plan may be pulled when it is closed, and its checks can still be run.
        if std::mem::take(&mut edit.plan().needs_accept) && !edit.stack.plan.status.is_open() {
            return Ok(Item::Plan);
        }
        edit.stack.plan.require_open()?;
        if edit.stack.plan.status != PlanStatus::Accepted {
            edit.plan().status = PlanStatus::Accepted;
            edit.fire(EventKind::PlanAccepted, None);
        }
        Ok(Item::Plan)
    })
}

/// A command line that running the plan would run.
#[derive(Debug, Serialize)]
pub(crate) struct PlanCommand {
    /// The ticket whose acceptance check it is.
    pub ticket: Option<Slug>,
    /// Or the setting that names it.
    pub setting: Option<&'static str>,
    pub command: String,
}

pub(crate) fn plan_commands(ws: &Workspace) -> Result<Vec<PlanCommand>> {
    let (plan, config) = (ws.current_plan()?, ws.repo.config()?);
    let worker = if config.get("stack.worker").is_some() { "stack.worker" } else { "stack.agent" };
    let mut commands = Vec::new();
    for key in [worker, "stack.milestoneReviewer", "stack.worktreeSetup", "stack.verifySetup"] {
        if let Some(command) = config.get(key) {
            commands.push(PlanCommand {
                ticket: None,
                setting: Some(key),
                command: command.into(),
            });
        }
    }
    for Ticket { slug, acceptance, .. } in plan.tickets {
        for check in acceptance {
            if let Check::Command { command, .. } = check {
                commands.push(PlanCommand { ticket: Some(slug.clone()), setting: None, command });
            }
        }
    }
    Ok(commands)
}
