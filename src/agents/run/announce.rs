//! Tells those who are not at the run's terminal: `stack status`, and hooks.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};

use super::ending::{Ending, TicketRun};
use super::report::{RunReport, Watcher};
use crate::engine::Workspace;
use crate::engine::events::{deliver, events_with_listeners};
use crate::engine::fired::FiredEvent;
use crate::engine::report::TicketSummary;
use crate::engine::run_state::{Activity, activity_file};
use crate::error::{Code, IoContext, Result};
use crate::model::text::one_line;
use crate::model::{EventKind, Plan, Time};
use crate::sys::create_private_folder;

/// Passes progress on, and keeps it in a file too.
pub(super) struct SharedProgress<'a> {
    watcher: &'a dyn Watcher,
    file: PathBuf,
    tickets: Mutex<BTreeMap<usize, Activity>>,
}

impl<'a> SharedProgress<'a> {
    pub fn new(ws: &Workspace, plan: &Plan, watcher: &'a dyn Watcher) -> Result<Self> {
        let file = activity_file(ws, plan);
        file.parent().map_or(Ok(()), create_private_folder).at(&file)?;
        // A killed run leaves its own.
        let _ = std::fs::remove_file(&file);
        Ok(Self { watcher, file, tickets: Mutex::default() })
    }

    fn update(&self, ticket: &TicketSummary, step: Option<&str>, output: &str, ended: bool) {
        let mut tickets = self.tickets.lock().unwrap_or_else(PoisonError::into_inner);
        let old = tickets.remove(&ticket.position);
        let activity = Activity {
            position: ticket.position,
            name: ticket.name.clone(),
            started_at: old.as_ref().map_or_else(Time::now, |it| it.started_at),
            step: step.map(str::to_owned).or(old.map(|it| it.step)).unwrap_or_default(),
            output: one_line(output),
            ended,
        };
        tickets.insert(ticket.position, activity);
        // The run goes on if this cannot be written.
        if let Some(Ok(mut file)) = self.file.parent().map(tempfile::NamedTempFile::new_in)
            && file
                .write_all(json!(Vec::from_iter(tickets.values())).to_string().as_bytes())
                .is_ok()
        {
            let _ = file.persist(&self.file);
        }
    }
}

impl Drop for SharedProgress<'_> {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.file);
    }
}

impl Watcher for SharedProgress<'_> {
    fn step(&self, ticket: &TicketSummary, step: &str) {
        self.update(ticket, Some(step), "", false);
        self.watcher.step(ticket, step);
    }

    fn output(&self, ticket: &TicketSummary, line: &str) {
        self.update(ticket, None, line, false);
        self.watcher.output(ticket, line);
    }

    fn ended(&self, run: &TicketRun) {
        let (word, reason) = run.ending.words();
        self.update(&run.ticket, Some(word), reason, true);
        self.watcher.ended(run);
    }

    fn hide(&self, is_hidden: bool) {
        self.watcher.hide(is_hidden);
    }
}

/// Fires `run.waiting`, if the ticket has stopped for a person.
pub(super) fn announce_stop(ws: &Workspace, watcher: &dyn Watcher, run: &TicketRun) -> Result<()> {
    let Some(hint) = run.ending.hint() else { return Ok(()) };
    let (word, reason) = run.ending.words();
    let result = if matches!(run.ending, Ending::Failed { .. }) { word } else { "waiting" };
    watcher.hide(true);
    let fired = fire(
        ws,
        EventKind::RunWaiting,
        Some(&run.ticket.slug),
        [result, &format!("{reason}; {hint}")],
        json!(run),
    );
    watcher.hide(false);
    fired
}

/// Fires `run.finished`.
pub(super) fn announce_end(ws: &Workspace, report: &RunReport) -> Result<()> {
    let failure = report.failure();
    let result = match failure.as_ref().map(|it| it.code) {
        None => "done",
        Some(Code::Waiting) => "waiting",
        Some(Code::Cancelled) => "interrupted",
        Some(_) => "failed",
    };
    let reason = failure.map(|it| it.message).unwrap_or_default();
    fire(ws, EventKind::RunFinished, None, [result, &reason], json!(report))
}

fn fire(
    ws: &Workspace,
    kind: EventKind,
    slug: Option<&str>,
    words: [&str; 2],
    run: Value,
) -> Result<()> {
    let stack = ws.stack()?;
    let ticket = stack.plan.tickets.iter().position(|it| Some(&*it.slug) == slug);
    let mut events =
        events_with_listeners(ws, &stack, &[FiredEvent::new(kind, &stack.plan, ticket)])?;
    for event in &mut events {
        event.variables.extend(
            ["RUN_RESULT", "RUN_REASON"].map(String::from).into_iter().zip(words.map(String::from)),
        );
        event.document["run"] = run.clone();
    }
    deliver(ws, &events)
}
