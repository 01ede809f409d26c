//! A ticket's review title and description, ready for any forge.

use serde::Serialize;

use crate::model::text::one_line;
use crate::model::{Check, TaskStatus};
use crate::ops::survey::Stack;

#[derive(Debug, Serialize)]
pub(in crate::ops) struct Description {
    pub title: String,
    /// Markdown.
    pub body: String,
}

/// Describes the ticket. `passed` are the checks that have passed on its tip.
///
/// The map of the stack comes first, so that it survives where a forge's limit cuts the rest. It
/// has no statuses, which would mean an edit to every review whenever one moved.
pub(in crate::ops) fn describe(stack: &Stack, index: usize, passed: &[&Check]) -> Description {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    let checkbox =
        |ticked: bool, text: String| format!("- [{}] {text}", if ticked { 'x' } else { ' ' });
    let mut blocks = vec![plain(&plan.intent)];
    let mut section = |heading: String, lines: Vec<String>| {
        blocks.push(heading);
        blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
    };
    let kept = plan.tickets.iter().enumerate().filter(|(_, other)| other.counts());
    let map = kept.map(|(at, other)| {
        let name = plain(&other.name);
        let entry = match stack.review_view(at) {
            _ if at == index => format!("**{name}** (this one)"),
            Some(review) => {
                format!("[{name}](<{}>)", review.url.replace(['<', '>', '\\', '\n', '\r'], ""))
            }
            None if other.merged => name,
            None => format!("{name} (planned)"),
        };
        format!("{}. {entry}{}", at + 1, if other.merged { " (merged)" } else { "" })
    });
    section(format!("### Stack: {}", plan.slug), map.collect());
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
    Description { title: one_line(&ticket.name), body: blocks.join("\n\n") + "\n" }
}

/// `text` on one line, as markdown that shows it as it is and mentions nobody.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    let mut at_start = true;
    for c in one_line(text).chars() {
        if "\\`*_[]<>&#|~$".contains(c) || (at_start && "-+.)=/".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
        // Forges find mentions after undoing escapes, but not across a word joiner.
        escaped.extend((c == '@').then_some('\u{2060}'));
        at_start &= c.is_ascii_digit();
    }
    escaped
}
