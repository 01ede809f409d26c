//! `stack plan intake`.

use serde_json::json;

use super::draft::AgentArgs;
use crate::agents::intake::{Action, pass};
use crate::cli::reply::NextStep;
use crate::cli::style::safe;
use crate::cli::{Context, Reply};
use crate::error::{Error, Result};
use crate::team::epics::{Label, Labels};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    agents: AgentArgs,
}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        let handled = pass(ws, &self.agents.to_ops())?;
        let mut lines = Vec::new();
        for issue in &handled {
            lines.push(format!("{} {}: {}", issue.number, safe(&issue.title), words(issue.result)));
            lines.extend(
                issue.epic.iter().flat_map(super::publish::lines).map(|it| format!("  {it}")),
            );
        }
        if lines.is_empty() {
            lines.push(format!(
                "No issue labelled {} is ready",
                safe(Labels::read(ws)?.name(Label::Plan))
            ));
        }
        let failures = handled.iter().filter_map(|issue| {
            let error = issue.error.clone()?;
            Some(error.prefixed(format!("issue {}: ", issue.number)))
        });
        let failure = failures
            .reduce(|all, next| Error::new(all.code, format!("{all}\n{next}"), all.typed_hint()));
        let next = NextStep::Command("stack plan intake".into());
        let next = if handled.is_empty() { NextStep::None } else { next };
        Ok(Reply::change(lines, json!({ "issues": handled })).then(next).failing(failure))
    }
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
        Action::Declined => "its approval does not count, and is taken off",
        Action::Released => "closed or unlabelled, so its claim is given up",
        Action::Busy => "another pass is at work on it",
        Action::Ignored => "ignored until one of the project's people adds the label",
    }
}
