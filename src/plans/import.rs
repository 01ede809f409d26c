//! Applies a plan file to a stored plan. It runs none of the file's commands.

use serde::Serialize;

use super::fields::{PlanFields, set_plan_fields};
use super::file::{Checked, PlanFile, single_owner};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::Stack;
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::formats::{self, Document, Finding, Format, Severity};
use crate::git::Repo;
use crate::hint::{Command, Flag, hint};
use crate::model::{Branch, EventKind, Plan, PlanStatus};

#[derive(Debug, Default)]
pub(crate) struct ImportOptions {
    pub format: Option<Format>,
    pub fields: PlanFields,
    /// Refuse a file with any error, even one that could be worked around.
    pub strict: bool,
    pub skip_done: bool,
    /// Apply the file to an existing plan.
    pub update: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Imported {
    pub format: Format,
    pub findings: Vec<Finding>,
    /// How many tickets were left out as done.
    pub skipped: usize,
    /// For an update, what it changed.
    pub changes: Option<Vec<String>>,
    /// The branch that each ticket has or would get, collisions aside.
    #[serde(skip)]
    pub branches: Vec<Option<Branch>>,
    #[serde(flatten)]
    pub stack: StackView,
}

pub(crate) fn describe_import(
    repo: &Repo,
    stack: &Stack,
    format: Format,
    findings: Vec<Finding>,
    skipped: usize,
    changes: Option<Vec<String>>,
) -> Result<Imported> {
    let (plan, prefix) = (&stack.plan, repo.config()?.branch_prefix());
    let branches =
        (0..plan.tickets.len()).map(|index| plan.planned_branch(index, prefix).ok()).collect();
    Ok(Imported { format, findings, skipped, changes, branches, stack: StackView::of(stack) })
}

/// Reads a file, refusing what could not be carried out and warning of the rest.
pub(crate) fn read_importable(
    ws: &Workspace,
    file: &PlanFile,
    options: &ImportOptions,
) -> Result<Document> {
    let document = file.parse(options.format, single_owner(&ws.repo)?)?;
    let (fatal, advisory): (Vec<_>, Vec<_>) =
        document.findings.iter().cloned().partition(|finding| {
            finding.blocks_import || (options.strict && finding.severity == Severity::Error)
        });
    if !fatal.is_empty() {
        let lines: Vec<_> = Checked { file: file.name(), format: document.format, findings: fatal }
            .lines()
            .collect();
        let hint = match options.strict {
            true => hint!("fix those lines, or leave {} out", Flag::Strict),
            false => hint!("fix those lines, then try again"),
        };
        let message = format!("nothing was imported:\n{}", lines.join("\n"));
        return Err(Error::new(Code::InvalidPlanFile, message, hint));
    }
    let name = file.name();
    ws.side_effects.borrow_mut().warnings.extend(
        advisory
            .iter()
            .map(|finding| format!("{name}:{}: {}", finding.line, finding.message).into()),
    );
    Ok(document)
}

/// Applies `document` to the current plan, which must still be `as_of` if that is given.
pub(crate) fn update_plan(
    ws: &Workspace,
    document: &Document,
    fields: &PlanFields,
    source: Option<String>,
    as_of: Option<&Plan>,
) -> Result<(Stack, Vec<String>)> {
    let mut edit = Edit::begin(ws)?;
    if as_of.is_some_and(|plan| plan.updated_at != edit.before.updated_at) {
        return Err(Error::new(
            Code::RefMoved,
            "the plan changed while you were editing it",
            hint!("compare with {}", Command::PlanExport),
        ));
    }
    let updated = formats::update(&edit.stack.plan, document)?;
    let mut plan = updated.plan;
    set_plan_fields(&ws.repo, &mut plan, fields)?;
    if plan == edit.before {
        return Ok((edit.into_stack(), Vec::new()));
    }
    plan.imported_from = source.or(plan.imported_from);
    let has_new_work = plan
        .tickets
        .iter()
        .any(|ticket| ticket.is_in_plan() && edit.before.index_of(ticket.id).is_none());
    if has_new_work && plan.status == PlanStatus::Completed {
        plan.status = PlanStatus::InProgress;
    }
    let completes = plan.complete_if_done();
    edit.stack.plan = plan;
    if completes {
        edit.fire(EventKind::PlanCompleted, None);
    }
    let request = edit.request(format!("update plan {} from a file", edit.stack.plan.slug));
    Ok((edit.commit(request)?, updated.changes))
}
