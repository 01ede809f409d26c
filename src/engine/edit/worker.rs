//! What a run's agent may change when it calls `stack` itself.

use super::Edit;
use crate::error::{Code, Error, Result};

/// Set for a run's agents, to the id of their ticket.
pub(crate) const TICKET_VARIABLE: &str = "STACK_RUN_TICKET";

impl Edit<'_> {
    /// A run's agent that calls `stack` may only commit and tick its own ticket's work. Amending
    /// another ticket, or widening its scope, would bypass the run's checks.
    pub fn confine_worker(&self) -> Result<()> {
        let own = std::env::var(TICKET_VARIABLE)
            .ok()
            .and_then(|id| self.before.index_of(id.parse().ok()?));
        let Some((index, ticket)) =
            own.and_then(|index| Some((index, self.stack.plan.tickets.get(index)?)))
        else {
            return Ok(());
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
        Err(Error::new(
            Code::OutOfScope,
            format!("a run's agent may change only the work of {}", self.before.label(index)),
            "leave your changes in the worktree and exit; the run commits them",
        ))
    }
}
