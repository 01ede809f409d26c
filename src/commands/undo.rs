//! `stack undo`: reverts the last operation.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::require_agent_may_undo;
use crate::engine::run_state::require_no_run;
use crate::error::Result;
use crate::git::RefMove;
use crate::store::Operation;
use crate::txn::Direction;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Undone {
    /// `None` if there was nothing to undo or redo.
    pub operation: Option<Operation>,
    pub refs: Vec<RefMove>,
    /// Whether committed changes went back to the work tree.
    pub changes_returned: bool,
}

pub(crate) fn undo(ws: &Workspace) -> Result<Undone> {
    undo_or_redo(ws, Direction::Undo)
}

pub(super) fn undo_or_redo(ws: &Workspace, direction: Direction) -> Result<Undone> {
    if !ws.store.exists() {
        return Ok(Undone::default());
    }
    let txn = ws.lock()?;
    ws.require_no_conflict()?;
    require_no_run(ws)?;
    require_agent_may_undo(ws, direction)?;
    let Some((operation, change)) = txn.undo_or_redo(direction, ws.dry_run)? else {
        return Ok(Undone::default());
    };
    drop(txn);
    let undoing = direction == Direction::Undo;
    let push = change.pushed.then_some("its push");
    let hooks = (!change.events.is_empty()).then_some("what its hooks did");
    if undoing && (push.is_some() || hooks.is_some()) {
        let kept: Vec<&str> = push.into_iter().chain(hooks).collect();
        ws.warn(format!("undo does not revert {}", kept.join(" or ")));
    }
    if !ws.dry_run {
        ws.current_plan.set(ws.store.plan_named(&operation.plan)?);
        // An event that still waits for a retry is no longer true, unless it is about a push.
        for id in change.events.iter().filter(|_| undoing && !change.pushed) {
            ws.store.remove_event(id)?;
        }
        for step in change.refs.iter().filter(|step| step.new.is_none()) {
            ws.repo.remove_branch_config(&step.branch)?;
        }
    }
    let changes_returned = undoing && change.taken.is_some();
    Ok(Undone { operation: Some(operation), refs: change.refs, changes_returned })
}
