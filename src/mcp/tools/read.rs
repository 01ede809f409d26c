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
    /// A slug or a position. Default: every ticket.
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
