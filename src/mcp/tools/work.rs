//! The tools that make and move branches. None can skip a check or force anything.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Arguments;
use crate::commands;
use crate::commands::amend::AmendOptions;
use crate::commands::commit::commit_phase_or_new;
use crate::commands::commit_phase::{CommitOptions, Committed};
use crate::commands::restack::RestackOptions;
use crate::commands::reword::RewordOptions;
use crate::commands::start::StartOptions;
use crate::commands::submit::{Selection, SubmitOptions};
use crate::commands::sync::SyncOptions;
use crate::commands::undo::Undone;
use crate::commands::verify::VerifyOptions;
use crate::engine::Workspace;
use crate::engine::edit::{require_agent_may_commit, ticket_for_agent};
use crate::engine::rewrite::{files_at_conflict, stage_resolution};
use crate::engine::staging::Take;
use crate::error::{Code, Error, Result};
use crate::mcp::reply::{Reply, submitted};
use crate::mcp::schema::Selector;
use crate::team::epics::ticket_selector;

/// Create a ticket's branch on its parent and check it out. Load the `skills` that it returns before
/// you edit anything.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Start {
    /// A slug, a position, or "#N" for its issue. Default: the first that is ready and not `human`.
    ticket: Option<Selector>,
}

impl Arguments for Start {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let ticket = match self.ticket.as_deref() {
            None => ticket_for_agent(workspace)?,
            named => ticket_selector(workspace, named)?,
        };
        let options = StartOptions { ticket, ..StartOptions::default() };
        commands::start(workspace, &options).map(Reply::of)
    }
}

/// Check out a started ticket's branch. Uncommitted changes come along, unless they would be lost.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Switch {
    /// A slug, a position, or "trunk".
    ticket: Selector,
}

impl Arguments for Switch {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let done = commands::switch(workspace, &self.ticket)?;
        let ticket = done.ticket.map(|ticket| ticket.slug);
        Ok(Reply::of(json!({ "changed": done.changed, "ticket": ticket, "branch": done.branch })))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Which {
    All,
    Staged,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Changes {
    /// Which changes. Default: what is staged or, with nothing staged, all.
    take: Option<Which>,
    /// Take only these files.
    #[serde(default)]
    paths: Vec<String>,
}

impl Changes {
    pub fn into_options(self) -> Result<Take> {
        match (self.take, self.paths.is_empty()) {
            (None, true) => Ok(Take::StagedOrAll),
            (Some(Which::All), true) => Ok(Take::All),
            (Some(Which::Staged), true) => Ok(Take::Staged),
            (None, false) => Ok(Take::Paths(self.paths.into_iter().map(Into::into).collect())),
            (Some(_), false) => Err(Error::new(
                Code::InvalidInput,
                "`take` and `paths` both say which changes to take",
                "leave one of them out",
            )),
        }
    }
}

/// Commit the work tree's changes as a phase, and tick its tasks. With no changes, it adopts a
/// commit that was made by hand.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Commit {
    /// TICKET/N. Default: the checked-out ticket's first uncommitted phase.
    phase: Option<Selector>,
    /// Default: the phase's name and its tasks.
    message: Option<String>,
    #[serde(flatten)]
    changes: Changes,
}

impl Arguments for Commit {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        require_agent_may_commit(workspace)?;
        let options = CommitOptions {
            phase: self.phase.map(String::from),
            message: self.message,
            take: self.changes.into_options()?,
            ..CommitOptions::default()
        };
        Ok(Reply::or_conflict(commit_phase_or_new(workspace, &options)?, committed))
    }
}

pub(super) fn committed(done: Committed) -> Value {
    json!({
        "ticket": done.ticket.slug,
        "phase": format!("{}/{}", done.ticket.position, done.phase.position),
        "commit": done.commit,
        "adopted": done.adopted,
        "files_changed": done.files_changed,
        "new_files": done.new_files,
        "restack": done.restack,
    })
}

/// Run a ticket's acceptance commands on its committed tip, in a fresh checkout.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Verify {
    /// Default: the checked-out ticket.
    ticket: Option<Selector>,
    /// Also run those that have passed on the same files before.
    #[serde(default)]
    again: bool,
    /// Run in this checkout, with its build caches. It must be clean.
    #[serde(default)]
    in_place: bool,
}

