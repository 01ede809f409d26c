//! Turns a worker's changes into commits.

use std::fs::File;
use std::path::PathBuf;

use super::TicketWorktree;
use crate::agents::run::Run;
use crate::agents::run::context::stack_at;
use crate::agents::run::dependency_base::{dependency_base, lacks_a_dependency};
use crate::agents::run::prompt::Work;
use crate::commands::amend::{AmendOptions, amend_ticket};
use crate::commands::commit_phase::{CommitOptions, commit_phase};
use crate::engine::edit::Edit;
use crate::engine::rewrite::{RewriteOptions, rewrite};
use crate::engine::run_state::{BranchBeforeWorker, TicketRecord};
use crate::engine::staging::{Take, require_in_scope};
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, TreeId};
use crate::model::text::one_line;
use crate::model::{CommitId, Link, PhaseId, TaskId, TaskStatus, TicketId};
use crate::txn::FileMove;

impl TicketWorktree {
    /// Reconciles the worktree with commits made since the last run.
    pub fn reconcile(&self, run: &Run, finished: &[TicketId]) -> Result<()> {
        let ws = &self.ws;
        let (stack, index) = stack_at(ws, self.ticket)?;
        let record = TicketRecord::read(ws, self.ticket)?;
        if let Some(BranchBeforeWorker { span, .. }) = record.before_worker {
            // Newer commits are a killed worker's, unless a person rebased or committed a phase.
            let branch = stack.require_branch(index)?;
            let commits = stack.commits(index).iter();
            let mut newer = commits.skip_while(|commit| commit.parent() != Some(span.tip));
            let is_workers = branch.base == span.base
                && ws.repo.is_ancestor(span.tip, branch.tip)?
                && newer.all(|commit| stack.unowned(index).any(|free| free.id == commit.id));
            match is_workers {
                true if stack.current() != Some(index) => return Ok(()),
                true => self.uncommit()?,
                false => TicketRecord { before_worker: None, ..record }.write(ws, self.ticket)?,
            }
        }
        if lacks_a_dependency(&ws.repo, &stack, index)? {
            self.rebase_on_dependencies(run, finished)?;
        }
        Ok(())
    }

    /// Rebases the ticket on the current work of its dependencies.
    pub fn rebase_on_dependencies(&self, run: &Run, finished: &[TicketId]) -> Result<()> {
        let (ws, (stack, ticket)) = (&self.ws, stack_at(&self.ws, self.ticket)?);
        let onto = Some(dependency_base(&ws.repo, &stack, ticket, finished)?);
        let options = || RewriteOptions {
            summary: format!("put {} on what it depends on", stack.plan.label(ticket)),
            retarget: vec![ticket],
            only: Some(ticket),
            onto,
            ..RewriteOptions::default()
        };
        match rewrite(ws, Edit::begin_rewrite(ws)?, options()) {
            Err(error) if error.code == Code::Conflict => {
                run.resolve(ws, &stack.plan, ticket, options)?.then_some(()).ok_or(error)
            }
            rewritten => rewritten.map(drop),
        }
    }

    /// Records where the branch is before a worker starts.
    pub fn record_branch(&self) -> Result<()> {
        let (stack, index) = stack_at(&self.ws, self.ticket)?;
        let (span, commits) = (stack.require_branch(index)?.span(), stack.commits(index).len());
        let recorded = TicketRecord::read(&self.ws, self.ticket)?.before_worker;
        let before_worker = recorded.or(Some(BranchBeforeWorker { span, commits }));
        TicketRecord { before_worker, ..TicketRecord::default() }.write(&self.ws, self.ticket)
    }

    /// Turns any commits that the worker made back into changes, so that all it did is checked
    /// and becomes one commit. The history keeps them for undo.
    pub fn uncommit(&self) -> Result<()> {
        let Some(recorded) = TicketRecord::read(&self.ws, self.ticket)?.before_worker else {
            return Ok(());
        };
        let mut edit = Edit::begin(&self.ws)?;
        let index = edit.stack.plan.require_ticket(self.ticket)?;
        let live = edit.stack.require_branch(index)?.clone();
        self.ws.repo.worktree()?.require_idle()?;
        if edit.stack.head.as_ref() != Some(&live.branch) {
            let quoted = shell_words::quote(&live.branch);
            let message = format!("the worktree is no longer on {}", live.branch);
            let hint = format!("go back with `git switch {quoted}`, and bring the changes along");
            return Err(Error::new(Code::WrongBranch, message, hint));
        }
        let before = recorded_tip(&edit.stack, index, recorded)?;
        if before != live.tip {
            edit.stack.reload_ticket(&self.ws.repo, index, Some(before), true)?;
            for phase in &mut edit.plan().tickets[index].phases {
                phase.commit.take_if(|commit| commit.link == Link::Missing);
            }
            let label = edit.stack.plan.label(index);
            let mut request = edit.request(format!("take back a worker's commits on {label}"));
            let (old, new) = (Some(live.tip), Some(before));
            request.change.refs.push(RefMove { branch: live.branch, old, new });
            let tree = self.ws.repo.tree_of(live.tip)?;
            request.files =
                Some(FileMove { root: self.root.clone(), from: tree, to: tree, index: None });
            edit.commit(request)?;
        }
        TicketRecord::default().write(&self.ws, self.ticket)
    }

