//! What a run stores about each ticket, so that it can resume after a kill.

use serde::{Deserialize, Serialize};

use crate::engine::Workspace;
use crate::error::Result;
use crate::model::{Span, TicketId};
use crate::store::Shelf;

/// What a run remembers of a ticket. It is stored, so a new field needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TicketRecord {
    /// The branch before the worker that is, or was when the run was killed, at work on it.
    pub mark: Option<BranchBeforeWorker>,
    /// Whether the reviewer has approved the milestone since a worker last changed it.
    pub approved: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct BranchBeforeWorker {
    pub span: Span,
    pub commits: usize,
}

pub(super) fn is_milestone_approved(ws: &Workspace, ticket: TicketId) -> Result<bool> {
    Ok(ticket_record(ws, ticket)?.approved)
}

pub(super) fn approve_milestone(ws: &Workspace, ticket: TicketId) -> Result<()> {
    set_ticket_record(ws, ticket, &TicketRecord { approved: true, ..ticket_record(ws, ticket)? })
}

pub(super) fn ticket_record(ws: &Workspace, ticket: TicketId) -> Result<TicketRecord> {
    Ok(ws.store.record(Shelf::Runs, &ticket.to_string())?.unwrap_or_default())
}

pub(super) fn set_ticket_record(
    ws: &Workspace,
    ticket: TicketId,
    memo: &TicketRecord,
) -> Result<()> {
    ws.store.set_record(Shelf::Runs, &ticket.to_string(), memo)
}
