//! A change to a plan as data: the columns that differ, before and after.
//!
//! So the journal can replay it, and undo can reverse it while leaving other columns alone.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::failure::damaged;
use crate::error::Result;
use crate::model::{Phase, Plan, Task, Ticket, TicketId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Table {
    Plans,
    Tickets,
    Phases,
    Tasks,
}

/// By column. The names are borrowed, because copying them for each row slows a large import.
pub(super) type Values<'a> = BTreeMap<&'a str, Value>;

macro_rules! row {
    ($($column:literal: $value:expr,)+) => {
        Values::from([$(($column, json!($value))),+])
    };
}

/// Some columns of a row. It is kept as JSON text, which takes a tenth of the memory of a map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Row(Box<RawValue>);

impl Row {
    pub fn new(values: &Values) -> Self {
        Self(serde_json::value::to_raw_value(values).unwrap_or_default())
    }

    pub fn values(&self) -> Result<Values<'_>> {
        serde_json::from_str(self.0.get()).map_err(|cause| damaged(&cause))
    }
}

/// What happens to one row. `None` is a row that does not exist.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RowEdit {
    pub(super) table: Table,
    pub(super) id: String,
    pub(super) before: Option<Row>,
    pub(super) after: Option<Row>,
}

impl RowEdit {
    pub fn reversed(self) -> Self {
        Self { before: self.after, after: self.before, ..self }
    }

    /// Removes the columns that record a push, because undo cannot reverse a push.
    pub fn drop_push_columns(&mut self) -> Result<()> {
        for row in [&mut self.before, &mut self.after].into_iter().flatten() {
            let mut values = row.values()?;
            values.retain(|column, _| !column.starts_with("pushed_"));
            *row = Row::new(&values);
        }
        Ok(())
    }

    /// Leaves out a new row's values. Undo only deletes it, and reads them first for a redo.
    pub fn shorten_for_history(&mut self) {
        if self.before.is_none() {
            self.after = Some(Row::new(&Values::new()));
        }
    }
}

/// The edits that turn `before` into `after`. Items are dropped, never deleted, so none is a deletion.
pub(crate) fn diff(before: Option<&Plan>, after: &Plan) -> Vec<RowEdit> {
    let pairs = before.iter().flat_map(|plan| &plan.tickets).zip(&after.tickets);
    let same: HashSet<TicketId> =
        pairs.filter(|(old, new)| old == new).map(|(old, _)| old.id).collect();
    let (mut old_rows, mut edits) = (HashMap::new(), Vec::new());
    if let Some(before) = before {
        each_row(before, &same, |table, id, row| drop(old_rows.insert((table, id), row)));
    }
    each_row(after, &same, |table, id, mut new| {
        let key = (table, id);
        let mut old = old_rows.remove(&key);
        match &mut old {
            Some(old) => {
                new.retain(|column, value| old.get(column) != Some(value));
                old.retain(|column, _| new.contains_key(column));
            }
            None => new.retain(|_, value| !value.is_null()),
        }
        if !new.is_empty() {
            let (before, after) = (old.as_ref().map(Row::new), Some(Row::new(&new)));
            edits.push(RowEdit { table, id: key.1, before, after });
        }
    });
    edits
}

fn each_row(
    plan: &Plan,
    skip: &HashSet<TicketId>,
    mut visit: impl FnMut(Table, String, Values<'static>),
) {
    visit(Table::Plans, plan.id.to_string(), plan_row(plan));
    for (ticket, position) in
        plan.tickets.iter().zip(1..).filter(|(ticket, _)| !skip.contains(&ticket.id))
    {
        visit(Table::Tickets, ticket.id.to_string(), ticket_row(plan, ticket, position));
        for (phase, position) in ticket.phases.iter().zip(1..) {
            visit(Table::Phases, phase.id.to_string(), phase_row(ticket, phase, position));
            for (task, position) in phase.tasks.iter().zip(1..) {
                visit(Table::Tasks, task.id.to_string(), task_row(phase, task, position));
            }
        }
    }
}

fn plan_row(plan: &Plan) -> Values<'static> {
    row! {
        "slug": plan.slug,
        "title": plan.title,
        "intent": plan.intent,
        "status": plan.status,
        "branch": plan.branch,
        "base_ref": plan.base_ref,
        "base_branch": plan.base_branch,
        "base_sha": plan.base_sha,
        "source": plan.source,
        "type": plan.plan_type,
        "closed_decisions": plan.closed_decisions,
        "notes": plan.notes,
        "imported_from": plan.imported_from,
        "chosen": plan.chosen,
        "needs_accept": plan.needs_accept,
        "shared": plan.shared,
        "implicit": plan.implicit,
        "created_at": plan.created_at,
        "updated_at": plan.updated_at,
    }
}

fn ticket_row(plan: &Plan, ticket: &Ticket, position: u32) -> Values<'static> {
    let tracked = ticket.tracked.as_ref();
    row! {
        "plan_id": plan.id,
        "position": position,
        "slug": ticket.slug,
        "name": ticket.name,
        "detail": ticket.detail,
        "status": ticket.status,
        "merged": ticket.merged,
        "skills": ticket.skills,
        // As JSON text even where the value is a plain string.
        "stacks_on": json!(ticket.on).to_string(),
        "depends_on": ticket.depends_on,
        "write_scope": ticket.write_scope,
        "acceptance": ticket.acceptance,
        "milestone": ticket.milestone,
        "kind": ticket.kind,
        "approval": ticket.approval,
        "branch": ticket.branch(),
        "base_sha": tracked.map(|tracked| tracked.base),
        "tip_sha": tracked.map(|tracked| tracked.tip),
        "pushed_base_sha": ticket.pushed.map(|span| span.base),
        "pushed_tip_sha": ticket.pushed.map(|span| span.tip),
        "landed_at_sha": ticket.landed.map(|landed| landed.at),
        "landed_tip_sha": ticket.landed.and_then(|landed| landed.tip),
        "started_at": ticket.started_at,
        "pushed_at": ticket.pushed_at,
        "pushed_as": ticket.pushed_as,
        "frozen": ticket.frozen,
        "status_changed_at": ticket.status_changed_at,
    }
}

fn phase_row(ticket: &Ticket, phase: &Phase, position: u32) -> Values<'static> {
    let commit = phase.commit.as_ref();
    row! {
        "ticket_id": ticket.id,
        "position": position,
        "name": phase.name,
        "detail": phase.detail,
        "status": phase.status,
        "commit_sha": commit.map(|commit| commit.id),
        "commit_link": commit.map(|commit| commit.link),
        "commit_author_time": commit.map(|commit| commit.author_time),
        "commit_subject": commit.map(|commit| &commit.subject),
    }
}

fn task_row(phase: &Phase, task: &Task, position: u32) -> Values<'static> {
    row! {
        "phase_id": phase.id,
        "position": position,
        "text": task.text,
        "detail": task.detail,
        "status": task.status,
        "parallel": task.parallel,
        "optional": task.optional,
        "depth": task.depth,
        "approval": task.approval,
    }
}
