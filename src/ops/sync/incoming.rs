//! Takes in what others pushed to the tickets' branches.

use std::collections::HashMap;

use crate::error::Result;
use crate::git::Worktree;
use crate::model::{Branch, CommitId, Span};
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::ops::rewrite::{Mention, Orders, Revision};

impl Workspace {
    /// `last_seen` stands in for a branch that the remote has deleted since it was fetched.
    pub(super) fn take_in(
        &self,
        edit: &mut Edit,
        remote: &str,
        last_seen: &HashMap<Branch, CommitId>,
        worktrees: &[Worktree],
        orders: &mut Orders,
    ) -> Result<()> {
        for index in edit.stack.plan.stack_order() {
            let ticket = &edit.stack.plan.tickets[index];
            let cut = edit.stack.plan.require_live(index)?.clone();
            let known = ticket.pushed;
            let Some(tip) = self
                .repo
                .remote_tip(remote, &cut.branch)?
                .or(last_seen.get(&cut.branch).copied())
                .filter(|&tip| Some(tip) != known.map(|span| span.tip))
            else {
                continue;
            };
            let base = edit.stack.base_of(
                &self.repo,
                index,
                known.map_or(cut.base, |span| span.base),
                tip,
            )?;
            let theirs = Span {
                base: self.above_remote_parent(edit, index, remote, Span { base, tip })?,
                tip,
            };
            let went_forward =
                known.map_or(Ok(true), |known| self.repo.is_ancestor(known.tip, tip))?;
            if (went_forward && self.repo.is_ancestor(tip, cut.tip)?)
                || self.repo.pushed_from_here(remote, &cut.branch, tip)?
            {
                edit.plan().tickets[index].pushed = Some(theirs);
                continue;
            }
            if let Some(obstacle) = self.obstacle(&edit.stack, index, worktrees)? {
                self.warn(format!(
                    "{remote} has new commits on {}, which were not taken in: {obstacle}",
                    cut.branch
                ));
                continue;
            }
            if let Some(picks) = self.combine(edit, index, remote, theirs)? {
                edit.plan().tickets[index].pushed = Some(theirs);
                orders.report.taken_in.push(Mention::of(&edit.stack.plan, index));
                orders.revisions.insert(index, Revision { was: cut.tip, picks });
            } else {
                self.warn(format!(
                    "{remote}'s {} shares nothing with {}, and was left alone",
                    cut.branch,
                    edit.stack.plan.label(index)
                ));
            }
        }
        edit.stack.refresh(&self.repo, &[])
    }

    /// The base of `span`, leaving out the commits of the parent's branch as the remote has it.
    fn above_remote_parent(
        &self,
        edit: &Edit,
        index: usize,
        remote: &str,
        span: Span,
    ) -> Result<CommitId> {
        let plan = &edit.stack.plan;
        let parent = plan.parent(index).and_then(|parent| plan.tickets[parent].branch());
        let tip = parent.map(|branch| self.repo.remote_tip(remote, branch)).transpose()?.flatten();
        match tip.map(|tip| self.repo.merge_base(tip, span.tip)).transpose()?.flatten() {
            Some(shared) if shared != span.tip && self.repo.is_ancestor(span.base, shared)? => {
                Ok(shared)
            }
            _ => Ok(span.base),
        }
    }

    /// Squares what was taken in with what then turned out to be merged.
    pub(super) fn settle_incoming(&self, edit: &mut Edit, orders: &mut Orders) {
        for (&index, revision) in &mut orders.revisions {
            let found = edit.found.tickets[index].live().map(|cut| cut.tip);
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
                self.warn(format!(
                    "{} is merged, but has commits that were never pushed: kept there",
                    cut.branch
                ));
            }
        }
        let plan = &edit.stack.plan;
        orders.report.taken_in.retain(|ticket| !plan.tickets[ticket.position - 1].merged);
    }
}
