//! `stack plan accept`.

use serde_json::json;

use crate::agents::call::agent_command;
use crate::cli::commands::run;
use crate::cli::reply::NextStep;
use crate::cli::style::exact;
use crate::cli::{Context, Reply, output, prompt};
use crate::commands;
use crate::commands::plan::PlanCommand;
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        let commands = commands::plan::plan_commands(ws)?;
        let mut lines = listing(&commands);
        // A person sees commands that came from elsewhere before they are let loose, not after.
        if cx.is_interactive() && ws.current_plan()?.needs_accept && !commands.is_empty() {
            show(&std::mem::take(&mut lines));
            cx.confirm("These run with your rights", "Accept the plan?")?;
        }
        let edited = match commands::plan::accept(ws)? {
            Outcome::Done(edited) => edited,
            stopped => return Ok(Reply::edited(stopped)),
        };
        let mut document = json!(edited);
        document["commands"] = json!(commands);
        lines.extend(Reply::edited(Outcome::Done(edited)).text);
        let reply = Reply::change(lines, document);
        Ok(match agent_command(ws, "worker", None) {
            Ok(_) if cx.globals.plan.is_none() => reply.then(NextStep::Command("stack run".into())),
            _ => reply,
        })
    }
}

/// Offers a person the plan that has just been drafted.
pub(super) fn accept_and_run(cx: &Context, slug: &str) -> Result<Reply> {
    let ws = Workspace::open(".")?.with_plan(slug);
    show(&listing(&commands::plan::plan_commands(&ws)?));
    let can_run = agent_command(&ws, "worker", None).is_ok();
    let then = |command: &str| {
        let next = NextStep::Command(format!("stack {command} --plan {slug}"));
        Ok(Reply::change(Vec::new(), json!({})).then(next))
    };
    let reply = if !prompt::confirm(if can_run {
        "Accept the plan and run it?"
    } else {
        "Accept the plan?"
    })? {
        then("plan accept")
    } else {
        commands::plan::accept(&ws).and_then(|_| {
            if can_run { run::Args::default().run_on(cx, &ws) } else { then("start") }
        })
    };
    cx.workspace()?.add_side_effects(ws.take_side_effects());
    reply
}

fn show(lines: &[String]) {
    lines.iter().for_each(|line| output::tell(line));
}

/// Each command whole: what is cut or folded here would run unseen.
fn listing(commands: &[PlanCommand]) -> Vec<String> {
    let mut lines = Vec::from_iter((!commands.is_empty()).then(|| "The plan runs:".to_owned()));
    for PlanCommand { ticket, setting, command } in commands {
        let source = ticket.as_deref().or(*setting).unwrap_or_default();
        lines.push(format!("  {source}: {}", exact(command)));
    }
    lines
}
