//! The difference between a plan and its update, a short line for each thing that changed.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::formats::markdown::inline::is_unsafe;
use crate::model::text::one_line;
use crate::model::{Phase, PhaseAt, PhaseStatus, Plan, Task, TaskAt, TaskStatus, Ticket};

/// The names of the fields in which `$old` and `$new` differ.
macro_rules! differing {
    ($old:expr, $new:expr, $($field:ident $name:literal),+) => {
        [$(($old.$field != $new.$field).then(|| $name.to_owned())),+].into_iter().flatten().collect::<Vec<_>>()
    };
}

/// A ticket, a phase or a task.
trait Entry {
    type Id: Copy + Hash + Ord;
    fn id(&self) -> Self::Id;
    fn name(&self) -> &str;
    fn is_present(&self) -> bool;
    /// How it differs from `old`, other than in name, presence and children.
    fn differences(&self, old: &Self) -> Vec<String>;
}

impl Entry for Ticket {
    type Id = crate::model::TicketId;

    fn id(&self) -> Self::Id {
        self.id
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn is_present(&self) -> bool {
        self.counts()
    }

    fn differences(&self, old: &Self) -> Vec<String> {
        differing!(
            old, self, slug "slug", detail "detail", skills "skills", on "what it stacks on",
            depends_on "dependencies", write_scope "write scope", acceptance "acceptance",
            milestone "milestone", kind "kind", approval "approval"
        )
    }
}

impl Entry for Phase {
    type Id = crate::model::PhaseId;

    fn id(&self) -> Self::Id {
        self.id
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn is_present(&self) -> bool {
        self.status == PhaseStatus::Active
    }

    fn differences(&self, old: &Self) -> Vec<String> {
        differing!(old, self, detail "detail")
    }
}

impl Entry for Task {
    type Id = crate::model::TaskId;

    fn id(&self) -> Self::Id {
        self.id
    }

    fn name(&self) -> &str {
        &self.text
    }

    fn is_present(&self) -> bool {
        self.status != TaskStatus::Dropped
    }

    fn differences(&self, old: &Self) -> Vec<String> {
        let mut found = differing!(
            old, self, detail "detail", parallel "parallel", optional "optional", depth "nesting",
            approval "approval"
        );
        let ticked = self.status != old.status && self.is_present() && old.is_present();
        found.extend(ticked.then(|| self.status.words()));
        found
    }
}

/// Positions are those in `new`.
pub(super) fn list(old: &Plan, new: &Plan) -> Vec<String> {
    let own = differing!(
        old, new, title "title", intent "intent", branch "branch", base_ref "base", source "source",
        plan_type "type", closed_decisions "closed decisions", notes "notes"
    );
    let mut lines =
        Vec::from_iter((!own.is_empty()).then(|| format!("~ plan: {}", own.join(", "))));
    compare(
        &mut lines,
        &old.tickets,
        &new.tickets,
        |at| new.label(at),
        |lines, ticket, was, is| {
            let label = |phase| new.phase_label(PhaseAt { ticket, phase });
            compare(lines, &was.phases, &is.phases, label, |lines, phase, was, is| {
                let label =
                    |task| new.task_label(TaskAt { phase: PhaseAt { ticket, phase }, task });
                compare(lines, &was.tasks, &is.tasks, label, |_, _, _, _| {});
            });
        },
    );
    lines.iter().map(|line| line.replace(is_unsafe, " ")).collect()
}

fn compare<T: Entry>(
    lines: &mut Vec<String>,
    old: &[T],
    new: &[T],
    label: impl Fn(usize) -> String,
    children: impl Fn(&mut Vec<String>, usize, &T, &T),
) {
    let by_id: HashMap<T::Id, &T> = old.iter().map(|entry| (entry.id(), entry)).collect();
    let moved = moved(old, new.iter().filter(|entry| by_id.contains_key(&entry.id())));
    for (at, entry) in new.iter().enumerate() {
        let Some(&was) = by_id.get(&entry.id()) else {
            lines.push(format!("+ {}", label(at)));
            continue;
        };
        let mut notes = entry.differences(was);
        if was.name() != entry.name() {
            notes.insert(0, format!("was \"{}\"", one_line(was.name())));
        }
        notes.extend(moved.contains(&entry.id()).then(|| "moved".into()));
        let sign = match (was.is_present(), entry.is_present()) {
            (true, false) => Some('-'),
            (false, true) => {
                notes.insert(0, "restored".into());
                Some('+')
            }
            _ => (!notes.is_empty()).then_some('~'),
        };
        let colon = if notes.is_empty() { "" } else { ": " };
        lines.extend(sign.map(|sign| format!("{sign} {}{colon}{}", label(at), notes.join(", "))));
        children(lines, at, was, entry);
    }
}

/// The fewest entries whose moves explain the new order.
fn moved<'a, T: Entry + 'a>(old: &[T], kept: impl Iterator<Item = &'a T>) -> HashSet<T::Id> {
    let (old, new): (Vec<_>, Vec<_>) = (old.iter().map(T::id).collect(), kept.map(T::id).collect());
    let edits = capture_diff_slices(Algorithm::Myers, &old, &new);
    let inserted = edits.iter().filter(|edit| !matches!(edit, DiffOp::Equal { .. }));
    inserted.flat_map(|edit| &new[edit.new_range()]).copied().collect()
}
