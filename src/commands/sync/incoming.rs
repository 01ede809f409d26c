//! Takes in what others pushed to the tickets' branches.

use std::collections::HashMap;

use super::combine::combine;
use crate::engine::Workspace;
use crate::engine::checkout::why_unmovable;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::{Revision, RewriteOptions};
use crate::error::Result;
use crate::git::{Repo, Worktree};
use crate::model::{Branch, CommitId, Span};

/// `last_seen` stands in for a branch that the remote has deleted since it was fetched.
pub(super) fn pull_in(
    ws: &Workspace,
    edit: &mut Edit,
    remote: &str,
    last_seen: &HashMap<Branch, CommitId>,
    worktrees: &[Worktree],
    options: &mut RewriteOptions,
) -> Result<()> {
    for index in edit.stack.plan.stack_order() {
        let ticket = &edit.stack.plan.tickets[index];
        let cut = edit.stack.plan.require_live(index)?.clone();
        let known = ticket.pushed;
        let Some(tip) = ws
            .repo
            .remote_tip(remote, &cut.branch)?
            .or(last_seen.get(&cut.branch).copied())
            .filter(|&tip| Some(tip) != known.map(|span| span.tip))
        else {
            continue;
        };
        let base =
            edit.stack.base_of(&ws.repo, index, known.map_or(cut.base, |span| span.base), tip)?;
        let theirs = Span {
            base: above_remote_parent(&ws.repo, edit, index, remote, Span { base, tip })?,
            tip,
        };
        let went_forward = known.map_or(Ok(true), |known| ws.repo.is_ancestor(known.tip, tip))?;
        if (went_forward && ws.repo.is_ancestor(tip, cut.tip)?)
            || ws.repo.pushed_from_here(remote, &cut.branch, tip)?
        {
            edit.plan().tickets[index].pushed = Some(theirs);
            continue;
        }
        if let Some(obstacle) = why_unmovable(&ws.repo, &edit.stack, index, worktrees)? {
            ws.warn(format!(
                "{remote} has new commits on {}, which were not taken in: {obstacle}",
                cut.branch
            ));
            continue;
        }
        if let Some(picks) = combine(ws, edit, index, remote, theirs)? {
            edit.plan().tickets[index].pushed = Some(theirs);
            options.report.taken_in.push(TicketSummary::of(&edit.stack.plan, index));
            options.revisions.insert(index, Revision { old_tip: Some(cut.tip), picks });
        } else {
            ws.warn(format!(
                "{remote}'s {} shares nothing with {}, and was left alone",
                cut.branch,
                edit.stack.plan.label(index)
            ));
        }
    }
    edit.stack.refresh(&ws.repo, &[])
}

/// The base of `span`, leaving out the commits of the parent's branch as the remote has it.
fn above_remote_parent(
    repo: &Repo,
    edit: &Edit,
    index: usize,
    remote: &str,
    span: Span,
) -> Result<CommitId> {
    let plan = &edit.stack.plan;
    let parent = plan.parent(index).and_then(|parent| plan.tickets[parent].branch());
    let tip = parent.map(|branch| repo.remote_tip(remote, branch)).transpose()?.flatten();
    match tip.map(|tip| repo.merge_base(tip, span.tip)).transpose()?.flatten() {
        Some(shared) if shared != span.tip && repo.is_ancestor(span.base, shared)? => Ok(shared),
        _ => Ok(span.base),
    }
}

/// Squares what was taken in with what then turned out to be merged.
pub(super) fn settle_incoming(ws: &Workspace, edit: &mut Edit, options: &mut RewriteOptions) {
    for (&index, revision) in &mut options.revisions {
        let found = edit.before.tickets[index].live().map(|cut| cut.tip);
        let ticket = &mut edit.stack.plan.tickets[index];
        let Some(cut) = ticket.cut.as_ref() else { continue };
        let in_trunk = revision
            .picks
            .iter()
            .position(|pick| pick.commit == cut.base)
            .map_or(0, |last| last + 1);
        revision.picks.drain(..in_trunk);
        // Trunk has the remote's version, but our branch has commits that were never pushed.
        let last = revision.picks.last().map(|pick| pick.commit);
        if ticket.merged && found != Some(cut.tip) && last != Some(cut.tip) {
            ticket.landed.iter_mut().for_each(|landed| landed.tip = None);
            ws.warn(format!(
                "{} is merged, but has commits that were never pushed: kept there",
                cut.branch
            ));
        }
    }
    let plan = &edit.stack.plan;
    options.report.taken_in.retain(|ticket| !plan.tickets[ticket.position - 1].merged);
}
