//! `stack start`: cuts a ticket's branch on its parent.

mod claimed;

use std::path::{Path, PathBuf};

use claimed::start_claimed;
use serde::Serialize;

use super::next::{Next, next_for};
use crate::engine::Workspace;
use crate::engine::checkout::{after_checkout, require_nothing_left_behind, warn_of_submodules};
use crate::engine::edit::Edit;
use crate::engine::events::ask_hooks;
use crate::engine::survey::Stack;
use crate::engine::trunk::{Trunk, no_such_base, resolve_base, trunk_with_merges};
use crate::engine::view::TicketView;
use crate::error::{Code, Error, IoContext, Result};
use crate::git::{Head, RefMove};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::text::count;
use crate::model::{Branch, CommitId, Cut, Move, Plan, Transition, Veto};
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
    /// Worked out here because surveying the stack again would take a tenth of the command's time.
    #[serde(skip)]
    pub next: Next,
}

pub(crate) fn start(ws: &Workspace, options: &StartOptions) -> Result<Started> {
    start_on(ws, options, None)
}

/// `footing` is a commit to cut the branch on, in place of its parent's tip.
pub(crate) fn start_on(
    ws: &Workspace,
    options: &StartOptions,
    footing: Option<CommitId>,
) -> Result<Started> {
    ws.repo.prefetch_config();
    ws.require_no_conflict_here()?;
    let new_root = options.worktree.as_deref().map(|folder| vacant(ws, folder)).transpose()?;
    match uses_claims(ws)? {
        true => start_claimed(ws, options, footing, new_root),
        false => create_branch(ws, options, footing, new_root),
    }
}

fn create_branch(
    ws: &Workspace,
    options: &StartOptions,
    footing: Option<CommitId>,
    new_root: Option<PathBuf>,
) -> Result<Started> {
    if !ws.hooks().of(&Veto::Start.to_string())?.is_empty() {
        let mut preview = ws.stack()?;
        let (index, cut) = plan_start(ws, &mut preview, options, footing)?;
        preview.plan.tickets[index].cut = Some(cut);
        ask_hooks(ws, Veto::Start, &preview, index, None)?;
    }

    let mut edit = Edit::begin(ws)?;
    let (index, cut) = plan_start(ws, &mut edit.stack, options, footing)?;
    let mut request = edit.request(format!("start {}", edit.stack.plan.label(index)));
    request.change.refs.push(RefMove { branch: cut.branch.clone(), old: None, new: Some(cut.tip) });
    let (root, was) = match &new_root {
        Some(root) => {
            request.change.worktree =
                Some(WorktreeMove { root: root.clone(), branch: cut.branch.clone(), add: true });
            (root.clone(), None)
        }
        None => {
            let here = ws.repo.worktree()?;
            here.require_idle()?;
            require_nothing_left_behind(&ws.repo, &here.head)?;
            warn_of_submodules(
                ws,
                &here.root,
                ws.repo.head_tree(&here.head)?,
                ws.repo.tree_of(cut.tip)?,
            )?;
            let was = ws.repo.head_commit(&here.head)?;
            request.change.switch = Some(Switch {
                root: here.root.clone(),
                before: here.head,
                after: Head::Branch(cut.branch.clone()),
            });
            (here.root, was)
        }
    };
    if edit.stack.plan.parent(index).is_none() {
        warn_of_unpushed(ws, &edit.stack, cut.base)?;
    }
    let (tip, now) = (cut.tip, edit.now);
    let ticket = &mut edit.plan().tickets[index];
    (ticket.cut, ticket.started_at, ticket.pushed, ticket.pushed_at) =
        (Some(cut), Some(now), None, None);
    edit.advance(index, Move::Start)?;
    edit.stack.plan.check_parents()?;
    let mut stack = edit.commit_then(request, |_| after_checkout(ws, &root, was, tip))?;
    stack.head = ws.repo.head()?.branch().cloned();
    Ok(Started {
        next: next_for(ws, &stack)?,
        ticket: TicketView::of(&stack, index),
        worktree: new_root.map(|root| root.display().to_string()),
        closed_decisions: stack.plan.closed_decisions,
    })
}

