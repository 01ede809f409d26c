//! The tools that change nothing.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Arguments, Tool};
use crate::commands;
use crate::commands::next::Next;
use crate::commands::plan::render;
use crate::engine::Workspace;
use crate::engine::skills::Library;
use crate::error::Result;
use crate::mcp::reply::Reply;
use crate::mcp::schema::Selector;
use crate::model::TicketKind;

/// Get a plan with all its tickets, phases and tasks, or with just one ticket.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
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
        Ok(Reply::of(json!({ "plans": commands::plan::list(workspace, self.all)? })))
    }
}

/// Say what can be done now, the most pressing first, and what holds the rest. A step with no `tool`
/// has only a shell `command`. A hold's `approve` command and the steps in `for_user` are the user's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WhatNext {}

impl Arguments for WhatNext {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let next = commands::next(workspace)?;
        let mut fields = json!(next);
        let Steps { ready, for_user } = Steps::of(&next);
        (fields["ready"], fields["for_user"]) = (ready.into(), for_user.into());
        Ok(Reply::of(fields))
    }
}

/// The steps that can be taken now.
#[derive(Default)]
pub(in crate::mcp) struct Steps {
    /// Each with the tool that takes it.
    pub ready: Vec<Value>,
    /// The work of `human` tickets.
    pub for_user: Vec<Value>,
}

impl Steps {
    pub fn of(next: &Next) -> Self {
        let mut steps = Self::default();
        for step in &next.ready {
            let mut fields = json!(step);
            fields["action"].take();
            let tool = Tool::standing_for(&step.command.to_string());
            let is_work = step.phase.is_some() || tool.is_some_and(|it| it.command == "start");
            if is_work && step.kind == Some(TicketKind::Human) {
                steps.for_user.push(fields);
                continue;
            }
            if let Some(tool) = tool {
                fields["command"].take();
                fields["tool"] = tool.name.into();
            }
            steps.ready.push(fields);
        }
        steps
    }
}

/// Render a plan as markdown, to show to the user.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Render {}

impl Arguments for Render {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        Ok(Reply::text(render(workspace, false)?.markdown))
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
