//! The `stack` format: what `plan render` and `plan export` write, and people then edit.

use std::ops::Range;

use super::builder::PlanBuilder;
use super::{acceptance, ignored_fields, sections};
use crate::error::Result;
use crate::formats::field::{
    Field, field, is_dropped, last_field, single_value, split_label, values,
};
use crate::formats::markdown::inline::{plain, split_code};
use crate::formats::markdown::{Block, Item, Markdown, split_checkbox};
use crate::formats::parsed::{Owner, approval};
use crate::formats::parts::Became;
use crate::formats::read_only::ReadOnlyField;
use crate::formats::write::stack::BANNER;
use crate::formats::{Finding, names};
use crate::model::{PhaseStatus, TaskStatus, TicketStatus};

pub(super) fn recognises(md: &Markdown) -> bool {
    // Someone who edits the file may delete the banner.
    let opens_with_slug = |pair: &[Block]| {
        pair[0].heading().is_some_and(|heading| heading.level == 2)
            && matches!(field(&pair[1]), Some((Field::Slug, _)))
    };
    banner(md).is_some() || md.blocks.windows(2).any(opens_with_slug)
}

fn banner(md: &Markdown) -> Option<usize> {
    let is_banner = |block| md.source(block).first().is_some_and(|line| line.starts_with(BANNER));
    md.blocks.iter().take_while(|block| block.heading().is_none()).position(is_banner)
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    builder.parsed.is_export = true;
    if let Some(at) = banner(md) {
        builder.mark_used(at);
        let Range { start, end } = md.blocks[at].lines;
        builder.append(Owner::Notes, &md.prose(start + 1..end));
    }
    if let Some(lines) = md.front_matter.clone() {
        builder.parsed.account(lines.clone(), Became::Notes, None, md.lines[lines.start]);
        builder.append(Owner::Notes, &md.prose(lines));
    }
    let is_view = banner(md).is_some_and(|at| md.joined(&md.blocks[at]).contains("plan render`"));
    let mut retitled = None;
    if let Some((at, heading)) = md.title() {
        builder.mark_used(at);
        if let Ok(slug) = heading.raw.parse() {
            (builder.parsed.plan.slug, builder.parsed.plan.title) = (slug, None);
            builder.parsed.record_read_only(
                md.blocks[at].line(),
                ReadOnlyField::PlanSlug,
                "",
                &heading.raw,
            );
        } else {
            retitled.clone_from(&builder.parsed.plan.title);
        }
        if let Some(block) = md.blocks.get(at + 1).filter(|block| block.is_paragraph()) {
            builder.parsed.plan.intent =
                names::or_fallback(lines_of(&md.joined_at_breaks(block)), &heading.raw);
            builder.mark_used(at + 1);
        }
    }
    let tickets = sections::find(md, |heading| heading.level == 2);
    let opening = 0..tickets.first().and_then(|first| first.heading).unwrap_or(md.blocks.len());
    ignored_fields::warn(builder, opening.clone(), false, is_view);
    for at in opening.clone() {
        let block = &md.blocks[at];
        if field(block)
            .is_some_and(|(field, value)| plan_field(builder, field, value, block.line()))
        {
            builder.mark_used(at);
        }
    }
    // `stack` writes the slug as the heading, so any other heading is a new title.
    if retitled.is_some() && retitled != builder.parsed.plan.title {
        builder.parsed.plan.title = retitled;
        if let Some((line, _)) = last_field(&md.blocks[opening], Field::Title) {
            let message = "the heading gives the title, so this `Title` is replaced by it";
            builder.report(Finding::warning(line, message));
        }
    }
    sections::read(builder, tickets, |builder, ticket, body| {
        ignored_fields::warn(builder, body.clone(), true, is_view);
        record_status(builder, ticket, body.clone());
        for at in body {
            let line = md.blocks[at].line();

            match field(&md.blocks[at])
                .filter(|&(field, value)| ticket_field(builder, ticket, field, value, line))
            {
                Some((Field::Acceptance | Field::ManualCheck, value)) if !value.is_empty() => {}
                Some(_) => builder.mark_used(at),
                None => read_block(builder, ticket, at),
            }
        }
    });
    Ok(())
}

fn record_status(builder: &mut PlanBuilder, ticket: usize, body: Range<usize>) {
    let (name, heading) =
        (builder.ticket_mut(ticket).name.clone(), builder.parsed.lines[ticket].heading);
    for (kind, field, word) in [
        (ReadOnlyField::Abandoned, Field::Status, "abandoned"),
        (ReadOnlyField::TicketApproved, Field::Approval, "given"),
    ] {
        let (line, raw) =
            last_field(&builder.md.blocks[body.clone()], field).unwrap_or((heading, ""));
        builder.parsed.record_read_only(
            line,
            kind,
            &name,
            if raw.starts_with(word) { raw } else { "" },
        );
    }
}

/// Any words after a field's one value.
fn remark(raw: &str) -> &str {
    split_code(raw)
        .map(|(_, rest)| rest.trim())
        .filter(|rest| rest.contains(char::is_alphanumeric))
        .unwrap_or_default()
}

fn lines_of(raw: &[String]) -> String {
    raw.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}

