//! `stack plan import`: creates or updates a plan from a file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::formats::{self, Format};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::Ticket;
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::count;
use crate::plans::fields::set_plan_fields;
use crate::plans::import::{
    Confirm, ImportOptions, Imported, describe_import, read_importable, update_plan,
};
use crate::plans::source::{Origin, PlanSource};

pub(crate) fn import(
    ws: &Workspace,
    file: &mut PlanSource,
    options: &ImportOptions,
    confirm: Confirm,
) -> Result<Outcome<Imported>> {
    let origin = Origin {
        paths: Origin::paths_of(&ws.repo, file),
        format: options.format,
        part: file.part.clone(),
        skip_done: options.skip_done,
        ..Origin::default()
    };
    if options.update {
        return update(ws, file, origin, options, confirm);
    }
    let mut document = read_importable(ws, file, options)?;
    let skipped = if options.skip_done { document.skip_done() } else { 0 };
    let mut plan = document.plan;
    if let Some(slug) = options.fields.slug.as_deref().or(feature_folder(file, document.format)) {
        plan.slug = choose_slug(Some(slug), "", Noun::Plan)?;
    }
    plan.imported_from = origin.path_in_repository();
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
    let kept: HashSet<_> = plan.tickets.iter().map(|ticket| ticket.id).collect();
    let edit = Edit::create(ws, plan)?;
    let request = edit.request(format!("import plan {}", edit.stack.plan.slug));
    let stack = edit.commit(request)?;
    document.ids.retain(|id, _| kept.contains(id));
    Origin { ids: document.ids, ..origin }.store(ws, stack.plan.id)?;
    describe_import(&ws.repo, &stack, document.format, document.findings, skipped, None)
        .map(Outcome::Done)
}

fn update(
    ws: &Workspace,
    file: &mut PlanSource,
    mut origin: Origin,
    options: &ImportOptions,
    confirm: Confirm,
) -> Result<Outcome<Imported>> {
    choose_plan_to_update(
        ws,
        options.fields.slug.as_deref(),
        origin.path_in_repository().as_deref(),
    )?;
    let plan = ws.current_plan()?;
    let known = Origin::of(ws, &plan)?;
    let (ids, had_none) = (known.ids.clone(), known.paths.is_empty());
    // One file of several is not the whole plan, so the others are read too.
    let is_known = |path: &String| known.paths.iter().any(|it| Path::new(path).starts_with(it));
    if !origin.paths.is_empty() && origin.paths.iter().all(is_known) {
        let mut paths = known.locate(ws, &plan)?;
        paths.retain(|path| path.exists());
        if known.paths != origin.paths {
            *file = PlanSource::read(&paths, None)?;
        }
        origin = Origin {
            format: origin.format.or(known.format),
            part: origin.part.or(known.part),
            ..known
        };
        file.part.clone_from(&origin.part);
    }
    let mut document =
        read_importable(ws, file, &ImportOptions { format: origin.format, ..options.clone() })?;
    if origin.skip_done {
        let names: HashSet<_> =
            plan.tickets.iter().map(|it| &it.name).chain(ids.values()).collect();
        let own = document.ids.clone();
        document.skip_done_unless(|it| {
            names.contains(&it.name) || own.get(&it.id).is_some_and(|id| names.contains(id))
        });
    }
    document.ids.extend(ids);
    let outcome =
        update_plan(ws, &document, &options.fields, origin.path_in_repository(), None, confirm)?;
    let plan = ws.current_plan()?;
    if document.has_records
        && let done @ 1.. = formats::progress(&plan, &document).ticked.len()
    {
        let (tasks, reopen) = (count(done, "task"), Command::TaskReopen.arg("TASK"));
        ws.warn(hint!("the file has {tasks} open, which the plan has done; {} ticks that, and {} unticks it here", Command::PlanWriteback, reopen));
    }
    // An export that someone has edited does not replace the planner's file.
    if !document.is_export || had_none {
        Origin { ids: formats::planner_ids(&plan, &document), ..origin }.store(ws, plan.id)?;
    }
    Ok(outcome)
}

/// The files that the current plan came from.
pub(crate) fn source_of_plan(ws: &Workspace, slug: Option<&str>) -> Result<Vec<PathBuf>> {
    choose_plan_to_update(ws, slug, None)?;
    let plan = ws.current_plan()?;
    Origin::of(ws, &plan)?.locate(ws, &plan)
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
fn feature_folder(source: &PlanSource, format: Format) -> Option<&str> {
    let [file] = &source.files[..] else { return None };
    let mut names = file.path.as_ref()?.iter().rev().map(|name| name.to_str());
    let (name, feature, above) = (names.next()??, names.next()??, names.next()??);
    let is_theirs = matches!(format, Format::SpecKit | Format::Kiro | Format::Openspec);
    (is_theirs && name == "tasks.md" && matches!(above, "specs" | "changes")).then_some(feature)
}
