//! Kiro's `tasks.md`: numbered checkboxes, nested by their numbers and not by indentation.

use std::collections::HashMap;

use super::builder::{Owner, PlanBuilder};
use super::sections::{self, Steps};
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Block, Item, Markdown};
use crate::formats::names::{leading_number, split_numbered};
use crate::model::{Approval, Task, TaskStatus};

pub(super) fn recognises(md: &Markdown) -> bool {
    let has_reference = |block: &Block| match block.item() {
        Some(item) => block.depth > 0 && is_reference(&item.raw),
        None => block.is_paragraph() && md.joined(block).starts_with("_Requirements"),
    };
    sections::is_typical(md, |item| leading_number(&item.raw).is_some())
        && md.blocks.iter().any(has_reference)
}

/// Whether a bullet is `_Requirements: 1.2_` or the like, in any language, and so not work to do.
fn is_reference(raw: &str) -> bool {
    let italic = |mark| {
        raw.strip_prefix(mark).is_some_and(|rest| !rest.starts_with(mark) && rest.ends_with(mark))
    };
    let label = raw.trim_start_matches(['_', '*']);
    (italic('_') || italic('*')) && raw.contains([':', '：'])
        || ["Requirements:", "Validates:"].iter().any(|start| label.starts_with(start))
        || raw.starts_with("**") && split_numbered("property", raw).is_some()
}

/// A numbered checkbox, whose state its bullets share.
struct Group<'a> {
    ticket: usize,
    depth: usize,
    item: &'a Item,
    marked: MarkedText,
    /// Whether it is an `N.M`, or an `N` that no `N.M` has followed yet.
    needs_task: bool,
    tasks: usize,
}

struct Reader<'d, 'a> {
    builder: &'d mut PlanBuilder<'a>,
    tickets: HashMap<&'a str, usize>,
    group: Option<Group<'a>>,
    /// The level of the numbered heading whose section this is, and its ticket.
    section: Option<(usize, usize)>,
}

pub(super) fn read(builder: &mut PlanBuilder) {
    let md = builder.md;
    let mut reader = Reader { builder, tickets: HashMap::new(), group: None, section: None };
    for (at, block) in md.blocks.iter().enumerate() {
        match block.checkbox().and_then(|item| Some((item, leading_number(&item.raw)?))) {
            Some((item, (number, name))) if reader.opens_group(number, block.depth) => {
                reader.open(block, item, number, name);
            }
            _ if block.heading().is_some() => reader.heading(at),
            _ => reader.content(at),
        }
    }
    reader.close();
}

fn major(number: &str) -> &str {
    number.split('.').next().unwrap_or(number)
}

impl<'a> Reader<'_, 'a> {
    /// `N.M.K` is a task, and so is a nested `N` such as `3 retries`.
    fn opens_group(&self, number: &str, depth: usize) -> bool {
        self.group.as_ref().is_none_or(|group| match number.matches('.').count() {
            0 => depth <= group.depth && depth == 0,
            1 => true,
            _ => self.tickets.get(major(number)) != Some(&group.ticket),
        })
    }

    fn open(&mut self, block: &Block, item: &'a Item, number: &'a str, name: &str) {
        let known = self.tickets.get(major(number)).copied();
        if let Some(group) = &mut self.group {
            group.needs_task &=
                known != Some(group.ticket) || self.builder.owner != Owner::Ticket(group.ticket);
        }
        self.close();
        let name = without_separator(&item.raw, name);
        let mut marked = MarkedText::new(&name);
        let ticket = known.unwrap_or_else(|| self.builder.ticket(&name, block.line()));
        self.tickets.insert(major(number), ticket);
        if known.is_some() {
            self.builder.accept(ticket, std::mem::take(&mut marked.accept));
        } else {
            // The approval is on the ticket.
            marked.approval = false;
        }
        if known.is_some() || number.contains('.') {
            self.builder.phase(ticket, marked.text.clone());
        }
        self.group =
            Some(Group { ticket, depth: block.depth, item, marked, needs_task: true, tasks: 0 });
    }

    fn heading(&mut self, at: usize) {
        let md = self.builder.md;
        let Some(heading) = md.blocks[at].heading() else { return };
        self.close();
        self.section = self.section.filter(|&(level, _)| level < heading.level);
        self.builder.enter(self.section.map_or(Owner::Notes, |(_, ticket)| Owner::Ticket(ticket)));
        // A heading names the ticket whose first checkbox is an `N.M`.
        let first = md.blocks[md.until(at, |_| true)].iter().find_map(Block::checkbox);
        let number = first.and_then(|item| leading_number(&item.raw)).map(|(number, _)| number);
        match number
            .filter(|number| number.contains('.') && !self.tickets.contains_key(major(number)))
        {
            Some(number) if !self.builder.is_used(at) => {
                let ticket = self.builder.ticket(&heading.raw, md.blocks[at].line());
                self.tickets.insert(major(number), ticket);
                self.section = Some((heading.level, ticket));
            }
            _ => self.builder.prose(at),
        }
    }

    fn content(&mut self, at: usize) {
        let block = &self.builder.md.blocks[at];
        let bullet = Steps::Items
            .get(block)
            .filter(|item| item.checkbox.is_some() || !is_reference(&item.raw));
        let (Some(group), Some(item)) = (&mut self.group, bullet) else {
            return self.builder.prose(at);
        };
        let task = self.builder.task(group.ticket, at, item);
        group.apply_to(task, item.checkbox);
    }

    /// Ends the group. One with no bullets is its own task, so that its tick is kept.
    fn close(&mut self) {
        let Some(mut group) = self.group.take().filter(|it| it.needs_task && it.tasks == 0) else {
            return;
        };
        let phase = self.builder.open_phase(group.ticket);
        let mut task = Task::new(group.marked.text.clone());
        group.apply_to(&mut task, None);
        self.builder.ticket_mut(group.ticket).phases[phase].tasks.push(task);
    }
}

impl Group<'_> {
    fn apply_to(&mut self, task: &mut Task, own: Option<TaskStatus>) {
        let first = self.tasks == 0;
        self.tasks += 1;
        let shared = self.item.checkbox.filter(|&status| first || status != TaskStatus::InProgress);
        task.status = own.or(shared).unwrap_or(TaskStatus::Pending);
        task.optional |= self.item.optional || self.marked.optional;
        task.parallel |= self.marked.parallel;
        if first && self.marked.approval {
            task.approval = Approval::Required;
        }
    }
}

/// The `name` that follows the number in `raw`, still bold if the whole was.
fn without_separator(raw: &str, name: &str) -> String {
    let name = name.trim_start_matches(['.', ':', ')', '\\']);
    let bold = if raw.starts_with("**") && !name.starts_with("**") { "**" } else { "" };
    let name = name.strip_prefix("**").filter(|_| raw.starts_with("**")).unwrap_or(name).trim();
    if name.is_empty() { raw.to_owned() } else { format!("{bold}{name}") }
}
