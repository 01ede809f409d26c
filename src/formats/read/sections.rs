//! The structure that most formats share: headings are tickets and phases, and list items are tasks.

use std::ops::Range;

use super::builder::PlanBuilder;
use super::fields::{self, FieldReader};
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Block, Heading, Item, Kind, Markdown};
use crate::formats::names;
use crate::formats::parsed::Owner;
use crate::model::Approval;

/// Which list items are tasks.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::formats) enum Steps {
    Checkboxes,
    Items,
}

impl Steps {
    /// Checkboxes, or all list items if the file has none.
    pub fn of(md: &Markdown) -> Self {
        if md.checkboxes().next().is_some() { Self::Checkboxes } else { Self::Items }
    }

    /// The same, for a part of the file.
    pub fn within(md: &Markdown, blocks: Range<usize>) -> Self {
        let has_checkbox = md.blocks[blocks].iter().any(|block| block.checkbox().is_some());
        if has_checkbox { Self::Checkboxes } else { Self::Items }
    }

    pub fn get(self, block: &Block) -> Option<&Item> {
        block
            .item()
            .filter(|item| self == Self::Items || item.checkbox.is_some() || item.row.is_some())
    }

    /// Reads the block `at` as a task, or else as prose.
    pub(super) fn read(self, builder: &mut PlanBuilder, ticket: usize, at: usize) {
        match self.get(&builder.md.blocks[at]) {
            Some(item) => _ = builder.task(ticket, at, item),
            None => builder.prose(at),
        }
    }

    pub fn any(self, md: &Markdown, blocks: Range<usize>) -> bool {
        md.blocks[blocks].iter().any(|block| self.get(block).is_some())
    }
}

/// Whether enough of the outermost checkboxes pass `matches` to identify the file's format.
pub(super) fn is_typical(md: &Markdown, matches: impl Fn(&Item) -> bool) -> bool {
    let outermost = md.blocks.iter().filter(|block| block.depth == 0 && block.checkbox().is_some());
    // Generated plans often end in an ordinary checklist, which does not match.
    md.checkboxes().filter(|item| matches(item)).count() * 4 > outermost.count()
}

/// The blocks of one ticket.
pub(super) struct Section {
    /// `None` where the whole document is the ticket.
    pub heading: Option<usize>,
    pub body: Range<usize>,
}

/// The sections whose headings `is_ticket` picks. One inside another is part of it.
pub(super) fn find(md: &Markdown, is_ticket: impl Fn(&Heading) -> bool) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for (at, heading) in md.headings().filter(|(_, heading)| is_ticket(heading)) {
        if sections.last().is_none_or(|last| last.body.end <= at) {
            // An H1 such as `Task 12` above `Task 1` is the title.
            let ends = |next: &Heading| {
                next.level <= heading.level || heading.level == 1 && is_ticket(next)
            };
            sections.push(Section { heading: Some(at), body: md.until(at, ends) });
        }
    }
    sections
}

/// As [`find`], without the sections that have nothing to do.
pub(super) fn with_steps(
    md: &Markdown,
    steps: Steps,
    is_ticket: impl Fn(&Heading) -> bool,
) -> Vec<Section> {
    let mut sections = find(md, is_ticket);
    sections.retain(|section| steps.any(md, section.body.clone()));
    sections
}

/// Opens a ticket for each section and has `body` fill it. What lies between them is notes.
pub(super) fn read(
    builder: &mut PlanBuilder,
    sections: Vec<Section>,
    mut body: impl FnMut(&mut PlanBuilder, usize, Range<usize>),
) {
    let md = builder.md;
    let mut next = 0;
    for section in sections {
        (next..section.heading.unwrap_or(next)).for_each(|at| builder.prose(at));
        let heading = section.heading.map(|at| &md.blocks[at]);
        let ticket = match heading.and_then(|block| Some((block.heading()?, block.line()))) {
            Some((heading, line)) => builder.ticket(&heading.raw, line),
            None => builder.file_ticket(None),
        };
        next = section.body.end;
        body(builder, ticket, section.body);
        // Some generators put a checkbox before a heading.
        let tick = heading.and_then(|block| md.checkbox_tick(block.line()));
        tick.into_iter()
            .for_each(|tick| builder.parsed.mark(builder.parsed.task_ids(ticket), tick));
        builder.enter(Owner::Notes);
    }
    (next..md.blocks.len()).for_each(|at| builder.prose(at));
}

