//! Clears up after the markers of processes that died.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{FOLDER, Note, PACKED_REFS, Work, index};
use crate::error::{IoContext, Result};
use crate::git::worktree::root_named_in;
use crate::git::{Repo, dir_entries};
use crate::sys;

/// A lock that was taken later than this after a marker's last touch is someone else's.
const SLACK: Duration = Duration::from_secs(10);
/// A git that is alive lets go of these locks in far less.
const GRACE: Duration = Duration::from_secs(1);
/// How long to wait for a git that has outlived the `stack` that started it.
const PATIENCE: Duration = Duration::from_secs(5);

/// A marker whose process, and every git that it started, has ended.
pub(in crate::git) struct Abandoned {
    pub path: PathBuf,
    pub git_dir: PathBuf,
    pub note: Note,
    bytes: Vec<u8>,
    last_touched: SystemTime,
}

impl Repo {
    /// The lock files that stay in git's way and that no marker accounts for.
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
        staying(found, |_| true)
    }

    /// `None` where there is no marker, as nearly always, or where another repair does not end:
    /// it may be waiting for a git hook that has called us.
    pub(in crate::git) fn wait_for_other_repairs(&self) -> Option<File> {
        let (folder, began) = (self.common_dir().join(FOLDER), Instant::now());
        let turn = dir_entries(&folder).next().and_then(|_| File::open(&folder).ok())?;
        lock_while(&turn, || began.elapsed() < 2 * PATIENCE).then_some(turn)
    }

    pub(in crate::git) fn abandoned(&self) -> Vec<Abandoned> {
        let began = Instant::now();
        let read = |path: PathBuf| {
            let mut file = File::open(&path).ok()?;
            if !lock_while(&file, || sys::is_orphan(&path, "") && began.elapsed() < PATIENCE) {
                return None;
            }
            // Its owner deletes a marker before letting go of it.
            let (last_touched, mut bytes) = (modified(&path)?, Vec::new());
            file.read_to_end(&mut bytes).ok()?;
            let note = serde_json::from_slice(&bytes).inspect_err(|cause| {
                // One that is not written yet has announced nothing.
                if cause.is_eof() && sys::is_orphan(&path, "") {
                    let _ = fs::remove_file(&path);
                }
            });
            let note: Note = note.ok()?;
            let git_dir = self.common_dir().join(&note.git_dir.0);
            Some(Abandoned { path, git_dir, note, bytes, last_touched })
        };
        dir_entries(&self.common_dir().join(FOLDER)).filter_map(read).collect()
    }

    /// Removes the announced locks that were taken while the marker's process lived.
    pub(in crate::git) fn remove_locks(
        &self,
        marker: &Abandoned,
        done: &mut Vec<String>,
    ) -> Result<()> {
        let announced = marker.note.locks.iter().map(|lock| self.common_dir().join(&lock.0));
        let mut suspects: Vec<PathBuf> = announced
            .flat_map(|path| if path.is_dir() { locks_in(&path) } else { vec![path] })
            .collect();
        if let Some(Work::AddWorktree(_)) = marker.note.work {
            // Git folders that `git worktree add` had only just created.
            let is_empty =
                |dir: &PathBuf| root_named_in(dir).is_none() && !dir.join("HEAD").exists();
            suspects.extend(self.linked_git_dirs().filter(is_empty));
        }
        suspects.sort();
        suspects.dedup();
        let alive = marker.note.began..=marker.last_touched + SLACK;
        for path in staying(suspects, |made| alive.contains(&made)) {
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
                .at(&path)?;
            done.push(removed(&path));
        }
        let lock = marker.git_dir.join(index::LOCK);
        if fs::read(&lock).is_ok_and(|bytes| bytes == marker.bytes) {
            index::release(&marker.git_dir).at(&lock)?;
            done.push(removed(&lock));
        }
        Ok(())
    }
}

/// Says whether it got the lock before it stopped being `worth_waiting` for.
fn lock_while(file: &File, worth_waiting: impl Fn() -> bool) -> bool {
    while file.try_lock().is_err() {
        if !worth_waiting() {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

fn removed(path: &Path) -> String {
    format!("removed {}, which an interrupted command had left", path.display())
}

/// Those of `paths` whose time is `wanted`, and that are still untouched at the age of [`GRACE`].
fn staying(paths: Vec<PathBuf>, wanted: impl Fn(SystemTime) -> bool) -> Vec<PathBuf> {
    let dated = paths.into_iter().filter_map(|path| Some((modified(&path)?, path)));
    let dated: Vec<_> = dated.filter(|(made, _)| wanted(*made)).collect();
    if let Some(newest) = dated.iter().map(|(made, _)| made).max() {
        std::thread::sleep(GRACE.saturating_sub(newest.elapsed().unwrap_or_default()));
    }
    let unchanged = dated.into_iter().filter(|(made, path)| modified(path) == Some(*made));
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
