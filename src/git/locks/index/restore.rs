//! Undoing a checkout that stopped part-way, with its index not yet installed.
//!
//! A file is put back only if it has changed since the checkout began, and holds nothing but
//! what git wrote. Anything else is someone's edit.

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

/// A kill or a full disk cuts a write short at a page or a block, and so at a multiple of this.
const BLOCK: usize = 512;

/// A file's time and length; `None` where there is no file.
type Stamp = Option<(SystemTime, u64)>;

/// A worktree's files on their way from one tree to another.
#[derive(Serialize, Deserialize)]
pub(in crate::git) struct Transition {
    from: TreeId,
    to: TreeId,
    /// How each file that differs was beforehand, in order. Those left out did not exist.
    stamps: Vec<Stamp>,
}

impl Transition {
    /// `changes` are those between the trees, or none for a folder that is empty.
    pub fn new(root: &Path, from: TreeId, to: TreeId, changes: &[FileChange]) -> Self {
        let stamp = |change: &FileChange| stamp(root.join(&change.path).symlink_metadata().ok());
        Self { from, to, stamps: changes.iter().map(stamp).collect() }
    }
}

fn stamp(meta: Option<Metadata>) -> Stamp {
    meta.filter(|meta| !meta.is_dir()).and_then(|meta| Some((meta.modified().ok()?, meta.len())))
}

impl Repo {
    /// Makes the files that a dead checkout had reached match the index again. Says how many.
    pub(in crate::git) fn restore_files(&self, root: &Path, files: &Transition) -> Result<usize> {
        let mut count = 0;
        let put_back = |index: &IndexLock| index.restore(files).map(|files| count = files);
        self.lock_index(root, &[], None)?.finish(put_back).map(|()| count)
    }
}

impl IndexLock<'_> {
    pub(super) fn restore(&self, files: &Transition) -> Result<usize> {
        let root = self.root;
        let mut touched = Vec::new();
        for (at, change) in self.repo.changes(files.from, files.to)?.into_iter().enumerate() {
            let now = stamp(without_following(root, &change.path));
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
                && (!exists || self.holds_a_version(change))
        });
        for (change, exists) in &touched {
            let path = root.join(&change.path);
            if *exists {
                fs::remove_file(&path).at(&path)?;
            }
            // git removes the folders that it empties, and one may be where a file belongs.
            for folder in path.ancestors().take_while(|folder| *folder != root) {
                let _ = fs::remove_dir(folder);
            }
        }
        fault::point("files_cleared");
        let is_vacant = |path: &Path| {
            fs::symlink_metadata(root.join(path)).is_err_and(|e| e.kind() == ErrorKind::NotFound)
        };
        let existed = touched.iter().filter(|(change, _)| change.old.is_some());
        let wanted: Vec<_> =
            existed.map(|(change, _)| &change.path).filter(|path| is_vacant(path)).collect();
        // A worktree with no index yet must not get one, or it would pass for checked out.
        if !wanted.is_empty() {
            // Without `-u`, a file whose line endings are now git's would look edited by its size.
            self.git("checkout-index")?.arg("-u").input_paths(wanted)?.run()?;
        }
        Ok(touched.len())
    }

    /// The id that the index has for each path, but those outside a sparse checkout or in conflict.
    fn checked_out_entries(&self) -> Result<HashMap<PathBuf, String>> {
        let listing = self.git("ls-files")?.args(["-t", "--stage", "-z"]).run()?;
        let entries = fields(&listing).filter_map(|entry| {
            let (about, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let id = about.strip_prefix(b"H ").and_then(|rest| rest.split(|&b| b == b' ').nth(1));
            Some((path_from_bytes(&path[1..]), id.map(text).unwrap_or_default()))
        });
        Ok(entries.collect())
    }

    /// Whether the file is the old or the new version, whole or cut short.
    fn holds_a_version(&self, change: &FileChange) -> bool {
        let Self { repo, root, .. } = self;
        let path = root.join(&change.path);
        let link = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        let Ok(content) = link.or_else(|_| fs::read(&path)) else { return false };
        let (may_be_cut, content) = (content.len() % BLOCK == 0, without_labels(&content));
        let matches = |version: &[u8]| {
            let version = without_labels(version);
            version == content || (may_be_cut && version.starts_with(&content))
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

/// What is at `path`, unless the way to it leads through a link.
fn without_following(root: &Path, path: &Path) -> Option<Metadata> {
    let mut folders = path.ancestors().skip(1);
    let is_linked = folders.any(|above| above != Path::new("") && root.join(above).is_symlink());
    root.join(path).symlink_metadata().ok().filter(|_| !is_linked)
}

/// `git cherry-pick` labels its conflict markers otherwise than the merge that foresaw them.
fn without_labels(content: &[u8]) -> Vec<u8> {
    let markers: [&[u8]; 3] = [b"<<<<<<<", b"|||||||", b">>>>>>>"];
    let lines = split_lines(content).into_iter();
    let bare =
        lines.map(|line| markers.into_iter().find(|mark| line.starts_with(mark)).unwrap_or(line));
    bare.collect::<Vec<_>>().concat()
}
