//! Builds a plan for a markdown reader, and keeps all other prose as detail or notes.

use std::collections::HashSet;
use std::ops::Range;

use super::yaml::Mapping;
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Item, Kind, Markdown, quote};
use crate::formats::parsed::{Owner, Parsed, approval};
use crate::formats::parts::Became;
use crate::formats::{Finding, names};
use crate::model::{Check, Phase, Task, TaskStatus, Ticket, TicketStatus};

/// Neighbouring blocks of one owner, copied as one piece so that their layout is kept.
struct PendingProse {
    owner: Owner,
    lines: Range<usize>,
    next_block: usize,
}

pub(super) struct PlanBuilder<'a> {
    pub md: &'a Markdown<'a>,
    pub parsed: Parsed,
    pub file_name: Option<&'a str>,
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
    pub fn new(md: &'a Markdown<'a>, parsed: Parsed, file_name: Option<&'a str>) -> Self {
        let (used, open) = Default::default();
        Self {
            md,
            parsed,
            file_name,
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
        // The front matter that is neither detail nor notes is settings.
        let mut is_known = vec![false; self.md.lines.len()];
        self.parsed
            .parts
            .iter()
            .for_each(|part| is_known[part.line - 1..part.last_line].fill(true));
        let front =
            self.md.front_matter.clone().map_or(0..0, |inside| inside.start - 1..inside.end + 1);
        for at in front.filter(|&at| !is_known[at] && !self.md.lines[at].trim().is_empty()) {
            self.parsed.account(at..at + 1, Became::Field, None, self.md.lines[at]);
        }
        self.parsed
    }

    /// Records what the block at `line`, counted from 1, became.
    pub fn account(&mut self, line: usize, became: Became, ticket: Option<usize>) {
        let at = self.md.blocks.partition_point(|block| block.lines.end < line);
        let block = self.md.blocks.get(at).filter(|block| block.line() <= line);
        let lines = block.map_or(line - 1..line, |block| block.lines.clone());
        let is_row = block.and_then(|it| it.item()).is_some_and(|it| it.row.is_some());
        let shown = self.md.lines[if is_row { lines.end - 1 } else { lines.start }];
        self.parsed.account(lines, became, ticket, shown);
    }

    /// Keeps the block `at` out of the prose, because the plan holds it as `became`.
    pub fn take(&mut self, at: usize, became: Became, ticket: Option<usize>) {
        if self.used.insert(at) {
            self.account(self.md.blocks[at].line(), became, ticket);
        }
    }

    /// Opens the ticket of a file that is one. Its name is `given` at a line, or else is the title.
    pub fn file_ticket(&mut self, given: Option<(String, usize)>) -> usize {
        let (ticket, md) = (self.parsed.plan.tickets.len(), self.md);
        let line = match (given, md.title()) {
            (Some((name, line)), _) => {
                self.parsed.set_title(&name);
                self.account(line, Became::Ticket, Some(ticket));
                line
            }
            (None, Some((at, _))) => {
                self.take(at, Became::Ticket, Some(ticket));
                md.blocks[at].line()
            }
            (None, None) => 1,
        };
        let name = self.parsed.plan.title.clone().unwrap_or_else(|| "Plan".into());
        self.parsed.add_ticket(name, line);
        self.enter(Owner::Ticket(ticket));
        ticket
    }

    /// Keeps the comments and the keys of `yaml` that were not read, as a fenced block.
    pub fn keep_unread(&mut self, yaml: &Mapping, owner: Owner) {
        let lines = yaml.unread_lines();
        for &at in &lines {
            self.parsed.account(at..at + 1, owner.became(), owner.ticket(), self.md.lines[at]);
        }
        let text = Vec::from_iter(lines.into_iter().map(|at| self.md.lines[at])).join("\n");
        if !text.trim().is_empty() {
            self.append(owner, quote::fenced_as("yaml", &textwrap::dedent(&text)).trim_end());
        }
    }

    pub fn report(&mut self, finding: Finding) {
        self.parsed.findings.push(finding);
    }

    /// Takes a block that is a title or a setting.
    pub fn mark_used(&mut self, at: usize) {
        self.take(at, Became::Field, self.owner.ticket());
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
        self.account(line, Became::Ticket, Some(ticket));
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

    /// Opens a phase that the file names at `line`.
    pub fn phase_at(&mut self, ticket: usize, name: String, line: usize) -> &mut Phase {
        self.account(line, Became::Phase, Some(ticket));
        self.phase(ticket, name)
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
        let (line, row) = (self.md.blocks[at].line(), item.row.clone());
        self.account(line, Became::Task, Some(ticket));
        let task = Task {
            status: item
                .checkbox
                .or(row.as_ref().map(|it| it.status))
                .unwrap_or(TaskStatus::Pending),
            detail: row.as_ref().map(|it| it.detail.clone()).unwrap_or_default(),
            parallel: marked.parallel,
            optional: marked.optional || item.optional,
            depth: self.open.len() as u8,
            approval: approval(marked.approval),
            ..Task::new(marked.text)
        };
        self.parsed
            .mark(vec![task.id], row.map_or_else(|| self.md.checkbox_tick(line), |it| it.tick));
        let tasks = &mut self.parsed.plan.tickets[ticket].phases[phase].tasks;
        let index = tasks.len();
        tasks.push(task);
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
        let became = if matches!(block.kind, Kind::Rule) { Became::Field } else { owner.became() };
        self.account(block.line(), became, owner.ticket());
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
        self.parsed.append(owner, text);
    }
}