/// Decides which ticket starts and where, recording the plan's base if this is its first.
fn plan_start(
    ws: &Workspace,
    stack: &mut Stack,
    options: &StartOptions,
    footing: Option<CommitId>,
) -> Result<(usize, Cut)> {
    stack.plan.require_open()?;
    let index = match &options.ticket {
        Some(selector) => stack.plan.find_ticket(selector)?,
        None => stack.plan.next_to_start().ok_or_else(|| nothing_to_start(&stack.plan))?,
    };
    require_startable(stack, index, options.force)?;
    if !options.force {
        require_dependencies_beneath(stack, index)?;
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
    let base = footing.unwrap_or(base);
    let wanted = stack.plan.planned_branch(index, ws.repo.config()?.branch_prefix())?;
    let mut taken = ws.store.ticket_branches()?;
    taken.extend(ws.repo.branches()?.iter().chain(&stack.plan.base_branch).map(Branch::to_string));
    taken.extend(ws.repo.remote_branches()?);
    Ok((index, Cut { branch: wanted.unique(&taken)?, base, tip: base }))
}

/// Commits that only local trunk has would show up in the review as the ticket's.
fn warn_of_unpushed(ws: &Workspace, stack: &Stack, base: CommitId) -> Result<()> {
    let (Some(trunk), Ok(remote)) = (&stack.plan.base_branch, ws.repo.config()?.remote()) else {
        return Ok(());
    };
    match ws.repo.remote_tip(remote, trunk)?.map(|pushed| ws.repo.commits(&[pushed], base)).transpose()? {
            Some(unpushed) if unpushed.is_empty() => {}
            Some(unpushed) => ws.warn(format!(
                "the stack stands on {} that {remote}/{trunk} lacks; unpushed, they will show up in the review",
                count(unpushed.len(), "commit")
            )),
            None => ws.warn(format!("{remote} is not known to have {trunk}, which the review will target; push it first")),
        }
    Ok(())
}

/// The whole path of a folder that a new worktree can go in.
fn vacant(ws: &Workspace, folder: &Path) -> Result<PathBuf> {
    let wanted = ws.folder.join(folder);
    let existing = wanted.ancestors().find(|above| above.exists()).unwrap_or(&wanted);
    let rest = wanted.strip_prefix(existing).unwrap_or(Path::new(""));
    let root: PathBuf =
        existing.canonicalize().at(existing)?.components().chain(rest.components()).collect();
    if root.exists() && root.read_dir().map_or(true, |mut entries| entries.next().is_some()) {
        return Err(Error::new(
            Code::InvalidInput,
            format!("{} exists and is not an empty folder", root.display()),
            hint!("give {} a new folder", Flag::Worktree),
        ));
    }
    Ok(root)
}

fn require_startable(stack: &Stack, index: usize, force: bool) -> Result<()> {
    let plan = &stack.plan;
    if plan.tickets[index].status.after(Move::Start) == Transition::Refused {
        return Err(plan.refusal(index, Move::Start));
    }
    plan.require_approved(index)?;
    let Some(&blocker) = plan.blockers(index).first().filter(|_| !force) else {
        return Ok(());
    };
    let (code, state, first) = match plan.tickets[blocker].cut {
        Some(_) => {
            let open = count(plan.tickets[blocker].open_phases().count(), "uncommitted phase");
            (Code::UncommittedPhases, format!("has {open}"), stack.how_to_finish(blocker))
        }
        None => (
            Code::Blocked,
            "has not been started".into(),
            hint!("begin with {}", Command::Start.arg(blocker + 1)),
        ),
    };
    let message = format!("{} waits for {}, which {state}", plan.label(index), plan.label(blocker));
    Err(Error::new(code, message, or_force(first, index)))
}

/// Tickets that were worked on side by side are only one line of commits after a restack.
fn require_dependencies_beneath(stack: &Stack, index: usize) -> Result<()> {
    let (plan, dependencies) = (&stack.plan, stack.plan.dependencies(index));
    let layers = plan.downstack(index);
    let from_lowest = layers.iter().skip_while(|layer| !dependencies.contains(layer));
    match from_lowest.skip(1).find(|&&layer| stack.needs_restack(layer)) {
        Some(&stale) => Err(Error::new(
            Code::Blocked,
            format!(
                "{} would lack work that it depends on, because {} is not on its parent's tip",
                plan.label(index),
                plan.label(stale)
            ),
            or_force(hint!("run {} first", Command::Restack), index),
        )),
        None => Ok(()),
    }
}

fn or_force(first: Hint, index: usize) -> Hint {
    hint!("{}, or go ahead with {}", first, Command::Start.arg(index + 1).flag(Flag::Force))
}

fn nothing_to_start(plan: &Plan) -> Error {
    let (code, why) = match plan.tickets.iter().any(|ticket| ticket.cut.is_some()) {
        true => (
            Code::AlreadyStarted,
            format!("every ticket of plan {} has been started already", plan.slug),
        ),
        false => (Code::NoTicket, format!("plan {} has no ticket to start", plan.slug)),
    };
    let add = Command::TicketAdd.arg("NAME");
    Error::new(
        code,
        why,
        hint!("{} adds one; {} says what else there is to do", add, Command::Next),
    )
}
