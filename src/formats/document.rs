//! The result of reading a plan file: the plan, and the file's errors and warnings.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::Format;
use super::parts::Part;
use super::read_only::ReadOnlyValue;
use super::ticks::Mark;
use crate::model::graph::dependencies_first;
use crate::model::{On, PhaseId, Plan, Task, TaskStatus, Ticket, TicketId};

/// A plan file that has been read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Document {
    /// The plan, with new ids and nothing started.
    pub plan: Plan,
    /// The format that it was read as.
    pub format: Format,
    /// Its errors and warnings, in line order.
    pub findings: Vec<Finding>,
    /// Whether `stack` wrote the file. An export has every field, so a missing one was removed.
    pub(crate) is_export: bool,
    /// Whether it is a planner's, with checks and dependencies of its own.
    pub(crate) has_records: bool,
    /// What became of its lines, in their order.
    pub(crate) parts: Vec<Part>,
    /// How it would show that its open tasks are done.
    pub(crate) marks: Vec<Mark>,
    /// The planner's id of each of its tickets and, once they are added, of a stored plan's.
    pub(crate) ids: HashMap<TicketId, String>,
    /// The values in it that a file cannot change, each with its line.
    pub(super) read_only: Vec<(usize, ReadOnlyValue)>,
    /// The short id of the commit that a phase's heading names.
    pub(crate) commits: HashMap<PhaseId, String>,
    /// Whether it was exported from the current plan. Only then can it untick a task.
    pub(crate) is_current: bool,
}

/// An error or a warning in a plan file. It prints as `line 3: message`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its file, where several were read as one plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Where it is, counted from 1.
    pub line: usize,
    /// Whether it breaks a rule of the format.
    pub severity: Severity,
    /// What it is, and what to do.
    pub message: String,
    /// Whether the plan could not be carried out as written.
    pub blocks_import: bool,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// A rule of the format is broken.
    Error,
    /// The file may not say what its author meant.
    Warning,
}

impl Finding {
    pub(super) fn warning(line: usize, message: impl AsRef<str>) -> Self {
        // Messages quote the file, which may hold characters that are not safe to print.
        let message = message.as_ref().replace(super::markdown::inline::is_unsafe, " ");
        Self { file: None, line, severity: Severity::Warning, message, blocks_import: false }
    }

    pub(super) fn error(line: usize, message: impl AsRef<str>) -> Self {
        Self { severity: Severity::Error, ..Self::warning(line, message) }
    }

    pub(super) fn blocker(line: usize, message: impl AsRef<str>) -> Self {
        Self { blocks_import: true, ..Self::error(line, message) }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.message)
    }
}

impl Document {
    /// Leaves out the tickets whose tasks are all ticked, and returns how many those were.
    ///
    /// A ticket that depended or stacked on a removed one inherits its dependencies or its parent.
    pub fn skip_done(&mut self) -> usize {
        self.skip_done_unless(|_| false)
    }

    pub(crate) fn skip_done_unless(&mut self, is_kept: impl Fn(&Ticket) -> bool) -> usize {
        let tickets = &mut self.plan.tickets;
        let edges = super::order::direct_dependencies(tickets);
        let done: Vec<bool> = tickets.iter().map(|it| is_ticked(it) && !is_kept(it)).collect();
        let ids: Vec<TicketId> = tickets.iter().map(|ticket| ticket.id).collect();
        let mut bases: HashMap<TicketId, On> = HashMap::new();
        let mut waits: Vec<Vec<usize>> = vec![Vec::new(); ids.len()];
        for at in dependencies_first(&edges, |_| {}) {
            let through = |to: &usize| if done[*to] { waits[*to].clone() } else { vec![*to] };
            let mut seen = HashSet::new();
            waits[at] = edges[at].iter().flat_map(through).filter(|&to| seen.insert(to)).collect();
        }
        let mut previous = None;
        for (at, ticket) in tickets.iter_mut().enumerate() {
            if let On::Ticket(id) = ticket.on {
                ticket.on = bases.get(&id).copied().unwrap_or(ticket.on);
            }
            if done[at] {
                let below = previous.map_or(On::Trunk, |previous| On::Ticket(ids[previous]));
                bases.insert(ticket.id, if ticket.on == On::Previous { below } else { ticket.on });
                continue;
            }
            if ticket.depends_on.is_some() || waits[at] != previous.as_slice() {
                ticket.depends_on = Some(waits[at].iter().map(|&to| ids[to]).collect());
            }
            previous = if ticket.is_in_plan() { Some(at) } else { previous };
        }
        tickets.retain(|ticket| !bases.contains_key(&ticket.id));
        // A ticket may also stack on one further down the file.
        for ticket in tickets {
            if matches!(ticket.on, On::Ticket(id) if bases.contains_key(&id)) {
                ticket.on = On::Trunk;
            }
        }
        bases.len()
    }
}

fn is_ticked(ticket: &Ticket) -> bool {
    let has = |tasks: &[Task], status| tasks.iter().any(|task| task.status == status);
    let mut phases = ticket.active_phases().map(|(_, phase)| &phase.tasks).peekable();
    ticket.is_in_plan()
        && phases.peek().is_some()
        && phases.all(|tasks| has(tasks, TaskStatus::Done) && !tasks.iter().any(Task::is_open))
}
