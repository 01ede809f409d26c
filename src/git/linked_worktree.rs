//! Adding and removing linked worktrees. After a kill, repair leaves a complete worktree or none.

use std::path::Path;

use super::command::{Git, no_hooks};
use super::locks::{FileSnapshot, Work};
use super::{Head, Repo};
use crate::error::Result;

impl Repo {
    /// Checks `head` out in a new worktree. The caller runs `post-checkout` after unlocking.
    pub fn add_worktree(&self, root: &Path, head: &Head) -> Result<()> {
        let marker =
            self.mark_work(self.common_dir(), &[], Some(Work::AddWorktree(root.into())))?;
        let git = self.git_with(self.command_dir(), &["-c", &no_hooks()], "worktree");
        let git = marker.share_with(git.args(["add", "--quiet", "--no-checkout"]))?;
        match head {
            Head::Branch(branch) => git.arg("--").arg(root).arg(&**branch),
            Head::Detached(id) => git.args(["--detach", "--"]).arg(root).arg(id.to_string()),
        }
        .run()?;
        drop(marker);
        self.fill_worktree(root).inspect_err(|_| drop(self.remove_worktree(root, true)))
    }

    /// Checks out every file in a worktree that began as a sparse checkout.
    pub fn disable_sparse_checkout(&self, root: &Path) -> Result<()> {
        if self.config()?.flag("core.sparseCheckout", false)? {
            self.git_in(root, "sparse-checkout").arg("disable").run()?;
        }
        Ok(())
    }

    /// Removes a worktree; one with changes only if `force`.
    pub fn remove_worktree(&self, root: &Path, force: bool) -> Result<()> {
        let git =
            Git::in_git_dir(self.common_dir(), &[], "worktree").env("GIT_OPTIONAL_LOCKS", "0");
        let git = git.arg("remove").args(force.then_some("--force")).arg("--").arg(root);
        let Some(worktree) = (if force { None } else { self.worktree_at(root)? }) else {
            return git.run().map(drop);
        };
        let (from, to) = (self.head_tree(&worktree.head)?, self.empty_tree()?);
        let files = FileSnapshot::new(root, from, to, &self.changes(from, to)?);
        let work = Work::RemoveWorktree(root.into(), files);
        let marker = self.mark_work(&worktree.git_dir, &[], Some(work))?;
        marker.share_with(git)?.run().map(drop)
    }

    /// Checks out the files of a worktree that has no index yet.
    pub fn fill_worktree(&self, root: &Path) -> Result<()> {
        let Some(worktree) = self.worktree_at(root)?.filter(|new| !new.index().exists()) else {
            return Ok(());
        };
        let tree = self.head_tree(&worktree.head)?;
        let files = FileSnapshot::new(root, self.empty_tree()?, tree, &[]);
        self.lock_index(root, &[], Some(Work::Checkout(files)))?.finish(|index| {
            let git = index.git("read-tree")?.args(["-m", "-u", "--no-recurse-submodules"]);
            git.arg(tree.to_string()).run().map(drop)
        })
    }
}
