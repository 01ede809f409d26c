//! Reverting a checkout that stopped before its index was installed.
//!
//! A file is reverted only if it has changed since the checkout began, and contains only what git
//! wrote. Anything else is a user's edit.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::IndexLock;
use crate::error::{IoContext, Result};
use crate::fault;
use crate::git::command::{fields, text};
use crate::git::diff::FileChange;
use crate::git::tree::{Entry, SUBMODULE};
use crate::git::{Repo, TreeId, split_lines};
use crate::sys::path_from_bytes;

/// A kill or a full disk truncates a write at a page or block boundary: a multiple of this.
const BLOCK: usize = 512;

/// A file's mtime and size; `None` if there is no file.
type FileStat = Option<(SystemTime, u64)>;

/// The state of a worktree's files before a checkout from one tree to another.
#[derive(Serialize, Deserialize)]
pub(in crate::git) struct FileSnapshot {
    from: TreeId,
    to: TreeId,
    /// One for each file that differs, in order. Files past the end of the list did not exist.
    stamps: Vec<FileStat>,
}

impl FileSnapshot {
    /// `changes` are those between the trees, or none for a folder that is empty.
    pub fn new(root: &Path, from: TreeId, to: TreeId, changes: &[FileChange]) -> Self {
        let file_stat =
            |change: &FileChange| file_stat(root.join(&change.path).symlink_metadata().ok());
        Self { from, to, stamps: changes.iter().map(file_stat).collect() }
    }
}

fn file_stat(meta: Option<Metadata>) -> FileStat {
    meta.filter(|meta| !meta.is_dir()).and_then(|meta| Some((meta.modified().ok()?, meta.len())))
}

impl Repo {
    /// Reverts the files that a killed checkout wrote, and returns how many.
    pub(in crate::git) fn restore_files(&self, root: &Path, files: &FileSnapshot) -> Result<usize> {
        let mut count = 0;
        let restore = |index: &IndexLock| index.restore(files).map(|files| count = files);
        self.lock_index(root, &[], None)?.finish(restore).map(|()| count)
    }
}

impl IndexLock<'_> {
    pub(super) fn restore(&self, files: &FileSnapshot) -> Result<usize> {
        let root = self.root;
        let mut touched = Vec::new();
        for (at, change) in self.repo.changes(files.from, files.to)?.into_iter().enumerate() {
            let now = file_stat(metadata_without_links(root, &change.path));
            if now != files.stamps.get(at).copied().flatten() {
                touched.push((change, now.is_some()));
            }
        }
        if touched.is_empty() {
            return Ok(0);
        }
        let index = self.checked_out_entries()?;
        touched.retain(|(change, exists)| {
            index.get(&change.path) == change.old.map(|old| old.id.to_string()).as_ref()
                && (!exists || self.is_old_or_new_version(change))
        });
        for (change, exists) in &touched {
            let path = root.join(&change.path);
            if *exists {
                fs::remove_file(&path).at(&path)?;
            }
            // Remove empty folders as git does. One may be at the path of a file to restore.
            for folder in path.ancestors().take_while(|folder| *folder != root) {
                let _ = fs::remove_dir(folder);
            }
        }
        fault::point("files_cleared");
        let is_missing = |path: &Path| {
            fs::symlink_metadata(root.join(path)).is_err_and(|e| e.kind() == ErrorKind::NotFound)
        };
        let existed = touched.iter().filter(|(change, _)| change.old.is_some());
        let wanted: Vec<_> =
            existed.map(|(change, _)| &change.path).filter(|path| is_missing(path)).collect();
        // Do not create an index in a worktree that has none: it would look checked out.
        if !wanted.is_empty() {
            // Without `-u`, a file with converted line endings would look edited, as its size
            // differs.
            self.git("checkout-index")?.arg("-u").input_paths(wanted)?.run()?;
        }
        Ok(touched.len())
    }

    /// The blob id of each path in the index. It is empty for sparse and unmerged entries.
    fn checked_out_entries(&self) -> Result<HashMap<PathBuf, String>> {
        let listing = self.git("ls-files")?.args(["-t", "--stage", "-z"]).run()?;
        let entries = fields(&listing).filter_map(|entry| {
            let (about, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let id = about.strip_prefix(b"H ").and_then(|rest| rest.split(|&b| b == b' ').nth(1));
            Some((path_from_bytes(&path[1..]), id.map(text).unwrap_or_default()))
        });
        Ok(entries.collect())
    }

    /// Whether the file is the old or the new version, complete or truncated.
    fn is_old_or_new_version(&self, change: &FileChange) -> bool {
        let Self { repo, root, .. } = self;
        let path = root.join(&change.path);
        let link = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        let Ok(content) = link.or_else(|_| fs::read(&path)) else { return false };
        let (may_be_truncated, content) =
            (content.len() % BLOCK == 0, strip_conflict_labels(&content));
        let matches = |version: &[u8]| {
            let version = strip_conflict_labels(version);
            version == content || (may_be_truncated && version.starts_with(&content))
        };
        let sides =
            || change.new.into_iter().chain(change.old).filter(|side| side.mode != SUBMODULE);
        let filtered = |side: Entry| {
            let path = OsString::from_iter(["--path=".as_ref(), change.path.as_os_str()]);
            repo.git_in(root, "cat-file").arg("--filters").arg(path).arg(side.id.to_string()).run()
        };
        sides().any(|side| repo.raw.find_blob(side.id).is_ok_and(|blob| matches(blob.content())))
            || sides().any(|side| filtered(side).is_ok_and(|version| matches(&version)))
    }
}

/// The metadata of `path`; `None` if a parent folder is a symbolic link.
fn metadata_without_links(root: &Path, path: &Path) -> Option<Metadata> {
    let mut folders = path.ancestors().skip(1);
    let is_linked = folders.any(|above| above != Path::new("") && root.join(above).is_symlink());
    root.join(path).symlink_metadata().ok().filter(|_| !is_linked)
}

/// `git cherry-pick` and `git merge-tree` put different labels on conflict markers.
fn strip_conflict_labels(content: &[u8]) -> Vec<u8> {
    let markers: [&[u8]; 3] = [b"<<<<<<<", b"|||||||", b">>>>>>>"];
    let lines = split_lines(content).into_iter();
    let bare =
        lines.map(|line| markers.into_iter().find(|mark| line.starts_with(mark)).unwrap_or(line));
    bare.collect::<Vec<_>>().concat()
}
