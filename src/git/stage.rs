//! A private copy of the index. A commit is prepared in one, so a failure leaves the real one as it was.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use super::command::{Git, fields};
use super::locks::duplicate;
use super::{Repo, TreeId, Worktree};
use crate::error::{Code, Error, IoContext, Result};
use crate::model::text::list;
use crate::sys;

const PREFIX: &str = "stack-index-";

/// For git commands on a copy. Writing one may else delete the half of a split index that the
/// real one still needs.
pub(super) const KEEP_SHARED_INDEX: &[&str] = &["-c", "splitIndex.sharedIndexExpire=never"];

/// The copy. It is deleted when dropped.
pub(crate) struct Stage<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    path: PathBuf,
}

impl<'a> Stage<'a> {
    /// Copies the worktree's index as it is now.
    pub fn new(repo: &'a Repo, worktree: &'a Worktree) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let n = COUNT.fetch_add(1, Ordering::Relaxed);
        if n == 0 {
            sweep(&worktree.git_dir);
        }
        let path = worktree.git_dir.join(format!("{PREFIX}{}-{n}", std::process::id()));
        // A process that was killed may have had our id.
        for stale in [&path, &path.with_extension("lock")] {
            let _ = fs::remove_file(stale);
        }
        match duplicate(&worktree.index(), &path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(cause).at(&path),
            _ => Ok(Self { repo, worktree, path }),
        }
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
            // git objects to an ignored file in a pathspec, even as an exclusion.
            let kept: Vec<_> =
                except.iter().filter(|path| !self.repo.is_ignored(path).unwrap_or(false)).collect();
            if kept.len() < except.len() { add(&kept) } else { Err(error) }
        })
    }

    /// Stages the changes to tracked files, even those that a conflict put outside a sparse checkout.
    pub fn add_tracked(&self) -> Result<()> {
        self.add(&["--update", "--sparse"], &self.submodules_left_behind()?)
    }

    fn add(&self, options: &[&str], except: &[impl AsRef<OsStr>]) -> Result<()> {
        let excluded = except
            .iter()
            .map(|path| OsString::from_iter([":(exclude,literal)".as_ref(), path.as_ref()]));
        let all = (!except.is_empty()).then_some(".");
        let git = self.git("add").env("GIT_LITERAL_PATHSPECS", "0").args(options);
        git.arg("--").args(all).args(excluded).run().map(drop)
    }

    /// Unless told to recurse, git checks a commit out and leaves each submodule where it was.
    /// That looks like an edit, and is none.
    fn submodules_left_behind(&self) -> Result<Vec<PathBuf>> {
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
        let listed: Vec<u8> = paths
            .iter()
            .flat_map(|path| [path.as_os_str().as_encoded_bytes(), b"\0"].concat())
            .collect();
        self.git("update-index")
            .args(["--force-remove", "-z", "--stdin"])
            .input(&listed)?
            .run()
            .map(drop)
    }

    /// Makes it hold `tree`, keeping what it knows of unchanged and sparse files.
    pub fn reset(&self, tree: TreeId) -> Result<()> {
        self.git("read-tree").args(["--reset", "-i", &tree.to_string()]).run().map(drop)
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        let written = self.git("write-tree").line().or_else(|error| {
            let unmerged = self.repo.unmerged_paths(&self.worktree.root)?;
            Err(match unmerged.is_empty() {
                true => error,
                false => Error::new(
                    Code::DirtyWorktree,
                    format!(
                        "these files have unresolved conflicts: {}",
                        list(unmerged.iter().map(|path| path.display()))
                    ),
                    "resolve them and `git add` each, then run the command again",
                ),
            })
        });
        written?.parse()
    }

    /// Makes this the worktree's index, under git's own lock.
    pub fn install(&self) -> Result<()> {
        let index = self.repo.lock_index(&self.worktree.root, &[], None)?;
        index.finish(|index| index.begin_with(&self.path))
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Deletes the copies of processes that were killed.
fn sweep(git_dir: &Path) {
    for entry in fs::read_dir(git_dir).into_iter().flatten().flatten() {
        if sys::is_orphan(&entry.path(), PREFIX) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
