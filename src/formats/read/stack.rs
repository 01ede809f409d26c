//! The `stack` format: what `plan render` and `plan export` write, and people then edit.

use std::ops::Range;

use super::draft::{Draft, Owner};
use super::{acceptance, sections, unread};
use crate::formats::field::{Field, field, is_dropped, labelled, last_field, single, values};
use crate::formats::markdown::inline::plain;
use crate::formats::markdown::{Block, Item, Markdown, split_checkbox};
use crate::formats::parsed::approval;
use crate::formats::shown::Fact;
use crate::formats::write::stack::BANNER;
use crate::formats::{Finding, names};
use crate::model::{PhaseStatus, TaskStatus, TicketStatus};

pub(super) fn recognises(md: &Markdown) -> bool {
    // Someone who edits the file may well delete the banner.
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

pub(super) fn read(draft: &mut Draft) {
    let md = draft.md;
    draft.parsed.complete = true;
    banner(md).into_iter().for_each(|at| draft.take(at));
    if let Some(lines) = md.front_matter.clone() {
        draft.append(Owner::Notes, &md.prose(lines));
    }
    let is_view = banner(md).is_some_and(|at| md.joined(&md.blocks[at]).contains("plan render`"));
    let mut retitled = None;
    if let Some((at, heading)) = md.title() {
        draft.take(at);
        if let Ok(slug) = heading.raw.parse() {
            (draft.parsed.plan.slug, draft.parsed.plan.title) = (slug, None);
            draft.parsed.show(md.blocks[at].line(), Fact::PlanSlug, "", &heading.raw);
        } else {
            retitled.clone_from(&draft.parsed.plan.title);
        }
        if let Some(block) = md.blocks.get(at + 1).filter(|block| block.is_paragraph()) {
            draft.parsed.plan.intent =
                names::or(lines_of(&md.joined_at_breaks(block)), &heading.raw);
            draft.take(at + 1);
        }
    }
    let tickets = sections::find(md, |heading| heading.level == 2);
    let opening = 0..tickets.first().and_then(|first| first.heading).unwrap_or(md.blocks.len());
    unread::warn(draft, opening.clone(), false, is_view);
    for at in opening.clone() {
        let block = &md.blocks[at];
        if field(block).is_some_and(|(field, value)| plan_field(draft, field, value, block.line()))
        {
            draft.take(at);
        }
    }
    // `stack` heads the file with the slug, so any other heading is an edit, and wins.
    if retitled.is_some() && retitled != draft.parsed.plan.title {
        draft.parsed.plan.title = retitled;
        if let Some((line, _)) = last_field(&md.blocks[opening], Field::Title) {
            let message = "the heading gives the title, so this `Title` is replaced by it";
            draft.report(Finding::warning(line, message));
        }
    }
    sections::read(draft, tickets, |draft, ticket, body| {
        unread::warn(draft, body.clone(), true, is_view);
        show_state(draft, ticket, body.clone());
        for at in body {
            let line = md.blocks[at].line();
            let known = |(field, value)| ticket_field(draft, ticket, field, value, line);
            if !field(&md.blocks[at]).is_some_and(known) {
                work(draft, ticket, at);
            }
        }
    });
}

fn show_state(draft: &mut Draft, ticket: usize, body: Range<usize>) {
    let (name, heading) =
        (draft.ticket_mut(ticket).name.clone(), draft.parsed.places[ticket].heading);
    for (fact, field, word) in [
        (Fact::Abandoned, Field::Status, "abandoned"),
        (Fact::TicketApproved, Field::Approval, "given"),
    ] {
        let (line, raw) =
            last_field(&draft.md.blocks[body.clone()], field).unwrap_or((heading, ""));
        draft.parsed.show(line, fact, &name, if raw.starts_with(word) { raw } else { "" });
    }
}

fn lines_of(raw: &[String]) -> String {
    raw.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n")
}

/// Whether a plan has such a field.
fn plan_field(draft: &mut Draft, field: Field, raw: &str, line: usize) -> bool {
    let parsed = &mut draft.parsed;
    match field {
        _ if raw.is_empty() => {}
        Field::Status => {}
        Field::Title => parsed.plan.title = Some(plain(raw)),
        Field::Type => parsed.plan.plan_type = parsed.word("type", &single(raw), line),
        Field::Source => parsed.plan.source = Some(plain(raw)),
        Field::Branch => parsed.set_branch(&single(raw), line),
        Field::Base => parsed.set_base(&single(raw), line),
        Field::ClosedDecision => parsed.plan.closed_decisions.push(plain(raw)),
        _ => return false,
    }
    true
}

/// Whether a ticket has such a field.
fn ticket_field(draft: &mut Draft, at: usize, field: Field, raw: &str, line: usize) -> bool {
    let parsed = &mut draft.parsed;
    match field {
        _ if raw.is_empty() => {}
        // What git and the lifecycle say never comes from a file.
        Field::Branch | Field::StacksOn => {}
        Field::Status if !is_dropped(raw) => {}
        Field::Status => parsed.plan.tickets[at].status = TicketStatus::Dropped,
        Field::Slug => parsed.set_ticket_slug(at, &single(raw), line),
        Field::Skills => parsed.plan.tickets[at].skills.extend(values(raw)),
        Field::On => parsed.stacks_on(at, (raw != "trunk").then(|| single(raw)), line),
        Field::DependsOn if matches!(raw, "nothing" | "none") => {
            parsed.depends_on(at, vec![], line)
        }
        Field::DependsOn => parsed.depends_on(at, values(raw), line),
        Field::WriteScope => {
            parsed.places[at].write_scope = line;
            parsed.plan.tickets[at].write_scope.extend(values(raw));
        }
        Field::Acceptance => acceptance::add(draft, at, raw, line),
        Field::ManualCheck => acceptance::add_manual(draft, at, raw),
        Field::Milestone => parsed.plan.tickets[at].milestone = parsed.flag("Milestone", raw, line),
        Field::Kind => {
            parsed.plan.tickets[at].kind =
                parsed.word("kind", &single(raw), line).unwrap_or_default();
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
pub(super) fn work(draft: &mut Draft, ticket: usize, at: usize) {
    let block = &draft.md.blocks[at];
    if let Some(heading) = block.heading().filter(|heading| heading.level == 3) {
        let (raw, commit) = split_commit(&heading.raw);
        let (raw, dropped) = names::unstrike(raw);
        let phase = draft.phase(ticket, plain(raw));
        phase.status = if dropped { PhaseStatus::Dropped } else { PhaseStatus::Active };
        let name = phase.name.clone();
        draft.parsed.show(block.line(), Fact::Commit, &name, commit);
    } else if let Some((label, _)) =
        labelled(block).filter(|_| draft.owner == Owner::Ticket(ticket))
    {
        let message =
            format!("a ticket has no field `{label}`, so it is kept as detail; check its spelling");
        draft.report(Finding::warning(block.line(), message));
        draft.prose(at);
    } else if let Some(item) = block.item().and_then(|item| task(item, block.depth)) {
        let text = draft.task(ticket, at, &item).text.clone();
        let approved = item.raw.contains(" [approved]") && !text.contains("[approved]");
        draft.parsed.show(
            block.line(),
            Fact::TaskApproved,
            &text,
            if approved { "yes" } else { "" },
        );
    } else {
        draft.prose(at);
    }
}

/// A phase's heading as its name and its commit, which is empty if it has none.
fn split_commit(raw: &str) -> (&str, &str) {
    let split = raw.strip_suffix(']').and_then(|rest| rest.rsplit_once(" ["));
    let is_commit = |id: &str| id.len() == 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    split.filter(|(_, id)| is_commit(id)).unwrap_or((raw, ""))
}

/// The task that `item` is. A nested bullet with no checkbox is detail.
fn task(item: &Item, depth: usize) -> Option<Item> {
    let (raw, struck) = names::unstrike(&item.raw);
    let (status, raw) = match split_checkbox(raw) {
        // Struck with its checkbox, it belongs to something dropped.
        Some((status, raw)) if struck => (status, raw.trim_start()),
        _ if struck => (TaskStatus::Dropped, raw),
        _ => (item.checkbox.or((depth == 0).then_some(TaskStatus::Pending))?, raw),
    };
    let task = Item { raw: raw.to_owned(), checkbox: Some(status), ..*item };
    (!raw.is_empty()).then_some(task)
}
