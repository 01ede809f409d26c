//! A ticket's own worktree during a run: finding, making and removing it.

mod set_up;
mod worker_commits;

use std::fs;
use std::path::{Path, PathBuf};

use super::Run;
use super::context::stack_at;
use super::dependency_base::dependency_base;
use crate::agents::call::hide_tokens_for;
use crate::agents::checkout::prepare;
use crate::commands::start::{StartOptions, start_on};
use crate::engine::Workspace;
use crate::engine::checkout::{after_checkout, require_nothing_left_behind};
use crate::engine::edit::Edit;
use crate::engine::run_state::{TicketRecord, worktrees_folder};
use crate::error::{Code, Error, IoContext, Result};
use crate::git::{Head, Worktree, require_not_checked_out};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::TicketId;
use crate::team::share::claim_ticket;
use crate::txn::WorktreeMove;

const IGNORE_FILE: &str = ".gitignore";

/// The worktree, and the workspace as seen from it.
pub(super) struct TicketWorktree {
    pub ws: Workspace,
    pub root: PathBuf,
    ticket: TicketId,
}

/// The ticket's worktree, if an earlier run left it.
pub(super) fn find_worktree(ws: &Workspace, ticket: TicketId) -> Result<Option<PathBuf>> {
    let (stack, index) = stack_at(ws, ticket)?;
    let branch = stack.plan.tickets[index].branch();
    let folder = worktrees_folder(&ws.repo, &stack.plan)?;
    // Match by its branch if the ticket was renamed, and by its name if it left the branch.
    let named = folder.join(&*stack.plan.tickets[index].slug);
    let _lock = ws.lock()?;
    let holds = |it: &Worktree| branch.is_some_and(|branch| it.holds(branch));
    let is_ours = |it: &Worktree| it.root.starts_with(&folder) && (holds(it) || it.root == named);
    Ok(ws.repo.worktrees()?.into_iter().filter(is_ours).max_by_key(holds).map(|it| it.root))
}

/// Starts the ticket in a worktree of its own, or resumes it where it was left.
pub(super) fn open_worktree(
    ws: &Workspace,
    run: &Run,
    ticket: TicketId,
    finished: &[TicketId],
) -> Result<TicketWorktree> {
    let (stack, index) = stack_at(ws, ticket)?;
    let slug = &stack.plan.tickets[index].slug;
    let kept = find_worktree(ws, ticket)?;
    let folder = worktrees_folder(&ws.repo, &stack.plan)?;
    let root = kept.clone().unwrap_or(folder.join(&**slug));
    ignore_folder(ws, &folder)?;
    match kept {
        Some(_) => require_intact(ws, &root)?,
        None => TicketRecord { setting_up: true, ..TicketRecord::read(ws, ticket)? }
            .write(ws, ticket)?,
    }
    if stack.plan.tickets[index].tracked.is_none() {
        // Undoing a run leaves the worktree, with the work in it, and no branch.
        let there = kept.as_ref().map(|_| ws.in_worktree(&root)).transpose()?;
        let worktree = there.is_none().then(|| root.clone());
        let options =
            StartOptions { ticket: Some(slug.to_string()), worktree, base: None, force: true };
        let base = dependency_base(&ws.repo, &stack, index, finished)?;
        start_on(there.as_ref().unwrap_or(ws), &options, Some(base))?;
        there.iter().for_each(|there| ws.add_side_effects(there.take_side_effects()));
    } else {
        claim_ticket(ws, ticket)?;
        if kept.is_none() {
            add_worktree(ws, ticket, &root)?;
        }
    }
    let worktree = TicketWorktree { ws: ws.in_worktree(&root)?, root, ticket };
    worktree.attach()?;
    hide_tokens_for(&worktree.ws, &run.worker);
    if TicketRecord::read(ws, ticket)?.setting_up {
        prepare(ws, &worktree.root, &run.limits)?;
        worktree.record_set_up()?;
    }
    worktree.reconcile(run, finished)?;
    Ok(worktree)
}

