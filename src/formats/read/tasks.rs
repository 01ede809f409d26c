//! The `tasks` format: front matter, and `## Task N:` sections that each start with a YAML block.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::builder::PlanBuilder;
use super::outline::is_task;
use super::yaml::Mapping;
use super::{acceptance, sections, stack};
use crate::error::Result;
use crate::formats::markdown::inline::plain;
use crate::formats::markdown::{Block, Kind, Markdown};
use crate::formats::parsed::{Owner, Parsed, approval};
use crate::formats::parts::Became;
use crate::formats::write::tasks::MANUAL_PREFIX;
use crate::formats::{Finding, names, pattern};

/// The keys that people write in a task's YAML block.
const KEYS: [&str; 8] = [
    "depends_on",
    "write_scope",
    "milestone_end",
    "approval",
    "kind",
    "stacks_on",
    "slug",
    "skills",
];

pub(super) fn recognises(md: &Markdown) -> bool {
    let has_key = |lines: &[&str], keys: &[&str]| {
        lines.iter().any(|line| keys.iter().any(|key| line.trim_start().starts_with(key)))
    };
    let front = &md.lines[md.front_matter.clone().unwrap_or_default()];
    let has_settings = |at: usize| {
        let yaml = yaml_block(md, md.until(at, |_| true));
        yaml.is_some_and(|at| has_key(md.source(&md.blocks[at]), &["depends_on:", "write_scope:"]))
    };
    let mut tasks = md.headings().filter(|(_, heading)| is_task(heading));
    has_key(front, &["exported_by: stack"])
        || tasks.any(|(at, _)| has_settings(at) || has_key(front, &["source_prd:"]))
}

/// The block that holds a task's settings: YAML that comes first, or that has one of their keys.
fn yaml_block(md: &Markdown, body: Range<usize>) -> Option<usize> {
    body.clone().find(|&at| {
        let block = &md.blocks[at];
        let Kind::Fence { info } = &block.kind else { return false };
        let is_setting = |line: &&str| {
            ["depends_on:", "write_scope:", "milestone_end:"]
                .iter()
                .any(|key| line.starts_with(key))
        };
        let is_yaml = matches!(&**info, "yaml" | "yml");
        is_yaml && at == body.start
            || (is_yaml || info.is_empty()) && md.source(block).iter().any(is_setting)
    })
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    front_matter(builder)?;
    closed_decisions(builder);
    let (mut outcome, mut highest) = (Ok(()), Vec::new());
    let tickets = sections::find(md, |heading| heading.level > 1 && is_task(heading));
    sections::read(builder, tickets, |builder, ticket, body| {
        number(&mut builder.parsed, ticket, &md.blocks[body.start - 1], &mut highest);
        if outcome.is_ok() {
            outcome = task(builder, ticket, body);
        }
    });
    let tickets = &mut builder.parsed.plan.tickets;
    if !builder.parsed.is_export && !tickets.iter().any(|ticket| ticket.milestone) {
        tickets.last_mut().into_iter().for_each(|last| last.milestone = true);
    }
    outcome
}

fn front_matter(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    let mut front = Mapping::front_matter(md)?;
    let parsed = &mut builder.parsed;
    parsed.findings.extend(front.syntax_error.take());
    parsed.is_export = front.text("exported_by").is_some_and(|(name, _)| name == "stack");
    let [slug, source, intent, kind] = ["slug", "source_prd", "intent", "type"].map(|key| {
        front.text(key).or_else(|| {
            let message =
                format!("the front matter has no `{key}`; add it between the `---` lines");
            parsed.findings.push(Finding::error(1, message));
            None
        })
    });
    slug.into_iter().for_each(|(slug, line)| parsed.set_plan_slug(&slug, line));
    intent.into_iter().for_each(|(intent, _)| parsed.plan.intent = intent);
    parsed.plan.source = source.map(|(source, _)| source);
    parsed.plan.plan_type = kind.and_then(|(kind, line)| parsed.word("type", &kind, line));
    if parsed.is_export {
        // An export's heading is the slug if the plan has no title.
        let heading = parsed.plan.title.take().filter(|title| **title != *parsed.plan.slug);
        parsed.plan.title = heading.or(front.text("title").map(|(title, _)| title));
        front.text("branch").into_iter().for_each(|(name, line)| parsed.set_branch(&name, line));
        front.text("base").into_iter().for_each(|(name, line)| parsed.set_base(&name, line));
    }
    builder.keep_unread(&front, Owner::Notes);

    let Some((title, _)) = md.title() else { return Ok(()) };
    builder.mark_used(title);
    let source = builder.parsed.plan.source.as_ref().map(|source| format!("Source: {source}"));
    let under_title = md.blocks.get(title + 1).filter(|block| block.is_paragraph());
    if under_title.is_some_and(|block| Some(plain(&md.joined(block))) == source) {
        builder.mark_used(title + 1);
    }
    Ok(())
}

