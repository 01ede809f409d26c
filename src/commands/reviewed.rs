//! `stack reviewed`: records that a ticket's review is approved.

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::Move;
use crate::plans::change::{Edited, Verb, move_forward};

pub(crate) fn reviewed(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    let verb = Verb::repeatable("mark as reviewed", "Marked as reviewed:");
    move_forward(ws, verb, selector, Move::Review)
}
