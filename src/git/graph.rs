//! git's search for merge bases, on commits that are each read once.
//!
//! A stack's commands ask about many pairs of commits on the same short piece of history. libgit2
//! would parse that piece again for each pair.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::{commit_id, oid};
use crate::model::CommitId;

/// A longer search is left to libgit2, which can use a commit-graph file.
const MAX_STEPS: usize = 4096;

const FROM_A: u8 = 1;
const FROM_B: u8 = 2;
/// An ancestor of a commit that both reach.
const STALE: u8 = 4;
const QUEUED: u8 = 8;

#[derive(Default)]
pub(super) struct Graph {
    places: HashMap<CommitId, usize>,
    nodes: Vec<Node>,
    /// The nodes that have flags.
    flagged: Vec<usize>,
    /// The newest commit first and, among those of one second, the first that was found.
    queue: BinaryHeap<(i64, Reverse<usize>, usize)>,
    /// How many in the queue are not stale.
    open: usize,
}

struct Node {
    id: CommitId,
    /// Its commit time and its parents, once it is read.
    read: Option<(i64, Vec<usize>)>,
    flags: u8,
}

impl Graph {
    /// Whether `b` reaches `a`. Like all here, `None` if the search is long or a commit is missing.
    pub fn is_ancestor(
        &mut self,
        raw: &git2::Repository,
        a: CommitId,
        b: CommitId,
    ) -> Option<bool> {
        Some(self.search(raw, a, b)? == [a])
    }

    /// The merge base, if there is exactly one.
    pub fn only_base(
        &mut self,
        raw: &git2::Repository,
        a: CommitId,
        b: CommitId,
    ) -> Option<CommitId> {
        self.search(raw, a, b).filter(|bases| bases.len() == 1)?.pop()
    }

    /// The merge bases. If commit times are out of order, some of their ancestors may be among them.
    fn search(
        &mut self,
        raw: &git2::Repository,
        a: CommitId,
        b: CommitId,
    ) -> Option<Vec<CommitId>> {
        self.flagged.drain(..).for_each(|at| self.nodes[at].flags = 0);
        self.queue.clear();
        self.open = 0;
        let ends = [self.place(a), self.place(b)];
        self.flag(raw, ends[0], FROM_A)?;
        self.flag(raw, ends[1], FROM_B)?;
        let mut bases = Vec::new();
        for _ in 0..MAX_STEPS {
            if let Some(end) =
                ends.iter().find(|&&at| !self.nodes[at].flags & (FROM_A | FROM_B) == 0)
            {
                return Some(vec![self.nodes[*end].id]);
            }
            if self.open == 0 {
                let bases = bases.into_iter().map(|at: usize| &self.nodes[at]);
                return Some(bases.filter(|it| it.flags & STALE == 0).map(|it| it.id).collect());
            }
            let (.., at) = self.queue.pop()?;
            self.nodes[at].flags &= !QUEUED;
            let mut flags = self.nodes[at].flags;
            self.open -= usize::from(flags & STALE == 0);
            if flags == FROM_A | FROM_B {
                bases.push(at);
                flags |= STALE;
            }
            for nth in 0..self.nodes[at].read.as_ref()?.1.len() {
                self.flag(raw, self.nodes[at].read.as_ref()?.1[nth], flags)?;
            }
        }
        None
    }

    fn place(&mut self, id: CommitId) -> usize {
        *self.places.entry(id).or_insert_with(|| {
            self.nodes.push(Node { id, read: None, flags: 0 });
            self.nodes.len() - 1
        })
    }

    /// Adds `flags` to a node, and queues it to pass them on if they are new.
    fn flag(&mut self, raw: &git2::Repository, at: usize, flags: u8) -> Option<()> {
        let old = self.nodes[at].flags;
        if old & flags == flags {
            return Some(());
        }
        if self.nodes[at].read.is_none() {
            let commit = raw.find_commit(oid(self.nodes[at].id).ok()?).ok()?;
            let parents = commit.parent_ids().map(|id| self.place(commit_id(id))).collect();
            self.nodes[at].read = Some((commit.time().seconds(), parents));
        }
        self.flagged.push(at);
        if old & QUEUED == 0 {
            self.queue.push((self.nodes[at].read.as_ref()?.0, Reverse(self.flagged.len()), at));
        }
        let new = old | flags | QUEUED;
        let is_open = |flags: u8| usize::from(flags & (QUEUED | STALE) == QUEUED);
        self.open = self.open + is_open(new) - is_open(old);
        self.nodes[at].flags = new;
        Some(())
    }
}
