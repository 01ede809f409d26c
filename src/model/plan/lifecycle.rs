//! Changes the status of a plan or a ticket, and explains a change that is not allowed.

use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::{Move, Plan, PlanStatus, TicketStatus, Time, Transition};

impl Plan {
    /// Applies `step` to a ticket, and returns whether its status changed.
    pub(crate) fn advance(&mut self, index: usize, step: Move, now: Time) -> Result<bool> {
        let ticket = &mut self.tickets[index];
        match ticket.status.after(step) {
            Transition::To(_) if ticket.merged && step != Move::Complete => {
                Err(self.already_merged(index))
            }
            Transition::To(status) => {
                ticket.status = status;
                ticket.status_changed_at = now;
                if matches!(step, Move::Reopen | Move::Restore)
                    && self.status == PlanStatus::Completed
                {
                    self.status = PlanStatus::InProgress;
                }
                Ok(true)
            }
            Transition::Stay => Ok(false),
            Transition::Refused => Err(self.transition_error(index, step)),
        }
    }

    /// Completes the plan if its last ticket is done, and returns whether it did.
    pub(crate) fn complete_if_done(&mut self) -> bool {
        let mut counted = self.tickets.iter().filter(|ticket| ticket.is_in_plan()).peekable();
        let done = self.status.is_open()
            && counted.peek().is_some()
            && counted.all(|ticket| ticket.status == TicketStatus::Completed);
        if done {
            self.close(PlanStatus::Completed);
        }
        done
    }

    pub(crate) fn close(&mut self, status: PlanStatus) {
        self.status = status;
        self.chosen = false;
    }

    pub(crate) fn require_open(&self) -> Result<()> {
        if self.status.is_open() {
            return Ok(());
        }
        Err(Error::new(
            Code::PlanClosed,
            format!("plan {} is {}", self.slug, self.status),
            hint!(
                "{} reopens it; {} starts another",
                Command::PlanReopen.option(Flag::Plan, &self.slug),
                Command::PlanNew.arg("INTENT")
            ),
        ))
    }

    /// For a change that is not possible once the ticket has a branch. `limit` says which.
    pub(crate) fn has_branch_error(
        &self,
        index: usize,
        limit: &str,
        hint: impl Into<Hint>,
    ) -> Error {
        let message = format!("{} has a branch, so {limit}", self.label(index));
        Error::new(Code::AlreadyStarted, message, hint)
    }

    pub(crate) fn already_merged(&self, index: usize) -> Error {
        Error::new(
            Code::InvalidTransition,
            format!("{} is merged", self.label(index)),
            hint!("further work needs a new ticket: {}", Command::TicketAdd.arg("NAME")),
        )
    }

    /// Why `step` is not allowed for this ticket, and what to do instead.
    pub(crate) fn transition_error(&self, index: usize, step: Move) -> Error {
        use TicketStatus::*;
        let (status, n) = (self.tickets[index].status, index + 1);
        let show_status = || hint!("{} shows the plan", Command::Status);
        let run = |command: Command, effect: &str| hint!("{} {effect}", command.arg(n));
        let (code, what, hint): (_, &str, _) = match (step, status) {
            (Move::Restore, Pending) | (Move::Reopen, InProgress) => {
                (Code::NoChange, &format!("is {} already", status.words()), show_status())
            }
            (_, Dropped) => {
                (Code::Dropped, "is dropped", run(Command::TicketRestore, "restores it"))
            }
            (Move::Abandon, Pending) => (
                Code::NotStarted,
                "has not been started, so there is nothing to abandon",
                run(Command::TicketDrop, "takes it out of the plan"),
            ),
            (_, Pending) => (
                Code::NotStarted,
                "has not been started",
                run(Command::Start, "creates its branch"),
            ),
            (_, Abandoned) => (
                Code::InvalidTransition,
                "is abandoned",
                run(Command::TicketReopen, "puts it back in the stack"),
            ),
            (Move::Drop, _) => (
                Code::AlreadyStarted,
                "has a branch, so it cannot be dropped",
                hint!(
                    "{} takes it out of the stack and keeps the branch; {} deletes that too",
                    Command::TicketAbandon.arg(n),
                    Command::TicketDelete.arg(n)
                ),
            ),
            (Move::Start, _) => (
                Code::AlreadyStarted,
                "has been started already",
                run(Command::Switch, "checks out its branch"),
            ),
            _ => (
                Code::InvalidTransition,
                &format!("is {}, not dropped", status.words()),
                show_status(),
            ),
        };
        Error::new(code, format!("{} {what}", self.label(index)), hint)
    }
}
