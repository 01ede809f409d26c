//! `stack commit-phase`: one commit for one phase, made as `git commit` would make it.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::events::run_pre_hooks;
use crate::engine::fired::FiredEvent;
use crate::engine::report::Report;
use crate::engine::staging::{StagedChanges, Take, require_in_scope, stage_changes, trailers};
use crate::engine::survey::{Stack, link_phase};
use crate::engine::view::{PhaseView, TicketView};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, CommitHooks, FileChange, NewCommit, RefMove, Repo, TreeId, head_moved};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::one_line;
use crate::model::{
    CommitId, Link, Phase, PhaseAt, Plan, PlanStatus, PreHook, TaskStatus, TrackedBranch,
};
use crate::txn::{CommittedChanges, FileMove};

#[derive(Clone, Debug, Default)]
pub(crate) struct CommitOptions {
    pub phase: Option<String>,
    pub message: Option<String>,
    pub edit: bool,
    pub take: Take,
    /// An existing commit to record, instead of making one.
    pub adopt: Option<String>,
    pub no_verify: bool,
    pub allow_empty: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Committed {
    /// `None` in a dry run that would make a commit.
    pub commit: Option<CommitId>,
    pub adopted: bool,
    pub files_changed: usize,
    /// The added files, if `stack` chose what to stage.
    pub new_files: Vec<String>,
    pub phase: PhaseView,
    pub ticket: TicketView,
    /// What `stack commit` restacked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restack: Option<Report>,
}

pub(crate) fn commit_phase(ws: &Workspace, options: &CommitOptions) -> Result<Committed> {
    ws.repo.prefetch_config();
    ws.require_no_conflict_here()?;
    let worktree = ws.repo.worktree()?;
    worktree.require_idle()?;
    let (repo, stack) = (&ws.repo, ws.stack_here()?);
    let at = stack.phase(options.phase.as_deref())?;
    let tracked = require_committable(&stack, at)?.clone();
    if worktree.head.branch() != Some(&tracked.branch) {
        return Err(head_moved(&worktree.root));
    }
    let first_open = stack.plan.tickets[at.ticket].open_phases().next();
    if let Some(phase) = first_open.filter(|&first| first < at.phase) {
        let label = stack.plan.phase_label(PhaseAt { phase, ..at });
        ws.warn(format!("{label} comes before it in the plan, and is not committed"));
    }
    let verify = !options.no_verify;
    if verify {
        run_pre_hooks(ws, PreHook::CommitPhase, &stack, at.ticket, Some(at.phase))?;
    }
    if let Some(revision) = &options.adopt {
        return adopt_commit(ws, &stack, at, find_unowned(repo, &stack, at, revision)?, options);
    }
    repo.prefetch_identity(true);
    let mut staged = stage_changes(ws, &worktree, tracked.tip, &options.take)?;
    if staged.is_empty() && !options.allow_empty {
        let commit = stack.adoptable(at.ticket).filter(|_| !matches!(options.take, Take::Paths(_)));
        let commit = commit.ok_or_else(|| nothing_to_commit(&stack, at))?;
        return adopt_commit(ws, &stack, at, commit, options);
    }
    let draft = options.message.clone().unwrap_or_else(|| default_message(stack.plan.phase(at)));
    let id = write_commit(
        ws,
        &mut staged,
        &stack.plan,
        at,
        tracked.tip,
        (&draft, options.edit),
        verify,
    )?;
    let id = id.ok_or_else(|| nothing_to_commit(&stack, at))?;
    let (tree, parent) = (staged.tree, tracked.tip);
    if ws.dry_run {
        return staged.stage_for(ws, || {
            committed(repo, &stack, at, None, [staged.base, tree], staged.staged_by_us)
        });
    }

    let (mut edit, at) = record_commit(ws, &stack, at, &repo.commit(id)?)?;
    let branch = tracked.branch.clone();
    edit.plan().tickets[at.ticket].tracked = Some(TrackedBranch { tip: id, ..tracked });
    let mut request = edit.request(format!("commit {}", edit.stack.plan.phase_label(at)));
    request.change.refs.push(RefMove { branch: branch.clone(), old: Some(parent), new: Some(id) });
    request.change.taken = Some(CommittedChanges { branch, tree, tip: Some(parent) });
    request.files =
        Some(FileMove { root: worktree.root.clone(), from: tree, to: tree, index: None });
    let hooks = CommitHooks { index: worktree.index(), ..staged.hooks(ws, verify, options.edit) };
    let stack = staged.stage_for(ws, || edit.commit_then(request, |_| hooks.post_commit()))?;
    committed(&ws.repo, &stack, at, Some(id), [staged.base, staged.tree], staged.staged_by_us)
}

/// Runs git's hooks, and the editor if `edit`, and writes the phase's commit. `None` if a hook left
/// nothing to commit. A dry run only checks the write scope.
pub(super) fn write_commit(
    ws: &Workspace,
    staged: &mut StagedChanges,
    plan: &Plan,
    at: PhaseAt,
    parent: CommitId,
    (draft, edit): (&str, bool),
    verify: bool,
) -> Result<Option<CommitId>> {
    let repo = &ws.repo;
    repo.author()?;
    let in_scope = |staged: &StagedChanges| match verify {
        true => require_in_scope(repo, plan, at.ticket, staged.base, staged.tree),
        false => Ok(()),
    };
    in_scope(staged)?;
    if ws.dry_run {
        return repo.scratch_commit(staged.tree, &[parent], &plan.phase(at).name).map(Some);
    }
    let was_empty = staged.is_empty();
    if staged.pre_commit(ws, verify)? {
        in_scope(staged)?;
    }
    if staged.is_empty() && !was_empty {
        return Ok(None);
    }
    let trailers = trailers(repo, [plan.phase(at).id])?;
    let message = staged.hooks(ws, verify, edit).message(draft.as_bytes(), &trailers)?;
    repo.write_commit(&NewCommit {
        tree: staged.tree,
        parent,
        other_parents: &[],
        replaces: None,
        message: Some(&message),
    })
    .map(Some)
}

/// Checks that the phase can be committed here and now, and returns its branch.
fn require_committable(stack: &Stack, at: PhaseAt) -> Result<&TrackedBranch> {
    let (plan, label) = (&stack.plan, stack.plan.phase_label(at));
    if plan.status == PlanStatus::Abandoned {
        plan.require_open()?;
    }
    let tracked = stack.require_branch(at.ticket)?;
    plan.require_unfrozen(at.ticket)?;
    plan.require_active(at)?;
    if let Some(id) = plan.phase(at).commit() {
        let message = format!("{label} is committed already, as {}", id.short());
        let hint = hint!("{} adds more changes to it", Command::Amend.arg(at));
        return Err(Error::new(Code::AlreadyCommitted, message, hint));
    }
    if stack.head.as_ref() != Some(&tracked.branch) {
        let (code, here) = match &stack.head {
            Some(branch) => (Code::WrongBranch, format!("{branch} is checked out")),
            None => (Code::DetachedHead, "HEAD is detached".into()),
        };
        let message = format!("{label} belongs on {}, but {here}", tracked.branch);
        let hint = hint!("{} goes there with your changes", Command::Switch.arg(at.ticket + 1));
        return Err(Error::new(code, message, hint));
    }
    plan.require_approved(at.ticket)?;
    plan.held_tasks(at).next().map_or(Ok(()), |task| plan.require_task_approved(task))?;
    Ok(tracked)
}

/// Finds `revision` among the ticket's commits that are in no phase.
fn find_unowned<'a>(
    repo: &Repo,
    stack: &'a Stack,
    at: PhaseAt,
    revision: &str,
) -> Result<&'a Commit> {
    let (id, label) = (repo.resolve(revision)?, stack.plan.label(at.ticket));
    stack.unowned(at.ticket).find(|commit| Some(commit.id) == id).ok_or_else(|| {
        let message = format!("`{revision}` is not a commit of {label}, or is in a phase already");
        let hint = hint!("{} lists the commits that can be adopted", Command::Status);
        Error::new(Code::NotFound, message, hint)
    })
}

