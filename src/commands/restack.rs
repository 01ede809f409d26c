//! `stack restack`: puts every ticket back on its parent.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::merged::{mark_merged, restore_unmerged};
use crate::engine::report::Report;
use crate::engine::rewrite::{Outcome, RewriteOptions, rewrite};
use crate::error::Result;

pub(crate) fn restack(ws: &Workspace) -> Result<Outcome<Report>> {
    let mut edit = Edit::begin_rewrite(ws)?;
    let mut options = RewriteOptions { summary: "restack".into(), ..RewriteOptions::default() };
    restore_unmerged(ws, &mut edit)?;
    // Replaying a ticket that trunk has as a squash would only make conflicts.
    mark_merged(ws, &mut edit, &mut options)?;
    options.retarget = edit.stack.plan.live_tickets().collect();
    Ok(rewrite(ws, edit, options)?.map(|done| done.report))
}
