//! A ticket's review title and description, ready for any forge.

use std::fmt::Display;

use serde::Serialize;

use super::forge_text::{break_keywords, checkbox, closes, commit_text, plain};
use crate::model::text::one_line;
use crate::model::{Check, Plan, TaskStatus};

#[derive(Debug, Serialize)]
pub(crate) struct Description {
    pub title: String,
    /// Markdown.
    pub body: String,
}

/// Describes the ticket. `passed` are the checks that have passed on its tip.
///
/// The list of tickets comes first, so that it is kept if a forge truncates the description. It
/// has no statuses, because each status change would then need an edit to every review.
pub(crate) fn describe(
    plan: &Plan,
    index: usize,
    review_url: impl Fn(usize) -> Option<String>,
    passed: &[&Check],
    issue: Option<impl Display>,
) -> Description {
    let ticket = &plan.tickets[index];
    let mut blocks = vec![plain(&plan.intent)];
    blocks.extend(issue.map(closes));
    let mut section = |heading: String, lines: Vec<String>| {
        blocks.push(heading);
        blocks.extend((!lines.is_empty()).then(|| lines.join("\n")));
    };
    section(format!("### Stack: {}", plan.slug), stack_list(plan, index, review_url));
    for (_, phase) in ticket.active_phases() {
        let commit = phase.commit().map(|id| format!(" ({})", id.short())).unwrap_or_default();
        let tasks = phase
            .active_tasks()
            .map(|(_, task)| checkbox(task.status == TaskStatus::Done, &plain(&task.text)));
        section(format!("### {}{commit}", plain(&phase.name)), tasks.collect());
    }
    if !ticket.acceptance.is_empty() {
        let checks = ticket.acceptance.iter().map(|check| match check {
            Check::Command { command, .. } => checkbox(passed.contains(&check), &plain(command)),
            Check::Manual { text } => {
                checkbox(false, &format!("For the reviewer: {}", plain(text)))
            }
        });
        section("### Acceptance".into(), checks.collect());
    }
    if !plan.closed_decisions.is_empty() {
        section(
            "### Closed decisions".into(),
            plan.closed_decisions.iter().map(|text| format!("- {}", plain(text))).collect(),
        );
    }
    Description { title: break_keywords(&one_line(&ticket.name)), body: blocks.join("\n\n") + "\n" }
}

/// Describes a ticket that has no written plan in the words of its commits' `messages`, oldest first.
pub(crate) fn describe_commits(
    plan: &Plan,
    index: usize,
    review_url: impl Fn(usize) -> Option<String>,
    messages: &[String],
    issue: Option<impl Display>,
) -> Description {
    let ticket = &plan.tickets[index];
    let parts = messages.iter().map(|text| text.split_once('\n').unwrap_or((text, "")));
    let parts: Vec<_> = parts.map(|(subject, body)| (subject, commit_text(body))).collect();
    // A name of one word is a branch's, and one that a phase has was a commit's subject.
    let is_derived =
        !ticket.name.contains(' ') || ticket.phases.iter().any(|it| it.name == ticket.name);
    let title = parts.first().map(|it| it.0).filter(|it| is_derived && !it.is_empty());
    let mut blocks = Vec::from_iter(issue.map(closes));
    for (subject, body) in &parts {
        let is_title = parts.len() == 1 && title.is_some();
        blocks.extend((!is_title).then(|| format!("### {}", commit_text(subject))));
        blocks.extend((!body.is_empty()).then(|| body.clone()));
    }
    if let list @ [_, _, ..] = &stack_list(plan, index, review_url)[..] {
        blocks.extend(["### Stack".into(), list.join("\n")]);
    }
    Description { title: one_line(title.unwrap_or(&ticket.name)), body: blocks.join("\n\n") + "\n" }
}

/// A line for each ticket of the plan.
fn stack_list(
    plan: &Plan,
    index: usize,
    review_url: impl Fn(usize) -> Option<String>,
) -> Vec<String> {
    let kept = plan.tickets.iter().enumerate().filter(|(_, other)| other.is_in_plan());
    let lines = kept.map(|(at, other)| {
        let name = plain(&other.name);
        let entry = match review_url(at) {
            _ if at == index => format!("**{name}** (this one)"),
            Some(url) => format!("[{name}](<{}>)", url.replace(['<', '>', '\\', '\n', '\r'], "")),
            None if other.merged => name,
            None => format!("{name} (planned)"),
        };
        format!("{}. {entry}{}", at + 1, if other.merged { " (merged)" } else { "" })
    });
    lines.collect()
}