/// Records an existing commit as the phase's, without rewriting it.
fn adopt_commit(
    ws: &Workspace,
    stack: &Stack,
    at: PhaseAt,
    commit: &Commit,
    options: &CommitOptions,
) -> Result<Committed> {
    let trees = [ws.repo.tree_before(commit)?, commit.tree];
    if !options.no_verify {
        require_in_scope(&ws.repo, &stack.plan, at.ticket, trees[0], trees[1])?;
    }
    if options.message.is_some() || options.edit {
        let reword = Command::Reword.arg(at).option(Flag::Message, "MESSAGE");
        ws.warn(hint!("an adopted commit keeps its message; {} changes it", reword));
    }
    let (edit, at) = record_commit(ws, stack, at, commit)?;
    let label = edit.stack.plan.phase_label(at);
    let request = edit.request(format!("adopt {} as {label}", commit.id.short()));
    let done = committed(&ws.repo, &edit.commit(request)?, at, Some(commit.id), trees, false)?;
    Ok(Committed { adopted: true, ..done })
}

fn nothing_to_commit(stack: &Stack, at: PhaseAt) -> Error {
    let message = format!("there is nothing to commit for {}", stack.plan.phase_label(at));
    let hint =
        hint!("make its changes first; if it needs none, run {}", Command::PhaseDrop.arg(at));
    Error::new(Code::NothingToCommit, message, hint)
}

