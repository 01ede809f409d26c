//! `stack plan accept`: agrees to a plan and to the commands that it runs.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::{Check, EventKind, PlanStatus, Slug};
use crate::plans::change::{Edited, Item, Verb, change_plan};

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
    let set =
        [worker, "stack.milestoneReviewer", "stack.verifySetup"].into_iter().filter_map(|key| {
            Some(PlanCommand { ticket: None, setting: Some(key), command: config.get(key)?.into() })
        });
    let mut commands: Vec<_> = set.collect();
    for ticket in &plan.tickets {
        commands.extend(ticket.acceptance.iter().filter_map(|check| match check {
            Check::Command { command, .. } => Some(PlanCommand {
                ticket: Some(ticket.slug.clone()),
                setting: None,
                command: command.clone(),
            }),
            Check::Manual { .. } => None,
        }));
    }
    Ok(commands)
}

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
