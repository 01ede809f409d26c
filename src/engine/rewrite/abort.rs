//! Ends a paused rewrite without moving any branch.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::worktree::{restore_worktree, with_hint_for_conflict};
use crate::engine::Workspace;
use crate::engine::script::{ConflictState, Paused};
use crate::error::{Error, Result};
use crate::git::{Repo, TempIndex, TreeId, Worktree, list_paths};
use crate::model::CommitId;
use crate::txn::{Request, Switch, Txn};

/// Ends a pause. No branch has moved, so only the worktree has to go back. Returns a commit with
/// the files as they were left, if the conflict was checked out.
pub(crate) fn abort_pause(ws: &Workspace, txn: &Txn, paused: &Paused) -> Result<Option<CommitId>> {
    let saved = &paused.saved;
    let mut request =
        Request::new(&paused.script.plan.slug, format!("abort {}", paused.script.summary));
    (request.ends_pause, request.undoable) = (true, false);
    request.keep.extend(saved.commit);
    let worktree = ws.repo.worktree_at(&paused.root)?;
    // Until the next conflict is checked out, HEAD is still at the one before.
    let is_ours = |worktree: &Worktree| {
        Ok::<_, Error>(
            paused.is_at_conflict(&ws.repo, worktree)?
                || (paused.at.before.is_some() && worktree.head.branch().is_none()),
        )
    };
    let worktree = match &worktree {
        Some(worktree) if is_ours(worktree)? => worktree,
        _ => {
            if let Some(commit) = saved.commit.filter(|_| paused.at.before.is_none()) {
                ws.warn(format!("something else was checked out during the conflict, so your uncommitted edits were not put back: `git stash apply {commit}` does that"));
            }
            return txn.commit(request, ws.dry_run).map(|()| None);
        }
    };
    if ws.dry_run {
        return Ok(None);
    }
    worktree.require_idle()?;
    let stage = TempIndex::new(&ws.repo, worktree)?;
    let index = stage.copy_of_original()?;
    index.untrack(&ws.repo.unmerged_paths(&worktree.root)?)?;
    let staged = index.write_tree()?;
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
    let mut parents = Vec::from_iter(ws.repo.head_commit(&worktree.head)?);
    parents.push(ws.repo.scratch_commit(staged, &parents, "stack: staged edits")?);
    let kept = ws.repo.scratch_commit(from, &parents, "stack: an aborted resolution")?;
    request.keep.push(kept);
    let after = match ws.repo.head_commit(&saved.head)? {
        Some(_) => saved.head.clone(),
        // Its branch was deleted meanwhile.
        None => worktree.head.clone(),
    };
    let onto = ws.repo.head_tree(&after)?;
    let mut files = restore_worktree(ws, saved, worktree, from, saved.base, onto)?;
    for &[without, with] in &paused.side_edits {
        files.to = ws.repo.merge_around_conflicts(without, files.to, with)?.0;
    }
    let (to, mut dropped) = with_edits(&ws.repo, paused, from, files.to)?;
    let staged = ws.repo.with_files_of(staged, paused.at.merged, &untracked)?;
    let (index, unstaged) = with_edits(&ws.repo, paused, staged, files.index.unwrap_or(onto))?;
    (files.to, files.index) = (to, Some(index));
    request.files = Some(files);
    request.change.switch =
        Some(Switch { root: worktree.root.clone(), before: worktree.head.clone(), after });
    // Before the transaction, since crash recovery would not do this step.
    ws.repo.end_conflict(&worktree.root, false)?;
    stage.install()?;
    let committed = txn.commit(request, false).map_err(with_hint_for_conflict);
    committed.inspect_err(|_| drop(stage.restore_original(&stage)))?;
    dropped.extend(unstaged);
    if !dropped.is_empty() {
        let (files, kept) = (list_paths(BTreeSet::from_iter(&dropped)), kept.short());
        ws.warn(format!(
            "your edits to {files} do not apply to the branch; `git show {kept}:FILE` prints them"
        ));
    }
    Ok(Some(kept))
}

/// Applies to `onto` the edits in `tree` that are not part of the resolution. Returns also the
/// files whose edits conflict there.
fn with_edits(
    repo: &Repo,
    paused: &Paused,
    tree: TreeId,
    onto: TreeId,
) -> Result<(TreeId, Vec<PathBuf>)> {
    let [without, with] = side_edits(repo, paused, tree)?;
    repo.merge_around_conflicts(without, onto, with)
}

/// The conflict's tree, and the same with the edits in `tree` to the files that do not conflict.
pub(super) fn side_edits(repo: &Repo, paused: &Paused, tree: TreeId) -> Result<[TreeId; 2]> {
    let ConflictState { head, merged, paths, before, .. } = &paused.at;
    let start = repo.tree_of(*head)?;
    // A kill or `git reset --hard` may have left another tree than the merge checked out.
    let (mut base, mut edited) = (*merged, repo.changed_paths(*merged, tree)?);
    for other in before.iter().copied().chain([start]) {
        let changed = repo.changed_paths(other, tree)?;
        if changed.len() < edited.len() {
            (base, edited) = (other, changed);
        }
    }
    let changed: HashSet<_> = repo.changed_paths(start, tree)?.into_iter().collect();
    let is_shown = before.is_none() || base == *merged;
    edited.retain(|path| {
        let is_conflict = paths.contains(&path.display().to_string()) || is_side_copy(path);
        changed.contains(path) && !(is_shown && is_conflict)
    });
    Ok([base, repo.with_files_of(base, tree, &edited)?])
}

/// Where a file and a folder clash, git leaves the file as `name~HEAD` or `name~<commit>`.
fn is_side_copy(path: &Path) -> bool {
    let side = path.to_str().and_then(|path| path.rsplit_once('~')).map(|(_, side)| side);
    side.is_some_and(|side| side == "HEAD" || side.contains(" ("))
}
