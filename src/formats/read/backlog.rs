//! A Backlog.md task: one ticket, with its state and dependencies in the front matter.

use super::builder::PlanBuilder;
use super::criteria;
use super::yaml::Mapping;
use crate::error::Result;
use crate::formats::markdown::{Item, Kind, Markdown};
use crate::formats::names::{id_key, without_criterion_number};
use crate::formats::parsed::Owner;

pub(super) fn recognises(md: &Markdown) -> bool {
    let has = |key: &&str| md.has_front_key(key);
    ["id", "title", "status"].iter().all(has)
        && ["dependencies", "created_date", "assignee"].iter().any(has)
}

/// `TASK-007`, `task-7` and `7` are one task.
fn number(id: &str) -> String {
    id_key(id.rsplit('-').next().unwrap_or(id))
}

pub(super) fn read(builder: &mut PlanBuilder) -> Result<()> {
    let md = builder.md;
    let mut front = Mapping::front_matter(md)?;
    let ticket = builder.file_ticket(front.text("title"));
    builder.parsed.set_id(ticket, &number(&front.peek("id")));
    let (targets, line) = front.list("dependencies").unwrap_or((Vec::new(), 1));
    builder.parsed.waits_for(ticket, targets, line, number);
    for (at, block) in md.blocks.iter().enumerate() {
        let text = || md.joined(block);
        if matches!(block.kind, Kind::Other) && text().split_inclusive("-->").all(is_marker) {
            builder.mark_used(at);
        }
    }
    // A criterion is a check, and a task too, because the planner ticks it.
    let ticked = criteria::section(md, &["acceptance criteria"]).unwrap_or_default();
    criteria::read(builder, ticket, &["acceptance criteria"]);
    criteria::read(builder, ticket, &["definition of done"]);
    for (at, block) in md.blocks.iter().enumerate() {
        match block.checkbox().filter(|_| ticked.contains(&at)) {
            Some(item) => {
                let raw = without_criterion_number(&item.raw).to_owned();
                builder.task(ticket, at, &Item { raw, ..item.clone() });
            }
            None => builder.prose(at),
        }
    }
    let (status, tick) = front.status("Done");
    builder.parsed.end_record(ticket, status);
    builder.parsed.mark(builder.parsed.task_ids(ticket), tick);
    builder.keep_unread(&front, Owner::Ticket(ticket));
    Ok(())
}

fn is_marker(comment: &str) -> bool {
    let name = comment.trim().strip_prefix("<!-- ").and_then(|it| it.strip_suffix(" -->"));
    name.is_some_and(|it| !it.contains(' ') && (it.ends_with(":BEGIN") || it.ends_with(":END")))
}
