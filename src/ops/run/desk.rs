//! A ticket's own worktree during a run, and how a worker's changes there become commits.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{Mark, Memo, Seat};
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, require_free};
use crate::model::{CommitId, Link, PhaseAt, PhaseId, TicketId};
use crate::ops::rewrite::Orders;
use crate::ops::survey::Stack;
use crate::ops::{AmendOptions, CommitOptions, StartOptions, Take, Workspace};
use crate::txn::{Files, WorktreeMove};

/// The worktree, and the workspace as seen from it.
pub(crate) struct Desk {
    pub ws: Workspace,
    pub root: PathBuf,
    ticket: TicketId,
}

impl Workspace {
    /// The ticket's worktree, if an earlier run left it.
    pub(crate) fn kept_desk(&self, ticket: TicketId) -> Result<Option<PathBuf>> {
        let (stack, index) = self.stack_at(ticket)?;
        let Some(cut) = stack.plan.tickets[index].live() else {
            return Ok(None);
        };
        let folder = self.desks_folder(&stack.plan)?;
        // It is known by its branch after the ticket is renamed, and by its name off its branch.
        let named = folder.join(&*stack.plan.tickets[index].slug);
        let _lock = self.lock()?;
        let desks =
            self.repo.worktrees()?.into_iter().filter(|desk| desk.root.starts_with(&folder));
        let ours = desks.filter(|desk| desk.holds(&cut.branch) || desk.root == named);
        Ok(ours.max_by_key(|desk| desk.holds(&cut.branch)).map(|desk| desk.root))
    }

