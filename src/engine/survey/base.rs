//! Finds where a ticket's own commits begin after plain git has moved its branch.

use std::collections::HashSet;

use super::phases::is_same_change;
use super::{Stack, own_commits};
use crate::error::{Error, Result};
use crate::git::{Commit, Repo, message};
use crate::model::{CommitId, Link, Phase, Span};

impl Stack {
    /// The base of the ticket's commits if its branch is at `tip`, given that it was `recorded`.
    ///
    /// It is the newest commit that the branch shares with its recorded base, its parent or trunk.
    pub fn base_of(
        &self,
        repo: &Repo,
        index: usize,
        recorded: CommitId,
        tip: CommitId,
    ) -> Result<CommitId> {
        self.base_above(repo, index, recorded, tip, None)
    }

    /// As [`Self::base_of`], where `floor` is one more commit that is known to be below the ticket.
    pub fn base_above(
        &self,
        repo: &Repo,
        index: usize,
        recorded: CommitId,
        tip: CommitId,
        floor: Option<CommitId>,
    ) -> Result<CommitId> {
        let parent = self.parent_tip(index);
        let on_recorded = repo.is_ancestor(recorded, tip)?;
        let mut base = on_recorded.then_some(recorded);
        for floor in parent.into_iter().chain([recorded]).chain(self.trunk.tips()).chain(floor) {
            if let Some(shared) = repo.merge_base(floor, tip)?
                && base.map_or(Ok(true), |base| repo.is_ancestor(base, shared))?
            {
                base = Some(shared);
            }
        }
        match base {
            Some(base) if !on_recorded || parent.is_some_and(|parent| parent != base) => {
                let below: Vec<_> = parent.into_iter().chain([recorded]).collect();
                self.skip_copies(repo, index, Span { base, tip }, &below)
            }
            base => Ok(base.unwrap_or(recorded)),
        }
    }

    /// `git rebase` on one branch of a stack copies the commits below it:
    ///
    /// ```text
    ///   t---a---b          parent, left behind
    ///    \
    ///     u---a'---b'---c  ticket: only `c` is its own, so its base is `b'`
    /// ```
    ///
    /// An exact copy is skipped, and so is a commit that the parent once had and has amended since.
    /// A copy that was edited on the way holds work, and stays.
    fn skip_copies(
        &self,
        repo: &Repo,
        index: usize,
        span: Span,
        below: &[CommitId],
    ) -> Result<CommitId> {
        let read_originals = || {
            let (hidden, mut originals) =
                ([self.trunk.tips(), vec![span.base]].concat(), HashSet::new());
            for &tip in below {
                if tip != span.base && repo.has_commit(tip)? {
                    for commit in repo.commits(&hidden, tip)? {
                        originals.extend(repo.patch_id(&commit)?);
                    }
                }
            }
            Ok::<_, Error>(originals)
        };
        // That costs as much as the stack below is long, and is seldom needed.
        let mut originals = None;
        let phases = &self.plan.tickets[index].phases;
        let parent = self.plan.parent(index);
        let amended = parent.map_or(&[][..], |parent| self.commits(parent));
        let branch = parent.and_then(|parent| self.plan.tickets[parent].branch());
        let former = branch.map(|branch| repo.former_tips(branch)).transpose()?.unwrap_or_default();
        let mut base = span.base;
        for commit in own_commits(repo, span)? {
            if is_phase_commit(repo, phases, &commit)? {
                break;
            }
            let is_superseded = amended.iter().any(|other| is_same_change(other, &commit))
                && repo.is_in_any(commit.id, &former)?;
            let originals = match &mut originals {
                Some(known) => known,
                None => originals.insert(read_originals()?),
            };
            if !(is_superseded || repo.patch_id(&commit)?.is_some_and(|id| originals.contains(&id)))
            {
                break;
            }
            base = commit.id;
        }
        Ok(base)
    }
}

/// Whether `commit` names one of `phases`, or is an exact copy of the first one's commit.
fn is_phase_commit(repo: &Repo, phases: &[Phase], commit: &Commit) -> Result<bool> {
    if message::phases(&commit.message).any(|id| phases.iter().any(|phase| phase.id == id)) {
        return Ok(true);
    }
    let Some(first) = phases.iter().find_map(|phase| repo.commit(phase.linked(Link::Own)?).ok())
    else {
        return Ok(false);
    };
    Ok(is_same_change(&first, commit)
        && repo.has_commit(first.id)?
        && repo.patch_id(&first)? == repo.patch_id(commit)?)
}
