//! `stack hooks`.

use console::style;
use serde_json::json;
use strum::IntoEnumIterator;

use super::named;
use crate::cli::style::{safe, table};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::hooks::FailedEvent;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command::HooksInstall, hint};
use crate::hooks::{Bundle, InstallResult};
use crate::model::EventKind;
use crate::model::text::count;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// Show the hooks that were found, and the events that wait for a retry
    List,
    /// Install built-in scripts, overwriting nothing
    #[command(after_help = catalogue().join("\n"))]
    Install {
        /// The scripts to install
        #[arg(value_name = "NAME", value_parser = named::<Bundle>())]
        bundles: Vec<Bundle>,
    },
    /// Let the team's hooks in .stack/hooks run, as they are now
    #[command(
        after_help = "This does not deliver the events that they missed; `stack hooks fire EVENT` does."
    )]
    Trust,
    /// Retry the events whose hooks failed
    Retry {
        /// Discard them instead
        #[arg(long)]
        discard: bool,
    },
    /// Fire an event again, for a hook that was not installed or trusted when it happened
    Fire {
        #[arg(value_parser = named::<EventKind>())]
        event: EventKind,
        /// [default: every ticket that it has happened to, bottom first]
        ticket: Option<String>,
    },
    /// Print one fact for a git hook script, or nothing
    Query { fact: Fact },
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(in crate::cli) enum Fact {
    /// The name of the phase that is being worked on
    PhaseName,
    /// That phase, if HEAD is a commit that it could adopt
    AdoptingPhase,
}

fn catalogue() -> Vec<String> {
    table(Bundle::iter().map(|bundle| vec![format!("  {bundle}"), bundle.purpose().into()]))
}

pub(super) fn failed_line(failed: &FailedEvent) -> String {
    let ticket = failed.ticket.as_ref().map(|slug| format!(" for {slug}")).unwrap_or_default();
    let (mark, reason) = (style("!").red(), safe(&failed.reason));
    format!("{mark} {}{ticket} waits for a retry: {reason}", failed.event)
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        if !matches!(self, Self::List | Self::Query { .. }) {
            cx.refuse_dry_run()?;
        }
        let workspace = cx.workspace()?;
        match self {
            Self::List => {
                let found = commands::hooks::list(workspace)?;
                let rows = found.installed.iter().map(|hook| {
                    let skipped = hook.why_skipped().map(|why| {
                        format!("{}: {}", hook.effect().trim_start_matches("is "), safe(&why))
                    });
                    vec![hook.event.clone(), safe(&hook.name), skipped.unwrap_or_default()]
                });
                let mut lines = table(rows);
                if lines.is_empty() {
                    lines.push(format!(
                        "No hooks. Yours go in {}; `stack hooks install NAME` adds these:",
                        safe(&found.folder)
                    ));
                    lines.extend(catalogue());
                }
                lines.extend(found.failed.iter().map(failed_line));
                Ok(Reply::answer(lines, found))
            }
            Self::Install { bundles } if bundles.is_empty() => Err(Error::new(
                Code::Usage,
                format!("name what to install:\n{}", catalogue().join("\n")),
                hint!("for example, {}", HooksInstall.arg("forge")),
            )),
            Self::Install { bundles } => {
                let scripts = commands::hooks::install(workspace, &bundles)?;
                let lines = scripts.iter().map(|script| match script.result {
                    InstallResult::Installed => format!("Installed {}", safe(&script.path)),
                    InstallResult::Unchanged => {
                        format!("Already installed: {}", safe(&script.path))
                    }
                    InstallResult::Occupied => format!("Not installed: {}", safe(&script.path)),
                });
                Ok(Reply::change(lines.collect(), json!({ "scripts": scripts })))
            }
            Self::Trust => {
                let trusted = commands::hooks::trust(workspace)?;
                let lines = trusted.iter().map(|name| format!("Trusted {}", safe(name))).collect();
                Ok(Reply::change(lines, json!({ "trusted": trusted })))
            }
            Self::Retry { discard } => {
                let events = commands::hooks::retry(workspace, discard)?;
                let line = match (events.len(), discard) {
                    (0, _) => "No event waits for a retry".into(),
                    (n, true) => format!("Discarded {}", count(n, "event")),
                    (n, false) => format!("Retried {}", count(n, "event")),
                };
                Ok(Reply::change(vec![line], json!({ "events": events })))
            }
            Self::Fire { event, ticket } => {
                let fired = commands::hooks::fire(workspace, event, ticket.as_deref())?;
                let line = match fired {
                    0 => format!("No hook listens to {event}"),
                    n => format!("Fired {}", count(n, "event")),
                };
                Ok(Reply::change(vec![line], json!({ "fired": fired })))
            }
            Self::Query { fact } => {
                let adopting = fact == Fact::AdoptingPhase;
                let phase = commands::hooks::current_phase(workspace, adopting)?;
                let answer = phase.map(|(at, name)| {
                    if adopting { format!("{at} \"{}\"", safe(&name)) } else { safe(&name) }
                });
                Ok(Reply::answer(answer.iter().cloned().collect(), json!({ "answer": answer })))
            }
        }
    }
}
