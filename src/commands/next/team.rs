//! On a shared plan: hides the tickets that others have claimed, and suggests pushing local edits.

use super::{Hold, Next, Step, StepKind};
use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::hint::Command;
use crate::team::share::{claimed_elsewhere, has_unpushed_edits};

pub(super) fn adjust(ws: &Workspace, stack: &Stack, next: &mut Next) -> Result<()> {
    let plan = &stack.plan;
    for (index, by) in claimed_elsewhere(ws, plan)? {
        // Whoever checks the branch out means to work on it.
        if stack.current() == Some(index) {
            continue;
        }
        let slug = &plan.tickets[index].slug;
        next.ready.retain(|step| {
            let is_work =
                matches!(step.action, StepKind::Switch | StepKind::Start | StepKind::AddPhase);
            !is_work || step.ticket.as_ref() != Some(slug)
        });
        let summary = format!("{} is claimed by {by}", plan.label(index));
        next.held.push(Hold::new(&plan.tickets[index], summary));
    }
    if has_unpushed_edits(ws, plan) {
        // After the work in progress, and before any new work.
        let is_other =
            |step: &Step| matches!(step.action, StepKind::Start | StepKind::Land | StepKind::Sync);
        let at = next.ready.iter().position(is_other).unwrap_or(next.ready.len());
        let summary = "Let the other clones know what has changed here";
        next.ready.insert(at, Step::new(StepKind::PushPlan, Command::PlanPush, summary));
    }
    Ok(())
}
