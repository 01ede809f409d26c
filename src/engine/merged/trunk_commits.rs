//! The commits that trunk has gained since a stack's base, and which of them merged a ticket.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::engine::survey::own_commits;
use crate::error::Result;
use crate::git::{Commit, Repo, message};
use crate::model::{CommitId, PhaseId, Span};

pub(super) struct TrunkCommits {
    tip: CommitId,
    ids: HashSet<CommitId>,
    /// Trunk's first-parent history, oldest first, with the files that each commit changed.
    line: Vec<(Commit, Vec<PathBuf>)>,
    touched: HashSet<PathBuf>,
    /// The commit whose message names each phase. A squash usually keeps the trailers.
    pub phases: HashMap<PhaseId, CommitId>,
}

impl TrunkCommits {
    pub fn since(repo: &Repo, base: CommitId, tip: CommitId) -> Result<Self> {
        let all = repo.commits(&[base], tip)?;
        let mut line = Vec::new();
        for commit in own_commits(repo, Span { base, tip })? {
            let paths = repo.paths_of(&commit)?;
            line.push((commit, paths));
        }
        Ok(Self {
            tip,
            ids: all.iter().map(|commit| commit.id).collect(),
            touched: line.iter().flat_map(|(_, paths)| paths.iter().cloned()).collect(),
            phases: all
                .iter()
                .flat_map(|commit| message::phases(&commit.message).map(|id| (id, commit.id)))
                .collect(),
            line,
        })
    }

    pub fn has(&self, id: CommitId) -> bool {
        self.ids.contains(&id)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.touched.contains(path)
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
        let paths: HashSet<PathBuf> = repo.changed_paths(base, tip)?.into_iter().collect();
        if !paths.iter().all(|path| self.touches(path)) {
            return Ok(None);
        }
        let holds =
            |tree| Ok::<_, crate::error::Error>(repo.merge(base, tree, tip)?.clean() == Some(tree));
        let mut untouched = paths.clone();
        for (commit, changed) in
            self.line.iter().filter(|(_, changed)| changed.iter().any(|path| paths.contains(path)))
        {
            for path in changed {
                untouched.remove(path);
            }
            // A ticket that only reverts its parent's edit "changes nothing" in any trunk that
            // lacks the parent, so the commit must be the one that made the difference.
            if untouched.is_empty() && holds(commit.tree)? && !holds(repo.tree_before(commit)?)? {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }
}
