//! What a run stores about each ticket, so that it can resume after a kill.

use serde::{Deserialize, Serialize};

use crate::engine::Workspace;
use crate::error::Result;
use crate::model::{Span, TicketId};
use crate::store::RecordKind;

/// What a run remembers of a ticket. It is stored, so a new field needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TicketRecord {
    /// The branch as it was before the current worker began. It outlives a killed run.
    #[serde(rename = "mark")]
    pub before_worker: Option<BranchBeforeWorker>,
    /// Whether the reviewer has approved the milestone since a worker last changed it.
    pub approved: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct BranchBeforeWorker {
    pub span: Span,
    pub commits: usize,
}

impl TicketRecord {
    pub fn read(ws: &Workspace, ticket: TicketId) -> Result<Self> {
        Ok(ws.store.record(RecordKind::Runs, &ticket.to_string())?.unwrap_or_default())
    }

    pub fn write(&self, ws: &Workspace, ticket: TicketId) -> Result<()> {
        ws.store.set_record(RecordKind::Runs, &ticket.to_string(), self)
    }
}
