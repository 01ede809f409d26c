//! What a tool returns.

use serde::Serialize;
use serde_json::{Value, json};

use super::compact::compact;
use crate::engine::report::{Report, Submitted};
use crate::engine::rewrite::{Conflict, Outcome};
use crate::error::{Code, Error};
use crate::hint::{Command, hint};
use crate::plans::change::Edited;

#[derive(Default)]
pub(super) struct Reply {
    pub fields: Value,
    /// Markdown that is sent instead of the fields, without JSON around it.
    pub text: Option<String>,
    /// Set if the call failed but still has something to show.
    pub failure: Option<Error>,
}

impl Reply {
    pub fn of(fields: impl Serialize) -> Self {
        Self { fields: json!(fields), ..Self::default() }
    }

    pub fn text(text: String) -> Self {
        Self { text: Some(text), ..Self::default() }
    }

    pub fn failing(self, failure: Option<Error>) -> Self {
        Self { failure, ..self }
    }

    /// What changed and the selectors that now name it, not the whole item again.
    pub fn edited(outcome: Outcome<Edited>) -> Self {
        let edited = match outcome {
            Outcome::Done(edited) => edited,
            Outcome::Stopped(conflict) => return Self::stopped(&conflict),
        };
        let (ticket, phase, task) = (&edited.ticket, &edited.phase, &edited.task);
        let phase_at = ticket.as_ref().zip(phase.as_ref());
        let phase_at =
            phase_at.map(|(ticket, phase)| format!("{}/{}", ticket.position, phase.position));
        let status = match (ticket, phase, task) {
            (.., Some(task)) => json!(task.status),
            (_, Some(phase), _) => json!(phase.status),
            (Some(ticket), ..) => json!(ticket.status),
            _ => json!(edited.plan.status),
        };
        Self::of(json!({
            "changed": edited.changed,
            "summary": edited.summary,
            "plan": edited.plan.slug,
            "ticket": ticket.as_ref().map(|ticket| &ticket.slug),
            "phase": phase_at,
            "task": phase_at.as_ref().zip(task.as_ref()).map(|(at, task)| format!("{at}/{}", task.position)),
            "status": status,
            "completed_plan": edited.completed_plan,
            "restack": edited.restack,
        }))
    }

    pub fn rewritten(outcome: Outcome<Report>) -> Self {
        match outcome {
            Outcome::Done(report) => {
                let mut fields = json!(report);
                fields["submitted"] = report.submitted.as_ref().map(submitted).into();
                compact(&mut fields);
                fields["changed"] = (fields != json!({})).into();
                Self::of(fields)
            }
            Outcome::Stopped(conflict) => Self::stopped(&conflict),
        }
    }

    /// The fields that `done` gives, or the conflict.
    pub fn or_conflict<T>(outcome: Outcome<T>, done: impl FnOnce(T) -> Value) -> Self {
        match outcome {
            Outcome::Done(value) => Self::of(done(value)),
            Outcome::Stopped(conflict) => Self::stopped(&conflict),
        }
    }

    fn stopped(conflict: &Conflict) -> Self {
        let Conflict { operation, ticket, .. } = conflict;
        let message = format!("{operation} stopped at a conflict in ticket {}", ticket.slug);
        let (resume, abort) = (Command::Continue, Command::Abort);
        let hint =
            hint!("resolve the files, and call {} with `stage`; {} cancels it", resume, abort);
        Self::of(json!({ "conflict": conflict })).failing(Some(Error::new(
            Code::Conflict,
            message,
            hint,
        )))
    }
}

pub(super) fn submitted(submitted: &Submitted) -> Value {
    let tickets = submitted.tickets.iter().map(|sent| {
        let ticket = &sent.ticket;
        json!({
            "slug": ticket.slug,
            "status": ticket.status,
            "pushed": sent.pushed,
            "branch": ticket.branch,
            "base_branch": ticket.base_branch,
            "review": ticket.review,
        })
    });
    json!({ "remote": submitted.remote, "tickets": tickets.collect::<Vec<_>>() })
}
