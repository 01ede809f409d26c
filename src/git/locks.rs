//! Records which of git's lock files are ours, so that they can be removed after a kill.
//!
//! Before a step takes a lock, it names the lock in a marker file in `stack/running/`. We and the
//! git child process `flock` the marker, and it is deleted afterwards. So an unlocked marker shows
//! what a killed process was doing, and when.

mod index;
mod stale;

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

pub(super) use index::{FileSnapshot, IndexLock, link_or_copy, unless_missing};
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::{Head, Repo, TreeId};
use crate::error::{IoContext, Result};
use crate::fault;
use crate::model::Branch;
use crate::sys::any_path;

const FOLDER: &str = "stack/running";
/// How often a marker is touched while git runs. Its mtime estimates when the process died.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// The locks that git takes to delete a ref.
pub(super) const PACKED_REFS: [&str; 2] = ["packed-refs.lock", "packed-refs.new"];

/// Relative to the common git folder, so that a copy of the repository never changes the original.
#[derive(Serialize, Deserialize)]
struct RelativePath(#[serde(with = "any_path")] PathBuf);

/// The content of a marker. It is stored, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub(super) struct MarkerData {
    /// The marker's file name, which makes the content unique.
    name: String,
    /// From the file system's clock, so that it compares with the times of lock files.
    began: SystemTime,
    git_dir: RelativePath,
    /// Lock files, and folders in which any may be taken.
    locks: Vec<RelativePath>,
    pub work: Option<Work>,
}

/// What a kill would leave half done.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Work {
    Checkout(FileSnapshot),
    /// The files, then HEAD.
    Switch {
        head: Head,
        tree: TreeId,
        to: Branch,
    },
    AddWorktree(#[serde(with = "any_path")] PathBuf),
    RemoveWorktree(#[serde(with = "any_path")] PathBuf, FileSnapshot),
}

/// A marker of this process. Drop it once the work has ended and its locks are released.
pub(crate) struct Marker {
    path: PathBuf,
    file: File,
    data: MarkerData,
    heartbeat: OnceCell<Option<(Sender<()>, JoinHandle<()>)>>,
    /// Whether the work is left for the next command to repair.
    keep_for_repair: bool,
}

impl Repo {
    /// Creates a marker for a write to the ref with this full name.
    pub fn mark_ref_lock(&self, name: &str, deletes: bool) -> Result<Marker> {
        let lock = format!("{name}.lock");
        let packed = PACKED_REFS.into_iter().filter(|_| deletes);
        self.mark_locks(&Vec::from_iter(packed.chain([&*lock])))
    }

    /// Creates a marker for lock files, or folders of them, that all worktrees share.
    pub(super) fn mark_locks(&self, locks: &[&str]) -> Result<Marker> {
        self.mark_work(self.common_dir(), locks, None)
    }

    /// Creates a marker for `work`, and for `locks`, which are relative to `git_dir`.
    pub(super) fn mark_work(
        &self,
        git_dir: &Path,
        locks: &[&str],
        work: Option<Work>,
    ) -> Result<Marker> {
        let common = self.common_dir();
        let relative = |path: &Path| RelativePath(path.strip_prefix(common).unwrap_or(path).into());
        let base = |name| if PACKED_REFS.contains(name) { common } else { git_dir };
        let mut locks: Vec<PathBuf> = locks.iter().map(|name| base(name).join(name)).collect();
        if !locks.is_empty() {
            locks.extend([common, git_dir, self.raw.path()].map(|dir| dir.join("reftable")));
            locks.dedup();
        }
        let name = format!("{}-{:016x}", std::process::id(), fastrand::u64(..));
        let (folder, path) = (common.join(FOLDER), common.join(FOLDER).join(&name));
        let file = File::create_new(&path)
            .or_else(|_| fs::create_dir_all(&folder).and_then(|()| File::create_new(&path)))
            .at(&folder)?;
        let data = MarkerData {
            name,
            began: file.metadata().and_then(|meta| meta.modified()).at(&path)?,
            git_dir: relative(git_dir),
            locks: locks.iter().map(|lock| relative(lock)).collect(),
            work,
        };
        let marker =
            Marker { path, file, data, heartbeat: OnceCell::new(), keep_for_repair: false };
        marker.write().at(&marker.path)?;
        fault::point("announced");
        Ok(marker)
    }
}

impl Marker {
    fn write(&self) -> std::io::Result<()> {
        self.file.lock()?;
        (&self.file).write_all(&serde_json::to_vec(&self.data)?)
    }

    /// Passes the locked marker to `git` as its standard input, because git may outlive us.
    pub(super) fn share_with(&self, mut git: Git) -> Result<Git> {
        git.command.stdin(self.file.try_clone().at(&self.path)?);
        if !self.data.locks.is_empty() {
            self.heartbeat.get_or_init(|| {
                let (file, (stop, stopped)) = (self.file.try_clone().ok()?, mpsc::channel());
                let beat = move || {
                    while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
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
        if let Some((stop, thread)) = self.heartbeat.take().flatten() {
            drop(stop);
            let _ = thread.join();
        }
        if !self.keep_for_repair {
            let _ = fs::remove_file(&self.path);
        }
    }
}
