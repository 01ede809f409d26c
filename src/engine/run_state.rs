//! What other commands know of `stack run`: whether one is running, where its worktrees are, and
//! where the last one stopped.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::{Code, Error, IoContext, Result};
use crate::git::{Repo, Worktree};
use crate::model::{CommitId, Plan, Span, TicketId, TicketStatus, Time};
use crate::store::RecordKind;

const LOCK_PREFIX: &str = "run-";

/// What a run remembers of a ticket. It is stored, so a new field needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TicketRecord {
    /// The branch as it was before the current worker began. It outlives a killed run.
    #[serde(rename = "mark")]
    pub before_worker: Option<BranchBeforeWorker>,
    /// Whether the reviewer has approved the milestone since a worker last changed it.
    pub approved: bool,
    /// Whether its worktree is being set up, so that any change there is not the worker's.
    pub setting_up: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct BranchBeforeWorker {
    pub span: Span,
    pub commits: usize,
}

impl TicketRecord {
    pub fn read(ws: &Workspace, ticket: TicketId) -> Result<Self> {
        Ok(ws.store.record(RecordKind::Runs, &ticket.to_string())?.unwrap_or_default())
    }

    pub fn write(&self, ws: &Workspace, ticket: TicketId) -> Result<()> {
        ws.store.set_record(RecordKind::Runs, &ticket.to_string(), self)
    }
}

/// A started ticket that a run could not finish. It is stored, so a new field needs a default.
#[derive(Serialize, Deserialize)]
struct StoppedTicket {
    ticket: TicketId,
    /// The ticket's status and tip then. If either has changed, the reason may no longer hold.
    seen: (TicketStatus, CommitId),
    reason: String,
}

/// What a run is doing with a ticket, for other terminals.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Activity {
    pub position: usize,
    pub name: String,
    /// Its step or, once it has ended, its result.
    pub step: String,
    pub started_at: Time,
    pub ended: bool,
    /// Its worker's latest line, or why it stopped.
    pub output: String,
}

/// A file and not a record, because it changes with every line of output and is worthless after a crash.
pub(crate) fn activity_file(ws: &Workspace, plan: &Plan) -> PathBuf {
    logs_folder(ws, plan).join("activity.json")
}

/// Empty unless the plan is being run.
pub(crate) fn read_activity(ws: &Workspace, plan: &Plan) -> Vec<Activity> {
    let bytes = is_being_run(ws, plan).then(|| std::fs::read(activity_file(ws, plan)).ok());
    bytes.flatten().and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default()
}

/// It has a folder for each ticket, named by its slug.
pub(crate) fn logs_folder(ws: &Workspace, plan: &Plan) -> PathBuf {
    ws.folder_of(&plan.slug).join("logs")
}

pub(crate) fn run_lock_name(plan: &Plan) -> String {
    format!("{LOCK_PREFIX}{}.lock", plan.id)
}

pub(crate) fn is_being_run(ws: &Workspace, plan: &Plan) -> bool {
    ws.store.is_locked(&run_lock_name(plan))
}

/// During a run the last operation may be the run's, and not the one that the user means.
pub(crate) fn require_no_run(ws: &Workspace) -> Result<()> {
    match ws.store.is_any_locked(LOCK_PREFIX) {
        true => Err(Error::new(
            Code::OperationInProgress,
            "a run is in progress, and is adding to the history",
            "wait for it to end, or stop it with Ctrl-C",
        )),
        false => Ok(()),
    }
}

pub(crate) fn record_stopped_tickets(
    ws: &Workspace,
    plan: &Plan,
    stops: impl Iterator<Item = (usize, String)>,
) -> Result<()> {
    let stops = stops.filter_map(|(index, reason)| {
        let ticket = &plan.tickets[index];
        Some(StoppedTicket { ticket: ticket.id, seen: (ticket.status, ticket.live()?.tip), reason })
    });
    ws.store.set_record(RecordKind::Stops, &plan.id.to_string(), &stops.collect::<Vec<_>>())
}

/// The tickets that are still as the last run left them unfinished, each with the reason.
pub(crate) fn stopped_tickets(ws: &Workspace, plan: &Plan) -> Result<Vec<(usize, String)>> {
    let stops: Vec<StoppedTicket> =
        ws.store.record(RecordKind::Stops, &plan.id.to_string())?.unwrap_or_default();
    let current = stops.into_iter().filter_map(|stop| {
        let index = plan.index_of(stop.ticket)?;
        let ticket = &plan.tickets[index];
        ((ticket.status, ticket.live()?.tip) == stop.seen).then_some((index, stop.reason))
    });
    Ok(current.collect())
}

pub(crate) fn worktrees_folder(repo: &Repo, plan: &Plan) -> Result<PathBuf> {
    Ok(worktrees_root(repo)?.join(&*plan.slug))
}

/// The run's worktrees whose `.git` is deleted or replaced. Any other such folder may have been
/// reused for another repository.
pub(crate) fn broken_worktrees(repo: &Repo) -> Result<Vec<Worktree>> {
    let (Ok(folder), mut all) = (worktrees_root(repo), repo.worktrees()?) else {
        return Ok(Vec::new());
    };
    all.retain(|it| it.root.parent().and_then(Path::parent) == Some(&folder) && !it.is_intact());
    Ok(all)
}

/// Where each plan's worktrees go: beside the repository, since tools ignore folders inside `.git`.
fn worktrees_root(repo: &Repo) -> Result<PathBuf> {
    let common = repo.common_dir();
    let project = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common);
    let mut beside = project.file_name().unwrap_or_default().to_owned();
    beside.push(".worktrees");
    let folder = match repo.config()?.get("stack.runDir") {
        Some(set) => project.join(set),
        None => project.with_file_name(beside),
    };
    resolved(&folder)
}

/// `path` as git will name it, though its end may not exist yet.
fn resolved(path: &Path) -> Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.exists() => Ok(resolved(parent)?.join(name)),
        _ => path.canonicalize().at(path),
    }
}
