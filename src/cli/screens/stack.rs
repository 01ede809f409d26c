//! The stack, top first, including the tickets that are not started.

use std::collections::{HashMap, HashSet};

use console::{StyledObject, measure_text_width, style};

use super::tree::{self, Row};
use super::{applicable, heading, missing_commit, review};
use crate::cli::style::{clipped, safe, screen_width, table};
use crate::engine::view::{PhaseView, StackView, TicketView};
use crate::model::text::count;
use crate::model::{Approval, CommitId, PhaseStatus, Slug, TaskStatus, TicketStatus};

/// What a row needs beside the ticket's name: its mark, number, status and phases.
const BESIDE_NAME: usize = 40;

/// Draws the stack, with the phases of the `current` ticket.
pub(in crate::cli) fn draw(
    stack: &StackView,
    current: Option<&Slug>,
    trunk: Option<&str>,
) -> Vec<String> {
    let shown = parents_first(stack);
    let layout = tree::rows(&drawn_parents(&shown));
    let nodes = layout.iter().filter_map(|row| match *row {
        Row::Node(at, column) => Some((shown[at], column)),
        Row::Join(_) => None,
    });
    let is_current = |ticket: &TicketView| Some(&ticket.slug) == current;
    let rows =
        nodes.map(|(ticket, column)| row(ticket, column, is_current(ticket), stack.plan.implicit));
    let (mut rows, mut lines) =
        (table(rows).into_iter(), vec![heading(&stack.plan), String::new()]);
    for row in layout {
        let (ticket, column) = match row {
            Row::Node(at, column) => (shown[at], column),
            Row::Join(column) => {
                lines.push(tree::join(column));
                continue;
            }
        };
        let bar = format!("{}{}    ", tree::margin(column), style("│").dim());
        lines.extend(fitted(rows.next().unwrap_or_default(), &notes(ticket), &bar));
        if is_in_stack(ticket) {
            let room = screen_width().saturating_sub(measure_text_width(&bar) + 1);
            lines.extend(
                details(ticket, is_current(ticket), stack.plan.implicit, room)
                    .into_iter()
                    .flat_map(|(line, note)| {
                        fitted(format!("{bar} {line}"), note.as_slice(), &format!("{bar}  "))
                    }),
            );
        }
    }
    lines.push(style(format!("┴ {}", safe(trunk.unwrap_or("trunk")))).dim().to_string());
    lines
}

/// `first` with its notes after it, or below it where they do not fit.
pub(in crate::cli) fn fitted(first: String, notes: &[String], margin: &str) -> Vec<String> {
    let mut lines = vec![first];
    for (note, nth) in notes.iter().zip(0..) {
        let joint = if nth == 0 { "   " } else { ", " };
        let fits = |line: &&mut String| {
            measure_text_width(&format!("{line}{joint}{note}")) <= screen_width()
        };
        match lines.last_mut().filter(fits) {
            Some(line) => *line += &format!("{joint}{note}"),
            None => lines.push(format!("{margin} {note}")),
        }
    }
    lines
}

fn is_in_stack(ticket: &TicketView) -> bool {
    !ticket.merged && ticket.status != TicketStatus::Abandoned
}

