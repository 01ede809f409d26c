//! A Cursor plan: one ticket, with `todos` in its front matter or, in older files, a `To-dos` list.

use std::collections::HashMap;

use super::builder::PlanBuilder;
use super::yaml::Mapping;
use crate::error::Result;
use crate::formats::markdown::{Heading, Markdown};
use crate::formats::order::by_dependencies;
use crate::formats::parsed::Owner;
use crate::formats::parts::Became;
use crate::formats::{limits, names};
use crate::model::TaskStatus;

pub(super) fn recognises(md: &Markdown) -> bool {
    md.has_front_key("todos") || md.headings().last().is_some_and(|(_, it)| is_todos(it))
}

fn is_todos(heading: &Heading) -> bool {
    heading.level == 3 && heading.raw == "To-dos"
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    let mut front = Mapping::front_matter(md)?;
    let ticket = builder.file_ticket(front.text("name"));
    if let Some((overview, _)) = front.text("overview") {
        builder.parsed.plan.intent = overview;
    }
    let (mut todos, mut groups) = (front.items("todos")?, front.items("phases")?);
    for group in &mut groups {
        todos.extend(group.items("todos")?);
        builder.keep_unread(group, Owner::Ticket(ticket));
    }
    limits::items(todos.len())?;
    let links =
        Vec::from_iter(todos.iter().map(|todo| (todo.peek("id"), todo.peek_list("dependencies"))));
    // A project lists a todo twice: at the top, and in its phase.
    let mut known = HashMap::new();
    for at in by_dependencies(&links, |it| it.0.clone(), |it| it.1.clone()) {
        let (todo, id) = (&mut todos[at], &links[at].0);
        let (text, line) = todo.text("content").unwrap_or((id.clone(), todo.line()));
        let (status, tick) = todo.status("completed");
        builder.parsed.account(line - 1..line, Became::Phase, Some(ticket), &text);
        let key = (names::or_fallback(id.clone(), &at.to_string()), text.clone());
        let (phase, task) =
            *known.entry(key).or_insert_with(|| builder.parsed.add_step(ticket, &text, status));
        builder.parsed.mark(vec![task], tick);
        builder.keep_unread(todo, phase);
    }
    let listed = md
        .headings()
        .find(|(_, it)| is_todos(it))
        .map_or(0..md.blocks.len(), |(at, _)| md.section(at));
    for (at, block) in md.blocks.iter().enumerate() {
        match block.checkbox().filter(|_| todos.is_empty() && listed.contains(&at)) {
            Some(item) => {
                if block.depth == 0 {
                    builder.phase_at(ticket, names::headline(&item.text()), block.line());
                }
                builder.task(ticket, at, item);
            }
            None => {
                builder.owner = Owner::Ticket(ticket);
                builder.prose(at);
            }
        }
    }
    builder.keep_unread(&front, Owner::Ticket(ticket));
    if builder.ticket_mut(ticket).phases.is_empty() {
        builder.parsed.doubt("the plan has no todos, so all of it is one task");
    }
    builder.parsed.end_record(ticket, TaskStatus::Pending);
    Ok(())
}
