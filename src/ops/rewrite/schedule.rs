//! Turns what an operation wants into a script: which branches are rebuilt, on what, from what.

use std::collections::{HashMap, VecDeque};

use super::{Job, Mention, Pick, Report, Rewrite, Skipped};
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Head, RefMove, Worktree};
use crate::model::text::count;
use crate::model::{Branch, CommitId};
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::ops::survey::Stack;
use crate::txn::Taken;

/// What an operation wants of a rewrite. Whatever stands on a ticket named here follows it.
#[derive(Default)]
pub(in crate::ops) struct Orders {
    pub summary: String,
    /// Tickets to put on their parents.
    pub retarget: Vec<usize>,
    /// Tickets whose commits change.
    pub revisions: HashMap<usize, Revision>,
    /// The one ticket that may move: nothing above it follows, and a conflict is an error.
    pub only: Option<usize>,
    /// Where that ticket goes, in place of its parent's tip.
    pub onto: Option<CommitId>,
    /// Tickets that must not move, each with the reason.
    pub leave: HashMap<usize, String>,
    /// Other branches to move in the same change.
    pub refs: Vec<RefMove>,
    pub taken: Option<Taken>,
    pub taken_stays: bool,
    pub leave_for: Option<Head>,
    pub then_retarget: bool,
    pub then_push: bool,
    pub report: Report,
}

/// A ticket's new commits.
pub(in crate::ops) struct Revision {
    /// Where its ref is.
    pub was: CommitId,
    pub picks: Vec<Pick>,
}

/// What has been decided for a ticket, which decides for those above it.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Untouched,
    InPlace,
    Moves,
    Skipped,
}

impl Workspace {
    pub(super) fn schedule(&self, edit: &mut Edit, mut orders: Orders) -> Result<Rewrite> {
        let (stack, plan) = (&edit.stack, &edit.stack.plan);
        let worktrees = self.repo.worktrees()?;
        let mut fates = vec![Fate::Untouched; plan.tickets.len()];
        let mut jobs = VecDeque::new();
        for index in plan.stack_order() {
            let (Some(cut), Some(seen)) = (plan.tickets[index].live(), stack.seen(index)) else {
                continue;
            };
            if orders.only.is_some_and(|only| only != index) {
                continue;
            }
            let (parent, target) = (plan.parent(index), orders.onto.unwrap_or(seen.target));
            let below = parent.map_or(Fate::Untouched, |parent| fates[parent]);
            let revision = orders.revisions.remove(&index);
            let follows = orders.retarget.contains(&index) || below != Fate::Untouched;
            let rebases =
                follows && below != Fate::Skipped && (below == Fate::Moves || target != cut.base);
            let mut skip = |reason: String| {
                orders.report.skipped.push(Skipped { ticket: Mention::of(plan, index), reason });
                Fate::Skipped
            };
            fates[index] = if !rebases && revision.is_none() {
                match parent {
                    Some(parent) if below == Fate::Skipped => {
                        skip(format!("it stands on {}", plan.label(parent)))
                    }
                    _ if follows => Fate::InPlace,
                    _ => Fate::Untouched,
                }
            } else if let Some(reason) = orders.leave.remove(&index) {
                skip(reason)
            } else if let Some(error) = self.obstacle(stack, index, &worktrees)? {
                if revision.is_some() {
                    return Err(error);
                }
                skip(format!("{error}; {}", error.hint))
            } else {
                let Revision { was, picks } = revision.unwrap_or_else(|| Revision {
                    was: cut.tip,
                    picks: seen.commits.iter().map(Pick::of).collect(),
                });
                let stay = if rebases {
                    0
                } else {
                    picks.iter().take_while(|pick| pick.is_unchanged()).count()
                };
                self.vet_merges(stack, index, was, &picks[stay..])?;
                let is_picked = |job: &Job| job.picks.iter().any(|pick| pick.commit == cut.base);
                if rebases && !jobs.iter().any(is_picked) {
                    self.warn_of_rewind(stack, index, target)?;
                }
                let onto = if rebases {
                    orders.onto.or(parent.is_none().then_some(target))
                } else {
                    Some(cut.base)
                };
                jobs.push_back(Job { ticket: index, was, onto, picks: picks.into() });
                Fate::Moves
            };
        }
        let Orders {
            summary,
            refs,
            taken,
            taken_stays,
            leave_for,
            then_retarget,
            then_push,
            report,
            ..
        } = orders;
        Ok(Rewrite {
            summary,
            plan: plan.clone(),
            jobs,
            cursor: None,
            refs,
            replaced: Vec::new(),
            amended: Vec::new(),
            fired: std::mem::take(&mut edit.fired),
            taken,
            taken_stays,
            leave_for,
            then_retarget,
            then_push,
            report,
        })
    }

