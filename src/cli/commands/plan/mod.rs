//! `stack plan`.

mod accept;
mod check;
mod draft;
mod fields;
mod import;
mod intake;
mod list;
mod new;
mod publish;
mod share;
mod update;
mod write;
mod writeback;

use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::engine::rewrite::Outcome;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// Create a plan; with no intent, on a terminal, ask for its parts step by step
    New(new::Args),
    /// Create a plan from files, or apply their edits to one
    Import(import::Args),
    /// Find what is wrong with a plan file, or with the current plan
    Check(check::Args),
    /// Tick what is done in the files that the plan came from
    Writeback,
    /// List the plans, most recently changed first
    List(list::Args),
    /// Show the whole plan
    Show,
    /// Make a plan the current one, for when no ticket's branch is checked out
    Use {
        /// A plan from `stack plan list`
        slug: String,
    },
    /// Edit the plan's own fields, or the whole plan in your editor
    Edit(fields::Edit),
    /// Accept the plan, and show the commands that it would run
    Accept,
    /// Close the plan as done; completing its last ticket also does this
    Complete,
    /// Close the plan as abandoned; its branches are kept
    Abandon,
    /// Reopen a completed or abandoned plan
    Reopen,
    /// Write the plan as plan.md, and print its path
    Render(write::Render),
    /// Print the plan in a form that `plan import` reads
    Export(write::Export),
    /// Show the dependency graph
    Graph(write::Graph),
    /// Have agents draft a plan and review it until they agree
    Draft(draft::Args),
    /// Make the plan an epic on the forge, with an issue for each ticket
    Publish(publish::Args),
    /// Draft plans for the issues that request one, then exit
    Intake(draft::AgentArgs),
    /// Share the plan through the remote
    Push(share::Push),
    /// Pull a plan, or changes to it, from the remote
    Pull(share::Pull),
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        match self {
            Self::New(args) => args.run(cx),
            Self::Import(args) => args.run(cx),
            Self::Check(args) => args.run(cx),
            Self::Writeback => writeback::run(cx),
            Self::List(args) => args.run(cx),
            Self::Show => {
                let stack = commands::plan::show(cx.workspace()?)?;
                Ok(Reply::answer(screens::outline::outline(&stack, &[]), stack))
            }
            Self::Use { slug } => {
                Ok(Reply::edited(Outcome::Done(commands::plan::use_plan(cx.workspace()?, &slug)?)))
            }
            Self::Edit(args) => args.run(cx),
            Self::Accept => accept::run(cx),
            Self::Complete => {
                if let Some(reason) = commands::plan::unfinished_warning(cx.workspace()?)? {
                    cx.confirm(&reason, "Complete it anyway?")?;
                }
                Ok(Reply::edited(commands::plan::complete(cx.workspace()?)?))
            }
            Self::Abandon => Ok(Reply::edited(commands::plan::abandon(cx.workspace()?)?)),
            Self::Reopen => Ok(Reply::edited(commands::plan::reopen(cx.workspace()?)?)),
            Self::Render(args) => args.run(cx),
            Self::Export(args) => args.run(cx),
            Self::Graph(args) => args.run(cx),
            Self::Draft(args) => args.run(cx),
            Self::Publish(args) => args.run(cx),
            Self::Intake(agents) => intake::run(cx, agents),
            Self::Push(args) => args.run(cx),
            Self::Pull(args) => args.run(cx),
        }
    }
}
