//! What the parts of a run look up about a ticket: its workspace, folder and variables.

use std::path::{Path, PathBuf};

use crate::engine::Workspace;
use crate::engine::edit::TICKET_VARIABLE;
use crate::engine::events::build_event;
use crate::engine::survey::Stack;
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::model::{Plan, PlanId, ReviewRequests, TicketId};

/// Opens the plan on another thread, since a [`Workspace`] cannot be sent there.
pub(super) fn open_workspace(folder: &Path, plan: PlanId) -> Result<Workspace> {
    let ws = Workspace::open(folder)?;
    ws.current_plan.set(Some(plan));
    Ok(ws)
}

/// The variables that a hook would get.
pub(super) fn agent_variables(
    ws: &Workspace,
    event: &str,
    ticket: TicketId,
    phase: Option<usize>,
) -> Result<Vec<(String, String)>> {
    let (stack, index) = stack_at(ws, ticket)?;
    let status = stack.plan.tickets[index].status;
    let event =
        build_event(ws, event, &stack, Some((index, status)), phase, &ReviewRequests::default())?;
    let own = [
        ("STACK_EVENT", event.kind.into()),
        ("STACK_EVENT_ID", event.id.as_str().into()),
        (TICKET_VARIABLE, ticket.to_string()),
    ];
    Ok(event.variables.into_iter().chain(own.map(|(name, value)| (name.into(), value))).collect())
}

pub(super) fn stack_at(ws: &Workspace, ticket: TicketId) -> Result<(Stack, usize)> {
    let stack = ws.stack()?;
    let index = stack.plan.require_ticket(ticket)?;
    Ok((stack, index))
}

/// Where the plan's worktrees go: beside the repository, since tools ignore folders inside `.git`.
pub(super) fn worktrees_folder(repo: &Repo, plan: &Plan) -> Result<PathBuf> {
    let common = repo.common_dir();
    let project = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common);
    let mut beside = project.file_name().unwrap_or_default().to_owned();
    beside.push(".worktrees");
    let folder = match repo.config()?.get("stack.runDir") {
        Some(set) => project.join(set),
        None => project.with_file_name(beside),
    };
    Ok(resolved(&folder)?.join(&*plan.slug))
}

/// `path` as git will name it, though its end may not exist yet.
fn resolved(path: &Path) -> Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.exists() => Ok(resolved(parent)?.join(name)),
        _ => path.canonicalize().at(path),
    }
}
