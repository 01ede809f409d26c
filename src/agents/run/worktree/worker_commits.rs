//! How what a worker leaves in its worktree becomes commits.

use std::fs::File;
use std::path::PathBuf;

use super::TicketWorktree;
use crate::agents::run::context::stack_at;
use crate::agents::run::dependency_base::{dependency_base, lacks_a_dependency};
use crate::agents::run::record::{
    BranchBeforeWorker, TicketRecord, set_ticket_record, ticket_record,
};
use crate::commands::amend::{AmendOptions, amend_with};
use crate::commands::commit_phase::{CommitOptions, commit_phase};
use crate::engine::edit::Edit;
use crate::engine::rewrite::{RewriteOptions, rewrite};
use crate::engine::staging::Take;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::RefMove;
use crate::model::{CommitId, Link, PhaseAt, PhaseId, TicketId};
use crate::txn::Files;

impl TicketWorktree {
    /// Sets right what has happened since a run was last here.
    pub fn take_up(&self, finished: &[TicketId]) -> Result<()> {
        let ws = &self.ws;
        let ((stack, index), memo) = (stack_at(ws, self.ticket)?, ticket_record(ws, self.ticket)?);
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
                false => set_ticket_record(ws, self.ticket, &TicketRecord { mark: None, ..memo })?,
            }
        }
        if lacks_a_dependency(&ws.repo, &stack, index)? { self.cut_again(finished) } else { Ok(()) }
    }

    /// Puts the ticket on its dependencies as they are now.
    pub fn cut_again(&self, finished: &[TicketId]) -> Result<()> {
        let edit = Edit::begin_rewrite(&self.ws)?;
        let index = edit.stack.plan.require_ticket(self.ticket)?;
        let options = RewriteOptions {
            summary: format!("put {} on what it depends on", edit.stack.plan.label(index)),
            retarget: vec![index],
            only: Some(index),
            onto: Some(dependency_base(&self.ws.repo, &edit.stack, index, finished)?),
            ..RewriteOptions::default()
        };
        rewrite(&self.ws, edit, options).map(drop)
    }

    pub fn has_changes(&self) -> Result<bool> {
        Ok(!self.ws.repo.dirty_paths(&self.root)?.is_empty())
    }

    /// git would commit a repository inside the worktree as a bare commit id, without its files.
    fn require_no_inner_repository(&self) -> Result<()> {
        let repo = &self.ws.repo;
        let (changed, head) = (repo.dirty_paths(&self.root)?, repo.head_tree(&repo.head()?)?);
        for path in changed.iter().filter(|path| self.root.join(path).join(".git").exists()) {
            if !repo.tree_has(head, &path.components().collect::<PathBuf>())?
                && !changed.contains(&".gitmodules".into())
            {
                return Err(Error::new(
                    Code::DirtyWorktree,
                    format!(
                        "{} is a git repository of its own, so its files would not be committed",
                        path.display()
                    ),
                    "delete its `.git`, or add it as a submodule",
                ));
            }
        }
        Ok(())
    }

    /// Notes where the branch is before a worker gets at it.
    pub fn mark(&self) -> Result<()> {
        let (stack, index) = stack_at(&self.ws, self.ticket)?;
        let now = BranchBeforeWorker {
            span: stack.require_branch(index)?.span(),
            commits: stack.commits(index).len(),
        };
        let mark = ticket_record(&self.ws, self.ticket)?.mark.or(Some(now));
        set_ticket_record(&self.ws, self.ticket, &TicketRecord { mark, approved: false })
    }

    /// Turns any commits that the worker made back into changes, so that all it did is checked
    /// and becomes one commit. The history keeps them for undo.
    pub fn unwind(&self) -> Result<()> {
        let Some(mark) = ticket_record(&self.ws, self.ticket)?.mark else {
            return Ok(());
        };
        let mut edit = Edit::begin(&self.ws)?;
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
            edit.stack.reload_ticket(&self.ws.repo, index, Some(before), true)?;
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
        set_ticket_record(&self.ws, self.ticket, &TicketRecord::default())
    }

    /// Commits all that has changed as `phase`, or else folds it into the last commit. What git's
    /// hooks print goes to `log`.
    pub fn commit(&self, phase: Option<PhaseId>, log: Option<File>) -> Result<()> {
        self.require_no_inner_repository()?;
        self.ws.repo.send_hook_output_to(log);
        let Some(phase) = phase else {
            return amend_with(
                &self.ws,
                &AmendOptions { take: Take::All, ..AmendOptions::default() },
                true,
            )
            .map(drop);
        };
        let at: PhaseAt = self.ws.current_plan()?.locate(phase)?;
        let options = CommitOptions {
            phase: Some(at.to_string()),
            take: Take::All,
            ..CommitOptions::default()
        };
        commit_phase(&self.ws, &options).map(drop)
    }
}

/// The marked commit or, if the ticket has been restacked since, what became of it.
fn marked_tip(stack: &Stack, index: usize, mark: BranchBeforeWorker) -> Result<CommitId> {
    let cut = stack.require_branch(index)?;
    if cut.base == mark.span.base {
        return Ok(mark.span.tip);
    }
    let mut line =
        std::iter::once(cut.base).chain(stack.commits(index).iter().map(|commit| commit.id));
    line.nth(mark.commits)
        .ok_or_else(|| RefMove { branch: cut.branch.clone(), old: None, new: None }.overtaken())
}
