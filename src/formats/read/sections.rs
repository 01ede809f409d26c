//! The walk that most formats share: headings are tickets and phases, and list items are tasks.

use std::ops::Range;

use super::draft::{Draft, Owner};
use crate::formats::markdown::marks::Marked;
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

/// Whether enough of the outermost checkboxes have a format's `sign` for the file to be in it.
pub(super) fn is_typical(md: &Markdown, sign: impl Fn(&Item) -> bool) -> bool {
    let outermost = md.blocks.iter().filter(|block| block.depth == 0 && block.checkbox().is_some());
    // Generated plans often end in a checklist of their own, which has no such signs.
    md.checkboxes().filter(|item| sign(item)).count() * 4 > outermost.count()
}

/// A ticket's share of the file.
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
    draft: &mut Draft,
    sections: Vec<Section>,
    mut body: impl FnMut(&mut Draft, usize, Range<usize>),
) {
    let md = draft.md;
    let mut next = 0;
    for section in sections {
        (next..section.heading.unwrap_or(next)).for_each(|at| draft.prose(at));
        let heading = section.heading.map(|at| &md.blocks[at]);
        let ticket = match heading.and_then(|block| Some((block.heading()?, block.line()))) {
            Some((heading, line)) => draft.ticket(&heading.raw, line),
            None => {
                let title = draft.parsed.plan.title.clone();
                let ticket = draft.parsed.add_ticket(title.unwrap_or_else(|| "Plan".into()), 1);
                draft.enter(Owner::Ticket(ticket));
                ticket
            }
        };
        next = section.body.end;
        body(draft, ticket, section.body);
        draft.enter(Owner::Notes);
    }
    (next..md.blocks.len()).for_each(|at| draft.prose(at));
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
    pub fn read(self, draft: &mut Draft, tickets: Vec<Section>) {
        read(draft, tickets, |draft, ticket, body| self.fill(draft, ticket, body));
    }

    fn fill(self, draft: &mut Draft, ticket: usize, body: Range<usize>) {
        let md = draft.md;
        let (mut phase_level, mut parallel, mut hold) = (usize::MAX, None, false);
        for at in body {
            let block = &md.blocks[at];
            if let Some(item) = self.steps.get(block) {
                let task = draft.task(ticket, at, item);
                task.parallel |= self.parallel_bullets && *parallel.get_or_insert(!item.numbered);
                if std::mem::take(&mut hold) {
                    task.approval = Approval::Required;
                }
                continue;
            }
            if let Some(heading) = block.heading().filter(|_| self.phases && !draft.is_taken(at)) {
                if self.steps.any(md, md.until(at, |_| true)) {
                    let marked = Marked::new(&heading.raw);
                    draft.phase(ticket, names::without_number(&marked.text).to_owned());
                    draft.accept(ticket, marked.accept);
                    // A phase has no approval of its own, but cannot be committed past a held task.
                    (phase_level, parallel, hold) = (heading.level, None, marked.approval);
                    continue;
                }
                if heading.level <= phase_level {
                    draft.enter(Owner::Ticket(ticket));
                }
            }
            draft.prose(at);
        }
    }
}
