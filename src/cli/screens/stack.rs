//! The stack, top first, including the tickets that are not started.

use std::collections::HashMap;

use console::style;

use super::{applicable, heading, missing_commit};
use crate::cli::style::{clipped, safe, table};
use crate::engine::view::{PhaseView, ReviewView, StackView, TicketView};
use crate::model::{
    Approval, Checks, Decision, PhaseStatus, ReviewState, Slug, TaskStatus, TicketStatus,
};

const NAME_WIDTH: usize = 44;

/// Draws the stack, with the phases of the `current` ticket.
pub(in crate::cli) fn draw(
    stack: &StackView,
    current: Option<&Slug>,
    trunk: Option<&str>,
) -> Vec<String> {
    let (shown, trunk) = (parents_first(stack), safe(trunk.unwrap_or("trunk")));
    let is_in_stack =
        |ticket: &TicketView| !ticket.merged && ticket.status != TicketStatus::Abandoned;
    let mut rows = Vec::new();
    for (at, ticket) in shown.iter().enumerate().rev() {
        let mut notes = notes(ticket);
        let drawn_on = shown[..at].iter().rfind(|below| {
            is_in_stack(below) && (below.branch.is_some() || ticket.branch.is_none())
        });
        if is_in_stack(ticket) && drawn_on.map(|below| &below.slug) != ticket.parent.as_ref() {
            let parent = shown.iter().find(|other| Some(&other.slug) == ticket.parent.as_ref());
            let parent = parent.map_or(trunk.clone(), |parent| parent.position.to_string());
            notes.insert(0, format!("on {parent}"));
        }
        rows.push(row(ticket, Some(&ticket.slug) == current, &notes));
    }
    let mut lines = vec![heading(&stack.plan), String::new()];
    for (ticket, row) in shown.iter().rev().zip(table(rows)) {
        lines.push(row);
        if is_in_stack(ticket) {
            let details = table(details(ticket, Some(&ticket.slug) == current));
            lines.extend(details.iter().map(|line| format!("{}     {line}", style("│").dim())));
        }
    }
    lines.push(style(format!("┴ {trunk}")).dim().to_string());
    lines
}

/// The tickets in plan order, except that none comes before its parent.
fn parents_first(stack: &StackView) -> Vec<&TicketView> {
    let kept = stack.tickets.iter().filter(|ticket| ticket.status != TicketStatus::Dropped);
    let mut unplaced: HashMap<&str, &TicketView> =
        kept.clone().map(|ticket| (&*ticket.slug, ticket)).collect();
    let mut order = Vec::new();
    for ticket in kept {
        let (start, mut next) = (order.len(), unplaced.remove(&*ticket.slug));
        while let Some(ticket) = next {
            order.insert(start, ticket);
            next = ticket.parent.as_ref().and_then(|parent| unplaced.remove(&**parent));
        }
    }
    order
}

fn active(ticket: &TicketView) -> impl Iterator<Item = &PhaseView> {
    ticket.phases.iter().filter(|phase| phase.status == PhaseStatus::Active)
}

fn row(ticket: &TicketView, is_current: bool, notes: &[String]) -> Vec<String> {
    let mark = match ticket.status {
        _ if is_current => style("●").cyan(),
        TicketStatus::Pending | TicketStatus::Dropped => style("○").dim(),
        TicketStatus::InProgress => style("◐").cyan(),
        TicketStatus::Abandoned => style("✗").dim(),
        TicketStatus::ReadyForReview | TicketStatus::Reviewed | TicketStatus::Completed => {
            style("✓").green()
        }
    };
    let name = style(format!("{} {}", ticket.position, clipped(&ticket.name, NAME_WIDTH)));
    let committed = active(ticket).filter(|phase| phase.commit.is_some()).count();
    let notes = notes.iter().map(|note| style(note).yellow().to_string());
    vec![
        format!("{mark} {}", if is_current { name.bold() } else { name }),
        if ticket.merged { "merged".into() } else { ticket.status.words() },
        format!("{committed}/{} phases", active(ticket).count()),
        ticket.review.iter().map(review).chain(notes).collect::<Vec<_>>().join(", "),
    ]
}

/// `#41 open, approved, checks passed`.
pub(in crate::cli) fn review(review: &ReviewView) -> String {
    let decision = match review.decision {
        Some(Decision::Approved) => Some("approved"),
        Some(Decision::ChangesRequested) => Some("changes requested"),
        Some(Decision::Undecided) | None => None,
    };
    let checks = match review.checks {
        Some(Checks::Pending) => Some("checks pending"),
        Some(Checks::Passed) => Some("checks passed"),
        Some(Checks::Failed) => Some("checks failed"),
        Some(Checks::None) | None => None,
    };
    let mut words = review.number.map_or(safe(&review.url), |number| format!("#{number}"));
    words.extend(review.state.map(|state| format!(" {state}")));
    let is_open = review.state.is_some_and(ReviewState::is_open);
    words.extend(
        decision.into_iter().chain(checks).filter(|_| is_open).map(|part| format!(", {part}")),
    );
    words
}

fn notes(ticket: &TicketView) -> Vec<String> {
    let was_submitted = ticket.pushed_at.is_some() || ticket.status != TicketStatus::InProgress;
    let notes = [
        (ticket.branch_missing, "branch deleted"),
        (ticket.needs_restack, "needs restack"),
        (ticket.needs_push && was_submitted, "needs push"),
        (ticket.approval == Approval::Required, "needs approval"),
    ];
    applicable(notes).collect()
}

/// Every phase of the current ticket; for another ticket, only its problems.
fn details(ticket: &TicketView, is_current: bool) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut is_next = true;
    for phase in active(ticket).filter(|phase| is_current || phase.missing_commit.is_some()) {
        let name = clipped(&phase.name, NAME_WIDTH + 16);
        let tasks = phase.tasks.iter().filter(|task| task.status != TaskStatus::Dropped).count();
        let done = phase.tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
        rows.push(match (phase.commit, phase.missing_commit) {
            (Some(id), _) => {
                vec![format!("{} {} {name}", style("✓").green(), style(id.short()).yellow())]
            }
            (None, Some(id)) => vec![format!("{} {name}", style("!").red()), missing_commit(id)],
            (None, None) => {
                let mark = if is_next { style("▸").cyan() } else { style("·").dim() };
                is_next = false;
                let progress = (tasks > 0).then(|| format!("{done}/{tasks} tasks"));
                vec![format!("{mark} {name}"), progress.unwrap_or_default()]
            }
        });
    }
    for commit in &ticket.unowned_commits {
        let subject = clipped(&commit.subject, NAME_WIDTH);
        rows.push(vec![
            format!("{} {} {subject}", style("+").yellow(), style(commit.commit.short()).yellow()),
            "in no phase".into(),
        ]);
    }
    rows
}
