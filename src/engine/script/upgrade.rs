//! Reads a paused script of version 0.1.0, whose jobs named tickets by position.

use serde::Deserialize;

use super::{Job, Parent, Pick, Script};
use crate::model::CommitId;

#[derive(Debug, Deserialize)]
pub(crate) struct OldJob {
    ticket: usize,
    was: CommitId,
    /// `None` for the tip of the ticket's parent.
    onto: Option<CommitId>,
    picks: Vec<Pick>,
}

impl Script {
    /// If one job is damaged none is kept, so that the script can only be aborted.
    pub fn upgrade(&mut self) {
        let plan = &self.plan;
        let jobs = self.old_jobs.drain(..).map(|old| {
            let ticket = plan.tickets.get(old.ticket)?;
            let parent = plan.parent(old.ticket).map(|at| Parent::Ticket(plan.tickets[at].id));
            let onto = old.onto.map(Parent::Commit).or(parent)?;
            Some(Job::replay(ticket, ticket.branch()?.clone(), Some(old.was), onto, old.picks))
        });
        self.jobs.extend(jobs.collect::<Option<Vec<_>>>().unwrap_or_default());
    }
}
