//! `--all` on `stack sync` and `stack restack`.

use serde::Serialize;

use super::log::plans_with_branches;
use crate::engine::Workspace;
use crate::engine::report::Report;
use crate::engine::rewrite::{Conflict, Outcome};
use crate::error::{Code, Error, Result};
use crate::model::Slug;
use crate::model::text::count;

#[derive(Debug, Serialize)]
pub(crate) struct PlanReport {
    pub plan: Slug,
    #[serde(flatten)]
    pub report: Report,
}

#[derive(Default)]
pub(crate) struct PlanReports {
    pub finished: Vec<PlanReport>,
    /// The last plan's that failed. Earlier ones are warnings.
    pub failure: Option<Error>,
    pub conflict: Option<Box<Conflict>>,
}

/// Runs a command on each plan that has branches, as one operation each, up to the first conflict.
/// A plan that fails otherwise does not stop the rest.
pub(crate) fn on_every_plan(
    ws: &Workspace,
    command: impl Fn(&Workspace) -> Result<Outcome<Report>>,
) -> Result<PlanReports> {
    ws.recover()?;
    ws.require_can_rewrite()?;
    let (mut plans, mut all) = (plans_with_branches(ws)?, PlanReports::default());
    if plans.is_empty() && ws.store.exists() {
        // A sync of any plan brings trunk up to date.
        plans.extend(ws.store.plans()?.first().map(|plan| plan.id));
    }
    for (&id, done) in plans.iter().zip(1..) {
        ws.current_plan.set(Some(id));
        let Some(plan) = ws.store.plan(id)?.map(|plan| plan.slug) else { continue };
        match command(ws) {
            Ok(Outcome::Done(report)) => all.finished.push(PlanReport { plan, report }),
            Ok(Outcome::Stopped(conflict)) => {
                if let left @ 1.. = plans.len() - done {
                    ws.warn(format!(
                        "run this command again after the conflict, for {}",
                        count(left, "more plan")
                    ));
                }
                all.failure.take().into_iter().for_each(|earlier| ws.warn(earlier));
                return Ok(PlanReports { conflict: Some(conflict), ..all });
            }
            Err(error) => {
                let error =
                    error.prefixed(format!("plan {plan}: ")).map_hint(|it| it.for_plan(&plan));
                all.failure.replace(error).into_iter().for_each(|earlier| ws.warn(earlier));
            }
        }
    }
    ws.current_plan.set(None);
    Ok(all)
}

/// Whether the clone has several stacks, none with a written plan, and HEAD is on none of them.
pub(crate) fn has_only_stacks(ws: &Workspace) -> Result<bool> {
    ws.recover()?;
    let is_ambiguous = ws.plan_id().is_err_and(|it| it.code == Code::AmbiguousPlan);
    Ok(is_ambiguous && ws.candidate_plans()?.iter().all(|plan| plan.implicit))
}
