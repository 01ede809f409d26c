//! Stops a rewrite at a conflict: on a detached HEAD, with git's own markers, and no branch moved.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::replay::Stop;
use super::{Conflict, Rewrite};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::git::{Head, Stage, TreeId, Worktree};
use crate::model::CommitId;
use crate::model::text::list;
use crate::ops::Workspace;
use crate::store::Slot;
use crate::sys::{HeldSignals, any_path};
use crate::txn::{self, Files, PAUSE_PIN, Txn};

/// A rewrite that waits for a person. It is stored, so a new field needs a default.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::ops) struct Paused {
    pub rewrite: Rewrite,
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub(super) parked: Parked,
    pub(super) at: Halt,
    /// If it stopped a landing, the command that goes on with that.
    #[serde(default)]
    pub(super) landing: Option<String>,
}

/// The worktree as it was before the first conflict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Parked {
    pub head: Head,
    /// The tree of `head`.
    pub base: TreeId,
    pub index: TreeId,
    pub files: TreeId,
    /// The uncommitted edits, if any, shaped like a stash but not on the user's stash list.
    pub commit: Option<CommitId>,
}

/// One conflict.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Halt {
    /// What HEAD is detached at.
    pub head: CommitId,
    patch: CommitId,
    /// The merge, with markers.
    pub merged: TreeId,
    pub paths: Vec<String>,
    /// What the files are until the conflict has been checked out; `None` once it has.
    pub before: Option<TreeId>,
}

impl Paused {
    /// The error for anything that cannot go on meanwhile.
    pub fn in_the_way(&self) -> Error {
        Error::new(
            Code::OperationInProgress,
            format!(
                "`{}` has stopped at a conflict in {}",
                self.rewrite.summary,
                self.root.display()
            ),
            "resolve it and run `stack continue`, or run `stack abort`",
        )
    }
}

impl Workspace {
    /// Stops at the first conflict of a rewrite.
    pub(super) fn pause(&self, txn: &Txn, rewrite: Rewrite, stop: &Stop) -> Result<Box<Conflict>> {
        let here = self.repo.worktree()?;
        let parked = self.park(&here)?;
        let at = self.halt(&rewrite, stop, parked.files)?;
        let mut paused = Paused { rewrite, root: here.root.clone(), parked, at, landing: None };
        if !self.dry_run {
            self.show_conflict(&mut paused, &here)
                .or_else(|error| self.give_up(txn, &paused).and(Err(error)))?;
        }
        self.describe(&paused, paused.at.paths.clone())
    }

    fn park(&self, here: &Worktree) -> Result<Parked> {
        let stage = Stage::new(&self.repo, here)?;
        let index = stage.write_tree()?;
        stage.add_tracked()?;
        let (base, files) = (self.repo.head_tree(&here.head)?, stage.write_tree()?);
        let commit = match self.repo.head_commit(&here.head)? {
            Some(head) if index != base || files != base => {
                let staged = self.repo.scratch_commit(index, &[head], "stack: staged edits")?;
                Some(self.repo.scratch_commit(
                    files,
                    &[head, staged],
                    "stack: edits set aside for a conflict",
                )?)
            }
            _ => None,
        };
        Ok(Parked { head: here.head.clone(), base, index, files, commit })
    }

    pub(super) fn halt(&self, rewrite: &Rewrite, stop: &Stop, before: TreeId) -> Result<Halt> {
        let (cursor, ..) = rewrite.position()?;
        let head = match self.repo.tree_of(cursor.head)? == cursor.tree {
            true => cursor.head,
            false => self.repo.scratch_commit(
                cursor.tree,
                &[cursor.head],
                "stack: the commit being amended",
            )?,
        };
        let paths = stop.paths.iter().map(|path| path.display().to_string()).collect();
        Ok(Halt { head, patch: stop.patch, merged: stop.tree, paths, before: Some(before) })
    }

