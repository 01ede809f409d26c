//! `stack status`: a summary of the stack. It never scans the work tree, so it stays fast.

use serde::Serialize;

use super::hooks::{FailedEvent, failed_events};
use super::next::{Next, StepKind, next_for};
use crate::engine::Workspace;
use crate::engine::rewrite::{Conflict, read_conflict};
use crate::engine::run_state::{Activity, read_activity};
use crate::engine::script::Paused;
use crate::engine::view::StackView;
use crate::error::Result;
use crate::model::{Branch, Slug};

#[derive(Debug, Serialize)]
pub(crate) struct Status {
    #[serde(flatten)]
    pub stack: StackView,
    /// What is checked out.
    pub branch: Option<Branch>,
    /// The ticket whose branch that is.
    pub current: Option<Slug>,
    /// The branch that the stack is based on, or will be.
    pub trunk: Option<String>,
    pub conflict: Option<Box<Conflict>>,
    pub failed_hooks: Vec<FailedEvent>,
    /// The tickets of a run that is in progress.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub running: Vec<Activity>,
    /// The tickets at which the last run stopped, each with the reason.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stopped: Vec<Stopped>,
    #[serde(skip)]
    pub next: Next,
}

#[derive(Debug, Serialize)]
pub(crate) struct Stopped {
    pub ticket: Slug,
    pub reason: String,
}

pub(crate) fn status(ws: &Workspace) -> Result<Status> {
    let stack = ws.stack()?;
    let plan = &stack.plan;
    let recorded =
        plan.base_branch.as_ref().map(Branch::to_string).or_else(|| plan.base_ref.clone());
    let paused = ws.paused()?.filter(|paused| paused.script.plan.id == plan.id);
    let next = next_for(ws, &stack)?;
    let stopped =
        next.ready.iter().filter(|step| step.action == StepKind::Run).filter_map(|step| {
            Some(Stopped { ticket: step.ticket.clone()?, reason: step.summary.to_string() })
        });
    Ok(Status {
        stack: StackView::of(&stack),
        branch: stack.head.clone(),
        current: stack.current().map(|index| plan.tickets[index].slug.clone()),
        trunk: recorded.or_else(|| ws.repo.trunk().ok().map(|trunk| trunk.to_string())),
        conflict: paused.map(|paused| read_conflict(ws, &paused)).transpose()?,
        failed_hooks: failed_events(ws)?,
        running: read_activity(ws, plan),
        stopped: stopped.collect(),
        next,
    })
}

/// The checked-out ticket, for a shell prompt.
#[derive(Debug, Serialize)]
pub(crate) struct ShortStatus {
    pub ticket: Slug,
    pub position: usize,
    pub tickets: usize,
    pub committed: usize,
    pub phases: usize,
    pub needs_restack: bool,
    pub needs_push: bool,
    pub conflict: bool,
}

/// It repairs nothing, because a prompt must not change the repository.
pub(crate) fn short_status(ws: &Workspace) -> Result<Option<ShortStatus>> {
    if !ws.store.exists() {
        return Ok(None);
    }
    let paused = ws.paused()?.filter(|paused| ws.is_here(paused));
    let id = match (&paused, ws.repo.head()?.branch()) {
        (Some(paused), _) => Some(paused.script.plan.id),
        (None, Some(branch)) => ws.plan_of(branch)?,
        (None, None) => None,
    };
    let Some(stack) = id.map(|id| ws.survey(id)).transpose()? else { return Ok(None) };
    let stopped_at =
        |it: &Paused| stack.plan.index_of(it.script.plan.tickets[it.script.position().ok()?.1].id);
    Ok(paused.as_ref().map_or_else(|| stack.current(), stopped_at).map(|index| {
        let ticket = &stack.plan.tickets[index];
        ShortStatus {
            ticket: ticket.slug.clone(),
            position: index + 1,
            tickets: stack.plan.tickets.len(),
            committed: ticket.active_phases().filter(|(_, phase)| phase.commit().is_some()).count(),
            phases: ticket.active_phases().count(),
            needs_restack: stack.needs_restack(index),
            needs_push: ticket.pushed.is_some() && stack.needs_push(index),
            conflict: paused.is_some(),
        }
    }))
}