    /// Starts the ticket in a worktree of its own, or takes it up where it was left.
    pub(crate) fn open_desk(&self, ticket: TicketId, finished: &[TicketId]) -> Result<Desk> {
        let (stack, index) = self.stack_at(ticket)?;
        let slug = &stack.plan.tickets[index].slug;
        let mut root = self.desks_folder(&stack.plan)?.join(&**slug);
        let is_new = stack.plan.tickets[index].cut.is_none();
        if is_new {
            let options = StartOptions {
                ticket: Some(slug.to_string()),
                worktree: Some(root.clone()),
                base: None,
                force: true,
            };
            self.start_on(&options, Some(self.footing(&stack, index, finished)?))?;
        } else {
            self.claim_ticket(ticket)?;
            match self.kept_desk(ticket)? {
                Some(kept) => root = kept,
                None => self.add_desk(ticket, &root)?,
            }
        }
        let ws = Seat { folder: root.clone(), plan: stack.plan.id }.open()?;
        if ws.repo.root() != Some(&root) {
            return Err(Error::new(
                Code::InvalidConfig,
                "GIT_DIR is set, so git would not work in the ticket's worktree",
                "unset it, then run `stack run` again",
            ));
        }
        let desk = Desk { ws, root, ticket };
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

impl Desk {
    /// Sets right what has happened since a run was last here.
    fn take_up(&self, finished: &[TicketId]) -> Result<()> {
        let ws = &self.ws;
        let ((stack, index), memo) = (ws.stack_at(self.ticket)?, ws.memo(self.ticket)?);
        if let Some(mark) = memo.mark {
            // After a kill the commits past the mark are a worker's, unless a person has been here.
            let after = stack
                .commits(index)
                .iter()
                .skip_while(|commit| commit.parent() != Some(mark.span.tip));
            let is_workers = stack.require_branch(index)?.base == mark.span.base
                && ws.repo.is_ancestor(mark.span.tip, stack.require_branch(index)?.tip)?
                && after
                    .into_iter()
                    .all(|commit| stack.unowned(index).any(|free| free.id == commit.id));
            match is_workers {
                true if stack.current() != Some(index) => return Ok(()),
                true => self.unwind()?,
                false => ws.set_memo(self.ticket, &Memo { mark: None, ..memo })?,
            }
        }
        if ws.lacks_a_dependency(&stack, index)? {
            let edit = ws.edit_history()?;
            let index = edit.stack.plan.require_ticket(self.ticket)?;
            let orders = Orders {
                summary: format!("put {} on what it depends on", edit.stack.plan.label(index)),
                retarget: vec![index],
                only: Some(index),
                onto: Some(ws.footing(&edit.stack, index, finished)?),
                ..Orders::default()
            };
            ws.rewrite(edit, orders)?;
        }
        Ok(())
    }

    /// Notes where the branch is before a worker gets at it.
    pub fn mark(&self) -> Result<()> {
        let (stack, index) = self.ws.stack_at(self.ticket)?;
        let now =
            Mark { span: stack.require_branch(index)?.span(), commits: stack.commits(index).len() };
        let mark = self.ws.memo(self.ticket)?.mark.or(Some(now));
        self.ws.set_memo(self.ticket, &Memo { mark, approved: false })
    }

    /// Turns any commits that the worker made back into changes, so that all it did is checked
    /// and becomes one commit. The history keeps them for undo.
    pub fn unwind(&self) -> Result<()> {
        let Some(mark) = self.ws.memo(self.ticket)?.mark else {
            return Ok(());
        };
        let mut edit = self.ws.edit()?;
        let index = edit.stack.plan.require_ticket(self.ticket)?;
        let cut = edit.stack.require_branch(index)?.clone();
        self.ws.repo.worktree()?.require_idle()?;
        if edit.stack.head.as_ref() != Some(&cut.branch) {
            return Err(Error::new(
                Code::WrongBranch,
                format!("the worktree is no longer on {}", cut.branch),
                format!(
                    "go back with `git switch {}`, and bring the changes along",
                    shell_words::quote(&cut.branch)
                ),
            ));
        }
        let before = marked_tip(&edit.stack, index, mark)?;
        if before != cut.tip {
            edit.stack.look(&self.ws.repo, index, Some(before), true)?;
            for phase in &mut edit.plan().tickets[index].phases {
                phase.commit.take_if(|commit| commit.link == Link::Missing);
            }
            let mut request = edit.request(format!(
                "take back a worker's commits on {}",
                edit.stack.plan.label(index)
            ));
            request.change.refs.push(RefMove {
                branch: cut.branch,
                old: Some(cut.tip),
                new: Some(before),
            });
            let tree = self.ws.repo.tree_of(cut.tip)?;
            request.files =
                Some(Files { root: self.root.clone(), from: tree, to: tree, index: None });
            edit.commit(request)?;
        }
        self.ws.set_memo(self.ticket, &Memo::default())
    }

    /// Commits all that has changed as `phase`, or else folds it into the last commit. What git's
    /// hooks print goes to `log`.
    pub fn commit(&self, phase: Option<PhaseId>, log: Option<File>) -> Result<()> {
        self.ws.repo.send_hook_output_to(log);
        let Some(phase) = phase else {
            return self
                .ws
                .amend_with(&AmendOptions { take: Take::All, ..AmendOptions::default() }, true)
                .map(drop);
        };
        let at: PhaseAt = self.ws.subject()?.locate(phase)?;
        let options = CommitOptions {
            phase: Some(at.to_string()),
            take: Take::All,
            ..CommitOptions::default()
        };
        self.ws.commit_phase(&options).map(drop)
    }
}

/// The marked commit or, if the ticket has been restacked since, what became of it.
fn marked_tip(stack: &Stack, index: usize, mark: Mark) -> Result<CommitId> {
    let cut = stack.require_branch(index)?;
    if cut.base == mark.span.base {
        return Ok(mark.span.tip);
    }
    let mut line =
        std::iter::once(cut.base).chain(stack.commits(index).iter().map(|commit| commit.id));
    line.nth(mark.commits)
        .ok_or_else(|| RefMove { branch: cut.branch.clone(), old: None, new: None }.overtaken())
}