pub(crate) fn default_message(phase: &Phase) -> String {
    let tasks = phase
        .active_tasks()
        .map(|(_, task)| format!("{}- {}\n", "  ".repeat(task.depth.into()), one_line(&task.text)));
    format!("{}\n\n{}", one_line(&phase.name), tasks.collect::<String>())
}

/// Begins the edit that gives `commit` to the phase. Hooks and editors ran without the lock, so
/// the phase is found and checked again.
fn record_commit<'a>(
    ws: &'a Workspace,
    before: &Stack,
    at: PhaseAt,
    commit: &Commit,
) -> Result<(Edit<'a>, PhaseAt)> {
    let mut edit = Edit::begin(ws)?;
    let at = edit.stack.plan.locate(before.plan.phase(at).id)?;
    let tracked = require_committable(&edit.stack, at)?;
    if before.plan.tickets.iter().all(|ticket| ticket.live() != Some(tracked)) {
        return Err(RefMove { branch: tracked.branch.clone(), old: None, new: None }.moved_error());
    }
    mark_committed(&mut edit, at, commit);
    Ok((edit, at))
}

/// Gives `commit` to the phase, and ticks its tasks.
pub(super) fn mark_committed(edit: &mut Edit, at: PhaseAt, commit: &Commit) {
    let phase = edit.plan().phase_mut(at);
    link_phase(phase, commit, Link::Own);
    for task in phase.tasks.iter_mut().filter(|task| task.is_open()) {
        task.status = TaskStatus::Done;
    }
    edit.fired.push(FiredEvent::phase_committed(&edit.stack.plan, at));
}

/// The added files, if `stack` chose what to stage.
pub(super) fn new_files(changes: &[FileChange], staged_by_us: bool) -> Vec<String> {
    let added = changes.iter().filter(|change| staged_by_us && change.is_addition());
    added.map(|change| change.path.display().to_string()).collect()
}

pub(super) fn committed(
    repo: &Repo,
    stack: &Stack,
    at: PhaseAt,
    commit: Option<CommitId>,
    [old, new]: [TreeId; 2],
    staged_by_us: bool,
) -> Result<Committed> {
    let changes = repo.changes(old, new)?;
    Ok(Committed {
        restack: None,
        commit,
        adopted: false,
        files_changed: changes.len(),
        new_files: new_files(&changes, staged_by_us),
        phase: PhaseView::of(at.phase, stack.plan.phase(at)),
        ticket: TicketView::of(stack, at.ticket),
    })
}
