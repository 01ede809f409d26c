//! Makes one stack of tickets that were worked on side by side.

use super::context::worktrees_folder;
use super::dependency_base::is_on_trunk;
use crate::engine::Workspace;
use crate::engine::report::Report;
use crate::engine::rewrite::{RewriteOptions, rewrite_around_conflicts};
use crate::error::Result;

/// A restack that leaves the user's own checkouts alone, and the stack where it is on trunk.
pub(super) fn restack_after_run(ws: &Workspace) -> Result<Report> {
    rewrite_around_conflicts(ws, |stack| {
        let (plan, worktrees) = (&stack.plan, ws.repo.worktrees()?);
        let run_folder = worktrees_folder(&ws.repo, plan)?;
        let mut options =
            RewriteOptions { summary: "restack after a run".into(), ..RewriteOptions::default() };
        for index in plan.live_tickets() {
            let live = plan.require_live(index)?;
            if plan.parent(index).is_some() || !is_on_trunk(&ws.repo, stack, live.base)? {
                options.retarget.push(index);
            }
            let holder = worktrees.iter().find(|worktree| worktree.holds(&live.branch));
            if let Some(holder) = holder.filter(|holder| !holder.root.starts_with(&run_folder)) {
                let reason = format!("it is checked out in {}", holder.root.display());
                options.leave.insert(index, reason);
            }
        }
        Ok(options)
    })
}
