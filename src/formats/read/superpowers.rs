//! superpowers plans: `Task N` sections of `Step N` checkboxes, some of which commit.

use std::sync::LazyLock;

use regex::Regex;

use super::draft::Draft;
use super::names::labelled;
use super::outline::is_task;
use super::sections::{self, Steps};
use crate::formats::markdown::Markdown;
use crate::formats::pattern;

pub(super) fn recognises(md: &Markdown) -> bool {
    md.headings().any(|(_, heading)| is_task(heading))
        && sections::is_typical(md, |item| labelled("step", &item.raw).is_some())
}

pub(super) fn read(draft: &mut Draft) {
    let md = draft.md;
    let tickets = sections::with_steps(md, Steps::Checkboxes, is_task);
    sections::read(draft, tickets, |draft, ticket, body| {
        let mut committed = false;
        for at in body {
            let block = &md.blocks[at];
            let Some(item) = block.checkbox() else {
                draft.prose(at);
                continue;
            };
            if block.depth == 0 && committed {
                let whole = draft.ticket_mut(ticket);
                let name = format!("{} (part {})", whole.name, whole.phases.len() + 1);
                draft.phase(ticket, name);
            }
            let commits = is_commit(&draft.task(ticket, at, item).text);
            if block.depth == 0 {
                committed = commits;
                // A step's code and commands follow it unindented.
                draft.follow_task();
            }
        }
    });
}

/// Whether the step makes a commit, and does not just speak of one.
fn is_commit(text: &str) -> bool {
    static COMMIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^[^\pL]*((final|git) )?commit($|[^\pL-])|( and| then|[,+&]) commit($|[^\pL-])",
        )
    });
    COMMIT.is_match(labelled("step", text).map_or(text, |(_, rest)| rest))
}
