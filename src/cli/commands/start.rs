//! `stack start`.

use std::path::PathBuf;

use crate::cli::reply::NextStep;
use crate::cli::style::safe;
use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::commands::start::StartOptions;
use crate::error::Result;
use crate::model::text::list;
use crate::team::epics::ticket_selector;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A position, a slug, or its issue as '#N' [default: the first that is ready]
    ticket: Option<String>,
    /// Check the branch out in a new worktree there, and leave this one alone
    #[arg(long, value_name = "DIR")]
    worktree: Option<PathBuf>,
    /// For a plan's first ticket: what to stack on, in place of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Start although a ticket that it depends on is unfinished
    #[arg(long, short)]
    force: bool,
}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let options = StartOptions {
            ticket: ticket_selector(cx.workspace()?, self.ticket.as_deref())?,
            worktree: self.worktree.clone(),
            base: self.base.clone(),
            force: self.force,
        };
        let started = commands::start(cx.workspace()?, &options)?;
        let ticket = &started.ticket;
        let (branch, base) = (
            ticket.branch.as_deref().unwrap_or_default(),
            ticket.base_branch.as_deref().unwrap_or_default(),
        );
        let mut lines = vec![
            format!("Started {}", screens::ticket(ticket.position, &ticket.name)),
            format!("  branch: {} on {}", safe(branch), safe(base)),
        ];
        let facts = [
            ("worktree", list(&started.worktree)),
            ("skills", list(&ticket.skills)),
            ("scope", list(&ticket.write_scope)),
        ];
        let facts = facts
            .into_iter()
            .chain(started.closed_decisions.iter().map(|decision| ("decided", decision.clone())));
        lines.extend(
            facts
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| format!("  {name}: {}", safe(&value))),
        );
        let next = match (&started.worktree, started.next.ready.first()) {
            (Some(root), _) => NextStep::Command(format!("cd {}", shell_words::quote(root))),
            (None, Some(step)) => NextStep::Command(step.command.to_string()),
            (None, None) => NextStep::Implied,
        };
        Ok(Reply::change(lines, started).then(next))
    }
}
