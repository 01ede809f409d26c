//! A command's result, as text and as JSON.

use serde::Serialize;
use serde_json::{Value, json};

use super::screens;
use crate::engine::report::Report;
use crate::engine::rewrite::{Conflict, Outcome};
use crate::error::{Code, Error};
use crate::hint::{Action, Command, Flag, hint};
use crate::plans::change::Edited;

pub(super) struct Reply {
    /// Builds the document, which only `--json` needs.
    pub json: Box<dyn FnOnce() -> Value>,
    /// Lines for people.
    pub text: Vec<String>,
    pub role: Role,
    /// Set if the command failed but still has something to show.
    pub failure: Option<Error>,
    pub next: NextStep,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Reports a change, so `--quiet` leaves it out.
    Change,
    /// What the user asked to see.
    Answer,
    /// Printed exactly as it is. `--json` adds no fields to it.
    Verbatim,
}

pub(super) enum NextStep {
    /// Whatever `stack next` puts first.
    Implied,
    /// It is in the text already, so only `--json` adds it.
    Shown(Action),
    Command(Action),
    /// Another program's command line, or one that was stored as text.
    Shell(String),
    None,
}

impl Reply {
    fn new(role: Role, next: NextStep, value: impl Serialize + 'static, text: Vec<String>) -> Self {
        let json = Box::new(move || serde_json::to_value(value).unwrap_or_default());
        Self { json, text, role, failure: None, next }
    }

    pub fn change(text: Vec<String>, value: impl Serialize + 'static) -> Self {
        Self::new(Role::Change, NextStep::Implied, value, text)
    }

    pub fn answer(text: Vec<String>, value: impl Serialize + 'static) -> Self {
        Self::new(Role::Answer, NextStep::None, value, text)
    }

    pub fn verbatim(text: &str, value: impl Serialize + 'static) -> Self {
        let lines = (!text.is_empty()).then(|| text.strip_suffix('\n').unwrap_or(text).to_owned());
        Self::new(Role::Verbatim, NextStep::None, value, lines.into_iter().collect())
    }

    pub fn failing(self, failure: Option<Error>) -> Self {
        Self { failure, ..self }
    }

    pub fn then(self, next: NextStep) -> Self {
        Self { next, ..self }
    }

    pub fn edited(outcome: Outcome<Edited>) -> Self {
        Self::or_conflict(outcome, |edited| Self::change(screens::report::edited(&edited), edited))
    }

    /// `if_unchanged` is shown if the rewrite had nothing to do.
    pub fn rewritten(outcome: Outcome<Report>, if_unchanged: &str) -> Self {
        Self::or_conflict(outcome, |report| {
            let lines = screens::or_note(screens::report::rewrite(&report), if_unchanged);
            let next = report.then.clone().map_or(NextStep::Implied, NextStep::Shell);
            Self::change(lines, report).then(next)
        })
    }

    /// The reply that `done` makes, or the conflict screen.
    pub fn or_conflict<T>(outcome: Outcome<T>, done: impl FnOnce(T) -> Self) -> Self {
        match outcome {
            Outcome::Done(value) => done(value),
            Outcome::Stopped(conflict) => Self::conflict(&conflict),
        }
    }

    pub fn conflict(conflict: &Conflict) -> Self {
        let place = screens::conflict::place(conflict);
        let message = format!("{} stopped at a conflict in {place}", conflict.operation);
        let hint = if conflict.is_dry_run {
            hint!("run it without {}, then resolve the conflict", Flag::DryRun)
        } else {
            let (resume, abort) = (Command::Continue, Command::Abort);
            hint!("resolve it, `git add` the files and run {}; {} cancels it", resume, abort)
        };
        Self::answer(screens::conflict::screen(conflict), json!({ "conflict": conflict }))
            .failing(Some(Error::new(Code::Conflict, message, hint)))
    }
}
