//! `stack continue` and `stack abort`: the two ways on from a conflict.

use std::path::Path;

use serde::Serialize;

use super::{Conflict, Outcome, Paused, Purpose, Report};
use crate::error::{Code, Error, Result};
use crate::git::{Head, Stage, TreeId, Worktree};
use crate::model::text::list;
use crate::ops::Workspace;
use crate::ops::edit::Edit;
use crate::store::Slot;
use crate::txn::{Request, Switch, Txn};

#[derive(Debug, Serialize)]
pub(crate) struct Aborted {
    pub operation: String,
}

impl Workspace {
    fn require_pause(&self) -> Result<(Txn<'_>, Paused)> {
        let none = || {
            let hint = match self.repo.worktree().ok().and_then(|here| here.busy_with()) {
                Some(command) => {
                    format!("the {command} in progress is git's own: see `git status`")
                }
                None => "`stack undo` takes back a command that has finished".into(),
            };
            Error::new(Code::NothingInProgress, "no stack command has stopped at a conflict", hint)
        };
        self.paused()?.ok_or_else(none)?;
        let txn = self.lock()?;
        let paused = self.paused()?.ok_or_else(none)?;
        self.subject.set(Some(paused.rewrite.plan.id));
        Ok((txn, paused))
    }

    /// Makes the conflict that has just stopped a sync part of a landing, which `again` goes on with.
    pub(in crate::ops) fn pause_landing(&self, again: &str) -> Result<Box<Conflict>> {
        let (_txn, mut paused) = self.require_pause()?;
        paused.landing = Some(again.to_owned());
        self.store.fill_slot(Slot::Paused, &paused)?;
        self.conflict(&paused)
    }

    /// Takes the staged resolution and runs the rest of the script.
    pub(crate) fn resume(&self, allow_markers: bool) -> Result<Outcome<Report>> {
        let (txn, mut paused) = self.require_pause()?;
        if !self.is_here(&paused) {
            return Err(paused
                .in_the_way()
                .with_hint("run `stack continue` there, or `stack abort` from anywhere"));
        }
        let here = self.repo.worktree()?;
        here.require_idle()?;
        if paused.at.before.is_none() {
            if !self.repo.unmerged_paths(&here.root)?.is_empty() {
                let conflict = self.conflict(&paused)?;
                self.warn(format!(
                    "cannot go on until these are resolved and added with `git add`: {}",
                    list(&conflict.files)
                ));
                return Ok(Outcome::Stopped(conflict));
            }
            let resolved = self.resolution(&paused, &here, allow_markers)?;
            if !self.dry_run {
                self.repo.end_conflict(&here.root, true)?;
            }
            let rewrite = &mut paused.rewrite;
            if let (Some(cursor), Some(pick)) = (
                &mut rewrite.cursor,
                rewrite.jobs.front_mut().and_then(|job| job.picks.front_mut()),
            ) {
                cursor.tree = resolved;
                pick.patches.pop_front();
                if pick.purpose == Purpose::Carry {
                    pick.purpose = Purpose::Resolved;
                }
            }
            let Some(stop) = self.replay(rewrite)? else {
                let edit = Edit::new(self, txn, self.survey(rewrite.plan.id)?);
                if paused.landing.is_some() && !self.dry_run {
                    self.accept_restack(&edit.stack, &rewrite.plan)?;
                }
                rewrite.report.then = paused.landing;
                let finished = self.finish(edit, paused.rewrite, Some((&paused.parked, resolved)));
                return finished.map(|(_, report)| Outcome::Done(report)).map_err(
                    |error| match error.code {
                        Code::RefMoved => error.with_hint(
                            "that would be overwritten; run `stack abort`, then begin again",
                        ),
                        _ => error,
                    },
                );
            };
            paused.at = self.halt(&paused.rewrite, &stop, resolved)?;
        }
        if !self.dry_run {
            self.show_conflict(&mut paused, &here)?;
        }
        self.describe(&paused, paused.at.paths.clone()).map(Outcome::Stopped)
    }

