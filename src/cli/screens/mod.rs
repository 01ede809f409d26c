//! Results as lines of text.

pub(super) mod conflict;
pub(super) mod feedback;
pub(super) mod import;
pub(super) mod log;
pub(super) mod outline;
pub(super) mod report;
pub(super) mod review;
pub(super) mod run;
pub(super) mod stack;
mod tree;

use console::style;

use super::style::{clipped, safe, screen_width};
use crate::engine::report::TicketSummary;
use crate::engine::view::PlanView;
use crate::model::{CommitId, PlanStatus};

/// `2 Middleware`.
pub(super) fn ticket(position: usize, name: &str) -> String {
    format!("{position} {}", safe(name))
}

pub(super) fn label(summary: &TicketSummary) -> String {
    ticket(summary.position, &summary.name)
}

/// `lines`, or `note` if there are none.
pub(super) fn or_note(lines: Vec<String>, note: &str) -> Vec<String> {
    if lines.is_empty() { vec![note.into()] } else { lines }
}

/// A line `  name: value`, unless the value is empty.
pub(super) fn fact(name: &str, value: &str) -> Option<String> {
    (!value.is_empty()).then(|| format!("  {name}: {}", safe(value)))
}

fn missing_commit(id: CommitId) -> String {
    format!("its commit {} is no longer on the branch", id.short())
}

/// The notes whose condition is true.
fn applicable<const N: usize>(notes: [(bool, &str); N]) -> impl Iterator<Item = String> {
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.into())
}

/// `rate-limit · Limit requests per API key`.
fn heading(plan: &PlanView) -> String {
    let status = match plan.status {
        PlanStatus::InProgress => String::new(),
        status => format!(" ({status})"),
    };
    let name = format!("{}{status}", style(&plan.slug).bold());
    let room = screen_width().saturating_sub(console::measure_text_width(&name) + 3).max(20);
    if plan.implicit { name } else { format!("{name} · {}", clipped(&plan.intent, room)) }
}
