//! Cleans up after killed commands: removes their locks, and finishes or reverts their work.

use std::fs;
use std::path::{Path, PathBuf};

use super::git_dirs::{root_named_in, write_link};
use super::locks::{FileSnapshot, Work};
use super::{Repo, Worktree};
use crate::error::{Code, Error, IoContext, Result};
use crate::fault;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::Time;
use crate::model::text::count;
use crate::sys::BlockedSignals;

impl Repo {
    /// Repairs what killed commands left, and returns a line for each action. With `force`, work
    /// that cannot be reverted is skipped.
    pub fn repair(&self, force: bool) -> Result<Vec<String>> {
        let Some(_lock) = self.lock_for_repair() else { return Ok(Vec::new()) };
        let mut markers = self.stale_markers();
        // A switch is repaired last, after the markers of its own steps.
        markers.sort_by_key(|marker| matches!(marker.data.work, Some(Work::Switch { .. })));
        let mut done = Vec::new();
        for marker in &markers {
            done.extend(self.remove_locks(marker)?);
        }
        for marker in markers {
            let _held = BlockedSignals::new();
            fault::point("locks_removed");

            let work = marker.data.work.as_ref();
            match work.map(|work| self.repair_work(&marker.git_dir, work)).transpose() {
                Ok(message) => done.extend(message.flatten()),
                Err(error) if force => done.push(format!("skipped: {error}")),
                Err(error) => return Err(repair_failed(&error)),
            }
            fault::point("repaired");
            fs::remove_file(&marker.path).at(&marker.path)?;
        }
        Ok(done)
    }

    pub fn needs_repair(&self) -> bool {
        self.lock_for_repair().is_some_and(|_lock| !self.stale_markers().is_empty())
    }

    /// Links a worktree to its git folder again, and restores the tracked files that it lacks.
    /// Whatever had replaced its `.git` is moved to the path that is returned.
    pub fn relink_worktree(&self, worktree: &Worktree) -> Result<Option<PathBuf>> {
        let (root, link) = (&worktree.root, worktree.root.join(".git"));
        let mut name = root.file_name().unwrap_or_default().to_owned();
        name.push(format!(".git-{}", Time::now().unix_seconds()));
        let aside = link.symlink_metadata().is_ok().then(|| root.with_file_name(name));
        aside.iter().try_for_each(|aside| fs::rename(&link, aside).at(&link))?;
        // The whole folder may have been replaced, and a commit would then delete every file.
        let missing = self.git_in(root, "ls-files").args(["--deleted", "-z"]).run()?;
        self.git_in(root, "checkout-index").args(["-z", "--stdin"]).input(&missing)?.run()?;
        write_link(root, &worktree.git_dir).map(|()| aside)
    }

    /// Returns what it did, if anything.
    fn repair_work(&self, git_dir: &Path, work: &Work) -> Result<Option<String>> {
        let worktree =
            || Ok::<_, Error>(self.worktrees()?.into_iter().find(|found| found.git_dir == git_dir));
        let cleaned = |root: &Path, verb| {
            format!("cleaned up after an interrupted command that was {verb} {}", root.display())
        };
        Ok(match work {
            Work::AddWorktree(root) => {
                self.remove_half_added(root)?.then(|| cleaned(root, "adding"))
            }
            Work::RemoveWorktree(root, files) => {
                self.repair_half_removed(git_dir, root, files)?.then(|| cleaned(root, "removing"))
            }
            Work::Checkout(files) => {
                let Some(worktree) = worktree()? else { return Ok(None) };
                let reverted = self.restore_files(&worktree.root, files)?;
                (reverted > 0).then(|| {
                    let (files, root) = (count(reverted, "file"), worktree.root.display());
                    format!("reverted {files} of an interrupted checkout in {root}")
                })
            }
            Work::Switch { head, tree, to } => match worktree()? {
                Some(here) if here.head == *head && self.head_tree(head)? == *tree => {
                    Some(match self.finish_switch(&here, to) {
                        Ok(()) => format!("finished an interrupted switch to {to}"),
                        Err(error) if error.code == Code::DirtyWorktree => {
                            format!("cancelled an interrupted switch to {to}: {error}")
                        }
                        Err(error) => return Err(error),
                    })
                }
                _ => None,
            },
        })
    }

    /// Removes the worktree at `root` if `git worktree add` did not finish it.
    fn remove_half_added(&self, root: &Path) -> Result<bool> {
        // git keeps a new worktree locked until it is complete.
        let is_half_added = |git_dir: &PathBuf| {
            git_dir.join("locked").exists()
                && !git_dir.join("index").exists()
                && root_named_in(git_dir).is_some_and(|named| is_same_place(&named, root))
        };
        let Some(git_dir) = self.linked_git_dirs().find(is_half_added) else { return Ok(false) };
        let _ = fs::remove_file(root.join(".git"));
        fs::remove_dir_all(&git_dir).at(&git_dir).map(|()| true)
    }

    /// git deletes the files first. If the root is left, restore the worktree; if not, remove it.
    fn repair_half_removed(
        &self,
        git_dir: &Path,
        root: &Path,
        files: &FileSnapshot,
    ) -> Result<bool> {
        let named = root_named_in(git_dir);
        if !git_dir.exists() || named.is_some_and(|named| !is_same_place(&named, root)) {
            return Ok(false);
        }
        if !root.exists() {
            return fs::remove_dir_all(git_dir).at(git_dir).map(|()| true);
        }
        let lacks_link = fs::read(root.join(".git")).unwrap_or_default().is_empty();
        if lacks_link {
            write_link(root, git_dir)?;
        }
        Ok(self.restore_files(root, files)? > 0 || lacks_link)
    }
}

fn repair_failed(error: &Error) -> Error {
    let doctor = Command::Doctor.flag(Flag::Fix);
    Error::new(
        Code::NeedsDoctor,
        format!("cannot clean up after an interrupted checkout: {error}"),
        hint!("{}. Otherwise {} leaves the files as they are", error.typed_hint(), doctor),
    )
}

/// Either path may be missing, and git may store one relative to its git folder.
fn is_same_place(a: &Path, b: &Path) -> bool {
    let place = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    a == b || place(a).is_some_and(|a| Some(a) == place(b))
}
