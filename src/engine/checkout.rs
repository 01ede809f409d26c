//! Checks and git hooks around moving a branch or HEAD.

use std::path::Path;

use super::Workspace;
use super::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{Head, Repo, TreeId, Worktree};
use crate::model::{Branch, CommitId};

/// A submodule that was not updated looks like a change, and the next commit would revert it.
pub(crate) fn warn_of_submodules(
    ws: &Workspace,
    root: &Path,
    old: TreeId,
    new: TreeId,
) -> Result<()> {
    if root.join(".gitmodules").exists()
        && !ws.repo.config()?.flag("submodule.recurse", false)?
        && ws.repo.changes(old, new)?.iter().any(|change| change.moves_a_submodule())
    {
        ws.warn("a submodule has moved: run `git submodule update` before you commit");
    }
    Ok(())
}

/// Why a ticket's branch cannot be moved now.
pub(crate) fn why_unmovable(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    worktrees: &[Worktree],
) -> Result<Option<Error>> {
    match stack.require_branch(index) {
        Ok(tracked) => busy_elsewhere(repo, &tracked.branch, worktrees),
        Err(error) => Ok(Some(error)),
    }
}

/// A branch that another worktree has checked out can move only if that worktree is clean and idle.
pub(crate) fn busy_elsewhere(
    repo: &Repo,
    branch: &Branch,
    worktrees: &[Worktree],
) -> Result<Option<Error>> {
    let others = worktrees.iter().filter(|worktree| repo.root() != Some(&worktree.root));
    let Some(holder) = others.into_iter().find(|worktree| worktree.holds(branch)) else {
        return Ok(None);
    };
    let state = match holder.operation_in_progress() {
        Some(command) => format!("a git {command} in progress"),
        None if repo.has_edits(&holder.root)? => "uncommitted changes".into(),
        None => return Ok(None),
    };
    Ok(Some(Error::new(
        Code::WorktreeBusy,
        format!("{branch} is checked out in {}, which has {state}", holder.root.display()),
        "finish the work there, or run the command there",
    )))
}

/// Leaving a detached HEAD would make the commits made on it unreachable.
pub(crate) fn require_nothing_left_behind(repo: &Repo, head: &Head) -> Result<()> {
    match head {
        Head::Detached(id) if !repo.is_on_a_ref(*id)? => Err(Error::new(
            Code::DetachedHead,
            format!("HEAD is detached at {}, which no branch holds", id.short()),
            "keep it with `git branch NAME`, or leave it with `git switch -`",
        )),
        _ => Ok(()),
    }
}

pub(crate) fn after_checkout(ws: &Workspace, root: &Path, old: Option<CommitId>, new: CommitId) {
    let none = CommitId::from_bytes(&vec![0; new.as_bytes().len()]);
    if !matches!(ws.repo.post_checkout(root, old.unwrap_or(none), new), Ok(true)) {
        ws.warn("git's post-checkout hook failed");
    }
}
