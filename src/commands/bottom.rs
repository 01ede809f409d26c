//! `stack bottom`: checks out the ticket that is based on trunk.

use super::switch::{Switched, live_position, switch_to};
use super::up::above;
use crate::engine::Workspace;
use crate::error::Result;

pub(crate) fn bottom(ws: &Workspace) -> Result<Switched> {
    switch_to(ws, |stack| match live_position(stack) {
        Some(at) => Ok(stack.plan.downstack(at).first().copied()),
        None => above(&stack.plan, None, 1),
    })
}
