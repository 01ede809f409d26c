//! The table of tools. Each has a struct of arguments, whose doc comments the agent reads.

mod feedback;
mod hints;
mod items;
mod plans;
mod read;
mod reshape;
mod result;
mod tickets;
mod work;

use result::finish;
use rmcp::model::{CallToolResult, JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::reply::Reply;
use super::schema;
use crate::commands;
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::{Code, Error, Result};
use crate::hint::{Action, Command};
use crate::plans::change::Edited;
use crate::progress::Progress;

pub(super) static TOOLS: [Tool; 44] = {
    use Command::*;
    use Effect::*;
    [
        Tool::of::<plans::Create>("create_plan", PlanNew, Adds).without_plan(),
        Tool::of::<plans::Import>("import_plan", PlanImport, Changes).with_dry_run(),
        Tool::of::<tickets::Add>("add_ticket", TicketAdd, Adds),
        Tool::of::<items::AddPhase>("add_phase", PhaseAdd, Adds),
        Tool::of::<items::AddTask>("add_task", TaskAdd, Adds),
        Tool::of::<plans::Update>("update_plan", PlanEdit, Changes),
        Tool::of::<tickets::Update>("update_ticket", TicketEdit, OpenWorld).with_dry_run(),
        Tool::of::<items::UpdatePhase>("update_phase", PhaseEdit, Changes),
        Tool::of::<items::UpdateTask>("update_task", TaskEdit, Changes),
        Tool::of::<tickets::Move>("move_ticket", TicketMove, Changes).with_dry_run(),
        Tool::of::<items::MovePhase>("move_phase", PhaseMove, Changes).with_dry_run(),
        Tool::of::<read::GetPlan>("get_plan", PlanShow, Reads),
        Tool::of::<read::ListPlans>("list_plans", PlanList, Reads).without_plan(),
        Tool::of::<read::WhatNext>("next", Next, Reads),
        Tool::of::<read::Status>("status", Status, Reads),
        Tool::of::<read::Diff>("diff", Diff, Reads),
        Tool::of::<read::History>("history", History, Reads).without_plan(),
        Tool::of::<plans::Draft>("draft_plan", PlanDraft, OpenWorld).without_plan(),
        Tool::of::<work::Start>("start_ticket", Start, Adds).on_branches(),
        Tool::of::<work::Switch>("switch_ticket", Switch, Adds).on_branches(),
        Tool::of::<work::Commit>("commit_phase", CommitPhase, Adds).on_branches(),
        Tool::of::<work::Verify>("verify_ticket", Verify, OpenWorld),
        Tool::of::<work::Submit>("submit_ticket_for_review", Submit, OpenWorld).on_branches(),
        Tool::of::<work::Amend>("amend_phase", Amend, Changes).on_branches(),
        Tool::of::<work::Absorb>("absorb", Absorb, Changes).on_branches(),
        Tool::of::<work::Reword>("reword_phase", Reword, Changes).on_branches(),
        Tool::of::<reshape::Create>("create_ticket", Create, Adds).on_branches(),
        Tool::of::<reshape::Commit>("commit", Commit, Changes).on_branches(),
        Tool::of::<reshape::Fold>("fold_ticket", Fold, Changes).on_branches(),
        Tool::of::<reshape::Squash>("squash_phase", PhaseSquash, Changes).on_branches(),
        Tool::of::<reshape::Split>("split", Split, Changes).on_branches(),
        Tool::of::<reshape::SplitByPlan>("split_by_plan", Split, Adds).on_branches(),
        Tool::of::<reshape::DeleteTicket>("delete_ticket", TicketDelete, Changes).on_branches(),
        Tool::of::<reshape::DeletePhase>("delete_phase", PhaseDelete, Changes).on_branches(),
        Tool::of::<work::Restack>("restack", Restack, Changes).on_branches(),
        Tool::of::<work::Synchronize>("sync", Sync, OpenWorld).on_branches(),
        Tool::of::<work::Continue>("continue", Continue, OpenWorld).on_branches().without_plan(),
        Tool::of::<work::Abort>("abort", Abort, Changes).on_branches().without_plan(),
        Tool::of::<work::Undo>("undo", Undo, Changes).on_branches().without_plan(),
        Tool::of::<work::Redo>("redo", Redo, Changes).on_branches().without_plan(),
        Tool::of::<feedback::Get>("get_feedback", Feedback, OpenWorld),
        Tool::of::<feedback::Answer>("reply_to_feedback", FeedbackReply, OpenWorld).with_dry_run(),
        Tool::of::<read::Render>("render_plan_markdown", PlanRender, Reads),
        Tool::of::<read::LoadSkill>("load_skill", SkillsShow, Reads).without_plan(),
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
    /// May replace or remove what is there.
    Changes,
    /// May also use the network, or run the plan's own commands.
    OpenWorld,
}

pub(super) struct Tool {
    pub name: &'static str,
    /// The command that does the same. Hints that name the command are shown with this tool.
    command: Command,
    effect: Effect,
    offers_plan: bool,
    offers_dry_run: bool,

    shows_next: bool,
    schema: fn() -> JsonObject,
    run: fn(&Tool, JsonObject, &Workspace) -> Result<Reply>,
}

const PLAN: &str = "plan";
const DRY_RUN: &str = "dry_run";

impl Tool {
    const fn of<A: Arguments>(name: &'static str, command: Command, effect: Effect) -> Self {
        Self {
            name,
            command,
            effect,
            offers_plan: true,
            offers_dry_run: false,
            shows_next: false,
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

    /// A tool that works on branches has a dry run, and its reply gives the next step.
    const fn on_branches(self) -> Self {
        Self { shows_next: true, ..self.with_dry_run() }
    }

    pub fn describe(&self) -> rmcp::model::Tool {
        let mut schema = (self.schema)();
        let about = schema.shift_remove("description").unwrap_or_default();
        let command = Action::from(self.command);
        let about = format!("{} (`{command}`)", about.as_str().unwrap_or_default());
        // `open` refuses unknown arguments.
        schema.insert("additionalProperties".into(), false.into());
        let properties = schema.entry("properties").or_insert(json!({}));
        // The server's instructions explain these two once, which saves a tenth of the list.
        if self.offers_plan {
            properties[PLAN] = json!({ "type": "string" });
        }
        if self.offers_dry_run {
            properties[DRY_RUN] = json!({ "type": "boolean" });
        }
        let hints = ToolAnnotations::new()
            .read_only(self.effect == Effect::Reads)
            .destructive(self.effect >= Effect::Changes)
            .open_world(self.effect == Effect::OpenWorld);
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
        serde_path_to_error::deserialize(value).map_err(|cause| self.wrong_arguments(cause))
    }

    pub fn call(
        &self,
        mut arguments: JsonObject,
        plan: Option<&str>,
        progress: Box<dyn Progress>,
    ) -> CallToolResult {
        // Some clients send null for what they mean to leave out.
        arguments.retain(|_, value| !value.is_null());
        let (workspace, dry_run) = match self.open(&mut arguments, plan) {
            Ok((workspace, dry_run)) => (workspace.with_progress(progress), dry_run),
            Err(error) => return finish(Err(error), None, false),
        };
        let mut result = (self.run)(self, arguments, &workspace);
        // The first step that `next` would give saves the agent a call.
        if let Ok(Reply { fields, failure: None, .. }) = &mut result
            && self.shows_next
            && !dry_run
            && let Ok(next) = commands::next(&workspace)
        {
            let (ready, for_user) = hints::steps(&next);
            fields["next"] = ready.into_iter().next().into();
            fields["for_user"] = for_user.into();
            fields["waiting"] = json!(next.waiting());
        }
        finish(result, Some(&workspace), dry_run)
    }

    /// Removes the arguments that tools share, and opens a new workspace: it caches git's settings.
    fn open(&self, arguments: &mut JsonObject, plan: Option<&str>) -> Result<(Workspace, bool)> {
        // Checked here, as serde's error would not list the shared arguments.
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

/// Updates fields and then a status. On the command line, these are two commands.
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
            Err(error) => return Ok(Reply::edited(Outcome::Done(first)).failing(Some(error))),
        },
        (edited, _) => edited?,
    };
    Ok(Reply::edited(outcome))
}
