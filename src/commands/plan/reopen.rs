//! `stack plan reopen`: opens a completed or abandoned plan again.

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::PlanStatus;
use crate::plans::change::{Edited, Item, Verb, change_plan};

pub(crate) fn reopen(ws: &Workspace) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::REOPEN, |edit| {
        if !edit.stack.plan.status.is_open() {
            edit.plan().status = PlanStatus::InProgress;
        }
        Ok(Item::Plan)
    })
}
