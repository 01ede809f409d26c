//! The difference between a plan and its update, a short line for each thing that changed.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::entry::{self, Entry};
use crate::formats::markdown::inline::is_unsafe;
use crate::model::text::one_line;
use crate::model::{Phase, PhaseAt, Plan, Task, TaskAt, Ticket};

/// The names of the fields in which `$old` and `$new` differ.
macro_rules! differing {
    ($old:expr, $new:expr, $($field:ident $name:literal),+) => {
        [$(($old.$field != $new.$field).then(|| $name.to_owned())),+].into_iter().flatten().collect::<Vec<_>>()
    };
}

/// The names of an item's own fields that changed, and the lines for the items inside it.
type Differences = (Vec<String>, Vec<String>);

/// Positions are those in `new`.
pub(super) fn list(old: &Plan, new: &Plan) -> Vec<String> {
    let own = differing!(
        old, new, title "title", intent "intent", branch "branch", base_ref "base", source "source",
        plan_type "type", closed_decisions "closed decisions", notes "notes"
    );
    let mut lines =
        Vec::from_iter((!own.is_empty()).then(|| format!("~ plan: {}", own.join(", "))));
    let differences = |at, was: &_, is: &_| ticket(new, at, was, is);
    lines.extend(compare(
        &old.tickets,
        &new.tickets,
        entry::ticket,
        |at| new.label(at),
        differences,
    ));
    lines.iter().map(|line| line.replace(is_unsafe, " ")).collect()
}

fn ticket(plan: &Plan, ticket: usize, old: &Ticket, new: &Ticket) -> Differences {
    let fields = differing!(
        old, new, slug "slug", detail "detail", skills "skills", on "what it stacks on",
        depends_on "dependencies", write_scope "write scope", acceptance "acceptance",
        milestone "milestone", kind "kind", approval "approval"
    );
    let label = |phase| plan.phase_label(PhaseAt { ticket, phase });
    let differences = |at, was: &_, is: &_| phase(plan, PhaseAt { ticket, phase: at }, was, is);
    (fields, compare(&old.phases, &new.phases, entry::phase, label, differences))
}

fn phase(plan: &Plan, phase: PhaseAt, old: &Phase, new: &Phase) -> Differences {
    let label = |task| plan.task_label(TaskAt { phase, task });
    let tasks = compare(&old.tasks, &new.tasks, entry::task, label, |_, was, is| task(was, is));
    (differing!(old, new, detail "detail"), tasks)
}

fn task(old: &Task, new: &Task) -> Differences {
    let mut fields = differing!(
        old, new, detail "detail", parallel "parallel", optional "optional", depth "nesting",
        approval "approval"
    );
    let ticked = new.status != old.status && entry::task(old).active && entry::task(new).active;
    fields.extend(ticked.then(|| new.status.words()));
    (fields, Vec::new())
}

fn compare<T, Id: Copy + Hash + Ord>(
    old: &[T],
    new: &[T],
    entry: fn(&T) -> Entry<'_, Id>,
    label: impl Fn(usize) -> String,
    differences: impl Fn(usize, &T, &T) -> Differences,
) -> Vec<String> {
    let id = |item| entry(item).id;
    let by_id: HashMap<Id, &T> = old.iter().map(|item| (id(item), item)).collect();
    let kept = new.iter().map(id).filter(|id| by_id.contains_key(id));
    let moved = moved(&Vec::from_iter(old.iter().map(id)), &Vec::from_iter(kept));
    let mut lines = Vec::new();
    for (at, item) in new.iter().enumerate() {
        // Names may repeat, so the commit shows which phase moves.
        let commit = entry(item).commit.map(|id| format!(" with commit {}", id.short()));
        let commit = commit.unwrap_or_default();
        let Some(&before) = by_id.get(&id(item)) else {
            lines.push(format!("+ {}{commit}", label(at)));
            continue;
        };
        let (was, is) = (entry(before), entry(item));
        let (mut notes, children) = differences(at, before, item);
        if was.name != is.name {
            notes.insert(0, format!("was \"{}\"", one_line(was.name)));
        }
        notes.extend(moved.contains(&is.id).then(|| format!("moved{commit}")));
        let sign = match (was.active, is.active) {
            (true, false) => Some('-'),
            (false, true) => {
                notes.insert(0, "restored".into());
                Some('+')
            }
            _ => (!notes.is_empty()).then_some('~'),
        };
        let colon = if notes.is_empty() { "" } else { ": " };
        lines.extend(sign.map(|sign| format!("{sign} {}{colon}{}", label(at), notes.join(", "))));
        lines.extend(children);
    }
    lines
}

/// The fewest items whose moves explain the new order.
fn moved<Id: Copy + Hash + Ord>(old: &[Id], new: &[Id]) -> HashSet<Id> {
    let edits = capture_diff_slices(Algorithm::Myers, old, new);
    let inserted = edits.iter().filter(|edit| !matches!(edit, DiffOp::Equal { .. }));
    inserted.flat_map(|edit| &new[edit.new_range()]).copied().collect()
}
