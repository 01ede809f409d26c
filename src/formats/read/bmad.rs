//! A BMAD story: one ticket, whose outermost checkboxes are phases and whose nested ones are tasks.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::builder::PlanBuilder;
use super::outline::is_task;
use super::yaml::Mapping;
use super::{criteria, sections};
use crate::error::Result;
use crate::formats::markdown::{Heading, Item, Markdown, inline};
use crate::formats::names::{headline, section_name, split_numbered, without_number};
use crate::formats::parsed::Owner;
use crate::formats::pattern;
use crate::formats::ticks::Tick;
use crate::model::TaskStatus;

pub(super) fn recognises(md: &Markdown) -> bool {
    let is_story = md.title().is_some_and(|(_, it)| split_numbered("story", &it.raw).is_some());
    let mut lists = md.headings().filter(|(_, it)| is_task_list(it));
    lists.next().is_some_and(|(_, it)| is_story || section_name(&it.raw).contains("subtasks"))
        && lists.next().is_none()
}

fn is_task_list(heading: &Heading) -> bool {
    matches!(&*section_name(&heading.raw), "tasks" | "tasks subtasks" | "tasks and subtasks")
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    let ticket = builder.file_ticket(None);
    builder.keep_unread(&Mapping::front_matter(md)?, Owner::Ticket(ticket));
    criteria::read(builder, ticket, &["acceptance criteria"]);
    let heading = md.headings().find(|(_, it)| is_task_list(it)).map(|(at, _)| at);
    let list = heading.map_or(0..0, |at| md.section(at));
    heading.into_iter().for_each(|at| builder.mark_used(at));
    (0..list.start).for_each(|at| builder.prose(at));
    let blocks = Vec::from_iter(list.clone());
    for part in blocks.chunk_by(|_, &next| md.blocks[next].heading().is_none()) {
        read_part(builder, ticket, part[0]..part[0] + part.len());
    }
    builder.enter(Owner::Ticket(ticket));
    (list.end..md.blocks.len()).for_each(|at| builder.prose(at));
    builder.parsed.end_record(ticket, TaskStatus::Pending);
    builder.parsed.mark(builder.parsed.task_ids(ticket), status_tick(md));
    Ok(())
}

/// Reads the list, or one of its subsections. A `Task N` heading is a phase.
fn read_part(builder: &mut PlanBuilder, ticket: usize, part: Range<usize>) {
    let md = builder.md;
    let steps = sections::Steps::within(md, part.clone());
    let first = &md.blocks[part.start];
    if let Some(heading) = first.heading().filter(|it| is_task(it)) {
        open_phase(builder, ticket, &heading.raw, first.line());
        return part.skip(1).for_each(|at| steps.read(builder, ticket, at));
    }
    let blocks = Vec::from_iter(part);
    for group in blocks.chunk_by(|_, &next| md.blocks[next].depth > 0) {
        let block = &md.blocks[group[0]];
        let Some(item) = steps.get(block) else {
            builder.enter(Owner::Ticket(ticket));
            group.iter().for_each(|&at| builder.prose(at));
            continue;
        };
        let is_cut = open_phase(builder, ticket, &item.raw, block.line());
        let has_subtasks = group[1..].iter().any(|&at| steps.get(&md.blocks[at]).is_some());
        if has_subtasks && is_cut {
            builder.append(builder.owner, &item.text());
        }
        group[usize::from(has_subtasks)..].iter().for_each(|&at| steps.read(builder, ticket, at));
        if has_subtasks {
            mark_parent(builder, ticket, item, block.line());
        }
    }
}

/// A task is ticked once its subtasks are, and its own tick covers them.
fn mark_parent(builder: &mut PlanBuilder, ticket: usize, item: &Item, line: usize) {
    let tasks =
        builder.ticket_mut(ticket).phases.last_mut().into_iter().flat_map(|it| &mut it.tasks);
    let mut ids = Vec::new();
    for task in tasks {
        ids.push(task.id);
        if item.checkbox == Some(TaskStatus::Done) {
            task.status = TaskStatus::Done;
        }
    }
    builder.parsed.mark(ids, item.checkbox.and(builder.md.checkbox_tick(line)));
}

/// Returns whether the phase's name is only the start of `raw`.
fn open_phase(builder: &mut PlanBuilder, ticket: usize, raw: &str, line: usize) -> bool {
    static CRITERIA: LazyLock<Regex> = LazyLock::new(|| pattern(r" *\(ACs?[: #0-9][^()]*\)"));
    let text = inline::plain(raw);
    let bare = CRITERIA.replace(&text, "");
    let name = headline(without_number(&bare));
    let is_cut = name != without_number(&bare);
    let criteria = CRITERIA.find(&text).map_or("", |it| it.as_str().trim());
    builder.phase_at(ticket, name, line).detail = criteria.into();
    if is_cut && builder.md.lines[line - 1].starts_with('#') {
        builder.append(builder.owner, &text);
    }
    is_cut
}

/// A developer leaves a story for review, and only its reviewer makes it done.
fn status_tick(md: &Markdown) -> Option<Tick> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?im-u)^(?:#+ |\*\*)?status[*: \n]+(draft(?:ed)?|approved|backlog|ready[ -]for[ -]dev|in[ -]?progress)[* ]*$",
        )
    });
    let found = STATUS.captures(md.text)?.get(1)?;
    let is_lower = !found.as_str().contains(char::is_uppercase);
    Some(Tick::replace(
        md.text,
        found.range(),
        if is_lower { "review" } else { "Ready for Review" },
    ))
}
