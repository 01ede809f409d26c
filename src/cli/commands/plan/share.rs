//! `stack plan push` and `stack plan pull`.

use serde_json::{Value, json};

use crate::cli::reply::NextStep;
use crate::cli::screens::report::short;
use crate::cli::style::{clipped, safe};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::{Code, Error, Result};
use crate::model::Slug;
use crate::model::text::{count, list};
use crate::team::share::{Clash, Exchanged, Pulled, Side};

#[derive(clap::Args)]
pub(in crate::cli) struct Push {
    /// Also give up your claims on tickets in progress, for another clone to take
    #[arg(long)]
    release: bool,
}

impl Push {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let done = match commands::plan::push(cx.workspace()?, self.release)? {
            Exchanged::Done(done) => done,
            Exchanged::Clashed(slug, clashes) => return Ok(clashed(&slug, &clashes)),
        };
        let (slug, remote) = (&done.plan.slug, safe(&done.remote));
        let mut lines: Vec<String> = done.pulled.iter().flat_map(pulled).collect();
        lines.push(match done.pushed {
            true => format!("Pushed plan {slug} to {remote}, as {}", done.reference),
            false => format!("{remote} has plan {slug} as it is"),
        });
        lines.extend(facts([("released", list(&done.released))]));
        let next = done.pulled.last().map_or(NextStep::Implied, next);
        Ok(Reply::change(lines, done).then(next))
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Pull {
    /// [default: the current plan, else the remote's only one]
    slug: Option<String>,
    /// Settle every clash with the value that you have
    #[arg(long, conflicts_with = "theirs")]
    ours: bool,
    /// Settle every clash with the value that the remote has
    #[arg(long)]
    theirs: bool,
}

impl Pull {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let prefer = self.ours.then_some(Side::Ours).or(self.theirs.then_some(Side::Theirs));
        let slug = self.slug.as_deref().or(cx.globals.plan.as_deref());
        Ok(match commands::plan::pull(cx.workspace()?, slug, prefer)? {
            Exchanged::Done(done) => {
                let next = next(&done);
                Reply::change(pulled(&done), done).then(next)
            }
            Exchanged::Clashed(slug, clashes) => clashed(&slug, &clashes),
        })
    }
}

fn facts<const N: usize>(facts: [(&str, String); N]) -> impl Iterator<Item = String> {
    let given = facts.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(name, value)| format!("  {name}: {}", safe(&value)))
}

fn pulled(done: &Pulled) -> Vec<String> {
    let (slug, remote) = (&done.plan.slug, safe(&done.remote));
    let mut lines = vec![match done.changed {
        true => format!("Pulled plan {slug} from {remote}"),
        false => format!("Plan {slug} has all that {remote} has"),
    }];
    let settled = done.settled.iter().map(|clash| format!("{} of {}", clash.field, clash.item));
    lines.extend(facts([
        ("new", list(&done.added_tickets)),
        ("changed", list(&done.changed_tickets)),
        ("settled", list(settled)),
    ]));
    lines.extend(done.refs.iter().map(|step| match step.new {
        Some(_) => format!("  {} is at {}", safe(&step.branch), short(step.new)),
        None => format!("  {} is deleted", safe(&step.branch)),
    }));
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
        lines.push(format!("  it brought {commands}; none will run until you accept the plan"));
    }
    lines
}

fn next(done: &Pulled) -> NextStep {
    match (done.needs_accept, done.needs_sync) {
        (true, _) => NextStep::Command(format!("stack plan accept --plan {}", done.plan.slug)),
        (_, true) => NextStep::Command(format!("stack sync --plan {}", done.plan.slug)),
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
    let error = Error::new(
        Code::PlanClash,
        format!(
            "both sides changed {} of plan {slug}; nothing was changed",
            count(clashes.len(), "field")
        ),
        format!(
            "`stack plan pull {slug} --ours` or `--theirs` settles them all and merges the rest; \
             to mix, first edit those that should differ"
        ),
    );
    Reply::answer(lines, json!({ "clashes": clashes })).failing(Some(error))
}
