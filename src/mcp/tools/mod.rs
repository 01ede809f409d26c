//! The table of tools. Each is a type of arguments, whose comments are what an agent reads.

mod hints;
mod items;
mod plans;
mod read;
mod tickets;
mod work;

pub(super) use hints::{in_our_terms, reworded};
pub(super) use read::Steps;
use rmcp::model::{CallToolResult, JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::reply::{Reply, finish};
use super::schema;
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::{Code, Error, Result};
use crate::plans::change::Edited;
use crate::progress::Progress;

pub(super) static TOOLS: [Tool; 27] = {
    use Effect::*;
    [
        Tool::of::<plans::Create>("create_plan", "plan new", Adds).without_plan(),
        Tool::of::<plans::Import>("import_plan", "plan import", Changes).with_dry_run(),
        Tool::of::<tickets::Add>("add_ticket", "ticket add", Adds),
        Tool::of::<items::AddPhase>("add_phase", "phase add", Adds),
        Tool::of::<items::AddTask>("add_task", "task add", Adds),
        Tool::of::<plans::Update>("update_plan", "plan edit", Changes),
        Tool::of::<tickets::Update>("update_ticket", "ticket edit", ReachesOut),
        Tool::of::<items::UpdatePhase>("update_phase", "phase edit", Changes),
        Tool::of::<items::UpdateTask>("update_task", "task", Changes),
        Tool::of::<tickets::Move>("move_ticket", "ticket move", Changes),
        Tool::of::<items::MovePhase>("move_phase", "phase move", Changes),
        Tool::of::<read::GetPlan>("get_plan", "plan show", Reads),
        Tool::of::<read::ListPlans>("list_plans", "plan list", Reads).without_plan(),
        Tool::of::<read::WhatNext>("next", "next", Reads),
        Tool::of::<work::Start>("start_ticket", "start", Adds).doing_work(),
        Tool::of::<work::Switch>("switch_ticket", "switch", Adds).doing_work(),
        Tool::of::<work::Commit>("commit_phase", "commit-phase", Adds).doing_work(),
        Tool::of::<work::Verify>("verify_ticket", "verify", ReachesOut),
        Tool::of::<work::Submit>("submit_ticket_for_review", "submit", ReachesOut).doing_work(),
        Tool::of::<work::Amend>("amend_phase", "amend", Changes).doing_work(),
        Tool::of::<work::Restack>("restack", "restack", Changes).doing_work(),
        Tool::of::<work::Synchronize>("sync", "sync", ReachesOut).doing_work(),
        Tool::of::<work::Continue>("continue", "continue", ReachesOut).doing_work().without_plan(),
        Tool::of::<work::Abort>("abort", "abort", Changes).doing_work().without_plan(),
        Tool::of::<work::Undo>("undo", "undo", Changes).doing_work().without_plan(),
        Tool::of::<read::Render>("render_plan_markdown", "plan render", Reads),
        Tool::of::<read::LoadSkill>("load_skill", "skills show", Reads).without_plan(),
    ]
};

trait Arguments: DeserializeOwned + JsonSchema {
    fn run(self, workspace: &Workspace) -> Result<Reply>;
}

/// What a client is told, so that it knows which calls to ask the user about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Reads,
    Adds,
    /// May replace or take away what is there.
    Changes,
    /// May also use the network, or run the plan's own commands.
    ReachesOut,
}

pub(super) struct Tool {
    pub name: &'static str,
    /// The command that it stands for, by which steps and hints are put in its terms.
    command: &'static str,
    effect: Effect,
    offers_plan: bool,
    offers_dry_run: bool,
    /// Whether its reply says what comes next.
    leads_on: bool,
    schema: fn() -> JsonObject,
    run: fn(&Tool, JsonObject, &Workspace) -> Result<Reply>,
}

const PLAN: &str = "plan";
const DRY_RUN: &str = "dry_run";

impl Tool {
    const fn of<A: Arguments>(name: &'static str, command: &'static str, effect: Effect) -> Self {
        Self {
            name,
            command,
            effect,
            offers_plan: true,
            offers_dry_run: false,
            leads_on: false,
            schema: schema::of::<A>,
            run: |tool, arguments, workspace| tool.parse::<A>(arguments.into())?.run(workspace),
        }
    }

    const fn without_plan(self) -> Self {
        Self { offers_plan: false, ..self }
    }

    const fn with_dry_run(self) -> Self {
        Self { offers_dry_run: true, ..self }
    }

    const fn doing_work(self) -> Self {
        Self { leads_on: true, ..self.with_dry_run() }
    }

