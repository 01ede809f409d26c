//! `stack start`: creates a ticket's branch on its parent.

mod claimed;

use std::path::{Path, PathBuf};

use claimed::start_claimed;
use serde::Serialize;

use super::next::{Next, next_for};
use crate::engine::Workspace;
use crate::engine::branch_name::new_branch;
use crate::engine::checkout::{after_checkout, require_nothing_left_behind, warn_of_submodules};
use crate::engine::edit::Edit;
use crate::engine::events::run_pre_hooks;
use crate::engine::survey::Stack;
use crate::engine::trunk::{Trunk, no_such_base, resolve_base, trunk_with_merges};
use crate::engine::view::TicketView;
use crate::error::{Code, Error, IoContext, Result};
use crate::git::{Head, RefMove};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::text::count;
use crate::model::{Branch, CommitId, Move, Plan, PreHook, TrackedBranch, Transition};
use crate::team::share::uses_claims;
use crate::txn::{Switch, WorktreeMove};

#[derive(Clone, Debug, Default)]
pub(crate) struct StartOptions {
    pub ticket: Option<String>,
    pub worktree: Option<PathBuf>,
    pub base: Option<String>,
    /// Start although what it depends on is unfinished.
    pub force: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Started {
    pub ticket: TicketView,
    pub worktree: Option<String>,
    pub closed_decisions: Vec<String>,
    /// Computed here because surveying the stack again would take a tenth of the command's time.
    #[serde(skip)]
    pub next: Next,
}

/// One `stack start`, with its arguments resolved.
struct Start<'a> {
    ws: &'a Workspace,
    options: StartOptions,
    onto: Option<CommitId>,
    /// The root of the worktree to create.
    new_root: Option<PathBuf>,
}

pub(crate) fn start(ws: &Workspace, options: &StartOptions) -> Result<Started> {
    start_on(ws, options, None)
}

/// `onto` is a commit to create the branch on, instead of its parent's tip.
pub(crate) fn start_on(
    ws: &Workspace,
    options: &StartOptions,
    onto: Option<CommitId>,
) -> Result<Started> {
    ws.repo.prefetch_config();
    ws.require_no_conflict_here()?;
    let new_root = options.worktree.as_deref().map(|path| empty_folder(ws, path)).transpose()?;
    let start = Start { ws, options: options.clone(), onto, new_root };
    if uses_claims(ws)? { start_claimed(start) } else { create_branch(&start) }
}

fn create_branch(start: &Start) -> Result<Started> {
    let (ws, repo) = (start.ws, &start.ws.repo);
    if !ws.hooks().of(&PreHook::Start.to_string())?.is_empty()
        || !ws.store.trusted_hooks()?.is_empty()
    {
        let mut preview = ws.stack()?;
        let (index, tracked) = plan_start(start, &mut preview)?;
        preview.plan.tickets[index].tracked = Some(tracked);
        run_pre_hooks(ws, PreHook::Start, &preview, index, None)?;
    }

    let mut edit = Edit::begin(ws)?;
    let (index, tracked) = plan_start(start, &mut edit.stack)?;
    let mut request = edit.request(format!("start {}", edit.stack.plan.label(index)));
    let (branch, tip) = (tracked.branch.clone(), tracked.tip);
    request.change.refs.push(RefMove { branch: branch.clone(), old: None, new: Some(tip) });
    let (root, was) = if let Some(root) = &start.new_root {
        request.change.worktree = Some(WorktreeMove { root: root.clone(), branch, add: true });
        (root.clone(), None)
    } else {
        let here = repo.worktree()?;
        here.require_idle()?;
        require_nothing_left_behind(repo, &here.head)?;
        warn_of_leaving(ws, &edit.stack, tip)?;
        warn_of_submodules(ws, &here.root, repo.head_tree(&here.head)?, repo.tree_of(tip)?)?;
        let (was, after) = (repo.head_commit(&here.head)?, Head::Branch(branch));
        request.change.switch = Some(Switch { root: here.root.clone(), before: here.head, after });
        (here.root, was)
    };
    if edit.stack.plan.parent(index).is_none() {
        warn_of_unpushed(ws, &edit.stack, tracked.base)?;
    }
    edit.start(index, tracked)?;
    edit.stack.plan.check_parents()?;
    let mut stack = edit.commit_then(request, |_| after_checkout(ws, &root, was, tip))?;
    stack.head = repo.head()?.branch().cloned();
    Ok(Started {
        next: next_for(ws, &stack)?,
        ticket: TicketView::of(&stack, index),
        worktree: start.new_root.as_ref().map(|root| root.display().to_string()),
        closed_decisions: stack.plan.closed_decisions,
    })
}

/// Decides which ticket starts and where, recording the plan's base if this is its first.
fn plan_start(start: &Start, stack: &mut Stack) -> Result<(usize, TrackedBranch)> {
    let Start { ws, options, onto, .. } = start;
    stack.plan.require_open()?;
    let index = match &options.ticket {
        Some(selector) => stack.plan.find_ticket(selector)?,
        None => stack.plan.next_to_start().ok_or_else(|| nothing_to_start(&stack.plan))?,
    };
    require_startable(stack, index, options.force)?;
    if !options.force {
        require_dependencies_below(stack, index)?;
    }
    if let Some(base) = &options.base {
        stack.plan.set_base_ref(base)?;
    }
    let base = match (stack.plan.parent(index), stack.plan.base_branch.clone()) {
        (Some(parent), _) => stack.require_branch(parent)?.tip,
        (None, Some(trunk)) => trunk_with_merges(&ws.repo, &stack.plan, &stack.trunk.tips())?
            .ok_or_else(|| no_such_base(&trunk))?,
        (None, None) => {
            let (branch, commit) = resolve_base(&ws.repo, stack.plan.base_ref.as_deref())?;
            stack.trunk = Trunk::read(&ws.repo, Some(&branch))?;
            (stack.plan.base_branch, stack.plan.base_sha) = (Some(branch), Some(commit));
            commit
        }
    };
    let base = onto.unwrap_or(base);
    Ok((index, TrackedBranch { branch: new_branch(ws, &stack.plan, index)?, base, tip: base }))
}