impl Arguments for Verify {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let Self { ticket, again, in_place } = self;
        let options =
            VerifyOptions { ticket: ticket.map(String::from), all: false, again, in_place };
        let results = commands::verify(workspace, &options)?;
        let failure = commands::verify::verify_failure(&results, false);
        Ok(Reply::of(json!({ "passed": failure.is_none(), "tickets": results })).failing(failure))
    }
}

/// Verify a ticket and those below it, push them, and mark them ready for review. Hooks may then
/// open pull requests. This cannot be undone: call it only when the user has confirmed.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Submit {
    /// Default: the checked-out ticket.
    ticket: Option<Selector>,
    /// Push unfinished work unchecked, and leave statuses alone.
    #[serde(default)]
    draft: bool,
}

impl Arguments for Submit {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let options = SubmitOptions::of(Selection::Downstack(self.ticket.map(String::from)));
        let sent = commands::submit(workspace, &SubmitOptions { draft: self.draft, ..options })?;
        Ok(Reply::of(submitted(&sent)))
    }
}

/// Amend a phase's commit with the work tree's changes, from anywhere in the stack.
/// The commits above it are rebased.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Amend {
    /// TICKET/N, or a commit. Default: the checked-out ticket's newest.
    phase: Option<Selector>,
    /// Default: the message stays.
    message: Option<String>,
    #[serde(flatten)]
    changes: Changes,
}

impl Arguments for Amend {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let options = AmendOptions {
            phase: self.phase.map(String::from),
            message: self.message,
            take: self.changes.into_options()?,
            ..AmendOptions::default()
        };
        commands::amend(workspace, &options).map(Reply::rewritten)
    }
}

/// Amend each changed hunk into the commit that last touched its lines.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Absorb {
    #[serde(flatten)]
    changes: Changes,
}

impl Arguments for Absorb {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::absorb(workspace, &self.changes.into_options()?, false).map(Reply::rewritten)
    }
}

/// Change the message of a phase's commit. It takes no files.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Reword {
    /// TICKET/N, or a commit. Default: the checked-out ticket's newest.
    phase: Option<Selector>,
    message: String,
}

impl Arguments for Reword {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let (phase, message) = (self.phase.map(String::from), Some(self.message));
        let options = RewordOptions { phase, message, ..RewordOptions::default() };
        commands::reword(workspace, options).map(Reply::rewritten)
    }
}

/// Rebase each branch onto its parent, without fetching.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Restack {
    /// Leave a ticket that conflicts, and do the rest.
    #[serde(default)]
    skip_conflicts: bool,
}

impl Arguments for Restack {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::restack(
            workspace,
            RestackOptions { skip_conflicts: self.skip_conflicts, ..RestackOptions::default() },
        )
        .map(Reply::rewritten)
    }
}

/// Fetch, delete merged branches, and rebase onto trunk. It pushes nothing.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Synchronize {
    /// Leave a ticket that conflicts, and do the rest.
    #[serde(default)]
    skip_conflicts: bool,
}

impl Arguments for Synchronize {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let restack =
            RestackOptions { skip_conflicts: self.skip_conflicts, ..RestackOptions::default() };
        commands::sync(workspace, &SyncOptions { restack, ..SyncOptions::default() })
            .map(Reply::rewritten)
    }
}

/// Continue after a conflict, once its files are resolved.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Continue {
    /// Stage the tracked files first, as `git add -u` does.
    #[serde(default)]
    stage: bool,
    /// Accept files that are meant to contain conflict markers.
    #[serde(default)]
    allow_markers: bool,
}

impl Arguments for Continue {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        if self.stage {
            stage_resolution(workspace, [files_at_conflict(workspace)?.1; 2], self.allow_markers)?;
        }
        commands::r#continue(workspace, self.allow_markers).map(Reply::rewritten)
    }
}

/// Abort a rebase that stopped at a conflict. Every branch stays as it was.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Abort {}

impl Arguments for Abort {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::abort(workspace).map(Reply::of)
    }
}

/// Undo the repository's last operation, whoever made it: plan, branches and work tree. Pushes
/// and the effects of hooks are not undone.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Undo {}

impl Arguments for Undo {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::undo(workspace).map(|done| undone("undone", done))
    }
}

/// Apply the last undone operation again.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Redo {}

impl Arguments for Redo {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::redo(workspace).map(|done| undone("redone", done))
    }
}

fn undone(verb: &str, done: Undone) -> Reply {
    Reply::of(json!({
        "changed": done.operation.is_some(),
        verb: done.operation.map(|operation| operation.summary),
        "refs": done.refs,
        "changes_returned": done.changes_returned,
    }))
}
