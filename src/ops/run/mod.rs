//! What `stack run` needs of the repository: worktrees for workers, and one stack at the end.

mod confine;
mod desk;
mod footing;
mod line_up;
mod presence;
mod takings;

use std::path::{Path, PathBuf};

pub(crate) use desk::Desk;
use serde::{Deserialize, Serialize};

use super::survey::Stack;
use super::{Aftermath, Workspace};
use crate::error::{IoContext, Result};
use crate::git::Config;
use crate::model::{Check, CommitId, Invite, Plan, PlanId, Slug, Span, TicketId};
use crate::store::Shelf;

/// What a run remembers of a ticket. It is stored, so a new field needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Memo {
    /// The branch before the worker that is, or was when the run was killed, at work on it.
    mark: Option<Mark>,
    /// Whether the reviewer has approved the milestone since a worker last changed it.
    approved: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Mark {
    span: Span,
    commits: usize,
}

/// Opens the same plan on another thread, which a [`Workspace`] cannot cross to.
pub(crate) struct Seat {
    folder: PathBuf,
    plan: PlanId,
}

impl Seat {
    pub fn open(&self) -> Result<Workspace> {
        let ws = Workspace::open(&self.folder)?;
        ws.subject.set(Some(self.plan));
        Ok(ws)
    }
}

/// A command line that running the plan would run.
#[derive(Debug, Serialize)]
pub(crate) struct PlanCommand {
    /// The ticket whose acceptance check it is.
    pub ticket: Option<Slug>,
    /// Or the setting that names it.
    pub setting: Option<&'static str>,
    pub command: String,
}

impl Workspace {
    /// The plan as it is now. Unlike [`Self::plan`], it stays the same plan whatever is checked out.
    pub(crate) fn subject(&self) -> Result<Plan> {
        Ok(self.stack()?.plan)
    }

    /// The same, with what teammates have pushed to a shared plan.
    pub(crate) fn latest_subject(&self) -> Result<Plan> {
        Ok(self.pull_if_shared()?.plan)
    }

    pub(crate) fn settings(&self) -> Result<&Config> {
        self.repo.config()
    }

    pub(crate) fn seat(&self) -> Result<Seat> {
        Ok(Seat { folder: self.folder.clone(), plan: self.plan_id()? })
    }

    /// Takes on the warnings and hook runs of work done on another thread.
    pub(crate) fn take_on(&self, other: Aftermath) {
        other.warnings.into_iter().for_each(|warning| self.warn(warning));
        self.aftermath.borrow_mut().hooks.extend(other.hooks);
    }

    pub(crate) fn plan_commands(&self) -> Result<Vec<PlanCommand>> {
        let (plan, config) = (self.subject()?, self.repo.config()?);
        let worker =
            if config.get("stack.worker").is_some() { "stack.worker" } else { "stack.agent" };
        let set = [worker, "stack.milestoneReviewer", "stack.verifySetup"].into_iter().filter_map(
            |key| {
                Some(PlanCommand {
                    ticket: None,
                    setting: Some(key),
                    command: config.get(key)?.into(),
                })
            },
        );
        let mut commands: Vec<_> = set.collect();
        for ticket in &plan.tickets {
            commands.extend(ticket.acceptance.iter().filter_map(|check| match check {
                Check::Command { command, .. } => Some(PlanCommand {
                    ticket: Some(ticket.slug.clone()),
                    setting: None,
                    command: command.clone(),
                }),
                Check::Manual { .. } => None,
            }));
        }
        Ok(commands)
    }

    pub(crate) fn logs_folder(&self, plan: &Plan, index: usize) -> PathBuf {
        self.folder_of(&plan.slug).join("logs").join(&*plan.tickets[index].slug)
    }

    /// The variables that a hook would get.
    pub(crate) fn agent_variables(
        &self,
        event: &str,
        ticket: TicketId,
        phase: Option<usize>,
    ) -> Result<Vec<(String, String)>> {
        let (stack, index) = self.stack_at(ticket)?;
        let status = stack.plan.tickets[index].status;
        let event = self.event(event, &stack, Some((index, status)), phase, &Invite::default())?;
        let own = [
            ("STACK_EVENT", event.kind.into()),
            ("STACK_EVENT_ID", event.id.as_str().into()),
            (confine::TICKET_VARIABLE, ticket.to_string()),
        ];
        Ok(event
            .variables
            .into_iter()
            .chain(own.map(|(name, value)| (name.into(), value)))
            .collect())
    }

    pub(crate) fn is_milestone_approved(&self, ticket: TicketId) -> Result<bool> {
        Ok(self.memo(ticket)?.approved)
    }

    pub(crate) fn approve_milestone(&self, ticket: TicketId) -> Result<()> {
        self.set_memo(ticket, &Memo { approved: true, ..self.memo(ticket)? })
    }

    fn memo(&self, ticket: TicketId) -> Result<Memo> {
        Ok(self.store.record(Shelf::Runs, &ticket.to_string())?.unwrap_or_default())
    }

    fn set_memo(&self, ticket: TicketId, memo: &Memo) -> Result<()> {
        self.store.set_record(Shelf::Runs, &ticket.to_string(), memo)
    }

    fn stack_at(&self, ticket: TicketId) -> Result<(Stack, usize)> {
        let stack = self.stack()?;
        let index = stack.plan.require_ticket(ticket)?;
        Ok((stack, index))
    }

    /// Where the plan's worktrees go: beside the repository, since tools shun folders inside `.git`.
    fn desks_folder(&self, plan: &Plan) -> Result<PathBuf> {
        let common = self.repo.common_dir();
        let project = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common);
        let mut beside = project.file_name().unwrap_or_default().to_owned();
        beside.push(".worktrees");
        let folder = match self.repo.config()?.get("stack.runDir") {
            Some(set) => project.join(set),
            None => project.with_file_name(beside),
        };
        Ok(resolved(&folder)?.join(&*plan.slug))
    }

    /// Whether `commit` is trunk's, or what the plan was told to start from.
    fn is_on_trunk(&self, stack: &Stack, commit: CommitId) -> Result<bool> {
        let tips: Vec<_> = stack.trunk.tips().into_iter().chain(stack.plan.base_sha).collect();
        self.repo.is_in_any(commit, &tips)
    }
}

/// `path` as git will name it, though its end may not exist yet.
fn resolved(path: &Path) -> Result<PathBuf> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.exists() => Ok(resolved(parent)?.join(name)),
        _ => path.canonicalize().at(path),
    }
}
