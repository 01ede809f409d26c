//! Pulls in what others pushed to the tickets' branches.

use std::collections::HashMap;

use super::combine::combine;
use crate::engine::checkout::why_unmovable;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::{Revision, RewriteOptions};
use crate::error::Result;
use crate::git::Worktree;
use crate::model::{Branch, CommitId, Span};

/// `last_seen` has the remote's tips from before the fetch, for branches that it has since deleted.
pub(super) fn pull_in(
    edit: &mut Edit,
    remote: &str,
    last_seen: &HashMap<Branch, CommitId>,
    worktrees: &[Worktree],
    options: &mut RewriteOptions,
) -> Result<()> {
    let (ws, repo) = (edit.ws, &edit.ws.repo);
    for index in edit.stack.plan.stack_order() {
        let Span { base, tip: ours } = edit.stack.plan.require_live(index)?.span();
        let branch = edit.stack.plan.require_remote_branch(index)?.clone();
        let known = edit.stack.plan.tickets[index].pushed;
        let tip = repo.remote_tip(remote, &branch)?.or(last_seen.get(&branch).copied());
        let Some(tip) = tip.filter(|&tip| known.is_none_or(|known| known.tip != tip)) else {
            continue;
        };
        let base = edit.stack.base_of(repo, index, known.map_or(base, |known| known.base), tip)?;
        let theirs = without_remote_parent(edit, index, remote, Span { base, tip })?;
        let went_forward = known.map_or(Ok(true), |known| repo.is_ancestor(known.tip, tip))?;
        if (went_forward && repo.is_ancestor(tip, ours)?)
            || repo.pushed_from_here(remote, &branch, tip)?
        {
            edit.plan().tickets[index].pushed = Some(theirs);
        } else if let Some(why) = why_unmovable(repo, &edit.stack, index, worktrees)? {
            ws.warn(format!("{remote} has new commits on {branch}, which were not pulled: {why}"));
        } else if let Some(picks) = combine(edit, index, remote, theirs)? {
            edit.plan().tickets[index].pushed = Some(theirs);
            options.report.taken_in.push(TicketSummary::of(&edit.stack.plan, index));
            options.revisions.insert(index, Revision { old_tip: Some(ours), picks });
        } else {
            let label = edit.stack.plan.label(index);
            ws.warn(format!("{remote}'s {branch} shares nothing with {label}, and was left alone"));
        }
    }
    edit.stack.refresh(repo, &[])
}

/// `span`, without the commits of the parent's branch on the remote.
fn without_remote_parent(edit: &Edit, index: usize, remote: &str, span: Span) -> Result<Span> {
    let (repo, plan) = (&edit.ws.repo, &edit.stack.plan);
    let parent = plan.parent(index).and_then(|parent| plan.tickets[parent].remote_branch());
    let tip = parent.map(|branch| repo.remote_tip(remote, branch)).transpose()?.flatten();
    match tip.map(|tip| repo.merge_base(tip, span.tip)).transpose()?.flatten() {
        Some(base) if base != span.tip && repo.is_ancestor(span.base, base)? => {
            Ok(Span { base, ..span })
        }
        _ => Ok(span),
    }
}

/// Drops the pulled commits that turned out to be in trunk already.
pub(super) fn drop_merged_picks(edit: &mut Edit, options: &mut RewriteOptions) {
    for (&index, revision) in &mut options.revisions {
        let found = edit.before.tickets.get(index).and_then(|it| Some(it.live()?.tip));
        let ticket = &mut edit.stack.plan.tickets[index];
        let Some(tracked) = ticket.tracked.as_ref() else { continue };
        if let Some(last) = revision.picks.iter().position(|pick| pick.commit == tracked.base) {
            revision.picks.drain(..=last);
        }
        // Trunk has the remote's version, but our branch has commits that were never pushed.
        let last = revision.picks.last().map(|pick| pick.commit);
        if ticket.merged && found != Some(tracked.tip) && last != Some(tracked.tip) {
            ticket.landed.iter_mut().for_each(|landed| landed.tip = None);
            let branch = &tracked.branch;
            edit.ws
                .warn(format!("{branch} is merged, but is kept: some commits were never pushed"));
        }
    }
    let plan = &edit.stack.plan;
    options.report.taken_in.retain(|ticket| !plan.tickets[ticket.position - 1].merged);
}
