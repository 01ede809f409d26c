//! Follows a branch's upstream to another name on the remote.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::Stack;
use crate::engine::upstream::rename_on_remote;
use crate::error::Result;

/// It is not part of the survey, because reading the settings takes a process.
pub(crate) fn follow_upstreams(ws: &Workspace, stack: &mut Stack) -> Result<()> {
    if !rename_on_remote(&ws.repo, &mut stack.plan)? || ws.dry_run {
        return Ok(());
    }
    let mut edit = Edit::begin(ws)?;
    rename_on_remote(&ws.repo, edit.plan())?;
    let mut request = edit.request("follow the branches' upstreams");
    request.undoable = false;
    edit.commit(request).map(|changed| *stack = changed)
}
