//! `stack ticket`.

use super::{named, on_or_off};
use crate::cli::{Context, Reply, prompt};
use crate::commands::ticket::{self, CloseReview};
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::TicketKind;
use crate::plans::change::Edited;
use crate::plans::fields::TicketFields;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// Add a ticket at the end of the plan
    Add {
        /// What it delivers; also its pull request's title
        name: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Edit a ticket. A repeated option replaces the whole list, and "" empties it
    Edit {
        #[command(flatten)]
        which: Which,
        /// Its new name
        #[arg(long, allow_hyphen_values = true)]
        name: Option<String>,
        #[command(flatten)]
        fields: Fields,
        /// Rename its branch; a pull request stays the same
        #[arg(long, value_name = "NAME")]
        branch: Option<String>,
        /// Record it as merged, if `stack sync` cannot detect that
        #[arg(long)]
        merged: bool,
        /// Record the URL of a pull request that your own hook opened
        #[arg(long, value_name = "URL")]
        review_url: Option<String>,
    },
    /// Move a ticket to another position, and rebase the branches to match
    Move { ticket: String, position: usize },
    /// Remove a ticket that has not been started from the plan
    Drop(Which),
    /// Delete a ticket and its branch, and take its commits out of those above
    Delete(Leaving),
    /// Restore a dropped ticket
    Restore(Which),
    /// Take a started ticket out of the stack, keeping its branch
    Abandon(Which),
    /// Put a submitted, completed or abandoned ticket back in progress
    Reopen(Which),
    /// Keep a ticket from being rewritten or pushed; `sync` follows the remote
    Freeze(Which),
    /// Let a frozen ticket be changed and pushed
    Unfreeze(Which),
    /// Approve a ticket that waits for approval
    Approve(Which),
}

#[derive(clap::Args)]
pub(in crate::cli) struct Which {
    /// A slug, a position or a branch [default: the checked-out ticket]
    ticket: Option<String>,
}

impl Which {
    pub fn get(&self) -> Option<&str> {
        self.ticket.as_deref()
    }
}

// A ticket that is to leave the stack.
#[derive(clap::Args)]
pub(in crate::cli) struct Leaving {
    #[command(flatten)]
    which: Which,
    /// Close its pull request too [default: ask, on a terminal]
    #[arg(long)]
    close_review: bool,
}

impl Leaving {
    pub fn run(
        self,
        cx: &Context,
        command: fn(&Workspace, Option<&str>, CloseReview) -> Result<Outcome<Edited>>,
    ) -> Result<Reply> {
        let close = |url: &str| match self.close_review || cx.globals.yes {
            false if cx.is_interactive() && !cx.globals.dry_run => {
                prompt::confirm(&format!("Close {url} too?"))
            }
            agreed => Ok(agreed),
        };
        command(cx.workspace()?, self.which.get(), &close).map(Reply::edited)
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Fields {
    /// Its name on the command line and in its branch
    #[arg(long)]
    slug: Option<String>,
    /// A skill that the work needs (repeatable)
    #[arg(long = "skill", value_name = "SKILL")]
    skills: Option<Vec<String>>,
    /// A ticket that must be finished first (repeatable); "" for none [default: previous]
    #[arg(long, value_name = "TICKET")]
    after: Option<Vec<String>>,
    /// The parent of its branch: a ticket, or `trunk` [default: previous]
    #[arg(long, value_name = "TICKET")]
    on: Option<String>,
    /// A glob for the files it may change (repeatable)
    #[arg(long, value_name = "GLOB")]
    scope: Option<Vec<String>>,
    /// A command that must pass before it is submitted (repeatable)
    #[arg(long, value_name = "CMD")]
    accept: Option<Vec<String>>,
    /// Something for the reviewer to check by hand (repeatable)
    #[arg(long, value_name = "TEXT")]
    manual_check: Option<Vec<String>>,
    /// More detail, in markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<String>,
    /// Who is meant to do the work
    #[arg(long, value_parser = named::<TicketKind>())]
    kind: Option<TicketKind>,
    /// Mark it as the end of a milestone
    #[arg(long, conflicts_with = "no_milestone")]
    milestone: bool,
    /// Remove that mark
    #[arg(long)]
    no_milestone: bool,
    /// Block it until a person approves it
    #[arg(long)]
    approval: bool,
}

impl Fields {
    fn into_options(self) -> TicketFields {
        TicketFields {
            slug: self.slug,
            detail: self.detail,
            skills: self.skills,
            after: self.after,
            on: self.on,
            scope: self.scope,
            accept: self.accept,
            manual_checks: self.manual_check,
            milestone: on_or_off(self.milestone, self.no_milestone),
            kind: self.kind,
            approval: self.approval,
            ..TicketFields::default()
        }
    }
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        Ok(Reply::edited(match self {
            Self::Add { name, fields } => ticket::add(ws, &name, &fields.into_options()),
            Self::Edit { which, name, fields, branch, merged, review_url } => {
                let fields =
                    TicketFields { name, branch, merged, review_url, ..fields.into_options() };
                ticket::edit(ws, which.get(), &fields)
            }
            Self::Move { ticket, position } => ticket::move_to(ws, &ticket, position),
            Self::Drop(which) => ticket::drop_ticket(ws, which.get()),
            Self::Delete(leaving) => return leaving.run(cx, ticket::delete),
            Self::Restore(which) => ticket::restore(ws, which.get()),
            Self::Abandon(which) => ticket::abandon(ws, which.get()),
            Self::Reopen(which) => ticket::reopen(ws, which.get()),
            Self::Freeze(which) => ticket::set_frozen(ws, which.get(), true),
            Self::Unfreeze(which) => ticket::set_frozen(ws, which.get(), false),
            Self::Approve(which) => ticket::approve(ws, which.get()),
        }?))
    }
}
