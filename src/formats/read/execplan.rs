//! A Codex ExecPlan: its milestones are tickets, Progress has the tasks, and Validation the checks.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::builder::PlanBuilder;
use super::yaml::Mapping;
use super::{criteria, sections};
use crate::error::Result;
use crate::formats::markdown::{Block, Item, Markdown, inline};
use crate::formats::names::{headline, id_key, or_fallback, section_name};
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;
use crate::formats::pattern;

const SECTIONS: [&str; 8] = [
    "purpose",
    "surprises",
    "decision log",
    "outcomes",
    "context and orientation",
    "plan of work",
    "concrete steps",
    "idempotence",
];

pub(super) fn recognises(md: &Markdown) -> bool {
    let names = Vec::from_iter(md.headings().map(|(_, heading)| section_name(&heading.raw)));
    let has = |section: &&str| names.iter().any(|name| name.starts_with(section));
    has(&"progress") && SECTIONS.into_iter().filter(has).count() >= 3
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    let progress = criteria::section(md, &["progress"]).unwrap_or_default();
    let (mut owners, mut tickets) = (vec![Owner::Notes; md.blocks.len()], HashMap::new());
    for (at, block) in md.blocks.iter().enumerate().filter(|(at, _)| !progress.contains(at)) {
        let Some((number, name)) = milestone(md, block) else { continue };
        let ticket = *tickets.entry(number).or_insert_with(|| {
            let name = or_fallback(
                headline(name.trim_end_matches('.')),
                &md.joined(block).replace(['#', '*'], ""),
            );
            let ticket = builder.parsed.add_ticket(name.trim().to_owned(), block.line());
            builder.parsed.account(block.lines.clone(), Became::Ticket, Some(ticket), &name);
            builder.phase(ticket, String::new());
            ticket
        });
        // Its own text stays in the detail, since the name is only its start.
        owners[at..end_of(md, at)].fill(Owner::Ticket(ticket));
    }
    if tickets.is_empty() {
        owners.fill(Owner::Ticket(builder.file_ticket(None)));
        builder.phase(0, String::new());
    }
    md.title().into_iter().for_each(|(at, _)| builder.mark_used(at));
    builder.keep_unread(&Mapping::front_matter(md)?, Owner::Notes);
    criteria::read(builder, builder.parsed.plan.tickets.len() - 1, &["validation"]);
    read_progress(builder, progress.clone(), &tickets);
    for at in (0..md.blocks.len()).filter(|at| !progress.contains(at)) {
        builder.enter(owners[at]);
        builder.prose(at);
    }
    builder.parsed.has_records = true;
    Ok(())
}

/// The number and the text of a heading, an item or a paragraph that begins `Milestone 2: …`.
fn milestone(md: &Markdown, block: &Block) -> Option<(String, String)> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(?i-u:milestone) ?|M)([0-9]+[a-zA-Z]?(?:\.[0-9]+)?)(?:$|\s*[:：—–)]\s*|\. | - | (\())",
        )
    });
    let raw = match (block.heading(), block.item()) {
        (Some(heading), _) => Some(heading.raw.clone()).filter(|_| heading.level > 1)?,
        (_, Some(item)) => Some(item.raw.clone()).filter(|_| block.depth == 0)?,
        _ => Some(md.joined(block)).filter(|_| block.is_paragraph() && block.depth == 0)?,
    };
    let text = raw.trim_start_matches('*').starts_with(['M', 'm']).then(|| inline::plain(&raw))?;
    let found = START.captures(&text)?;
    let end = found.get(2).map_or(found.get(0)?.end(), |bracket| bracket.start());
    Some((id_key(&found[1]), text[end..].to_owned()))
}

/// Where the milestone that begins at `at` ends.
fn end_of(md: &Markdown, at: usize) -> usize {
    let first = &md.blocks[at];
    if first.heading().is_some() {
        return md.section(at).end;
    }
    let goes_on = |next: &&Block| {
        next.depth > 0
            || first.is_paragraph() && next.heading().is_none() && milestone(md, next).is_none()
    };
    at + 1 + md.blocks[at + 1..].iter().take_while(goes_on).count()
}

/// An item goes to the milestone that it names, or else to that of the item before it.
fn read_progress(
    builder: &mut PlanBuilder,
    progress: Range<usize>,
    tickets: &HashMap<String, usize>,
) {
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)\b(?:(?i:milestone) ?|M)([0-9]+[a-zA-Z]?(?:\.[0-9]+)?)\b"));
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\([0-9]{4}-[0-9]{2}-[0-9]{2}[^()]*\) +"));
    let md = builder.md;
    let (steps, mut ticket, mut is_named) =
        (sections::Steps::within(md, progress.clone()), 0, false);
    builder.enter(Owner::Phase(0, 0));
    for at in progress {
        let block = &md.blocks[at];
        let line = md.source(block).first().filter(|_| block.depth == 0 && !block.is_paragraph());
        let number = line.and_then(|line| Some(id_key(&NAMED.captures(line)?[1])));
        let whole = |number: &str| tickets.get(number).or(tickets.get(number.split('.').next()?));
        if let Some(&named) = number.as_deref().and_then(whole) {
            (ticket, is_named) = (named, true);
            builder.enter(Owner::Phase(ticket, 0));
        }
        let Some(item) = steps.get(block) else {
            builder.prose(at);
            continue;
        };
        // The planner adds the time when it ticks an item, so that is not part of the task's text.
        let time = TIME.find(&item.raw).map_or("", |it| it.as_str());
        let item = Item { raw: item.raw[time.len()..].to_owned(), ..item.clone() };
        builder.task(ticket, at, &item).detail = time.trim().into();
    }
    if tickets.len() > 1 && !is_named {
        builder.parsed.doubt("Progress names no milestone, so all its tasks went to the first");
    }
}
