//! Listing worktrees, with the HEAD and any operation in progress in each.

use std::fs;
use std::path::{Path, PathBuf};

use super::refs::Reftable;
use super::{Head, Repo, TreeId};
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::model::Branch;
use crate::sys::{is_same_file, path_from_bytes};

/// One checkout of the repository.
#[derive(Clone, Debug)]
pub(crate) struct Worktree {
    pub root: PathBuf,
    pub(super) git_dir: PathBuf,
    pub head: Head,
    has_reftable: bool,
}

/// The file that marks each of git's multi-step commands, and that command.
const IN_PROGRESS_MARKERS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

/// These markers are refs, so they are not files in a reftable repository.
const MARKER_REFS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];

impl Worktree {
    fn of(repo: &Repo) -> Result<Option<Self>> {
        let Some(root) = repo.root() else { return Ok(None) };
        Ok(Some(Self {
            root: root.into(),
            git_dir: repo.raw.path().into(),
            head: repo.head()?,
            has_reftable: repo.reftable.is_some(),
        }))
    }

    pub fn index(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// A git command for a hint, which works on this worktree from anywhere.
    pub fn command(&self, arguments: &str) -> String {
        format!("`git -C {} {arguments}`", shell_words::quote(&self.root.to_string_lossy()))
    }

    /// Whether its `.git` still leads to its git folder.
    pub fn is_intact(&self) -> bool {
        let link = self.root.join(".git");
        let named = fs::read(&link).ok().and_then(|line| {
            Some(self.root.join(path_from_bytes(line.strip_prefix(b"gitdir: ")?.trim_ascii_end())))
        });
        is_same_file(&named.unwrap_or(link), &self.git_dir)
    }

    /// The git operation that is in progress here.
    pub fn operation_in_progress(&self) -> Option<&'static str> {
        let is_there = |marker: &str| match self.has_reftable && MARKER_REFS.contains(&marker) {
            true => Reftable::has_root_ref(&self.git_dir, marker),
            false => self.git_dir.join(marker).exists(),
        };
        IN_PROGRESS_MARKERS.iter().find(|(marker, _)| is_there(marker)).map(|(_, command)| *command)
    }

    pub fn require_idle(&self) -> Result<()> {
        let Some(command) = self.operation_in_progress() else { return Ok(()) };
        Err(Error::new(
            Code::OperationInProgress,
            format!("a git {command} is in progress in {}", self.root.display()),
            match command {
                "bisect" => "end it with `git bisect reset`".into(),
                _ => format!(
                    "finish it with `git {command} --continue`, or cancel it with `git {command} --abort`"
                ),
            },
        ))
    }

    /// Whether `branch` is checked out here, or will be moved by a rebase that has stopped here.
    pub fn holds(&self, branch: &Branch) -> bool {
        let names = |file: &&str| {
            let listed = fs::read_to_string(self.git_dir.join(file)).unwrap_or_default();
            listed.lines().any(|line| line == branch.full())
        };
        match &self.head {
            Head::Branch(current) => current == branch,
            Head::Detached(_) => {
                ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name"]
                    .iter()
                    .any(names)
            }
        }
    }
}

impl Repo {
    /// The worktree that we are in.
    pub fn worktree(&self) -> Result<Worktree> {
        Worktree::of(self)?.ok_or_else(|| {
            Error::new(
                Code::NoWorktree,
                "this needs a work tree, and the repository is bare",
                "run it in one of `git worktree list`",
            )
        })
    }

    /// Every worktree whose folder still exists, ours first.
    pub fn worktrees(&self) -> Result<Vec<Worktree>> {
        let git_dirs = self.linked_git_dirs().chain([self.common_dir().to_owned()]);
        let mut all = Vec::from_iter(Worktree::of(self)?);
        for git_dir in git_dirs.filter(|git_dir| git_dir != self.raw.path()) {
            // Skip one that `git worktree add` is still creating: it has no HEAD yet.
            if let Ok(other) = Self::open(&git_dir).and_then(|other| Worktree::of(&other)) {
                all.extend(other.filter(|worktree| worktree.root.exists()));
            }
        }
        Ok(all)
    }

    pub fn worktree_at(&self, root: &Path) -> Result<Option<Worktree>> {
        match self.root() == Some(root) {
            true => Worktree::of(self),
            false => Ok(self.worktrees()?.into_iter().find(|worktree| worktree.root == root)),
        }
    }

    /// Opens this repository as seen from another of its worktrees, whatever `.git` there says.
    pub fn open_worktree(&self, root: &Path) -> Result<Self> {
        Self::open(&self.git_dir_of(root)?)?.with_shallow_graph()
    }

    /// The tree of the commit that `head` points to.
    pub fn head_tree(&self, head: &Head) -> Result<TreeId> {
        self.head_commit(head)?.map_or_else(|| self.empty_tree(), |id| self.tree_of(id))
    }
}

/// Fails if the branch is checked out in any of `worktrees`.
pub(crate) fn require_not_checked_out(head: &Head, worktrees: &[Worktree]) -> Result<()> {
    let Some(branch) = head.branch() else { return Ok(()) };
    let Some(user) = worktrees.iter().find(|other| other.holds(branch)) else { return Ok(()) };
    Err(Error::new(
        Code::WorktreeBusy,
        format!("{branch} is checked out in {}", user.root.display()),
        format!("work on it there, or free it with {}", user.command("switch --detach")),
    ))
}

/// The error for a worktree whose HEAD is no longer what a command began with.
pub(crate) fn head_moved(root: &Path) -> Error {
    Error::new(
        Code::RefMoved,
        format!("something else moved HEAD in {} meanwhile", root.display()),
        hint!("nothing was changed; check {}, then run the command again", Command::Status),
    )
}
