//! `stack plan push` and `stack plan pull`.

use serde_json::{Value, json};

use crate::cli::screens::{fact, report};
use crate::cli::style::{clipped, safe};
use crate::cli::{Context, NextStep, Reply};
use crate::commands;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::Slug;
use crate::model::text::{count, list};
use crate::team::share::{Clash, Pulled, Side, SyncOutcome};

#[derive(clap::Args)]
pub(in crate::cli) struct Push {
    /// Also release your claims on tickets in progress, so that others can take them
    #[arg(long)]
    release: bool,
}

impl Push {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let done = match commands::plan::push(cx.workspace()?, self.release)? {
            SyncOutcome::Done(done) => done,
            SyncOutcome::Clashed(slug, clashes) => return Ok(clashed(&slug, &clashes)),
        };
        let (slug, remote) = (&done.plan.slug, safe(&done.remote));
        let mut lines: Vec<String> = done.pulled.iter().flat_map(pulled).collect();
        lines.push(match done.pushed {
            true => format!("Pushed plan {slug} to {remote}, as {}", done.reference),
            false => format!("Plan {slug} is up to date on {remote}"),
        });
        lines.extend(fact("released", &list(&done.released)));
        let next = done.pulled.last().map_or(NextStep::Implied, next);
        Ok(Reply::change(lines, done).then(next))
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Pull {
    /// [default: the current plan, else the remote's only one]
    slug: Option<String>,
    /// Resolve every conflict with the value that you have
    #[arg(long, conflicts_with = "theirs")]
    ours: bool,
    /// Resolve every conflict with the value that the remote has
    #[arg(long)]
    theirs: bool,
}

impl Pull {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let prefer = self.ours.then_some(Side::Ours).or(self.theirs.then_some(Side::Theirs));
        let slug = self.slug.as_deref().or(cx.globals.plan.as_deref());
        Ok(match commands::plan::pull(cx.workspace()?, slug, prefer)? {
            SyncOutcome::Done(done) => {
                let next = next(&done);
                Reply::change(pulled(&done), done).then(next)
            }
            SyncOutcome::Clashed(slug, clashes) => clashed(&slug, &clashes),
        })
    }
}

fn pulled(done: &Pulled) -> Vec<String> {
    let (slug, remote) = (&done.plan.slug, safe(&done.remote));
    let mut lines = vec![match done.changed {
        true => format!("Pulled plan {slug} from {remote}"),
        false => format!("Plan {slug} is up to date with {remote}"),
    }];
    let resolved = done.settled.iter().map(|clash| format!("{} of {}", clash.field, clash.item));
    lines.extend(fact("new", &list(&done.added_tickets)));
    lines.extend(fact("changed", &list(&done.changed_tickets)));
    lines.extend(fact("resolved", &list(resolved)));
    lines.extend(done.refs.iter().map(report::moved));
    if done.changed && !done.plan.status.is_open() {
        lines.push(format!("  the plan is {}", done.plan.status));
    } else if done.changed && !done.created && lines.len() == 1 {
        lines.push("  changed: the plan's own fields, or its order".into());
    }
    lines.extend(
        done.claimed.iter().map(|it| format!("  {} is claimed by {}", it.ticket, safe(&it.by))),
    );
    if !done.new_commands.is_empty() {
        let commands = count(done.new_commands.len(), "new command");
        lines.push(format!("  it has {commands}; none will run until you accept the plan"));
    }
    lines
}

fn next(done: &Pulled) -> NextStep {
    match (done.needs_accept, done.needs_sync) {
        (true, _) => NextStep::Command(Command::PlanAccept.option(Flag::Plan, &done.plan.slug)),
        (_, true) => NextStep::Command(Command::Sync.option(Flag::Plan, &done.plan.slug)),
        _ => NextStep::Implied,
    }
}

fn clashed(slug: &Slug, clashes: &[Clash]) -> Reply {
    let mut lines = Vec::new();
    for Clash { item, field, base, ours, theirs } in clashes {
        lines.push(format!("{item}: {field}"));
        for (side, value) in [("was   ", base), ("ours  ", ours), ("theirs", theirs)] {
            let shown = if *value == Value::Null { "(none)".into() } else { value.to_string() };
            lines.push(format!("  {side}  {}", clipped(&shown, 2000)));
        }
    }
    let fields = count(clashes.len(), "field");
    let message = format!("both sides changed {fields} of plan {slug}; nothing was changed");
    let ours = Command::PlanPull.arg(slug).flag(Flag::Ours);
    let hint = hint!(
        "{} or {} resolves them all and merges the other changes; to take some from each side, edit those fields first",
        ours,
        Flag::Theirs
    );
    let error = Error::new(Code::PlanClash, message, hint);
    Reply::answer(lines, json!({ "clashes": clashes })).failing(Some(error))
}
