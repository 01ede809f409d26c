//! Lifecycle events that a change has caused, before hooks are told of them.

use serde::{Deserialize, Serialize};

use crate::model::{EventKind, PhaseAt, Plan, ReviewRequests, Span, TicketStatus};

/// An event that has happened in memory. Its document is made once the change is complete.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FiredEvent {
    pub kind: EventKind,
    /// The ticket, and its status at that moment: one command may take it through several.
    pub ticket: Option<(usize, TicketStatus)>,
    pub phase: Option<usize>,
    /// What `submit` was asked to do for the ticket's review.
    #[serde(default)]
    pub invite: ReviewRequests,
    /// The commits that `submit` pushed. The branch may have moved on since.
    #[serde(default)]
    pub pushed: Option<Span>,
}

impl FiredEvent {
    pub fn new(kind: EventKind, plan: &Plan, ticket: Option<usize>) -> Self {
        Self {
            kind,
            ticket: ticket.map(|index| (index, plan.tickets[index].status)),
            phase: None,
            invite: ReviewRequests::default(),
            pushed: None,
        }
    }

    pub fn phase_committed(plan: &Plan, at: PhaseAt) -> Self {
        Self {
            phase: Some(at.phase),
            ..Self::new(EventKind::PhaseCommitted, plan, Some(at.ticket))
        }
    }
}
