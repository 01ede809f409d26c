//! Any markdown that no other format claims.

use super::draft::Draft;
use super::names::labelled;
use super::sections::{self, Layout, Section, Steps};
use crate::formats::markdown::{Heading, Markdown};
use crate::formats::outline::advice;

pub(super) fn read(draft: &mut Draft) {
    let steps = Steps::of(draft.md);
    Layout { steps, phases: true, parallel_bullets: true }.read(draft, tickets(draft.md, steps));
    draft.parsed.findings.extend(advice(draft.md));
}

pub(super) fn is_task(heading: &Heading) -> bool {
    labelled("task", &heading.raw).is_some()
}

/// `Task N` headings, else H1s if there are several, else H2s, else the document.
pub(super) fn tickets(md: &Markdown, steps: Steps) -> Vec<Section> {
    let several = md.headings().filter(|(_, heading)| heading.level == 1).count() > 1;
    let rules: [&dyn Fn(&Heading) -> bool; 3] =
        [&is_task, &|heading| several && heading.level == 1, &|heading| heading.level == 2];
    let mut found = rules.into_iter().map(|rule| sections::with_steps(md, steps, rule));
    found.find(|sections| !sections.is_empty()).unwrap_or_else(|| {
        let body = 0..md.blocks.len();
        Vec::from_iter(steps.any(md, body.clone()).then_some(Section { heading: None, body }))
    })
}
