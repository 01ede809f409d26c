//! `stack complete`: marks a ticket as completed.

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::Move;
use crate::plans::change::{Edited, Verb, move_forward};

pub(crate) fn complete(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    move_forward(ws, Verb::COMPLETE, selector, Move::Complete)
}
