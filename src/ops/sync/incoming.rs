//! Takes in what others pushed to the tickets' branches.

use std::collections::HashMap;

use super::versions::{Entry, Row, Verdict, align, version};
use crate::error::Result;
use crate::git::{Commit, Worktree};
use crate::model::{Branch, CommitId, Link, Span};
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::ops::rewrite::{Mention, Orders, Pick, Purpose, Revision};
use crate::ops::survey::tie;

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

    /// The commits that the ticket should have; `None` if theirs is some other branch altogether.
    ///
    /// `known` is the version that was last pushed or taken in.
    fn combine(
        &self,
        edit: &mut Edit,
        index: usize,
        known: Option<Span>,
        span: Span,
    ) -> Result<Option<Vec<Pick>>> {
        let (repo, cut) = (&self.repo, edit.stack.plan.require_live(index)?.clone());
        let [common, ours, theirs] =
            [version(repo, known)?, version(repo, Some(cut.span()))?, version(repo, Some(span))?];
        let rows = align(&common, &ours, &theirs);
        let is_related = rows.iter().any(|row| row.ours.is_some() && row.theirs.is_some());
        if known.is_none() && !is_related && !repo.is_ancestor(cut.tip, span.tip)? {
            return Ok(None);
        }
        let former = repo.former_tips(&cut.branch)?;
        let me = repo.author().ok();
        let mut judged: Vec<(Row, Verdict)> = Vec::new();
        for row in rows {
            let verdict = row.verdict(
                |commit| repo.is_in_any(commit.id, &former),
                |commit| me.is_some_and(|me| me.is_same_person(&commit.author)),
            )?;
            self.tell_of(&cut.branch, &row, verdict);
            judged.push((row, verdict));
        }

        // If we have only added commits, theirs stands as it is and the next push is a fast-forward.
        let on_known = known.map_or_else(
            || repo.is_ancestor(cut.base, span.tip),
            |known| repo.is_ancestor(known.tip, cut.tip),
        )?;
        let stands = |(row, verdict): &(Row, Verdict)| {
            row.theirs.is_none()
                || matches!(verdict, Verdict::Either | Verdict::Theirs | Verdict::OursReworded)
        };
        let in_order = |side: &[Entry],
                        of: for<'a> fn(&Row<'a>) -> Option<&'a Entry>|
         -> Vec<(Row, Verdict)> {
            let row_of = |entry: &Entry| {
                judged.iter().find(|(row, _)| {
                    of(row).is_some_and(|other| other.commit.id == entry.commit.id)
                })
            };
            side.iter().filter_map(row_of).copied().collect()
        };
        let (our_rows, their_rows) =
            (in_order(&ours, |row| row.ours), in_order(&theirs, |row| row.theirs));
        let mut picks = Vec::new();
        if on_known && judged.iter().all(stands) {
            edit.stack.look(repo, index, Some(span.tip), true)?;
            edit.plan().tickets[index].cut.iter_mut().for_each(|cut| cut.base = span.base);
            picks.extend(theirs.iter().map(|entry| Pick::of(&entry.commit)));
            let extra = our_rows.iter().filter(|(row, verdict)| {
                row.theirs.is_none() && *verdict != Verdict::DroppedByThem
            });
            picks
                .extend(extra.filter_map(|(row, _)| row.ours).map(|entry| Pick::of(&entry.commit)));
            return Ok(Some(picks));
        }
        for (row, verdict) in &our_rows {
            let Some(Entry { commit, .. }) = row.ours else { continue };
            match (verdict, row.theirs) {
                (Verdict::DroppedByThem, _) => retie(edit, index, commit, commit, Link::Missing),
                (Verdict::Theirs, Some(theirs)) => {
                    retie(edit, index, commit, &theirs.commit, Link::Own);
                    picks.push(Pick::of(&theirs.commit));
                }
                (Verdict::OursReworded, Some(theirs)) => {
                    picks.push(Pick {
                        message: Some(theirs.commit.message.clone()),
                        purpose: Purpose::Amend,
                        ..Pick::of(commit)
                    });
                }
                _ => picks.push(Pick::of(commit)),
            }
        }
        let added = their_rows.iter().filter(|(row, verdict)| {
            *verdict == Verdict::Both || (*verdict == Verdict::Theirs && row.ours.is_none())
        });
        picks.extend(added.filter_map(|(row, _)| row.theirs).map(|entry| Pick::of(&entry.commit)));
        Ok(Some(picks))
    }

    /// Warns where one side's force-push and the other's commit disagree.
    fn tell_of(&self, branch: &Branch, row: &Row, verdict: Verdict) {
        let Some(Entry { commit, .. }) = row.ours else { return };
        let (id, subject) = (commit.id.short(), commit.subject());
        self.warn(match verdict {
            Verdict::OursThoughDropped => format!("the remote's {branch} no longer has your {id} \"{subject}\"; it is kept, so drop it if that was meant"),
            Verdict::OursOverStale => format!("the remote's {branch} went back to an older version of {id} \"{subject}\"; yours is kept"),
            Verdict::DroppedByThem => format!("the remote's {branch} no longer has {id} \"{subject}\", so it goes here too; `git cherry-pick {id}` brings it back"),
            _ => return,
        });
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

/// Ties the phases of the commit `old` to `new`.
fn retie(edit: &mut Edit, index: usize, old: &Commit, new: &Commit, link: Link) {
    let phases = edit.stack.plan.tickets[index].phases.iter_mut();
    phases
        .filter(|phase| phase.linked(Link::Own) == Some(old.id))
        .for_each(|phase| tie(phase, new, link));
}
