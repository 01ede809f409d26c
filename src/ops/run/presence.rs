//! What other commands know of a run: that one is at work, and where the last one stopped.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, IoContext, Result};
use crate::model::{CommitId, Plan, TicketId, TicketStatus};
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::store::Shelf;

/// Set for a run's agents, to the id of their ticket.
pub(super) const TICKET_VARIABLE: &str = "STACK_RUN_TICKET";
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

fn is_held(lock: &Path) -> bool {
    File::open(lock)
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Workspace {
    /// The right to run the plan. The system takes it back however the process ends.
    pub(crate) fn lock_run(&self, plan: &Plan) -> Result<File> {
        self.require_no_conflict()?;
        if self.folder.starts_with(self.desks_folder(plan)?) {
            return Err(Error::new(
                Code::WorktreeBusy,
                "this is a worktree that the run makes and removes",
                "run it from your own checkout",
            ));
        }
        let lock = self.store.lock_file(&lock_name(plan))?;
        // A command that only asks whether there is a run holds the lock for a moment.
        for _ in 0..10 {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(cause)) => return Err(cause).at(self.store.dir()),
            }
        }
        Err(Error::new(
            Code::OperationInProgress,
            format!("another `stack run` is at work on plan {}", plan.slug),
            "wait for it to end; `stack status` shows how far it is",
        ))
    }

    pub(in crate::ops) fn is_being_run(&self, plan: &Plan) -> bool {
        is_held(&self.store.dir().join(lock_name(plan)))
    }

    /// During a run the last operation may be the run's, and not the one that the user means.
    pub(in crate::ops) fn require_no_run(&self) -> Result<()> {
        let mut files = fs::read_dir(self.store.dir()).into_iter().flatten().flatten();
        match files.any(|file| {
            file.file_name().to_string_lossy().starts_with(LOCK_PREFIX) && is_held(&file.path())
        }) {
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

impl Edit<'_> {
    /// A run's agent that calls `stack` may commit and tick its own ticket's work, and no more.
    /// Amending another ticket, or widening its scope, would get round the run's checks.
    pub(in crate::ops) fn confine_worker(&self) -> Result<()> {
        let own = std::env::var(TICKET_VARIABLE)
            .ok()
            .and_then(|id| self.found.index_of(id.parse().ok()?));
        let Some((index, ticket)) =
            own.and_then(|index| Some((index, self.stack.plan.tickets.get(index)?)))
        else {
            return Ok(());
        };
        let mut allowed = self.found.clone();
        allowed.tickets[index].cut = ticket.cut.clone();
        for (was, phase) in allowed.tickets[index].phases.iter_mut().zip(&ticket.phases) {
            was.commit = phase.commit.clone();
            was.tasks.iter_mut().zip(&phase.tasks).for_each(|(was, task)| was.status = task.status);
        }
        if allowed == self.stack.plan {
            return Ok(());
        }
        Err(Error::new(
            Code::OutOfScope,
            format!(
                "an agent of `stack run` may change only the work of {}",
                self.found.label(index)
            ),
            "leave your changes in the worktree and exit; the run commits them",
        ))
    }
}
