//! `stack adopt`.

use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::commands::adopt::AdoptOptions;
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The stack's branches, bottom first
    #[arg(required = true, value_name = "BRANCH")]
    branches: Vec<String>,
    /// What the whole change is for
    #[arg(long, allow_hyphen_values = true)]
    intent: Option<String>,
    /// The plan's slug [default: from the intent, or the top branch]
    #[arg(long)]
    slug: Option<String>,
    /// What the branches stand on, in place of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let options = AdoptOptions {
            branches: self.branches.clone(),
            intent: self.intent.clone(),
            slug: self.slug.clone(),
            base: self.base.clone(),
        };
        let stack = commands::adopt(cx.workspace()?, &options)?;
        Ok(Reply::change(
            screens::stack::picture(&stack, None, stack.plan.base_branch.as_deref()),
            stack,
        ))
    }
}
