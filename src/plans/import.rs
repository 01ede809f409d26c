//! Applies a plan file to a stored plan. It runs none of the file's commands.

use std::collections::HashSet;

use serde::Serialize;

use super::fields::{PlanFields, set_plan_fields};
use super::file::{Checked, single_owner};
use super::source::PlanSource;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::Report;
use crate::engine::reshape::{Shape, give_phases_where};
use crate::engine::rewrite::{Outcome, RewriteOptions, rewrite};
use crate::engine::script::JobKind;
use crate::engine::survey::Stack;
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::formats::{self, Document, Finding, Format, Severity};
use crate::git::Repo;
use crate::hint::{Command, Flag, hint};
use crate::model::{Branch, EventKind, Plan, PlanStatus, Ticket, TicketStatus};

#[derive(Clone, Debug, Default)]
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
    /// What an update did to branches.
    pub restack: Option<Report>,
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
    Ok(Imported {
        format,
        findings,
        skipped,
        changes,
        branches,
        restack: None,
        stack: StackView::of(stack),
    })
}

/// Reads a file, refusing what could not be carried out and warning of the rest.
pub(crate) fn read_importable(
    ws: &Workspace,
    file: &PlanSource,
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
    file.warning().into_iter().for_each(|warning| ws.warn(warning));
    ws.side_effects.borrow_mut().warnings.extend(advisory.iter().map(|finding| {
        format!("{}:{}: {}", finding.file.as_ref().unwrap_or(&name), finding.line, finding.message)
            .into()
    }));
    Ok(document)
}

/// Shows what an update will do to the plan and its branches, and fails unless the user agrees.
pub(crate) type Confirm<'a> = &'a dyn Fn(&[String]) -> Result<()>;

/// Applies `document` to the current plan, which must still be `as_of` if that is given. The
/// branches follow it, if `confirm` agrees.
pub(crate) fn update_plan(
    ws: &Workspace,
    document: &Document,
    fields: &PlanFields,
    source: Option<String>,
    as_of: Option<&Plan>,
    confirm: Confirm,
) -> Result<Outcome<Imported>> {
    let changed = || {
        let hint = hint!("compare with {}", Command::PlanExport);
        Error::new(Code::RefMoved, "the plan changed while you were editing it", hint)
    };
    let begin = || {
        let mut edit = Edit::begin(ws)?;
        if as_of.is_some_and(|plan| plan.updated_at != edit.before.updated_at) {
            return Err(changed());
        }
        let (changes, options) = apply(&mut edit, document, fields, source.clone())?;
        Ok((edit, changes, options))
    };
    let (mut edit, changes, mut options) = begin()?;
    let describe = |stack: &Stack| {
        describe_import(
            &ws.repo,
            stack,
            document.format,
            document.findings.clone(),
            0,
            Some(changes.clone()),
        )
    };
    if !options.moves_branches() {
        let request = edit.request(options.summary);
        let stack = if edit.is_changed() { edit.commit(request)? } else { edit.into_stack() };
        return describe(&stack).map(Outcome::Done);
    }
    ws.require_can_rewrite()?;
    let (seen, preview) =
        (edit.before.clone(), [changes.clone(), branch_changes(&options)].concat());
    // Nobody else could work while the user decides.
    drop(edit);
    confirm(&preview)?;
    (edit, _, options) = begin()?;
    if edit.before != seen {
        return Err(changed());
    }
    rewrite(ws, edit, options)?
        .try_map(|done| Ok(Imported { restack: Some(done.report), ..describe(&done.stack)? }))
}

/// Changes the plan in memory. Returns a line for each change, and what the branches must do.
fn apply(
    edit: &mut Edit,
    document: &Document,
    fields: &PlanFields,
    source: Option<String>,
) -> Result<(Vec<String>, RewriteOptions)> {
    let named: HashSet<&String> = document.commits.values().collect();
    give_phases_where(&mut edit.stack, |id| named.contains(&id.short()))?;
    let updated = formats::update(&edit.stack.plan, document)?;
    let (mut plan, mut options) = (updated.plan, RewriteOptions::default());
    set_plan_fields(&edit.ws.repo, &mut plan, fields)?;
    if plan == edit.stack.plan {
        edit.stack.plan = edit.before.clone();
        return Ok((Vec::new(), options));
    }
    plan.imported_from = source.or(plan.imported_from);
    let has_new_work = plan
        .tickets
        .iter()
        .any(|ticket| ticket.is_in_plan() && edit.before.index_of(ticket.id).is_none());
    if has_new_work && plan.status == PlanStatus::Completed {
        plan.status = PlanStatus::InProgress;
    }
    let is_joined = |it: &Ticket| it.status == TicketStatus::Dropped && it.tracked.is_some();
    while let Some(index) = plan.tickets.iter().position(is_joined) {
        plan.remove_ticket(index, edit.now);
    }
    let (shape, completes) = (Shape::of(&edit.stack), plan.complete_if_done());
    options.summary = format!("update plan {} from a file", plan.slug);
    edit.stack.plan = plan;
    if completes {
        edit.fire(EventKind::PlanCompleted, None);
    }
    shape.follow(edit, &mut options)?;
    Ok((updated.changes, options))
}

fn branch_changes(options: &RewriteOptions) -> Vec<String> {
    let rebuilt = options.jobs.iter().map(|job| match job.kind {
        JobKind::Delete => (&job.branch, "deleted"),
        JobKind::Replay { .. } => {
            (&job.branch, if job.old_tip.is_some() { "rebased" } else { "created" })
        }
    });
    let moved = options
        .refs
        .iter()
        .map(|it| (&it.branch, if it.old.is_some() { "moved" } else { "created" }));
    moved.chain(rebuilt).map(|(branch, what)| format!("{branch} will be {what}")).collect()
}
