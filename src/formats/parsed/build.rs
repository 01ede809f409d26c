//! What every reader does: adds to the plan, and records where in the file each thing came from.

use std::ops::Range;

use super::Parsed;
use crate::formats::parts::{Became, Part};
use crate::formats::ticks::{Mark, Tick};
use crate::formats::{Finding, names};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Check, Phase, PhaseStatus, Task, TaskId, TaskStatus, TicketStatus};

/// The item that gets a piece of prose as its detail.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::formats) enum Owner {
    Notes,
    Ticket(usize),
    Phase(usize, usize),
    Task(usize, usize, usize),
}

impl Owner {
    pub fn ticket(self) -> Option<usize> {
        match self {
            Self::Notes => None,
            Self::Ticket(ticket) | Self::Phase(ticket, _) | Self::Task(ticket, ..) => Some(ticket),
        }
    }

    pub fn became(self) -> Became {
        if self == Self::Notes { Became::Notes } else { Became::Detail }
    }
}

/// What a planner's word for a state means, if it is a known one.
pub(in crate::formats) fn status_of(word: &str) -> Option<TaskStatus> {
    Some(match &*word.to_lowercase().replace([' ', '_', '-', '\''], "") {
        "" | "false" | "pending" | "todo" | "open" | "notstarted" | "notdone" => {
            TaskStatus::Pending
        }
        "inprogress" | "doing" | "wip" | "started" => TaskStatus::InProgress,
        "true" | "done" | "complete" | "completed" | "closed" | "finished" => TaskStatus::Done,
        "cancelled" | "canceled" | "wontdo" | "wontfix" | "dropped" => TaskStatus::Dropped,
        _ => return None,
    })
}

impl Parsed {
    /// Records what the `lines`, counted from 0, became. `text` is how they begin.
    pub fn account(
        &mut self,
        lines: Range<usize>,
        became: Became,
        ticket: Option<usize>,
        text: &str,
    ) {
        let (line, last_line) = (lines.start + 1, lines.end.max(lines.start + 1));
        let text = text.trim_start().chars().take_while(|&c| c != '\n').take(100).collect();
        let ticket = ticket.map(|at| at + 1);
        self.parts.push(Part { file: 0, line, last_line, became, ticket, text });
    }

    pub fn append(&mut self, owner: Owner, text: &str) {
        let plan = &mut self.plan;
        let detail = match owner {
            Owner::Notes => &mut plan.notes,
            Owner::Ticket(t) => &mut plan.tickets[t].detail,
            Owner::Phase(t, p) => &mut plan.tickets[t].phases[p].detail,
            Owner::Task(t, p, k) => &mut plan.tickets[t].phases[p].tasks[k].detail,
        };
        if !detail.is_empty() && !text.is_empty() {
            detail.push_str("\n\n");
        }
        detail.push_str(text);
    }

    /// Adds a phase whose one task is `text`. Returns the phase, and the task's id.
    pub fn add_step(&mut self, ticket: usize, text: &str, status: TaskStatus) -> (Owner, TaskId) {
        let text = names::or_fallback(names::on_one_line(text), "Untitled");
        let mut phase = Phase::new(names::headline(&text));
        let mut task = Task::new(text);
        match status {
            TaskStatus::Dropped => phase.status = PhaseStatus::Dropped,
            _ => task.status = status,
        }
        let (id, phases) = (task.id, &mut self.plan.tickets[ticket].phases);
        phases.push(Phase { tasks: vec![task], ..phase });
        (Owner::Phase(ticket, phases.len() - 1), id)
    }

    pub fn add_checks(&mut self, ticket: usize, checks: impl IntoIterator<Item = Check>) {
        self.plan.tickets[ticket].acceptance.extend(checks);
    }

    /// A ticket that is done has only done tasks, and one that is cancelled is dropped.
    pub fn set_state(&mut self, ticket: usize, status: TaskStatus) {
        let ticket = &mut self.plan.tickets[ticket];
        match status {
            TaskStatus::Dropped => ticket.status = TicketStatus::Dropped,
            TaskStatus::Done => {
                let phases = ticket.phases.iter_mut().filter(|phase| phase.is_active());
                phases.flat_map(|phase| &mut phase.tasks).for_each(|task| task.status = status);
            }
            _ => {}
        }
    }

    pub fn task_ids(&self, ticket: usize) -> Vec<TaskId> {
        let phases = self.plan.tickets[ticket].active_phases();
        phases.flat_map(|(_, phase)| phase.active_tasks()).map(|(_, task)| task.id).collect()
    }

    /// Records how the planner would show that all of `tasks` are done.
    pub fn mark(&mut self, tasks: Vec<TaskId>, tick: impl Into<Option<Tick>>) {
        self.marks.extend(tick.into().map(|tick| Mark { file: 0, tasks, tick }));
    }

    /// Warns, before any other finding, that the file may have been misread.
    pub fn doubt(&mut self, why: &str) {
        let explain = Command::PlanCheck.arg("FILE").flag(Flag::Explain);
        let message = hint!("{why}; {} shows what each line became", explain);
        self.findings.insert(0, Finding::warning(1, message.to_string()));
    }
}
