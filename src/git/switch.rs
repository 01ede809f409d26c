//! Moving a worktree's HEAD, alone or with its files.

use super::locks::Work;
use super::{Head, Repo, Worktree};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::model::{Branch, CommitId};
use crate::sys::BlockedSignals;

impl Repo {
    /// Moves a worktree's HEAD, under a marker so that repair can remove a stale lock.
    pub fn move_head(&self, worktree: &Worktree, head: &Head) -> Result<()> {
        let _marker = self.mark_work(&worktree.git_dir, &["HEAD.lock"], None)?;
        match self.root() == Some(&worktree.root) {
            true => self.set_head(head)?,
            false => Self::open(&worktree.git_dir)?.set_head(head)?,
        }
        fault::point("head_moved");
        Ok(())
    }

    /// What `git switch` does, without its hook. Returns the branch's tip.
    pub fn switch(&self, here: &Worktree, branch: &Branch, dry_run: bool) -> Result<CommitId> {
        self.prefetch_config();
        let (tree, local) = (self.head_tree(&here.head)?, self.tip(branch)?);
        let (remote, tip) = match local {
            Some(tip) => (None, tip),
            None => self.remote_only_tip(branch).map(|(remote, tip)| (Some(remote), tip))?,
        };
        if dry_run || remote.is_some() {
            self.move_files(&here.root, tree, self.tree_of(tip)?, true)?;
        }
        if dry_run {
            return Ok(tip);
        }
        let _held = BlockedSignals::new();
        if let Some(remote) = remote {
            let marker = self.mark_locks(&[&format!("{}.lock", branch.full()), "config.lock"])?;
            let git = self.git("branch").args(["--quiet", "--track", "--", branch]);
            marker.share_with(git.arg(format!("refs/remotes/{remote}/{branch}")))?.run()?;
        }
        let work = Work::Switch { head: here.head.clone(), tree, to: branch.clone() };
        let _marker = self.mark_work(&here.git_dir, &[], Some(work))?;
        self.finish_switch(here, branch).map(|()| tip)
    }

    fn remote_only_tip(&self, branch: &Branch) -> Result<(&str, CommitId)> {
        let remote = self.config()?.remote()?;
        self.remote_tip(remote, branch)?.map(|tip| (remote, tip)).ok_or_else(|| {
            Error::new(
                Code::BranchMissing,
                format!("there is no branch {branch}, here or on {remote}"),
                "fetch or create it, then run the command again",
            )
        })
    }

    /// Safe to repeat: files that are already updated stay as they are.
    pub(super) fn finish_switch(&self, here: &Worktree, branch: &Branch) -> Result<()> {
        let (root, target) = (&here.root, Head::Branch(branch.clone()));
        let from = self.head_tree(&here.head)?;
        let Some(tip) = self.tip(branch)? else { return Ok(()) };
        let to = self.tree_of(tip)?;
        self.move_files(root, from, to, false)?;
        self.move_head(here, &target).inspect_err(|_| {
            let _ = self.move_files(root, to, from, false);
        })
    }
}
