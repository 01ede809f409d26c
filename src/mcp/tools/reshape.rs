//! The tools that add commits with no plan, and that join, split and delete started work.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Arguments;
use super::work::{Changes, committed};
use crate::commands;
use crate::commands::commit_phase::CommitOptions;
use crate::commands::create::CreateOptions;
use crate::commands::split::{self, ByPlanOptions, Part};
use crate::engine::Workspace;
use crate::engine::edit::require_agent_may_commit;
use crate::error::{Code, Error, Result};
use crate::mcp::reply::Reply;
use crate::mcp::schema::Selector;

/// Make a ticket and its branch on the checked-out one, and commit any changes. It needs no plan.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Create {
    /// Default: the commit's subject.
    name: Option<String>,
    /// Default: the name.
    message: Option<String>,
    branch: Option<String>,
    /// Put it beneath the tickets that are on this one.
    #[serde(default)]
    insert: bool,
    #[serde(flatten)]
    changes: Changes,
}

impl Arguments for Create {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let Self { name, message, branch, insert, changes } = self;
        if name.is_none() && message.is_none() {
            return Err(Error::new(
                Code::InvalidInput,
                "the ticket needs a name",
                "give `name` or `message`",
            ));
        }
        let commit =
            CommitOptions { message, take: changes.into_options()?, ..CommitOptions::default() };
        let outcome = commands::create(workspace, &CreateOptions { name, branch, insert, commit })?;
        Ok(Reply::or_conflict(outcome, |made| {
            json!({
                "plan": made.plan,
                "ticket": made.ticket.slug,
                "branch": made.ticket.branch,
                "commit": made.commit,
                "new_files": made.new_files,
                "adopted": made.adopted,
                "restack": made.restack,
            })
        }))
    }
}

/// Commit changes to the checked-out ticket as a new phase. The tickets above are rebased.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Commit {
    message: String,
    #[serde(flatten)]
    changes: Changes,
}

impl Arguments for Commit {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        require_agent_may_commit(workspace)?;
        let (message, take) = (Some(self.message), self.changes.into_options()?);
        let options = CommitOptions { message, take, ..CommitOptions::default() };
        Ok(Reply::or_conflict(commands::commit(workspace, &options)?, committed))
    }
}

/// Join a ticket with its parent. Its branch is deleted, and its review stays open.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Fold {
    /// Default: the checked-out ticket.
    ticket: Option<Selector>,
}

impl Arguments for Fold {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::fold(workspace, self.ticket.as_deref(), &|_| Ok(false)).map(Reply::edited)
    }
}

/// Join a phase and its commit with the one before.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Squash {
    /// TICKET/N, or a commit. Default: the checked-out ticket's newest.
    phase: Option<Selector>,
    /// Default: both messages.
    message: Option<String>,
}

impl Arguments for Squash {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::phase::squash(workspace, self.phase.as_deref(), self.message.as_deref())
            .map(Reply::edited)
    }
}

/// Begin a new ticket at a phase or, with `paths`, move those files of it into a new phase before it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Split {
    /// TICKET/N, or a commit.
    at: Selector,
    #[serde(default)]
    paths: Vec<String>,
    /// The new ticket's name, or the new commit's message.
    name: Option<String>,
}

impl Arguments for Split {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let Self { at, paths, name } = self;
        Ok(Reply::edited(if paths.is_empty() {
            split::at(workspace, &[at.into()], name.as_deref())?
        } else {
            let part = Part::Paths(paths.into_iter().map(Into::into).collect());
            split::commit(workspace, Some(&at), &part, || Ok(name))?
        }))
    }
}

/// Share one big change out among the plan's unstarted tickets, by their write scopes.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SplitByPlan {
    /// The branch that has it. Default: the uncommitted changes.
    from: Option<String>,
    /// GLOB=TICKET, for files that no scope or several scopes have.
    #[serde(default)]
    assign: Vec<String>,
}

impl Arguments for SplitByPlan {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        let options = ByPlanOptions { from: self.from, assign: self.assign, ask: None };
        Ok(Reply::of(json!({ "tickets": split::by_plan(workspace, &options)? })))
    }
}

/// Delete a ticket and its branch, and take its commits out of all that is above. Its review stays open.
#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteTicket {
    ticket: Selector,
}

impl Arguments for DeleteTicket {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::ticket::delete(workspace, Some(&self.ticket), &|_| Ok(false)).map(Reply::edited)
    }
}

/// Delete a phase, and take its commit out of all that is above.
#[derive(Deserialize, JsonSchema)]
pub(super) struct DeletePhase {
    /// TICKET/N, or a commit.
    phase: Selector,
}

impl Arguments for DeletePhase {
    fn run(self, workspace: &Workspace) -> Result<Reply> {
        commands::phase::delete(workspace, &self.phase).map(Reply::edited)
    }
}