fn closed_decisions(builder: &mut PlanBuilder) {
    let md = builder.md;
    // In an export, an H3 is a phase, whatever its name.
    let deepest = if builder.parsed.is_export { 2 } else { 6 };
    let is_heading = |raw: &str| {
        plain(raw)
            .trim_matches(|c: char| !c.is_alphabetic())
            .eq_ignore_ascii_case("closed decisions")
    };
    for (heading, _) in
        md.headings().filter(|(_, heading)| heading.level <= deepest && is_heading(&heading.raw))
    {
        builder.mark_used(heading);
        for at in md.until(heading, |_| true) {
            if let Some(item) = md.blocks[at].item() {
                builder.parsed.plan.closed_decisions.push(plain(&item.raw));
                builder.mark_used(at);
            }
        }
    }
}

fn number(parsed: &mut Parsed, ticket: usize, heading: &Block, highest: &mut Vec<u64>) {
    let Some((number, _)) = heading.heading().and_then(|it| names::split_numbered("task", &it.raw))
    else {
        return;
    };
    let parts: Vec<u64> = number.split('.').filter_map(|part| part.parse().ok()).collect();
    if let Some(first) = parsed.number(ticket, number) {
        let first = parsed.lines[first].heading;
        let message =
            format!("task number {number} is repeated from line {first}; give each task its own");
        parsed.findings.push(Finding::blocker(heading.line(), message));
    } else if parts < *highest {
        let message =
            format!("task {number} follows a higher number; number the tasks in ascending order");
        parsed.findings.push(Finding::error(heading.line(), message));
    }
    *highest = parts;
}

fn task(builder: &mut PlanBuilder, ticket: usize, body: Range<usize>) -> Result<()> {
    let md = builder.md;
    match yaml_block(md, body.clone()) {
        Some(at) => settings(builder, ticket, at)?,
        None => builder.report(Finding::error(
            builder.parsed.lines[ticket].heading,
            "this task has no YAML block; add one with `depends_on` and `write_scope`",
        )),
    }
    let mut in_acceptance = false;
    for at in body {
        let block = &md.blocks[at];
        let bullet = block.item().filter(|_| !builder.is_used(at));
        if acceptance_label(builder, ticket, at) {
            in_acceptance = true;
        } else if let Some(item) = bullet.filter(|_| in_acceptance) {
            match item.raw.strip_prefix(MANUAL_PREFIX).filter(|_| builder.parsed.is_export) {
                Some(raw) => acceptance::add_manual(builder, ticket, raw, block.line()),
                None => acceptance::add(builder, ticket, &item.raw, block.line()),
            }
        } else {
            in_acceptance &= block.depth > 0;
            let looks_like_phase = block.heading().is_some()
                && !builder.is_used(at)
                && sections::Steps::Checkboxes.any(md, md.until(at, |_| true));
            if looks_like_phase && !builder.parsed.is_export {
                let message = "in this format a task is one phase, so this heading is only detail; \
                               make it a task of its own";
                builder.report(Finding::warning(block.line(), message));
            }
            match bullet {
                _ if builder.parsed.is_export => stack::read_block(builder, ticket, at),
                Some(item) => _ = builder.task(ticket, at, item),
                None => builder.prose(at),
            }
        }
    }
    if !builder.parsed.is_export {
        builder.open_phase(ticket);
        if builder.ticket_mut(ticket).acceptance.is_empty() {
            let message =
                "this task has no `Acceptance:`; add a command that exits 0 once it is done";
            builder.report(Finding::warning(builder.parsed.lines[ticket].heading, message));
        }
    }
    Ok(())
}

