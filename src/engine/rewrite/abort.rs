//! Ends a paused rewrite without moving any branch.

use std::path::Path;

use super::conflict::is_at_conflict;
use super::worktree::restore_worktree;
use crate::engine::Workspace;
use crate::engine::script::Paused;
use crate::error::{Error, Result};
use crate::git::{TempIndex, Worktree};
use crate::txn::{Request, Switch, Txn};

/// Ends a pause. No branch has moved, so only the worktree has to go back.
pub(crate) fn abort_pause(ws: &Workspace, txn: &Txn, paused: &Paused) -> Result<()> {
    let saved = &paused.saved;
    let mut request =
        Request::new(&paused.script.plan.slug, format!("abort {}", paused.script.summary));
    (request.ends_pause, request.undoable) = (true, false);
    request.keep.extend(saved.commit);
    let worktree = ws.repo.worktree_at(&paused.root)?;
    // Until the next conflict is checked out, HEAD is still at the one before.
    let is_ours = |worktree: &Worktree| {
        Ok::<_, Error>(
            is_at_conflict(&ws.repo, paused, worktree)?
                || (paused.at.before.is_some() && worktree.head.branch().is_none()),
        )
    };
    let worktree = match &worktree {
        Some(worktree) if is_ours(worktree)? => worktree,
        _ => {
            if let Some(commit) = saved.commit.filter(|_| paused.at.before.is_none()) {
                ws.warn(format!("something else was checked out during the conflict, so your uncommitted edits were not put back: `git stash apply {commit}` does that"));
            }
            return txn.commit(request, ws.dry_run);
        }
    };
    if ws.dry_run {
        return Ok(());
    }
    worktree.require_idle()?;
    let [original, stage] =
        [TempIndex::new(&ws.repo, worktree)?, TempIndex::new(&ws.repo, worktree)?];
    stage.add_tracked()?;
    // A `git add -A` on the way must not get the user's own untracked files deleted.
    let mut untracked = Vec::new();
    for change in ws.repo.changes(paused.at.merged, stage.write_tree()?)? {
        if change.is_addition()
            && !ws.repo.tree_has(saved.files, &change.path)?
            && paused.at.before.is_none()
            && !is_side_copy(&change.path)
        {
            untracked.push(change.path);
        }
    }
    stage.untrack(&untracked)?;
    let from = stage.write_tree()?;
    let detached_at = Vec::from_iter(ws.repo.head_commit(&worktree.head)?);
    request.keep.push(ws.repo.scratch_commit(
        from,
        &detached_at,
        "stack: an aborted resolution",
    )?);
    let after = match ws.repo.head_commit(&saved.head)? {
        Some(_) => saved.head.clone(),
        // Its branch was deleted meanwhile.
        None => worktree.head.clone(),
    };
    request.files =
        Some(restore_worktree(ws, saved, worktree, from, saved.base, ws.repo.head_tree(&after)?)?);
    request.change.switch =
        Some(Switch { root: worktree.root.clone(), before: worktree.head.clone(), after });
    // Before the transaction, since crash recovery would not do this step.
    ws.repo.end_conflict(&worktree.root, false)?;
    stage.install()?;
    txn.commit(request, false).or_else(|error| original.install().and(Err(error)))
}

/// Where a file and a folder clash, git leaves the file as `name~HEAD` or `name~<commit>`.
fn is_side_copy(path: &Path) -> bool {
    let side = path.to_str().and_then(|path| path.rsplit_once('~')).map(|(_, side)| side);
    side.is_some_and(|side| side == "HEAD" || side.contains(" ("))
}
