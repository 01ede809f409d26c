//! Taking `index.lock` ourselves. git may hold it for as long as an editor is open, so its age does
//! not show that it is stale. Our lock is a hard link to our marker, which identifies it.

mod restore;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(in crate::git) use restore::FileSnapshot;

use super::{Marker, MarkerData, Work};
use crate::error::{Code, Error, IoContext, Result};
use crate::fault;
use crate::git::Repo;
use crate::git::command::Git;
use crate::sys::BlockedSignals;

pub(super) const LOCK: &str = "index.lock";
/// The index that git writes instead of the real one. Only the holder of [`LOCK`] uses it.
const NEXT: &str = "stack-next-index";

/// How long to wait for another `stack`.
const STACK_TIMEOUT: Duration = Duration::from_secs(10);
/// How long to wait for any other process, such as an editor's `git status`.
const OTHER_TIMEOUT: Duration = Duration::from_millis(500);

/// The lock on one worktree's index, with the index that is to replace it.
pub(in crate::git) struct IndexLock<'a> {
    repo: &'a Repo,
    pub root: &'a Path,
    git_dir: PathBuf,
    marker: Marker,
    _held: BlockedSignals,
}

impl Repo {
    /// Locks the index at `root` for `work`, which may take the worktree's `locks` too.
    pub(in crate::git) fn lock_index<'a>(
        &'a self,
        root: &'a Path,
        locks: &[&str],
        work: Option<Work>,
    ) -> Result<IndexLock<'a>> {
        let (_held, git_dir) = (BlockedSignals::new(), self.git_dir_of(root)?);
        let marker = self.mark_work(&git_dir, locks, work)?;
        if let Some(_reserved) = self.end_reservation(&git_dir) {
            // A rename, so that the lock is never free.
            let new = git_dir.join(NEXT).with_extension("lock");
            discard_next(&git_dir);
            let replace = || fs::rename(&new, git_dir.join(LOCK));
            let replaced = link_or_copy(&marker.path, &new).and_then(|()| replace());
            replaced.inspect_err(|_| drop(release(&git_dir))).at(&new)?;
        } else {
            acquire(&marker.path, &git_dir.join(LOCK))?;
        }
        let lock = IndexLock { repo: self, root, git_dir, marker, _held };
        fault::point("index_locked");
        lock.reset_to(&lock.git_dir.join("index"))?;
        Ok(lock)
    }

    /// Takes `index.lock` before a checked-out branch moves, and passes it to the checkout that
    /// follows. Between the two, `git commit` would commit the old files on the new tip.
    pub fn reserve_index(&self, root: &Path) -> Result<Reservation<'_>> {
        let git_dir = self.git_dir_of(root)?;
        let marker = self.mark_work(&git_dir, &[], None)?;
        acquire(&marker.path, &git_dir.join(LOCK))?;
        self.reserved_indexes.borrow_mut().push((git_dir.clone(), marker));
        Ok(Reservation { repo: self, git_dir })
    }

    /// Returns its marker, which must outlive the lock.
    fn end_reservation(&self, git_dir: &Path) -> Option<Marker> {
        Some(self.reserved_indexes.borrow_mut().extract_if(.., |it| it.0 == git_dir).next()?.1)
    }
}

/// `index.lock`, until a checkout takes it over or this is dropped.
pub(crate) struct Reservation<'a> {
    repo: &'a Repo,
    git_dir: PathBuf,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        if let Some(_marker) = self.repo.end_reservation(&self.git_dir) {
            let _ = release(&self.git_dir);
        }
    }
}

/// Whether the lock is a link to a marker, of this process or of another `stack`.
pub(super) fn is_ours(lock: &Path) -> bool {
    fs::read(lock).is_ok_and(|bytes| serde_json::from_slice::<MarkerData>(&bytes).is_ok())
}

fn acquire(marker: &Path, lock: &Path) -> Result<()> {
    let (began, mut last_ours) = (Instant::now(), Instant::now());
    loop {
        match link_or_copy(marker, lock) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            other => return other.at(lock),
        }
        if is_ours(lock) {
            last_ours = Instant::now();
        }
        if began.elapsed() > STACK_TIMEOUT || last_ours.elapsed() > OTHER_TIMEOUT {
            return Err(Error::new(
                Code::WorktreeBusy,
                format!("another git process holds {}", lock.display()),
                "wait for it to end; if there is none, delete that file",
            ));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl IndexLock<'_> {
    /// Makes the next index a copy of `index`.
    pub fn reset_to(&self, index: &Path) -> Result<()> {
        discard_next(&self.git_dir);
        unless_missing(link_or_copy(index, &self.git_dir.join(NEXT))).at(index)
    }

    /// A git command that works on the next index.
    pub fn git(&self, name: &'static str) -> Result<Git> {
        self.marker.share_with(self.repo.git_on_copy(self.root, &self.git_dir.join(NEXT), name))
    }

    /// The same, for one that writes it and starts no editor.
    pub fn git_writing(&self, name: &'static str) -> Result<Git> {
        self.marker.share_with(self.repo.git_writing_copy(
            self.root,
            &self.git_dir.join(NEXT),
            name,
        )?)
    }

    /// Installs the next index if `change` succeeds. If not, reverts the files that it wrote.
    pub fn finish(mut self, change: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let done = change(&self).and_then(|()| self.install());
        if done.is_err() {
            let undo = || {
                self.reset_to(&self.git_dir.join("index"))?;
                if self.revert_files()? > 0 { self.install() } else { Ok(()) }
            };
            self.marker.keep_for_repair = undo().is_err();
        }
        done
    }

    fn install(&self) -> Result<()> {
        fault::point("index_written");
        let index = self.git_dir.join("index");
        unless_missing(fs::rename(self.git_dir.join(NEXT), &index)).at(&index)?;
        fault::point("index_installed");
        Ok(())
    }

    /// Reverts the files that a failed command wrote, and returns how many.
    pub fn revert_files(&self) -> Result<usize> {
        match &self.marker.data.work {
            Some(Work::Checkout(files)) => self.restore(files),
            _ => Ok(0),
        }
    }
}

impl Drop for IndexLock<'_> {
    fn drop(&mut self) {
        let _ = release(&self.git_dir);
    }
}

pub(super) fn release(git_dir: &Path) -> io::Result<()> {
    discard_next(git_dir);
    fs::remove_file(git_dir.join(LOCK))
}

fn discard_next(git_dir: &Path) {
    let _ = fs::remove_file(git_dir.join(NEXT));
    let _ = fs::remove_file(git_dir.join(NEXT).with_extension("lock"));
}

/// git replaces an index and never writes into it, so a hard link works as a cheap copy.
pub(in crate::git) fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| {
        let mut source = fs::File::open(from)?;
        let mut copy = fs::File::create_new(to)?;
        // git uses the index's mtime to decide which files it must read again.
        io::copy(&mut source, &mut copy)
            .and_then(|_| copy.set_modified(source.metadata()?.modified()?))
            .inspect_err(|_| {
                let _ = fs::remove_file(to);
            })
    })
}

/// A worktree may have no index yet, so a missing one is not an error.
pub(in crate::git) fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
