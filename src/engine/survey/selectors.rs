//! Finds the ticket or phase that a command is about.

use super::Stack;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::Link;
use crate::model::{PhaseAt, TrackedBranch};

impl Stack {
    /// How to get a ticket's open phases committed, from what is checked out.
    pub fn how_to_finish(&self, index: usize) -> Hint {
        let switch = Command::Switch.arg(index + 1);
        match self.current() == Some(index) {
            true => hint!("finish it with {}", Command::CommitPhase),
            false => hint!("finish it with {} and {}", switch, Command::CommitPhase),
        }
    }

    /// The ticket whose branch is checked out.
    pub fn current(&self) -> Option<usize> {
        self.plan.owner_of(self.head.as_ref()?)
    }

    /// The ticket that `selector` names, or else the current one.
    pub fn ticket(&self, selector: Option<&str>) -> Result<usize> {
        if let Some(selector) = selector {
            return self.plan.find_ticket(selector);
        }
        self.current().ok_or_else(|| {
            let hint = match self.plan.live_tickets().last() {
                Some(last) => {
                    hint!("check a ticket out, as with {}", Command::Switch.arg(last + 1))
                }
                None => hint!("{} creates the first ticket's branch", Command::Start),
            };
            match &self.head {
                Some(branch) => Error::new(
                    Code::WrongBranch,
                    format!("{branch} is not the branch of a ticket in plan {}", self.plan.slug),
                    hint,
                ),
                None => Error::new(
                    Code::DetachedHead,
                    "HEAD is detached, so no ticket is checked out",
                    hint,
                ),
            }
        })
    }

    /// The phase that `selector` names, or else the current ticket's first uncommitted one.
    pub fn phase(&self, selector: Option<&str>) -> Result<PhaseAt> {
        if let Some(selector) = selector {
            return self.plan.find_phase(selector);
        }
        let ticket = self.ticket(None)?;
        let phase = self.plan.tickets[ticket].open_phases().next().ok_or_else(|| {
            let add = Command::PhaseAdd.arg(ticket + 1).arg("NAME");
            let phases = &self.plan.tickets[ticket].phases;
            let hint = match phases.iter().any(|phase| phase.linked(Link::Own).is_some()) {
                true => hint!("{} adds one; {} changes the last", add, Command::Amend),
                false => hint!("{} adds one", add),
            };
            let message = format!("{} has no uncommitted phase", self.plan.label(ticket));
            Error::new(Code::AlreadyCommitted, message, hint)
        })?;
        Ok(PhaseAt { ticket, phase })
    }

    /// A ticket's live branch, which must exist.
    pub fn require_branch(&self, index: usize) -> Result<&TrackedBranch> {
        let tracked = self.plan.require_live(index)?;
        if self.is_missing(index) {
            let (branch, label) = (&tracked.branch, self.plan.label(index));
            let (fix, abandon) = (Command::Doctor.flag(Flag::Fix), Command::TicketAbandon);
            let hint = match self.is_lost(index) {
                true => hint!("its commits are gone too; {} takes it out", abandon.arg(index + 1)),
                false => hint!("{} restores it; if it was merged, run {}", fix, Command::Sync),
            };
            let message = format!("the branch {branch} of {label} has been deleted");
            return Err(Error::new(Code::BranchMissing, message, hint));
        }
        Ok(tracked)
    }
}
