//! What a ticket's worker and a person have said to each other. It outlives a run.

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::Result;
use crate::model::TicketId;
use crate::model::usage::Usage;
use crate::store::RecordKind;

/// It is stored, so a new field needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Conversation {
    /// For later phases and dependent tickets.
    pub notes: Vec<String>,
    /// Why the worker last stopped, until that is answered or it goes on.
    pub question: Option<String>,
    pub answers: Vec<Exchange>,
    /// By all its agents, in every run.
    pub usage: Usage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Exchange {
    pub question: Option<String>,
    pub answer: String,
}

impl Conversation {
    pub fn read(ws: &Workspace, ticket: TicketId) -> Result<Self> {
        Ok(ws.store.record(RecordKind::Conversations, &ticket.to_string())?.unwrap_or_default())
    }

    /// In one transaction, since a person may answer while a run adds to it.
    pub fn update(ws: &Workspace, ticket: TicketId, change: impl FnOnce(&mut Self)) -> Result<()> {
        ws.store.atomically(|| {
            let mut conversation = Self::read(ws, ticket)?;
            change(&mut conversation);
            ws.store.set_record(RecordKind::Conversations, &ticket.to_string(), &conversation)
        })
    }

    pub fn add_usage(ws: &Workspace, ticket: TicketId, usage: Usage) -> Result<()> {
        usage.reported().map_or(Ok(()), |usage| Self::update(ws, ticket, |it| it.usage += usage))
    }
}
