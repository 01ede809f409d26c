//! Importing a plan that agents wrote. Its commands wait for `plan accept`.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::error::{Code, Error, Result};
use crate::formats::{self, Document, ReadOptions};
use crate::plans::drafts::Draft;
use crate::plans::file::single_owner;
use crate::plans::import::{Imported, describe_import};

/// What the drafter is told to give as a source, which the `tasks` format requires.
const NO_SOURCE: &str = "none";

/// Imports `text` as the plan of `draft`, unless that has been done.
pub(super) fn import_drafted(ws: &Workspace, draft: &Draft, text: &str) -> Result<Imported> {
    let Document { mut plan, format, findings, .. } = read_drafted(text, single_owner(&ws.repo)?)?;
    // An import that was interrupted is finished first.
    drop(ws.lock()?);
    if ws.store.plan(draft.id)?.is_some() {
        ws.current_plan.set(Some(draft.id));
        return describe_import(&ws.repo, &ws.stack()?, format, findings, 0, None);
    }
    if let Some(blocker) = findings.iter().find(|finding| finding.blocks_import) {
        let message = format!("the drafted plan cannot be imported: {blocker}");
        return Err(Error::new(Code::InvalidPlanFile, message, "have it drafted again"));
    }
    (plan.id, plan.slug, plan.needs_accept) = (draft.id, draft.slug.clone(), true);
    plan.base_ref = draft.base_ref.clone();
    let brief = draft.brief.as_ref();
    plan.source = brief.and_then(|brief| brief.spec_path.clone()).or(plan.source);
    let questions = brief.iter().flat_map(|brief| &brief.open_questions);
    let missing = questions.filter(|text| !plan.notes.contains(*text));
    let list: String = missing.map(|text| format!("\n- {text}")).collect();
    if !list.is_empty() {
        let notes = format!("{}\n\n## Open questions from the brief\n{list}", plan.notes);
        plan.notes = notes.trim_start().to_owned();
    }
    plan.check_order()?;
    findings.iter().for_each(|finding| ws.warn(format!("the draft, {finding}")));
    let edit = Edit::create(ws, plan)?;
    let request = edit.request(format!("import drafted plan {}", edit.stack.plan.slug));
    describe_import(&ws.repo, &edit.commit(request)?, format, findings, 0, None)
}

pub(super) fn read_drafted(text: &str, single_owner: Vec<String>) -> Result<Document> {
    let options = ReadOptions { single_owner, ..ReadOptions::default() };
    let mut document = formats::read_with(&formats::decode(text.as_bytes())?, &options)?;
    document.plan.source.take_if(|source| source == NO_SOURCE);
    // It uses the base that it was reviewed against, whatever its text says.
    document.plan.base_ref = None;
    Ok(document)
}
