//! A tool's answer, with what happened beside it.

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};

use super::compact::compact;
use super::tools::{Steps, in_our_terms, reworded};
use crate::commands;
use crate::engine::Workspace;
use crate::engine::report::{Report, Submitted};
use crate::engine::rewrite::{Conflict, Outcome};
use crate::error::{Code, Error, Result};
use crate::hooks::{HookRun, RunResult};
use crate::plans::change::Edited;

/// How much of the end of a hook's output is passed on.
const HOOK_OUTPUT: usize = 2000;

#[derive(Default)]
pub(super) struct Reply {
    fields: Value,
    /// Markdown, which stands in place of the fields and is not wrapped in JSON.
    text: Option<String>,
    /// Set where there is something to show and the call has still failed.
    failure: Option<Error>,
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

    /// Adds the first step that `next` would give, which saves a call.
    pub fn with_next(mut self, workspace: &Workspace) -> Self {
        if let (None, Ok(next)) = (&self.failure, commands::next(workspace)) {
            let Steps { ready, for_user } = Steps::of(&next);
            self.fields["next"] = ready.into_iter().next().into();
            self.fields["for_user"] = for_user.into();
            self.fields["waiting"] = next.waiting().into();
        }
        self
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

    fn stopped(conflict: &Conflict) -> Self {
        Self::of(json!({ "conflict": conflict })).failing(Some(Error::new(
            Code::Conflict,
            format!(
                "{} stopped at a conflict in ticket {}",
                conflict.operation, conflict.ticket.slug
            ),
            "resolve the files, `git add` them and call `continue`; `abort` puts everything back",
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

/// Puts a call's end into the protocol's terms. A failure is a result, so that the model reads it.
pub(super) fn finish(
    result: Result<Reply>,
    workspace: Option<&Workspace>,
    dry_run: bool,
) -> CallToolResult {
    let Reply { mut fields, text, failure } =
        result.unwrap_or_else(|error| Reply::default().failing(Some(error)));
    let side_effects = workspace.map(Workspace::take_side_effects).unwrap_or_default();
    let failure = failure.or_else(|| side_effects.hook_failure()).map(in_our_terms);
    fields["error"] = json!(failure);
    fields["dry_run"] = dry_run.into();
    fields["warnings"] = side_effects.warnings.iter().map(|it| reworded(&it.to_string())).collect();
    fields["hooks"] = side_effects.hooks.into_iter().map(shortened).map(|run| json!(run)).collect();
    compact(&mut fields);
    match (text, failure) {
        (Some(text), None) => {
            let beside = (fields != json!({})).then(|| fields.to_string());
            CallToolResult::success(
                [text].into_iter().chain(beside).map(ContentBlock::text).collect(),
            )
        }
        (None, None) => CallToolResult::structured(fields),
        (_, Some(_)) => CallToolResult::structured_error(fields),
    }
}

/// Only a failure needs the hook's own words.
fn shortened(mut run: HookRun) -> HookRun {
    let kept = if run.result == RunResult::Failed { HOOK_OUTPUT } else { 0 };
    let dropped = run.output.chars().count().saturating_sub(kept);
    run.output = run.output.chars().skip(dropped).collect();
    run
}
