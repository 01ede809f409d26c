//! Which git folder belongs to which worktree. The repository's own records decide, never a `.git`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{Repo, dir_entries, trimmed};
use crate::error::{IoContext, Result};
use crate::sys::path_from_bytes;

impl Repo {
    pub(super) fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        dir_entries(&self.common_dir().join("worktrees"))
    }

    /// The git folder of the worktree at `root`.
    pub(super) fn git_dir_of(&self, root: &Path) -> Result<PathBuf> {
        if self.command_dir() == root {
            return Ok(self.raw.path().into());
        }
        let names_it = |git_dir: &PathBuf| root_named_in(git_dir).is_some_and(|it| it == root);
        if let Some(git_dir) = self.linked_git_dirs().find(names_it) {
            return Ok(git_dir);
        }
        // libgit2 also resolves a relative path, and `core.worktree`.
        let has_root = |git_dir: &PathBuf| {
            git2::Repository::open(git_dir).is_ok_and(|it| it.workdir().map(trimmed) == Some(root))
        };
        let found =
            [self.common_dir().into()].into_iter().chain(self.linked_git_dirs()).find(has_root);
        found.ok_or(ErrorKind::NotFound.into()).at(root)
    }
}

/// The root that a linked worktree's git folder points to.
pub(super) fn root_named_in(git_dir: &Path) -> Option<PathBuf> {
    let named = fs::read(git_dir.join("gitdir")).ok().filter(|named| !named.is_empty())?;
    Some(git_dir.join(path_from_bytes(named.trim_ascii_end())).parent()?.into())
}

/// Writes the `.git` file of a linked worktree.
pub(super) fn write_link(root: &Path, git_dir: &Path) -> Result<()> {
    let (link, named) = (root.join(".git"), trimmed(git_dir).as_os_str().as_encoded_bytes());
    fs::write(&link, [b"gitdir: ", named, b"\n"].concat()).at(&link)
}
