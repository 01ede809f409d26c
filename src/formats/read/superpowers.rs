//! superpowers plans: `Task N` sections of `Step N` steps, some of which commit.

use std::sync::LazyLock;

use regex::Regex;

use super::builder::PlanBuilder;
use super::outline::is_task;
use super::sections::{self, Steps};
use super::{bold_steps, preamble};
use crate::error::Result;
use crate::formats::markdown::Markdown;
use crate::formats::names::{shorten, split_numbered};
use crate::formats::pattern;

pub(super) fn recognises(md: &Markdown) -> bool {
    md.headings().any(|(_, heading)| is_task(heading))
        && (sections::is_typical(md, |item| split_numbered("step", &item.raw).is_some())
            || bold_steps::are_typical(md))
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    preamble::read(builder)?;
    let md = builder.md;
    let mut tickets = sections::with_steps(md, Steps::Items, is_task);
    tickets.iter_mut().for_each(|section| section.body.end = end_of_steps(md, section.body.end));
    sections::read(builder, tickets, |builder, ticket, body| {
        let (mut committed, mut step_depth) = (false, None);
        for at in body {
            let block = &md.blocks[at];
            let Some(item) = block.checkbox() else {
                builder.prose(at);
                continue;
            };
            let is_step = block.depth <= *step_depth.get_or_insert(block.depth);
            if is_step && committed {
                let whole = builder.ticket_mut(ticket);
                let name = format!("{} (part {})", shorten(&whole.name), whole.phases.len() + 1);
                builder.phase(ticket, name);
            }
            let commits = is_commit(&builder.task(ticket, at, item).text);
            if is_step {
                committed = commits;
                // A step's code and commands follow it unindented.
                builder.follow_task();
            }
        }
        // A short task may have a list and no steps.
        builder.open_phase(ticket);
    });
    Ok(())
}

/// Where a task really ends, given that its section ends at `end`.
///
/// A badly nested fence can turn quoted text into a heading. The step numbers continue after it.
fn end_of_steps(md: &Markdown, mut end: usize) -> usize {
    for at in md.until(end - 1, is_task) {
        match md.blocks[at].checkbox().and_then(|item| split_numbered("step", &item.raw)) {
            Some(("0" | "1", _)) => break,
            Some(_) if at >= end => end = md.until(at, |_| true).end,
            _ => {}
        }
    }
    end
}

/// Whether the step makes a commit, and does not just mention one.
fn is_commit(text: &str) -> bool {
    static COMMIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^[^\pL]*((final|git) )?commit($|[^\pL-])|( and| then|[,+&]) commit($|[^\pL-])",
        )
    });
    COMMIT.is_match(split_numbered("step", text).map_or(text, |(_, rest)| rest))
}
