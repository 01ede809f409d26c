//! Reads and writes drafts in the database.

use super::record::Draft;
use crate::engine::Workspace;
use crate::error::Result;
use crate::model::PlanId;
use crate::store::RecordKind;

pub(crate) fn all_drafts(ws: &Workspace) -> Result<Vec<Draft>> {
    ws.store.records(RecordKind::Drafts)
}

pub(crate) fn stored_draft(ws: &Workspace, id: PlanId) -> Result<Option<Draft>> {
    ws.store.record(RecordKind::Drafts, &id.to_string())
}

pub(crate) fn put_draft(ws: &Workspace, draft: &Draft) -> Result<()> {
    ws.store.set_record(RecordKind::Drafts, &draft.id.to_string(), draft)
}

pub(crate) fn is_draft_held(ws: &Workspace, draft: &Draft) -> bool {
    ws.store.is_locked(&draft_lock_name(draft))
}

pub(crate) fn draft_lock_name(draft: &Draft) -> String {
    format!("draft-{}.lock", draft.id)
}
