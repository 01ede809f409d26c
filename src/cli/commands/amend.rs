//! `stack amend` and `stack absorb`.

use super::commit_phase::{Changes, Message};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::amend::AmendOptions;
use crate::error::Result;

#[derive(clap::Args)]
#[command(after_help = "To reword only: `stack amend 1/2 --staged -m MESSAGE`")]
pub(in crate::cli) struct Args {
    /// TICKET/N, or TICKET for its newest committed phase [default: the checked-out ticket]
    phase: Option<String>,
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    changes: Changes,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let options = AmendOptions {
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
    after_help = "New, deleted and binary files, and hunks that span two phases, stay uncommitted."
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
