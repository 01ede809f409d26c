//! `stack start`.

use std::path::PathBuf;

use crate::cli::screens::fact;
use crate::cli::{Context, NextStep, Reply, screens};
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
    /// For a plan's first ticket: its base, instead of trunk
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Start even if a ticket that it depends on is unfinished
    #[arg(long, short)]
    force: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { ticket, worktree, base, force } = self;
        let ticket = ticket_selector(cx.workspace()?, ticket.as_deref())?;
        let started =
            commands::start(cx.workspace()?, &StartOptions { ticket, worktree, base, force })?;
        let ticket = &started.ticket;
        let branch = ticket.branch.as_deref().unwrap_or_default();
        let base = ticket.base_branch.as_deref().unwrap_or_default();
        let mut lines = vec![format!("Started {}", screens::ticket(ticket.position, &ticket.name))];
        lines.extend(fact("branch", &format!("{branch} on {base}")));
        lines.extend(fact("worktree", &list(&started.worktree)));
        lines.extend(fact("skills", &list(&ticket.skills)));
        lines.extend(fact("scope", &list(&ticket.write_scope)));
        lines
            .extend(started.closed_decisions.iter().flat_map(|decision| fact("decided", decision)));
        let next = match (&started.worktree, started.next.ready.first()) {
            (Some(root), _) => NextStep::Shell(format!("cd {}", shell_words::quote(root))),
            (None, Some(step)) => NextStep::Command(step.command.clone()),
            (None, None) => NextStep::Implied,
        };
        Ok(Reply::change(lines, started).then(next))
    }
}
