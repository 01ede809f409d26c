//! `stack submit`.

use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::commands::submit::{Selection, SubmitOptions};
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// [default: the checked-out ticket]
    ticket: Option<String>,
    /// Submit every started ticket
    #[arg(long, short, conflicts_with = "ticket")]
    all: bool,
    /// Push even with uncommitted phases; run no acceptance checks, and leave statuses alone
    #[arg(long, conflicts_with = "complete")]
    draft: bool,
    /// Go on to `completed`, which fires ticket.completed
    #[arg(long)]
    complete: bool,
    /// Skip the acceptance checks, and the pre-submit and pre-push hooks
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    invitation: super::forge::Invitation,
}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let selection =
            if self.all { Selection::All } else { Selection::Downstack(self.ticket.clone()) };
        let options = SubmitOptions {
            selection,
            draft: self.draft,
            complete: self.complete,
            no_verify: self.no_verify,
            invite: self.invitation.to_ops(),
        };
        let submitted = commands::submit(cx.workspace()?, &options)?;
        Ok(Reply::change(screens::report::submitted(&submitted), submitted))
    }
}
