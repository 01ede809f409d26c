//! Builds a plan for a markdown reader, and keeps all other prose as detail or notes.

use std::collections::HashSet;
use std::ops::Range;

use crate::formats::Finding;
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Item, Kind, Markdown, quote};
use crate::formats::names;
use crate::formats::parsed::{Parsed, approval};
use crate::model::{Check, Phase, Task, TaskStatus, Ticket, TicketStatus};

/// The item that gets a piece of prose as its detail.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    Notes,
    Ticket(usize),
    Phase(usize, usize),
    Task(usize, usize, usize),
}

/// Neighbouring blocks of one owner, copied as one piece so that their layout is kept.
struct PendingProse {
    owner: Owner,
    lines: Range<usize>,
    next_block: usize,
}

pub(super) struct PlanBuilder<'a> {
    pub md: &'a Markdown<'a>,
    pub parsed: Parsed,
    /// Who gets prose that is inside no task's list item.
    pub owner: Owner,
    /// The blocks that the plan already uses, such as the title.
    used: HashSet<usize>,
    /// The phase that takes the next task.
    phase: Option<(usize, usize)>,
    /// The tasks whose list items are open, outermost first, each with its item's depth.
    open: Vec<(usize, Owner)>,
    pending: Option<PendingProse>,
    /// Whether the pending prose has had its warning about checkboxes.
    warned: bool,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(md: &'a Markdown<'a>, parsed: Parsed) -> Self {
        let (used, open) = Default::default();
        Self {
            md,
            parsed,
            owner: Owner::Notes,
            used,
            phase: None,
            open,
            pending: None,
            warned: false,
        }
    }

    pub fn finish(mut self) -> Parsed {
        self.flush();
        self.parsed
    }

    pub fn report(&mut self, finding: Finding) {
        self.parsed.findings.push(finding);
    }

    /// Keeps the block `at` out of the prose, because the plan holds it in some other way.
    pub fn mark_used(&mut self, at: usize) {
        self.used.insert(at);
    }

    pub fn is_used(&self, at: usize) -> bool {
        self.used.contains(&at)
    }

    pub fn ticket_mut(&mut self, ticket: usize) -> &mut Ticket {
        &mut self.parsed.plan.tickets[ticket]
    }

    /// Opens a ticket whose name is the inline markdown `raw`.
    pub fn ticket(&mut self, raw: &str, line: usize) -> usize {
        let (number, raw) =
            if self.parsed.is_export { names::split_position(raw) } else { (None, raw) };
        let (raw, dropped) =
            if self.parsed.is_export { names::split_strikethrough(raw) } else { (raw, false) };
        let marked = MarkedText::new(raw);
        let name = match self.parsed.is_export {
            true => marked.text.clone(),
            false => names::without_number(&marked.text).to_owned(),
        };
        let ticket = self.parsed.add_ticket(names::or_fallback(name, "Untitled"), line);
        self.ticket_mut(ticket).approval = approval(marked.approval);
        if dropped {
            self.ticket_mut(ticket).status = TicketStatus::Dropped;
        }
        number.and_then(|number| self.parsed.number(ticket, number));
        self.accept(ticket, marked.accept);
        self.enter(Owner::Ticket(ticket));
        ticket
    }

    /// Makes `owner` the one that takes prose, and closes any open phase and tasks.
    pub fn enter(&mut self, owner: Owner) {
        self.owner = owner;
        self.open.clear();
        self.phase = match owner {
            Owner::Phase(ticket, phase) => Some((ticket, phase)),
            _ => None,
        };
    }

    pub fn phase(&mut self, ticket: usize, name: String) -> &mut Phase {
        let phase = self.ticket_mut(ticket).phases.len();
        self.enter(Owner::Phase(ticket, phase));
        let ticket = self.ticket_mut(ticket);
        let unnamed = if phase == 0 { ticket.name.clone() } else { names::shorten(&ticket.name) };
        ticket.phases.push(Phase::new(names::or_fallback(name, &unnamed)));
        &mut ticket.phases[phase]
    }

    /// The open phase, which is a new one named after the ticket if there is none.
    pub fn open_phase(&mut self, ticket: usize) -> usize {
        if let Some((_, phase)) = self.phase {
            return phase;
        }
        let owner = self.owner;
        self.phase(ticket, String::new());
        self.owner = owner;
        self.ticket_mut(ticket).phases.len() - 1
    }

    /// Adds the list item `at` as a task.
    pub fn task(&mut self, ticket: usize, at: usize, item: &Item) -> &mut Task {
        let phase = self.open_phase(ticket);
        let depth = self.md.blocks[at].depth;
        self.close_items(depth);
        let marked = MarkedText::new(&item.raw);
        self.accept(ticket, marked.accept);
        let tasks = &mut self.parsed.plan.tickets[ticket].phases[phase].tasks;
        let index = tasks.len();
        tasks.push(Task {
            status: item.checkbox.unwrap_or(TaskStatus::Pending),
            parallel: marked.parallel,
            optional: marked.optional || item.optional,
            depth: self.open.len() as u8,
            approval: approval(marked.approval),
            ..Task::new(marked.text)
        });
        self.open.push((depth, Owner::Task(ticket, phase, index)));
        &mut tasks[index]
    }

    /// Gives prose to the newest task until another owner is named.
    pub fn follow_task(&mut self) {
        self.owner = self.open.last().map_or(self.owner, |&(_, task)| task);
    }

    pub fn accept(&mut self, ticket: usize, commands: Vec<String>) {
        let checks = commands.into_iter().map(|command| Check::Command { command, prints: None });
        self.ticket_mut(ticket).acceptance.extend(checks);
    }

    fn close_items(&mut self, depth: usize) {
        self.open.truncate(self.open.partition_point(|&(open, _)| open < depth));
    }

    /// Keeps the block `at` as detail of the task whose item it is in, or else of the owner.
    pub fn prose(&mut self, at: usize) {
        let block = &self.md.blocks[at];
        self.close_items(block.depth);
        if self.is_used(at) || block.lines.is_empty() {
            return;
        }
        let owner = self.open.last().map_or(self.owner, |&(_, task)| task);
        let last =
            self.pending.as_mut().filter(|last| last.owner == owner && last.next_block == at);
        match (&block.kind, last) {
            (Kind::Quote, _) if self.parsed.is_export => {
                self.append(owner, &quote::unquote(self.md.source(block)));
            }
            // A rule is kept only between two pieces of prose.
            (Kind::Rule, last) => last.into_iter().for_each(|last| last.next_block += 1),
            (_, Some(last)) => (last.lines.end, last.next_block) = (block.lines.end, at + 1),
            (_, None) => {
                self.flush();
                self.pending =
                    Some(PendingProse { owner, lines: block.lines.clone(), next_block: at + 1 });
            }
        }
        self.warned &= block.heading().is_none();
        if block.checkbox().is_some() && !std::mem::replace(&mut self.warned, true) {
            let message = match owner {
                Owner::Notes => {
                    "these checkboxes are outside any ticket, so they are kept as notes; \
                                 move them into a ticket if they are work to do"
                }
                _ => {
                    "these checkboxes are kept as detail, not as tasks; \
                      move them among the tasks if they are work to do"
                }
            };
            self.report(Finding::warning(block.line(), message));
        }
    }

    fn flush(&mut self) {
        self.warned = false;
        if let Some(last) = self.pending.take() {
            self.append(last.owner, &self.md.prose(last.lines));
        }
    }

    pub fn append(&mut self, owner: Owner, text: &str) {
        self.flush();
        let plan = &mut self.parsed.plan;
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
}