/// What each ticket is drawn on. One that has no part in the stack, or none yet, is no fork: the
/// line passes through it.
fn drawn_parents(shown: &[&TicketView]) -> Vec<Option<usize>> {
    let places: HashMap<&Slug, usize> = shown.iter().map(|it| &it.slug).zip(0..).collect();
    let (mut last_planned, mut last_started) = (None, None);
    let parents = shown.iter().enumerate().map(|(at, ticket)| {
        let parent = ticket.parent.as_ref().and_then(|slug| places.get(slug).copied());
        let below = if ticket.branch.is_some() { last_started } else { last_planned };
        if is_in_stack(ticket) {
            last_planned = Some(at);
            last_started = ticket.branch.as_ref().map(|_| at).or(last_started);
        }
        if !is_in_stack(ticket) || parent == below { at.checked_sub(1) } else { parent }
    });
    parents.collect()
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

fn row(ticket: &TicketView, column: usize, is_current: bool, is_planless: bool) -> Vec<String> {
    let mark = match ticket.status {
        _ if is_current => style("●").cyan(),
        _ if ticket.review.as_ref().is_some_and(review::has_bad_news) => style("!").red(),
        TicketStatus::Pending | TicketStatus::Dropped => style("○").dim(),
        TicketStatus::InProgress => style("◐").cyan(),
        TicketStatus::Abandoned => style("✗").dim(),
        TicketStatus::ReadyForReview | TicketStatus::Reviewed | TicketStatus::Completed => {
            style("✓").green()
        }
    };
    let room = screen_width().saturating_sub(BESIDE_NAME + 2 * column).clamp(12, 60);
    let name = style(format!("{} {}", ticket.position, clipped(&ticket.name, room)));
    let (all, committed) =
        (active(ticket).count(), active(ticket).filter(|it| it.commit.is_some()).count());
    vec![
        format!("{}{mark} {}", tree::margin(column), if is_current { name.bold() } else { name }),
        match ticket.status {
            _ if ticket.merged => "merged".into(),
            // The next sync makes it so.
            TicketStatus::Reviewed
                if ticket.review.as_ref().is_some_and(|it| it.approval_dismissed) =>
            {
                TicketStatus::ReadyForReview.words()
            }
            status => status.words(),
        },
        match is_planless && committed == all {
            true => {
                let own = active(ticket).filter(|it| !it.folded).filter_map(|it| it.commit);
                let others =
                    active(ticket).flat_map(|it| &it.amendments).chain(&ticket.unowned_commits);
                let others = others.filter(|it| !it.is_merge).map(|it| it.commit);
                count(own.chain(others).collect::<HashSet<_>>().len(), "commit")
            }
            false => format!("{committed}/{all} phases"),
        },
    ]
}

/// Its review, and what it needs.
pub(super) fn notes(ticket: &TicketView) -> Vec<String> {
    let notes = [
        (ticket.frozen && !ticket.merged, "frozen"),
        (ticket.branch_missing, "branch deleted"),
        (ticket.needs_restack, "needs restack"),
        (ticket.is_push_due, "needs push"),
        (ticket.approval == Approval::Required, "needs approval"),
    ];
    let needs = applicable(notes).map(|note| style(note).yellow().to_string());
    ticket.review.iter().flat_map(review::notes).chain(needs).collect()
}

/// Every phase of the current ticket, and another ticket's problems, each with any note.
fn details(
    ticket: &TicketView,
    is_current: bool,
    is_planless: bool,
    room: usize,
) -> Vec<(String, Option<String>)> {
    let (mut rows, mut is_next) = (Vec::new(), true);
    let commit = |mark: StyledObject<&str>, id: CommitId, subject: &str| {
        let id = id.short();
        format!(
            "{mark} {} {}",
            style(&id).yellow(),
            clipped(subject, room.saturating_sub(id.len() + 3))
        )
    };
    for phase in active(ticket).filter(|phase| is_current || phase.missing_commit.is_some()) {
        let name = clipped(&phase.name, room.saturating_sub(2));
        let tasks = phase.tasks.iter().filter(|task| task.status != TaskStatus::Dropped).count();
        let done = phase.tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
        rows.push(match (phase.commit, phase.missing_commit) {
            (Some(id), _) => (
                commit(style("✓").green(), id, phase.subject.as_ref().unwrap_or(&phase.name)),
                None,
            ),
            (None, Some(id)) => (format!("{} {name}", style("!").red()), Some(missing_commit(id))),
            (None, None) => {
                let mark = if is_next { style("▸").cyan() } else { style("·").dim() };
                is_next = false;
                (format!("{mark} {name}"), (tasks > 0).then(|| format!("{done}/{tasks} tasks")))
            }
        });
        let added = phase.amendments.iter().filter(|_| is_current);
        rows.extend(added.map(|it| (commit(style("✓").green(), it.commit, &it.subject), None)));
    }
    let note = (!is_planless).then(|| "in no phase".to_owned());
    let by_hand =
        ticket.unowned_commits.iter().filter(|it| !it.is_merge && (is_current || !is_planless));
    rows.extend(
        by_hand.map(|it| (commit(style("+").yellow(), it.commit, &it.subject), note.clone())),
    );
    if is_planless {
        // As in the log: each commit once, and the newest first.
        rows.dedup();
        rows.reverse();
    }
    rows
}
