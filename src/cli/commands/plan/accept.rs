//! `stack plan accept`.

use serde_json::json;

use crate::agents::call::agent_command;
use crate::cli::commands::run;
use crate::cli::style::exact;
use crate::cli::{Context, NextStep, Reply, prompt, screens, terminal};
use crate::commands;
use crate::commands::plan::PlanCommand;
use crate::engine::Workspace;

use crate::error::Result;
use crate::hint::{Arguments, Command, Flag};

pub(super) fn run(cx: &Context) -> Result<Reply> {
    let ws = cx.workspace()?;
    let commands = commands::plan::plan_commands(ws)?;
    let mut lines = listing(&commands);
    // Show commands that someone else wrote before they are allowed to run.
    if cx.is_interactive() && ws.current_plan()?.needs_accept && !commands.is_empty() {
        show(&std::mem::take(&mut lines));
        cx.confirm("These run with your permissions", "Accept the plan?")?;
    }
    Ok(Reply::or_conflict(commands::plan::accept(ws)?, |edited| {
        let mut document = json!(edited);
        document["commands"] = json!(commands);
        lines.extend(screens::report::edited(&edited));
        let can_run = agent_command(ws, Flag::Worker, None).is_ok() && cx.globals.plan.is_none();
        let next = if can_run { NextStep::Command(Command::Run.into()) } else { NextStep::Implied };
        Reply::change(lines, document).then(next)
    }))
}

/// Offers a person the plan that has just been drafted.
pub(super) fn accept_and_run(cx: &Context, slug: &str) -> Result<Reply> {
    let ws = Workspace::open(".")?.with_plan(slug);
    show(&listing(&commands::plan::plan_commands(&ws)?));
    let can_run = agent_command(&ws, Flag::Worker, None).is_ok();
    let then = |command: Command| {
        let next = NextStep::Command(command.option(Flag::Plan, slug));
        Ok(Reply::change(Vec::new(), json!({})).then(next))
    };
    let question = if can_run { "Accept the plan and run it?" } else { "Accept the plan?" };
    let reply = if prompt::confirm(question)? {
        commands::plan::accept(&ws).and_then(|_| {
            if can_run { run::Args::default().run_on(cx, &ws) } else { then(Command::Start) }
        })
    } else {
        then(Command::PlanAccept)
    };
    cx.workspace()?.add_side_effects(ws.take_side_effects());
    reply
}

fn show(lines: &[String]) {
    lines.iter().for_each(|line| terminal::stderr_line(line));
}

/// Lists each command in full, so that no part of it runs unseen.
fn listing(commands: &[PlanCommand]) -> Vec<String> {
    let mut lines = Vec::from_iter((!commands.is_empty()).then(|| "The plan runs:".to_owned()));
    for PlanCommand { ticket, setting, command } in commands {
        let source = ticket.as_deref().or(*setting).unwrap_or_default();
        lines.push(format!("  {source}: {}", exact(command)));
    }
    lines
}
