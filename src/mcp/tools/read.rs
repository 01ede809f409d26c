//! The tools that change nothing.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Arguments, Tool};
use crate::error::Result;
use crate::mcp::reply::Reply;
use crate::mcp::schema::Selector;
use crate::ops::skills::Library;
use crate::ops::{Next, Workspace};

/// Get a plan with all its tickets, phases and tasks, or with just one ticket.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetPlan {
    /// A slug or a position. Default: every ticket.
    ticket: Option<Selector>,
}

impl Arguments for GetPlan {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let mut stack = workspace.show()?;
        if let Some(selector) = &self.ticket {
            let position = workspace.plan()?.find_ticket(selector)? + 1;
            stack.tickets.retain(|ticket| ticket.position == position);
        }
        Ok(Reply::of(stack))
    }
}

/// List the open plans, the one changed last first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListPlans {
    /// Include completed and abandoned ones.
    #[serde(default)]
    all: bool,
}

impl Arguments for ListPlans {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        Ok(Reply::of(json!({ "plans": workspace.list_plans(self.all)? })))
    }
}

/// Say what can be done now, the most pressing first, and what holds the rest. A step with no `tool`
/// has only a shell `command`. A hold's `approve` command is for the user.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WhatNext {}

impl Arguments for WhatNext {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let next = workspace.next()?;
        let mut fields = json!(next);
        fields["ready"] = next_steps(&next).into();
        Ok(Reply::of(fields))
    }
}

/// The steps that are ready, each with the tool that takes it.
pub(in crate::mcp) fn next_steps(next: &Next) -> Vec<Value> {
    let steps = next.ready.iter().map(|step| {
        let mut fields = json!(step);
        fields["action"].take();
        if let Some(tool) = Tool::standing_for(&step.command) {
            fields["command"].take();
            fields["tool"] = tool.name.into();
        }
        fields
    });
    steps.collect()
}

/// Render a plan as markdown, to show to the user.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Render {}

impl Arguments for Render {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        Ok(Reply::text(workspace.render(false)?.markdown))
    }
}

/// Get a skill's instructions: `plan`, `execute`, or one that a ticket names.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
        let place =
            skill.path.map(|path| format!("\n\nThis skill is {path}; its files lie beside it."));
        Ok(Reply::text(skill.text + &place.unwrap_or_default()))
    }
}
