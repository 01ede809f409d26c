//! `stack adopt`.

use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::commands::adopt::AdoptOptions;
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Branches join the plan that they are on, or that --plan names. Otherwise they make a new one."
)]
pub(in crate::cli) struct Args {
    /// The stack's branches [default: the checked-out one, and those below it]
    #[arg(value_name = "BRANCH")]
    branches: Vec<String>,
    /// What the whole change is for
    #[arg(long, allow_hyphen_values = true)]
    intent: Option<String>,
    /// The plan's slug [default: from the intent, or the top branch]
    #[arg(long)]
    slug: Option<String>,
    /// The base of the bottom branch, instead of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { branches, intent, slug, base } = self;
        let stack =
            commands::adopt(cx.workspace()?, &AdoptOptions { branches, intent, slug, base })?;
        let lines = screens::stack::draw(&stack, None, stack.plan.base_branch.as_deref());
        Ok(Reply::change(lines, stack))
    }
}