/// Whether the block `at` ends with the label `Acceptance:`. If so, it reads the whole block.
fn acceptance_label(builder: &mut PlanBuilder, ticket: usize, at: usize) -> bool {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?i-u)[ *_]*acceptance( criteria| checks| tests)?[*_]*( ?:[*_]* *| *$)")
    });
    let (md, block) = (builder.md, &builder.md.blocks[at]);
    let (before, last) = match (&block.kind, md.source(block)) {
        // In an export, a heading is a phase, whatever its name.
        (Kind::Heading(heading), _) if !builder.parsed.is_export => (0..0, &*heading.raw),
        (Kind::Paragraph, [.., last]) => (block.lines.start..block.lines.end - 1, *last),
        _ => return false,
    };
    let Some(label) = LABEL.find(last) else { return false };
    let became = if before.is_empty() { Became::Field } else { Became::Detail };
    builder.append(Owner::Ticket(ticket), &md.prose(before));
    let inline = last[label.end()..].trim();
    if inline.is_empty() {
        builder.account(block.line(), became, Some(ticket));
    } else {
        acceptance::add(builder, ticket, inline, block.lines.end);
    }
    true
}

fn settings(builder: &mut PlanBuilder, ticket: usize, at: usize) -> Result<()> {
    let md = builder.md;
    let mut yaml = Mapping::parse(md, md.inside_fence(&md.blocks[at]))?;
    let parsed = &mut builder.parsed;
    parsed.findings.extend(yaml.syntax_error.take());
    let follows = yaml.text("follows_previous").is_some_and(|(flag, _)| flag == "true");
    if let Some((targets, line)) = yaml.list("depends_on") {
        let targets: Vec<_> =
            targets.iter().flat_map(|text| text.split(',')).filter_map(target).collect();
        let previous =
            || parsed.plan.tickets[..ticket].iter().rposition(|earlier| earlier.is_in_plan());
        // An export lists the default for other tools. If someone edits the list, it applies.
        if !follows || targets != Vec::from_iter(previous().map(|at| (at + 1).to_string())) {
            parsed.depends_on(ticket, targets, line);
        }
    }
    if let Some((globs, line)) = yaml.list("write_scope") {
        (parsed.plan.tickets[ticket].write_scope, parsed.lines[ticket].write_scope) = (globs, line);
    }
    if let Some((flag, line)) = yaml.text("milestone_end") {
        parsed.plan.tickets[ticket].milestone = parsed.flag("`milestone_end`", &flag, line);
    }
    if let Some((flag, line)) = yaml.text("approval") {
        parsed.plan.tickets[ticket].approval = approval(parsed.flag("`approval`", &flag, line));
    }
    if let Some((kind, line)) = yaml.text("kind") {
        parsed.plan.tickets[ticket].kind = parsed.word("kind", &kind, line).unwrap_or_default();
    }
    if let Some((on, line)) = yaml.text("stacks_on") {
        parsed.stacks_on(ticket, target(&on).filter(|on| on != "trunk"), line);
    }
    yaml.text("slug")
        .into_iter()
        .for_each(|(slug, line)| parsed.set_ticket_slug(ticket, &slug, line));
    parsed.plan.tickets[ticket].skills = yaml.list("skills").unwrap_or_default().0;
    parsed.findings.extend(yaml.misspelt(&KEYS));
    builder.mark_used(at);
    builder.keep_unread(&yaml, Owner::Ticket(ticket));
    Ok(())
}

/// The number in `3`, `Task 3` or `task-3`, or else the text, unless it names nothing.
fn target(text: &str) -> Option<String> {
    let (text, spaced) = (text.trim(), text.replace(['-', '_'], " "));
    let number = names::split_numbered("task", &spaced).map(|(number, _)| number);
    (!matches!(text, "" | "none" | "None")).then(|| number.unwrap_or(text).to_owned())
}
