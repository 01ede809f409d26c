//! `stack plan list`: the repository's plans.

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::Result;
use crate::store::PlanSummary;

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub current: bool,
    #[serde(flatten)]
    pub plan: PlanSummary,
}

pub(crate) fn list(ws: &Workspace, all: bool) -> Result<Vec<Listed>> {
    let current = ws.plan_id().ok();
    let plans = ws.store.plans()?.into_iter().filter(|plan| all || plan.status.is_open());
    Ok(plans.map(|plan| Listed { current: Some(plan.id) == current, plan }).collect())
}
