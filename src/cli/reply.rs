//! A command's answer, in both its forms.

use serde::Serialize;
use serde_json::Value;

use super::screens;
use crate::engine::report::Report;
use crate::engine::rewrite::{Conflict, Outcome};
use crate::error::{Code, Error};
use crate::plans::change::Edited;

/// A JSON document that is only made if it is wanted.
type Document = Box<dyn FnOnce() -> Value>;

pub(super) struct Reply {
    pub json: Document,
    /// Lines for people.
    pub text: Vec<String>,
    pub role: Role,
    /// Set where there is something to show and the command has still failed.
    pub failure: Option<Error>,
    pub next: NextStep,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Tells of a change, so `--quiet` leaves it out.
    Change,
    /// What the user asked to see.
    Answer,
    /// A document of its own, which `--json` adds nothing to and no word is changed in.
    Verbatim,
}

pub(super) enum NextStep {
    /// Whatever `stack next` puts first.
    Implied,
    /// The text has it already.
    Shown(Option<String>),
    Command(String),
    None,
}

impl Reply {
    fn new(role: Role, next: NextStep, value: impl Serialize + 'static, text: Vec<String>) -> Self {
        Self {
            json: Box::new(move || serde_json::to_value(value).unwrap_or_default()),
            text,
            role,
            failure: None,
            next,
        }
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
        match outcome {
            Outcome::Done(edited) => Self::change(screens::report::edited(&edited), edited),
            Outcome::Stopped(conflict) => Self::stopped(*conflict),
        }
    }

    /// `idle` is what to say if the rewrite had nothing to do.
    pub fn rewritten(outcome: Outcome<Report>, idle: &str) -> Self {
        match outcome {
            Outcome::Done(report) => {
                let lines =
                    Some(screens::report::rewrite(&report)).filter(|lines| !lines.is_empty());
                let next = report.then.clone().map_or(NextStep::Implied, NextStep::Command);
                Self::change(lines.unwrap_or_else(|| vec![idle.into()]), report).then(next)
            }
            Outcome::Stopped(conflict) => Self::stopped(*conflict),
        }
    }

    pub fn stopped(conflict: Conflict) -> Self {
        let place = screens::conflict::place(&conflict);
        let error = Error::new(
            Code::Conflict,
            format!("{} stopped at a conflict in {place}", conflict.operation),
            if conflict.is_rehearsed {
                "run it without `--dry-run`, and resolve the conflict then"
            } else {
                "resolve it, `git add` the files and run `stack continue`; `stack abort` puts everything back"
            },
        );
        Self::answer(
            screens::conflict::screen(&conflict),
            serde_json::json!({ "conflict": conflict }),
        )
        .failing(Some(error))
    }
}
