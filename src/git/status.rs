//! Asking git which files in a worktree are changed, unmerged or ignored.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::command::fields;
use super::{Repo, TreeId};
use crate::error::Result;
use crate::model::CommitId;
use crate::sys::path_from_bytes;

/// Without `-r`, some versions of git list a folder of a sparse index in place of its files.
pub(super) const DIFF_INDEX_PATHS: [&str; 3] = ["-r", "--name-only", "-z"];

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

    /// The files that match `globs` and are not tracked, ignored ones too.
    pub fn untracked_matching(&self, root: &Path, globs: &[String]) -> Result<Vec<PathBuf>> {
        let git = self.git_in(root, "ls-files").args(["--others", "-z", "--"]);
        let pathspecs = globs.iter().map(|glob| format!(":(glob){}", glob.trim_start_matches('/')));
        git.args(pathspecs).env("GIT_LITERAL_PATHSPECS", "0").paths()
    }

    /// The files that match `glob`. Ignored ones count, unless it would search every folder for them.
    pub fn files_matching(&self, root: &Path, glob: &str) -> Result<Vec<PathBuf>> {
        let git = self.git_in(root, "ls-files").args(["--cached", "--others", "-z"]);
        let git = git.args(glob.starts_with("**").then_some("--exclude-standard"));
        git.args(["--".to_owned(), format!(":(glob){glob}")])
            .env("GIT_LITERAL_PATHSPECS", "0")
            .paths()
    }

    /// The tracked files that are not as `commit` has them.
    pub fn paths_changed_since(&self, root: &Path, commit: CommitId) -> Result<Vec<PathBuf>> {
        let git = self.git_with(root, &["-c", "diff.autoRefreshIndex=true"], "diff");
        let options = ["--name-only", "-z", "--no-renames", "--ignore-submodules=dirty"];
        git.args(options).args([&commit.to_string(), "--"]).paths()
    }

    /// The files that differ between two trees, and are staged as `to` has them.
    pub fn staged_as_in(&self, root: &Path, from: TreeId, to: TreeId) -> Result<Vec<PathBuf>> {
        let git = self.git_in(root, "diff-index").args(DIFF_INDEX_PATHS).arg("--cached");
        let differing: HashSet<_> =
            git.args([&to.to_string(), "--"]).paths()?.into_iter().collect();
        let mut paths = self.changed_paths(from, to)?;
        paths.retain(|path| !differing.contains(path));
        Ok(paths)
    }

    /// The files that differ between two trees, and match pathspecs that the user gave in `folder`.
    pub fn changed_paths_matching(
        &self,
        folder: &Path,
        trees: [TreeId; 2],
        pathspecs: &[OsString],
    ) -> Result<Vec<PathBuf>> {
        let git = self
            .git("diff-tree")
            .args(["-r", "--name-only", "-z"])
            .args(trees.map(|it| it.to_string()));
        let mut git = git.arg("--").args(pathspecs).env("GIT_DIR", self.raw.path());
        git.command.current_dir(folder).envs(self.root().map(|root| ("GIT_WORK_TREE", root)));
        git.paths()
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
