//! `stack commit-phase`: one commit for one phase, made as `git commit` would make it.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::events::ask_hooks;
use crate::engine::fired::Fired;
use crate::engine::staging::{StagedChanges, Take, require_in_scope, stage_changes, trailers};
use crate::engine::survey::{Stack, link_phase};
use crate::engine::view::{PhaseView, TicketView};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, CommitHooks, Draft, RefMove, Repo, TreeId};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::one_line;
use crate::model::{Branch, CommitId, Cut, Link, Phase, PhaseAt, PlanStatus, TaskStatus, Veto};
use crate::txn::{Files, Taken};

#[derive(Debug, Default)]
pub(crate) struct CommitOptions {
    pub phase: Option<String>,
    pub message: Option<String>,
    pub edit: bool,
    pub take: Take,
    /// A hand-made commit to record, in place of making one.
    pub adopt: Option<String>,
    pub no_verify: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Committed {
    /// `None` in a dry run that would make a commit.
    pub commit: Option<CommitId>,
    pub adopted: bool,
    pub files_changed: usize,
    /// The files that are new, where `stack` chose what to take.
    pub new_files: Vec<String>,
    pub phase: PhaseView,
    pub ticket: TicketView,
}

pub(crate) fn commit_phase(ws: &Workspace, options: &CommitOptions) -> Result<Committed> {
    ws.require_no_conflict_here()?;
    let worktree = ws.repo.worktree()?;
    worktree.require_idle()?;
    let stack = ws.stack()?;
    let at = stack.phase(options.phase.as_deref())?;
    let cut = committable(&stack, at)?.clone();
    if let Some(phase) =
        stack.plan.tickets[at.ticket].open_phases().next().filter(|&first| first < at.phase)
    {
        ws.warn(format!(
            "{} comes before it in the plan, and is not committed",
            stack.plan.phase_label(PhaseAt { phase, ..at })
        ));
    }
    let verify = !options.no_verify;
    if verify {
        ask_hooks(ws, Veto::CommitPhase, &stack, at.ticket, Some(at.phase))?;
    }
    if let Some(revision) = &options.adopt {
        return record_adoption(
            ws,
            &stack,
            at,
            unowned_commit(&ws.repo, &stack, at, revision)?,
            options,
        );
    }
    let mut staged = stage_changes(ws, &worktree, &options.take)?;
    if staged.is_empty() {
        let commit = stack.adoptable(at.ticket).filter(|_| !matches!(options.take, Take::Paths(_)));
        return record_adoption(
            ws,
            &stack,
            at,
            commit.ok_or_else(|| empty_phase(&stack, at))?,
            options,
        );
    }
    ws.repo.author()?;
    let in_scope = |staged: &StagedChanges| match verify {
        true => require_in_scope(&ws.repo, &stack.plan, at.ticket, staged.base, staged.tree),
        false => Ok(()),
    };
    in_scope(&staged)?;
    if ws.dry_run {
        return committed(&ws.repo, &stack, at, None, [staged.base, staged.tree], staged.swept);
    }
    staged.pre_commit(ws, verify)?;
    if staged.is_empty() {
        return Err(empty_phase(&stack, at));
    }
    in_scope(&staged)?;

    let phase = stack.plan.phase(at);
    let draft = options.message.clone().unwrap_or_else(|| default_message(phase));
    let hooks = staged.hooks(ws, verify, options.edit);
    let message = hooks.message(draft.as_bytes(), &trailers(&ws.repo, [phase.id])?)?;
    let id = ws.repo.write_commit(&Draft {
        tree: staged.tree,
        parent: cut.tip,
        replaces: None,
        message: Some(&message),
    })?;

    let (mut edit, at) = edit_phase_again(ws, &stack, at)?;
    record(&mut edit, at, &ws.repo.commit(id)?);
    edit.plan().tickets[at.ticket].cut = Some(Cut { tip: id, ..cut.clone() });
    let mut request = edit.request(format!("commit {}", edit.stack.plan.phase_label(at)));
    request.change.refs.push(RefMove {
        branch: cut.branch.clone(),
        old: Some(cut.tip),
        new: Some(id),
    });
    request.change.taken = Some(Taken { branch: cut.branch, tree: staged.tree });
    request.files = Some(Files {
        root: worktree.root.clone(),
        from: staged.tree,
        to: staged.tree,
        index: None,
    });
    let hooks = CommitHooks { index: worktree.index(), ..hooks };
    let stack = staged.stage_for(ws, || edit.commit_then(request, |_| hooks.post_commit()))?;
    committed(&ws.repo, &stack, at, Some(id), [staged.base, staged.tree], staged.swept)
}

/// Takes the lock and finds the phase again: hooks and editors ran without it.
fn edit_phase_again<'a>(
    ws: &'a Workspace,
    before: &Stack,
    at: PhaseAt,
) -> Result<(Edit<'a>, PhaseAt)> {
    let edit = Edit::begin(ws)?;
    let at = edit.stack.plan.locate(before.plan.phase(at).id)?;
    let cut = committable(&edit.stack, at)?;
    if before.plan.tickets.iter().all(|ticket| ticket.live() != Some(cut)) {
        return Err(RefMove { branch: cut.branch.clone(), old: None, new: None }.overtaken());
    }
    Ok((edit, at))
}