    /// The tool that does what a command line does.
    fn standing_for(line: &str) -> Option<&'static Self> {
        let line = format!("{line} ");
        TOOLS.iter().find(|tool| line.starts_with(&format!("stack {} ", tool.command)))
    }

    pub fn describe(&self) -> rmcp::model::Tool {
        let mut schema = (self.schema)();
        let about = schema.shift_remove("description").unwrap_or_default();
        let about = format!("{} (`stack {}`)", about.as_str().unwrap_or_default(), self.command);
        let properties = schema.entry("properties").or_insert(json!({}));
        if self.offers_plan {
            properties[PLAN] =
                json!({ "type": "string", "description": "Its slug. Default: the current plan." });
        }
        if self.offers_dry_run {
            properties[DRY_RUN] =
                json!({ "type": "boolean", "description": "Only say what would happen." });
        }
        let hints = ToolAnnotations::new()
            .read_only(self.effect == Effect::Reads)
            .destructive(self.effect >= Effect::Changes)
            .open_world(self.effect == Effect::ReachesOut);
        rmcp::model::Tool::new(self.name, about, schema).with_annotations(hints)
    }

    /// The name and type of each argument, in the order of its fields.
    fn arguments(&self) -> Vec<(String, String)> {
        let schema = self.describe().schema_as_json_value();
        let fields = schema["properties"].as_object().into_iter().flatten();
        fields
            .map(|(name, it)| (name.clone(), it["type"].as_str().unwrap_or_default().into()))
            .collect()
    }

    fn wrong_arguments(&self, cause: impl std::fmt::Display) -> Error {
        let fields = self.arguments().into_iter().map(|(name, kind)| format!("{name} ({kind})"));
        Error::new(
            Code::InvalidInput,
            format!("wrong arguments for {}: {cause}", self.name),
            format!("it takes: {}", fields.collect::<Vec<_>>().join(", ")),
        )
    }

    fn parse<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        serde_json::from_value(value).map_err(|cause| self.wrong_arguments(cause))
    }

    pub fn call(
        &self,
        mut arguments: JsonObject,
        plan: Option<&str>,
        progress: Box<dyn Progress>,
    ) -> CallToolResult {
        // Some clients send null for what they mean to leave out.
        arguments.retain(|_, value| !value.is_null());
        match self.open(&mut arguments, plan) {
            Ok((workspace, dry_run)) => {
                let workspace = workspace.with_progress(progress);
                let result = (self.run)(self, arguments, &workspace).map(|reply| {
                    if self.leads_on && !dry_run { reply.with_next(&workspace) } else { reply }
                });
                finish(result, Some(&workspace), dry_run)
            }
            Err(error) => finish(Err(error), None, false),
        }
    }

    /// Takes out the arguments that tools share. The workspace is fresh, as it caches git's settings.
    fn open(&self, arguments: &mut JsonObject, plan: Option<&str>) -> Result<(Workspace, bool)> {
        // serde would list only the tool's own fields as the ones that it expects.
        let known = self.arguments();
        if let Some(name) = arguments.keys().find(|name| known.iter().all(|it| it.0 != **name)) {
            return Err(self.wrong_arguments(format!("there is no argument `{name}`")));
        }
        let mut take = |is_offered: bool, name| {
            is_offered.then(|| arguments.shift_remove(name)).flatten().into()
        };
        let named: Option<String> = self.parse(take(self.offers_plan, PLAN))?;
        let dry_run = self.parse::<Option<bool>>(take(self.offers_dry_run, DRY_RUN))? == Some(true);
        let workspace = Workspace::open(".")?.with_agent().with_dry_run(dry_run);
        Ok(match named.as_deref().or(plan) {
            Some(slug) => (workspace.with_plan(slug), dry_run),
            None => (workspace, dry_run),
        })
    }
}

/// An update of fields and then of a status, which on the command line are two commands.
fn update<Status>(
    edited: Result<Outcome<Edited>>,
    status: Option<Status>,
    set_status: impl FnOnce(Status) -> Result<Outcome<Edited>>,
) -> Result<Reply> {
    let outcome = match (edited, status) {
        (Err(error), Some(status)) if error.code == Code::NoChange => set_status(status)?,
        (Ok(Outcome::Done(first)), Some(status)) => match set_status(status) {
            Ok(second) => second.map(|it| Edited {
                changed: true,
                restack: it.restack.or(first.restack),
                ..it
            }),
            Err(error) => {
                return Ok(Reply::edited(Outcome::Done(first)).failing(Some(error)));
            }
        },
        (edited, _) => edited?,
    };
    Ok(Reply::edited(outcome))
}
