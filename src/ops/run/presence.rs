//! What other commands know of a run: that one is at work, and where the last one stopped.

use std::fs::File;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::model::{CommitId, Plan, TicketId, TicketStatus};
use crate::ops::Workspace;
use crate::store::Shelf;

const LOCK_PREFIX: &str = "run-";

/// A started ticket that a run could not finish. It is stored, so a new field needs a default.
#[derive(Serialize, Deserialize)]
struct Stop {
    ticket: TicketId,
    /// The ticket as it was. Once it has moved on, the reason may be past.
    seen: (TicketStatus, CommitId),
    reason: String,
}

fn lock_name(plan: &Plan) -> String {
    format!("{LOCK_PREFIX}{}.lock", plan.id)
}

impl Workspace {
    /// The right to run the plan.
    pub(crate) fn lock_run(&self, plan: &Plan) -> Result<File> {
        self.require_no_conflict()?;
        if self.folder.starts_with(self.desks_folder(plan)?) {
            return Err(Error::new(
                Code::WorktreeBusy,
                "this is a worktree that the run makes and removes",
                "run it from your own checkout",
            ));
        }
        self.store.lock_if_free(&lock_name(plan))?.ok_or_else(|| {
            Error::new(
                Code::OperationInProgress,
                format!("another `stack run` is at work on plan {}", plan.slug),
                "wait for it to end; `stack status` shows how far it is",
            )
        })
    }

    pub(in crate::ops) fn is_being_run(&self, plan: &Plan) -> bool {
        self.store.is_locked(&lock_name(plan))
    }

    /// During a run the last operation may be the run's, and not the one that the user means.
    pub(in crate::ops) fn require_no_run(&self) -> Result<()> {
        match self.store.is_any_locked(LOCK_PREFIX) {
            true => Err(Error::new(
                Code::OperationInProgress,
                "a `stack run` is adding to the history",
                "wait for it to end, or stop it with Ctrl-C",
            )),
            false => Ok(()),
        }
    }

    pub(crate) fn note_stops(
        &self,
        plan: &Plan,
        stops: impl Iterator<Item = (usize, String)>,
    ) -> Result<()> {
        let stops = stops.filter_map(|(index, reason)| {
            let ticket = &plan.tickets[index];
            Some(Stop { ticket: ticket.id, seen: (ticket.status, ticket.live()?.tip), reason })
        });
        self.store.set_record(Shelf::Stops, &plan.id.to_string(), &stops.collect::<Vec<_>>())
    }

    /// The tickets that are still as the last run left them unfinished, each with the reason.
    pub(in crate::ops) fn stops(&self, plan: &Plan) -> Result<Vec<(usize, String)>> {
        let stops: Vec<Stop> =
            self.store.record(Shelf::Stops, &plan.id.to_string())?.unwrap_or_default();
        let current = stops.into_iter().filter_map(|stop| {
            let index = plan.index_of(stop.ticket)?;
            let ticket = &plan.tickets[index];
            ((ticket.status, ticket.live()?.tip) == stop.seen).then_some((index, stop.reason))
        });
        Ok(current.collect())
    }
}
