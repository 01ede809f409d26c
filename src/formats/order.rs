//! The order of tickets and tasks, in linear time, because a file may have many thousands.

use std::collections::HashMap;

use crate::model::graph::dependencies_first;
use crate::model::{Task, Ticket, TicketId};

pub(super) fn positions(tickets: &[Ticket]) -> HashMap<TicketId, usize> {
    tickets.iter().enumerate().map(|(at, ticket)| (ticket.id, at)).collect()
}

/// The dependencies that each ticket lists, or else the ticket before it.
pub(super) fn direct_dependencies(tickets: &[Ticket]) -> Vec<Vec<usize>> {
    let positions = positions(tickets);
    let mut previous = None;
    let direct = tickets.iter().enumerate().map(|(at, ticket)| {
        let edges = match &ticket.depends_on {
            Some(ids) => ids.iter().filter_map(|id| positions.get(id).copied()).collect(),
            None => Vec::from_iter(previous),
        };
        previous = if ticket.is_in_plan() { Some(at) } else { previous };
        edges
    });
    direct.collect()
}

/// Nests each task at most one level deeper than the one before it. Markdown cannot show more.
pub(super) fn clamp_depths(tasks: &mut [Task]) {
    let mut deepest = 0;
    for task in tasks {
        task.depth = task.depth.min(deepest);
        deepest = task.depth.saturating_add(1);
    }
}

/// The positions of `items`, each after those whose ids it `needs`, and otherwise in order.
pub(super) fn by_dependencies<T>(
    items: &[T],
    id: impl Fn(&T) -> String,
    needs: impl Fn(&T) -> Vec<String>,
) -> Vec<usize> {
    let positions: HashMap<String, usize> = items.iter().map(id).zip(0..).collect();
    let edges = |item| needs(item).iter().filter_map(|id| positions.get(id).copied()).collect();
    dependencies_first(&Vec::from_iter(items.iter().map(edges)), |_| {})
}
