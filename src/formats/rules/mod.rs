//! The rules that hold for a plan in any format: no cycles, and no two tickets in each other's way.

mod claims;
mod overlap;
mod single_owner;

use super::parsed::Parsed;
use super::{Finding, Format, order};
use crate::model::graph::dependencies_first;
use crate::model::{On, Ticket};
use claims::Claim;

pub(super) fn apply(parsed: &mut Parsed, format: Format, single_owner: &[String]) {
    let edges = order::direct_dependencies(&parsed.plan.tickets);
    let order = acyclic_order(parsed, &edges);
    check_bases(parsed);
    let mut scopes = scopes(parsed);
    single_owner::check(parsed, &scopes, single_owner);
    // Every task of this format is meant to have a scope, so one without may change anything.
    if format == Format::Tasks && !parsed.complete {
        for (ticket, scope) in scopes.iter_mut().enumerate().filter(|(_, scope)| scope.is_empty()) {
            scope.extend(Claim::new(ticket, "**").ok());
        }
    }
    if let Some(order) = order {
        overlap::sequence(parsed, edges, &order, scopes);
    }
}

/// The tickets, dependencies first, unless they wait for each other.
fn acyclic_order(parsed: &mut Parsed, edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    const SHOWN: usize = 20;
    let tickets = &parsed.plan.tickets;
    let mut cycles = Vec::new();
    let order = dependencies_first(edges, |cycle| {
        if cycles.len() < SHOWN && cycle.iter().any(|&at| tickets[at].counts()) {
            let label = parsed.plan.cycle_label(cycle);
            let message = format!("dependency cycle: {label}; remove one of these dependencies");
            cycles.push(Finding::blocker(parsed.places[cycle[0]].depends_on, message));
        }
    });
    let acyclic = cycles.is_empty();
    parsed.findings.extend(cycles);
    acyclic.then_some(order)
}

fn check_bases(parsed: &mut Parsed) {
    let tickets = &parsed.plan.tickets;
    let positions = order::positions(tickets);
    // Only a ticket that stacks on itself or a later one can close a circle.
    let looks_ahead =
        |&at: &usize| matches!(tickets[at].on, On::Ticket(id) if positions.get(&id) >= Some(&at));
    if let Some(at) = (0..tickets.len()).find(looks_ahead)
        && let Err(error) = parsed.plan.check_parents()
    {
        let message = format!("{error}; stack one of them on trunk");
        parsed.findings.push(Finding::blocker(parsed.places[at].heading, message));
    }
}

/// Each ticket's globs. One that cannot be used is reported and left out.
fn scopes(parsed: &mut Parsed) -> Vec<Vec<Claim>> {
    let scope = |(at, ticket): (usize, &mut Ticket)| {
        let mut claims = Vec::new();
        ticket.write_scope.retain(|glob| match Claim::new(at, glob) {
            Ok(claim) => {
                claims.push(claim);
                true
            }
            Err(error) => {
                let message = format!("{error}, so it is left out; {}", error.hint);
                parsed.findings.push(Finding::error(parsed.places[at].write_scope, message));
                false
            }
        });
        if ticket.counts() { claims } else { Vec::new() }
    };
    parsed.plan.tickets.iter_mut().enumerate().map(scope).collect()
}
