//! The stack at a glance: top first, planned work included.

use std::collections::HashMap;

use console::style;

use super::heading;
use crate::cli::style::{clipped, safe, table};
use crate::engine::view::{PhaseView, ReviewView, StackView, TicketView};
use crate::model::{
    Approval, Checks, Decision, PhaseStatus, ReviewState, Slug, TaskStatus, TicketStatus,
};

const NAME_WIDTH: usize = 44;

/// Draws the stack, with the phases of the `current` ticket.
pub(in crate::cli) fn picture(
    stack: &StackView,
    current: Option<&Slug>,
    trunk: Option<&str>,
) -> Vec<String> {
    let shown = parents_first(stack);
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
            notes.insert(
                0,
                format!(
                    "on {}",
                    parent.map_or(safe(trunk.unwrap_or("trunk")), |parent| parent
                        .position
                        .to_string())
                ),
            );
        }
        rows.push(row(ticket, Some(&ticket.slug) == current, &notes));
    }
    let mut lines = vec![heading(&stack.plan), String::new()];
    for (ticket, row) in shown.iter().rev().zip(table(&rows)) {
        lines.push(row);
        if is_in_stack(ticket) {
            let details = details(ticket, Some(&ticket.slug) == current);
            lines.extend(
                table(&details).iter().map(|line| format!("{}     {line}", style("│").dim())),
            );
        }
    }
    lines.push(style(format!("┴ {}", safe(trunk.unwrap_or("trunk")))).dim().to_string());
    lines
}

/// The tickets in plan order, except that none comes before the one that it stands on.
fn parents_first(stack: &StackView) -> Vec<&TicketView> {
    let kept = stack.tickets.iter().filter(|ticket| ticket.status != TicketStatus::Dropped);
    let mut left: HashMap<&str, &TicketView> =
        kept.clone().map(|ticket| (&*ticket.slug, ticket)).collect();
    let mut order = Vec::new();
    for ticket in kept {
        let (start, mut next) = (order.len(), left.remove(&*ticket.slug));
        while let Some(ticket) = next {
            order.insert(start, ticket);
            next = ticket.parent.as_ref().and_then(|parent| left.remove(&**parent));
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
    vec![
        format!("{mark} {}", if is_current { name.bold() } else { name }),
        if ticket.merged { "merged".into() } else { ticket.status.words() },
        format!("{committed}/{} phases", active(ticket).count()),
        ticket
            .review
            .iter()
            .map(review)
            .chain(notes.iter().map(|note| style(note).yellow().to_string()))
            .collect::<Vec<_>>()
            .join(", "),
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
    let was_out = ticket.pushed_at.is_some() || ticket.status != TicketStatus::InProgress;
    let notes = [
        (ticket.branch_missing, "branch deleted"),
        (ticket.needs_restack, "needs restack"),
        (ticket.needs_push && was_out, "needs push"),
        (ticket.approval == Approval::Required, "needs approval"),
    ];
    notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_string()).collect()
}

/// Every phase of the current ticket; of another, only what is amiss.
fn details(ticket: &TicketView, is_current: bool) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut is_next = true;
    for phase in active(ticket).filter(|phase| is_current || phase.missing_commit.is_some()) {
        let name = clipped(&phase.name, NAME_WIDTH + 16);
        let tasks = || phase.tasks.iter().filter(|task| task.status != TaskStatus::Dropped);
        let done = tasks().filter(|task| task.status == TaskStatus::Done).count();
        rows.push(match (phase.commit, phase.missing_commit) {
            (Some(id), _) => {
                vec![format!("{} {} {name}", style("✓").green(), style(id.short()).yellow())]
            }
            (None, Some(id)) => vec![
                format!("{} {name}", style("!").red()),
                format!("its commit {} has left the branch", id.short()),
            ],
            (None, None) => vec![
                format!(
                    "{} {name}",
                    if std::mem::take(&mut is_next) {
                        style("▸").cyan()
                    } else {
                        style("·").dim()
                    }
                ),
                if tasks().count() > 0 {
                    format!("{done}/{} tasks", tasks().count())
                } else {
                    String::new()
                },
            ],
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
