//! Temporary checkouts, for acceptance checks and for agents that only read.

use std::path::{Path, PathBuf};

use super::Workspace;
use crate::error::{IoContext, Result};
use crate::git::Head;
use crate::model::CommitId;
use crate::sys;

const PREFIX: &str = "stack-scratch-";

/// A checkout of one commit, removed when dropped.
pub(crate) struct Scratch<'a> {
    ws: &'a Workspace,
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let _lock = self.ws.lock();
        remove(self.ws, &self.root);
    }
}

impl<'a> Scratch<'a> {
    pub fn new(ws: &'a Workspace, commit: CommitId) -> Result<Self> {
        remove_stale_checkouts(ws)?;
        // git fails on a worktree that another git has half added or removed.
        let lock = ws.lock()?;
        let temp = std::env::temp_dir();
        let prefix = format!("{PREFIX}{}-", std::process::id());
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir().at(&temp)?;
        let root = folder.path().canonicalize().at(&temp)?;
        ws.repo.add_worktree(&root, &Head::Detached(commit))?;
        drop(lock);
        let scratch = Scratch { ws, root, _folder: folder };
        // A new worktree inherits a sparse checkout, and this one must hold the whole commit.
        ws.repo.disable_sparse_checkout(&scratch.root)?;
        Ok(scratch)
    }
}

/// Removes the checkouts of processes that were killed.
pub(crate) fn remove_stale_checkouts(ws: &Workspace) -> Result<()> {
    let _lock = ws.lock()?;
    for worktree in ws.repo.worktrees()? {
        if sys::is_orphan(&worktree.root, PREFIX) && worktree.head.branch().is_none() {
            remove(ws, &worktree.root);
        }
    }
    Ok(())
}

/// The folder goes first: git refuses to remove a worktree whose `.git` has been changed.
fn remove(ws: &Workspace, root: &Path) {
    let _ = std::fs::remove_dir_all(root);
    let _ = ws.repo.remove_worktree(root, true);
}
