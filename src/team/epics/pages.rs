//! What the epic, its issues and its comment say.

use super::common_name;
use crate::forge::issues::{Issue, IssueNumber};
use crate::formats::forge_text::{self, checkbox, code, markdown, plain};
use crate::model::{Approval, Check, Plan, Slug, TaskStatus, Ticket};

const CRITERIA: &str = "## Acceptance criteria";

/// A title, and blocks of markdown.
pub(super) struct Page {
    pub title: String,
    blocks: Vec<String>,
}

impl Page {
    fn new(title: &str) -> Self {
        Self { title: forge_text::title(title), blocks: Vec::new() }
    }

    fn add(&mut self, block: String) {
        self.blocks.extend((!block.is_empty()).then_some(block));
    }

    fn list(&mut self, heading: &str, lines: impl Iterator<Item = String>) {
        let lines: Vec<_> = lines.collect();
        if !lines.is_empty() {
            self.add(format!("### {heading}\n\n{}", lines.join("\n")));
        }
    }

    /// The first line names the blockers, since not every forge can link them.
    fn place(&mut self, epic: IssueNumber, blockers: &[IssueNumber]) {
        let blockers: Vec<_> = blockers.iter().map(ToString::to_string).collect();
        self.add(match blockers.is_empty() {
            true => format!("Part of {epic}."),
            false => format!("Part of {epic}. Blocked by {}.", blockers.join(", ")),
        });
    }

    fn decisions(&mut self, plan: &Plan) {
        let lines = plan.closed_decisions.iter().map(|text| format!("- {}", plain(text)));
        self.list("Closed decisions", lines);
    }

    pub fn text(&self) -> String {
        self.blocks.join("\n\n") + "\n"
    }
}

fn name(plan: &Plan) -> &str {
    plan.title.as_deref().filter(|title| *title != &*plan.slug).unwrap_or(&plan.intent)
}

/// The start of an issue's line in the epic's task list.
pub(super) fn entry(number: IssueNumber, is_open: bool) -> String {
    checkbox(!is_open, &format!("{number} "))
}

/// `listed` are the issues that are not sub-issues.
pub(super) fn epic(plan: &Plan, listed: &[&Issue]) -> Page {
    let mut page = Page::new(name(plan));
    page.add(plain(&plan.intent));
    let line = |issue: &&Issue| entry(issue.number, issue.is_open) + &plain(&issue.title);
    page.list("Issues", listed.iter().map(line));
    page.decisions(plan);
    page.add(markdown(&plan.notes));
    page
}

pub(super) fn ticket(
    plan: &Plan,
    ticket: &Ticket,
    epic: IssueNumber,
    blockers: &[IssueNumber],
) -> Page {
    let mut page = Page::new(&ticket.name);
    page.place(epic, blockers);
    if ticket.approval == Approval::Required {
        page.add("It waits for a person's approval.".into());
    }
    page.add(markdown(&ticket.detail));
    for (_, phase) in ticket.active_phases() {
        let tasks = phase.active_tasks().map(|(_, task)| {
            let line = checkbox(task.status == TaskStatus::Done, &plain(&task.text));
            markdown(&task.detail).lines().fold(line, |all, detail| format!("{all}\n  {detail}"))
        });
        let (detail, tasks) = (markdown(&phase.detail), tasks.collect::<Vec<_>>().join("\n"));
        if !(detail.is_empty() && tasks.is_empty()) {
            page.add(format!("### {}", plain(&phase.name)));
            page.add(detail);
            page.add(tasks);
        } else if phase.name != ticket.name {
            // Its name is all that it has to say.
            page.add(format!("Phase: {}", plain(&phase.name)));
        }
    }
    let checks = ticket.acceptance.iter().map(|check| match check {
        Check::Command { command, prints: None } => format!("- {} exits 0", code(command)),
        Check::Command { command, prints: Some(text) } => {
            format!("- {} prints {}", code(command), code(text))
        }
        Check::Manual { text } => format!("- {}", plain(text)),
    });
    page.list("Acceptance", checks);
    page.list("Write scope", ticket.write_scope.iter().map(|glob| format!("- {}", code(glob))));
    page.list("Skills", ticket.skills.iter().map(|skill| format!("- {}", plain(skill))));
    page.decisions(plan);
    page
}

pub(super) fn verify(
    plan: &Plan,
    criteria: Option<&str>,
    epic: IssueNumber,
    blockers: &[IssueNumber],
) -> Page {
    let mut page = Page::new(&format!("Verify: {}", name(plan)));
    page.place(epic, blockers);
    page.add("For a person: check the finished work, then close this issue and the epic.".into());
    page.add(CRITERIA.into());
    page.add(criteria.map_or_else(
        || format!("The spec states none. The intent is: {}", plain(&plan.intent)),
        markdown,
    ));
    page
}

/// The criteria that [`verify`] put in that description.
pub(super) fn criteria_in(body: &str) -> Option<String> {
    let lines = body.lines().skip_while(|line| *line != CRITERIA).skip(2);
    Some(forge_text::unquoted(lines)).filter(|text| !text.is_empty())
}

/// The epic's comment. Each row has a ticket, or `None` for the verify issue.
pub(super) fn index<'a>(
    plan: &Plan,
    shared_as: Option<&Slug>,
    rows: impl Iterator<Item = (Option<&'a Ticket>, IssueNumber)>,
) -> String {
    let name = common_name(plan);
    let mut text = format!("Plan `{name}` became these issues.\n\n| ticket | issue |\n|---|---|\n");
    for (ticket, number) in rows {
        let name = ticket.map_or("Verify".into(), |ticket| {
            let gone = if ticket.counts() {
                String::new()
            } else {
                format!(" ({})", ticket.status.words())
            };
            format!("`{}` {}{gone}", ticket.slug, plain(&ticket.name))
        });
        text += &format!("| {name} | {number} |\n");
    }
    if let Some(name) = shared_as {
        text += &format!("\nTo work on one: `stack plan pull {name}`, then `stack start '#N'`.\n");
    }
    text
}
