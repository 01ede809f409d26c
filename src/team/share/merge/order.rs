//! Merges two orders of one list of items.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

/// Where a side added items.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place<I> {
    First,
    After(I),
    Last,
}

/// `common` in its order, with what only one side has placed after the item that it follows there.
/// What it added last stays last.
///
/// Where both added at one place, theirs come first, having been published first. Ours that are
/// `started` go before them, because nothing may be inserted below started work.
pub(super) fn interleave<I: Copy + Eq + Hash>(
    common: &[I],
    ours: &[I],
    theirs: &[I],
    started: impl Fn(I) -> bool,
) -> Vec<I> {
    let known: HashSet<I> = common.iter().copied().collect();
    let additions = |side: &[I]| {
        let (mut after, mut runs) = (Place::First, HashMap::<Place<I>, Vec<I>>::new());
        for &id in side {
            match known.contains(&id) {
                true => after = Place::After(id),
                false => runs.entry(after).or_default().push(id),
            }
        }
        let last = runs.remove(&after).unwrap_or_default();
        runs.insert(Place::Last, last);
        runs
    };
    let (mut ours, mut theirs) = (additions(ours), additions(theirs));
    let mut merged = Vec::new();
    let after_each = common.iter().copied().map(Place::After);
    for place in std::iter::once(Place::First).chain(after_each).chain([Place::Last]) {
        let [mut ours, mut theirs] =
            [&mut ours, &mut theirs].map(|runs| runs.remove(&place).unwrap_or_default());
        let begun = |run: &[I]| run.iter().rposition(|&id| started(id)).map_or(0, |at| at + 1);
        let (our_rest, their_rest) =
            (ours.split_off(begun(&ours)), theirs.split_off(begun(&theirs)));
        if let Place::After(id) = place {
            merged.push(id);
        }
        merged.extend([theirs, ours, their_rest, our_rest].concat());
    }
    merged
}

/// The ids of `list` that `other` has too.
pub(super) fn among<I: Copy + Eq + Hash>(list: &[I], other: &[I]) -> Vec<I> {
    let other: HashSet<&I> = other.iter().collect();
    list.iter().copied().filter(|id| other.contains(id)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Capitals are started.
    fn merged(common: &str, ours: &str, theirs: &str) -> String {
        let [common, ours, theirs] =
            [common, ours, theirs].map(|list| list.chars().collect::<Vec<_>>());
        interleave(&common, &ours, &theirs, char::is_uppercase).into_iter().collect()
    }

    #[test]
    fn additions_follow_their_neighbours() {
        assert_eq!(merged("ab", "xab", "ayb"), "xayb");
        assert_eq!(merged("ba", "axb", "bay"), "baxy");
        assert_eq!(merged("a", "aXw", "ayz"), "aXyzw");
        assert_eq!(merged("a", "aX", "aYz"), "aYXz");
    }
}
