//! `stack switch`, `up`, `down`, `top` and `bottom`.

use crate::cli::style::safe;
use crate::cli::{Context, Reply, prompt, screens};
use crate::commands;
use crate::commands::switch::Switched;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};

#[derive(clap::Args)]
pub(in crate::cli) struct Steps {
    /// How many branches to move
    #[arg(default_value_t = 1)]
    pub steps: usize,
}

pub(in crate::cli) fn run(cx: &Context, name: Option<String>) -> Result<Reply> {
    let name = name.map_or_else(|| pick_branch(cx), Ok)?;
    commands::switch(cx.workspace()?, &name).map(reply)
}

fn pick_branch(cx: &Context) -> Result<String> {
    let log = commands::log(cx.workspace()?)?;
    let lines = screens::log::draw(&log, false).into_iter();
    let (lines, branches): (Vec<_>, Vec<_>) =
        lines.filter_map(|(line, it)| Some((line, it?))).unzip();
    if !cx.is_interactive() || lines.is_empty() {
        let hint =
            hint!("name one, as in {}; {} lists them", Command::Switch.arg("BRANCH"), Command::Log);
        return Err(Error::new(Code::Usage, "there is no terminal to choose a branch on", hint));
    }
    let here = branches.iter().position(|&branch| Some(branch) == log.branch.as_ref());
    Ok(branches[prompt::search("Switch to", lines, here.unwrap_or(0))?].to_string())
}

pub(in crate::cli) fn reply(switched: Switched) -> Reply {
    let verb = if switched.changed { "Switched to" } else { "Already on" };
    let branch = safe(&switched.branch);
    let line = match &switched.ticket {
        Some(it) => format!("{verb} {} ({branch})", screens::ticket(it.position, &it.name)),
        None => format!("{verb} {branch}"),
    };
    Reply::change(vec![line], switched)
}
