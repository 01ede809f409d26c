//! `plan import`, and applying an edited file to a plan that is under way. Neither runs anything.

use std::fs;

use serde::Serialize;

use super::{Checked, PlanFields, PlanFile};
use crate::error::{Code, Error, IoContext, Result};
use crate::formats::{self, Document, Finding, Format, Severity};
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::count;
use crate::model::{Branch, EventKind, Plan, PlanStatus, Ticket};
use crate::ops::survey::Stack;
use crate::ops::{StackView, Workspace};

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

impl Workspace {
    pub(crate) fn import(&self, file: &PlanFile, options: &ImportOptions) -> Result<Imported> {
        let mut document = self.importable(file, options)?;
        let skipped = if options.skip_done { document.skip_done() } else { 0 };
        let source =
            file.path.as_deref().map(|path| self.repo.relative(path)).transpose()?.flatten();
        let source = source.and_then(|path| path.into_os_string().into_string().ok());
        let (stack, changes) = if options.update {
            self.choose_plan_to_update(options.fields.slug.as_deref(), source.as_deref())?;
            self.update(&document, &options.fields, source, None)
                .map(|(stack, changes)| (stack, Some(changes)))?
        } else {
            let mut plan = document.plan;
            if let Some(slug) =
                options.fields.slug.as_deref().or(feature_folder(file, document.format))
            {
                plan.slug = choose_slug(Some(slug), "", Noun::Plan)?;
            }
            plan.imported_from = source;
            self.set_plan_fields(&mut plan, &options.fields)?;
            plan.check_order()?;
            let is_done = |ticket: &&Ticket| {
                let mut tasks = ticket.phases.iter().flat_map(|phase| &phase.tasks).peekable();
                ticket.counts() && tasks.peek().is_some() && tasks.all(|task| !task.is_open())
            };
            if let done @ 1.. = plan.tickets.iter().filter(is_done).count() {
                self.warn(format!("every task is ticked in {}; `--skip-done` or `stack ticket drop` leaves those out", count(done, "ticket")));
            }
            let edit = self.create(plan)?;
            let request = edit.request(format!("import plan {}", edit.stack.plan.slug));
            (edit.commit(request)?, None)
        };
        self.imported(&stack, document.format, document.findings, skipped, changes)
    }

    /// A file updates the plan that came from it, unless another is named.
    fn choose_plan_to_update(&self, slug: Option<&str>, source: Option<&str>) -> Result<()> {
        let from_file = source
            .filter(|_| !self.is_plan_named())
            .map(|path| self.store.plans_imported_from(path))
            .transpose()?
            .unwrap_or_default();
        let current = self.implied_plan().ok().filter(|current| from_file.contains(current));
        let named = slug.map(|slug| self.plan_named(slug)).transpose()?;
        self.subject.set(named.or(current).or(from_file.first().copied()));
        Ok(())
    }

    pub(super) fn imported(
        &self,
        stack: &Stack,
        format: Format,
        findings: Vec<Finding>,
        skipped: usize,
        changes: Option<Vec<String>>,
    ) -> Result<Imported> {
        let (plan, prefix) = (&stack.plan, self.repo.config()?.branch_prefix());
        let branches =
            (0..plan.tickets.len()).map(|index| plan.planned_branch(index, prefix).ok()).collect();
        Ok(Imported { format, findings, skipped, changes, branches, stack: stack.view() })
    }

