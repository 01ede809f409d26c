//! The list of commands. `groups` gives their order in the help.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use super::commands::*;
use super::context::Globals;
use super::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::txn::Direction;

const SELECTORS: &str = "\
A ticket is one branch and one pull request. A phase is one commit.
TICKET is a slug or a position, PHASE is TICKET/N and TASK is TICKET/N/M,
counted from 1. The default is the checked-out ticket and its next phase.

New here? `stack demo` shows the whole workflow in a temporary folder.";

/// Stacked git branches and pull requests, with or without a plan.
#[derive(Parser)]
#[command(name = "stack", version, after_help = SELECTORS, max_term_width = 100)]
pub(super) struct Cli {
    #[command(flatten)]
    pub globals: Globals,
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// Parses a line that begins with its command. With the whole list, clap would first copy the
    /// global options into every command. `None` leaves any error or help to that list.
    pub fn parse_quickly(args: &[OsString]) -> Option<Self> {
        let all = Command::augment_subcommands(clap::Command::new("stack"));
        let typed = all.find_subcommand(args.get(1)?)?.clone();
        let one = Globals::augment_args(clap::Command::new("stack")).subcommand(typed);
        Self::from_arg_matches_mut(&mut one.try_get_matches_from(args).ok()?).ok()
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(super) enum Command {
    /// Create, import, show and edit plans
    Plan(Nested<plan::Command>),
    /// Add and edit tickets: one branch and pull request each
    Ticket(Nested<ticket::Command>),
    /// Add and edit phases: one commit each
    Phase(Nested<phase::Command>),
    /// Add, edit and tick the tasks of a phase
    Task(Nested<task::Command>),

    /// Create a branch on this one, and commit your changes to it
    Create(create::Args),
    /// Commit your changes to this branch, and rebase those above
    Commit(commit_phase::Commit),
    /// Show every stack in this clone as a tree
    #[command(visible_alias = "ls")]
    Log,
    /// Join a branch with the one below it
    Fold(ticket::Leaving),
    /// Split a branch, a commit, or one big change
    Split(split::Args),

    /// Create the next ticket's branch, on top of the previous one
    Start(start::Args),
    /// Commit your changes as the next phase, and tick its tasks
    CommitPhase(commit_phase::Args),
    /// Push this branch and those below it, ready for pull requests
    Submit(submit::Args),
    /// Mark a ticket as reviewed
    Reviewed(ticket::Which),
    /// Mark a ticket as completed
    Complete(ticket::Which),
    /// Show the stack: its branches, commits and pull requests
    Status {
        /// Show a run's progress until it ends
        #[arg(long, short)]
        watch: bool,
        /// One line for a shell prompt, or nothing if no ticket is checked out
        #[arg(long, short, conflicts_with = "watch")]
        short: bool,
    },
    /// Show what to do next, and what is blocked
    Next,
    /// Show a branch's diff against its parent
    Diff(diff::Args),
    /// Run a ticket's acceptance checks on its last commit
    Verify(verify::Args),

    /// Check out a ticket's branch
    #[command(visible_alias = "checkout", alias = "co")]
    Switch {
        /// A ticket, `trunk`, or the name of a branch [default: choose from a list]
        ticket: Option<String>,
    },
    /// Check out the branch above
    Up(switch::Steps),
    /// Check out the branch below, or trunk
    Down(switch::Steps),
    /// Check out the top branch of the stack
    Top,
    /// Check out the bottom branch of the stack
    Bottom,
    /// Track existing branches as tickets
    #[command(visible_alias = "track")]
    Adopt(adopt::Args),
    /// Fetch a colleague's stack, to read it or build on it
    Get(get::Args),

    /// Amend any commit in the stack, and rebase the branches above
    #[command(visible_alias = "modify")]
    Amend(amend::Args),
    /// Change the message of any commit in the stack
    Reword(amend::Reword),
    /// Amend each changed hunk into the commit that last touched it
    Absorb(amend::Absorb),
    /// Rebase each branch onto its parent, without fetching
    Restack(sync::Which),
    /// Fetch, delete merged branches, and rebase onto trunk
    Sync {
        /// Then submit the tickets that are finished or were pushed before
        #[arg(long)]
        push: bool,
        /// Only fetch, and record what was merged
        #[arg(long, conflicts_with_all = ["push", "merge", "skip_conflicts"])]
        no_restack: bool,
        #[command(flatten)]
        which: sync::Which,
    },
    /// Show and answer reviewers' comments and failed checks
    Feedback(feedback::Args),
    /// Have an agent make the changes that the feedback asks for
    Address(feedback::Address),
    /// Merge pull requests, from the bottom of the stack upwards
    Land(forge::Land),
    /// Continue a rebase after you resolve and stage its conflicts
    Continue(r#continue::Args),

    /// Abort a rebase that stopped at a conflict
    Abort,
    /// Undo the last operation on the plan, branches and work tree
    Undo,
    /// Redo the last operation that was undone
    Redo,
    /// List the operations that can be undone
    History(history::Args),

    /// Have an agent carry out the plan, several tickets at once
    Run(run::Args),
    /// Answer a worker that has stopped with a question
    Answer(run::Answer),
    /// Show what the agents have printed
    Logs(run::Logs),
    /// Start an MCP server that gives a coding agent these commands
    #[command(
        after_help = "An agent starts this itself. It has no tool to approve, accept or trust."
    )]
    Mcp,
    /// List, show and install the skills that instruct an agent
    Skills(Nested<skills::Command>),

    /// List, install, trust and retry lifecycle hooks
    Hooks(Nested<hooks::Command>),
    /// Open, update and show pull requests on GitHub, GitLab or Gitea
    Forge(Nested<forge::Command>),
    /// Find and repair differences between the plan and git
    Doctor {
        /// Repair what can be repaired
        #[arg(long)]
        fix: bool,
    },
    /// Print the script for tab completion in a shell
    Completions(completions::Args),
    /// Write the man pages, or print the command reference
    Manual(manual::Args),
    /// Run the whole workflow on a sample project
    Demo {
        /// A new folder for it [default: a temporary one]
        dir: Option<PathBuf>,
    },
}

// clap defers a command's subcommands only if they are in a struct. That shortens every start.
#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
pub(super) struct Nested<T: Subcommand> {
    #[command(subcommand)]
    command: T,
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        match self {
            Self::Plan(Nested { command }) => command.run(cx),
            Self::Ticket(Nested { command }) => command.run(cx),
            Self::Phase(Nested { command }) => command.run(cx),
            Self::Task(Nested { command }) => command.run(cx),
            Self::Start(args) => args.run(cx),
            Self::CommitPhase(args) => args.run(cx),
            Self::Submit(args) => args.run(cx),
            Self::Reviewed(which) => {
                commands::reviewed(cx.workspace()?, which.get()).map(Reply::edited)
            }
            Self::Complete(which) => {
                commands::complete(cx.workspace()?, which.get()).map(Reply::edited)
            }
            Self::Status { short: true, .. } => status::short(cx),
            Self::Status { watch, .. } => status::status(cx, watch),
            Self::Next => status::next(cx),
            Self::Diff(args) => args.run(cx),
            Self::Verify(args) => args.run(cx),
            Self::Switch { ticket } => switch::run(cx, ticket),
            Self::Create(args) => args.run(cx),
            Self::Commit(args) => args.run(cx),
            Self::Log => log::run(cx),
            Self::Fold(leaving) => leaving.run(cx, commands::fold),
            Self::Split(args) => args.run(cx),
            Self::Up(by) => commands::up(cx.workspace()?, by.steps).map(switch::reply),
            Self::Down(by) => commands::down(cx.workspace()?, by.steps).map(switch::reply),
            Self::Top => commands::top(cx.workspace()?).map(switch::reply),
            Self::Bottom => commands::bottom(cx.workspace()?).map(switch::reply),
            Self::Adopt(args) => args.run(cx),
            Self::Get(args) => args.run(cx),
            Self::Amend(args) => args.run(cx),
            Self::Reword(args) => args.run(cx),
            Self::Absorb(args) => args.run(cx),
            Self::Restack(which) => which.restack(cx),
            Self::Sync { push, no_restack, which } => which.sync(cx, push, no_restack),
            Self::Continue(args) => args.run(cx),
            Self::Answer(args) => args.run(cx),
            Self::Logs(args) => args.run(cx),
            Self::Feedback(args) => args.run(cx),
            Self::Address(args) => args.run(cx),
            Self::Land(args) => args.run(cx),
            Self::Forge(Nested { command }) => command.run(cx),
            Self::Abort => history::abort(cx),
            Self::Undo => history::undo_or_redo(cx, Direction::Undo),
            Self::Redo => history::undo_or_redo(cx, Direction::Redo),
            Self::History(args) => args.run(cx),
            Self::Run(args) => args.run(cx),
            Self::Mcp => mcp::run(cx),
            Self::Skills(Nested { command }) => command.run(cx),
            Self::Completions(args) => args.run(cx),
            Self::Manual(args) => args.run(cx, Cli::command()),
            Self::Hooks(Nested { command }) => command.run(cx),
            Self::Doctor { fix } => doctor::run(cx, fix),
            Self::Demo { dir } => demo::run(cx, dir.as_deref()),
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::cli::groups::GROUPS;
    use crate::hint;

    #[test]
    fn every_command_is_in_one_group_and_the_reference_has_the_groups() {
        let root = Cli::command();
        let mut defined: Vec<_> = root.get_subcommands().map(|it| it.get_name()).collect();
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        defined.sort();
        grouped.sort();
        assert_eq!(grouped, defined);
        for (heading, names) in GROUPS {
            let row = format!("| {heading} | `{}` |", names.join("`, `"));
            assert!(include_str!("../../docs/reference.md").contains(&row), "{row}");
        }
    }

    #[test]
    fn every_command_and_flag_that_a_hint_can_name_exists() {
        let (mut lines, mut flags) = (Vec::new(), Vec::new());
        crate::cli::manual::visit_all(Cli::command(), "stack", &mut |path, command| {
            lines.push(format!("stack {}", path.join(" ")));
            flags.extend(command.get_arguments().flat_map(|arg| arg.get_long()).map(String::from));
        });
        for command in hint::Command::iter() {
            assert!(lines.contains(&hint::Action::from(command).to_string()), "{command:?}");
        }
        hint::Flag::iter().for_each(|flag| assert!(flags.contains(&flag.to_string()), "{flag}"));
    }
}
