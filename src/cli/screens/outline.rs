//! A whole plan in reading order, with the selector of everything in it.

use console::style;

use super::{applicable, heading, missing_commit, ticket};
use crate::cli::style::{exact, safe, safe_block};
use crate::engine::view::{PhaseView, StackView, TaskView, TicketView};
use crate::model::{Approval, Branch, Check, PhaseStatus, TaskStatus, TicketKind};

/// `planned` may give the branches that tickets will get.
pub(in crate::cli) fn outline(stack: &StackView, planned: &[Option<Branch>]) -> Vec<String> {
    let plan = &stack.plan;
    let mut lines = vec![heading(plan)];
    field(&mut lines, 0, "base", plan.base_branch.as_deref().or(plan.base_ref.as_deref()));
    field(&mut lines, 0, "branch", plan.branch.as_deref());
    field(&mut lines, 0, "type", plan.plan_type.map(|kind| kind.to_string()));
    field(&mut lines, 0, "source", plan.source.as_deref());
    plan.closed_decisions.iter().for_each(|decision| field(&mut lines, 0, "decided", [decision]));
    // Indented, so that a line of the notes cannot look like our own output.
    prose(&mut lines, 2, &plan.notes);
    for (at, item) in stack.tickets.iter().enumerate() {
        let status = if item.merged { "merged".into() } else { item.status.words() };
        let name = style(ticket(item.position, &item.name)).bold();
        lines.extend([String::new(), format!("{name} ({}) · {status}", item.slug)]);
        let follows_previous =
            item.depends_on.iter().eq(at.checked_sub(1).map(|before| &stack.tickets[before].slug));
        if let (None, Some(Some(branch))) = (&item.branch, planned.get(at)) {
            let parent = item.parent.as_deref().unwrap_or("trunk");
            field(&mut lines, 2, "branch", [format!("{branch} on {parent}")]);
        }
        facts(&mut lines, item, follows_previous);
        item.phases.iter().for_each(|item_phase| phase(&mut lines, item.position, item_phase));
    }
    lines
}

fn field<T: AsRef<str>>(
    lines: &mut Vec<String>,
    indent: usize,
    name: &str,
    values: impl IntoIterator<Item = T>,
) {
    let values: Vec<String> = values.into_iter().map(|value| safe(value.as_ref())).collect();
    if !values.is_empty() {
        let name = style(format!("{name}:")).dim();
        lines.push(format!("{:indent$}{name} {}", "", values.join(", ")));
    }
}

fn prose(lines: &mut Vec<String>, indent: usize, text: &str) {
    for line in safe_block(text).lines().filter(|line| !line.trim().is_empty()) {
        lines.push(format!("{:indent$}{}", "", style(line).dim()));
    }
}

fn approval(approval: &Approval) -> Option<String> {
    match approval {
        Approval::NotNeeded => None,
        Approval::Required => Some("needs approval".into()),
        Approval::Granted { by, .. } => Some(format!("approved by {}", safe(by))),
    }
}

fn facts(lines: &mut Vec<String>, ticket: &TicketView, follows_previous: bool) {
    let place = ticket.branch.as_ref().zip(ticket.base_branch.as_ref());
    field(lines, 2, "branch", place.map(|(branch, base)| format!("{branch} on {base}")));
    field(lines, 2, "review", ticket.review.iter().map(|review| &review.url));
    if !follows_previous {
        let nothing = ticket.depends_on.is_empty().then_some("nothing");
        field(lines, 2, "after", ticket.depends_on.iter().map(|slug| &**slug).chain(nothing));
    }
    field(lines, 2, "skills", &ticket.skills);
    field(lines, 2, "scope", &ticket.write_scope);
    for check in &ticket.checks {
        match check {
            Check::Command { command, prints: None } => field(lines, 2, "accept", [exact(command)]),
            Check::Command { command, prints: Some(text) } => {
                field(lines, 2, "accept", [format!("{} (prints {})", exact(command), exact(text))])
            }
            Check::Manual { text } => field(lines, 2, "check", [text]),
        }
    }
    field(lines, 2, "kind", (ticket.kind != TicketKind::Auto).then(|| ticket.kind.to_string()));
    let milestone = ticket.milestone.then(|| "milestone".into());
    field(lines, 2, "gate", approval(&ticket.approval).into_iter().chain(milestone));
    let problems =
        [(ticket.branch_missing, "branch deleted"), (ticket.needs_restack, "needs restack")];
    field(lines, 2, "note", applicable(problems));
    field(lines, 2, "in no phase", ticket.unowned_commits.iter().map(|it| it.commit.short()));
    prose(lines, 2, &ticket.detail);
}

fn phase(lines: &mut Vec<String>, ticket: usize, phase: &PhaseView) {
    let selector = format!("{ticket}/{}", phase.position);
    let state = match (phase.commit, phase.missing_commit) {
        _ if phase.status == PhaseStatus::Dropped => " · dropped".into(),
        (Some(id), _) => {
            format!(" · {}{}", if phase.folded { "in " } else { "" }, style(id.short()).yellow())
        }
        (None, Some(id)) => format!(" · {}", missing_commit(id)),
        (None, None) => String::new(),
    };
    lines.push(format!("  {} {}{state}", style(&selector).cyan(), safe(&phase.name)));
    prose(lines, 4, &phase.detail);
    phase.tasks.iter().for_each(|item| task(lines, &selector, item));
}

fn task(lines: &mut Vec<String>, phase: &str, task: &TaskView) {
    let mark = match task.status {
        TaskStatus::Done => "[x]",
        TaskStatus::InProgress => "[-]",
        TaskStatus::Pending | TaskStatus::Dropped => "[ ]",
    };
    let flags = [(task.status == TaskStatus::Dropped, "dropped"), (task.optional, "optional")];
    let flags = applicable(flags).chain(approval(&task.approval));
    let flags: String = flags.map(|flag| format!(" · {flag}")).collect();
    let indent = 4 + 2 * usize::from(task.depth);
    let selector = style(format!("{phase}/{}", task.position)).dim();
    lines.push(format!("{:indent$}{mark} {selector} {}{flags}", "", safe(&task.text)));
    prose(lines, indent + 4, &task.detail);
}
