//! `stack plan edit`: changes a plan's fields, or the whole plan in an editor.

use std::fs;

use super::export::export_stack;
use super::render::plan_folder;
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats::Format;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::naming::{Noun, choose_slug};
use crate::plans::change::{Edited, Item, Verb, change_plan};
use crate::plans::fields::{PlanFields, set_plan_fields};
use crate::plans::file::PlanFile;
use crate::plans::import::{Confirm, ImportOptions, Imported, read_importable, update_plan};

pub(crate) fn edit(ws: &Workspace, fields: &PlanFields) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::EDIT, |edit| {
        if let Some(slug) = &fields.slug {
            let slug = choose_slug(Some(slug), "", Noun::Plan)?;
            if ws.store.plan_named(&slug)?.is_some_and(|other| other != edit.stack.plan.id) {
                let message = format!("another plan has the slug `{slug}`");
                let list = Command::PlanList.flag(Flag::All);
                let hint = hint!("choose another; {} shows those in use", list);
                return Err(Error::new(Code::SlugTaken, message, hint));
            }
            edit.plan().slug = slug;
        }
        set_plan_fields(&ws.repo, edit.plan(), fields).map(|()| Item::Plan)
    })
}

/// `plan edit --editor`. The edited file is kept if it cannot be applied.
pub(crate) fn edit_in_editor(ws: &Workspace, confirm: Confirm) -> Result<Outcome<Imported>> {
    let stack = ws.stack()?;
    let plan = stack.plan.clone();
    let folder = plan_folder(ws, &plan)?;
    let draft = tempfile::Builder::new().prefix("edit-").suffix(".md").tempfile_in(&folder);
    let draft = draft.at(&folder)?.into_temp_path();
    fs::write(&draft, export_stack(stack, Format::Stack)?).at(&draft)?;
    let applied = ws.repo.edit(&draft, ws.progress.is_attended()).map(|()| {
        let options = ImportOptions { format: Some(Format::Stack), ..ImportOptions::default() };
        let mut document = read_importable(ws, &PlanFile::read(&draft)?.into(), &options)?;
        document.is_current = true;
        update_plan(ws, &document, &options.fields, None, Some(&plan), confirm)
    })?;
    applied.map_err(|error: Error| {
        let Ok(path) = draft.keep() else { return error };
        let (path, update) = (path.display(), Command::PlanImport.flag(Flag::Update));
        error.map_hint(|hint| {
            hint!("{}. Your edit is kept in {path}; fix it, then pass it to {}", hint, update)
        })
    })
}
