//! The commits that trunk has gained since a stack's base, and which of them merged a ticket.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::file_history::FileHistory;
use crate::error::Result;
use crate::git::{Commit, Repo, TreeId, message};
use crate::model::{CommitId, PhaseId, Span};

pub(super) struct TrunkCommits {
    tip: CommitId,
    ids: HashSet<CommitId>,
    /// Trunk's first-parent history, oldest first.
    line: Vec<Commit>,
    /// For each file, the places in `line` of the commits that changed it.
    touched: HashMap<PathBuf, Vec<usize>>,
    /// `None` for a file that is not always there as text, or that a driver merges.
    histories: RefCell<HashMap<PathBuf, Option<FileHistory>>>,
    /// The commit whose message names each phase. A squash usually keeps the trailers.
    pub phases: HashMap<PhaseId, CommitId>,
}

impl TrunkCommits {
    pub fn since(repo: &Repo, base: CommitId, tip: CommitId) -> Result<Self> {
        let all = repo.commits(&[base], tip)?;
        let ids = all.iter().map(|commit| commit.id).collect();
        let phases = all
            .iter()
            .flat_map(|commit| message::phases(&commit.message).map(|id| (id, commit.id)))
            .collect();
        let (line, mut touched) = (first_parents(all, tip), HashMap::<_, Vec<_>>::new());
        for (at, commit) in line.iter().enumerate() {
            repo.paths_of(commit)?
                .into_iter()
                .for_each(|path| touched.entry(path).or_default().push(at));
        }
        Ok(Self { tip, ids, line, touched, histories: RefCell::default(), phases })
    }

    pub fn has(&self, id: CommitId) -> bool {
        self.ids.contains(&id)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.touched.contains_key(path)
    }

    /// The commit of trunk that merged all of `span`, by merge, rebase or squash.
    ///
    /// It is the first commit that already has the span's changes. Testing each commit, not only
    /// trunk's tip, finds a squash even if trunk has edited its lines since.
    pub fn merge_of(&self, repo: &Repo, span: Span) -> Result<Option<CommitId>> {
        if self.has(span.tip) {
            return Ok(Some(self.tip));
        }
        let (base, tip) = (repo.tree_of(span.base)?, repo.tree_of(span.tip)?);
        let paths = repo.changed_paths(base, tip)?;
        let changers: Option<Vec<_>> = paths.iter().map(|path| self.touched.get(path)).collect();
        let Some(changers) = changers else { return Ok(None) };
        let mut earliest = 0;
        for (path, places) in paths.iter().zip(&changers) {
            let Some(first) = self.earliest_with(repo, path, places, [base, tip])? else {
                return Ok(None);
            };
            earliest = earliest.max(first);
        }
        let holds =
            |tree| Ok::<_, crate::error::Error>(repo.merge(base, tree, tip)?.clean() == Some(tree));
        for &at in BTreeSet::from_iter(changers.into_iter().flatten().filter(|&&at| at >= earliest))
        {
            // A ticket that only reverts its parent's edit "changes nothing" in any trunk that
            // lacks the parent, so the commit must be the one that made the difference.
            let commit = &self.line[at];
            if holds(commit.tree)? && !holds(repo.tree_before(commit)?)? {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    /// The first of the commits at `places` that may have the change of `path` between two trees.
    fn earliest_with(
        &self,
        repo: &Repo,
        path: &Path,
        places: &[usize],
        trees: [TreeId; 2],
    ) -> Result<Option<usize>> {
        let mut histories = self.histories.borrow_mut();
        if !histories.contains_key(path) {
            histories.insert(path.to_owned(), self.history_of(repo, path, places)?);
        }
        let Some(history) = &histories[path] else { return Ok(Some(places[0])) };
        Ok(match (repo.text_file(trees[0], path)?, repo.text_file(trees[1], path)?) {
            (Some(old), Some(new)) => {
                history.earliest_with(&old, &new).map(|version| places[version.saturating_sub(1)])
            }
            _ => Some(places[0]),
        })
    }

    fn history_of(
        &self,
        repo: &Repo,
        path: &Path,
        places: &[usize],
    ) -> Result<Option<FileHistory>> {
        if !repo.merges_by_lines(repo.tree_of(self.tip)?, path)? {
            return Ok(None);
        }
        let first = repo.tree_before(&self.line[places[0]])?;
        let mut history = FileHistory::default();
        for (version, tree) in
            [first].into_iter().chain(places.iter().map(|&at| self.line[at].tree)).enumerate()
        {
            let Some(text) = repo.text_file(tree, path)? else { return Ok(None) };
            history.push(version, text);
        }
        Ok(Some(history))
    }
}

/// Those of `all`, which has parents first, that `tip` reaches by first parents.
fn first_parents(mut all: Vec<Commit>, tip: CommitId) -> Vec<Commit> {
    let mut wanted = Some(tip);
    all.reverse();
    all.retain(|commit| {
        let on_line = wanted == Some(commit.id);
        if on_line {
            wanted = commit.parent();
        }
        on_line
    });
    all.reverse();
    all
}
