//! The table of formats. To add one, write its file, and give it a `Format` and a row here.

use super::builder::PlanBuilder;
use super::{
    backlog, beads, bmad, cursor, execplan, gsd, kiro, openspec, outline, ralph, spec_kit, stack,
    superpowers, task_master, tasks,
};
use crate::error::Result;
use crate::formats::json_builder::JsonBuilder;
use crate::formats::markdown::Markdown;
use crate::formats::{Format, json};

/// A test for a format's files, and the function that reads one.
pub(super) enum Reader {
    Markdown(fn(&Markdown) -> bool, fn(&mut PlanBuilder) -> Result<()>),
    Json(fn(&JsonBuilder) -> bool, fn(&mut JsonBuilder) -> Result<()>),
}

/// Where a planner keeps a plan, as a glob from the repository's root.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    File(&'static str),
    /// The files that match, and are in one folder, are one plan.
    Folder(&'static str),
}

use Place::{File, Folder};

/// A file is in the first format that recognises it.
#[rustfmt::skip]
pub(super) const FORMATS: [(Format, Reader, &[Place]); 16] = [
    (Format::Json, Reader::Json(json::recognises, json::read), &[]),
    (Format::Beads, Reader::Json(beads::recognises, beads::read), &[File(".beads/issues.jsonl"), File(".beads/beads.jsonl")]),
    (Format::Ralph, Reader::Json(ralph::recognises, ralph::read), &[File("**/prd.json")]),
    (Format::TaskMaster, Reader::Json(task_master::recognises, task_master::read), &[File(".taskmaster/tasks/tasks.json"), File("tasks/tasks.json")]),
    (Format::Stack, Reader::Markdown(stack::recognises, stack::read), &[]),
    (Format::Tasks, Reader::Markdown(tasks::recognises, tasks::read), &[]),
    (Format::Cursor, Reader::Markdown(cursor::recognises, cursor::read), &[File(".cursor/plans/*.md")]),
    (Format::Backlog, Reader::Markdown(backlog::recognises, backlog::read), &[Folder("backlog/tasks/*.md"), Folder(".backlog/tasks/*.md")]),
    (Format::Gsd, Reader::Markdown(gsd::recognises, gsd::read), &[Folder(".planning/phases/*/*PLAN.md")]),
    (Format::Bmad, Reader::Markdown(bmad::recognises, bmad::read), &[Folder("docs/stories/*.md"), Folder("_bmad-output/implementation-artifacts/*.md")]),
    (Format::Execplan, Reader::Markdown(execplan::recognises, execplan::read), &[File(".agent/*plans/**/*.md"), File(".agents/*plans/**/*.md")]),
    (Format::SpecKit, Reader::Markdown(spec_kit::recognises, spec_kit::read), &[File("specs/*/tasks.md")]),
    (Format::Superpowers, Reader::Markdown(superpowers::recognises, superpowers::read), &[File("docs/**/plans/*.md")]),
    (Format::Kiro, Reader::Markdown(kiro::recognises, kiro::read), &[File(".kiro/specs/*/tasks.md")]),
    (Format::Openspec, Reader::Markdown(openspec::recognises, openspec::read), &[File("openspec/changes/*/tasks.md")]),
    (Format::Outline, Reader::Markdown(|_| true, outline::read), &[File("*plan.md"), File("*PLAN.md"), File("tasks.md"), File("TASKS.md"), File("TODO.md"), File("plans/*.md")]),
];

pub(crate) fn places() -> impl Iterator<Item = Place> {
    FORMATS.iter().flat_map(|(_, _, places)| places.iter().copied())
}
