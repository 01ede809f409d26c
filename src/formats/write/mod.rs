//! The markdown that the `stack` and `tasks` writers share.

pub(super) mod stack;
pub(super) mod tasks;

use super::markdown::inline::{code, escape};
use super::markdown::quote::quote;
use crate::model::{Approval, Check, Phase, Task, TaskStatus};

/// Markdown under construction, with a blank line between its blocks.
#[derive(Default)]
struct Page(String);

impl Page {
    fn block(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.0.push_str(text);
        if !text.ends_with('\n') {
            self.0.push('\n');
        }
    }

    fn detail(&mut self, text: &str) {
        if !text.is_empty() {
            self.block(&quote(text, ""));
        }
    }

    /// `wanted` says whether the ticket is still part of the plan.
    fn phase(&mut self, phase: &Phase, wanted: bool) {
        let active = phase.is_active();
        let commit = phase.commit().map(|id| format!(" [{}]", id.short())).unwrap_or_default();
        self.block(&format!("### {}{commit}", name(&phase.name, active)));
        self.detail(&phase.detail);
        self.tasks(&phase.tasks, wanted && active);
    }

    fn tasks(&mut self, tasks: &[Task], wanted: bool) {
        let (mut list, mut deepest) = (String::new(), 0);
        for task in tasks {
            // Indented further, an item would be read as code.
            let depth = usize::from(task.depth).min(deepest);
            deepest = depth + 1;
            list += &format!("{}- {}\n", "  ".repeat(depth), task_line(task, wanted));
            if !task.detail.is_empty() {
                list += &quote(&task.detail, &"  ".repeat(depth + 1));
            }
        }
        self.block(&list);
    }
}

/// A name, struck through unless it is `wanted`.
fn name(text: &str, wanted: bool) -> String {
    if wanted { escape(text) } else { format!("~~{}~~ (dropped)", escape(text)) }
}

fn task_line(task: &Task, wanted: bool) -> String {
    let marks = [
        (task.parallel, " [P]"),
        (task.optional, " [optional]"),
        (task.approval == Approval::Required, " [approval]"),
        (matches!(task.approval, Approval::Granted { .. }), " [approved]"),
    ];
    let mut text = escape(&task.text);
    text.extend(marks.iter().filter(|(set, _)| *set).map(|(_, mark)| *mark));
    let checkbox = match task.status {
        TaskStatus::Dropped => return format!("~~{text}~~ (dropped)"),
        TaskStatus::Pending => "[ ]",
        TaskStatus::InProgress => "[-]",
        TaskStatus::Done => "[x]",
    };
    // A struck-through checkbox keeps its state, and no longer renders as a checkbox.
    if wanted { format!("{checkbox} {text}") } else { format!("~~{checkbox} {text}~~") }
}

/// An acceptance check in the form that the readers parse.
fn check(check: &Check) -> String {
    match check {
        Check::Command { command, prints: None } => format!("{} exits 0", code(command)),
        Check::Command { command, prints: Some(text) } => {
            format!("{} prints {}", code(command), code(text))
        }
        Check::Manual { text } => escape(text),
    }
}
