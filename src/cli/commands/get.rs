//! `stack get`.

use crate::cli::{Context, NextStep, Reply, screens};
use crate::commands;
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Its tickets are frozen: `sync` follows them, and nothing here changes them."
)]
pub(in crate::cli) struct Args {
    /// The top branch on the remote, or '#N' for a pull request's
    branch: String,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        Ok(Reply::or_conflict(commands::get(cx.workspace()?, &self.branch)?, |stack| {
            let lines = screens::stack::draw(&stack, None, stack.plan.base_branch.as_deref());
            Reply::change(lines, stack).then(NextStep::None)
        }))
    }
}
