//! Whether the repository has the objects that a commit needs.

use super::{Repo, found, oid};
use crate::error::Result;
use crate::model::CommitId;

impl Repo {
    /// Whether the commit and its tree exist. `git gc` may have removed a recorded commit.
    pub fn has_commit(&self, id: CommitId) -> Result<bool> {
        match found(self.graph().find_commit(oid(id)?))? {
            Some(commit) => self.has_object(commit.tree_id()),
            None => Ok(false),
        }
    }

    /// A partial clone fetches an object when it needs it.
    fn has_object(&self, id: git2::Oid) -> Result<bool> {
        Ok(self.raw.odb()?.exists(id) || self.config()?.is_partial_clone())
    }

    /// Whether every object exists that `tips` need and the `hidden` revisions do not.
    pub fn has_all_objects(&self, tips: &[CommitId], hidden: &[&str]) -> Result<bool> {
        let lines: String = tips.iter().map(|tip| format!("{tip}\n")).collect();
        let options = ["--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not"];
        let git = self.git("rev-list").args(options).args(hidden);
        Ok(git.input(lines.as_bytes())?.output()?.status.success())
    }

    /// The first of `tip` and its first parents that has a tree.
    pub fn newest_with_tree(&self, tip: CommitId) -> Result<Option<CommitId>> {
        let mut at = Some(tip);
        while let Some(id) = at {
            if self.has_commit(id)? {
                break;
            }
            at = self.commit(id).ok().and_then(|commit| commit.parent());
        }
        Ok(at)
    }

    /// Deletes the reflog entries whose commits lack objects, which make `git gc` fail.
    pub fn prune_broken_reflog_entries(&self) -> Result<()> {
        let marker = self.mark_locks(&["refs", "HEAD.lock"])?;
        let options = ["--stale-fix", "--expire=never", "--expire-unreachable=never", "--all"];
        marker.share_with(self.git("reflog").arg("expire").args(options))?.run().map(drop)
    }
}
