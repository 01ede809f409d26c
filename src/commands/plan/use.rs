//! `stack plan use`: chooses the current plan.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::error::Result;
use crate::model::Plan;
use crate::plans::change::{Edited, Item};
use crate::store;

pub(crate) fn use_plan(ws: &Workspace, slug: &str) -> Result<Edited> {
    let id = ws.plan_named(slug)?;
    ws.current_plan.set(Some(id));
    let mut edit = Edit::begin(ws)?;
    let mut request = edit.request(format!("use plan {slug}"));
    if let Some(other) = ws.store.chosen_plan()?.filter(|&other| other != id)
        && let Some(before) = ws.store.plan(other)?
    {
        request.change.rows = store::diff(Some(&before), &Plan { chosen: false, ..before.clone() });
    }
    edit.plan().chosen = true;
    // Choosing a plan does not change its `updated_at`.
    edit.now = edit.stack.plan.updated_at;
    let changed = edit.is_changed();
    let stack = if changed { edit.commit(request)? } else { edit.into_stack() };
    if !ws.dry_run && ws.implied_plan()? != id {
        ws.choose_here()?;
        ws.warn("the checked-out branch belongs to another plan, which commands that commit or push still use");
    }
    Ok(Edited::of(&stack, Item::Plan, changed, format!("Using plan {slug}")))
}
