//! Asking git which files in a worktree are changed, unmerged or ignored.

use std::path::{Path, PathBuf};

use super::Repo;
use super::command::fields;
use crate::error::Result;
use crate::sys::path_from_bytes;

impl Repo {
    /// The paths that `git status` lists, given `options`.
    fn status(&self, root: &Path, options: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = self
            .git_with(root, &["--no-optional-locks"], "status")
            .args(["--porcelain", "-z", "--no-renames"])
            .args(options)
            .run()?;
        Ok(fields(&listing).filter_map(|entry| entry.get(3..)).map(path_from_bytes).collect())
    }

    /// Whether a tracked file differs from HEAD.
    pub fn has_edits(&self, root: &Path) -> Result<bool> {
        Ok(!self.status(root, &["--untracked-files=no"])?.is_empty())
    }

    /// The changed and new files.
    pub fn dirty_paths(&self, root: &Path) -> Result<Vec<PathBuf>> {
        self.status(root, &["--untracked-files=all"])
    }

    /// Whether removing the worktree would lose any file, even an ignored one.
    pub fn has_files_to_lose(&self, root: &Path) -> Result<bool> {
        Ok(!self.status(root, &["--untracked-files=normal", "--ignored"])?.is_empty())
    }

    /// The files whose conflicts are not marked as resolved.
    pub fn unmerged_paths(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let listing = self.git_in(root, "ls-files").args(["--unmerged", "-z"]).run()?;
        let paths =
            fields(&listing).filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        let mut paths: Vec<PathBuf> = paths.map(path_from_bytes).collect();
        paths.dedup();
        Ok(paths)
    }

    /// Whether git ignores this untracked path. False if git cannot tell.
    pub(super) fn is_ignored(&self, path: &PathBuf) -> bool {
        let git = self.git("check-ignore").arg("--no-index").input_paths([path]);
        git.and_then(|git| git.run()).is_ok()
    }
}
