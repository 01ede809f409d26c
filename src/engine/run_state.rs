//! What other commands know of `stack run`: whether one is running, and where the last one stopped.

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::model::{CommitId, Plan, TicketId, TicketStatus};
use crate::store::RecordKind;

const LOCK_PREFIX: &str = "run-";

/// A started ticket that a run could not finish. It is stored, so a new field needs a default.
#[derive(Serialize, Deserialize)]
struct StoppedTicket {
    ticket: TicketId,
    /// The ticket's status and tip then. If either has changed, the reason may no longer hold.
    seen: (TicketStatus, CommitId),
    reason: String,
}

pub(crate) fn run_lock_name(plan: &Plan) -> String {
    format!("{LOCK_PREFIX}{}.lock", plan.id)
}

pub(crate) fn is_being_run(ws: &Workspace, plan: &Plan) -> bool {
    ws.store.is_locked(&run_lock_name(plan))
}

/// During a run the last operation may be the run's, and not the one that the user means.
pub(crate) fn require_no_run(ws: &Workspace) -> Result<()> {
    match ws.store.is_any_locked(LOCK_PREFIX) {
        true => Err(Error::new(
            Code::OperationInProgress,
            "a run is in progress, and is adding to the history",
            "wait for it to end, or stop it with Ctrl-C",
        )),
        false => Ok(()),
    }
}

pub(crate) fn record_stopped_tickets(
    ws: &Workspace,
    plan: &Plan,
    stops: impl Iterator<Item = (usize, String)>,
) -> Result<()> {
    let stops = stops.filter_map(|(index, reason)| {
        let ticket = &plan.tickets[index];
        Some(StoppedTicket { ticket: ticket.id, seen: (ticket.status, ticket.live()?.tip), reason })
    });
    ws.store.set_record(RecordKind::Stops, &plan.id.to_string(), &stops.collect::<Vec<_>>())
}

/// The tickets that are still as the last run left them unfinished, each with the reason.
pub(crate) fn stopped_tickets(ws: &Workspace, plan: &Plan) -> Result<Vec<(usize, String)>> {
    let stops: Vec<StoppedTicket> =
        ws.store.record(RecordKind::Stops, &plan.id.to_string())?.unwrap_or_default();
    let current = stops.into_iter().filter_map(|stop| {
        let index = plan.index_of(stop.ticket)?;
        let ticket = &plan.tickets[index];
        ((ticket.status, ticket.live()?.tip) == stop.seen).then_some((index, stop.reason))
    });
    Ok(current.collect())
}
