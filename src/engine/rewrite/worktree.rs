//! Saves uncommitted edits before a conflict is checked out, and restores them afterwards.

use crate::engine::Workspace;
use crate::engine::script::SavedWorktree;
use crate::error::{Code, Error, Result};
use crate::git::{Repo, TempIndex, TreeId, Worktree, list_paths};
use crate::model::text::list;
use crate::txn::FileMove;

pub(super) fn save_worktree(repo: &Repo, here: &Worktree) -> Result<SavedWorktree> {
    let stage = TempIndex::new(repo, here)?;
    let index = stage.write_tree()?;
    stage.add_tracked()?;
    let (base, files) = (repo.head_tree(&here.head)?, stage.write_tree()?);
    let commit = match repo.head_commit(&here.head)? {
        Some(head) if index != base || files != base => {
            let staged = repo.scratch_commit(index, &[head], "stack: staged edits")?;
            Some(repo.scratch_commit(
                files,
                &[head, staged],
                "stack: edits set aside for a conflict",
            )?)
        }
        _ => None,
    };
    Ok(SavedWorktree { head: here.head.clone(), base, index, files, commit })
}

/// Moves the files from `from` to `onto`, with the saved edits to `base` made again.
pub(super) fn restore_worktree(
    ws: &Workspace,
    saved: &SavedWorktree,
    here: &Worktree,
    from: TreeId,
    base: TreeId,
    onto: TreeId,
) -> Result<FileMove> {
    let files = ws.repo.merge(base, onto, saved.files)?;
    if let (crate::git::TreeMerge::Conflict { paths, .. }, Some(commit)) = (&files, saved.commit) {
        ws.warn(format!(
                "your uncommitted edits are back, with conflict markers in {}; they are also kept whole as {commit}",
                list(paths.iter().map(|path| path.display()))
            ));
    }
    let (index, unstaged) = ws.repo.merge_around_conflicts(base, onto, saved.index)?;
    if let Some(commit) =
        saved.commit.filter(|_| !unstaged.is_empty() && saved.index != saved.files)
    {
        let paths = list_paths(&unstaged);
        ws.warn(format!("what you had staged in {paths} conflicts; it is kept as {commit}^2"));
    }
    Ok(FileMove { root: here.root.clone(), from, to: files.tree(), index: Some(index) })
}

/// The usual advice, to commit or stash the files, would take the resolution too.
pub(super) fn with_hint_for_conflict(error: Error) -> Error {
    match error.code {
        Code::DirtyWorktree => {
            error.with_hint("move those files out of the work tree, then run the command again")
        }
        _ => error,
    }
}
