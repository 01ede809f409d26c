//! Keeping drafts: one process works on each, and every answer is stored before the next question.

use std::fs::{self, File};

use super::history::REVIEWS;
use super::record::Ending;
use super::{Draft, DraftView};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::model::naming::{Noun, slug};
use crate::model::text::list;
use crate::model::{PlanId, Time};
use crate::ops::{Imported, Workspace};
use crate::store::Shelf;

/// Which draft a command means.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub task: Option<&'a str>,
    pub slug: Option<&'a str>,
}

impl Wanted<'_> {
    fn matches(self, draft: &Draft) -> bool {
        self.task.is_none_or(|task| task.trim() == draft.task)
            && self.slug.is_none_or(|name| slug(name, Noun::Plan) == draft.slug)
    }
}

impl Workspace {
    pub(super) fn drafts(&self) -> Result<Vec<Draft>> {
        self.store.records(Shelf::Drafts)
    }

    pub(super) fn stored_draft(&self, id: PlanId) -> Result<Option<Draft>> {
        self.store.record(Shelf::Drafts, &id.to_string())
    }

    /// The drafts that `wanted` may mean: the open ones first, then the latest first.
    fn matching_drafts(&self, wanted: Wanted) -> Result<Vec<Draft>> {
        let mut drafts = self.drafts()?;
        drafts.retain(|draft| wanted.matches(draft));
        drafts.sort_by_key(|draft| (draft.ending.is_some(), std::cmp::Reverse(draft.updated_at)));
        Ok(drafts)
    }

    pub(crate) fn open_draft(&self, wanted: Wanted) -> Result<Option<Draft>> {
        Ok(self.matching_drafts(wanted)?.into_iter().find(|draft| draft.ending.is_none()))
    }

    /// The draft that is meant. `only` refuses to choose among several that are open.
    pub(crate) fn find_draft(&self, wanted: Wanted, only: bool) -> Result<Draft> {
        let drafts = self.matching_drafts(wanted)?;
        let open = || drafts.iter().filter(|draft| draft.ending.is_none()).map(|draft| &draft.slug);
        if open().count() > 1 {
            let (fact, hint) =
                (format!("several drafts are open: {}", list(open())), "name one with `--slug`");
            if only {
                return Err(Error::new(Code::NeedsInput, fact, hint));
            }
            self.warn(format!("{fact}; {hint}"));
        }
        let all = self.drafts()?;
        drafts.into_iter().next().ok_or_else(|| match all.is_empty() {
            true => Error::new(
                Code::NotFound,
                "this repository has no draft",
                "begin one with `stack plan draft \"what is to be done\"`",
            ),
            false => Error::new(
                Code::NotFound,
                "there is no such draft",
                format!("`--slug` takes one of: {}", list(all.iter().map(|draft| &draft.slug))),
            ),
        })
    }

    /// Stores a new draft, under a slug that no plan or other draft has.
    pub(crate) fn add_draft(&self, mut draft: Draft) -> Result<Draft> {
        self.store.atomically(|| {
            let (plans, drafts) = (self.store.plans()?, self.drafts()?);
            let free = draft.slug.unique(|slug| {
                plans.iter().any(|plan| *plan.slug == *slug)
                    || drafts.iter().any(|other| *other.slug == *slug)
                    || self.folder_of(slug).join(REVIEWS).exists()
            });
            if free != draft.slug {
                self.warn(format!("the slug {} is taken, so this draft is {free}", draft.slug));
                draft.slug = free;
            }
            self.put_draft(&draft)
        })?;
        fault::point("draft-added");
        Ok(draft)
    }

    pub(super) fn put_draft(&self, draft: &Draft) -> Result<()> {
        self.store.set_record(Shelf::Drafts, &draft.id.to_string(), draft)
    }

    /// Takes a draft for this process until the file is dropped, and reads it afresh.
    pub(crate) fn hold_draft(&self, draft: &Draft) -> Result<(File, Draft)> {
        draft.require_open()?;
        let Some(lock) = self.store.lock_if_free(&lock_name(draft))? else {
            let slug = &draft.slug;
            return Err(Error::new(
                Code::OperationInProgress,
                format!("another process is working on draft {slug}"),
                format!("`stack plan draft --slug {slug} --status` shows how far it is"),
            ));
        };
        let fresh = self.stored_draft(draft.id)?.unwrap_or_else(|| draft.clone());
        fresh.require_open().map(|()| (lock, fresh))
    }

    pub(super) fn is_draft_held(&self, draft: &Draft) -> bool {
        self.store.is_locked(&lock_name(draft))
    }

    /// Refuses if another process has cancelled the draft meanwhile.
    pub(crate) fn save_draft(&self, draft: &mut Draft) -> Result<()> {
        draft.updated_at = Time::now();
        self.store.atomically(|| {
            self.stored_draft(draft.id)?.as_ref().map_or(Ok(()), Draft::require_open)?;
            self.put_draft(draft)
        })?;
        fault::point("draft-saved");
        self.write_history(draft)
    }

    pub(crate) fn cancel_draft(&self, wanted: Wanted) -> Result<DraftView> {
        let found = self.find_draft(wanted, true)?;
        self.sweep_scratch()?;
        self.store.atomically(|| {
            let mut draft = self.stored_draft(found.id)?.unwrap_or(found);
            if self.store.plans()?.iter().any(|plan| plan.id == draft.id) {
                draft.ending = Some(Ending::Complete);
            }
            if draft.ending != Some(Ending::Cancelled) {
                draft.require_open()?;
            }
            let running = self.is_draft_held(&draft);
            self.end_draft(&mut draft, Ending::Cancelled)?;
            Ok(DraftView { running, ..self.draft_view(&draft) })
        })
    }

    /// Imports `text` as the draft's plan, and puts the history beside its `plan.md`.
    pub(crate) fn complete_draft(&self, draft: &mut Draft, text: &str) -> Result<Imported> {
        let imported = self.import_drafted(draft, text)?;
        fault::point("draft-imported");
        self.render(true)?;
        // Rendering has moved the history if the plan had to take another slug.
        draft.slug = self.stored_draft(draft.id)?.map_or(draft.slug.clone(), |stored| stored.slug);
        self.end_draft(draft, Ending::Complete)?;
        let reviews = draft.agreed().into_iter().flat_map(|last| last.reviews());
        for violation in reviews.flat_map(|(_, review)| &review.violations) {
            self.warn(format!("a reviewer approved in spite of this: {violation}"));
        }
        Ok(imported)
    }

    /// The files come first: an ended draft is never resumed, so nothing would write them later.
    fn end_draft(&self, draft: &mut Draft, ending: Ending) -> Result<()> {
        (draft.ending, draft.stop, draft.updated_at) = (Some(ending), None, Time::now());
        self.write_history(draft)?;
        self.put_draft(draft)?;
        let _ = fs::remove_file(self.store.dir().join(lock_name(draft)));
        Ok(())
    }
}

fn lock_name(draft: &Draft) -> String {
    format!("draft-{}.lock", draft.id)
}

impl Draft {
    fn require_open(&self) -> Result<()> {
        let slug = &self.slug;
        match self.ending {
            None => Ok(()),
            Some(Ending::Cancelled) => Err(Error::new(
                Code::Cancelled,
                format!("draft {slug} was cancelled"),
                "`stack plan draft TASK` begins another",
            )),
            Some(Ending::Complete) => Err(Error::new(
                Code::InvalidTransition,
                format!("draft {slug} is complete"),
                "`stack plan list --all` shows its plan; if the import was undone, `stack redo` brings it back",
            )),
        }
    }
}
