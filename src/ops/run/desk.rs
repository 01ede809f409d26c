//! A ticket's own worktree during a run: finding, making and removing it.

use std::fs;
use std::path::{Path, PathBuf};

use super::Seat;
use crate::error::{Code, Error, Result};
use crate::git::{Head, Worktree, require_free};
use crate::model::TicketId;
use crate::ops::{StartOptions, Workspace};
use crate::txn::WorktreeMove;

/// The worktree, and the workspace as seen from it.
pub(crate) struct Desk {
    pub ws: Workspace,
    pub root: PathBuf,
    pub(super) ticket: TicketId,
}

impl Workspace {
    /// The ticket's worktree, if an earlier run left it.
    pub(crate) fn kept_desk(&self, ticket: TicketId) -> Result<Option<PathBuf>> {
        let (stack, index) = self.stack_at(ticket)?;
        let branch = stack.plan.tickets[index].branch();
        let folder = self.desks_folder(&stack.plan)?;
        // It is known by its branch after the ticket is renamed, and by its name off its branch.
        let named = folder.join(&*stack.plan.tickets[index].slug);
        let _lock = self.lock()?;
        let desks =
            self.repo.worktrees()?.into_iter().filter(|desk| desk.root.starts_with(&folder));
        let holds = |desk: &Worktree| branch.is_some_and(|branch| desk.holds(branch));
        let ours = desks.filter(|desk| holds(desk) || desk.root == named);
        Ok(ours.max_by_key(holds).map(|desk| desk.root))
    }

    /// Starts the ticket in a worktree of its own, or takes it up where it was left.
    pub(crate) fn open_desk(&self, ticket: TicketId, finished: &[TicketId]) -> Result<Desk> {
        let (stack, index) = self.stack_at(ticket)?;
        let slug = &stack.plan.tickets[index].slug;
        let kept = self.kept_desk(ticket)?;
        let root = kept.clone().unwrap_or(self.desks_folder(&stack.plan)?.join(&**slug));
        let seat = Seat { folder: root.clone(), plan: stack.plan.id };
        if stack.plan.tickets[index].cut.is_none() {
            // Undoing a run leaves the worktree, with the work in it, and no branch.
            let there = kept.as_ref().map(|_| seat.open_desk()).transpose()?;
            let worktree = there.is_none().then(|| root.clone());
            let options =
                StartOptions { ticket: Some(slug.to_string()), worktree, base: None, force: true };
            there
                .as_ref()
                .unwrap_or(self)
                .start_on(&options, Some(self.footing(&stack, index, finished)?))?;
            there.iter().for_each(|there| self.take_on(there.take_aftermath()));
        } else {
            self.claim_ticket(ticket)?;
            if kept.is_none() {
                self.add_desk(ticket, &root)?;
            }
        }
        let desk = Desk { ws: seat.open_desk()?, root, ticket };
        desk.take_up(finished)?;
        Ok(desk)
    }

    fn add_desk(&self, ticket: TicketId, root: &Path) -> Result<()> {
        let edit = self.edit()?;
        let index = edit.stack.plan.require_ticket(ticket)?;
        let cut = edit.stack.require_branch(index)?.clone();
        require_free(&Head::Branch(cut.branch.clone()), &self.repo.worktrees()?)?;
        if !root.exists() {
            // git still lists a worktree whose folder was deleted by hand.
            let _ = self.repo.remove_worktree(root, true);
        }
        let mut request =
            edit.request(format!("add a worktree for {}", edit.stack.plan.label(index)));
        request.change.worktree =
            Some(WorktreeMove { root: root.into(), branch: cut.branch, add: true });
        edit.commit_then(request, |_| self.after_checkout(root, None, cut.tip)).map(drop)
    }

    /// Removes the ticket's worktree, unless it holds anything uncommitted. Returns it if it stays.
    pub(crate) fn clear_desk(&self, ticket: TicketId) -> Result<Option<PathBuf>> {
        let Some(root) = self.kept_desk(ticket)? else {
            return Ok(None);
        };
        if !self.repo.dirty_paths(&root)?.is_empty() {
            return Ok(Some(root));
        }
        let edit = self.edit()?;
        let index = edit.stack.plan.require_ticket(ticket)?;
        let branch = edit.stack.require_branch(index)?.branch.clone();
        if self.repo.worktree_at(&root)?.is_none_or(|desk| desk.head.branch() != Some(&branch)) {
            return Ok(Some(root));
        }
        let mut request =
            edit.request(format!("remove the worktree of {}", edit.stack.plan.label(index)));
        request.change.worktree = Some(WorktreeMove { root: root.clone(), branch, add: false });
        if let Err(error) = edit.commit(request) {
            self.warn(format!("{} stays: {error}", root.display()));
            return Ok(Some(root));
        }
        Ok(None)
    }

    /// Removes the folders that held the plan's worktrees, if they are empty.
    pub(crate) fn sweep_desks(&self) -> Result<()> {
        let folder = self.desks_folder(&self.subject()?)?;
        let own = if self.repo.config()?.get("stack.runDir").is_some() { 1 } else { 2 };
        let _ = folder.ancestors().take(own).try_for_each(fs::remove_dir);
        Ok(())
    }
}

impl Seat {
    fn open_desk(&self) -> Result<Workspace> {
        let ws = self.open()?;
        if ws.repo.root() == Some(&self.folder) {
            return Ok(ws);
        }
        Err(Error::new(
            Code::InvalidConfig,
            "GIT_DIR is set, so git would not work in the ticket's worktree",
            "unset it",
        ))
    }
}
