//! Runs a rewrite from orders to its end, where every branch and the work tree move at once.

use std::collections::HashMap;
use std::path::Path;

use super::pause::Parked;
use super::{Orders, Outcome, Report, Rewrite};
use crate::error::{Code, Error, Result};
use crate::git::TreeId;
use crate::model::CommitId;
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::ops::submit::{Selection, SubmitOptions};
use crate::ops::survey::Stack;
use crate::txn::{Files, Switch, Taken};

impl Workspace {
    /// Begins a change that may rewrite commits.
    pub(in crate::ops) fn edit_history(&self) -> Result<Edit<'_>> {
        let edit = self.edit()?;
        self.require_can_rewrite()?;
        Ok(edit)
    }

    pub(in crate::ops) fn require_can_rewrite(&self) -> Result<()> {
        self.require_no_conflict()?;
        self.repo.worktree().map_or(Ok(()), |here| here.require_idle())
    }

    pub(in crate::ops) fn rewrite(
        &self,
        mut edit: Edit,
        orders: Orders,
    ) -> Result<Outcome<(Stack, Report)>> {
        let only = orders.only;
        let mut rewrite = self.schedule(&mut edit, orders)?;
        match (self.replay(&mut rewrite)?, only) {
            (None, _) => self.finish(edit, rewrite, None).map(Outcome::Done),
            (Some(stop), None) => self.pause(&edit.txn, rewrite, &stop).map(Outcome::Stopped),
            (Some(stop), Some(index)) => Err(Error::new(
                Code::Conflict,
                format!("{} {}", edit.stack.plan.label(index), stop.in_words()),
                "run `stack restack`, and resolve it",
            )),
        }
    }

    /// A rewrite with nobody to resolve conflicts: a ticket that has one is left where it is.
    pub(in crate::ops) fn rewrite_around_conflicts(
        &self,
        orders: impl Fn(&Stack) -> Result<Orders>,
    ) -> Result<Report> {
        let mut conflicting = HashMap::new();
        loop {
            let mut edit = self.edit()?;
            let mut orders = orders(&edit.stack)?;
            orders.leave.extend(conflicting.clone());
            let mut rewrite = self.schedule(&mut edit, orders)?;
            match self.replay(&mut rewrite)?.zip(rewrite.jobs.front()) {
                Some((stop, job)) => {
                    conflicting.insert(job.ticket, format!("it {}", stop.in_words()))
                }
                None => return Ok(self.finish(edit, rewrite, None)?.1),
            };
        }
    }

    /// `resumed` is the pause that this ends, and the tree that its last resolution left checked out.
    pub(super) fn finish(
        &self,
        mut edit: Edit,
        mut rewrite: Rewrite,
        resumed: Option<(&Parked, TreeId)>,
    ) -> Result<(Stack, Report)> {
        // `plan use` may have chosen another plan during a pause.
        rewrite.plan.chosen &= edit.stack.stored.as_ref().is_none_or(|stored| stored.chosen);
        edit.stack.plan = rewrite.plan.clone();
        edit.fired = std::mem::take(&mut rewrite.fired);
        let mut request = edit.request(&rewrite.summary);
        let mut checkout = None;
        if let Ok(here) = self.repo.worktree() {
            let before = resumed.map_or(&here.head, |(parked, _)| &parked.head).clone();
            let after = rewrite.leave_for.clone().unwrap_or_else(|| before.clone());
            let moved = rewrite
                .refs
                .iter()
                .find(|step| Some(&step.branch) == after.branch())
                .and_then(|step| step.new);
            let new_head =
                moved.map_or_else(|| self.repo.head_commit(&after), |id| Ok(Some(id)))?;
            let new_tree =
                new_head.map_or_else(|| self.repo.empty_tree(), |id| self.repo.tree_of(id))?;
            let old_tree = resumed
                .map_or_else(|| self.repo.head_tree(&before), |(parked, _)| Ok(parked.base))?;
            let (used, wanted) = match &rewrite.taken {
                Some(taken) => {
                    (taken.tree, self.with_unused(taken, rewrite.taken_stays, old_tree, new_tree)?)
                }
                None => (old_tree, new_tree),
            };
            self.warn_of_submodules(&here.root, old_tree, new_tree)?;
            request.files = match resumed {
                Some((parked, from)) => {
                    request.keep.extend(parked.commit);
                    Some(self.unpark(parked, &here, from, used, wanted)?)
                }
                None => rewrite.taken.is_some().then(|| Files {
                    root: here.root.clone(),
                    from: used,
                    to: wanted,
                    index: None,
                }),
            };
            if resumed.is_some() || before != after {
                checkout = self
                    .repo
                    .head_commit(&here.head)?
                    .zip(new_head)
                    .map(|(old, new)| (here.root.clone(), old, new));
                rewrite.report.switched_to = rewrite.leave_for.clone();
                request.change.switch = Some(Switch { root: here.root, before, after });
            }
        }
        request.ends_pause = resumed.is_some();
        request.change.taken = rewrite.taken.take();
        request.change.refs = std::mem::take(&mut rewrite.refs);

        let mut stack =
            if request.ends_pause || !request.change.refs.is_empty() || edit.is_changed() {
                edit.commit_then(request, |_| {
                    self.after_rewrite(&rewrite);
                    if let Some((root, old, new)) = checkout {
                        self.after_checkout(&root, Some(old), new);
                    }
                })?
            } else {
                edit.into_stack()
            };
        let mut report = rewrite.report;
        for amended in report.amended.iter_mut().filter(|_| !self.dry_run) {
            amended.commit = stack.plan.phase(stack.plan.find_phase(&amended.phase)?).commit();
        }
        if rewrite.then_retarget {
            match self.retarget_orphans(&mut stack) {
                Ok(retargeted) => report.retargeted = retargeted,
                Err(error) => {
                    self.warn(format!("reviews were not retargeted: {error}; {}", error.hint))
                }
            }
        }
        if rewrite.then_push && !self.dry_run && stack.plan.live_tickets().next().is_some() {
            let submitted = self.submit(&SubmitOptions::of(Selection::Publishable));
            report.submitted =
                Some(submitted.map_err(|error| error.prefixed("the sync is done, but "))?);
        }
        Ok((stack, report))
    }

    /// The files that the work tree should have: the new tip's, and any taken change that a later
    /// commit has overridden, which must not vanish.
    fn with_unused(&self, taken: &Taken, stays: bool, old: TreeId, new: TreeId) -> Result<TreeId> {
        let wanted =
            if stays { self.repo.merge(old, new, taken.tree)?.clean().unwrap_or(new) } else { new };
        if wanted != new {
            self.warn("some of your changes did not reach this branch's tip, and are still staged");
        }
        Ok(wanted)
    }

    /// A submodule that is left behind looks like a change, and the next commit would take it back.
    pub(in crate::ops) fn warn_of_submodules(
        &self,
        root: &Path,
        old: TreeId,
        new: TreeId,
    ) -> Result<()> {
        if root.join(".gitmodules").exists()
            && !self.repo.config()?.flag("submodule.recurse", false)?
            && self.repo.changes(old, new)?.iter().any(|change| change.moves_a_submodule())
        {
            self.warn("a submodule has moved: run `git submodule update` before you commit");
        }
        Ok(())
    }

    fn after_rewrite(&self, rewrite: &Rewrite) {
        let (amended, carried): (Vec<(CommitId, CommitId)>, Vec<_>) =
            rewrite.replaced.iter().partition(|(old, _)| rewrite.amended.contains(old));
        let told = [("amend", amended), ("rebase", carried)]
            .iter()
            .filter(|(_, pairs)| !pairs.is_empty())
            .try_for_each(|(command, pairs)| self.repo.post_rewrite(command, pairs));
        let tidied =
            rewrite.report.deleted.iter().try_for_each(|branch| self.repo.forget_upstream(branch));
        if let Err(error) = told.and(tidied) {
            self.warn(error.message);
        }
    }
}
