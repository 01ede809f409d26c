//! The tools that change nothing.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Arguments, hints};
use crate::commands;
use crate::commands::plan::render;
use crate::engine::Workspace;
use crate::engine::skills::Library;
use crate::error::Result;
use crate::mcp::reply::Reply;
use crate::mcp::schema::Selector;

/// Get a plan with all its tickets, phases and tasks, or with just one ticket.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GetPlan {
    /// Default: every ticket.
    ticket: Option<Selector>,
}

impl Arguments for GetPlan {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let mut stack = commands::plan::show(workspace)?;
        if let Some(selector) = &self.ticket {
            let position = workspace.plan()?.find_ticket(selector)? + 1;
            stack.tickets.retain(|ticket| ticket.position == position);
        }
        Ok(Reply::of(stack))
    }
}

/// List the open plans, most recently changed first.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ListPlans {
    /// Include completed and abandoned ones.
    #[serde(default)]
    all: bool,
}

impl Arguments for ListPlans {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        Ok(Reply::of(json!({ "plans": commands::plan::list(workspace, self.all)? })))
    }
}

/// List what can be done now, most urgent first, and what is blocked. A step with no `tool`
/// has only a shell `command`. A hold's `approve` command and the steps in `for_user` are the user's.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WhatNext {}

impl Arguments for WhatNext {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let next = commands::next(workspace)?;
        let mut fields = json!(next);
        let (ready, for_user) = hints::steps(&next);
        (fields["ready"], fields["for_user"]) = (ready.into(), for_user.into());
        Ok(Reply::of(fields))
    }
}

/// Get each branch's state and review, a conflict, and what a run is doing.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Status {
    /// Ask the forge for the reviews' state first.
    #[serde(default)]
    fetch: bool,
}

impl Arguments for Status {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        if self.fetch {
            commands::forge::status(workspace)?;
        }
        let mut status = commands::status(workspace)?;
        // `get_plan` has those.
        status
            .stack
            .tickets
            .iter_mut()
            .flat_map(|it| &mut it.phases)
            .for_each(|it| it.tasks.clear());
        Ok(Reply::of(status))
    }
}

/// The most bytes of a diff that are sent.
const DIFF_LIMIT: usize = 60_000;

/// Get a ticket's committed changes against its parent.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Diff {
    /// Default: the checked-out ticket.
    ticket: Option<Selector>,
    /// Only the changes since its last push.
    #[serde(default)]
    since_submit: bool,
}

impl Arguments for Diff {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let since = self.since_submit.then_some(commands::diff::Since::Submit);
        let mut diff = commands::diff(workspace, self.ticket.as_deref(), since, &[])?;
        if let Some(end) =
            diff.diff.as_bytes().get(..DIFF_LIMIT).map(|it| it.iter().rposition(|&c| c == b'\n'))
        {
            diff.diff.truncate(end.unwrap_or(0));
            workspace.warn(format!(
                "the diff is cut; `git diff {} {} -- FILE` has the rest",
                diff.base_sha, diff.head_sha
            ));
        }
        Ok(Reply::of(diff))
    }
}

/// List the last 20 operations, for undo and redo.
#[derive(Deserialize, JsonSchema)]
pub(super) struct History {}

impl Arguments for History {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let operations = commands::history(workspace)?;
        Ok(Reply::of(json!({ "operations": operations.iter().take(20).collect::<Vec<_>>() })))
    }
}

/// Render a plan as markdown, to show to the user.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Render {}

impl Arguments for Render {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        Ok(Reply::text(render(workspace, false)?.markdown))
    }
}

/// Get a skill's instructions: `plan`, `execute`, or one that a ticket names.
#[derive(Deserialize, JsonSchema)]
pub(super) struct LoadSkill {
    /// Leave it out to list the skills.
    name: Option<String>,
}

impl Arguments for LoadSkill {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let library = Library::of(Some(workspace))?;
        let Some(name) = self.name else {
            return Ok(Reply::of(json!({ "skills": library.all() })));
        };
        let skill = library.load(&name)?;
        let place = skill
            .path
            .map(|path| format!("\n\nThis skill is {path}; its files are in the same folder."));
        Ok(Reply::text(skill.text + &place.unwrap_or_default()))
    }
}
