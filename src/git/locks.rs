//! Proof of which of git's lock files are ours, so that those a kill leaves can be removed.
//!
//! Before anything that takes one, a marker in `stack/running/` says which. It is `flock`ed, by
//! the git that does the work too, and deleted afterwards. So a marker that nobody holds tells
//! what a dead process was in the middle of, and when.

mod index;
mod stale;

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

pub(super) use index::{IndexLock, Transition, duplicate, unless_missing};
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::{Head, Repo, TreeId};
use crate::error::{IoContext, Result};
use crate::fault;
use crate::model::Branch;
use crate::sys::any_path;

const FOLDER: &str = "stack/running";
/// How often a marker is touched while git runs. Its last touch dates a death.
const PULSE: Duration = Duration::from_secs(1);

/// What git takes to delete a ref.
pub(super) const PACKED_REFS: [&str; 2] = ["packed-refs.lock", "packed-refs.new"];

/// A path from the common folder, so that a copy of the repository never acts on the original.
#[derive(Serialize, Deserialize)]
struct Inside(#[serde(with = "any_path")] PathBuf);

/// What a marker says. It is stored, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    /// The marker's own name, which makes these bytes unique.
    name: String,
    /// By the file system's clock, as the times of lock files are.
    began: SystemTime,
    git_dir: Inside,
    /// Lock files, and folders in which any may be taken.
    locks: Vec<Inside>,
    pub work: Option<Work>,
}

/// What a kill would leave half done.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Work {
    Checkout(Transition),
    /// The files, then HEAD.
    Switch {
        head: Head,
        tree: TreeId,
        to: Branch,
    },
    AddWorktree(#[serde(with = "any_path")] PathBuf),
    RemoveWorktree(#[serde(with = "any_path")] PathBuf, Transition),
}

/// A marker of ours. Dropping it says that the work has ended, and holds no lock.
pub(crate) struct Marker {
    path: PathBuf,
    file: File,
    note: Note,
    pulse: OnceCell<Option<(Sender<()>, JoinHandle<()>)>>,
    /// Whether the work is left for the next command to repair.
    stays: bool,
}

impl Repo {
    /// Announces a write to the ref with this whole name.
    pub fn announce_ref(&self, name: &str, deletes: bool) -> Result<Marker> {
        let lock = format!("{name}.lock");
        self.announce(&Vec::from_iter(PACKED_REFS.into_iter().filter(|_| deletes).chain([&*lock])))
    }

    /// Announces lock files, or folders of them, that all worktrees share.
    pub(super) fn announce(&self, locks: &[&str]) -> Result<Marker> {
        self.announce_in(self.common_dir(), locks, None)
    }

    /// Announces `work`, and `locks` that are named from `git_dir`.
    pub(super) fn announce_in(
        &self,
        git_dir: &Path,
        locks: &[&str],
        work: Option<Work>,
    ) -> Result<Marker> {
        let common = self.common_dir();
        let inside = |path: &Path| Inside(path.strip_prefix(common).unwrap_or(path).into());
        let home = |name| if PACKED_REFS.contains(name) { common } else { git_dir };
        let mut locks: Vec<PathBuf> = locks.iter().map(|name| home(name).join(name)).collect();
        if !locks.is_empty() {
            locks.extend([common, git_dir, self.raw.path()].map(|dir| dir.join("reftable")));
            locks.dedup();
        }
        let name = format!("{}-{:016x}", std::process::id(), fastrand::u64(..));
        let (folder, path) = (common.join(FOLDER), common.join(FOLDER).join(&name));
        let file = File::create_new(&path)
            .or_else(|_| fs::create_dir_all(&folder).and_then(|()| File::create_new(&path)))
            .at(&folder)?;
        let note = Note {
            name,
            began: file.metadata().and_then(|meta| meta.modified()).at(&path)?,
            git_dir: inside(git_dir),
            locks: locks.iter().map(|lock| inside(lock)).collect(),
            work,
        };
        let marker = Marker { path, file, note, pulse: OnceCell::new(), stays: false };
        marker.write().at(&marker.path)?;
        fault::point("announced");
        Ok(marker)
    }
}

impl Marker {
    fn write(&self) -> std::io::Result<()> {
        self.file.lock()?;
        (&self.file).write_all(&serde_json::to_vec(&self.note)?)
    }

    /// Makes `git` hold the marker too, as its unused input: it may outlive us.
    pub(super) fn watch(&self, mut git: Git) -> Result<Git> {
        git.command.stdin(self.file.try_clone().at(&self.path)?);
        if !self.note.locks.is_empty() {
            self.pulse.get_or_init(|| {
                let (file, (stop, stopped)) = (self.file.try_clone().ok()?, mpsc::channel());
                let beat = move || {
                    while stopped.recv_timeout(PULSE) == Err(RecvTimeoutError::Timeout) {
                        let _ = file.set_modified(SystemTime::now());
                    }
                };
                Some((stop, std::thread::Builder::new().spawn(beat).ok()?))
            });
        }
        Ok(git)
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.pulse.take().flatten() {
            drop(stop);
            let _ = thread.join();
        }
        if !self.stays {
            let _ = fs::remove_file(&self.path);
        }
    }
}
