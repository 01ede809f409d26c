//! `stack restack`: puts every ticket back on its parent.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::merged::{mark_merged, restore_unmerged};
use crate::engine::report::Report;
use crate::engine::rewrite::{Outcome, RewriteOptions, forget_resolutions, rewrite};
use crate::error::Result;
use crate::git::SyncMethod;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RestackOptions {
    /// Whether to merge, whatever `stack.syncMethod` says.
    pub merge: bool,
    pub skip_conflicts: bool,
    pub forget_resolutions: bool,
}

impl RestackOptions {
    pub(super) fn begin(self, ws: &Workspace, summary: &str) -> Result<RewriteOptions> {
        ws.chosen_method.set(self.merge.then_some(SyncMethod::Merge));
        if self.forget_resolutions {
            forget_resolutions(ws)?;
        }
        let (summary, skip_conflicts) = (summary.into(), self.skip_conflicts);
        Ok(RewriteOptions { summary, skip_conflicts, ..RewriteOptions::default() })
    }
}

pub(crate) fn restack(ws: &Workspace, how: RestackOptions) -> Result<Outcome<Report>> {
    let mut edit = Edit::begin_rewrite(ws)?;
    let mut options = how.begin(ws, "restack")?;
    restore_unmerged(ws, &mut edit)?;
    // Replaying a ticket that trunk has as a squash would only make conflicts.
    mark_merged(ws, &mut edit, &mut options, true)?;
    options.retarget = edit.stack.plan.live_tickets().collect();
    Ok(rewrite(ws, edit, options)?.map(|done| done.report))
}
