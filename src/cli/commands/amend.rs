//! `stack amend`, `stack reword` and `stack absorb`.

use std::path::PathBuf;

use super::commit_phase::{Changes, Message};
use crate::cli::style::safe;
use crate::cli::terminal::stderr_line;
use crate::cli::{Context, Reply, prompt};
use crate::commands;
use crate::commands::amend::AmendOptions;
use crate::commands::reword::RewordOptions;
use crate::error::Result;
use crate::git::list_paths;
use crate::model::text::count;

#[derive(clap::Args)]
#[command(after_help = "To change only the message, use `stack reword`.")]
pub(in crate::cli) struct Args {
    /// TICKET/N, a commit, or TICKET for its newest commit [default: the checked-out ticket]
    phase: Option<String>,
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    changes: Changes,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let ask = |files: &[PathBuf]| {
            let (n, files) = (count(files.len(), "untracked file"), list_paths(files));
            stderr_line(&format!("Untracked: {}", safe(&files)));
            prompt::confirm(&format!("Add {n} to the commit?"))
        };
        let asks = cx.is_interactive() && !cx.globals.yes && !cx.globals.dry_run;
        let options = AmendOptions {
            ask: asks.then_some(&ask),
            phase: self.phase,
            message: self.message.text(),
            edit: self.message.edit,
            take: self.changes.take(),
            no_verify: self.changes.no_verify,
        };
        Ok(Reply::rewritten(commands::amend(cx.workspace()?, &options)?, "Nothing changed"))
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "With no message it opens your editor. Uncommitted changes stay as they are."
)]
pub(in crate::cli) struct Reword {
    /// TICKET/N, a commit, or TICKET for its newest commit [default: the checked-out ticket]
    phase: Option<String>,
    #[command(flatten)]
    message: Message,
    /// Skip git's commit-msg hook
    #[arg(long)]
    no_verify: bool,
}

impl Reword {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { phase, message, no_verify } = self;
        let options =
            RewordOptions { phase, message: message.text(), edit: message.edit, no_verify };
        Ok(Reply::rewritten(
            commands::reword(cx.workspace()?, options)?,
            "The message is unchanged",
        ))
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "New, deleted and binary files, and hunks that span two commits, stay uncommitted."
)]
pub(in crate::cli) struct Absorb {
    #[command(flatten)]
    changes: Changes,
}

impl Absorb {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let outcome =
            commands::absorb(cx.workspace()?, &self.changes.take(), self.changes.no_verify)?;
        Ok(Reply::rewritten(outcome, "Nothing changed"))
    }
}
