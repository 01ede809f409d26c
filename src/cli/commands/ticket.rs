//! `stack ticket`.

use super::{named, switch_of};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::model::TicketKind;
use crate::plans::fields::TicketFields;

#[derive(clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Add a ticket, last
    Add {
        /// What it delivers; also its review's title
        name: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a ticket. A repeated option replaces the whole list, and "" empties it
    Edit {
        #[command(flatten)]
        which: Which,
        /// Its new name
        #[arg(long, allow_hyphen_values = true)]
        name: Option<String>,
        #[command(flatten)]
        fields: Fields,
        /// Record that trunk has it, where `stack sync` cannot see that
        #[arg(long)]
        merged: bool,
        /// Record the address of a review that your own hook opened
        #[arg(long, value_name = "URL")]
        review_url: Option<String>,
    },
    /// Move a ticket that has not been started
    Move { ticket: String, position: usize },
    /// Take a ticket that has not been started out of the plan
    Drop(Which),
    /// Bring a dropped ticket back
    Restore(Which),
    /// Take a started ticket out of the stack, keeping its branch
    Abandon(Which),
    /// Put a submitted, completed or abandoned ticket back in progress
    Reopen(Which),
    /// Release a ticket that waits for approval
    Approve(Which),
}

#[derive(clap::Args)]
pub(in crate::cli) struct Which {
    /// A slug or a position [default: the checked-out ticket]
    pub ticket: Option<String>,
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
    /// What it stacks on: a ticket, or `trunk` [default: previous]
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
    /// Markdown that says more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<String>,
    /// Who is meant to do the work
    #[arg(long, value_parser = named::<TicketKind>())]
    kind: Option<TicketKind>,
    /// Mark it as the end of a milestone
    #[arg(long, conflicts_with = "no_milestone")]
    milestone: bool,
    /// Take that mark away
    #[arg(long)]
    no_milestone: bool,
    /// Hold it until a person approves it
    #[arg(long)]
    approval: bool,
}

impl Fields {
    fn to_ops(&self) -> TicketFields {
        TicketFields {
            slug: self.slug.clone(),
            detail: self.detail.clone(),
            skills: self.skills.clone(),
            after: self.after.clone(),
            on: self.on.clone(),
            scope: self.scope.clone(),
            accept: self.accept.clone(),
            manual_checks: self.manual_check.clone(),
            milestone: switch_of(self.milestone, self.no_milestone),
            kind: self.kind,
            approval: self.approval,
            ..TicketFields::default()
        }
    }
}

impl Command {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let workspace = cx.workspace()?;
        Ok(Reply::edited(match self {
            Self::Add { name, fields } => commands::ticket::add(workspace, name, &fields.to_ops()),
            Self::Edit { which, name, fields, merged, review_url } => commands::ticket::edit(
                workspace,
                which.ticket.as_deref(),
                &TicketFields {
                    name: name.clone(),
                    merged: *merged,
                    review_url: review_url.clone(),
                    ..fields.to_ops()
                },
            ),
            Self::Move { ticket, position } => {
                commands::ticket::move_to(workspace, ticket, *position)
            }
            Self::Drop(which) => commands::ticket::drop_ticket(workspace, which.ticket.as_deref()),
            Self::Restore(which) => commands::ticket::restore(workspace, which.ticket.as_deref()),
            Self::Abandon(which) => commands::ticket::abandon(workspace, which.ticket.as_deref()),
            Self::Reopen(which) => commands::ticket::reopen(workspace, which.ticket.as_deref()),
            Self::Approve(which) => commands::ticket::approve(workspace, which.ticket.as_deref()),
        }?))
    }
}
