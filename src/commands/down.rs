//! `stack down`: checks out a ticket below this one, or trunk.

use super::switch::{Switched, position, switch_to};
use crate::engine::Workspace;
use crate::error::Result;

pub(crate) fn down(ws: &Workspace, steps: usize) -> Result<Switched> {
    switch_to(ws, |stack| {
        Ok(position(stack)?.and_then(|at| stack.plan.downstack(at).into_iter().rev().nth(steps)))
    })
}
