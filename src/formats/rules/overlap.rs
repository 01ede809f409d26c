//! Finds tickets whose write scopes overlap while no dependency orders them.

use std::collections::HashSet;

use super::glob_index::{GlobIndex, TicketGlob};
use crate::formats::Finding;
use crate::formats::names::shorten;
use crate::formats::parsed::Parsed;

/// Reports tickets that overlap and that nothing orders, and makes the later wait for the earlier.
///
/// For an export it only reports, because an export must import as the same plan.
pub(super) fn sequence(
    parsed: &mut Parsed,
    edges: Vec<Vec<usize>>,
    order: &[usize],
    mut scopes: Vec<Vec<TicketGlob>>,
) {
    let mut graph = Dependencies::new(edges);
    let mut index = GlobIndex::default();
    // The ticket placed last and its scope, if it waits for every other that is placed.
    let mut last: Option<(usize, Vec<TicketGlob>)> = None;
    for &at in order {
        graph.place(at);
        let scope = std::mem::take(&mut scopes[at]);
        // If this ticket waits for that one, it waits for all earlier ones, so no search is needed.
        let shortcut =
            last.as_ref().and_then(|(ticket, theirs)| match graph.edges[at].contains(ticket) {
                true => Some(Vec::new()),
                false => first_overlap(&scope, theirs).map(|pair| vec![pair]),
            });
        for (ours, other) in shortcut.unwrap_or_else(|| earlier_overlaps(&graph, &index, &scope)) {
            if !graph.waits_for(at, other.ticket) {
                graph.link(at, other.ticket);
                put_after(parsed, &graph.edges[at], ours, other);
            }
        }
        last = graph.finish(at).then(|| (at, scope.clone()));
        scope.iter().for_each(|glob| index.remove_inside(&glob.pattern));
        scope.into_iter().for_each(|glob| index.add(glob));
    }
}

/// A glob of the current ticket, and an earlier ticket's glob that it may overlap.
type Overlap<'a> = (&'a TicketGlob, &'a TicketGlob);

/// Tries only the first pairs. For long scopes the index is quicker.
fn first_overlap<'a>(ours: &'a [TicketGlob], theirs: &'a [TicketGlob]) -> Option<Overlap<'a>> {
    const MAX_PAIRS: usize = 64;
    let pairs = ours.iter().flat_map(|ours| theirs.iter().map(move |other| (ours, other)));
    pairs.take(MAX_PAIRS).find(|(ours, other)| ours.pattern.may_overlap(&other.pattern))
}

/// Each glob in `scope` with the earlier ones that it may overlap.
///
/// The latest come first: waiting for one may order the others too.
fn earlier_overlaps<'a>(
    graph: &Dependencies,
    index: &'a GlobIndex,
    scope: &'a [TicketGlob],
) -> Vec<Overlap<'a>> {
    let mut found = Vec::new();
    for ours in scope {
        // The last ticket with this same glob already waits for the earlier ones that overlap it.
        let min_rank = index.last_ticket_with(&ours.pattern).map_or(0, |ticket| graph.rank[ticket]);
        let unordered = |other: &TicketGlob| {
            graph.rank[other.ticket] >= min_rank
                && graph.chain[other.ticket] != graph.chain[ours.ticket]
        };
        found.extend(index.overlapping(&ours.pattern, unordered).map(|other| (ours, other)));
    }
    found.sort_by_key(|(_, other)| std::cmp::Reverse(graph.rank[other.ticket]));
    found
}

fn put_after(parsed: &mut Parsed, edges: &[usize], ours: &TicketGlob, other: &TicketGlob) {
    let tickets = &mut parsed.plan.tickets;
    let describe = |ours: &TicketGlob| match &tickets[ours.ticket] {
        ticket if ticket.write_scope.is_empty() => {
            format!("\"{}\" (no write scope)", shorten(&ticket.name))
        }
        ticket => format!("\"{}\" (`{}`)", shorten(&ticket.name), ours.glob),
    };
    let outcome = if parsed.is_export { "" } else { ", so they are put in sequence" };
    let message = format!(
        "{} may overlap {} and no dependency orders them{outcome}; add one, or narrow a scope",
        describe(ours),
        describe(other)
    );
    parsed.findings.push(Finding::error(parsed.lines[ours.ticket].write_scope, message));
    if !parsed.is_export {
        let known = tickets[ours.ticket].depends_on.as_ref().map_or(0, Vec::len);
        let ids: Vec<_> = edges[known..].iter().map(|&at| tickets[at].id).collect();
        tickets[ours.ticket].depends_on.get_or_insert_default().extend(ids);
    }
}

/// Says whether one ticket waits for another, directly or not.
struct Dependencies {
    edges: Vec<Vec<usize>>,
    /// Each placed ticket's place in the order, counted from 1.
    rank: Vec<usize>,
    placed: usize,
    /// The first ticket of each ticket's chain. In a chain, each waits for the one before.
    chain: Vec<usize>,
    /// Whether a later ticket continues its chain.
    extended: Vec<bool>,
    /// The finished tickets that nothing waits for.
    tips: HashSet<usize>,
}

impl Dependencies {
    fn new(edges: Vec<Vec<usize>>) -> Self {
        let len = edges.len();
        Self {
            edges,
            rank: vec![0; len],
            placed: 0,
            chain: (0..len).collect(),
            extended: vec![false; len],
            tips: HashSet::new(),
        }
    }

    fn place(&mut self, at: usize) {
        self.placed += 1;
        self.edges[at].iter().for_each(|to| _ = self.tips.remove(to));
        self.join_chain(at);
        self.rank[at] = self.placed;
    }

    fn link(&mut self, later: usize, earlier: usize) {
        self.edges[later].push(earlier);
        self.tips.remove(&earlier);
    }

    /// Call once `at` has all its edges. Returns whether it waits for every earlier ticket.
    fn finish(&mut self, at: usize) -> bool {
        if self.chain[at] == at {
            self.join_chain(at);
        }
        self.tips.insert(at);
        self.tips.len() == 1
    }

    fn join_chain(&mut self, at: usize) {
        let open_ends =
            self.edges[at].iter().filter(|&&to| self.rank[to] > 0 && !self.extended[to]);
        if let Some(&before) = open_ends.max_by_key(|&&to| self.rank[to]) {
            (self.chain[at], self.extended[before]) = (self.chain[before], true);
        }
    }

    fn waits_for(&self, later: usize, earlier: usize) -> bool {
        if self.tips.contains(&earlier) {
            return false;
        }
        let (mut waiting, mut seen) = (vec![later], HashSet::new());
        while let Some(at) = waiting.pop() {
            if self.chain[at] == self.chain[earlier] {
                return true;
            }
            let in_range = self.edges[at].iter().filter(|&&to| self.rank[to] >= self.rank[earlier]);
            waiting.extend(in_range.filter(|&&to| seen.insert(to)));
        }
        false
    }
}
