//! `stack history`: the operations that `stack undo` can revert.

use crate::engine::Workspace;
use crate::error::Result;
use crate::store::Operation;

pub(crate) fn history(ws: &Workspace) -> Result<Vec<Operation>> {
    ws.store.operations()
}
