//! Reachability, topological order and cycle detection, on graphs whose nodes are indices.

use std::collections::BTreeSet;

/// The indices in `start`, and all that `next` leads to from them.
pub(super) fn reachable(start: Vec<usize>, next: impl Fn(usize) -> Vec<usize>) -> BTreeSet<usize> {
    let (mut found, mut waiting) = (BTreeSet::new(), start);
    while let Some(at) = waiting.pop() {
        if found.insert(at) {
            waiting.extend(next(at));
        }
    }
    found
}

/// Every index, each after the ones that it has edges to, and otherwise in ascending order.
///
/// Calls `on_cycle` with the members of each cycle that it finds. It uses a loop, because a chain
/// of many thousands of tickets would overflow the call stack.
pub(crate) fn dependencies_first(
    edges: &[Vec<usize>],
    mut on_cycle: impl FnMut(&[usize]),
) -> Vec<usize> {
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
            Some(at) => place_on_path[at].into_iter().for_each(|place| on_cycle(&path[place..])),
            None => {
                let Some(at) = path.pop() else { return order };
                place_on_path[at] = None;
                order.push(at);
            }
        }
    }
}
