//! What the epic, its issues and its comment say.

use crate::forge::issues::{Issue, IssueNumber};
use crate::formats::forge_text::{self, checkbox, code, markdown, plain};
use crate::model::{Approval, Check, Plan, Slug, TaskStatus, Ticket};
use crate::team::common_name;
use crate::team::markdown::Markdown;

const CRITERIA: &str = "## Acceptance criteria";

pub(super) struct Page {
    pub title: String,
    pub text: String,
}

impl Page {
    fn new(title: &str, body: &Markdown) -> Self {
        Self { title: forge_text::title(title), text: body.text() }
    }
}

/// The start of an issue's line in the epic's task list.
pub(super) fn entry(number: IssueNumber, is_open: bool) -> String {
    checkbox(!is_open, &format!("{number} "))
}

/// `listed` are the issues that are not sub-issues.
pub(super) fn epic(plan: &Plan, listed: &[&Issue]) -> Page {
    let mut page = Markdown::default();
    page.add(plain(&plan.intent));
    let line = |issue: &&Issue| entry(issue.number, issue.is_open) + &plain(&issue.title);
    page.list("### Issues", listed.iter().map(line));
    add_decisions(&mut page, plan);
    page.add(markdown(&plan.notes));
    Page::new(name(plan), &page)
}

pub(super) fn ticket(
    plan: &Plan,
    ticket: &Ticket,
    epic: IssueNumber,
    blockers: &[IssueNumber],
) -> Page {
    let mut page = opening(epic, blockers);
    if ticket.approval == Approval::Required {
        page.add("It waits for a person's approval.");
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
    page.list("### Acceptance", checks);
    page.list("### Write scope", ticket.write_scope.iter().map(|glob| format!("- {}", code(glob))));
    page.list("### Skills", ticket.skills.iter().map(|skill| format!("- {}", plain(skill))));
    add_decisions(&mut page, plan);
    Page::new(&ticket.name, &page)
}

pub(super) fn verify(
    plan: &Plan,
    criteria: Option<&str>,
    epic: IssueNumber,
    blockers: &[IssueNumber],
) -> Page {
    let mut page = opening(epic, blockers);
    page.add("For a person: check the finished work, then close this issue and the epic.");
    page.add(CRITERIA);
    let intent = || format!("The spec states none. The intent is: {}", plain(&plan.intent));
    page.add(criteria.map_or_else(intent, markdown));
    Page::new(&format!("Verify: {}", name(plan)), &page)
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
        let name =
            ticket.map_or("Verify".into(), |it| format!("`{}` {}", it.slug, plain(&it.name)));
        let gone =
            ticket.filter(|it| !it.is_in_plan()).map(|it| format!(" ({})", it.status.words()));
        text += &format!("| {name}{} | {number} |\n", gone.unwrap_or_default());
    }
    if let Some(name) = shared_as {
        text += &format!("\nTo work on one: `stack plan pull {name}`, then `stack start '#N'`.\n");
    }
    text
}

/// The first line names the blockers, since not every forge can link them.
fn opening(epic: IssueNumber, blockers: &[IssueNumber]) -> Markdown {
    let mut page = Markdown::default();
    let blockers: Vec<_> = blockers.iter().map(ToString::to_string).collect();
    page.add(match blockers.is_empty() {
        true => format!("Part of {epic}."),
        false => format!("Part of {epic}. Blocked by {}.", blockers.join(", ")),
    });
    page
}

fn add_decisions(page: &mut Markdown, plan: &Plan) {
    let lines = plan.closed_decisions.iter().map(|text| format!("- {}", plain(text)));
    page.list("### Closed decisions", lines);
}

fn name(plan: &Plan) -> &str {
    plan.title.as_deref().filter(|title| *title != &*plan.slug).unwrap_or(&plan.intent)
}
