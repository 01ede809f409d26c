//! The tools that make and change a plan as a whole.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Arguments, tickets, update};
use crate::agents::draft::{BriefChoice, DraftOptions, DraftSelector, draft};
use crate::commands;
use crate::commands::plan::NewPlan;
use crate::engine::Workspace;
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::formats::Format;
use crate::hint::{Command, Flag, hint};
use crate::mcp::reply::Reply;
use crate::mcp::schema::Named;
use crate::model::PlanType;
use crate::plans::drafts::Agents;
use crate::plans::fields::PlanFields;
use crate::plans::file::PlanFile;
use crate::plans::import::ImportOptions;
use crate::plans::source::PlanSource;

#[derive(Deserialize, JsonSchema)]
struct Fields {
    /// Its name in calls and in branch names.
    slug: Option<String>,
    title: Option<String>,
    /// Decisions that every ticket must follow. Replaces the list.
    closed_decisions: Option<Vec<String>>,
    /// Markdown that belongs to no ticket.
    notes: Option<String>,
    /// The document that it comes from, such as a PRD.
    source: Option<String>,
    #[serde(rename = "type")]
    plan_type: Option<Named<PlanType>>,
    /// What branches are named after, instead of `stack/` and the slug.
    branch: Option<String>,
    /// The base of the first ticket, instead of trunk.
    base: Option<String>,
}

impl Fields {
    fn into_options(self, intent: Option<String>) -> PlanFields {
        let Self { slug, title, closed_decisions, notes, source, plan_type, branch, base } = self;
        let plan_type = plan_type.map(|named| Some(named.0));
        PlanFields { intent, slug, title, branch, base, source, plan_type, closed_decisions, notes }
    }
}

/// The slugs that were chosen, which is all that the caller does not know yet.
fn outline(stack: &StackView) -> Value {
    let tickets: Vec<_> = stack.tickets.iter().map(|ticket| &ticket.slug).collect();
    json!({ "plan": stack.plan.slug, "tickets": tickets })
}

/// Create a plan, with its tickets, phases and tasks in one call if you have them.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Create {
    /// What the whole change is for.
    intent: String,
    #[serde(flatten)]
    fields: Fields,
    /// In order, the bottom of the stack first.
    tickets: Option<Vec<tickets::Add>>,
}

impl Arguments for Create {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let tickets = self.tickets.into_iter().flatten().map(tickets::Add::into_options).collect();
        let plan = NewPlan { fields: self.fields.into_options(Some(self.intent)), tickets };
        Ok(Reply::of(outline(&commands::plan::new(workspace, &plan)?)))
    }
}

/// Create a plan from markdown or an export, or apply an edited one. The plain form is `# Title`,
/// a paragraph of intent, `## Ticket`, `### Phase`, and list items as tasks. Runs nothing.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Import {
    /// A plan file. Give this or `text`.
    path: Option<PathBuf>,
    /// The plan itself.
    text: Option<String>,
    /// Default: detected from the content.
    format: Option<Named<Format>>,
    /// The new plan's slug.
    slug: Option<String>,
    /// What branches are named after, instead of `stack/` and the slug.
    branch: Option<String>,
    /// Refuse it for any error, even one that could be worked around.
    #[serde(default)]
    strict: bool,
    /// Leave out tickets whose tasks are all ticked.
    #[serde(default)]
    skip_done: bool,
    /// Apply it to the existing `plan`.
    #[serde(default)]
    update: bool,
    /// Let an update reorder, split or join branches.
    #[serde(default)]
    yes: bool,
}

impl Arguments for Import {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let Self { path, text, format, slug, branch, strict, skip_done, update, yes } = self;
        let hint = "give the `path` of a file, or the plan as `text`";
        let mut file = match (path, text) {
            (None, Some(text)) => PlanFile::of_text(&text)?.into(),
            // Not `-` or /dev/stdin: standard input is used for the protocol.
            (Some(path), None) if (path.is_file() || path.is_dir()) && path.as_os_str() != "-" => {
                PlanSource::read(&[path], None)?
            }
            (Some(path), None) => {
                let message = format!("{} is not a file", path.display());
                return Err(Error::new(Code::UnreadableFile, message, hint));
            }
            _ => {
                let message = "exactly one of `path` and `text` is needed";
                return Err(Error::new(Code::InvalidInput, message, hint));
            }
        };
        if skip_done && update {
            let message = "`skip_done` is for a new plan, so it cannot go with `update`";
            return Err(Error::new(Code::InvalidInput, message, "leave one of them out"));
        }
        let fields = PlanFields { slug, branch, ..PlanFields::default() };
        let format = format.map(|named| named.0);
        let options = ImportOptions { format, fields, strict, skip_done, update };
        let confirm = |lines: &[String]| {
            let message = format!("the file changes the stack's branches:\n{}", lines.join("\n"));
            let refusal =
                Error::new(Code::NeedsInput, message, hint!("pass {} to go ahead", Flag::Yes));
            if yes || workspace.dry_run { Ok(()) } else { Err(refusal) }
        };
        Ok(Reply::or_conflict(
            commands::plan::import(workspace, &mut file, &options, &confirm)?,
            |imported| {
                let mut reply = outline(&imported.stack);
                reply["format"] = json!(imported.format);
                reply["skipped"] = json!(imported.skipped);
                reply["changes"] = json!(imported.changes);
                reply["restack"] = json!(imported.restack);
                reply
            },
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Completed,
    Abandoned,
}

/// Change a plan's own fields, or close it. "" clears a field. Only the user accepts a plan.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Update {
    intent: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    /// It completes by itself with its last ticket. An abandoned plan keeps its branches.
    status: Option<Status>,
}

impl Arguments for Update {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let edited = commands::plan::edit(workspace, &self.fields.into_options(self.intent));
        update(edited, self.status, |status| {
            match (status, commands::plan::unfinished_warning(workspace)?) {
                (Status::Abandoned, _) => commands::plan::abandon(workspace),
                (Status::Completed, None) => commands::plan::complete(workspace),
                (Status::Completed, Some(reason)) => Err(Error::new(
                    Code::NeedsInput,
                    reason,
                    hint!(
                        "complete or drop them first, or ask the user to run {}",
                        Command::PlanComplete
                    ),
                )),
            }
        })
    }
}

/// Have the user's drafting agents write and review a plan, or resume a draft. It takes minutes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Draft {
    /// What is to be planned.
    task: Option<String>,
    slug: Option<String>,
    /// The user's answers to the drafter's questions.
    feedback: Option<String>,
}

impl Arguments for Draft {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let options = DraftOptions {
            wanted: DraftSelector { task: self.task.as_deref(), slug: self.slug.as_deref() },
            // Only the commands in the user's settings are run.
            agents: &Agents::default(),
            base: None,
            brief: BriefChoice::Discover,
            max_iterations: None,
            feedback: self.feedback.as_deref(),
            text: None,
        };
        let outcome = draft(workspace, &options)?;
        let mut reply = outcome.imported.map_or(json!({}), |it| outline(&it.stack));
        reply["draft"] = json!(outcome.draft);
        Ok(Reply::of(reply))
    }
}