    /// Why a ticket's branch cannot be moved now.
    pub(in crate::ops) fn obstacle(
        &self,
        stack: &Stack,
        index: usize,
        worktrees: &[Worktree],
    ) -> Result<Option<Error>> {
        match stack.require_branch(index) {
            Ok(cut) => self.busy_elsewhere(&cut.branch, worktrees),
            Err(error) => Ok(Some(error)),
        }
    }

    /// Another worktree follows its branch only if it is clean and idle.
    pub(in crate::ops) fn busy_elsewhere(
        &self,
        branch: &Branch,
        worktrees: &[Worktree],
    ) -> Result<Option<Error>> {
        let others = worktrees.iter().filter(|worktree| self.repo.root() != Some(&worktree.root));
        let Some(holder) = others.into_iter().find(|worktree| worktree.holds(branch)) else {
            return Ok(None);
        };
        let state = match holder.busy_with() {
            Some(command) => format!("a git {command} in progress"),
            None if self.repo.has_edits(&holder.root)? => "uncommitted changes".into(),
            None => return Ok(None),
        };
        Ok(Some(Error::new(
            Code::WorktreeBusy,
            format!("{branch} is checked out in {}, which has {state}", holder.root.display()),
            "finish the work there, or run the command there",
        )))
    }

    /// Refuses, before any conflict is resolved in vain, to replay a merge that would be flattened.
    fn vet_merges(&self, stack: &Stack, index: usize, was: CommitId, picks: &[Pick]) -> Result<()> {
        let cut = stack.plan.require_live(index)?;
        let mut below = stack.trunk.tips();
        below.extend(stack.seen(index).map(|seen| seen.target).into_iter().chain([cut.base]));
        for pick in picks {
            let commit = self.repo.commit(pick.commit)?;
            if commit.is_merge() && !self.is_plain_update(&commit, &below)? {
                let error =
                    merge_in_the_way(&stack.plan.label(index), &cut.branch, cut.base, &commit);
                return Err(match self.repo.is_ancestor(commit.id, was)? {
                    true => error,
                    false => {
                        let theirs =
                            format!("{}/{}", self.repo.config()?.push_remote()?, cut.branch);
                        error.with_hint(format!("it is on {theirs}; take it in by hand with `stack switch {}` and `git merge {}`, then sync again", index + 1, shell_words::quote(&theirs)))
                    }
                });
            }
        }
        Ok(())
    }

    fn warn_of_rewind(&self, stack: &Stack, index: usize, target: CommitId) -> Result<()> {
        let (plan, cut) = (&stack.plan, stack.plan.require_live(index)?);
        // A parent that was only wound back has let go of commits that this branch still holds.
        if target != cut.base
            && plan.tickets.iter().all(|other| other.branch().is_none() || other.live().is_some())
        {
            let is_owned = |id: CommitId| {
                plan.live_tickets()
                    .any(|other| stack.commits(other).iter().any(|commit| commit.id == id))
            };
            if self.repo.straight_line(target, cut.base)?.is_some() && !is_owned(cut.base) {
                self.warn(format!(
                    "{} stood on {} that its parent no longer has, up to {}; they leave the stack (`stack undo` brings them back)",
                    plan.label(index),
                    count(self.repo.commits(&[target], cut.base)?.len(), "commit"),
                    cut.base.short(),
                ));
            }
        }
        Ok(())
    }

    /// Whether `merge` only brought in commits from `below` and added nothing of its own, as a
    /// forge's "update branch" does. Putting the ticket on its parent does the same.
    pub(super) fn is_plain_update(&self, merge: &Commit, below: &[CommitId]) -> Result<bool> {
        let [ours, theirs] = merge.parents[..] else {
            return Ok(false);
        };
        let Some(base) = self.repo.merge_base(ours, theirs)? else {
            return Ok(false);
        };
        let tree = |id| self.repo.tree_of(id);
        Ok(self.repo.is_in_any(theirs, below)?
            && self.repo.merge(tree(base)?, tree(ours)?, tree(theirs)?)?.clean()
                == Some(merge.tree))
    }
}

pub(super) fn merge_in_the_way(
    label: &str,
    branch: &Branch,
    base: CommitId,
    merge: &Commit,
) -> Error {
    Error::new(
        Code::MergeCommit,
        format!(
            "{label} holds the merge commit {} \"{}\", which replaying would flatten; nothing was changed",
            merge.id.short(),
            merge.subject()
        ),
        format!(
            "flatten it yourself with `git rebase {} {}`, or keep it and `git merge` the ticket's parent into {branch}",
            base.short(),
            shell_words::quote(branch)
        ),
    )
}