impl TicketWorktree {
    /// Returns to the ticket's branch, if the user has detached HEAD here to work on it elsewhere.
    fn attach(&self) -> Result<()> {
        let (repo, (stack, index)) = (&self.ws.repo, stack_at(&self.ws, self.ticket)?);
        let (_lock, here) = (self.ws.lock()?, repo.worktree()?);
        let Head::Detached(head) = here.head else { return Ok(()) };
        let branch = &stack.require_branch(index)?.branch;
        // The branch may have been rebased since.
        let loses_nothing = require_nothing_left_behind(repo, &here.head).is_ok()
            || repo.has_been_at(branch, head)?;
        if loses_nothing && here.require_idle().is_ok() {
            require_not_checked_out(&Head::Branch(branch.clone()), &repo.worktrees()?)?;
            repo.switch(&here, branch, false)?;
        }
        Ok(())
    }
}

/// With `stack.runDir` inside the work tree, a commit there must not take the run's files.
fn ignore_folder(ws: &Workspace, folder: &Path) -> Result<()> {
    if !ws.repo.worktrees()?.iter().any(|it| folder.starts_with(&it.root)) {
        return Ok(());
    }
    fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(IGNORE_FILE), "*\n")).at(folder)
}

/// Fails if the worktree at `root` has been deleted, or its `.git` no longer leads to the repository.
pub(super) fn require_intact(ws: &Workspace, root: &Path) -> Result<()> {
    let (what, hint) = match ws.repo.worktree_at(root)?.filter(|_| root.exists()) {
        Some(worktree) if worktree.is_intact() => return Ok(()),
        Some(_) => (
            "has had its .git deleted or replaced",
            hint!("{} links it again, and keeps its files", Command::Doctor.flag(Flag::Fix)),
        ),
        None => ("has been deleted", "see in the log why the worker did that".into()),
    };
    Err(Error::new(Code::WorkerFailed, format!("the worktree {} {what}", root.display()), hint))
}

fn add_worktree(ws: &Workspace, ticket: TicketId, root: &Path) -> Result<()> {
    let edit = Edit::begin(ws)?;
    let index = edit.stack.plan.require_ticket(ticket)?;
    let live = edit.stack.require_branch(index)?.clone();
    require_not_checked_out(&Head::Branch(live.branch.clone()), &ws.repo.worktrees()?)?;
    if !root.exists() {
        // git still lists a worktree whose folder was deleted by hand.
        let _ = ws.repo.remove_worktree(root, true);
    }
    let mut request = edit.request(format!("add a worktree for {}", edit.stack.plan.label(index)));
    request.change.worktree =
        Some(WorktreeMove { root: root.into(), branch: live.branch, add: true });
    edit.commit_then(request, |_| after_checkout(ws, root, None, live.tip)).map(drop)
}

/// Removes the ticket's worktree, unless it holds anything uncommitted. Returns it if it stays.
pub(super) fn remove_worktree(ws: &Workspace, ticket: TicketId) -> Result<Option<PathBuf>> {
    let Some(root) = find_worktree(ws, ticket)? else { return Ok(None) };
    let worktree = TicketWorktree { ws: ws.in_worktree(&root)?, root: root.clone(), ticket };
    let is_unprepared = TicketRecord::read(ws, ticket)?.setting_up;
    if require_intact(ws, &root).is_err() || is_unprepared || !worktree.remove_set_up()? {
        return Ok(Some(root));
    }
    let edit = Edit::begin(ws)?;
    let index = edit.stack.plan.require_ticket(ticket)?;
    let branch = edit.stack.require_branch(index)?.branch.clone();
    if ws.repo.worktree_at(&root)?.is_none_or(|it| it.head.branch() != Some(&branch)) {
        return Ok(Some(root));
    }
    let mut request =
        edit.request(format!("remove the worktree of {}", edit.stack.plan.label(index)));
    request.change.worktree = Some(WorktreeMove { root: root.clone(), branch, add: false });
    if let Err(error) = edit.commit(request) {
        ws.warn(format!("{} stays: {error}", root.display()));
        return Ok(Some(root));
    }
    Ok(None)
}

/// Removes the folders that held the plan's worktrees, if they are empty.
pub(super) fn remove_empty_folders(ws: &Workspace) -> Result<()> {
    let folder = worktrees_folder(&ws.repo, &ws.current_plan()?)?;
    if folder.read_dir().is_ok_and(|entries| entries.count() == 1) {
        let _ = fs::remove_file(folder.join(IGNORE_FILE));
    }
    let own = if ws.repo.config()?.get("stack.runDir").is_some() { 1 } else { 2 };
    let _ = folder.ancestors().take(own).try_for_each(fs::remove_dir);
    Ok(())
}
