//! `stack verify`.

use serde_json::json;

use crate::cli::{Context, NextStep, Reply, screens};
use crate::commands;
use crate::commands::verify::VerifyOptions;
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Checks run in a fresh checkout of the ticket's tip, after the command in stack.verifySetup."
)]
pub(in crate::cli) struct Args {
    /// [default: the checked-out ticket]
    ticket: Option<String>,
    /// Verify every started ticket, each on its own branch
    #[arg(long, short, conflicts_with_all = ["ticket", "in_place"])]
    all: bool,
    /// Also run checks that have already passed on the same files
    #[arg(long)]
    again: bool,
    /// Run in this checkout, with its build caches; it must be clean
    #[arg(long)]
    in_place: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        cx.refuse_dry_run()?;
        let Self { ticket, all, again, in_place } = self;
        let options = VerifyOptions { ticket, all, again, in_place };
        let results = commands::verify(cx.workspace()?, &options)?;
        let lines = screens::or_note(
            screens::report::verified(&results),
            "No ticket has a branch to verify",
        );
        let failure = commands::verify::verify_failure(&results, false);
        Ok(Reply::answer(lines, json!({ "passed": failure.is_none(), "tickets": results }))
            .failing(failure)
            .then(NextStep::Implied))
    }
}
