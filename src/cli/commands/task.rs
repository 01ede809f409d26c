//! `stack task`.

use super::switch_of;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::model::TaskStatus;
use crate::plans::fields::TaskFields;

#[derive(clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Add a task to a phase, last
    Add {
        /// TICKET/N
        phase: String,
        /// What to do
        text: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a task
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
    /// Take a task out of the plan
    Drop(Which),
    /// Release a task that waits for approval
    Approve(Which),
}

#[derive(clap::Args)]
pub(in crate::cli) struct Which {
    /// TICKET/N/M
    task: String,
}

#[derive(clap::Args)]
pub(in crate::cli) struct Fields {
    /// Markdown that says more
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<String>,
    /// It can be done beside the parallel tasks next to it
    #[arg(long, conflicts_with = "sequential")]
    parallel: bool,
    /// It waits for the task before it [default]
    #[arg(long)]
    sequential: bool,
    /// Mark it as optional
    #[arg(long, conflicts_with = "no_optional")]
    optional: bool,
    /// Take that mark away
    #[arg(long)]
    no_optional: bool,
    /// Hold it, and its phase's commit, until a person approves it
    #[arg(long)]
    approval: bool,
}

impl Fields {
    fn to_ops(&self, text: Option<&String>) -> TaskFields {
        TaskFields {
            text: text.cloned(),
            detail: self.detail.clone(),
            parallel: switch_of(self.parallel, self.sequential),
            optional: switch_of(self.optional, self.no_optional),
            approval: self.approval,
        }
    }
}

impl Command {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let workspace = cx.workspace()?;
        Ok(Reply::edited(match self {
            Self::Add { phase, text, fields } => {
                commands::task::add(workspace, phase, text, &fields.to_ops(None))
            }
            Self::Edit { which, text, fields } => {
                commands::task::edit(workspace, &which.task, &fields.to_ops(text.as_ref()))
            }
            Self::Start(which) => {
                commands::task::set_status(workspace, &which.task, TaskStatus::InProgress)
            }
            Self::Done(which) => {
                commands::task::set_status(workspace, &which.task, TaskStatus::Done)
            }
            Self::Reopen(which) => {
                commands::task::set_status(workspace, &which.task, TaskStatus::Pending)
            }
            Self::Drop(which) => {
                commands::task::set_status(workspace, &which.task, TaskStatus::Dropped)
            }
            Self::Approve(which) => commands::task::approve(workspace, &which.task),
        }?))
    }
}
