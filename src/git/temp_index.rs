//! A temporary copy of the index. Commits are prepared in it, so a failure leaves the real index
//! unchanged.

use std::ffi::{OsStr, OsString};
use std::fs;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use super::command::{Git, KEEP_SHARED_INDEX, fields};
use super::locks::{link_or_copy, unless_missing};
use super::{Repo, TreeId, Worktree, dir_entries, list_paths};
use crate::error::{Code, Error, IoContext, Result};

use crate::sys;

const PREFIX: &str = "stack-index-";

/// The copy. It is deleted when dropped.
pub(crate) struct TempIndex<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    path: PathBuf,
}

impl<'a> TempIndex<'a> {
    /// Copies the worktree's index as it is now.
    pub fn new(repo: &'a Repo, worktree: &'a Worktree) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let n = COUNT.fetch_add(1, Ordering::Relaxed);
        if n == 0 {
            // Delete the copies that killed processes left.
            let stale = dir_entries(&worktree.git_dir).filter(|path| sys::is_orphan(path, PREFIX));
            stale.for_each(|path| drop(fs::remove_file(path)));
        }
        let path = worktree.git_dir.join(format!("{PREFIX}{}-{n}", std::process::id()));
        // A killed process may have had the same process id.
        for stale in [&path, &path.with_extension("lock")] {
            let _ = fs::remove_file(stale);
        }
        unless_missing(link_or_copy(&worktree.index(), &path)).at(&path)?;
        Ok(Self { repo, worktree, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn git(&self, name: &'static str) -> Git {
        self.repo
            .git_with(&self.worktree.root, KEEP_SHARED_INDEX, name)
            .env("GIT_INDEX_FILE", &self.path)
    }

    /// Stages every change but the untracked files in `except`.
    pub fn add_all(&self, except: &[PathBuf]) -> Result<()> {
        let add = |except: &[&PathBuf]| self.add(&["--all"], except);
        add(&Vec::from_iter(except)).or_else(|error| {
            // git rejects an ignored file in a pathspec, even as an exclusion.
            let kept: Vec<_> = except.iter().filter(|path| !self.repo.is_ignored(path)).collect();
            if kept.len() < except.len() { add(&kept) } else { Err(error) }
        })
    }

    /// Stages the changes to tracked files, even those that a conflict put outside a sparse checkout.
    pub fn add_tracked(&self) -> Result<()> {
        self.add(&["--update", "--sparse"], &self.outdated_submodules()?)
    }

    fn add(&self, options: &[&str], except: &[impl AsRef<OsStr>]) -> Result<()> {
        let excluded = except
            .iter()
            .map(|path| OsString::from_iter([":(exclude,literal)".as_ref(), path.as_ref()]));
        let all = (!except.is_empty()).then_some(".");
        let git = self.git("add").env("GIT_LITERAL_PATHSPECS", "0").args(options);
        git.arg("--").args(all).args(excluded).run().map(drop)
    }

    /// Without `submodule.recurse`, a checkout leaves each submodule at its old commit. git shows
    /// that as an edit, but the user did not make it.
    fn outdated_submodules(&self) -> Result<Vec<PathBuf>> {
        if !self.worktree.root.join(".gitmodules").exists()
            || self.repo.config()?.flag("submodule.recurse", false)?
        {
            return Ok(Vec::new());
        }
        let options = ["--raw", "-z", "-0", "--ignore-submodules=dirty"];
        let listing = self.git("diff-files").args(options).run()?;
        let fields: Vec<_> = fields(&listing).collect();
        let moved = fields.chunks_exact(2).filter(|entry| entry[0].starts_with(b":160000 160000 "));
        Ok(moved.map(|entry| sys::path_from_bytes(entry[1])).collect())
    }

    /// Stages what matches pathspecs that the user gave in `folder`.
    pub fn add_paths(&self, folder: &Path, pathspecs: &[OsString]) -> Result<()> {
        let mut git = self.git("add").args(["--all", "--"]).args(pathspecs);
        git.command.current_dir(folder);
        git.run()
            .map(drop)
            .map_err(|error| error.with_hint("`git status` lists the files that have changed"))
    }

    /// Stops tracking these files, leaving them where they are.
    pub fn untrack(&self, paths: &[PathBuf]) -> Result<()> {
        self.git("update-index").arg("--force-remove").input_paths(paths)?.run().map(drop)
    }

    /// Resets it to `tree`, keeping the stat data of unchanged files and the sparse flags.
    pub fn reset(&self, tree: TreeId) -> Result<()> {
        self.git("read-tree").args(["--reset", "-i", &tree.to_string()]).run().map(drop)
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        let error = match self.git("write-tree").line() {
            Ok(id) => return id.parse(),
            Err(error) => error,
        };
        let unmerged = self.repo.unmerged_paths(&self.worktree.root)?;
        if unmerged.is_empty() {
            return Err(error);
        }
        Err(Error::new(
            Code::DirtyWorktree,
            format!("these files have unresolved conflicts: {}", list_paths(&unmerged)),
            "resolve them and `git add` each, then run the command again",
        ))
    }

    /// Makes this the worktree's index, under git's own lock.
    pub fn install(&self) -> Result<()> {
        let index = self.repo.lock_index(&self.worktree.root, &[], None)?;
        index.finish(|index| index.reset_to(&self.path))
    }
}

impl Drop for TempIndex<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
