//! `stack redo`: applies the last undone operation again.

use super::undo::{Undone, undo_or_redo};
use crate::engine::Workspace;
use crate::error::Result;
use crate::txn::Direction;

pub(crate) fn redo(ws: &Workspace) -> Result<Undone> {
    undo_or_redo(ws, Direction::Redo)
}
