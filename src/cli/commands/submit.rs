//! `stack submit`.

use crate::cli::{Context, Reply, prompt, screens};
use crate::commands;
use crate::commands::submit::{Selection, SubmitOptions};
use crate::error::Result;

const NOTE: &str = "It runs the acceptance checks, pushes, and marks the tickets ready for review.
After `stack hooks install forge`, it also opens or updates pull requests.";

#[derive(clap::Args)]
#[command(after_help = NOTE)]
pub(in crate::cli) struct Args {
    /// [default: the checked-out ticket]
    ticket: Option<String>,
    /// Submit every started ticket
    #[arg(long, short, alias = "stack", conflicts_with = "ticket")]
    all: bool,
    /// Push even with uncommitted phases; run no acceptance checks, and leave statuses alone
    #[arg(long, conflicts_with = "complete")]
    draft: bool,
    /// Also mark the tickets as completed, which fires ticket.completed
    #[arg(long)]
    complete: bool,
    /// Skip the acceptance checks, and the pre-submit and pre-push hooks
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    requests: super::forge::Requests,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { ticket, all, draft, complete, no_verify, requests } = self;
        let selection = if all { Selection::All } else { Selection::Downstack(ticket) };
        let invite = requests.into_options();
        let options = SubmitOptions { selection, draft, complete, no_verify, invite };
        if cx.is_interactive() && !cx.globals.dry_run && !cx.globals.yes {
            commands::forge::offer_reviews(cx.workspace()?, |host| {
                prompt::confirm(&format!("Open pull requests on {host}, now and at each submit?"))
            })?;
        }
        let submitted = commands::submit(cx.workspace()?, &options)?;
        Ok(Reply::change(screens::report::submitted(&submitted), submitted))
    }
}
