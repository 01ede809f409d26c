//! Adding and removing a worktree so that a kill leaves a whole one or none.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Marker, Transition, Work};
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::sys::path_from_bytes;

impl Repo {
    /// For `git worktree add --no-checkout`, which [`Self::fill_worktree`] then follows.
    pub(in crate::git) fn announce_new_worktree(&self, root: &Path) -> Result<Marker> {
        self.announce_in(self.common_dir(), &[], Some(Work::AddWorktree(root.into())))
    }

    /// For `git worktree remove` of a worktree with no changes.
    pub(in crate::git) fn announce_removal(&self, root: &Path) -> Result<Option<Marker>> {
        let Some(worktree) = self.worktree_at(root)? else { return Ok(None) };
        let (from, to) = (self.head_tree(&worktree.head)?, self.empty_tree()?);
        let files = Transition::new(root, from, to, &self.changes(from, to)?);
        let work = Work::RemoveWorktree(root.into(), files);
        self.announce_in(&worktree.git_dir, &[], Some(work)).map(Some)
    }

    /// Checks out the files of a worktree that has had none yet.
    pub fn fill_worktree(&self, root: &Path) -> Result<()> {
        let Some(worktree) = self.worktree_at(root)?.filter(|new| !new.index().exists()) else {
            return Ok(());
        };
        let tree = self.head_tree(&worktree.head)?;
        let files = Transition::new(root, self.empty_tree()?, tree, &[]);
        self.lock_index(root, &[], Some(Work::Checkout(files)))?.finish(|index| {
            let git = index.git("read-tree")?.args(["-m", "-u", "--no-recurse-submodules"]);
            git.arg(tree.to_string()).run().map(drop)
        })
    }

    /// Removes what `git worktree add` had made of `root`, unless it had finished.
    pub(super) fn drop_half_added(&self, root: &Path) -> Result<bool> {
        // git keeps a new worktree locked until it is whole.
        let is_it = |git_dir: &PathBuf| {
            git_dir.join("locked").exists()
                && !git_dir.join("index").exists()
                && root_named_in(git_dir).is_some_and(|named| is_same_place(&named, root))
        };
        let Some(git_dir) = self.linked_git_dirs().find(is_it) else { return Ok(false) };
        let _ = fs::remove_file(root.join(".git"));
        fs::remove_dir_all(&git_dir).at(&git_dir).map(|()| true)
    }

    /// The git folders of worktrees that are only just begun, and name no root.
    pub(super) fn rootless_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.linked_git_dirs()
            .filter(|git_dir| root_named_in(git_dir).is_none() && !git_dir.join("HEAD").exists())
    }

    /// git deletes the files first. If any are left, the worktree is made whole; if none, it goes.
    pub(super) fn mend_half_removed(
        &self,
        git_dir: &Path,
        root: &Path,
        files: &Transition,
    ) -> Result<bool> {
        let named = root_named_in(git_dir);
        if !git_dir.exists() || named.is_some_and(|named| !is_same_place(&named, root)) {
            return Ok(false);
        }
        if !root.exists() {
            return fs::remove_dir_all(git_dir).at(git_dir).map(|()| true);
        }
        let link = root.join(".git");
        let is_cut_off = fs::read(&link).unwrap_or_default().is_empty();
        if is_cut_off {
            let line = [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
            fs::write(&link, line).at(&link)?;
        }
        Ok(self.put_back(root, files)? > 0 || is_cut_off)
    }

    pub(super) fn linked_git_dirs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        super::repair::entries(&self.common_dir().join("worktrees"))
    }
}

fn root_named_in(git_dir: &Path) -> Option<PathBuf> {
    let named = fs::read(git_dir.join("gitdir")).ok().filter(|named| !named.is_empty())?;
    Some(git_dir.join(path_from_bytes(named.trim_ascii_end())).parent()?.into())
}

/// Either may be gone, and git may name one from its git folder.
fn is_same_place(a: &Path, b: &Path) -> bool {
    let place = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    a == b || place(a).is_some_and(|a| Some(a) == place(b))
}
