//! `stack plan import`: creates or updates a plan from a file.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::formats::Format;
use crate::hint::{Command, Flag, hint};
use crate::model::Ticket;
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::count;
use crate::plans::fields::set_plan_fields;
use crate::plans::file::PlanFile;
use crate::plans::import::{
    Confirm, ImportOptions, Imported, describe_import, read_importable, update_plan,
};

pub(crate) fn import(
    ws: &Workspace,
    file: &PlanFile,
    options: &ImportOptions,
    confirm: Confirm,
) -> Result<Outcome<Imported>> {
    let mut document = read_importable(ws, file, options)?;
    let skipped = if options.skip_done { document.skip_done() } else { 0 };
    let source = file.path.as_deref().map(|path| ws.repo.relative(path)).transpose()?.flatten();
    let source = source.and_then(|path| path.into_os_string().into_string().ok());
    if options.update {
        choose_plan_to_update(ws, options.fields.slug.as_deref(), source.as_deref())?;
        return update_plan(ws, &document, &options.fields, source, None, confirm);
    }
    let mut plan = document.plan;
    if let Some(slug) = options.fields.slug.as_deref().or(feature_folder(file, document.format)) {
        plan.slug = choose_slug(Some(slug), "", Noun::Plan)?;
    }
    plan.imported_from = source;
    set_plan_fields(&ws.repo, &mut plan, &options.fields)?;
    plan.check_order()?;
    let is_done = |ticket: &&Ticket| {
        let mut tasks = ticket.phases.iter().flat_map(|phase| &phase.tasks).peekable();
        ticket.is_in_plan() && tasks.peek().is_some() && tasks.all(|task| !task.is_open())
    };
    if let done @ 1.. = plan.tickets.iter().filter(is_done).count() {
        let problem = format!("every task is ticked in {}", count(done, "ticket"));
        ws.warn(hint!("{problem}; {} or {} leaves those out", Flag::SkipDone, Command::TicketDrop));
    }
    let edit = Edit::create(ws, plan)?;
    let request = edit.request(format!("import plan {}", edit.stack.plan.slug));
    let stack = edit.commit(request)?;
    describe_import(&ws.repo, &stack, document.format, document.findings, skipped, None)
        .map(Outcome::Done)
}

/// A file updates the plan that came from it, unless another is named.
fn choose_plan_to_update(ws: &Workspace, slug: Option<&str>, source: Option<&str>) -> Result<()> {
    let from_file = match source {
        Some(path) if !ws.is_plan_named() => ws.store.plans_imported_from(path)?,
        _ => Vec::new(),
    };
    let current = ws.implied_plan().ok().filter(|current| from_file.contains(current));
    let named = slug.map(|slug| ws.plan_named(slug)).transpose()?;
    ws.current_plan.set(named.or(current).or(from_file.first().copied()));
    Ok(())
}

/// Spec Kit, Kiro and OpenSpec call every plan `tasks.md`, and name its folder after the feature.
fn feature_folder(file: &PlanFile, format: Format) -> Option<&str> {
    let mut names = file.path.as_ref()?.iter().rev().map(|name| name.to_str());
    let (name, feature, above) = (names.next()??, names.next()??, names.next()??);
    let is_theirs = matches!(format, Format::SpecKit | Format::Kiro | Format::Openspec);
    (is_theirs && name == "tasks.md" && matches!(above, "specs" | "changes")).then_some(feature)
}
