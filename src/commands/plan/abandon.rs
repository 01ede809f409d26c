//! `stack plan abandon`: closes a plan that will not be finished.

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::PlanStatus;
use crate::plans::change::{Edited, Item, Verb, change_plan};

/// Its branches are kept.
pub(crate) fn abandon(ws: &Workspace) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::ABANDON, |edit| {
        if edit.stack.plan.status != PlanStatus::Abandoned {
            edit.stack.plan.require_open()?;
            edit.plan().close(PlanStatus::Abandoned);
        }
        Ok(Item::Plan)
    })
}
