//! A temporary copy of the index. Commits are prepared in it, so a failure leaves the real index
//! unchanged.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::command::{Git, fields};
use super::locks::{link_or_copy, unless_missing};
use super::{Repo, TreeId, Worktree, dir_entries, list_paths};
use crate::error::{Code, Error, IoContext, Result};
use crate::sys;

const PREFIX: &str = "stack-index-";

/// A link to an index, which is deleted when dropped.
struct IndexFile(PathBuf);

impl IndexFile {
    fn copy_of(source: &Path, git_dir: &Path) -> Result<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let n = COUNT.fetch_add(1, Ordering::Relaxed);
        if n == 0 {
            // Delete the copies that killed processes left.
            let stale = dir_entries(git_dir).filter(|path| sys::is_orphan(path, PREFIX));
            stale.for_each(|path| drop(fs::remove_file(path)));
        }
        let path = git_dir.join(format!("{PREFIX}{}-{n}", std::process::id()));
        // A killed process may have had the same process id.
        for stale in [&path, &path.with_extension("lock")] {
            let _ = fs::remove_file(stale);
        }
        unless_missing(link_or_copy(source, &path)).at(&path)?;
        Ok(Self(path))
    }
}

impl Drop for IndexFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// The copy.
pub(crate) struct TempIndex<'a> {
    repo: &'a Repo,
    worktree: &'a Worktree,
    file: IndexFile,
    /// The real index as it was when it was copied.
    original: Rc<IndexFile>,
}

impl<'a> TempIndex<'a> {
    /// Copies the worktree's index as it is now.
    pub fn new(repo: &'a Repo, worktree: &'a Worktree) -> Result<Self> {
        let original = Rc::new(IndexFile::copy_of(&worktree.index(), &worktree.git_dir)?);
        let file = IndexFile::copy_of(&original.0, &worktree.git_dir)?;
        Ok(Self { repo, worktree, file, original })
    }

    /// Another copy of the index as it was when this one was made.
    pub fn copy_of_original(&self) -> Result<Self> {
        let file = IndexFile::copy_of(&self.original.0, &self.worktree.git_dir)?;
        Ok(Self { file, original: self.original.clone(), ..*self })
    }

    pub fn path(&self) -> &Path {
        &self.file.0
    }

    fn git(&self, name: &'static str) -> Git {
        self.repo.git_on_copy(&self.worktree.root, self.path(), name)
    }

    fn git_writing(&self, name: &'static str) -> Result<Git> {
        self.repo.git_writing_copy(&self.worktree.root, self.path(), name)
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
        let git = self.git_writing("add")?.env("GIT_LITERAL_PATHSPECS", "0").args(options);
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
        let Worktree { git_dir, root, .. } = self.worktree;
        git.command.current_dir(folder).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", root);
        git.run()
            .map(drop)
            .map_err(|error| error.with_hint("`git status` lists the files that have changed"))
    }

    /// Stages the hunks that the user chooses, as `git add --patch` does.
    pub fn add_hunks(&self) -> Result<()> {
        ask(self.git("add").arg("--patch"))
    }

    /// `from`, with the hunks that the user chooses of the way to `to`.
    pub fn choose_hunks(&self, from: TreeId, to: TreeId) -> Result<TreeId> {
        self.reset(from)?;
        ask(self.git("reset").args(["--quiet", "--patch", &to.to_string(), "--"]))?;
        self.write_tree()
    }

    /// Stops tracking these files, leaving them where they are.
    pub fn untrack(&self, paths: &[PathBuf]) -> Result<()> {
        self.git("update-index").arg("--force-remove").input_paths(paths)?.run().map(drop)
    }

    /// Resets it to `tree`, keeping the stat data of unchanged files and the sparse flags.
    pub fn reset(&self, tree: TreeId) -> Result<()> {
        self.git_writing("read-tree")?.args(["--reset", "-i", &tree.to_string()]).run().map(drop)
    }

    pub fn write_tree(&self) -> Result<TreeId> {
        let error = match self.git_writing("write-tree")?.line() {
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

    /// The files whose changes are in the work tree, and not in this index.
    pub fn unstaged_paths(&self) -> Result<Vec<PathBuf>> {
        let options = ["--porcelain", "-z", "--no-renames", "--untracked-files=all"];
        let listing = self.git("status").env("GIT_OPTIONAL_LOCKS", "0").args(options).run()?;
        let unstaged = fields(&listing).filter(|entry| entry.get(1) != Some(&b' '));
        Ok(unstaged.filter_map(|entry| entry.get(3..)).map(sys::path_from_bytes).collect())
    }

    /// Whether no process has written the real index since it was copied. Every checkout does
    /// that, so this also shows that no checkout changed the files meanwhile.
    pub fn is_current(&self) -> Result<bool> {
        let index = self.worktree.index();
        if index.with_extension("lock").exists() {
            self.repo.lock_index(&self.worktree.root, &[], None)?;
        }
        Ok(is_same_content(&index, &self.original.0))
    }

    /// Makes this the worktree's index. Fails if another process has staged anything meanwhile.
    pub fn install(&self) -> Result<()> {
        self.replace_index(&self.original.0, self.path())
    }

    /// Puts the index back as it was when it was copied, if it still has the entries of `current`.
    pub fn restore_original(&self, current: &Self) -> Result<()> {
        self.replace_index(current.path(), &self.original.0)
    }

    fn replace_index(&self, expected: &Path, new: &Path) -> Result<()> {
        let (index, root) = (self.worktree.index(), &self.worktree.root);
        // `git status` rewrites the index without changing an entry.
        let entries = |path: &Path| {
            self.git("ls-files").env("GIT_INDEX_FILE", path).args(["--stage", "-v", "-z"]).run()
        };
        self.repo.lock_index(root, &[], None)?.finish(|lock| {
            if !is_same_content(&index, expected) && entries(&index)? != entries(expected)? {
                return Err(self.changed_error());
            }
            lock.reset_to(new)
        })
    }

    /// The error for a real index that is no longer as it was copied.
    pub fn changed_error(&self) -> Error {
        let root = self.worktree.root.display();
        Error::new(
            Code::WorktreeBusy,
            format!("another process changed the index of {root} meanwhile"),
            "its change is kept, and nothing was committed; run the command again",
        )
    }
}

/// A worktree may have no index, and a file system may have no hard links.
fn is_same_content(a: &Path, b: &Path) -> bool {
    sys::is_same_file(a, b) || fs::read(a).ok() == fs::read(b).ok()
}

/// Runs a command that asks questions. They go to standard error, which is not for results.
fn ask(mut git: Git) -> Result<()> {
    git.command.stdin(Stdio::inherit()).stdout(std::io::stderr()).stderr(Stdio::inherit());
    git.run().map(drop)
}
