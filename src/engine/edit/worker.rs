//! What a run's agent may change when it calls `stack` itself.

use super::Edit;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::model::TicketId;

/// Set for a run's agents, to the id of their ticket.
pub(crate) const TICKET_VARIABLE: &str = "STACK_RUN_TICKET";

impl Edit<'_> {
    /// A run's agent that calls `stack` may only commit and tick its own ticket's work. Amending
    /// another ticket, or widening its scope, would bypass the run's checks.
    pub fn confine_worker(&self) -> Result<()> {
        let Some(own) = worker_ticket(self.ws)? else { return Ok(()) };
        let found =
            self.before.index_of(own).and_then(|at| Some((at, self.stack.plan.tickets.get(at)?)));
        let Some((index, ticket)) = found else {
            return Err(refusal("may not change another plan".into()));
        };
        let mut allowed = self.before.clone();
        allowed.tickets[index].tracked = ticket.tracked.clone();
        for (was, phase) in allowed.tickets[index].phases.iter_mut().zip(&ticket.phases) {
            was.commit = phase.commit.clone();
            was.tasks.iter_mut().zip(&phase.tasks).for_each(|(was, task)| was.status = task.status);
        }
        if allowed == self.stack.plan {
            return Ok(());
        }
        Err(refusal(format!("may change only the work of {}", self.before.label(index))))
    }
}

/// Refuses a run's agent anything that leaves this clone, since its work has not been checked yet.
pub(crate) fn require_no_worker(ws: &Workspace, action: &str) -> Result<()> {
    worker_ticket(ws)?.map_or(Ok(()), |_| Err(refusal(format!("may not {action}"))))
}

/// The ticket of the agent that has called us. Its tests may use `stack` in other repositories.
fn worker_ticket(ws: &Workspace) -> Result<Option<TicketId>> {
    match std::env::var(TICKET_VARIABLE).ok().and_then(|id| id.parse().ok()) {
        Some(id) if ws.store.has_ticket(id)? => Ok(Some(id)),
        _ => Ok(None),
    }
}

fn refusal(rule: String) -> Error {
    let hint = "leave your changes in the worktree and exit; the run commits them";
    Error::new(Code::OutOfScope, format!("a run's agent {rule}"), hint)
}
