//! `stack split`.

use std::ffi::OsString;

use serde_json::json;

use crate::cli::screens::report::short;
use crate::cli::style::safe;
use crate::cli::{Context, NextStep, Reply, prompt, screens};
use crate::commands::split::{self, ByPlanOptions, Part, Unassigned};
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::count;

#[derive(clap::Args)]
#[command(
    after_help = "With no option, it asks where to split. The top of the stack keeps its files."
)]
#[command(group(clap::ArgGroup::new("how").args(["at", "paths", "patch", "by_plan"])))]
pub(in crate::cli) struct Args {
    /// What to split: TICKET/N, a commit, or a ticket [default: the checked-out ticket]
    #[arg(conflicts_with_all = ["at", "by_plan"])]
    phase: Option<String>,
    /// Begin a new ticket at this phase or commit (repeatable)
    #[arg(long, value_name = "PHASE")]
    at: Vec<String>,
    /// The new ticket's name [default: that phase's]
    #[arg(long, requires = "at", allow_hyphen_values = true)]
    name: Option<String>,
    /// Move the changes to these files into a new commit, before the rest
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
    /// Choose the hunks of that new commit
    #[arg(long, short)]
    patch: bool,
    /// The new commit's message
    #[arg(long, short, allow_hyphen_values = true, conflicts_with_all = ["at", "by_plan"])]
    message: Option<String>,
    /// Share one big change out among the plan's tickets, by their write scopes
    #[arg(long)]
    by_plan: bool,
    /// The branch with that change [default: the uncommitted changes]
    #[arg(long, value_name = "BRANCH", requires = "by_plan")]
    from: Option<String>,
    /// Give these files to this ticket, whatever the scopes say (repeatable)
    #[arg(long, value_name = "GLOB=TICKET", requires = "by_plan")]
    assign: Vec<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let (ws, phase) = (cx.workspace()?, self.phase.as_deref());
        let message = || match &self.message {
            None if self.paths.is_empty() && cx.is_interactive() => {
                prompt::line("Message of the new commit")
            }
            given => Ok(given.clone()),
        };
        Ok(Reply::edited(match () {
            _ if self.by_plan => return self.by_plan(cx),
            _ if !self.at.is_empty() => split::at(ws, &self.at, self.name.as_deref())?,
            _ if !self.paths.is_empty() => {
                split::commit(ws, phase, &Part::Paths(self.paths.clone()), message)?
            }
            _ if self.patch => split::commit(ws, phase, &Part::Hunks, message)?,
            _ => match choose(cx, phase)? {
                Choice::Tickets(firsts) => split::at(ws, &firsts, None)?,
                Choice::Hunks(commit) => split::commit(ws, Some(&commit), &Part::Hunks, message)?,
            },
        }))
    }

    fn by_plan(self, cx: &Context) -> Result<Reply> {
        let ask = |file: &Unassigned| {
            let why = if file.is_unclaimed { "is in no scope" } else { "is in several scopes" };
            let question = format!("{} {why}. Which ticket?", file.path.display());
            prompt::pick(&question, file.tickets.iter().map(screens::label), 0)
        };
        let source = self
            .from
            .clone()
            .map_or("Your changes stay here too; `git stash -u` puts them away".into(), |it| {
                format!("{} is unchanged", safe(&it))
            });
        let options = ByPlanOptions {
            from: self.from,
            assign: self.assign,
            ask: cx.is_interactive().then_some(&ask),
        };
        let made = split::by_plan(cx.workspace()?, &options)?;
        let lines = made.iter().map(|it| {
            let at = it.commit.map(|id| format!(" as {}", short(Some(id)))).unwrap_or_default();
            format!(
                "Committed {}{at} ({})",
                screens::label(&it.ticket),
                count(it.files.len(), "file")
            )
        });
        let reply = Reply::change(lines.chain([source]).collect(), json!({ "tickets": made }));
        Ok(reply.then(NextStep::Command(Command::Verify.flag(Flag::All))))
    }
}

enum Choice {
    /// The commits that begin new tickets.
    Tickets(Vec<String>),
    Hunks(String),
}

fn choose(cx: &Context, selector: Option<&str>) -> Result<Choice> {
    if !cx.is_interactive() {
        let (at, files) =
            (Command::Split.option(Flag::At, "TICKET/N"), Command::Split.arg("--").arg("PATH"));
        let hint = hint!("{} splits a ticket, and {} its newest commit", at, files);
        return Err(Error::new(
            Code::NeedsInput,
            "there is no terminal to ask where to split",
            hint,
        ));
    }
    let commits = split::commits(cx.workspace()?, selector)?;
    let labels = || commits.iter().map(|it| format!("{} {}", it.commit.short(), it.subject));
    let id = |at: usize| commits[at].commit.to_string();
    if commits.len() == 1 {
        return Ok(Choice::Hunks(id(0)));
    }
    let ways = ["The ticket, between its commits", "One commit, by hunks"].map(String::from);
    if prompt::pick("What to split", ways, 0)? == 1 {
        return prompt::pick("The commit to split", labels(), commits.len() - 1)
            .map(|at| Choice::Hunks(id(at)));
    }
    let chosen = prompt::pick_some(
        "The commits that begin a new ticket (Space marks one)",
        labels().skip(1),
    )?;
    match chosen.is_empty() {
        true => {
            Err(prompt::cancelled()
                .with_hint("no commit was marked; press Space on one, then Enter"))
        }
        false => Ok(Choice::Tickets(chosen.into_iter().map(|at| id(at + 1)).collect())),
    }
}
