//! Cleans up after killed commands: removes their locks, and finishes or reverts their work.

use std::fs;
use std::path::{Path, PathBuf};

use super::Repo;
use super::locks::{Transition, Work};
use super::worktree::root_named_in;
use crate::error::{Code, Error, IoContext, Result};
use crate::fault;
use crate::model::text::count;
use crate::sys::HeldSignals;

impl Repo {
    /// Removes the locks, and undoes the half-done work, of commands that were killed. Says what
    /// it did. With `force`, what cannot be undone is left as it is.
    pub fn repair(&self, force: bool) -> Result<Vec<String>> {
        let Some(_turn) = self.wait_for_other_repairs() else { return Ok(Vec::new()) };
        let mut abandoned = self.abandoned();
        // A switch goes on from where the repair of its own steps leaves off.
        abandoned.sort_by_key(|marker| matches!(marker.note.work, Some(Work::Switch { .. })));
        let mut done = Vec::new();
        abandoned.iter().try_for_each(|marker| self.remove_locks(marker, &mut done))?;
        for marker in abandoned {
            let _held = HeldSignals::new();
            fault::point("locks_removed");

            match marker.note.work.as_ref().map(|work| self.mend(&marker.git_dir, work)).transpose()
            {
                Ok(told) => done.extend(told.flatten()),
                Err(error) if force => done.push(format!("left as it is: {error}")),
                Err(error) => return Err(stuck(&error)),
            }
            fault::point("repaired");
            fs::remove_file(&marker.path).at(&marker.path)?;
        }
        Ok(done)
    }

    pub fn needs_repair(&self) -> bool {
        self.wait_for_other_repairs().is_some_and(|_turn| !self.abandoned().is_empty())
    }

    /// Says what it did, if there was anything to do.
    fn mend(&self, git_dir: &Path, work: &Work) -> Result<Option<String>> {
        let worktree =
            || Ok::<_, Error>(self.worktrees()?.into_iter().find(|found| found.git_dir == git_dir));
        let cleared = |root: &Path, verb| {
            format!("cleared up after an interrupted command that was {verb} {}", root.display())
        };
        Ok(match work {
            Work::AddWorktree(root) => self.drop_half_added(root)?.then(|| cleared(root, "adding")),
            Work::RemoveWorktree(root, files) => {
                self.mend_half_removed(git_dir, root, files)?.then(|| cleared(root, "removing"))
            }
            Work::Checkout(files) => {
                let Some(worktree) = worktree()? else { return Ok(None) };
                let put_back = self.restore_files(&worktree.root, files)?;
                (put_back > 0).then(|| {
                    let (files, root) = (count(put_back, "file"), worktree.root.display());
                    format!("put back {files} of a half-written checkout in {root}")
                })
            }
            Work::Switch { head, tree, to } => match worktree()? {
                Some(here) if here.head == *head && self.head_tree(head)? == *tree => {
                    Some(match self.finish_switch(&here, to) {
                        Ok(()) => format!("finished an interrupted switch to {to}"),
                        Err(error) if error.code == Code::DirtyWorktree => {
                            format!("gave up an interrupted switch to {to}: {error}")
                        }
                        Err(error) => return Err(error),
                    })
                }
                _ => None,
            },
        })
    }

    /// Removes what `git worktree add` had made of `root`, unless it had finished.
    fn drop_half_added(&self, root: &Path) -> Result<bool> {
        // git keeps a new worktree locked until it is whole.
        let is_it = |git_dir: &PathBuf| {
            git_dir.join("locked").exists()
                && !git_dir.join("index").exists()
                && root_named_in(git_dir).is_some_and(|named| is_same_place(&named, root))
        };
        let Some(git_dir) = self.linked_git_dirs().find(is_it) else { return Ok(false) };
        let _ = fs::remove_file(root.join(".git"));
        fs::remove_dir_all(&git_dir).at(&git_dir).map(|()| true)
    }

    /// git deletes the files first. If any are left, the worktree is made whole; if none, it goes.
    fn mend_half_removed(&self, git_dir: &Path, root: &Path, files: &Transition) -> Result<bool> {
        let named = root_named_in(git_dir);
        if !git_dir.exists() || named.is_some_and(|named| !is_same_place(&named, root)) {
            return Ok(false);
        }
        if !root.exists() {
            return fs::remove_dir_all(git_dir).at(git_dir).map(|()| true);
        }
        let link = root.join(".git");
        let is_cut_off = fs::read(&link).unwrap_or_default().is_empty();
        if is_cut_off {
            let line = [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
            fs::write(&link, line).at(&link)?;
        }
        Ok(self.restore_files(root, files)? > 0 || is_cut_off)
    }
}

fn stuck(error: &Error) -> Error {
    Error::new(
        Code::NeedsDoctor,
        format!("cannot clear up after an interrupted checkout: {error}"),
        format!("{}. Otherwise `stack doctor --fix` leaves the files as they are", error.hint),
    )
}

/// Either may be gone, and git may name one from its git folder.
fn is_same_place(a: &Path, b: &Path) -> bool {
    let place = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    a == b || place(a).is_some_and(|a| Some(a) == place(b))
}
