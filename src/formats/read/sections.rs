//! The structure that most formats share: headings are tickets and phases, and list items are tasks.

use std::ops::Range;

use super::builder::{Owner, PlanBuilder};
use crate::formats::markdown::marks::MarkedText;
use crate::formats::markdown::{Block, Heading, Item, Markdown};
use crate::formats::names;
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

    pub fn get(self, block: &Block) -> Option<&Item> {
        block.item().filter(|item| self == Self::Items || item.checkbox.is_some())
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
            None => {
                let title = builder.parsed.plan.title.clone();
                let ticket = builder.parsed.add_ticket(title.unwrap_or_else(|| "Plan".into()), 1);
                builder.enter(Owner::Ticket(ticket));
                ticket
            }
        };
        next = section.body.end;
        body(builder, ticket, section.body);
        builder.enter(Owner::Notes);
    }
    (next..md.blocks.len()).for_each(|at| builder.prose(at));
}

/// How a ticket's section is divided.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub steps: Steps,
    /// Whether a subheading with steps of its own is a phase.
    pub phases: bool,
    /// Whether a bullet list means that its steps are parallel.
    pub parallel_bullets: bool,
}

impl Layout {
    pub fn read(self, builder: &mut PlanBuilder, tickets: Vec<Section>) {
        read(builder, tickets, |builder, ticket, body| self.fill(builder, ticket, body));
    }

    fn fill(self, builder: &mut PlanBuilder, ticket: usize, body: Range<usize>) {
        let md = builder.md;
        let (mut phase_level, mut parallel, mut needs_approval) = (usize::MAX, None, false);
        for at in body {
            let block = &md.blocks[at];
            if let Some(item) = self.steps.get(block) {
                let task = builder.task(ticket, at, item);
                task.parallel |= self.parallel_bullets && *parallel.get_or_insert(!item.numbered);
                if std::mem::take(&mut needs_approval) {
                    task.approval = Approval::Required;
                }
                continue;
            }
            if let Some(heading) = block.heading().filter(|_| self.phases && !builder.is_used(at)) {
                if self.steps.any(md, md.until(at, |_| true)) {
                    let marked = MarkedText::new(&heading.raw);
                    builder.phase(ticket, names::without_number(&marked.text).to_owned());
                    builder.accept(ticket, marked.accept);
                    // A phase has no approval. Its first task gets it, which blocks the commit.
                    (phase_level, parallel, needs_approval) =
                        (heading.level, None, marked.approval);
                    continue;
                }
                if heading.level <= phase_level {
                    builder.enter(Owner::Ticket(ticket));
                }
            }
            builder.prose(at);
        }
    }
}
