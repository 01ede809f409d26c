//! The checks for a plan in any format: no cycles, and no conflicting write scopes.

mod glob_index;
mod overlap;
mod single_owner;

use super::parsed::Parsed;
use super::{Finding, Format, order};
use crate::model::graph::dependencies_first;
use crate::model::{On, Ticket};
use glob_index::TicketGlob;

pub(super) fn apply(parsed: &mut Parsed, format: Format, single_owner: &[String]) {
    let edges = order::direct_dependencies(&parsed.plan.tickets);
    let order = acyclic_order(parsed, &edges);
    check_parents(parsed);
    let mut scopes = scopes(parsed);
    single_owner::check(parsed, &scopes, single_owner);
    // Every task of this format is meant to have a scope, so one without may change anything.
    if format == Format::Tasks && !parsed.is_export {
        for (ticket, scope) in scopes.iter_mut().enumerate().filter(|(_, scope)| scope.is_empty()) {
            scope.extend(TicketGlob::new(ticket, "**").ok());
        }
    }
    if let Some(order) = order {
        overlap::sequence(parsed, edges, &order, scopes);
    }
}

/// The tickets, dependencies first, or `None` if there is a cycle.
fn acyclic_order(parsed: &mut Parsed, edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    const SHOWN: usize = 20;
    let tickets = &parsed.plan.tickets;
    let mut cycles = Vec::new();
    let order = dependencies_first(edges, |cycle| {
        if cycles.len() < SHOWN && cycle.iter().any(|&at| tickets[at].is_in_plan()) {
            let label = parsed.plan.cycle_label(cycle);
            let message = format!("dependency cycle: {label}; remove one of these dependencies");
            cycles.push(Finding::blocker(parsed.lines[cycle[0]].depends_on, message));
        }
    });
    let acyclic = cycles.is_empty();
    parsed.findings.extend(cycles);
    acyclic.then_some(order)
}

fn check_parents(parsed: &mut Parsed) {
    let tickets = &parsed.plan.tickets;
    let positions = order::positions(tickets);
    // Only a ticket that stacks on itself or a later one can cause a cycle.
    let looks_ahead =
        |&at: &usize| matches!(tickets[at].on, On::Ticket(id) if positions.get(&id) >= Some(&at));
    if let Some(at) = (0..tickets.len()).find(looks_ahead)
        && let Err(error) = parsed.plan.check_parents()
    {
        let message = format!("{error}; stack one of them on trunk");
        parsed.findings.push(Finding::blocker(parsed.lines[at].heading, message));
    }
}

/// Each ticket's globs. One that cannot be used is reported and left out.
fn scopes(parsed: &mut Parsed) -> Vec<Vec<TicketGlob>> {
    let scope = |(at, ticket): (usize, &mut Ticket)| {
        let mut entries = Vec::new();
        ticket.write_scope.retain(|glob| match TicketGlob::new(at, glob) {
            Ok(entry) => {
                entries.push(entry);
                true
            }
            Err(error) => {
                let message = format!("{error}, so it is left out; {}", error.hint);
                parsed.findings.push(Finding::error(parsed.lines[at].write_scope, message));
                false
            }
        });
        if ticket.is_in_plan() { entries } else { Vec::new() }
    };
    parsed.plan.tickets.iter_mut().enumerate().map(scope).collect()
}