/// The user may expect the new branch to be on the checked-out one, as with `git switch -c`.
fn warn_of_leaving(ws: &Workspace, stack: &Stack, base: CommitId) -> Result<()> {
    let is_unrelated =
        |it: &&Branch| stack.current().is_none() && stack.plan.base_branch.as_ref() != Some(it);
    if let Some(branch) = stack.head.as_ref().filter(is_unrelated)
        && let Some(tip) = ws.repo.tip(branch)?
        && let left @ 1.. =
            ws.repo.commits(&[&[base][..], &stack.trunk.tips()].concat(), tip)?.len()
    {
        let commits = count(left, "commit");
        ws.warn(hint!("leaving {branch}: the ticket is not based on it, and lacks its {commits}; {} goes back", Command::Undo));
    }
    Ok(())
}

/// Commits that only local trunk has would show up in the review as the ticket's.
pub(super) fn warn_of_unpushed(ws: &Workspace, stack: &Stack, base: CommitId) -> Result<()> {
    let (Some(trunk), Ok(remote)) = (&stack.plan.base_branch, ws.repo.config()?.remote()) else {
        return Ok(());
    };
    if let Some(pushed) = ws.repo.remote_tip(remote, trunk)? {
        if let unpushed @ 1.. = ws.repo.commits(&[pushed], base)?.len() {
            let commits = count(unpushed, "commit");
            let problem = format!("the stack is based on {commits} that {remote}/{trunk} lacks");
            ws.warn(format!("{problem}; unless you push {trunk}, they will show up in the review"));
        }
    } else {
        let problem =
            format!("{remote} is not known to have {trunk}, which the review will target");
        ws.warn(format!("{problem}; push it first"));
    }
    Ok(())
}

/// The absolute path of `folder`, which must be empty or not exist.
fn empty_folder(ws: &Workspace, folder: &Path) -> Result<PathBuf> {
    let wanted = ws.folder.join(folder);
    let existing = wanted.ancestors().find(|above| above.exists()).unwrap_or(&wanted);
    let rest = wanted.strip_prefix(existing).unwrap_or(Path::new(""));
    let root: PathBuf =
        existing.canonicalize().at(existing)?.components().chain(rest.components()).collect();
    if root.exists() && root.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        let message = format!("{} exists and is not an empty folder", root.display());
        let hint = hint!("give {} a new folder", Flag::Worktree);
        return Err(Error::new(Code::InvalidInput, message, hint));
    }
    Ok(root)
}

fn require_startable(stack: &Stack, index: usize, force: bool) -> Result<()> {
    let plan = &stack.plan;
    if plan.tickets[index].status.after(Move::Start) == Transition::Refused {
        return Err(plan.transition_error(index, Move::Start));
    }
    plan.require_approved(index)?;
    let Some(&blocker) = plan.blockers(index).first().filter(|_| !force) else {
        return Ok(());
    };
    let (code, state, first) = if plan.tickets[blocker].tracked.is_some() {
        let open = count(plan.tickets[blocker].open_phases().count(), "uncommitted phase");
        (Code::UncommittedPhases, format!("has {open}"), stack.how_to_finish(blocker))
    } else {
        let first = hint!("begin with {}", Command::Start.arg(blocker + 1));
        (Code::Blocked, "has not been started".into(), first)
    };
    let message = format!("{} waits for {}, which {state}", plan.label(index), plan.label(blocker));
    Err(Error::new(code, message, or_force(first, index)))
}

/// Tickets that were worked on in parallel contain each other's commits only after a restack.
fn require_dependencies_below(stack: &Stack, index: usize) -> Result<()> {
    let (plan, dependencies) = (&stack.plan, stack.plan.dependencies(index));
    let layers = plan.downstack(index);
    let from_lowest = layers.iter().skip_while(|layer| !dependencies.contains(layer));
    let Some(&stale) = from_lowest.skip(1).find(|&&layer| stack.needs_restack(layer)) else {
        return Ok(());
    };
    let (label, stale) = (plan.label(index), plan.label(stale));
    let message = format!("{label} would lack work that it depends on: {stale} needs a restack");
    Err(Error::new(
        Code::Blocked,
        message,
        or_force(hint!("run {} first", Command::Restack), index),
    ))
}

fn or_force(first: Hint, index: usize) -> Hint {
    hint!("{}, or go ahead with {}", first, Command::Start.arg(index + 1).flag(Flag::Force))
}

fn nothing_to_start(plan: &Plan) -> Error {
    let slug = &plan.slug;
    let (code, why) = match plan.tickets.iter().any(|ticket| ticket.tracked.is_some()) {
        true => {
            (Code::AlreadyStarted, format!("every ticket of plan {slug} has been started already"))
        }
        false => (Code::NoTicket, format!("plan {slug} has no ticket to start")),
    };
    let add = Command::TicketAdd.arg("NAME");
    Error::new(
        code,
        why,
        hint!("{} adds one; {} says what else there is to do", add, Command::Next),
    )
}
