//! Adds, moves and drops tickets, phases and tasks. `shape` does that for work that is in git.

use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::required;
use crate::model::{
    CommitId, Link, Move, Phase, PhaseAt, PhaseStatus, Plan, Task, TaskAt, Ticket, TicketStatus,
    Time,
};

impl Plan {
    /// Adds a ticket last, and returns its index.
    pub(crate) fn add_ticket(
        &mut self,
        name: &str,
        slug: Option<&str>,
        now: Time,
    ) -> Result<usize> {
        let name = required("a ticket's name", name)?;
        let slug = choose_slug(slug, &name, Noun::Ticket)?
            .unique(|slug| self.tickets.iter().any(|ticket| *ticket.slug == *slug));
        self.tickets.push(Ticket::new(slug, name, now));
        Ok(self.tickets.len() - 1)
    }

    pub(crate) fn rename_ticket(&mut self, index: usize, slug: &str) -> Result<()> {
        let slug = choose_slug(Some(slug), "", Noun::Ticket)?;
        match self.tickets.iter().position(|ticket| ticket.slug == slug) {
            Some(other) if other != index => Err(Error::new(
                Code::SlugTaken,
                format!("{} has the slug `{slug}`", self.label(other)),
                "choose another slug",
            )),
            _ => {
                self.tickets[index].slug = slug;
                Ok(())
            }
        }
    }

    /// Sets where the first ticket's branch will start; `""` means trunk.
    pub(crate) fn set_base_ref(&mut self, base: &str) -> Result<()> {
        if let Some(recorded) = &self.base_branch {
            return Err(Error::new(
                Code::AlreadyStarted,
                format!("plan {} has been started on {recorded} already", self.slug),
                hint!("{} moves the whole stack", Command::PlanEdit.option(Flag::Base, "BRANCH")),
            ));
        }
        self.base_ref = Some(base.to_owned()).filter(|base| !base.is_empty());
        Ok(())
    }

    pub(super) fn last_started(&self) -> Option<usize> {
        self.tickets.iter().rposition(|ticket| ticket.tracked.is_some())
    }

    /// Restores a dropped ticket and returns its index, which is after the last started ticket.
    pub(crate) fn restore_ticket(&mut self, index: usize, now: Time) -> Result<usize> {
        self.advance(index, Move::Restore, now)?;
        let Some(last) = self.last_started().filter(|&last| last > index) else {
            return Ok(index);
        };
        self.tickets[index..=last].rotate_left(1);
        Ok(last)
    }

    pub(crate) fn require_ticket_takes_work(&self, index: usize) -> Result<()> {
        match &self.tickets[index] {
            ticket if ticket.status == TicketStatus::Pending => Ok(()),
            _ => self.require_live(index).map(drop),
        }
    }

    pub(crate) fn add_phase(&mut self, ticket: usize, name: &str) -> Result<PhaseAt> {
        self.require_ticket_takes_work(ticket)?;
        let phases = &mut self.tickets[ticket].phases;
        phases.push(Phase::new(required("a phase's name", name)?));
        Ok(PhaseAt { ticket, phase: phases.len() - 1 })
    }

    fn require_uncommitted(&self, at: PhaseAt) -> Result<()> {
        let Some(commit) = self.phase(at).commit() else {
            return Ok(());
        };
        Err(Error::new(
            Code::AlreadyCommitted,
            format!(
                "{} is committed as {}, so it cannot be dropped",
                self.phase_label(at),
                commit.short()
            ),
            hint!("{} takes its commit out of the stack too", Command::PhaseDelete.arg(at)),
        ))
    }

    /// The commit that is the phase's own.
    pub(crate) fn own_commit(&self, at: PhaseAt) -> Result<CommitId> {
        let (phase, label) = (self.phase(at), self.phase_label(at));
        self.require_active(at)?;
        let (message, hint) = match (phase.linked(Link::Own), phase.commit()) {
            (Some(own), _) => return Ok(own),
            (None, Some(other)) => (
                format!("{label} has no commit of its own: its change is in {}", other.short()),
                hint!(
                    "name another phase, or add one with {}",
                    Command::PhaseAdd.arg(at.ticket + 1).arg("NAME")
                ),
            ),
            (None, None) => (
                format!("{label} is not committed yet"),
                hint!("{} commits it", Command::CommitPhase.arg(at)),
            ),
        };
        Err(Error::new(Code::NotCommitted, message, hint))
    }

    pub(crate) fn require_active(&self, at: PhaseAt) -> Result<()> {
        if self.phase(at).is_active() {
            return Ok(());
        }
        Err(Error::new(
            Code::Dropped,
            format!("{} is dropped", self.phase_label(at)),
            hint!("{} restores it", Command::PhaseRestore.arg(at)),
        ))
    }

    pub(crate) fn drop_phase(&mut self, at: PhaseAt) -> Result<()> {
        self.require_uncommitted(at)?;
        let phase = self.phase_mut(at);
        phase.status = PhaseStatus::Dropped;
        phase.commit = None;
        Ok(())
    }

    /// Moves an uncommitted phase, which stays after the committed ones.
    pub(crate) fn move_phase(&mut self, at: PhaseAt, position: usize) -> Result<PhaseAt> {
        let last =
            self.tickets[at.ticket].phases.iter().rposition(|phase| phase.commit().is_some());
        let fixed = last.map(|phase| {
            (phase, format!("{} is committed", self.phase_label(PhaseAt { phase, ..at })))
        });
        let phase = shift(&mut self.tickets[at.ticket].phases, at.phase, position, fixed)?;
        Ok(PhaseAt { phase, ..at })
    }

    pub(crate) fn add_task(&mut self, phase: PhaseAt, text: &str) -> Result<TaskAt> {
        self.require_ticket_takes_work(phase.ticket)?;
        self.require_active(phase)?;
        let tasks = &mut self.phase_mut(phase).tasks;
        tasks.push(Task::new(required("a task's text", text)?));
        Ok(TaskAt { phase, task: tasks.len() - 1 })
    }
}

/// Moves `items[from]` to `position`, which must lie after the `fixed` index.
pub(super) fn shift<T>(
    items: &mut Vec<T>,
    from: usize,
    position: usize,
    fixed: Option<(usize, String)>,
) -> Result<usize> {
    let (first, last) = (fixed.as_ref().map_or(1, |(index, _)| index + 2), items.len());
    if !(first..=last).contains(&position) {
        let message = match fixed {
            Some((_, why)) if (1..first).contains(&position) => {
                format!("{why}, so nothing can move to or before it")
            }
            _ => format!("there is no position {position}"),
        };
        let hint = match first <= last {
            true => format!("choose a position from {first} to {last}"),
            false => "it can only stay where it is".into(),
        };
        return Err(Error::new(Code::InvalidPosition, message, hint));
    }
    let item = items.remove(from);
    items.insert(position - 1, item);
    Ok(position - 1)
}