    /// The tree that the user has staged, or committed, as the answer to the conflict.
    fn resolution(&self, paused: &Paused, here: &Worktree, allow_markers: bool) -> Result<TreeId> {
        if !self.is_at_conflict(paused, here)? {
            return Err(Error::new(
                Code::WrongBranch,
                "HEAD has left the conflict",
                "run `stack abort`, then begin again; no branch has moved",
            ));
        }
        let stage = Stage::new(&self.repo, here)?;
        let staged = stage.write_tree()?;
        stage.add_tracked()?;
        let unstaged = self.repo.changed_paths(staged, stage.write_tree()?)?;
        if !unstaged.is_empty() {
            return Err(Error::new(
                Code::DirtyWorktree,
                format!(
                    "these files have changes that are not staged: {}",
                    list(unstaged.iter().map(|path| path.display()))
                ),
                "`git add` them to make them part of the resolution, or `git restore` them",
            ));
        }
        if let Head::Detached(head) = here.head
            && let by_hand @ 2.. = self.repo.commits(&[paused.at.head], head)?.len()
        {
            self.warn(format!("your {by_hand} commits at the conflict are one resolution, under the original message"));
        }
        let marked = self.marked(paused, staged)?;
        if allow_markers || marked.is_empty() {
            return Ok(staged);
        }
        Err(Error::new(
            Code::Conflict,
            format!("these files are staged with their conflict markers: {}", list(marked)),
            "resolve them and `git add` them again; if the markers belong there, pass `--allow-markers`",
        ))
    }

    pub(super) fn is_at_conflict(&self, paused: &Paused, worktree: &Worktree) -> Result<bool> {
        match worktree.head {
            Head::Detached(id) => self.repo.is_ancestor(paused.at.head, id),
            Head::Branch(_) => Ok(false),
        }
    }

    pub(crate) fn abort(&self) -> Result<Aborted> {
        let (txn, paused) = self.require_pause()?;
        self.give_up(&txn, &paused)?;
        Ok(Aborted { operation: paused.rewrite.summary })
    }

    /// Ends a pause. No branch has moved, so only the worktree has to go back.
    pub(in crate::ops) fn give_up(&self, txn: &Txn, paused: &Paused) -> Result<()> {
        let parked = &paused.parked;
        let mut request =
            Request::new(&paused.rewrite.plan.slug, format!("abort {}", paused.rewrite.summary));
        (request.ends_pause, request.undoable) = (true, false);
        request.keep.extend(parked.commit);
        let worktree = self.repo.worktree_at(&paused.root)?;
        // Until the next conflict is checked out, HEAD is still at the one before.
        let is_ours = |worktree: &Worktree| {
            Ok::<_, Error>(
                self.is_at_conflict(paused, worktree)?
                    || (paused.at.before.is_some() && worktree.head.branch().is_none()),
            )
        };
        let worktree = match &worktree {
            Some(worktree) if is_ours(worktree)? => worktree,
            _ => {
                if let Some(commit) = parked.commit.filter(|_| paused.at.before.is_none()) {
                    self.warn(format!("HEAD has left the conflict, so your uncommitted edits were not put back: `git stash apply {commit}` does that"));
                }
                return txn.commit(request, self.dry_run);
            }
        };
        if self.dry_run {
            return Ok(());
        }
        worktree.require_idle()?;
        let [original, stage] =
            [Stage::new(&self.repo, worktree)?, Stage::new(&self.repo, worktree)?];
        stage.add_tracked()?;
        // A `git add -A` on the way must not get the user's own untracked files deleted.
        let mut strays = Vec::new();
        for change in self.repo.changes(paused.at.merged, stage.write_tree()?)? {
            if change.is_addition()
                && !self.repo.tree_has(parked.files, &change.path)?
                && paused.at.before.is_none()
                && !is_side_copy(&change.path)
            {
                strays.push(change.path);
            }
        }
        stage.untrack(&strays)?;
        let from = stage.write_tree()?;
        let detached_at = Vec::from_iter(self.repo.head_commit(&worktree.head)?);
        request.keep.push(self.repo.scratch_commit(
            from,
            &detached_at,
            "stack: a resolution that was given up",
        )?);
        let after = match self.repo.head_commit(&parked.head)? {
            Some(_) => parked.head.clone(),
            // Its branch was deleted meanwhile.
            None => worktree.head.clone(),
        };
        request.files =
            Some(self.unpark(parked, worktree, from, parked.base, self.repo.head_tree(&after)?)?);
        request.change.switch =
            Some(Switch { root: worktree.root.clone(), before: worktree.head.clone(), after });
        // First, since a recovery would not come back to it.
        self.repo.end_conflict(&worktree.root, false)?;
        stage.install()?;
        txn.commit(request, false).or_else(|error| original.install().and(Err(error)))
    }
}

/// Where a file and a folder clash, git leaves the file as `name~HEAD` or `name~<commit>`.
fn is_side_copy(path: &Path) -> bool {
    let side = path.to_str().and_then(|path| path.rsplit_once('~')).map(|(_, side)| side);
    side.is_some_and(|side| side == "HEAD" || side.contains(" ("))
}
