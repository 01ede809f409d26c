//! Finds a merge base with no search, where neither side has a merge on the way to it.
//!
//! A stack's commands ask this of many pairs of commits on the same few lines of history. Each commit
//! is read once, and a step along its line is then only an index.

use std::collections::HashMap;

use super::Repo;
use crate::model::CommitId;

/// How far to follow a line before leaving the question to libgit2.
const MAX_STEPS: usize = 1024;

#[derive(Default)]
pub(super) struct FirstParents {
    places: HashMap<CommitId, usize>,
    nodes: Vec<Node>,
    /// Counts the walks, so that their marks need no clearing.
    walks: u64,
}

struct Node {
    id: CommitId,
    /// Once it is read: its parent, if it has exactly one.
    parent: Option<Option<usize>>,
    walk: u64,
}

impl FirstParents {
    fn place(&mut self, id: CommitId) -> usize {
        *self.places.entry(id).or_insert_with(|| {
            self.nodes.push(Node { id, parent: None, walk: 0 });
            self.nodes.len() - 1
        })
    }

    fn parent(&mut self, repo: &Repo, at: usize) -> Option<usize> {
        if self.nodes[at].parent.is_none() {
            // A missing commit may be fetched later, so that is not remembered.
            let commit = repo.commit(self.nodes[at].id).ok()?;
            let only = commit.parent().filter(|_| !commit.is_merge());
            self.nodes[at].parent = Some(only.map(|id| self.place(id)));
        }
        self.nodes[at].parent?
    }

    /// The commit at which the two lines meet, if they do.
    pub fn meeting(&mut self, repo: &Repo, a: CommitId, b: CommitId) -> Option<CommitId> {
        self.walks += 1;
        let mut ends = [a, b].map(|id| Some(self.place(id)));
        for _ in 0..MAX_STEPS {
            for end in &mut ends {
                let Some(at) = *end else { continue };
                if std::mem::replace(&mut self.nodes[at].walk, self.walks) == self.walks {
                    return Some(self.nodes[at].id).filter(|_| self.nodes[at].parent.is_some());
                }
                *end = self.parent(repo, at);
            }
            ends.iter().find(|end| end.is_some())?;
        }
        None
    }
}
