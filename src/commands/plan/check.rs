//! `stack plan check`: finds mistakes in a plan file, or in the stored plan.

use serde::Serialize;

use crate::commands::verify::passing_before;
use crate::engine::Workspace;
use crate::engine::trunk::resolve_base;
use crate::error::{Code, Error, Result};
use crate::formats::parts::Part;
use crate::formats::{self, Format, Outline, Step, StepId};
use crate::model::Slug;
use crate::model::text::list;
use crate::plans::file::{Checked, PlanFile, single_owner};
use crate::plans::source::PlanSource;

/// Checks a file, and says what its parts became. A `workspace` adds its `stack.singleOwner` settings.
pub(crate) fn check_file(
    file: &PlanSource,
    format: Option<Format>,
    workspace: Option<&Workspace>,
) -> Result<(Checked, Vec<Part>)> {
    let globs = workspace.map(|ws| single_owner(&ws.repo)).transpose()?;
    let document = file.parse(format, globs.unwrap_or_default())?;
    Ok((
        Checked { file: file.name(), format: document.format, findings: document.findings },
        document.parts,
    ))
}

/// Checks the stored plan. Line numbers refer to the output of `stack plan export`.
pub(crate) fn check_plan(ws: &Workspace) -> Result<Checked> {
    let plan = ws.stack()?.plan;
    let findings = formats::check(&plan, &single_owner(&ws.repo)?);
    Ok(Checked { file: plan.slug.to_string(), format: Format::Stack, findings })
}

/// An acceptance check that passes without its ticket's work, and so does not show that it is done.
#[derive(Debug, Serialize)]
pub(crate) struct PassingCheck {
    pub ticket: Slug,
    pub command: String,
}

/// Runs the checks of each unfinished ticket on its base. The plan is the file's, else the stored one.
pub(crate) fn passing_checks(
    ws: &Workspace,
    file: Option<&PlanSource>,
    format: Option<Format>,
) -> Result<Vec<PassingCheck>> {
    let plan = match file {
        Some(file) => file.parse(format, Vec::new())?.plan,
        None => ws.stack()?.plan,
    };
    plan.require_commands_accepted()?;
    let (trunk, mut passing) = (resolve_base(&ws.repo, plan.base_ref.as_deref())?.1, Vec::new());
    for ticket in plan.tickets.iter().filter(|it| it.is_in_plan() && !it.is_finished()) {
        let commands = passing_before(ws, ticket, ticket.live().map_or(trunk, |it| it.base))?;
        passing.extend(
            commands
                .into_iter()
                .map(|command| PassingCheck { ticket: ticket.slug.clone(), command }),
        );
    }
    Ok(passing)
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
