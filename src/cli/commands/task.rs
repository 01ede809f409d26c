//! `stack task`.

use super::on_or_off;
use crate::cli::{Context, Reply};
use crate::commands::task;
use crate::error::Result;
use crate::model::TaskStatus;
use crate::plans::fields::TaskFields;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// Add a task at the end of a phase
    Add {
        /// TICKET/N
        phase: String,
        /// What to do
        text: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Edit a task
    Edit {
        #[command(flatten)]
        which: Which,
        /// Its new text
        #[arg(long, allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Mark a task as being worked on
    Start(Which),
    /// Tick a task
    Done(Which),
    /// Make a ticked or dropped task pending again
    #[command(visible_alias = "restore")]
    Reopen(Which),
    /// Remove a task from the plan
    Drop(Which),
    /// Approve a task that waits for approval
    Approve(Which),
}

#[derive(clap::Args)]
pub(in crate::cli) struct Which {
    /// TICKET/N/M
    task: String,
}

#[derive(clap::Args)]
pub(in crate::cli) struct Fields {
    /// More detail, in markdown
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<String>,
    /// It can be done at the same time as the parallel tasks next to it
    #[arg(long, conflicts_with = "sequential")]
    parallel: bool,
    /// It waits for the task before it [default]
    #[arg(long)]
    sequential: bool,
    /// Mark it as optional
    #[arg(long, conflicts_with = "no_optional")]
    optional: bool,
    /// Remove that mark
    #[arg(long)]
    no_optional: bool,
    /// Block it, and its phase's commit, until a person approves it
    #[arg(long)]
    approval: bool,
}

impl Fields {
    fn into_options(self, text: Option<String>) -> TaskFields {
        TaskFields {
            text,
            detail: self.detail,
            parallel: on_or_off(self.parallel, self.sequential),
            optional: on_or_off(self.optional, self.no_optional),
            approval: self.approval,
        }
    }
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        Ok(Reply::edited(match self {
            Self::Add { phase, text, fields } => {
                task::add(ws, &phase, &text, &fields.into_options(None))
            }
            Self::Edit { which, text, fields } => {
                task::edit(ws, &which.task, &fields.into_options(text))
            }
            Self::Start(which) => task::set_status(ws, &which.task, TaskStatus::InProgress),
            Self::Done(which) => task::set_status(ws, &which.task, TaskStatus::Done),
            Self::Reopen(which) => task::set_status(ws, &which.task, TaskStatus::Pending),
            Self::Drop(which) => task::set_status(ws, &which.task, TaskStatus::Dropped),
            Self::Approve(which) => task::approve(ws, &which.task),
        }?))
    }
}
