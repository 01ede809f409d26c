//! Stops a rewrite at a conflict: on a detached HEAD, with git's own markers, and no branch moved.

use super::abort::abort_pause;
use super::conflict::{Conflict, describe_conflict};
use super::replay::PatchConflict;
use super::worktree::save_worktree;
use crate::engine::Workspace;
use crate::engine::script::{ConflictState, Paused, Script};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::git::{Head, Repo, TempIndex, TreeId, Worktree};
use crate::hint::{Command, hint};
use crate::store::Slot;
use crate::sys::BlockedSignals;
use crate::txn::{self, PAUSE_PIN, Txn};

/// Stops at the first conflict of a rewrite.
pub(super) fn pause(
    ws: &Workspace,
    txn: &Txn,
    script: Script,
    stop: &PatchConflict,
) -> Result<Box<Conflict>> {
    let here = ws.repo.worktree()?;
    let saved = save_worktree(&ws.repo, &here)?;
    let at = conflict_state(&ws.repo, &script, stop, saved.files)?;
    let mut paused = Paused {
        script,
        root: here.root.clone(),
        saved,
        at,
        landing: None,
        side_edits: Vec::new(),
    };
    if !ws.dry_run {
        show_conflict(ws, &mut paused, &here)
            .or_else(|error| abort_pause(ws, txn, &paused).and(Err(error)))?;
    }
    describe_conflict(ws, &paused, paused.at.paths.clone())
}

pub(super) fn conflict_state(
    repo: &Repo,
    script: &Script,
    stop: &PatchConflict,
    before: TreeId,
) -> Result<ConflictState> {
    let (cursor, ..) = script.position()?;
    let head = match repo.tree_of(cursor.head)? == cursor.tree {
        true => cursor.head,
        false => {
            repo.scratch_commit(cursor.tree, &[cursor.head], "stack: the commit being amended")?
        }
    };
    let paths = stop.paths.iter().map(|path| path.display().to_string()).collect();
    Ok(ConflictState { head, patch: stop.patch, merged: stop.tree, paths, before: Some(before) })
}

/// Stores the pause, then checks the conflict out. If that fails it can be tried again.
pub(super) fn show_conflict(ws: &Workspace, paused: &mut Paused, here: &Worktree) -> Result<()> {
    let repo = &ws.repo;
    let _held = BlockedSignals::new();
    let mut keep = paused.script.commits();
    keep.extend(
        paused
            .saved
            .commit
            .into_iter()
            .chain([paused.at.head])
            .chain(repo.head_commit(&paused.saved.head)?),
    );
    for tree in paused
        .script
        .taken
        .iter()
        .map(|taken| taken.tree)
        .chain([paused.at.merged, paused.saved.base])
        .chain(paused.side_edits.concat())
    {
        keep.push(repo.scratch_commit(tree, &[], "stack: kept during a conflict")?);
    }
    txn::pin(repo, PAUSE_PIN, keep)?;
    ws.store.set_slot(Slot::Paused, paused)?;
    fault::point("paused");
    if !paused.is_checked_out(repo, here)? {
        check_out_conflict(&ws.repo, paused, here)?;
    }
    paused.at.before = None;
    ws.store.set_slot(Slot::Paused, paused)
}

fn check_out_conflict(repo: &Repo, paused: &Paused, here: &Worktree) -> Result<()> {
    let stage = TempIndex::new(repo, here)?;
    stage.add_tracked()?;
    let (now, start) = (stage.write_tree()?, repo.tree_of(paused.at.head)?);
    if paused.at.before != Some(now) && now != start {
        return Err(Error::new(
            Code::DirtyWorktree,
            "files were edited before the conflict could be checked out",
            hint!("run {}, then start again", Command::Abort),
        ));
    }
    repo.move_head(here, &Head::Detached(paused.at.head))?;
    stage.install()?;
    repo.move_files(&here.root, now, start, false)?;
    repo.move_files(&here.root, start, paused.at.merged, true)?;
    repo.apply_with_markers(&here.root, paused.at.patch, [start, paused.at.merged])
}
