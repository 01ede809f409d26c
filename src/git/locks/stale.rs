//! Finding the markers of killed processes, and the lock files that they left.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{FOLDER, MarkerData, PACKED_REFS, Work, index};
use crate::error::{IoContext, Result};
use crate::git::git_dirs::root_named_in;
use crate::git::{Repo, dir_entries};
use crate::sys;

/// A lock created more than this after a marker's mtime belongs to another process.
const TIME_MARGIN: Duration = Duration::from_secs(10);
/// A running git releases these locks much sooner than this.
const MIN_STALE_AGE: Duration = Duration::from_secs(1);
/// How long to wait for a git that has outlived the `stack` that started it.
const GIT_TIMEOUT: Duration = Duration::from_secs(5);

/// A marker whose process, and every git that it started, has ended.
pub(in crate::git) struct StaleMarker {
    pub path: PathBuf,
    pub git_dir: PathBuf,
    pub data: MarkerData,
    bytes: Vec<u8>,
    last_touched: SystemTime,
}

impl Repo {
    /// The stale lock files that belong to no marker.
    pub fn foreign_locks(&self) -> Vec<PathBuf> {
        let common = self.common_dir();
        let mut found = vec![common.join(PACKED_REFS[1])];
        for git_dir in self.linked_git_dirs().chain([common.into()]) {
            found.extend(dir_entries(&git_dir).filter(|path| is_lock(path)));
            found
                .extend(["refs", "reftable"].iter().flat_map(|name| locks_in(&git_dir.join(name))));
        }
        let is_temp_index = |name: &OsStr| name.as_encoded_bytes().starts_with(b"stack-");
        found.retain(|lock| !index::is_ours(lock) && !lock.file_name().is_some_and(is_temp_index));
        stale_files(found, |_| true)
    }

    /// `None` if there is no marker, which is usual, or if another repair does not end. That repair
    /// may be waiting for a git hook that has called us.
    pub(in crate::git) fn lock_for_repair(&self) -> Option<File> {
        let (folder, began) = (self.common_dir().join(FOLDER), Instant::now());
        let lock = dir_entries(&folder).next().and_then(|_| File::open(&folder).ok())?;
        wait_for_lock(&lock, || began.elapsed() < 2 * GIT_TIMEOUT).then_some(lock)
    }

    pub(in crate::git) fn stale_markers(&self) -> Vec<StaleMarker> {
        let began = Instant::now();
        let read = |path: PathBuf| {
            let mut file = File::open(&path).ok()?;
            if !wait_for_lock(&file, || sys::is_orphan(&path, "") && began.elapsed() < GIT_TIMEOUT)
            {
                return None;
            }
            // The owner deletes a marker before unlocking it.
            let (last_touched, mut bytes) = (modified(&path)?, Vec::new());
            file.read_to_end(&mut bytes).ok()?;
            let data = serde_json::from_slice(&bytes).inspect_err(|cause| {
                // An incomplete marker names no locks yet.
                if cause.is_eof() && sys::is_orphan(&path, "") {
                    let _ = fs::remove_file(&path);
                }
            });
            let data: MarkerData = data.ok()?;
            let git_dir = self.common_dir().join(&data.git_dir.0);
            Some(StaleMarker { path, git_dir, data, bytes, last_touched })
        };
        dir_entries(&self.common_dir().join(FOLDER)).filter_map(read).collect()
    }

    /// Removes the marker's locks that were created while its process was running.
    pub(in crate::git) fn remove_locks(&self, marker: &StaleMarker) -> Result<Vec<String>> {
        let mut done = Vec::new();
        let marked = marker.data.locks.iter().map(|lock| self.common_dir().join(&lock.0));
        let mut candidates: Vec<PathBuf> = marked
            .flat_map(|path| if path.is_dir() { locks_in(&path) } else { vec![path] })
            .collect();
        if let Some(Work::AddWorktree(_)) = marker.data.work {
            // Git folders that `git worktree add` had only just created.
            let is_empty =
                |dir: &PathBuf| root_named_in(dir).is_none() && !dir.join("HEAD").exists();
            candidates.extend(self.linked_git_dirs().filter(is_empty));
        }
        candidates.sort();
        candidates.dedup();
        let alive = marker.data.began..=marker.last_touched + TIME_MARGIN;
        for path in stale_files(candidates, |mtime| alive.contains(&mtime)) {
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
                .at(&path)?;
            done.push(removed(&path));
        }
        let lock = marker.git_dir.join(index::LOCK);
        if fs::read(&lock).is_ok_and(|bytes| bytes == marker.bytes) {
            index::release(&marker.git_dir).at(&lock)?;
            done.push(removed(&lock));
        }
        Ok(done)
    }
}

/// Tries to lock `file` for as long as `keep_waiting` is true. Returns whether it did.
fn wait_for_lock(file: &File, keep_waiting: impl Fn() -> bool) -> bool {
    while file.try_lock().is_err() {
        if !keep_waiting() {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

fn removed(path: &Path) -> String {
    format!("removed {}, a stale lock of an interrupted command", path.display())
}

/// The `paths` whose mtime is `wanted`, and is unchanged at the age of [`MIN_STALE_AGE`].
fn stale_files(paths: Vec<PathBuf>, wanted: impl Fn(SystemTime) -> bool) -> Vec<PathBuf> {
    let timed = paths.into_iter().filter_map(|path| Some((modified(&path)?, path)));
    let timed: Vec<_> = timed.filter(|(mtime, _)| wanted(*mtime)).collect();
    if let Some(newest) = timed.iter().map(|(mtime, _)| mtime).max() {
        std::thread::sleep(MIN_STALE_AGE.saturating_sub(newest.elapsed().unwrap_or_default()));
    }
    let unchanged = timed.into_iter().filter(|(mtime, path)| modified(path) == Some(*mtime));
    unchanged.map(|(_, path)| path).collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|meta| meta.modified()).ok()
}

fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "lock")
}

fn locks_in(folder: &Path) -> Vec<PathBuf> {
    let found = dir_entries(folder).flat_map(|path| match path.is_dir() {
        true => locks_in(&path),
        false => Vec::from_iter(is_lock(&path).then_some(path)),
    });
    found.collect()
}
