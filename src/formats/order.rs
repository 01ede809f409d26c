//! The order of tickets and tasks, worked out in linear time: a file may hold many thousands.

use std::collections::HashMap;

use crate::model::{Task, Ticket, TicketId};

pub(super) fn positions(tickets: &[Ticket]) -> HashMap<TicketId, usize> {
    tickets.iter().enumerate().map(|(at, ticket)| (ticket.id, at)).collect()
}

/// What each ticket names as its dependencies, or else the ticket before it.
pub(super) fn direct_dependencies(tickets: &[Ticket]) -> Vec<Vec<usize>> {
    let positions = positions(tickets);
    let mut previous = None;
    let direct = tickets.iter().enumerate().map(|(at, ticket)| {
        let edges = match &ticket.depends_on {
            Some(ids) => ids.iter().filter_map(|id| positions.get(id).copied()).collect(),
            None => Vec::from_iter(previous),
        };
        previous = if ticket.counts() { Some(at) } else { previous };
        edges
    });
    direct.collect()
}

/// Brings each task to at most one level below the task before it, which is all a list can show.
pub(super) fn settle_depths(tasks: &mut [Task]) {
    let mut deepest = 0;
    for task in tasks {
        task.depth = task.depth.min(deepest);
        deepest = task.depth.saturating_add(1);
    }
}