/// Whether the subheading `at` has no steps and is work all the same: it is numbered as such, or has
/// nothing under it but code.
pub(super) fn is_bare_phase(md: &Markdown, at: usize) -> bool {
    let Some(heading) = md.blocks[at].heading().filter(|it| !it.raw.is_empty()) else {
        return false;
    };
    let is_code = |block: &Block| matches!(block.kind, Kind::Fence { .. } | Kind::Rule);
    let body = &md.blocks[md.section(at)];
    !names::is_about_the_plan(&heading.raw)
        && body.iter().all(|block| block.checkbox().is_none())
        && (body.iter().all(is_code) || names::is_numbered_work(&heading.raw))
}

/// Whether the bullets of `blocks` run in parallel. Where a list has marks or ids, only the marked do.
pub(in crate::formats) fn are_parallel(steps: Steps, blocks: &[Block]) -> bool {
    let mut items = blocks.iter().filter_map(|block| steps.get(block)).peekable();
    items.peek().is_some_and(|first| !first.numbered && !names::has_sequence_number(&first.raw))
        && items.all(|item| !item.raw.contains('P') || !MarkedText::new(&item.raw).parallel)
}

/// How a ticket's section is divided.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    /// It is one phase.
    Flat,
    /// A subheading with checkboxes is a phase.
    Phases,
    /// The same, with fields, and with bullets that run in parallel.
    Outline(Steps),
    /// Every subheading is a phase, since the file has no steps.
    Headings,
}

impl Layout {
    pub fn read(self, builder: &mut PlanBuilder, tickets: Vec<Section>) {
        read(builder, tickets, |builder, ticket, body| self.fill(builder, ticket, body));
    }

    fn fill(self, builder: &mut PlanBuilder, ticket: usize, body: Range<usize>) {
        let md = builder.md;
        let own = body.start.checked_sub(1).and_then(|at| md.blocks[at].heading());
        let number = own.and_then(|it| {
            names::work_number(&it.raw).or_else(|| Some(names::leading_number(&it.raw)?.0))
        });
        number.and_then(|number| builder.parsed.number(ticket, &number.to_lowercase()));
        let is_outline = matches!(self, Self::Outline(_) | Self::Headings);
        let mut fields =
            (is_outline && fields::are_used(md, body.clone())).then(FieldReader::default);
        let steps = match self {
            // Its checkboxes may be only the criteria under a list of steps.
            Self::Outline(_)
                if fields.is_some()
                    && md.blocks[body.clone()]
                        .iter()
                        .any(|it| it.depth == 0 && it.item().is_some_and(|it| it.numbered)) =>
            {
                Steps::Items
            }
            // Checkpoints elsewhere in the file may be its only checkboxes.
            Self::Outline(_)
                if own.is_some_and(|it| names::split_numbered("task", &it.raw).is_some()) =>
            {
                Steps::within(md, body.clone())
            }
            Self::Outline(steps) => steps,
            _ => Steps::Checkboxes,
        };
        let first_part =
            md.blocks[body.clone()].iter().take_while(|it| it.heading().is_none()).count();
        let mut parallel =
            is_outline && are_parallel(steps, &md.blocks[body.start..][..first_part]);
        let (mut phase_level, mut needs_approval) = (usize::MAX, false);
        for at in body {
            let block = &md.blocks[at];
            if fields.as_mut().is_some_and(|fields| fields.read(builder, ticket, at)) {
                continue;
            }
            if let Some(item) = steps.get(block) {
                let task = builder.task(ticket, at, item);
                task.parallel |= parallel;
                if std::mem::take(&mut needs_approval) {
                    task.approval = Approval::Required;
                }
                continue;
            }
            if let Some(heading) = block.heading().filter(|_| self != Self::Flat) {
                let part = md.until(at, |_| true);
                parallel = is_outline && are_parallel(steps, &md.blocks[part.clone()]);
                let is_sibling = heading.level <= phase_level;
                let is_bare = || match self {
                    Self::Headings => !names::is_about_the_plan(&heading.raw),
                    _ => is_bare_phase(md, at) && !steps.any(md, md.section(at)),
                };
                if !builder.is_used(at) && (steps.any(md, part) || is_sibling && is_bare()) {
                    let marked = MarkedText::new(&heading.raw);
                    builder.phase_at(
                        ticket,
                        names::without_number(&marked.text).to_owned(),
                        block.line(),
                    );
                    builder.accept(ticket, marked.accept);
                    // A phase has no approval. Its first task gets it, which blocks the commit.
                    (phase_level, needs_approval) = (heading.level, marked.approval);
                    continue;
                }
                if is_sibling && !builder.is_used(at) {
                    builder.enter(Owner::Ticket(ticket));
                }
            }
            builder.prose(at);
        }
        if builder.ticket_mut(ticket).phases.is_empty() {
            builder.open_phase(ticket);
        }
    }
}
