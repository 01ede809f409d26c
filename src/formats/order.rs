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

/// Every index, each after those that it has edges to (cycles aside), and otherwise in order.
pub(super) fn dependencies_first(edges: &[Vec<usize>]) -> Vec<usize> {
    walk(edges, |_| {})
}

/// As [`dependencies_first`], calling `cycle` with the members of each cycle that it meets.
pub(super) fn walk(edges: &[Vec<usize>], mut cycle: impl FnMut(&[usize])) -> Vec<usize> {
    let mut order = Vec::with_capacity(edges.len());
    let mut followed = vec![0; edges.len()];
    let mut seen = vec![false; edges.len()];
    let mut place_on_path = vec![None; edges.len()];
    let mut path: Vec<usize> = Vec::new();
    let mut roots = 0..edges.len();
    loop {
        let next = match path.last() {
            Some(&at) => {
                followed[at] += 1;
                edges[at].get(followed[at] - 1).copied()
            }
            None => roots.next(),
        };
        match next {
            Some(at) if !seen[at] => {
                (seen[at], place_on_path[at]) = (true, Some(path.len()));
                path.push(at);
            }
            Some(at) => place_on_path[at].into_iter().for_each(|place| cycle(&path[place..])),
            None => {
                let Some(at) = path.pop() else { return order };
                place_on_path[at] = None;
                order.push(at);
            }
        }
    }
}

/// Brings each task to at most one level below the task before it, which is all a list can show.
pub(super) fn settle_depths(tasks: &mut [Task]) {
    let mut deepest = 0;
    for task in tasks {
        task.depth = task.depth.min(deepest);
        deepest = task.depth.saturating_add(1);
    }
}
