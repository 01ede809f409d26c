//! `stack plan check`: finds mistakes in a plan file, or in the stored plan.

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::formats::{self, Format, Outline, Step, StepId};
use crate::model::text::list;
use crate::plans::file::{Checked, PlanFile, single_owner};

/// Checks a file. A `workspace` adds its `stack.singleOwner` settings.
pub(crate) fn check_file(
    file: &PlanFile,
    format: Option<Format>,
    workspace: Option<&Workspace>,
) -> Result<Checked> {
    let globs = workspace.map(|ws| single_owner(&ws.repo)).transpose()?;
    let document = file.parse(format, globs.unwrap_or_default())?;
    Ok(Checked { file: file.name(), format: document.format, findings: document.findings })
}

/// Checks the stored plan. Line numbers refer to the output of `stack plan export`.
pub(crate) fn check_plan(ws: &Workspace) -> Result<Checked> {
    let plan = ws.stack()?.plan;
    let findings = formats::check(&plan, &single_owner(&ws.repo)?);
    Ok(Checked { file: plan.slug.to_string(), format: Format::Stack, findings })
}

#[derive(Debug, Serialize)]
pub(crate) struct ReadySteps {
    pub steps: Vec<Step>,
    pub parallel: bool,
}

/// The steps of an outline that can be worked on once the steps in `done` are finished.
pub(crate) fn ready_steps(file: &PlanFile, done: &[StepId]) -> Result<ReadySteps> {
    let outline = Outline::parse(&file.text).map_err(|error| file.blame(error))?;
    if let Some(unknown) = done.iter().find(|id| outline.step(id).is_none()) {
        let message = format!("{} has no step {unknown}", file.name());
        let hint = format!("its steps are: {}", list(outline.ids()));
        return Err(Error::new(Code::NotFound, message, hint));
    }
    let ready = outline.ready(done);
    Ok(ReadySteps { steps: ready.steps.into_iter().cloned().collect(), parallel: ready.parallel })
}
