//! `stack top`: checks out the ticket at the top of the stack.

use super::switch::{Switched, live_position, switch_to};
use super::up::above;
use crate::engine::Workspace;
use crate::error::Result;

pub(crate) fn top(ws: &Workspace) -> Result<Switched> {
    switch_to(ws, |stack| above(&stack.plan, live_position(stack), usize::MAX))
}
