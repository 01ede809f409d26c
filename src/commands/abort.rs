//! `stack abort`: ends a rewrite that has stopped at a conflict.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::rewrite::{abort_pause, require_pause};
use crate::error::Result;
use crate::model::CommitId;

#[derive(Debug, Serialize)]
pub(crate) struct Aborted {
    pub operation: String,
    /// A commit with the conflicted files as they were left.
    pub kept: Option<CommitId>,
}

pub(crate) fn abort(ws: &Workspace) -> Result<Aborted> {
    let (txn, paused) = require_pause(ws)?;
    let kept = abort_pause(ws, &txn, &paused)?;
    Ok(Aborted { operation: paused.script.summary, kept })
}
