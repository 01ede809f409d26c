//! `stack status`: the stack at a glance. It reads refs and the plan, and never scans the work tree.

use serde::Serialize;

use super::hooks::FailedEvent;
use super::next::Next;
use super::{Conflict, StackView, Workspace};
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
    /// What the stack stands on, or will.
    pub trunk: Option<String>,
    pub conflict: Option<Box<Conflict>>,
    pub failed_hooks: Vec<FailedEvent>,
    #[serde(skip)]
    pub next: Next,
}

impl Workspace {
    pub(crate) fn status(&self) -> Result<Status> {
        let stack = self.stack()?;
        let plan = &stack.plan;
        let recorded =
            plan.base_branch.as_ref().map(Branch::to_string).or_else(|| plan.base_ref.clone());
        let paused = self.paused()?.filter(|paused| paused.rewrite.plan.id == plan.id);
        Ok(Status {
            stack: stack.view(),
            branch: stack.head.clone(),
            current: stack.current().map(|index| plan.tickets[index].slug.clone()),
            trunk: recorded.or_else(|| self.repo.trunk().ok().map(|trunk| trunk.to_string())),
            conflict: paused.map(|paused| self.conflict(&paused)).transpose()?,
            failed_hooks: self.failed_events()?,
            next: self.next_for(&stack)?,
        })
    }
}
