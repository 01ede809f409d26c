//! Takes in what others pushed to the tickets' branches.
//!
//! Three versions decide, and never a timestamp: ours, theirs, and the one that was last pushed or
//! taken in. Whatever either side has added to that one is kept.

use crate::error::Result;
use crate::git::{Commit, PatchId, Worktree, message};
use crate::model::{CommitId, Link, Span};
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::ops::rewrite::{Mention, Orders, Pick, Revision};
use crate::ops::survey::{own_commits, tie};

/// A branch's own commits, with their patch ids.
struct Version(Vec<(Commit, Option<PatchId>)>);

impl Version {
    /// Whether it has this commit, or the same change.
    fn has(&self, (commit, patch): &(Commit, Option<PatchId>)) -> bool {
        self.0.iter().any(|(other, same)| {
            other.id == commit.id
                || (*same == *patch && (patch.is_some() || is_twin(other, commit)))
        })
    }
}

/// Whether two commits are versions of one.
fn is_twin(a: &Commit, b: &Commit) -> bool {
    message::phases(&a.message).any(|id| message::phases(&b.message).any(|other| other == id))
        || (a.author == b.author && a.subject() == b.subject())
}

impl Workspace {
    pub(super) fn take_in(
        &self,
        edit: &mut Edit,
        remote: &str,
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
            if self.repo.is_ancestor(tip, cut.tip)?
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
            if let Some(picks) = self.combine(edit, index, known, theirs)? {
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

    fn version(&self, span: Option<Span>) -> Result<Version> {
        let mut commits = Vec::new();
        if let Some(span) = span
            && self.repo.has_commit(span.tip)?
        {
            for commit in own_commits(&self.repo, span)? {
                let patch = self.repo.patch_id(&commit)?;
                commits.push((commit, patch));
            }
        }
        Ok(Version(commits))
    }

    /// The commits that the ticket should have; `None` if theirs is some other branch altogether.
    fn combine(
        &self,
        edit: &mut Edit,
        index: usize,
        known: Option<Span>,
        span: Span,
    ) -> Result<Option<Vec<Pick>>> {
        let cut = edit.stack.plan.require_live(index)?.span();
        let (ours, theirs, common) =
            (self.version(Some(cut))?, self.version(Some(span))?, self.version(known)?);
        let related = || {
            ours.0.iter().any(|(mine, _)| theirs.0.iter().any(|(other, _)| is_twin(mine, other)))
        };
        if known.is_none() && !self.repo.is_ancestor(cut.tip, span.tip)? && !related() {
            return Ok(None);
        }
        let only_added = match known {
            Some(known) => self.repo.is_ancestor(known.tip, cut.tip)?,
            None => self.repo.is_ancestor(cut.base, span.tip)?,
        };
        if only_added {
            // Theirs stands as it is, so the next push is a fast-forward. Ours go on top.
            let is_new = |entry: &&(Commit, _)| {
                common.0.iter().all(|(old, _)| old.id != entry.0.id) && !theirs.has(entry)
            };
            let extra: Vec<Pick> =
                ours.0.iter().filter(is_new).map(|(commit, _)| Pick::of(commit)).collect();
            edit.stack.look(&self.repo, index, Some(span.tip), true)?;
            let ticket = &mut edit.stack.plan.tickets[index];
            if let Some(cut) = &mut ticket.cut {
                cut.base = span.base;
            }
            for (old, _) in common.0.iter().filter(|entry| ours.has(entry) && !theirs.has(entry)) {
                if theirs.0.iter().all(|(other, _)| !is_twin(old, other)) {
                    self.warn(format!(
                        "the remote's version no longer has {} \"{}\"; `git cherry-pick {0}` brings it back",
                        old.id.short(),
                        old.subject()
                    ));
                }
            }
            return Ok(Some(
                theirs.0.iter().map(|(commit, _)| Pick::of(commit)).chain(extra).collect(),
            ));
        }
        let mut picks: Vec<Pick> = ours.0.iter().map(|(commit, _)| Pick::of(commit)).collect();
        for (commit, _) in theirs.0.iter().filter(|entry| !common.has(entry) && !ours.has(entry)) {
            // A commit that they amended and we only moved: theirs replaces ours.
            match ours.0.iter().position(|mine| is_twin(&mine.0, commit) && common.has(mine)) {
                Some(at) => {
                    picks[at] = Pick::of(commit);
                    let phases = edit.stack.plan.tickets[index].phases.iter_mut();
                    phases
                        .filter(|phase| phase.linked(Link::Own) == Some(ours.0[at].0.id))
                        .for_each(|phase| tie(phase, commit, Link::Own));
                }
                None => picks.push(Pick::of(commit)),
            }
        }
        Ok(Some(picks))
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
                ticket.landed = None;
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
