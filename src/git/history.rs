//! Ancestry queries.

use super::{Commit, Repo, commit_id, found, oid};
use crate::error::Result;
use crate::model::{Branch, CommitId};

/// How many parents to follow before asking whether they lead to the base at all.
const SHORT_LINE: usize = 32;
/// With more commits to hide than this, one revwalk costs less than a merge base for each.
const FEW_HIDDEN: usize = 4;

impl Repo {
    /// Whether `old` is `new` or an ancestor of it. False if either commit is missing.
    pub fn is_ancestor(&self, old: CommitId, new: CommitId) -> Result<bool> {
        if old == new {
            return Ok(true);
        }
        let known = self.parents.borrow_mut().is_ancestor(self.graph(), old, new);
        known.map_or_else(|| Ok(self.walk_to_merge_base(old, new)? == Some(old)), Ok)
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
        self.only_base(a, b).map_or_else(|| self.walk_to_merge_base(a, b), |base| Ok(Some(base)))
    }

    fn only_base(&self, a: CommitId, b: CommitId) -> Option<CommitId> {
        self.parents.borrow_mut().only_base(self.graph(), a, b)
    }

    fn walk_to_merge_base(&self, a: CommitId, b: CommitId) -> Result<Option<CommitId>> {
        match found(self.walker()?.merge_base(oid(a)?, oid(b)?)) {
            Err(_) if !self.has_commit(a)? || !self.has_commit(b)? => Ok(None),
            base => Ok(base?.map(commit_id)),
        }
    }

    /// All of them: a history with merges in both directions has several.
    pub fn merge_bases(&self, a: CommitId, b: CommitId) -> Result<Vec<CommitId>> {
        if let Some(base) = self.only_base(a, b) {
            return Ok(vec![base]);
        }
        let bases = found(self.walker()?.merge_bases(oid(a)?, oid(b)?))?;
        Ok(bases.iter().flat_map(|it| it.iter().copied()).map(commit_id).collect())
    }

    /// The commits `base..tip`, oldest first, if they are a short linear history on `base`.
    pub fn linear_commits(&self, base: CommitId, tip: CommitId) -> Result<Option<Vec<Commit>>> {
        self.line_down_to(&[base], tip, SHORT_LINE)
    }

    /// The commits from one of `ends` up to `tip`, if none is a merge and they are at most `limit`.
    fn line_down_to(
        &self,
        ends: &[CommitId],
        tip: CommitId,
        limit: usize,
    ) -> Result<Option<Vec<Commit>>> {
        let mut line = Vec::new();
        let mut at = tip;
        while !ends.contains(&at) {
            let commit = self.commit(at)?;
            match commit.parents[..] {
                [parent] if line.len() < limit => at = parent,
                _ => return Ok(None),
            }
            line.push(commit);
        }
        line.reverse();
        Ok(Some(line))
    }

    /// Whether the remote's branch is at our own push of `id`, a commit that `local` has had. One
    /// that was pushed from elsewhere in this clone may be on no other branch.
    pub fn pushed_from_here(
        &self,
        remote: &str,
        [local, there]: [&Branch; 2],
        id: CommitId,
    ) -> Result<bool> {
        Ok(self.is_last_push(remote, there, id)?
            && (self.has_been_at(local, id)? || self.is_in_any(id, &self.former_tips(local)?)?))
    }

    /// The commits that `tip` has and none of `hidden` has, parents first.
    pub fn commits(&self, hidden: &[CommitId], tip: CommitId) -> Result<Vec<Commit>> {
        if let [base] = hidden
            && let Some(line) = self.linear_commits(*base, tip)?
        {
            return Ok(line);
        }
        if (1..=FEW_HIDDEN).contains(&hidden.len())
            && let Some(ends) =
                hidden.iter().map(|&id| self.only_base(id, tip)).collect::<Option<Vec<_>>>()
            && let Some(line) = self.line_down_to(&ends, tip, usize::MAX)?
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

    /// The commits of `base..tip` that `tip` reaches by first parents, oldest first.
    pub fn first_parent_line(&self, base: CommitId, tip: CommitId) -> Result<Vec<Commit>> {
        if let Some(line) = self.linear_commits(base, tip)? {
            return Ok(line);
        }
        // All below a commit that `base` has are in it too. So double the line, then bisect it.
        let (mut line, mut next, mut own) = (Vec::<Commit>::new(), Some(tip), 0);
        while let Some(id) = next.filter(|&id| id != base) {
            if (line.len() + 1).is_power_of_two() {
                if self.is_ancestor(id, base)? {
                    break;
                }
                own = line.len() + 1;
            }
            let commit = self.commit(id)?;
            next = commit.parent();
            line.push(commit);
        }
        while own < line.len() && next != Some(base) {
            let middle = own.midpoint(line.len());
            match self.is_ancestor(line[middle].id, base)? {
                true => line.truncate(middle),
                false => own = middle + 1,
            }
        }
        line.reverse();
        Ok(line)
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

#[cfg(test)]
mod tests;
