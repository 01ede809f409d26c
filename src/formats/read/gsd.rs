//! A GSD plan: one ticket, with a phase for each `<task>`.

use std::sync::LazyLock;

use regex::Regex;

use super::builder::PlanBuilder;
use super::tags::{self, Element};
use super::yaml::Mapping;
use crate::error::Result;
use crate::formats::checks::{criterion, verification};
use crate::formats::markdown::{Markdown, inline};
use crate::formats::names::{self, id_key};
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;
use crate::formats::ticks::Tick;
use crate::formats::{limits, pattern};
use crate::model::{Approval, Check, TaskStatus};

pub(super) fn recognises(md: &Markdown) -> bool {
    let opens = |tag: &str| md.lines.iter().any(|line| line.trim_start().starts_with(tag));
    let has_work = opens("<task ") || opens("<task>") || opens("<feature>");
    has_work && (md.has_front_key("phase") || md.lines.contains(&"<objective>"))
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    let mut front = Mapping::front_matter(md)?;
    let body = md.body();
    let objective = tags::children(body).find(|it| it.name == "objective");
    let name = objective.map(|it| {
        let text = inline::plain(it.inside.trim().lines().next().unwrap_or_default());
        (
            names::headline(text.trim_end_matches(['.', ':'])),
            md.lines_of(it.inside.trim()).start + 1,
        )
    });
    let ticket = builder.file_ticket(name);
    if let Some((globs, line)) =
        front.list("files_modified").or_else(|| front.list("files-modified"))
    {
        builder.ticket_mut(ticket).write_scope = globs;
        builder.parsed.lines[ticket].write_scope = line;
    }
    link(builder, &mut front, ticket);
    read_elements(builder, body, Owner::Ticket(ticket))?;
    builder.keep_unread(&front, Owner::Ticket(ticket));
    builder.parsed.end_record(ticket, TaskStatus::Pending);
    // GSD never edits a plan. It is done once its summary exists.
    let stem = builder.file_name.and_then(|name| name.strip_suffix("PLAN.md"));
    builder.parsed.mark(
        builder.parsed.task_ids(ticket),
        stem.map(|it| Tick::File(format!("{it}SUMMARY.md"))),
    );
    Ok(())
}

/// A plan's id is `PHASE-PLAN`, and within a phase `PLAN` is enough.
fn link(builder: &mut PlanBuilder, front: &mut Mapping, ticket: usize) {
    static ID: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[A-Z]?[0-9][0-9A-Z.]*-[0-9A-Z]+[a-z]?(-|$)"));
    let whole = |text: &str| ID.find(text).map(|it| it.as_str().trim_end_matches('-').to_owned());
    let phase = front.peek("phase").split('-').next().unwrap_or_default().to_owned();
    let key = |id: &str| id_key(&whole(id).unwrap_or_else(|| format!("{phase}-{id}")));
    let own = builder.file_name.and_then(whole).unwrap_or_else(|| front.peek("plan"));
    builder.parsed.set_id(ticket, &key(&own));
    builder.parsed.stages.push((ticket, id_key(&phase)));
    let (targets, line) = front.list("depends_on").unwrap_or((Vec::new(), 1));
    builder.parsed.waits_for(ticket, targets, line, key);
}

/// Reads the plan's body, or the inside of one of its elements.
fn read_elements(builder: &mut PlanBuilder, text: &str, owner: Owner) -> Result<()> {
    let (ticket, is_top) = (owner.ticket().unwrap_or_default(), matches!(owner, Owner::Ticket(_)));
    for element in tags::children(text) {
        let lines = builder.md.lines_of(element.whole.trim());
        match element.name {
            "tasks" if is_top && !element.inside.contains("<tasks") => {
                account_tags(builder, element, ticket);
                read_elements(builder, element.inside, owner)?;
            }
            "task" | "feature" if is_top => read_task(builder, ticket, element)?,
            "name" if !is_top => {
                builder.parsed.account(lines, Became::Phase, Some(ticket), element.inside)
            }
            "verify" | "verification" | "success_criteria" | "done" | "acceptance_criteria" => {
                builder.parsed.account(lines, Became::Check, Some(ticket), element.whole);
                builder.parsed.add_checks(ticket, checks(element));
            }
            _ if element.whole.trim().is_empty() => {}
            name => {
                builder.parsed.account(lines, Became::Detail, Some(ticket), element.whole);
                let text = tags::dedent(element.inside);
                let gap = if text.contains('\n') { "\n\n" } else { " " };
                let is_plain = matches!(name, "" | "objective" | "action");
                builder.append(
                    owner,
                    &if is_plain { text } else { format!("**{name}:**{gap}{text}") },
                );
            }
        }
    }
    Ok(())
}

fn account_tags(builder: &mut PlanBuilder, element: Element, ticket: usize) {
    let lines = builder.md.lines_of(element.whole.trim());
    for line in [lines.start, lines.end - 1] {
        builder.parsed.account(line..line + 1, Became::Field, Some(ticket), builder.md.lines[line]);
    }
}

fn read_task(builder: &mut PlanBuilder, ticket: usize, task: Element) -> Result<()> {
    limits::items(builder.ticket_mut(ticket).phases.len())?;
    account_tags(builder, task, ticket);
    let child = |name: &&str| tags::children(task.inside).find(|it| it.name == *name);
    let name = ["name", "decision", "what-built", "action"].iter().find_map(child);
    let name = names::on_one_line(name.map_or("", |it| it.inside));
    let (phase, _) =
        builder.parsed.add_step(ticket, names::without_number(&name), TaskStatus::Pending);
    // A checkpoint is where GSD stops for a person.
    if task.attributes.contains("checkpoint") {
        let tasks =
            builder.ticket_mut(ticket).phases.last_mut().into_iter().flat_map(|it| &mut it.tasks);
        tasks.for_each(|task| task.approval = Approval::Required);
    }
    read_elements(builder, task.inside, phase)
}

/// `<automated>` has a command. Anything else has a criterion in each line or list item.
fn checks(element: Element) -> Vec<Check> {
    let of_part = |part: Element| {
        let text = part.inside.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
        let command = tags::dedent(&text);
        if part.name == "automated"
            && !command.is_empty()
            && !command.starts_with("MISSING")
            && !command.starts_with('`')
        {
            return vec![Check::Command { command, prints: None }];
        }
        let read = if element.name.starts_with("verif") { verification } else { criterion };
        let lines =
            text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with("```"));
        lines.flat_map(|line| read(names::list_item(line).unwrap_or(line))).collect()
    };
    tags::children(element.inside).flat_map(of_part).collect()
}
