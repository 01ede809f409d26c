//! The flags that every command takes, and the list of commands.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::commands::*;
use super::style::Color;
use super::{Context, Reply};
use crate::commands;

use crate::error::Result;
use crate::txn::Direction;

const SELECTORS: &str = "\
TICKET is a slug or a position, PHASE is TICKET/N and TASK is TICKET/N/M, all counted from 1.
Left out, they mean the checked-out ticket and its first uncommitted phase.

New here? `stack demo` shows the whole job in a temporary folder.";

/// Turns a plan into stacked git branches: a branch per ticket, a commit per phase.
#[derive(Parser)]
#[command(name = "stack", version, after_help = SELECTORS, max_term_width = 100)]
pub(super) struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(super) struct Globals {
    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub folder: Vec<PathBuf>,
    /// Work on this plan, not the current one
    #[arg(long, value_name = "SLUG", global = true)]
    pub plan: Option<String>,
    /// Print exactly one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Say what would happen, and change nothing
    #[arg(long, short = 'n', global = true)]
    pub dry_run: bool,
    /// Answer yes to confirmations
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Print only what was asked for, warnings and errors
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// auto (on a terminal, unless NO_COLOR is set), always or never
    #[arg(
        long,
        value_name = "WHEN",
        global = true,
        value_enum,
        default_value_t,
        hide_possible_values = true
    )]
    pub color: Color,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write, read and change plans
    #[command(subcommand)]
    Plan(plan::Command),
    /// Add and change tickets: a ticket is one reviewable branch
    #[command(subcommand)]
    Ticket(ticket::Command),
    /// Add and change phases: a phase is one commit
    #[command(subcommand)]
    Phase(phase::Command),
    /// Add, change and tick tasks
    #[command(subcommand)]
    Task(task::Command),

    /// Cut the next ticket's branch on the one before it
    Start(start::Args),
    /// Make the commit for a phase, and tick its tasks
    CommitPhase(commit_phase::Args),
    /// Push a ticket and what it stands on, and mark them ready for review
    Submit(submit::Args),
    /// Mark a ticket as reviewed
    Reviewed(ticket::Which),
    /// Mark a ticket as completed
    Complete(ticket::Which),
    /// Show the stack at a glance
    Status,
    /// Say what can be done now, and what holds the rest
    Next,
    /// Show a ticket's committed changes, as its review will
    Diff(diff::Args),
    /// Run a ticket's acceptance checks on its committed tip
    Verify(verify::Args),

    /// Check out a ticket's branch
    Switch {
        /// A ticket, `trunk`, or the name of either's branch
        ticket: String,
    },
    /// Check out the ticket above
    Up(switch::Steps),
    /// Check out the ticket below, or trunk
    Down(switch::Steps),
    /// Check out the top of the stack
    Top,
    /// Check out the bottom of the stack
    Bottom,
    /// Make a plan of existing branches, with a phase for each commit
    Adopt(adopt::Args),

    /// Fold changes into a committed phase, or reword it; everything above follows
    Amend(amend::Args),
    /// Send each changed hunk to the phase that last touched its lines
    Absorb(amend::Absorb),
    /// Put every ticket back on its parent, the first on local trunk
    Restack,
    /// Fetch, drop what was merged, take in what others pushed, and restack
    Sync {
        /// Then submit the tickets that are finished or were pushed before
        #[arg(long)]
        push: bool,
    },
    /// Merge the stack's reviews from the bottom, as far as a ticket
    Land(forge::Land),
    /// Go on after a conflict, with the staged resolution
    Continue {
        /// Accept files that still hold conflict markers
        #[arg(long)]
        allow_markers: bool,
    },
    /// Give up after a conflict, leaving every branch as it was
    Abort,
    /// Take back the last operation: plan, branches and work tree
    Undo,
    /// Do again what was last undone
    Redo,
    /// List the operations that can be undone
    History(history::Args),

    /// Have an agent work through the plan, independent tickets side by side
    Run(run::Args),
    /// Serve the plan to a coding agent, over MCP on standard input and output
    Mcp(mcp::Args),
    /// List, show and install the skills that teach an agent to use stack
    #[command(subcommand)]
    Skills(skills::Command),

    /// List, install, trust and retry lifecycle hooks
    #[command(subcommand)]
    Hooks(hooks::Command),
    /// Publish and look at reviews on GitHub, GitLab or Gitea
    #[command(subcommand)]
    Forge(forge::Command),
    /// Find where the plan and git disagree
    Doctor {
        /// Repair what can be repaired
        #[arg(long)]
        fix: bool,
    },
    /// Print the script that makes a shell complete commands, tickets and plans
    Completions(completions::Args),
    /// Write the man pages, or print the command reference
    Manual(manual::Args),
    /// Run the whole job on a sample project
    Demo {
        /// A new folder for it [default: a temporary one]
        dir: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        match self {
            Self::Plan(command) => command.run(cx),
            Self::Ticket(command) => command.run(cx),
            Self::Phase(command) => command.run(cx),
            Self::Task(command) => command.run(cx),
            Self::Start(args) => args.run(cx),
            Self::CommitPhase(args) => args.run(cx),
            Self::Submit(args) => args.run(cx),
            Self::Reviewed(which) => {
                Ok(Reply::edited(commands::reviewed(cx.workspace()?, which.ticket.as_deref())?))
            }
            Self::Complete(which) => {
                Ok(Reply::edited(commands::complete(cx.workspace()?, which.ticket.as_deref())?))
            }
            Self::Status => status::status(cx),
            Self::Next => status::next(cx),
            Self::Diff(args) => args.run(cx),
            Self::Verify(args) => args.run(cx),
            Self::Switch { ticket } => commands::switch(cx.workspace()?, ticket).map(switch::reply),
            Self::Up(by) => commands::up(cx.workspace()?, by.steps).map(switch::reply),
            Self::Down(by) => commands::down(cx.workspace()?, by.steps).map(switch::reply),
            Self::Top => commands::top(cx.workspace()?).map(switch::reply),
            Self::Bottom => commands::bottom(cx.workspace()?).map(switch::reply),
            Self::Adopt(args) => args.run(cx),
            Self::Amend(args) => args.run(cx),
            Self::Absorb(args) => args.run(cx),
            Self::Restack => Ok(Reply::rewritten(
                commands::restack(cx.workspace()?)?,
                "Every ticket is on its parent already",
            )),
            Self::Sync { push } => Ok(Reply::rewritten(
                commands::sync(cx.workspace()?, *push)?,
                "The stack is up to date",
            )),
            Self::Continue { allow_markers } => {
                Ok(Reply::rewritten(commands::r#continue(cx.workspace()?, *allow_markers)?, "Done"))
            }
            Self::Land(args) => args.run(cx),
            Self::Forge(command) => command.run(cx),
            Self::Abort => history::abort(cx),
            Self::Undo => history::undo_or_redo(cx, Direction::Undo),
            Self::Redo => history::undo_or_redo(cx, Direction::Redo),
            Self::History(args) => args.run(cx),
            Self::Run(args) => args.run(cx),
            Self::Mcp(args) => args.run(cx),
            Self::Skills(command) => command.run(cx),
            Self::Completions(args) => args.run(cx),
            Self::Manual(args) => args.run(cx),
            Self::Hooks(command) => command.run(cx),
            Self::Doctor { fix } => doctor::run(cx, *fix),
            Self::Demo { dir } => demo::run(cx, dir.as_deref()),
        }
    }
}
