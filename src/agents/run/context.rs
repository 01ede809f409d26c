//! What the parts of a run look up about a ticket.

use std::path::Path;

use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::model::{PlanId, TicketId};

/// Opens the plan on another thread, since a [`Workspace`] cannot be sent there.
pub(super) fn open_workspace(folder: &Path, plan: PlanId) -> Result<Workspace> {
    let ws = Workspace::open(folder)?;
    ws.current_plan.set(Some(plan));
    Ok(ws)
}

pub(super) fn stack_at(ws: &Workspace, ticket: TicketId) -> Result<(Stack, usize)> {
    let stack = ws.stack()?;
    let index = stack.plan.require_ticket(ticket)?;
    Ok((stack, index))
}
