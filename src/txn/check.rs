//! Computes what a change does to each worktree, and checks it before anything is changed.

use super::Txn;
use super::change::{Change, Checkout, FileMove, HistoryUpdate, Intent, MatchedEdits, Request};
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, TreeId, Worktree, missing_objects, require_not_checked_out};

impl Txn<'_> {
    pub(super) fn prepare(&self, request: Request, record: HistoryUpdate) -> Result<Intent> {
        let Request { summary, change, files, events, ends_pause, .. } = request;
        for step in &change.refs {
            if self.repo.tip(&step.branch)? != step.old {
                return Err(step.moved_error());
            }
            if let Some(new) = step.new
                && !self.repo.has_commit(new)?
            {
                return Err(missing_objects(new.short()));
            }
        }
        let checkouts = self.checkouts(&change, files)?;
        Ok(Intent { summary, change, checkouts, events, record, ends_pause })
    }

    /// Fails if moving any worktree's files would overwrite something, and records the edits that
    /// the move would make look committed.
    ///
    /// In a real run git checks again during the checkout, and a failure then restores the refs. So
    /// this skips git if no file looks edited.
    pub(super) fn check_files(&self, intent: &mut Intent, dry_run: bool) -> Result<()> {
        for FileMove { root, from, to, .. } in
            intent.checkouts.iter().map(|checkout| &checkout.files)
        {
            if dry_run || !self.repo.looks_unedited(root, *from, *to)? {
                self.repo.move_files(root, *from, *to, true)?;
                let matched = self.repo.staged_as_in(root, *from, *to)?;
                intent.change.matched.extend(MatchedEdits::new(root, *from, matched));
            }
        }
        Ok(())
    }

    fn checkouts(&self, change: &Change, files: Option<FileMove>) -> Result<Vec<Checkout>> {
        if change.refs.is_empty() && change.switch.is_none() && files.is_none() {
            return Ok(Vec::new());
        }
        let mut worktrees = self.repo.worktrees()?;
        worktrees.retain(|worktree| {
            change.worktree.as_ref().is_none_or(|gone| gone.root != worktree.root)
        });
        let mut checkouts = Vec::new();
        for worktree in &worktrees {
            let switch = change.switch.as_ref().filter(|switch| switch.root == worktree.root);
            let files = files.clone().filter(|files| files.root == worktree.root);
            if switch.is_none()
                && files.is_none()
                && !change.refs.iter().any(|step| worktree.holds(&step.branch))
            {
                continue;
            }
            worktree.require_idle()?;
            let after = switch.map_or(&worktree.head, |switch| &switch.after);
            if *after != worktree.head {
                require_not_checked_out(after, &worktrees)?;
            }
            let files =
                files.map_or_else(|| self.files_following_head(worktree, after, change), Ok)?;
            checkouts.push(Checkout { files, before: worktree.head.clone(), after: after.clone() });
        }
        Ok(checkouts)
    }

    /// The files of a worktree that follows its HEAD to `after`.
    fn files_following_head(
        &self,
        worktree: &Worktree,
        after: &Head,
        change: &Change,
    ) -> Result<FileMove> {
        let to = match change.refs.iter().find(|step| Some(&step.branch) == after.branch()) {
            None => self.repo.head_tree(after)?,
            Some(RefMove { new: Some(id), .. }) => self.repo.tree_of(*id)?,
            Some(RefMove { branch, .. }) => {
                let root = worktree.root.display();
                return Err(Error::new(
                    Code::WorktreeBusy,
                    format!(
                        "{branch} is checked out in {root}, so it cannot be deleted or renamed"
                    ),
                    format!(
                        "run {}, then run the command again",
                        worktree.command("switch --detach")
                    ),
                ));
            }
        };
        self.files_to(worktree, to)
    }

    /// The move of a worktree's files from its HEAD to the tree `to`.
    pub(super) fn files_to(&self, worktree: &Worktree, to: TreeId) -> Result<FileMove> {
        let from = self.repo.head_tree(&worktree.head)?;
        Ok(FileMove { root: worktree.root.clone(), from, to, index: None })
    }
}
