//! Clears up after the markers of processes that died.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{FOLDER, Note, PACKED_REFS, Work, index};
use crate::error::{Code, Error, IoContext, Result};
use crate::fault;
use crate::git::Repo;
use crate::model::text::count;
use crate::sys::{self, HeldSignals};

/// A lock that was taken later than this after a marker's last touch is someone else's.
const SLACK: Duration = Duration::from_secs(10);
/// A git that is alive lets go of these locks in far less.
const GRACE: Duration = Duration::from_secs(1);
/// How long to wait for a git that has outlived the `stack` that started it.
const PATIENCE: Duration = Duration::from_secs(5);

/// A marker whose process, and every git that it started, has ended.
struct Abandoned {
    path: PathBuf,
    bytes: Vec<u8>,
    note: Note,
    last_touched: SystemTime,
}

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
            let git_dir = self.common_dir().join(&marker.note.git_dir.0);
            match marker.note.work.as_ref().map(|work| self.mend(&git_dir, work)).transpose() {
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

    /// The lock files that stay in git's way and that no marker accounts for.
    pub fn foreign_locks(&self) -> Vec<PathBuf> {
        let common = self.common_dir();
        let mut found = vec![common.join(PACKED_REFS[1])];
        for git_dir in self.linked_git_dirs().chain([common.into()]) {
            found.extend(entries(&git_dir).filter(|path| is_lock(path)));
            found
                .extend(["refs", "reftable"].iter().flat_map(|name| locks_in(&git_dir.join(name))));
        }
        found.retain(|lock| {
            !index::is_ours(lock)
                && !lock
                    .file_name()
                    .is_some_and(|name| name.as_encoded_bytes().starts_with(b"stack-"))
        });
        staying(found, |_| true)
    }

    /// `None` where there is no marker, as nearly always, or where another repair does not end:
    /// it may be waiting for a git hook that has called us.
    fn wait_for_other_repairs(&self) -> Option<File> {
        let (folder, began) = (self.common_dir().join(FOLDER), Instant::now());
        let turn = entries(&folder).next().and_then(|_| File::open(&folder).ok())?;
        lock_while(&turn, || began.elapsed() < 2 * PATIENCE).then_some(turn)
    }

    fn abandoned(&self) -> Vec<Abandoned> {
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
            Some(Abandoned { note: note.ok()?, path, bytes, last_touched })
        };
        entries(&self.common_dir().join(FOLDER)).filter_map(read).collect()
    }

    /// Removes the announced locks that were taken while the marker's process lived.
    fn remove_locks(&self, marker: &Abandoned, done: &mut Vec<String>) -> Result<()> {
        let announced = marker.note.locks.iter().map(|lock| self.common_dir().join(&lock.0));
        let mut suspects: Vec<PathBuf> = announced
            .flat_map(|path| if path.is_dir() { locks_in(&path) } else { vec![path] })
            .collect();
        if let Some(Work::AddWorktree(_)) = marker.note.work {
            suspects.extend(self.rootless_git_dirs());
        }
        suspects.sort();
        suspects.dedup();
        let alive = marker.note.began..=marker.last_touched + SLACK;
        for path in staying(suspects, |made| alive.contains(&made)) {
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) }
                .at(&path)?;
            done.push(removed(&path));
        }
        let git_dir = self.common_dir().join(&marker.note.git_dir.0);
        let lock = git_dir.join(index::LOCK);
        if fs::read(&lock).is_ok_and(|bytes| bytes == marker.bytes) {
            index::release(&git_dir).at(&lock)?;
            done.push(removed(&lock));
        }
        Ok(())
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
                let put_back = self.put_back(&worktree.root, files)?;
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

fn stuck(error: &Error) -> Error {
    Error::new(
        Code::NeedsDoctor,
        format!("cannot clear up after an interrupted checkout: {error}"),
        format!("{}. Otherwise `stack doctor --fix` leaves the files as they are", error.hint),
    )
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
    let found = entries(folder).flat_map(|path| match path.is_dir() {
        true => locks_in(&path),
        false => Vec::from_iter(is_lock(&path).then_some(path)),
    });
    found.collect()
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
