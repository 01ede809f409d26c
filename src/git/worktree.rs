//! Worktrees: which there are, what each holds, and what it is busy with.

use std::fs;
use std::path::{Path, PathBuf};

use super::command::{Git, fields, no_hooks, text};
use super::refs::Reftable;
use super::{Head, Repo, TreeId};
use crate::error::{Code, Error, Result};
use crate::model::Branch;
use crate::sys::path_from_bytes;

/// One checkout of the repository.
#[derive(Clone, Debug)]
pub(crate) struct Worktree {
    pub root: PathBuf,
    pub(super) git_dir: PathBuf,
    pub head: Head,
    has_reftable: bool,
}

/// The file that marks each of git's multi-step commands, and that command.
const UNDER_WAY: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("BISECT_LOG", "bisect"),
];

/// The markers that are refs, and so are files only where refs are.
const MARKER_REFS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];

impl Worktree {
    fn of(repo: &Repo) -> Result<Option<Self>> {
        let Some(root) = repo.root() else {
            return Ok(None);
        };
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

    /// The git command that has stopped here part-way.
    pub fn busy_with(&self) -> Option<&'static str> {
        let is_there = |marker: &str| match self.has_reftable && MARKER_REFS.contains(&marker) {
            true => Reftable::has_root_ref(&self.git_dir, marker),
            false => self.git_dir.join(marker).exists(),
        };
        UNDER_WAY.iter().find(|(marker, _)| is_there(marker)).map(|(_, command)| *command)
    }

    pub fn require_idle(&self) -> Result<()> {
        let Some(command) = self.busy_with() else {
            return Ok(());
        };
        Err(Error::new(
            Code::OperationInProgress,
            format!("a git {command} is in progress in {}", self.root.display()),
            match command {
                "bisect" => "end it with `git bisect reset`".into(),
                _ => format!(
                    "finish it with `git {command} --continue`, or give it up with `git {command} --abort`"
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
        let linked =
            fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten().flatten();
        let git_dirs = linked.map(|entry| entry.path()).chain([self.common_dir().to_owned()]);
        let mut all = Vec::from_iter(Worktree::of(self)?);
        for git_dir in git_dirs.filter(|git_dir| git_dir != self.raw.path()) {
            // One that `git worktree add` is still making has no HEAD to read, and holds nothing.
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

    /// The tree of the commit that `head` stands for.
    pub fn head_tree(&self, head: &Head) -> Result<TreeId> {
        self.head_commit(head)?.map_or_else(|| self.empty_tree(), |id| self.tree_of(id))
    }

    /// The paths that `git status` lists, given `options`.
    fn status(&self, root: &Path, options: &[&str]) -> Result<Vec<PathBuf>> {
        let listing = self
            .git_with(root, &["--no-optional-locks"], "status")
            .args(["--porcelain", "-z", "--no-renames"])
            .args(options)
            .run()?;
        Ok(fields(&listing).filter_map(|entry| entry.get(3..)).map(path_from_bytes).collect())
    }

    /// Whether a tracked file differs from HEAD.
    pub fn has_edits(&self, root: &Path) -> Result<bool> {
        Ok(!self.status(root, &["--untracked-files=no"])?.is_empty())
    }

    /// The changed and new files.
    pub fn dirty_paths(&self, root: &Path) -> Result<Vec<PathBuf>> {
        self.status(root, &["--untracked-files=all"])
    }

    /// Whether removing the worktree would lose any file, even an ignored one.
    pub fn holds_anything_new(&self, root: &Path) -> Result<bool> {
        Ok(!self.status(root, &["--untracked-files=normal", "--ignored"])?.is_empty())
    }

    /// Checks `head` out in a new worktree. The caller runs `post-checkout`, once it is unlocked.
    pub fn add_worktree(&self, root: &Path, head: &Head) -> Result<()> {
        let marker = self.announce_new_worktree(root)?;
        let git = self.git_with(self.home(), &["-c", &no_hooks()], "worktree");
        let git = marker.watch(git.args(["add", "--quiet", "--no-checkout"]))?;
        match head {
            Head::Branch(branch) => git.arg("--").arg(root).arg(&**branch),
            Head::Detached(id) => git.args(["--detach", "--"]).arg(root).arg(id.to_string()),
        }
        .run()?;
        drop(marker);
        self.fill_worktree(root).inspect_err(|_| drop(self.remove_worktree(root, true)))
    }

    /// Checks out every file in a worktree that began as a sparse checkout.
    pub fn fill_sparse_worktree(&self, root: &Path) -> Result<()> {
        if self.config()?.flag("core.sparseCheckout", false)? {
            self.git_in(root, "sparse-checkout").arg("disable").run()?;
        }
        Ok(())
    }

    /// Removes a worktree; one with changes only if `force`.
    pub fn remove_worktree(&self, root: &Path, force: bool) -> Result<()> {
        let git = Git::in_git_dir(self.common_dir(), &[], "worktree")
            .arg("remove")
            .args(force.then_some("--force"));
        let git = git.env("GIT_OPTIONAL_LOCKS", "0").arg("--").arg(root);
        match if force { None } else { self.announce_removal(root)? } {
            Some(marker) => marker.watch(git)?.run().map(drop),
            None => git.run().map(drop),
        }
    }

    /// Whether git ignores this untracked path.
    pub(super) fn is_ignored(&self, path: &Path) -> Result<bool> {
        let output = self
            .git("check-ignore")
            .args(["--no-index", "-z", "--stdin"])
            .input(path.as_os_str().as_encoded_bytes())?
            .attempt()?;
        Ok(!text(&output.stdout).is_empty())
    }
}

/// Refuses a branch that some worktree has.
pub(crate) fn require_free(head: &Head, worktrees: &[Worktree]) -> Result<()> {
    let holder = head
        .branch()
        .and_then(|branch| Some((branch, worktrees.iter().find(|other| other.holds(branch))?)));
    holder.map_or(Ok(()), |(branch, holder)| {
        Err(Error::new(
            Code::WorktreeBusy,
            format!("{branch} is checked out in {}", holder.root.display()),
            "work on it there, or switch that worktree to another branch",
        ))
    })
}