fn unowned_commit<'a>(
    repo: &Repo,
    stack: &'a Stack,
    at: PhaseAt,
    revision: &str,
) -> Result<&'a Commit> {
    let id = repo.resolve(revision)?;
    stack.unowned(at.ticket).find(|commit| Some(commit.id) == id).ok_or_else(|| {
        Error::new(
            Code::NotFound,
            format!(
                "`{revision}` is not a commit of {} that no phase owns",
                stack.plan.label(at.ticket)
            ),
            hint!("{} lists the commits that can be adopted", Command::Status),
        )
    })
}

/// Records a hand-made commit as the phase's, without rewriting it.
fn record_adoption(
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
        let reword = Command::Amend.arg(at).option(Flag::Message, "MESSAGE");
        ws.warn(hint!("an adopted commit keeps its message; {} changes it", reword));
    }
    let (mut edit, at) = edit_phase_again(ws, stack, at)?;
    record(&mut edit, at, commit);
    let request =
        edit.request(format!("adopt {} as {}", commit.id.short(), edit.stack.plan.phase_label(at)));
    let stack = edit.commit(request)?;
    Ok(Committed {
        adopted: true,
        ..committed(&ws.repo, &stack, at, Some(commit.id), trees, false)?
    })
}

fn committed(
    repo: &Repo,
    stack: &Stack,
    at: PhaseAt,
    commit: Option<CommitId>,
    [old, new]: [TreeId; 2],
    swept: bool,
) -> Result<Committed> {
    let changes = repo.changes(old, new)?;
    let added = changes.iter().filter(|change| swept && change.is_addition());
    Ok(Committed {
        commit,
        adopted: false,
        files_changed: changes.len(),
        new_files: added.map(|change| change.path.display().to_string()).collect(),
        phase: PhaseView::of(at.phase, stack.plan.phase(at)),
        ticket: TicketView::of(stack, at.ticket),
    })
}

/// The branch that the phase's commit goes on, if it may be committed here and now.
fn committable(stack: &Stack, at: PhaseAt) -> Result<&Cut> {
    let plan = &stack.plan;
    if plan.status == PlanStatus::Abandoned {
        plan.require_open()?;
    }
    let cut = stack.require_branch(at.ticket)?;
    plan.require_active(at)?;
    if let Some(id) = plan.phase(at).commit() {
        return Err(Error::new(
            Code::AlreadyCommitted,
            format!("{} is committed already, as {}", plan.phase_label(at), id.short()),
            hint!("{} adds more changes to it", Command::Amend.arg(at)),
        ));
    }
    if stack.head.as_ref() != Some(&cut.branch) {
        let (code, here) = match stack.head.as_ref().map(Branch::to_string) {
            Some(branch) => (Code::WrongBranch, format!("{branch} is checked out")),
            None => (Code::DetachedHead, "HEAD is detached".into()),
        };
        return Err(Error::new(
            code,
            format!("{} belongs on {}, but {here}", plan.phase_label(at), cut.branch),
            hint!("{} goes there with your changes", Command::Switch.arg(at.ticket + 1)),
        ));
    }
    plan.require_approved(at.ticket)?;
    plan.held_tasks(at).next().map_or(Ok(()), |task| plan.require_task_approved(task))?;
    Ok(cut)
}

fn record(edit: &mut Edit, at: PhaseAt, commit: &Commit) {
    let phase = edit.plan().phase_mut(at);
    link_phase(phase, commit, Link::Own);
    for task in phase.tasks.iter_mut().filter(|task| task.is_open()) {
        task.status = TaskStatus::Done;
    }
    edit.fired.push(Fired::phase_committed(&edit.stack.plan, at));
}

fn default_message(phase: &Phase) -> String {
    let tasks = phase
        .active_tasks()
        .map(|(_, task)| format!("{}- {}\n", "  ".repeat(task.depth.into()), one_line(&task.text)));
    format!("{}\n\n{}", one_line(&phase.name), tasks.collect::<String>())
}

fn empty_phase(stack: &Stack, at: PhaseAt) -> Error {
    Error::new(
        Code::NothingToCommit,
        format!("there is nothing to commit for {}", stack.plan.phase_label(at)),
        hint!("make its changes first; if it needs none, run {}", Command::PhaseDrop.arg(at)),
    )
}
