//! `stack status`: a summary of the stack. It never scans the work tree, so it stays fast.

mod short;

use serde::Serialize;
pub(crate) use short::short_status;

use super::hooks::{FailedEvent, failed_events};
use super::next::{Next, StepKind, next_for};
use crate::engine::Workspace;
use crate::engine::rewrite::{Conflict, read_conflict};
use crate::engine::run_state::{Activity, read_activity};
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
