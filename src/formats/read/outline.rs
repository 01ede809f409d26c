//! Any markdown that is in no other format.

use std::collections::HashSet;

use super::builder::PlanBuilder;
use super::preamble;
use super::sections::{self, Layout, Section, Steps};
use crate::error::Result;
use crate::formats::Finding;
use crate::formats::markdown::{Heading, Markdown, inline};
use crate::formats::names::{is_about_the_plan, is_numbered_work, split_numbered};
use crate::formats::parts::{Became, Part};
use crate::model::Ticket;

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    preamble::read(builder)?;
    let (md, steps) = (builder.md, Steps::of(builder.md));
    let has_steps = steps.any(md, 0..md.blocks.len());
    if has_steps {
        Layout::Outline(steps).read(builder, tickets(md, steps));
    } else {
        let tasks = sections::find(md, |heading| heading.level > 1 && is_task(heading));
        let others = || {
            sections::find(md, |it| {
                it.level == 2 && !it.raw.is_empty() && !is_about_the_plan(&it.raw)
            })
        };
        Layout::Headings.read(builder, if tasks.is_empty() { others() } else { tasks });
    }
    let parsed = &mut builder.parsed;
    let is_work = |part: &&Part| matches!(part.became, Became::Ticket | Became::Phase);
    let work: HashSet<usize> = parsed.parts.iter().filter(is_work).map(|part| part.line).collect();
    parsed
        .findings
        .extend(warnings(md).into_iter().filter(|it| has_steps && !work.contains(&it.line)));
    // Most documents have headings and bullets, so those alone do not show that this one is a plan.
    let is_prose = |it: &&Ticket| steps == Steps::Items && is_about_the_plan(&it.name);
    if let Some(name) = parsed.plan.tickets.iter().find(is_prose).map(|it| it.name.clone()) {
        parsed.doubt(&format!(
            "the format is a guess: with no checkboxes, the bullets under \"{name}\" became tasks"
        ));
    } else if !parsed.plan.tickets.is_empty()
        && parsed.plan.tickets.iter().flat_map(|it| &it.phases).all(|it| it.tasks.is_empty())
    {
        parsed.doubt("the format is a guess: the file has no lists, so its headings became tickets and phases");
    }
    Ok(())
}

pub(super) fn is_task(heading: &Heading) -> bool {
    split_numbered("task", &heading.raw).is_some()
}

/// `Task N` headings, else H1s if there are several, else H2s, else the document.
pub(super) fn tickets(md: &Markdown, steps: Steps) -> Vec<Section> {
    let title = md.title().map(|(at, _)| at);
    let several = md.headings().filter(|(_, heading)| heading.level == 1).count() > 1;
    let rules: [&dyn Fn(&Heading) -> bool; 3] =
        [&is_task, &|heading| several && heading.level == 1, &|heading| heading.level == 2];
    let is_work = |section: &Section| {
        let Some(at) = section.heading else { return false };
        let raw = md.blocks[at].heading().map_or("", |it| &it.raw);
        let mut below =
            section.body.clone().filter(|&at| md.blocks[at].heading().is_some()).peekable();
        steps.any(md, section.body.clone())
            || is_numbered_work(raw) && title != Some(at)
            || !is_about_the_plan(raw)
                && below.peek().is_some()
                && below.all(|at| sections::is_bare_phase(md, at))
    };
    let mut found = rules.into_iter().map(|rule| {
        let found = Vec::from_iter(sections::find(md, rule).into_iter().filter(is_work));
        let has_steps = found.iter().any(|it| steps.any(md, it.body.clone()));
        if has_steps || found.len() > 1 { found } else { Vec::new() }
    });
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
        let has_bullets = Steps::Items.any(md, md.section(at));
        let fix = if has_bullets {
            "where a file has checkboxes, only those are steps"
        } else {
            "list some if it is work to do"
        };
        let message =
            format!("the heading \"{}\" has no steps under it; {fix}", inline::plain(&heading.raw));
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
