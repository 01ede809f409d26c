//! Any markdown that is in no other format.

use super::builder::PlanBuilder;
use super::sections::{self, Layout, Section, Steps};
use crate::formats::Finding;
use crate::formats::markdown::{Heading, Markdown, inline};
use crate::formats::names::split_numbered;

pub(super) fn read(builder: &mut PlanBuilder) {
    let steps = Steps::of(builder.md);
    Layout { steps, phases: true, parallel_bullets: true }
        .read(builder, tickets(builder.md, steps));
    builder.parsed.findings.extend(warnings(builder.md));
}

pub(super) fn is_task(heading: &Heading) -> bool {
    split_numbered("task", &heading.raw).is_some()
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

/// Warnings about likely mistakes in an outline.
pub(in crate::formats) fn warnings(md: &Markdown) -> Vec<Finding> {
    let steps = Steps::of(md);
    let mut findings = Vec::new();
    for (at, heading) in md.headings().filter(|&(at, _)| !steps.any(md, md.section(at))) {
        let message = format!(
            "the heading \"{}\" has no steps under it; list some if it is work to do",
            inline::plain(&heading.raw)
        );
        findings.push(Finding::warning(md.blocks[at].line(), message));
    }
    for part in md.parts() {
        let Some(first) = part.iter().position(|block| steps.get(block).is_some()) else {
            continue;
        };
        if let Some(paragraph) = part[..first].iter().find(|block| block.is_paragraph()) {
            let message = "this paragraph before a list is detail; make it an item if it is a step";
            findings.push(Finding::warning(paragraph.line(), message));
        }
        let numbered = |block| steps.get(block).map(|item| item.numbered);
        let (depth, kind) = (part[first].depth, numbered(&part[first]));
        let differs = |block| numbered(block).is_some_and(|other| Some(other) != kind);
        if let Some(other) = part.iter().find(|&block| block.depth <= depth && differs(block)) {
            let order = if kind == Some(true) { "in sequence" } else { "in parallel" };
            let message = format!(
                "this section has both bullet and numbered lists, and the first one applies: \
                 all its steps run {order}; give each list a heading"
            );
            findings.push(Finding::warning(other.line(), message));
        }
    }
    findings
}
