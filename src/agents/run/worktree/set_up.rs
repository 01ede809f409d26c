//! What hooks and the set-up changed in a new worktree before any worker ran there. That is never committed.
//!
//! It is kept as a commit on the HEAD of that time, under a ref of the ticket's.

use super::TicketWorktree;
use crate::agents::checkout::without_set_up;
use crate::engine::run_state::TicketRecord;
use crate::error::Result;
use crate::git::{TempIndex, TreeId};
use crate::model::CommitId;
use crate::txn::set_pin;

impl TicketWorktree {
    fn set_up_ref(&self) -> String {
        format!("refs/stack/set-up/{}", self.ticket)
    }

    /// Records the uncommitted changes of a new worktree.
    pub(super) fn record_set_up(&self) -> Result<()> {
        let (repo, record) = (&self.ws.repo, TicketRecord::read(&self.ws, self.ticket)?);

        let mut commit = None;
        if !repo.dirty_paths(&self.root)?.is_empty() {
            let (here, message) = (repo.worktree()?, "stack: the set-up of a worktree");
            let (index, head) = (TempIndex::new(repo, &here)?, repo.head_commit(&here.head)?);
            index.add_all(&[])?;
            commit = Some(repo.scratch_commit(index.write_tree()?, head.as_slice(), message)?);
        }
        if commit != repo.private_ref(&self.set_up_ref())? {
            set_pin(repo, &self.set_up_ref(), commit)?;
        }
        TicketRecord { setting_up: false, ..record }.write(&self.ws, self.ticket)
    }

    /// HEAD's tree with the set-up's changes; `None` if it made none.
    pub(super) fn set_up_tree(&self) -> Result<Option<TreeId>> {
        let repo = &self.ws.repo;
        let Some(id) = repo.private_ref(&self.set_up_ref())? else { return Ok(None) };
        let (commit, head) = (repo.commit(id)?, repo.head_tree(&repo.head()?)?);
        Ok(Some(repo.merge_around_conflicts(repo.tree_before(&commit)?, head, commit.tree)?.0))
    }

    /// Whether there are uncommitted changes, apart from the set-up's.
    pub fn has_changes(&self) -> Result<bool> {
        let repo = &self.ws.repo;
        let Some(set_up) = self.set_up_tree()? else {
            return Ok(!repo.dirty_paths(&self.root)?.is_empty());
        };
        let here = repo.worktree()?;
        let index = TempIndex::new(repo, &here)?;
        index.add_all(&[])?;
        let head = repo.head_tree(&here.head)?;
        Ok(repo.merge_around_conflicts(set_up, head, index.write_tree()?)? != (head, Vec::new()))
    }

    /// A commit on HEAD with the uncommitted changes, apart from the set-up's.
    pub fn snapshot(&self) -> Result<CommitId> {
        let (repo, here) = (&self.ws.repo, self.ws.repo.worktree()?);
        let (index, head) = (TempIndex::new(repo, &here)?, repo.head_tree(&here.head)?);
        index.add_all(&[])?;
        let set_up = self.set_up_tree()?.unwrap_or(head);
        let plan = self.ws.current_plan()?;
        let ticket = &plan.tickets[plan.require_ticket(self.ticket)?];
        let tree = without_set_up(repo, ticket, [set_up, head, index.write_tree()?])?;
        repo.scratch_commit(
            tree,
            repo.head_commit(&here.head)?.as_slice(),
            "stack: work in progress",
        )
    }

    /// Applies the change from `base` to `tree` to the files, and returns whether it merged cleanly.
    pub fn merge_in(&self, base: TreeId, tree: TreeId) -> Result<bool> {
        let (repo, here) = (&self.ws.repo, self.ws.repo.worktree()?);
        let index = TempIndex::new(repo, &here)?;
        index.add_all(&[])?;
        let files = index.write_tree()?;
        let Some(merged) = repo.merge(base, files, tree)?.clean() else { return Ok(false) };
        index.install()?;
        repo.move_files(&self.root, files, merged, false).map(|()| true)
    }

    /// Reverts the set-up's changes if there are no others, and returns whether it did.
    pub(super) fn remove_set_up(&self) -> Result<bool> {
        let repo = &self.ws.repo;
        if self.has_changes()? {
            return Ok(false);
        }
        if self.set_up_tree()?.is_some() {
            let here = repo.worktree()?;
            let index = TempIndex::new(repo, &here)?;
            index.add_all(&[])?;
            let (from, to) = (index.write_tree()?, repo.head_tree(&here.head)?);
            index.install()?;
            repo.move_files(&self.root, from, to, false)?;
            set_pin(repo, &self.set_up_ref(), None)?;
        }
        Ok(true)
    }
}