    /// Reads a file, refusing what could not be carried out and warning of the rest.
    fn importable(&self, file: &PlanFile, options: &ImportOptions) -> Result<Document> {
        let document = file.parse(options.format, self.single_owner()?)?;
        let (fatal, advisory): (Vec<_>, Vec<_>) =
            document.findings.iter().cloned().partition(|finding| {
                finding.blocks_import || (options.strict && finding.severity == Severity::Error)
            });
        if !fatal.is_empty() {
            let lines: Vec<_> =
                Checked { file: file.name(), format: document.format, findings: fatal }
                    .lines()
                    .collect();
            let hint = if options.strict {
                "mend those lines, or leave `--strict` out"
            } else {
                "mend those lines, then try again"
            };
            return Err(Error::new(
                Code::InvalidPlanFile,
                format!("nothing was imported:\n{}", lines.join("\n")),
                hint,
            ));
        }
        let name = file.name();
        self.aftermath.borrow_mut().warnings.extend(
            advisory.iter().map(|finding| format!("{name}:{}: {}", finding.line, finding.message)),
        );
        Ok(document)
    }

    /// Applies `document` to the current plan, which must still be `as_of` if that is given.
    fn update(
        &self,
        document: &Document,
        fields: &PlanFields,
        source: Option<String>,
        as_of: Option<&Plan>,
    ) -> Result<(Stack, Vec<String>)> {
        let mut edit = self.edit()?;
        if as_of.is_some_and(|plan| plan.updated_at != edit.found.updated_at) {
            return Err(Error::new(
                Code::RefMoved,
                "the plan changed while you were editing it",
                "compare with `stack plan export`",
            ));
        }
        let updated = formats::update(&edit.stack.plan, document)?;
        let mut plan = updated.plan;
        self.set_plan_fields(&mut plan, fields)?;
        if plan == edit.found {
            return Ok((edit.into_stack(), Vec::new()));
        }
        plan.imported_from = source.or(plan.imported_from);
        let has_new_work = plan
            .tickets
            .iter()
            .any(|ticket| ticket.counts() && edit.found.index_of(ticket.id).is_none());
        if has_new_work && plan.status == PlanStatus::Completed {
            plan.status = PlanStatus::InProgress;
        }
        let completes = plan.settle();
        edit.stack.plan = plan;
        if completes {
            edit.fire(EventKind::PlanCompleted, None);
        }
        let request = edit.request(format!("update plan {} from a file", edit.stack.plan.slug));
        Ok((edit.commit(request)?, updated.changes))
    }

    /// `plan edit --editor`. The edited file is kept if it cannot be applied.
    pub(crate) fn edit_in_editor(&self) -> Result<Imported> {
        let plan = self.stack()?.plan;
        let folder = self.plan_folder(&plan)?;
        let draft = tempfile::Builder::new()
            .prefix("edit-")
            .suffix(".md")
            .tempfile_in(&folder)
            .at(&folder)?
            .into_temp_path();
        fs::write(&draft, formats::export(&plan, Format::Stack)?).at(&draft)?;
        let applied = self.repo.edit(&draft, self.progress.is_attended()).map(|()| {
            let options = ImportOptions { format: Some(Format::Stack), ..ImportOptions::default() };
            let mut document = self.importable(&PlanFile::read(&draft)?, &options)?;
            document.is_current = true;
            let (stack, changes) = self.update(&document, &options.fields, None, Some(&plan))?;
            self.imported(&stack, Format::Stack, document.findings, 0, Some(changes))
        })?;
        applied.map_err(|error: Error| match draft.keep() {
            Ok(path) => {
                let hint = format!(
                    "{}. Your edit is kept in {}; once it is mended, `stack plan import --update` takes that file",
                    error.hint,
                    path.display()
                );
                error.with_hint(hint)
            }
            Err(_) => error,
        })
    }
}

/// These tools call every plan `tasks.md`, and name its folder after the feature.
fn feature_folder(file: &PlanFile, format: Format) -> Option<&str> {
    let mut names = file.path.as_ref()?.iter().rev().map(|name| name.to_str());
    let (name, feature, above) = (names.next()??, names.next()??, names.next()??);
    let is_theirs = matches!(format, Format::SpecKit | Format::Kiro | Format::Openspec);
    (is_theirs && name == "tasks.md" && matches!(above, "specs" | "changes")).then_some(feature)
}