    /// Takes all that has changed as the result of `work`. What git's hooks print goes to `log`.
    pub fn accept(&self, work: Work, log: Option<File>) -> Result<()> {
        let (ws, set_up) = (&self.ws, self.set_up_tree()?);
        self.require_no_inner_repository(set_up)?;
        // The commit would leave out an edit that is mixed with the set-up's, and this refuses one.
        set_up.map(|_| self.snapshot()).transpose()?;
        let (take, plan) = (set_up.map_or(Take::All, Take::AllBut), ws.current_plan()?);
        ws.repo.send_hook_output_to(log);
        let at = work.phase().map(|id| plan.locate(id)).transpose()?;
        let phase = at.map(|at| at.to_string());
        match (work, at) {
            // A phase is one commit, so the changes wait in the worktree for its other tasks.
            (Work::Tasks(id, tasks), Some(at)) => {
                let changes = ws.repo.commit(self.snapshot()?)?;
                let before = ws.repo.tree_before(&changes)?;
                require_in_scope(&ws.repo, &plan, at.ticket, before, changes.tree)?;
                self.tick(id, tasks)
            }
            (_, Some(at)) if plan.phase(at).commit().is_none() => {
                commit_phase(ws, &CommitOptions { phase, take, ..CommitOptions::default() })
                    .map(drop)
            }
            _ => amend_ticket(ws, &AmendOptions { phase, take, ..AmendOptions::default() }, true)
                .map(drop),
        }
    }

    /// Ends a phase that needs no change. Its commit is empty, and has the reason.
    pub fn commit_nothing(&self, phase: PhaseId, reason: &str) -> Result<()> {
        let plan = self.ws.current_plan()?;
        let at = plan.locate(phase)?;
        if plan.phase(at).commit().is_some() {
            return self.tick(
                phase,
                &Vec::from_iter(plan.free_tasks(at).into_iter().map(|it| plan.task(it).id)),
            );
        }
        let message =
            format!("{}\n\nNo change was needed. {}", plan.phase(at).name, one_line(reason));
        let options = CommitOptions {
            phase: Some(at.to_string()),
            message: Some(message),
            take: self.set_up_tree()?.map_or(Take::All, Take::AllBut),
            allow_empty: true,
            ..CommitOptions::default()
        };
        commit_phase(&self.ws, &options).map(drop)
    }

    pub fn tick(&self, phase: PhaseId, tasks: &[TaskId]) -> Result<()> {
        let mut edit = Edit::begin(&self.ws)?;
        let at = edit.stack.plan.locate(phase)?;
        let own = edit.plan().phase_mut(at).tasks.iter_mut().filter(|it| tasks.contains(&it.id));
        own.for_each(|task| task.status = TaskStatus::Done);
        let request = edit.request(format!("tick tasks of {}", edit.stack.plan.phase_label(at)));
        edit.commit(request).map(drop)
    }

    /// git would commit a repository inside the worktree as a bare commit id, without its files.
    fn require_no_inner_repository(&self, set_up: Option<TreeId>) -> Result<()> {
        let repo = &self.ws.repo;
        let (changed, head) = (repo.dirty_paths(&self.root)?, repo.head_tree(&repo.head()?)?);
        for path in changed.iter().filter(|path| self.root.join(path).join(".git").exists()) {
            if !repo.tree_has(set_up.unwrap_or(head), &path.components().collect::<PathBuf>())?
                && !changed.contains(&".gitmodules".into())
            {
                let path = path.display();
                let message = format!(
                    "{path} is a git repository of its own, so its files would not be committed"
                );
                let hint = "delete its `.git`, or add it as a submodule";
                return Err(Error::new(Code::DirtyWorktree, message, hint));
            }
        }
        Ok(())
    }
}

/// The recorded tip or, if the ticket has been restacked since, its rewritten commit.
fn recorded_tip(stack: &Stack, index: usize, recorded: BranchBeforeWorker) -> Result<CommitId> {
    let live = stack.require_branch(index)?;
    if live.base == recorded.span.base {
        return Ok(recorded.span.tip);
    }
    let mut line =
        std::iter::once(live.base).chain(stack.commits(index).iter().map(|commit| commit.id));
    line.nth(recorded.commits)
        .ok_or_else(|| RefMove { branch: live.branch.clone(), old: None, new: None }.moved_error())
}
