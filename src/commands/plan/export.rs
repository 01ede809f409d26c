//! `stack plan export`: the plan in a format that can be imported again.

use crate::engine::Workspace;
use crate::engine::reshape::give_phases_where;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::formats::{self, Format};

pub(crate) fn export(ws: &Workspace, format: Format) -> Result<String> {
    export_stack(ws.stack()?, format)
}

/// A stack with no written plan has a heading for every commit, however it was made.
pub(super) fn export_stack(mut stack: Stack, format: Format) -> Result<String> {
    if stack.plan.implicit && format == Format::Stack {
        give_phases_where(&mut stack, |_| true)?;
    }
    formats::export(&stack.plan, format)
}
