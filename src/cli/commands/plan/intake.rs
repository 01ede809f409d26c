//! `stack plan intake`.

use serde_json::json;

use super::draft::AgentArgs;
use crate::agents::intake::{Action, pass};
use crate::cli::style::safe;
use crate::cli::{Context, NextStep, Reply};
use crate::error::{Error, Result};
use crate::hint::Command;
use crate::team::epics::{Label, Labels};

pub(super) fn run(cx: &Context, agents: AgentArgs) -> Result<Reply> {
    let ws = cx.workspace()?;
    let handled = pass(ws, &agents.into_options())?;
    let mut lines = Vec::new();
    for issue in &handled {
        lines.push(format!("{} {}: {}", issue.number, safe(&issue.title), words(issue.result)));
        let epic = issue.epic.iter().flat_map(super::publish::lines);
        lines.extend(epic.map(|line| format!("  {line}")));
    }
    if lines.is_empty() {
        let label = safe(Labels::read(ws)?.name(Label::Plan));
        lines.push(format!("No issue labelled {label} is ready"));
    }
    let failures = handled.iter().filter_map(|issue| {
        let error = issue.error.clone()?;
        Some(error.prefixed(format!("issue {}: ", issue.number)))
    });
    let failure = failures
        .reduce(|all, next| Error::new(all.code, format!("{all}\n{next}"), all.typed_hint()));
    let next = NextStep::Command(Command::PlanIntake.into());
    let next = if handled.is_empty() { NextStep::None } else { next };
    Ok(Reply::change(lines, json!({ "issues": handled })).then(next).failing(failure))
}

fn words(action: Action) -> &'static str {
    match action {
        Action::Draft => "to be drafted",
        Action::Asked => "questions posted",
        Action::Proposed => "plan proposed",
        Action::Waiting => "waiting for a person",
        Action::Published => "published",
        Action::HandedOver => "left to a person",
        Action::Failed => "failed",
        Action::Declined => "its approval does not count, and was removed",
        Action::Released => "closed or unlabelled, so its claim was released",
        Action::Busy => "another pass is working on it",
        Action::Ignored => "ignored until a member of the project adds the label",
    }
}
