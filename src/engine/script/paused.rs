//! A rewrite that has stopped at a conflict, as it is stored.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Script;
use crate::error::{Code, Error, Result};
use crate::git::{Head, Repo, TreeId, Worktree};
use crate::hint::{Command, hint};
use crate::model::CommitId;
use crate::sys::any_path;

/// A rewrite that waits for a person. It is stored, so a new field needs a default.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Paused {
    #[serde(rename = "rewrite")]
    pub script: Script,
    #[serde(with = "any_path")]
    pub root: PathBuf,
    #[serde(rename = "parked")]
    pub saved: SavedWorktree,
    pub at: ConflictState,
    /// The `stack land` command to run after `continue`, if the conflict stopped one.
    #[serde(default)]
    pub landing: Option<String>,
    /// What went into each resolution beside the conflicted files: the tree without it, and with it.
    #[serde(default)]
    pub side_edits: Vec<[TreeId; 2]>,
}

/// The worktree as it was before the first conflict.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedWorktree {
    pub head: Head,
    /// The tree of `head`.
    pub base: TreeId,
    pub index: TreeId,
    pub files: TreeId,
    /// The uncommitted edits, if any, as a stash commit that is not on the user's stash list.
    pub commit: Option<CommitId>,
}

/// One conflict.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ConflictState {
    /// What HEAD is detached at.
    pub head: CommitId,
    pub patch: CommitId,
    /// The merge, with markers.
    pub merged: TreeId,
    pub paths: Vec<String>,
    /// What the files are until the conflict has been checked out; `None` once it has.
    pub before: Option<TreeId>,
}

/// What a paused rewrite's worktree has checked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckedOut {
    Conflict,
    /// The command was killed before it had checked the conflict out.
    NotYet,
    /// Something else, so the rewrite can only be aborted.
    Other,
}

impl Paused {
    pub fn checked_out(&self, repo: &Repo) -> Result<CheckedOut> {
        Ok(match repo.worktree_at(&self.root)? {
            Some(_) if self.at.before.is_some() => CheckedOut::NotYet,
            Some(there) if self.is_at_conflict(repo, &there)? => CheckedOut::Conflict,
            _ => CheckedOut::Other,
        })
    }

    pub fn is_at_conflict(&self, repo: &Repo, worktree: &Worktree) -> Result<bool> {
        match worktree.head {
            Head::Detached(id) => repo.is_ancestor(self.at.head, id),
            Head::Branch(_) => Ok(false),
        }
    }

    pub fn is_checked_out(&self, repo: &Repo, here: &Worktree) -> Result<bool> {
        Ok(here.head == Head::Detached(self.at.head)
            && !repo.unmerged_paths(&here.root)?.is_empty())
    }

    /// The error for a command that cannot run until the conflict is resolved.
    pub fn error(&self) -> Error {
        Error::new(
            Code::OperationInProgress,
            format!(
                "`{}` has stopped at a conflict in {}",
                self.script.summary,
                self.root.display()
            ),
            hint!("resolve it and run {}, or run {}", Command::Continue, Command::Abort),
        )
    }
}
