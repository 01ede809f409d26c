//! Selectors: `TICKET`, `TICKET/N` and `TICKET/N/M`, counted from 1.

use std::fmt;

use crate::error::{Code, Error, Result};
use crate::hint::{Action, Arguments, Command, hint};
use crate::model::text::{count, list, one_line};
use crate::model::{Branch, Phase, PhaseId, Plan, Task, TicketId};

/// Where a phase is in its plan, as indices. It prints as its selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PhaseAt {
    pub ticket: usize,
    pub phase: usize,
}

/// Where a task is in its plan. It prints as its selector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TaskAt {
    pub phase: PhaseAt,
    pub task: usize,
}

impl fmt::Display for PhaseAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.ticket + 1, self.phase + 1)
    }
}

impl fmt::Display for TaskAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.phase, self.task + 1)
    }
}

fn index_of(position: &str, len: usize) -> Option<usize> {
    position.parse::<usize>().ok().filter(|n| (1..=len).contains(n)).map(|n| n - 1)
}

fn malformed(selector: &str, what: &str, shape: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("`{selector}` does not name a {what}"),
        hint!("a {what} is {shape}; {} lists them", Command::PlanShow),
    )
}

fn out_of_range(selector: &str, what: &str, owner: &str, len: usize, add: Action) -> Error {
    let message = format!("there is no {what} `{selector}`: {owner} has {}", count(len, what));
    Error::new(Code::NotFound, message, hint!("{} lists them; {} adds one", Command::PlanShow, add))
}

impl Plan {
    pub(crate) fn find_ticket(&self, selector: &str) -> Result<usize> {
        let by_slug = || self.tickets.iter().position(|ticket| *ticket.slug == *selector);
        let by_branch = || self.owner_of(&selector.parse().ok()?);
        index_of(selector, self.tickets.len()).or_else(by_slug).or_else(by_branch).ok_or_else(
            || {
                let tickets =
                    self.tickets.iter().zip(1..).map(|(ticket, n)| format!("{n} {}", ticket.slug));
                let hint = match self.tickets.len() {
                    0 => hint!("it has no tickets yet: {}", Command::TicketAdd.arg("NAME")),
                    _ => hint!("give a position, a slug or a branch: {}", list(tickets)),
                };
                Error::new(
                    Code::NotFound,
                    format!("plan {} has no ticket `{selector}`", self.slug),
                    hint,
                )
            },
        )
    }

    pub(crate) fn find_phase(&self, selector: &str) -> Result<PhaseAt> {
        let is_ticket = |name: &str| !name.contains('/') || self.find_ticket(name).is_ok();
        let Some((ticket, position)) = selector.rsplit_once('/').filter(|it| is_ticket(it.0))
        else {
            return Err(malformed(selector, "phase", "TICKET/N, such as 1/2"));
        };
        let ticket = self.find_ticket(ticket)?;
        let len = self.tickets[ticket].phases.len();
        let add = || Command::PhaseAdd.arg(ticket + 1).arg("NAME");
        let phase = index_of(position, len)
            .ok_or_else(|| out_of_range(selector, "phase", &self.label(ticket), len, add()))?;
        Ok(PhaseAt { ticket, phase })
    }

    pub(crate) fn find_task(&self, selector: &str) -> Result<TaskAt> {
        let Some((phase, position)) = selector
            .rsplit_once('/')
            .filter(|it| it.0.matches('/').count() == 1 || self.find_phase(it.0).is_ok())
        else {
            return Err(malformed(selector, "task", "TICKET/N/M, such as 1/2/1"));
        };
        let phase = self.find_phase(phase)?;
        let len = self.phase(phase).tasks.len();
        let add = || Command::TaskAdd.arg(phase).arg("TEXT");
        let task = index_of(position, len)
            .ok_or_else(|| out_of_range(selector, "task", &self.phase_label(phase), len, add()))?;
        Ok(TaskAt { phase, task })
    }

    /// Where a phase is now, which may not be where it was when a command began.
    pub(crate) fn locate(&self, id: PhaseId) -> Result<PhaseAt> {
        let found = self.tickets.iter().enumerate().find_map(|(ticket, within)| {
            Some(PhaseAt { ticket, phase: within.phases.iter().position(|phase| phase.id == id)? })
        });
        found.ok_or_else(|| {
            Error::new(
                Code::NotFound,
                "the phase was removed from the plan while this command ran",
                hint!("check {}, then try again", Command::Status),
            )
        })
    }

    pub(crate) fn require_ticket(&self, id: TicketId) -> Result<usize> {
        self.index_of(id).ok_or_else(|| {
            Error::new(
                Code::NotFound,
                "the ticket was removed from the plan while this command ran",
                hint!("{} shows what changed", Command::History),
            )
        })
    }

    pub(crate) fn index_of(&self, id: TicketId) -> Option<usize> {
        self.tickets.iter().position(|ticket| ticket.id == id)
    }

    /// The ticket that has this branch. A merged ticket's name may have been used again.
    pub(crate) fn owner_of(&self, branch: &Branch) -> Option<usize> {
        let owners =
            (0..self.tickets.len()).filter(|&index| self.tickets[index].branch() == Some(branch));
        owners.min_by_key(|&index| self.tickets[index].merged)
    }

    /// The ticket whose branch has this name on the remote.
    pub(crate) fn owner_on_remote(&self, branch: &Branch) -> Option<usize> {
        let owners =
            (0..self.tickets.len()).filter(|&at| self.tickets[at].remote_branch() == Some(branch));
        owners.min_by_key(|&index| self.tickets[index].merged)
    }

    /// Every task, including dropped ones.
    pub(crate) fn all_tasks(&self) -> impl Iterator<Item = (TaskAt, &Task)> {
        self.tickets.iter().enumerate().flat_map(|(ticket, it)| {
            it.phases.iter().enumerate().flat_map(move |(phase, it)| {
                let phase = PhaseAt { ticket, phase };
                it.tasks.iter().enumerate().map(move |(task, it)| (TaskAt { phase, task }, it))
            })
        })
    }

    pub(crate) fn phase(&self, at: PhaseAt) -> &Phase {
        &self.tickets[at.ticket].phases[at.phase]
    }

    pub(crate) fn phase_mut(&mut self, at: PhaseAt) -> &mut Phase {
        &mut self.tickets[at.ticket].phases[at.phase]
    }

    pub(crate) fn task(&self, at: TaskAt) -> &Task {
        &self.phase(at.phase).tasks[at.task]
    }

    pub(crate) fn task_mut(&mut self, at: TaskAt) -> &mut Task {
        &mut self.phase_mut(at.phase).tasks[at.task]
    }

    /// `ticket 2 "Middleware"`, for messages.
    pub(crate) fn label(&self, index: usize) -> String {
        format!("ticket {} \"{}\"", index + 1, one_line(&self.tickets[index].name))
    }

    pub(crate) fn phase_label(&self, at: PhaseAt) -> String {
        format!("phase {at} \"{}\"", one_line(&self.phase(at).name))
    }

    pub(crate) fn task_label(&self, at: TaskAt) -> String {
        format!("task {at} \"{}\"", one_line(&self.task(at).text))
    }

    /// `a → b → a`, with `…` for the tickets after the first 20.
    pub(crate) fn cycle_label(&self, cycle: &[usize]) -> String {
        const SHOWN: usize = 20;
        let slugs = cycle.iter().map(|&at| &*self.tickets[at].slug);
        let shown = slugs.clone().take(SHOWN).chain((cycle.len() > SHOWN).then_some("…"));
        shown.chain(slugs.take(1)).collect::<Vec<_>>().join(" → ")
    }
}