    /// Stores the pause, then checks the conflict out. If that fails it can be tried again.
    pub(super) fn show_conflict(&self, paused: &mut Paused, here: &Worktree) -> Result<()> {
        let repo = &self.repo;
        let _held = HeldSignals::new();
        let mut keep = paused.rewrite.commits();
        keep.extend(
            paused
                .parked
                .commit
                .into_iter()
                .chain([paused.at.head])
                .chain(repo.head_commit(&paused.parked.head)?),
        );
        for tree in paused
            .rewrite
            .taken
            .iter()
            .map(|taken| taken.tree)
            .chain([paused.at.merged, paused.parked.base])
        {
            keep.push(repo.scratch_commit(tree, &[], "stack: kept during a conflict")?);
        }
        txn::pin(repo, PAUSE_PIN, keep)?;
        self.store.fill_slot(Slot::Paused, paused)?;
        fault::point("paused");
        if !self.is_shown(paused, here)? {
            self.check_out_conflict(paused, here)?;
        }
        paused.at.before = None;
        self.store.fill_slot(Slot::Paused, paused)
    }

    fn is_shown(&self, paused: &Paused, here: &Worktree) -> Result<bool> {
        Ok(here.head == Head::Detached(paused.at.head)
            && !self.repo.unmerged_paths(&here.root)?.is_empty())
    }

    /// Records a conflict that was checked out just before a kill, so that it can be resolved.
    pub(in crate::ops) fn recover_pause(&self) -> Result<()> {
        let unrecorded = || Ok::<_, Error>(self.paused()?.filter(|it| it.at.before.is_some()));
        if unrecorded()?.is_some()
            && let Some(_txn) = Txn::try_lock(&self.repo, &self.store)?
            && let Some(mut paused) = unrecorded()?
            && let Some(there) = self.repo.worktree_at(&paused.root)?
            && self.is_shown(&paused, &there)?
        {
            self.show_conflict(&mut paused, &there)?;
        }
        Ok(())
    }

    fn check_out_conflict(&self, paused: &Paused, here: &Worktree) -> Result<()> {
        let repo = &self.repo;
        let stage = Stage::new(repo, here)?;
        stage.add_tracked()?;
        let (now, start) = (stage.write_tree()?, repo.tree_of(paused.at.head)?);
        if paused.at.before != Some(now) && now != start {
            return Err(Error::new(
                Code::DirtyWorktree,
                "files were edited before the conflict could be checked out",
                "run `stack abort`, then begin again",
            ));
        }
        repo.move_head(here, &Head::Detached(paused.at.head))?;
        stage.install()?;
        repo.move_files(&here.root, now, start, false)?;
        repo.move_files(&here.root, start, paused.at.merged, true)?;
        repo.apply_with_markers(&here.root, paused.at.patch, [start, paused.at.merged])
    }

    /// Moves the files from `from` to `onto`, with the parked edits to `base` made again.
    pub(super) fn unpark(
        &self,
        parked: &Parked,
        here: &Worktree,
        from: TreeId,
        base: TreeId,
        onto: TreeId,
    ) -> Result<Files> {
        let files = self.repo.merge(base, onto, parked.files)?;
        if let (crate::git::Merged::Conflict { paths, .. }, Some(commit)) = (&files, parked.commit)
        {
            self.warn(format!(
                "your uncommitted edits are back, with conflict markers in {}; they are also kept whole as {commit}",
                list(paths.iter().map(|path| path.display()))
            ));
        }
        let index = self.repo.merge(base, onto, parked.index)?.clean().unwrap_or(onto);
        Ok(Files { root: here.root.clone(), from, to: files.tree(), index: Some(index) })
    }
}

impl Rewrite {
    /// The cursor, ticket and commit that a stopped script is at.
    pub(super) fn position(&self) -> Result<(super::Cursor, usize, CommitId)> {
        let position = self
            .jobs
            .front()
            .and_then(|job| Some((self.cursor?, job.ticket, job.picks.front()?.commit)));
        position.ok_or_else(|| {
            Error::new(Code::NeedsDoctor, "the stored conflict is damaged", "run `stack abort`")
        })
    }

    /// The commits that the rest of the script needs, which no branch may hold.
    fn commits(&self) -> Vec<CommitId> {
        let picks = self.jobs.iter().flat_map(|job| &job.picks);
        let waiting = picks.flat_map(|pick| pick.patches.iter().copied().chain([pick.commit]));
        let bases = self.jobs.iter().filter_map(|job| job.onto);
        waiting.chain(bases).chain(self.refs.iter().filter_map(|step| step.new)).collect()
    }
}
