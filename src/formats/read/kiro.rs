//! Kiro's `tasks.md`: numbered checkboxes, nested by their numbers and not by indentation.

use std::collections::HashMap;

use super::builder::PlanBuilder;
use super::preamble;
use super::sections::{self, Steps};
use crate::error::Result;
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Block, Item, Markdown};
use crate::formats::names::{leading_number, split_numbered};
use crate::formats::parsed::Owner;
use crate::model::{Approval, Task, TaskId, TaskStatus};

pub(super) fn recognises(md: &Markdown) -> bool {
    let has_reference = |block: &Block| match block.item() {
        Some(item) => block.depth > 0 && is_reference(&item.raw),
        None => block.is_paragraph() && md.joined(block).starts_with("_Requirements"),
    };
    sections::is_typical(md, |item| leading_number(&item.raw).is_some())
        && (md.blocks.iter().any(has_reference) || has_two_levels(md) || opens_with_numbers(md))
}

/// Whether `1.` and `2.` come before any section, and a section has checkboxes too. An outline would
/// make notes of the numbered ones.
fn opens_with_numbers(md: &Markdown) -> bool {
    let first = md.headings().find(|(_, it)| it.level > 1).map_or(md.blocks.len(), |(at, _)| at);
    let has = |start| {
        md.blocks[..first].iter().filter_map(Block::checkbox).any(|it| it.raw.starts_with(start))
    };
    has("1. ") && has("2. ") && Steps::Checkboxes.any(md, first..md.blocks.len())
}

/// Whether a checkbox `1.` is followed by a checkbox `1.1`.
fn has_two_levels(md: &Markdown) -> bool {
    let numbers = Vec::from_iter(md.checkboxes().filter_map(|item| leading_number(&item.raw)));
    numbers
        .windows(2)
        .any(|pair| !pair[0].0.contains('.') && pair[1].0.strip_prefix(pair[0].0) == Some(".1"))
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
    tasks: Vec<TaskId>,
    /// The line of its checkbox, unless that is the whole ticket's.
    line: Option<usize>,
}

struct Reader<'d, 'a> {
    builder: &'d mut PlanBuilder<'a>,
    tickets: HashMap<&'a str, usize>,
    group: Option<Group<'a>>,
    /// The level of the numbered heading whose section this is, and its ticket.
    section: Option<(usize, usize)>,
    /// The parts of the last group's number.
    last: Vec<u64>,
    /// Whether tickets are numbered `1.`, and not only `1`.
    has_dots: bool,
    /// The line of each ticket's own checkbox.
    checkboxes: Vec<(usize, usize)>,
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    preamble::read(builder)?;
    let md = builder.md;
    let mut reader = Reader {
        builder,
        tickets: HashMap::new(),
        group: None,
        section: None,
        last: Vec::new(),
        has_dots: false,
        checkboxes: Vec::new(),
    };
    for (at, block) in md.blocks.iter().enumerate() {
        match block.checkbox().and_then(|item| Some((item, leading_number(&item.raw)?))) {
            Some((item, (number, name)))
                if reader.is_numbering(number, name) && reader.opens_group(number, block.depth) =>
            {
                reader.open(block, item, number, name);
            }
            _ if block.heading().is_some() => reader.heading(at),
            _ => reader.content(at),
        }
    }
    reader.close();
    for (ticket, line) in reader.checkboxes {
        builder.parsed.mark(builder.parsed.task_ids(ticket), md.checkbox_tick(line));
    }
    Ok(())
}

fn major(number: &str) -> &str {
    number.split('.').next().unwrap_or(number)
}

impl<'a> Reader<'_, 'a> {
    /// Whether `number` numbers the checkbox, and is not its first word, as in `404 page` or `2.5 s to load`.
    fn is_numbering(&self, number: &str, rest: &str) -> bool {
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_lowercase());
        let parts =
            Vec::from_iter(number.split('.').map(|it| it.parse::<u64>().unwrap_or(u64::MAX)));
        let follows = match (&parts[..], &self.last[..]) {
            (_, []) => parts[0] < 100,
            ([new], [old, ..]) => *new == old.saturating_add(1) && !self.has_dots,
            ([new, minor, ..], [old, ..]) => {
                let in_list = self.group.is_some() && new >= old && new - old < 10;
                in_list
                    || new > old && new - old < 10 && *minor <= 1
                    || new == old && *minor == self.last.get(1).map_or(1, |it| it.saturating_add(1))
            }
            _ => false,
        };
        follows || rest.starts_with(['.', ':', ')', '\\'])
    }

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
        self.last = number.split('.').filter_map(|part| part.parse().ok()).collect();
        self.has_dots |= self.last.len() == 1 && name.starts_with('.');
        // The letter of `2a.` is part of the number.
        let letter = name
            .strip_prefix(|c: char| c.is_ascii_lowercase())
            .filter(|it| it.starts_with(['.', ':', ')']));
        let name = without_separator(&item.raw, letter.unwrap_or(name));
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
            self.builder.phase_at(ticket, marked.text.clone(), block.line());
        } else {
            self.checkboxes.push((ticket, block.line()));
        }
        let line = (known.is_some() || number.contains('.')).then(|| block.line());
        self.group = Some(Group {
            ticket,
            depth: block.depth,
            item,
            marked,
            needs_task: true,
            tasks: Vec::new(),
            line,
        });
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
        let Some(mut group) = self.group.take() else { return };
        if group.needs_task && group.tasks.is_empty() {
            let phase = self.builder.open_phase(group.ticket);
            let mut task = Task::new(group.marked.text.clone());
            group.apply_to(&mut task, None);
            self.builder.ticket_mut(group.ticket).phases[phase].tasks.push(task);
        }
        let tick = group.line.and_then(|line| self.builder.md.checkbox_tick(line));
        self.builder.parsed.mark(group.tasks, tick);
    }
}

impl Group<'_> {
    fn apply_to(&mut self, task: &mut Task, own: Option<TaskStatus>) {
        let first = self.tasks.is_empty();
        self.tasks.push(task.id);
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
