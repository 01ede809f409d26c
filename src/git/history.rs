//! Ancestry queries.

use super::{Commit, Repo, commit_id, found, oid};
use crate::error::Result;
use crate::model::CommitId;

/// How many first parents to follow before falling back to a revwalk.
const MAX_LINEAR_WALK: usize = 32;

impl Repo {
    /// Whether `old` is `new` or an ancestor of it. False if either commit is missing.
    pub fn is_ancestor(&self, old: CommitId, new: CommitId) -> Result<bool> {
        // The usual case needs no walk, which in a stack of merges would visit them all.
        let is_parent = || self.commit(new).is_ok_and(|it| it.parents.contains(&old));
        Ok(old == new || is_parent() || self.merge_base(old, new)? == Some(old))
    }

    /// Whether `id` is reachable from any of `tips`.
    pub fn is_in_any(&self, id: CommitId, tips: &[CommitId]) -> Result<bool> {
        for &tip in tips {
            if self.is_ancestor(id, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn merge_base(&self, a: CommitId, b: CommitId) -> Result<Option<CommitId>> {
        if let Some(base) = self.first_parents.borrow_mut().meeting(self, a, b) {
            return Ok(Some(base));
        }
        match found(self.walker()?.merge_base(oid(a)?, oid(b)?)) {
            Err(_) if !self.has_commit(a)? || !self.has_commit(b)? => Ok(None),
            base => Ok(base?.map(commit_id)),
        }
    }

    /// All of them: a history with merges in both directions has several.
    pub fn merge_bases(&self, a: CommitId, b: CommitId) -> Result<Vec<CommitId>> {
        let bases = found(self.walker()?.merge_bases(oid(a)?, oid(b)?))?;
        Ok(bases.iter().flat_map(|it| it.iter().copied()).map(commit_id).collect())
    }

    /// The commits `base..tip`, oldest first, if they are a short linear history on `base`.
    pub fn linear_commits(&self, base: CommitId, tip: CommitId) -> Result<Option<Vec<Commit>>> {
        let mut line = Vec::new();
        let mut at = tip;
        while at != base {
            let commit = self.commit(at)?;
            match commit.parents[..] {
                [parent] if line.len() < MAX_LINEAR_WALK => at = parent,
                _ => return Ok(None),
            }
            line.push(commit);
        }
        line.reverse();
        Ok(Some(line))
    }

    /// The commits that `tip` has and none of `hidden` has, parents first.
    pub fn commits(&self, hidden: &[CommitId], tip: CommitId) -> Result<Vec<Commit>> {
        if let [base] = hidden
            && let Some(line) = self.linear_commits(*base, tip)?
        {
            return Ok(line);
        }
        let mut walk = self.walker()?.revwalk()?;
        walk.set_sorting(git2::Sort::TOPOLOGICAL | git2::Sort::REVERSE)?;
        walk.push(oid(tip)?)?;
        for &id in hidden {
            if self.has_commit(id)? {
                walk.hide(oid(id)?)?;
            }
        }
        walk.map(|id| self.commit(commit_id(id?))).collect()
    }

    /// A second handle, only for walks. libgit2 caches a commit either raw or parsed, so on the
    /// first handle every walk would inflate again each commit that we have read.
    fn walker(&self) -> Result<&git2::Repository> {
        match self.walker.get() {
            Some(walker) => Ok(walker),
            None => {
                let opened = git2::Repository::open(self.common_dir())?;
                Ok(self.walker.get_or_init(|| opened))
            }
        }
    }

    /// Whether this commit is reachable from a branch, tag or remote branch.
    pub fn is_on_a_ref(&self, id: CommitId) -> Result<bool> {
        let git = self.git("rev-list").args(["-1", &id.to_string()]);
        Ok(git.args(["--not", "--branches", "--tags", "--remotes", "--"]).run()?.is_empty())
    }
}
