//! Running git on a private copy of the index.
//!
//! git ends an index with a checksum, and its SHA-1 looks for collisions, which makes that a sixth of
//! a large checkout. So git is told to leave it out, and it is added here. The file is the same.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use git2::ObjectFormat;
use sha2::Digest;

use super::command::Git;
use super::{Repo, dir_entries};
use crate::error::{IoContext, Result};
use crate::sys;

/// Without this, writing the copy may delete the shared index that the real split index still needs.
pub(super) const KEEP_SHARED_INDEX: [&str; 2] = ["-c", "splitIndex.sharedIndexExpire=never"];
/// git before 2.40 ignores this.
const SKIP_CHECKSUM: [&str; 2] = ["-c", "index.skipHash=true"];
/// In a smaller index, git's checksum takes under a millisecond.
const LARGE: u64 = 256 << 10;

impl Repo {
    pub(super) fn git_on_copy(&self, root: &Path, index: &Path, name: &'static str) -> Git {
        self.git_with(root, &KEEP_SHARED_INDEX, name).env("GIT_INDEX_FILE", index)
    }

    /// The same, but quicker. The command must not start an editor, which would inherit the setting.
    pub(super) fn git_writing_copy(
        &self,
        root: &Path,
        index: &Path,
        name: &'static str,
    ) -> Result<Git> {
        if !self.may_add_checksum(index)? {
            return Ok(self.git_on_copy(root, index, name));
        }
        let mut git = self.git_with(root, &[KEEP_SHARED_INDEX, SKIP_CHECKSUM].concat(), name);
        let add = match self.raw.object_format() {
            ObjectFormat::Sha1 => add_checksum::<sha1::Sha1>,
            ObjectFormat::Sha256 => add_checksum::<sha2::Sha256>,
        };
        let path = index.to_owned();
        git.afterwards = Some(Box::new(move || add(&path).at(&path)));
        // `git add` runs `git status` in submodules, which must not write their indexes that way.
        Ok(git.env("GIT_INDEX_FILE", index).env("GIT_OPTIONAL_LOCKS", "0"))
    }

    fn may_add_checksum(&self, index: &Path) -> Result<bool> {
        if !index.metadata().is_ok_and(|it| it.len() >= LARGE) {
            return Ok(false);
        }
        // With these, the user has chosen already, or git also writes indexes that we do not see.
        let keys = ["index.skipHash", "feature.manyFiles", "core.splitIndex", "submodule.recurse"];
        let config = self.config()?;
        let is_shared = |path: PathBuf| path.file_stem().is_some_and(|it| it == "sharedindex");
        Ok(keys.iter().all(|key| config.flag(key, false) == Ok(false))
            && !index.parent().into_iter().flat_map(dir_entries).any(is_shared))
    }
}

fn add_checksum<Hash: Digest + Write>(index: &Path) -> io::Result<()> {
    let before = index.metadata()?;
    // It is still a link to the real index, so git wrote nothing.
    if sys::has_other_names(&before) {
        return Ok(());
    }
    let mut file = File::options().read(true).write(true).open(index)?;
    let mut checksum = vec![0; <Hash as Digest>::output_size()];
    let length = file.seek(SeekFrom::End(-(checksum.len() as i64)))?;
    file.read_exact(&mut checksum)?;
    if checksum.iter().any(|&byte| byte != 0) {
        return Ok(());
    }
    let mut hash = Hash::new();
    file.rewind()?;
    io::copy(&mut io::BufReader::with_capacity(1 << 16, (&file).take(length)), &mut hash)?;
    file.write_all(&hash.finalize())?;
    // git uses the index's mtime to decide which files it must read again.
    file.set_modified(before.modified()?)
}
