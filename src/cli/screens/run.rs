//! The progress of `stack run`, and its summary.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};

use super::{label, or_note, report};
use crate::agents::run::{Ending, RunReport, TicketRun, Watcher};
use crate::cli::spinner::restyle;
use crate::cli::style::{clipped, safe, safe_block, screen_width, table};
use crate::cli::terminal::stderr_line;
use crate::commands::logs::LogText;
use crate::engine::report::TicketSummary;
use crate::engine::run_state::Activity;
use crate::model::Time;
use crate::model::text::list;

const NAME_WIDTH: usize = 22;

/// A live line for each ticket on a terminal, and elsewhere a plain line for each step.
pub(in crate::cli) struct LiveLines {
    live: Option<MultiProgress>,
    quiet: bool,
    bars: Mutex<HashMap<usize, ProgressBar>>,
}

impl LiveLines {
    pub fn new(interactive: bool, quiet: bool) -> Self {
        Self {
            live: (interactive && !quiet).then(MultiProgress::new),
            quiet,
            bars: Mutex::default(),
        }
    }

    fn bar(&self, ticket: &TicketSummary) -> Option<ProgressBar> {
        let live = self.live.as_ref()?;
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = bars.entry(ticket.position).or_insert_with(|| {
            let bar = live.add(ProgressBar::new_spinner());
            restyle(&bar, "{spinner:.cyan} {prefix} {elapsed:>4} {msg:.dim}");
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        Some(bar.clone())
    }

    fn plain(&self, ticket: &TicketSummary, text: &str) {
        if !self.quiet {
            stderr_line(&format!("{}: {}", label(ticket), safe(text)));
        }
    }
}

impl Drop for LiveLines {
    /// The summary replaces the live lines.
    fn drop(&mut self) {
        let bars = self.bars.get_mut().unwrap_or_else(PoisonError::into_inner);
        bars.values().for_each(ProgressBar::finish_and_clear);
        self.live.iter().for_each(|live| drop(live.clear()));
    }
}

fn columns(ticket: &str, step: &str) -> String {
    let cell = |text: &str| {
        console::pad_str(&clipped(text, NAME_WIDTH), NAME_WIDTH, console::Alignment::Left, None)
            .into_owned()
    };
    format!("{} {}", cell(ticket), cell(step))
}

impl Watcher for LiveLines {
    fn step(&self, ticket: &TicketSummary, step: &str) {
        match self.bar(ticket) {
            Some(bar) => {
                bar.set_prefix(columns(&label(ticket), step));
                bar.set_message("");
            }
            None => self.plain(ticket, step),
        }
    }

    fn output(&self, ticket: &TicketSummary, line: &str) {
        // Leave room for the `^C` that a terminal echoes: a wrapped line is not cleared.
        let room =
            usize::from(console::Term::stderr().size().1).saturating_sub(2 * NAME_WIDTH + 12);
        if let Some(bar) = self.bar(ticket).filter(|_| room > 1) {
            bar.set_message(clipped(line, room));
        }
    }

    fn hide(&self, is_hidden: bool) {
        if let Some(live) = &self.live {
            let _ = live.clear();
            live.set_draw_target(if is_hidden {
                ProgressDrawTarget::hidden()
            } else {
                ProgressDrawTarget::stderr()
            });
        }
    }

    fn ended(&self, run: &TicketRun) {
        let (mark, word, _) = wording(&run.ending);
        match self.bar(&run.ticket) {
            Some(bar) => {
                restyle(&bar, "{prefix}");
                bar.set_prefix(format!("{mark} {}", columns(&label(&run.ticket), word)));
                bar.finish();
            }
            None => self.plain(&run.ticket, word),
        }
    }
}

/// An ending's mark, word and reason.
fn wording(ending: &Ending) -> (String, &'static str, &str) {
    let mark = match ending {
        Ending::Done => style("✓").green(),
        Ending::Unreviewed { .. } | Ending::Waiting { .. } => style("◐").yellow(),
        Ending::Blocked { .. } | Ending::Interrupted => style("○").dim(),
        Ending::Failed { .. } => style("✗").red(),
    };
    let (word, reason) = ending.words();
    (mark.to_string(), word, reason)
}

fn endings<'a>(runs: impl Iterator<Item = &'a TicketRun> + Clone) -> Vec<String> {
    let rows = runs.clone().map(|run| {
        let (mark, word, reason) = wording(&run.ending);
        vec![format!("{mark} {}", clipped(&label(&run.ticket), 44)), word.into(), safe(reason)]
    });
    let mut lines = Vec::new();
    for (run, row) in runs.zip(table(rows)) {
        let hint = match &run.ending {
            Ending::Waiting { hint, .. } | Ending::Unreviewed { hint, .. } => {
                Some(hint.to_string())
            }
            _ => None,
        };
        let is_failed = matches!(run.ending, Ending::Failed { .. });
        let explains =
            |log: &&String| is_failed || (hint.is_some() && log.ends_with("-review.log"));
        let log = run.logs.last().filter(explains);
        let used = run.usage.map(|it| it.to_string());
        let facts = [
            ("to do", hint.as_ref()),
            ("worktree", run.worktree.as_ref()),
            ("log", log),
            ("used", used.as_ref()),
        ];
        lines.push(row);
        lines.extend(
            facts.iter().flat_map(|(name, it)| it.map(|it| format!("    {name}: {}", safe(it)))),
        );
    }
    lines
}

pub(in crate::cli) fn summary(run: &RunReport) -> Vec<String> {
    let mut lines = endings(run.tickets.iter());
    lines.extend(run.tickets.is_empty().then(|| "The plan has no tickets".into()));
    for it in &run.not_restacked {
        lines.push(format!("Did not restack {}: {}", label(&it.ticket), safe(&it.reason)));
    }
    lines.extend(run.submitted.iter().flat_map(report::submitted));
    let of = |has: fn(&Ending) -> bool| run.tickets.iter().filter(|it| has(&it.ending)).count();
    let counts = [
        (of(|it| *it == Ending::Done), "done"),
        (
            of(|it| matches!(it, Ending::Waiting { .. } | Ending::Unreviewed { .. })),
            "waiting for you",
        ),
        (of(|it| matches!(it, Ending::Failed { .. })), "failed"),
        (of(|it| matches!(it, Ending::Blocked { .. } | Ending::Interrupted)), "still to do"),
    ];
    let counts = list(counts.iter().filter(|it| it.0 > 0).map(|(n, what)| format!("{n} {what}")));
    let used = run.usage.map(|it| format!("; this run used {it}")).unwrap_or_default();
    lines.extend((!counts.is_empty()).then(|| format!("{counts}{used}")));
    lines
}

/// For a dry run: a line for each set of tickets that run together, then those that would wait.
pub(in crate::cli) fn schedule(run: &RunReport) -> Vec<String> {
    let waves = run.waves.iter().zip(1..).map(|(wave, step)| {
        format!("Step {step}: {}", wave.iter().map(label).collect::<Vec<_>>().join(" | "))
    });
    let mut lines: Vec<String> = waves.collect();
    lines.extend(endings(run.tickets.iter().filter(|run| run.ending != Ending::Done)));
    for it in &run.prompts {
        lines
            .push(format!("\n{}\n", style(format!("==> the prompt for {} <==", it.ticket)).bold()));
        lines.push(safe_block(it.prompt.trim_end()));
    }
    or_note(lines, "There is nothing to run")
}

/// A line for each ticket of a run in another terminal, those at work last.
pub(in crate::cli) fn activity(tickets: &[Activity], with_time: bool) -> Vec<String> {
    let (ended, running): (Vec<_>, Vec<_>) = tickets.iter().partition(|it| it.ended);
    let line = |it: &Activity| {
        let seconds = (Time::now().unix_seconds() - it.started_at.unix_seconds()).max(0);
        let time = if with_time && !it.ended {
            format!("{}:{:02}", seconds / 60, seconds % 60)
        } else {
            String::new()
        };
        let start = columns(&format!("{} {}", it.position, it.name), &it.step);
        let line = match it.ended {
            true => format!("{}  {}", start.trim_end(), safe(&it.output)),
            false => format!("{start} {time:>5} {}", safe(&it.output)),
        };
        console::truncate_str(line.trim_end(), screen_width().saturating_sub(1), "…").into_owned()
    };
    ended.into_iter().chain(running).map(line).collect()
}

/// Each log under its name, unless it goes on from the one that `last` names.
pub(in crate::cli) fn logs(logs: &[LogText], last: &mut String) -> String {
    let mut text = String::new();
    for log in logs {
        if *last != log.path {
            let name = format!(
                "==> {}: {} <==",
                log.ticket,
                log.path.rsplit('/').next().unwrap_or_default()
            );
            text += &format!("{}{}\n", if last.is_empty() { "" } else { "\n" }, style(name).bold());
            last.clone_from(&log.path);
        }
        text += &safe_block(&log.text);
        text.extend((log.text.ends_with('\n') && !text.ends_with('\n')).then_some('\n'));
    }
    text
}
