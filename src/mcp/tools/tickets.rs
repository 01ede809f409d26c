//! The tools that add and change tickets.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, update};
use crate::commands;
use crate::commands::plan::NewTicket;
use crate::commands::verify::VerifyOptions;
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::mcp::reply::Reply;
use crate::mcp::schema::{Named, Selector};
use crate::model::{TicketKind, TicketStatus};
use crate::plans::change::Edited;
use crate::plans::fields::{NewPhase, TicketFields};

#[derive(Deserialize, JsonSchema)]
struct Fields {
    /// Its name in calls and in its branch.
    slug: Option<String>,
    /// Markdown: why it is needed, and what its author should know.
    detail: Option<String>,
    /// Skills to load before working on it.
    skills: Option<Vec<String>>,
    /// Tickets that must be finished first; [] for none. Default: ["previous"].
    depends_on: Option<Vec<Selector>>,
    /// The parent of its branch: a ticket, "trunk", or by default "previous".
    on: Option<Selector>,
    /// Globs for the files that it may change. Default: any.
    write_scope: Option<Vec<String>>,
    /// Shell commands that must pass before it is submitted.
    acceptance: Option<Vec<String>>,
    /// What the reviewer should check by hand.
    manual_checks: Option<Vec<String>>,
    /// Whether `stack run` stops for a review after it.
    milestone: Option<bool>,
    /// Who does the work: an agent, both, or a person.
    kind: Option<Named<TicketKind>>,
    /// True blocks it until a person approves it. No tool can undo that.
    #[serde(default)]
    require_approval: bool,
}

impl Fields {
    fn into_options(self) -> TicketFields {
        TicketFields {
            slug: self.slug,
            detail: self.detail,
            skills: self.skills,
            after: self.depends_on.map(|tickets| tickets.into_iter().map(String::from).collect()),
            on: self.on.map(String::from),
            scope: self.write_scope,
            accept: self.acceptance,
            manual_checks: self.manual_checks,
            milestone: self.milestone,
            kind: self.kind.map(|named| named.0),
            approval: self.require_approval,
            ..TicketFields::default()
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Phase {
    /// Its commit's subject.
    name: String,
    detail: Option<String>,
    tasks: Option<Vec<String>>,
}

/// Add a ticket at the end of the plan: one branch that can be reviewed and deployed alone.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Add {
    /// What it delivers; also its pull request's title.
    name: String,
    #[serde(flatten)]
    fields: Fields,
    /// One for each commit, in order.
    phases: Option<Vec<Phase>>,
}

impl Add {
    pub fn into_options(self) -> NewTicket {
        let phases = self.phases.into_iter().flatten();
        let phases = phases.map(|it| NewPhase {
            name: it.name,
            detail: it.detail,
            tasks: it.tasks.unwrap_or_default(),
        });
        NewTicket {
            name: self.name,
            fields: TicketFields { phases: phases.collect(), ..self.fields.into_options() },
        }
    }
}

impl Arguments for Add {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let NewTicket { name, fields } = self.into_options();
        commands::ticket::add(workspace, &name, &fields).map(Reply::edited)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Reviewed,
    Completed,
    Dropped,
    Pending,
    Abandoned,
    InProgress,
}

/// Change a ticket's fields, its status, or both. A list replaces the old one. To start or submit
/// it, use start_ticket or submit_ticket_for_review.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Update {
    ticket: Selector,
    name: Option<String>,
    #[serde(flatten)]
    fields: Fields,
    /// `reviewed` and `completed` fire hooks, so set them only if the user says so. `dropped` removes an
    /// unstarted ticket and `pending` restores it. `abandoned` takes a started one out of the stack and
    /// `in_progress` reopens it.
    status: Option<Status>,
    /// Renames its branch. Its review stays the same.
    branch: Option<String>,
}

impl Arguments for Update {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let fields =
            TicketFields { name: self.name, branch: self.branch, ..self.fields.into_options() };
        let edited = commands::ticket::edit(workspace, Some(&self.ticket), &fields);
        // The edit may have changed its slug or its position.
        let ticket = match &edited {
            Ok(Outcome::Done(Edited { ticket: Some(now), .. })) if !workspace.dry_run => {
                now.slug.to_string()
            }
            _ => self.ticket.into(),
        };
        let which = Some(&*ticket);
        update(edited, self.status, |status| {
            if matches!(status, Status::Reviewed | Status::Completed) {
                require_verified(workspace, &ticket)?;
            }
            match status {
                Status::Reviewed => commands::reviewed(workspace, which),
                Status::Completed => commands::complete(workspace, which),
                Status::Dropped => commands::ticket::drop_ticket(workspace, which),
                Status::Pending => commands::ticket::restore(workspace, which),
                Status::Abandoned => commands::ticket::abandon(workspace, which),
                Status::InProgress => commands::ticket::reopen(workspace, which),
            }
        })
    }
}

/// Without this, a ticket that skips `submit` would never run its acceptance checks.
fn require_verified(workspace: &Workspace, selector: &str) -> Result<()> {
    let plan = workspace.plan()?;
    let ticket = &plan.tickets[plan.find_ticket(selector)?];
    if ticket.status != TicketStatus::InProgress || ticket.acceptance.is_empty() {
        return Ok(());
    }
    let options = VerifyOptions { ticket: Some(selector.to_owned()), ..VerifyOptions::default() };
    commands::verify::verify_failure(&commands::verify(workspace, &options)?, true)
        .map_or(Ok(()), Err)
}

/// Move a ticket, and rebase the branches to match.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Move {
    ticket: Selector,
    /// Where it goes, counted from 1.
    position: usize,
}

impl Arguments for Move {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::ticket::move_to(workspace, &self.ticket, self.position).map(Reply::edited)
    }
}
