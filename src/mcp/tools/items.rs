//! The tools that add and change phases and tasks.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, update};
use crate::commands;
use crate::engine::Workspace;
use crate::error::Result;
use crate::mcp::reply::Reply;
use crate::mcp::schema::Selector;
use crate::model::TaskStatus;
use crate::plans::fields::{NewPhase, PhaseFields, TaskFields};

/// Add a phase at the end of a ticket: one commit that does one thing and leaves the tests passing.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AddPhase {
    ticket: Selector,
    /// Its commit's subject.
    name: String,
    /// More detail, in markdown.
    detail: Option<String>,
    tasks: Option<Vec<String>>,
}

impl Arguments for AddPhase {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let phase =
            NewPhase { name: self.name, detail: None, tasks: self.tasks.unwrap_or_default() };
        let fields = PhaseFields { name: None, detail: self.detail };
        commands::phase::add(workspace, &self.ticket, &phase, &fields).map(Reply::edited)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum PhaseState {
    Active,
    Dropped,
}

/// Change, drop or restore a phase. Its commit stays as it is: amend_phase changes that.
#[derive(Deserialize, JsonSchema)]
pub(super) struct UpdatePhase {
    /// TICKET/N, such as "2/1".
    phase: Selector,
    name: Option<String>,
    detail: Option<String>,
    status: Option<PhaseState>,
}

impl Arguments for UpdatePhase {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let Self { phase, name, detail, status } = self;
        let edited = commands::phase::edit(workspace, Some(&phase), &PhaseFields { name, detail });
        update(edited, status, |status| match status {
            PhaseState::Active => commands::phase::restore(workspace, &phase),
            PhaseState::Dropped => commands::phase::drop_phase(workspace, Some(&phase)),
        })
    }
}

/// Move a phase and its commit, within its ticket or to another.
#[derive(Deserialize, JsonSchema)]
pub(super) struct MovePhase {
    /// TICKET/N, such as "2/1".
    phase: Selector,
    /// Where it goes, counted from 1.
    position: usize,
    /// Default: its own.
    ticket: Option<Selector>,
}

impl Arguments for MovePhase {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::phase::move_to(
            workspace,
            &self.phase,
            self.ticket.as_deref(),
            Some(self.position),
        )
        .map(Reply::edited)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Fields {
    /// More detail, in markdown.
    detail: Option<String>,
    /// Whether it can be done at the same time as the parallel tasks next to it.
    parallel: Option<bool>,
    optional: Option<bool>,
    /// True blocks it and its phase's commit until a person approves it. No tool can undo that.
    #[serde(default)]
    require_approval: bool,
}

impl Fields {
    fn into_options(self, text: Option<String>) -> TaskFields {
        let Self { detail, parallel, optional, require_approval } = self;
        TaskFields { text, detail, parallel, optional, approval: require_approval }
    }
}

/// Add a task at the end of a phase.
#[derive(Deserialize, JsonSchema)]
pub(super) struct AddTask {
    /// TICKET/N, such as "2/1".
    phase: Selector,
    /// What to do.
    text: String,
    #[serde(flatten)]
    fields: Fields,
}

impl Arguments for AddTask {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::task::add(workspace, &self.phase, &self.text, &self.fields.into_options(None))
            .map(Reply::edited)
    }
}

/// Change a task or its status. commit_phase ticks a phase's tasks by itself.
#[derive(Deserialize, JsonSchema)]
pub(super) struct UpdateTask {
    /// TICKET/N/M, such as "2/1/3".
    task: Selector,
    text: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = ["pending", "in_progress", "done", "dropped"]))]
    status: Option<TaskStatus>,
}

impl Arguments for UpdateTask {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let edited =
            commands::task::edit(workspace, &self.task, &self.fields.into_options(self.text));
        update(edited, self.status, |status| {
            commands::task::set_status(workspace, &self.task, status)
        })
    }
}
