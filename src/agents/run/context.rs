//! What the parts of a run look up about a ticket: its workspace and variables.

use std::path::Path;

use crate::engine::Workspace;
use crate::engine::edit::TICKET_VARIABLE;
use crate::engine::events::build_event;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::model::{PlanId, ReviewRequests, TicketId};

/// Opens the plan on another thread, since a [`Workspace`] cannot be sent there.
pub(super) fn open_workspace(folder: &Path, plan: PlanId) -> Result<Workspace> {
    let ws = Workspace::open(folder)?;
    ws.current_plan.set(Some(plan));
    Ok(ws)
}

/// The variables that a hook would get.
pub(in crate::agents) fn agent_variables(
    ws: &Workspace,
    event: &str,
    ticket: TicketId,
    phase: Option<usize>,
) -> Result<Vec<(String, String)>> {
    let (stack, index) = stack_at(ws, ticket)?;
    let status = stack.plan.tickets[index].status;
    let event = build_event(
        ws,
        event,
        &stack,
        Some((index, status)),
        phase,
        &ReviewRequests::default(),
        None,
    )?;
    let own = [
        ("STACK_EVENT", event.kind.into()),
        ("STACK_EVENT_ID", event.id.as_str().into()),
        (TICKET_VARIABLE, ticket.to_string()),
    ];
    Ok(event.variables.into_iter().chain(own.map(|(name, value)| (name.into(), value))).collect())
}

pub(super) fn stack_at(ws: &Workspace, ticket: TicketId) -> Result<(Stack, usize)> {
    let stack = ws.stack()?;
    let index = stack.plan.require_ticket(ticket)?;
    Ok((stack, index))
}
