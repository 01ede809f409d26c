//! A ticket's review title and description, ready for any forge.

use serde::Serialize;

use crate::model::text::one_line;
use crate::model::{Check, Plan, TaskStatus};

#[derive(Debug, Serialize)]
pub(super) struct Review {
    title: String,
    /// Markdown.
    body: String,
}

/// Describes the ticket. `passed` are the checks that have passed on its tip.
pub(super) fn describe(plan: &Plan, index: usize, passed: &[&Check]) -> Review {
    let ticket = &plan.tickets[index];
    let checkbox =
        |ticked: bool, text: String| format!("- [{}] {text}", if ticked { 'x' } else { ' ' });
    let mut blocks = vec![plain(&plan.intent)];
    let mut section = |heading: String, lines: Vec<String>| {
        blocks.push(heading);
        blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
    };
    for (_, phase) in ticket.active_phases() {
        let commit = phase.commit().map(|id| format!(" ({})", id.short())).unwrap_or_default();
        let tasks = phase
            .active_tasks()
            .map(|(_, task)| checkbox(task.status == TaskStatus::Done, plain(&task.text)));
        section(format!("### {}{commit}", plain(&phase.name)), tasks.collect());
    }
    if !ticket.acceptance.is_empty() {
        let checks = ticket.acceptance.iter().map(|check| match check {
            Check::Command { command, .. } => checkbox(passed.contains(&check), plain(command)),
            Check::Manual { text } => checkbox(false, format!("For the reviewer: {}", plain(text))),
        });
        section("### Acceptance".into(), checks.collect());
    }
    if !plan.closed_decisions.is_empty() {
        section(
            "### Closed decisions".into(),
            plan.closed_decisions.iter().map(|text| format!("- {}", plain(text))).collect(),
        );
    }
    let kept = plan.tickets.iter().zip(1..).filter(|(other, _)| other.counts());
    let map = kept.map(|(other, position)| match other.id == ticket.id {
        true => format!("{position}. **{}** (this one)", plain(&other.name)),
        false if other.merged => format!("{position}. {} (merged)", plain(&other.name)),
        false => format!("{position}. {} ({})", plain(&other.name), other.status.words()),
    });
    section(format!("### Stack: {}", plan.slug), map.collect());
    Review { title: one_line(&ticket.name), body: blocks.join("\n\n") + "\n" }
}

/// `text` on one line, as markdown that shows it as it is and mentions nobody.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    let mut at_start = true;
    for c in one_line(text).chars() {
        if "\\`*_[]<>&#|~$".contains(c) || (at_start && "-+.)=".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
        // Forges find mentions after undoing escapes, but not across a word joiner.
        escaped.extend((c == '@').then_some('\u{2060}'));
        at_start &= c.is_ascii_digit();
    }
    escaped
}
