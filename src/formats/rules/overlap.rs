//! Finds tickets whose write scopes overlap while no dependency orders them.

use std::collections::HashSet;

use super::claims::{Claim, Claims};
use crate::formats::Finding;
use crate::formats::names::brief;
use crate::formats::parsed::Parsed;

/// Reports tickets that overlap and that nothing orders, and makes the later wait for the earlier.
///
/// An export is only reported on: it must give back the plan that it was made from.
pub(super) fn sequence(
    parsed: &mut Parsed,
    edges: Vec<Vec<usize>>,
    order: &[usize],
    mut scopes: Vec<Vec<Claim>>,
) {
    let mut graph = Ancestry::new(edges);
    let mut claims = Claims::default();
    // The ticket placed last and its scope, if it waits for every other that is placed.
    let mut last: Option<(usize, Vec<Claim>)> = None;
    for &at in order {
        graph.place(at);
        let scope = std::mem::take(&mut scopes[at]);
        // Waiting for that ticket orders this one after all the rest, with no search.
        let shortcut =
            last.as_ref().and_then(|(ticket, theirs)| match graph.edges[at].contains(ticket) {
                true => Some(Vec::new()),
                false => first_overlap(&scope, theirs).map(|pair| vec![pair]),
            });
        for (claim, other) in shortcut.unwrap_or_else(|| rivals(&graph, &claims, &scope)) {
            if !graph.follows(at, other.ticket) {
                graph.link(at, other.ticket);
                put_after(parsed, &graph.edges[at], claim, other);
            }
        }
        last = graph.settle(at).then(|| (at, scope.clone()));
        scope.iter().for_each(|claim| claims.forget_inside(&claim.pattern));
        scope.into_iter().for_each(|claim| claims.add(claim));
    }
}

/// Gives up on long scopes, for which the index is quicker.
fn first_overlap<'a>(ours: &'a [Claim], theirs: &'a [Claim]) -> Option<(&'a Claim, &'a Claim)> {
    const MAX_PAIRS: usize = 64;
    let pairs = ours.iter().flat_map(|claim| theirs.iter().map(move |other| (claim, other)));
    pairs.take(MAX_PAIRS).find(|(claim, other)| claim.pattern.may_overlap(&other.pattern))
}

/// Each claim in `scope` with the earlier ones that it may overlap.
///
/// The latest come first: waiting for one may order the others too.
fn rivals<'a>(
    graph: &Ancestry,
    claims: &'a Claims,
    scope: &'a [Claim],
) -> Vec<(&'a Claim, &'a Claim)> {
    let mut rivals = Vec::new();
    for claim in scope {
        // Whatever came before the last claim to this same glob is ordered before that one.
        let settled = claims.holder(&claim.pattern).map_or(0, |ticket| graph.rank[ticket]);
        let unsettled = |other: &Claim| {
            graph.rank[other.ticket] >= settled
                && graph.run[other.ticket] != graph.run[claim.ticket]
        };
        rivals.extend(claims.overlapping(&claim.pattern, unsettled).map(|other| (claim, other)));
    }
    rivals.sort_by_key(|(_, other)| std::cmp::Reverse(graph.rank[other.ticket]));
    rivals
}

fn put_after(parsed: &mut Parsed, edges: &[usize], claim: &Claim, other: &Claim) {
    let tickets = &mut parsed.plan.tickets;
    let describe = |claim: &Claim| match &tickets[claim.ticket] {
        ticket if ticket.write_scope.is_empty() => {
            format!("\"{}\" (no write scope)", brief(&ticket.name))
        }
        ticket => format!("\"{}\" (`{}`)", brief(&ticket.name), claim.glob),
    };
    let outcome = if parsed.complete { "" } else { ", so they are put in sequence" };
    let message = format!(
        "{} may overlap {} and no dependency orders them{outcome}; add one, or narrow a scope",
        describe(claim),
        describe(other)
    );
    parsed.findings.push(Finding::error(parsed.places[claim.ticket].write_scope, message));
    if !parsed.complete {
        let known = tickets[claim.ticket].depends_on.as_ref().map_or(0, Vec::len);
        let ids: Vec<_> = edges[known..].iter().map(|&at| tickets[at].id).collect();
        tickets[claim.ticket].depends_on.get_or_insert_default().extend(ids);
    }
}

/// Says whether one ticket waits for another, directly or not.
struct Ancestry {
    edges: Vec<Vec<usize>>,
    /// Each placed ticket's place in the order, counted from 1.
    rank: Vec<usize>,
    placed: usize,
    /// The first ticket of a run in which each waits for the one before. A search skips along runs.
    run: Vec<usize>,
    extended: Vec<bool>,
    /// The settled tickets that nothing waits for.
    tips: HashSet<usize>,
}

impl Ancestry {
    fn new(edges: Vec<Vec<usize>>) -> Self {
        let len = edges.len();
        Self {
            edges,
            rank: vec![0; len],
            placed: 0,
            run: (0..len).collect(),
            extended: vec![false; len],
            tips: HashSet::new(),
        }
    }

    fn place(&mut self, at: usize) {
        self.placed += 1;
        self.edges[at].iter().for_each(|to| _ = self.tips.remove(to));
        self.join_run(at);
        self.rank[at] = self.placed;
    }

    fn link(&mut self, later: usize, earlier: usize) {
        self.edges[later].push(earlier);
        self.tips.remove(&earlier);
    }

    /// Takes in the edges added since `at` was placed. Says whether it waits for all before it.
    fn settle(&mut self, at: usize) -> bool {
        if self.run[at] == at {
            self.join_run(at);
        }
        self.tips.insert(at);
        self.tips.len() == 1
    }

    fn join_run(&mut self, at: usize) {
        let open_ends =
            self.edges[at].iter().filter(|&&to| self.rank[to] > 0 && !self.extended[to]);
        if let Some(&before) = open_ends.max_by_key(|&&to| self.rank[to]) {
            (self.run[at], self.extended[before]) = (self.run[before], true);
        }
    }

    fn follows(&self, later: usize, earlier: usize) -> bool {
        if self.tips.contains(&earlier) {
            return false;
        }
        let (mut waiting, mut seen) = (vec![later], HashSet::new());
        while let Some(at) = waiting.pop() {
            if self.run[at] == self.run[earlier] {
                return true;
            }
            let in_range = self.edges[at].iter().filter(|&&to| self.rank[to] >= self.rank[earlier]);
            waiting.extend(in_range.filter(|&&to| seen.insert(to)));
        }
        false
    }
}
