//! Finds, locks and saves drafts. One process works on each, and saves it after every answer.

use std::fs::{self, File};

use super::import::import_drafted;
use crate::commands::plan::render;
use crate::engine::Workspace;
use crate::engine::scratch::remove_stale_checkouts;
use crate::engine::trunk::resolve_base;
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::Time;
use crate::model::naming::{Noun, choose_slug, slug};
use crate::model::text::{list, required};
use crate::plans::drafts::{
    Draft, DraftView, Ending, REVIEWS, all_drafts, draft_lock_name, draft_view, is_draft_held,
    put_draft, stored_draft, write_history,
};
use crate::plans::import::Imported;

/// Which draft a command means.
#[derive(Clone, Copy)]
pub(crate) struct DraftSelector<'a> {
    pub task: Option<&'a str>,
    pub slug: Option<&'a str>,
}

impl DraftSelector<'_> {
    fn matches(self, draft: &Draft) -> bool {
        self.task.is_none_or(|task| task.trim() == draft.task)
            && self.slug.is_none_or(|name| slug(name, Noun::Plan) == draft.slug)
    }
}

/// The draft that is meant. `only` refuses to choose among several that are open.
pub(crate) fn find_draft(ws: &Workspace, wanted: DraftSelector, only: bool) -> Result<Draft> {
    let drafts = matching_drafts(ws, wanted)?;
    let open = || drafts.iter().filter(|draft| draft.ending.is_none()).map(|draft| &draft.slug);
    if open().count() > 1 {
        let fact = format!("several drafts are open: {}", list(open()));
        let hint = hint!("name one with {}", Flag::Slug);
        if only {
            return Err(Error::new(Code::NeedsInput, fact, hint));
        }
        ws.warn(hint!("{fact}; {}", hint));
    }
    let all = list(all_drafts(ws)?.iter().map(|draft| &draft.slug));
    drafts.into_iter().next().ok_or_else(|| {
        let (message, hint) = if all.is_empty() {
            let hint = hint!("begin one with {}", Command::PlanDraft.arg("TASK"));
            ("this repository has no draft", hint)
        } else {
            ("there is no such draft", hint!("{} takes one of: {all}", Flag::Slug))
        };
        Error::new(Code::NotFound, message, hint)
    })
}

pub(super) fn open_draft(ws: &Workspace, wanted: DraftSelector) -> Result<Option<Draft>> {
    Ok(matching_drafts(ws, wanted)?.into_iter().find(|draft| draft.ending.is_none()))
}

/// The drafts that `wanted` may mean: the open ones first, then the latest first.
fn matching_drafts(ws: &Workspace, wanted: DraftSelector) -> Result<Vec<Draft>> {
    let mut drafts = all_drafts(ws)?;
    drafts.retain(|draft| wanted.matches(draft));
    drafts.sort_by_key(|draft| (draft.ending.is_some(), std::cmp::Reverse(draft.updated_at)));
    Ok(drafts)
}

/// A draft that is not stored yet.
pub(super) fn new_draft(
    repo: &Repo,
    task: &str,
    slug: Option<&str>,
    base: Option<&str>,
) -> Result<Draft> {
    let task = required("the task", task)?;
    let slug = choose_slug(slug, &task, Noun::Plan)?;
    let (_, commit) = resolve_base(repo, base)?;
    Ok(Draft { base_ref: base.map(str::to_owned), ..Draft::new(slug, task, commit) })
}

/// Stores a new draft, under a slug that no plan or other draft has.
pub(super) fn add_draft(ws: &Workspace, mut draft: Draft) -> Result<Draft> {
    ws.store.atomically(|| {
        let (plans, drafts) = (ws.store.plans()?, all_drafts(ws)?);
        let free = draft.slug.unique(|slug| {
            plans.iter().any(|plan| *plan.slug == *slug)
                || drafts.iter().any(|other| *other.slug == *slug)
                || ws.folder_of(slug).join(REVIEWS).exists()
        });
        if free != draft.slug {
            ws.warn(format!("the slug {} is taken, so this draft is {free}", draft.slug));
            draft.slug = free;
        }
        put_draft(ws, &draft)
    })?;
    fault::point("draft-added");
    Ok(draft)
}

/// Locks a draft until the file is dropped, and reads it again.
pub(super) fn lock_draft(ws: &Workspace, draft: &Draft) -> Result<(File, Draft)> {
    draft.require_open()?;
    let Some(lock) = ws.store.lock_if_free(&draft_lock_name(draft))? else {
        let slug = &draft.slug;
        let status = Command::PlanDraft.option(Flag::Slug, slug).flag(Flag::Status);
        return Err(Error::new(
            Code::OperationInProgress,
            format!("another process is working on draft {slug}"),
            hint!("{} shows its progress", status),
        ));
    };
    let fresh = stored_draft(ws, draft.id)?.unwrap_or_else(|| draft.clone());
    fresh.require_open().map(|()| (lock, fresh))
}

/// Refuses if another process has cancelled the draft meanwhile.
pub(super) fn save_draft(ws: &Workspace, draft: &mut Draft) -> Result<()> {
    draft.updated_at = Time::now();
    ws.store.atomically(|| {
        stored_draft(ws, draft.id)?.as_ref().map_or(Ok(()), Draft::require_open)?;
        put_draft(ws, draft)
    })?;
    fault::point("draft-saved");
    write_history(ws, draft)
}

pub(crate) fn cancel_draft(ws: &Workspace, wanted: DraftSelector) -> Result<DraftView> {
    let found = find_draft(ws, wanted, true)?;
    remove_stale_checkouts(ws)?;
    ws.store.atomically(|| {
        let mut draft = stored_draft(ws, found.id)?.unwrap_or(found);
        if ws.store.plans()?.iter().any(|plan| plan.id == draft.id) {
            draft.ending = Some(Ending::Complete);
        }
        if draft.ending != Some(Ending::Cancelled) {
            draft.require_open()?;
        }
        let running = is_draft_held(ws, &draft);
        end_draft(ws, &mut draft, Ending::Cancelled)?;
        Ok(DraftView { running, ..draft_view(ws, &draft) })
    })
}

/// Imports `text` as the draft's plan, and puts the history beside its `plan.md`.
pub(super) fn complete_draft(ws: &Workspace, draft: &mut Draft, text: &str) -> Result<Imported> {
    let imported = import_drafted(ws, draft, text)?;
    fault::point("draft-imported");
    render(ws, true)?;
    // Rendering has moved the history if the plan had to take another slug.
    draft.slug = stored_draft(ws, draft.id)?.map_or(draft.slug.clone(), |stored| stored.slug);
    end_draft(ws, draft, Ending::Complete)?;
    let reviews = draft.agreed().into_iter().flat_map(|last| last.reviews());
    for violation in reviews.flat_map(|(_, review)| &review.violations) {
        ws.warn(format!("a reviewer approved in spite of this: {violation}"));
    }
    Ok(imported)
}

/// The files come first: an ended draft is never resumed, so nothing would write them later.
fn end_draft(ws: &Workspace, draft: &mut Draft, ending: Ending) -> Result<()> {
    (draft.ending, draft.stop, draft.updated_at) = (Some(ending), None, Time::now());
    write_history(ws, draft)?;
    put_draft(ws, draft)?;
    let _ = fs::remove_file(ws.store.dir().join(draft_lock_name(draft)));
    Ok(())
}