/// Sets the plan's field. Returns false if a plan has no such field.
fn plan_field(builder: &mut PlanBuilder, field: Field, raw: &str, line: usize) -> bool {
    let parsed = &mut builder.parsed;
    if matches!(field, Field::Type | Field::Branch | Field::Base) {
        parsed.append(Owner::Notes, remark(raw));
    }
    match field {
        _ if raw.is_empty() => {}
        Field::Status => {}
        Field::Title => parsed.plan.title = Some(plain(raw)),
        Field::Type => parsed.plan.plan_type = parsed.word("type", &single_value(raw), line),
        Field::Source => parsed.plan.source = Some(plain(raw)),
        Field::Branch => parsed.set_branch(&single_value(raw), line),
        Field::Base => parsed.set_base(&single_value(raw), line),
        Field::ClosedDecision => parsed.plan.closed_decisions.push(plain(raw)),
        _ => return false,
    }
    true
}

/// Sets the ticket's field. Returns false if a ticket has no such field.
fn ticket_field(
    builder: &mut PlanBuilder,
    at: usize,
    field: Field,
    raw: &str,
    line: usize,
) -> bool {
    let parsed = &mut builder.parsed;
    if matches!(field, Field::Slug | Field::On | Field::Kind) {
        parsed.append(Owner::Ticket(at), remark(raw));
    }
    match field {
        _ if raw.is_empty() => {}
        // A file cannot set branches or statuses.
        Field::Branch | Field::StacksOn => {}
        Field::Status if !is_dropped(raw) => {}
        Field::Status => parsed.plan.tickets[at].status = TicketStatus::Dropped,
        Field::Slug => parsed.set_ticket_slug(at, &single_value(raw), line),
        Field::Skills => parsed.plan.tickets[at].skills.extend(values(raw)),
        Field::On => parsed.stacks_on(at, (raw != "trunk").then(|| single_value(raw)), line),
        Field::DependsOn if matches!(raw, "nothing" | "none") => {
            parsed.depends_on(at, vec![], line)
        }
        Field::DependsOn => parsed.depends_on(at, values(raw), line),
        Field::WriteScope => {
            parsed.lines[at].write_scope = line;
            parsed.plan.tickets[at].write_scope.extend(values(raw));
        }
        Field::Acceptance => acceptance::add(builder, at, raw, line),
        Field::ManualCheck => acceptance::add_manual(builder, at, raw, line),
        Field::Milestone => parsed.plan.tickets[at].milestone = parsed.flag("Milestone", raw, line),
        Field::Kind => {
            parsed.plan.tickets[at].kind =
                parsed.word("kind", &single_value(raw), line).unwrap_or_default();
        }
        Field::Approval => {
            let required = raw.starts_with("given") || parsed.flag("Approval", raw, line);
            parsed.plan.tickets[at].approval = approval(required);
        }
        _ => return false,
    }
    true
}

/// Reads the block `at` as a phase, a task or detail. The `tasks` export writes these the same way.
pub(super) fn read_block(builder: &mut PlanBuilder, ticket: usize, at: usize) {
    let block = &builder.md.blocks[at];
    if let Some(heading) = block.heading().filter(|heading| heading.level == 3) {
        let (raw, commit) = split_commit(&heading.raw);
        let (raw, dropped) = names::split_strikethrough(raw);
        let phase = builder.phase_at(ticket, plain(raw), block.line());
        phase.status = if dropped { PhaseStatus::Dropped } else { PhaseStatus::Active };
        let (id, name) = (phase.id, phase.name.clone());
        builder.parsed.commits.extend((!commit.is_empty()).then(|| (id, commit.to_owned())));
        builder.parsed.record_read_only(block.line(), ReadOnlyField::Commit, &name, commit);
    } else if let Some((label, _)) =
        split_label(block).filter(|_| builder.owner == Owner::Ticket(ticket))
    {
        let message =
            format!("a ticket has no field `{label}`, so it is kept as detail; check its spelling");
        builder.report(Finding::warning(block.line(), message));
        builder.prose(at);
    } else if let Some(item) = block.item().and_then(|item| task(item, block.depth)) {
        let text = builder.task(ticket, at, &item).text.clone();
        let approved = item.raw.contains(" [approved]") && !text.contains("[approved]");
        let value = if approved { "yes" } else { "" };
        builder.parsed.record_read_only(block.line(), ReadOnlyField::TaskApproved, &text, value);
    } else {
        builder.prose(at);
    }
}

/// A phase's heading as its name and its commit, which is empty if it has none.
fn split_commit(raw: &str) -> (&str, &str) {
    let split = raw.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["));
    let is_commit = |id: &str| id.len() == 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    split.filter(|(_, id)| is_commit(id)).unwrap_or((raw, ""))
}

/// `item` as a task. A nested bullet with no checkbox is detail.
fn task(item: &Item, depth: usize) -> Option<Item> {
    let (raw, struck) = names::split_strikethrough(&item.raw);
    let (status, raw) = match split_checkbox(raw) {
        // A struck-through checkbox means that its phase or ticket is dropped, not the task.
        Some((status, raw)) if struck => (status, raw.trim_start()),
        _ if struck => (TaskStatus::Dropped, raw),
        _ => (item.checkbox.or((depth == 0).then_some(TaskStatus::Pending))?, raw),
    };
    let task = Item { raw: raw.to_owned(), checkbox: Some(status), ..item.clone() };
    (!raw.is_empty()).then_some(task)
}
