//! Moving a worktree's index and files from one tree to another, without losing an edit.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::command::fields;
use super::{Head, Repo, TreeId, Worktree};
use crate::error::{Code, Error, Result};
use crate::model::text::list;
use crate::model::{Branch, CommitId};
use crate::sys::path_from_bytes;

impl Repo {
    /// Moves the index and files, keeping edits to files that both trees share.
    ///
    /// Nothing changes if an edit, or an untracked or ignored file, is in the way.
    pub fn move_files(&self, root: &Path, from: TreeId, to: TreeId, dry_run: bool) -> Result<()> {
        if from == to {
            return Ok(());
        }
        self.require_no_ignored_in_the_way(root, from, to)?;
        let read_tree = || {
            let git =
                self.git_in(root, "read-tree").args(["-m", "-u"]).args(dry_run.then_some("-n"));
            git.args([from.to_string(), to.to_string()]).run().map(drop)
        };
        if read_tree().is_ok() {
            return Ok(());
        }
        // A file that was only touched looks edited until the index is refreshed.
        self.git_in(root, "update-index").args(["-q", "--refresh"]).attempt()?;
        read_tree().or_else(|error| {
            let in_the_way = self.edits_in_the_way(root, from, to)?;
            if in_the_way.is_empty() {
                return Err(error);
            }
            Err(overwrites(
                "uncommitted changes",
                root,
                in_the_way,
                "commit them, or set them aside with `git stash -u`",
            ))
        })
    }

    fn edits_in_the_way(&self, root: &Path, from: TreeId, to: TreeId) -> Result<BTreeSet<PathBuf>> {
        let differing = |options: &[&str]| {
            self.git_in(root, "diff-index")
                .args(["--name-only", "-z"])
                .args(options)
                .args([&from.to_string(), "--"])
                .run()
        };
        let untracked =
            self.git_in(root, "ls-files").args(["--others", "--exclude-standard", "-z"]).run()?;
        let listings = [differing(&[])?, differing(&["--cached"])?, untracked];
        let changed = self.changed_paths(from, to)?;
        let folders: HashSet<&Path> = changed.iter().flat_map(|path| path.ancestors()).collect();
        let files: HashSet<&Path> = changed.iter().map(PathBuf::as_path).collect();
        let dirty = listings.iter().flat_map(|listing| fields(listing)).map(path_from_bytes);
        Ok(dirty
            .filter(|path| {
                folders.contains(path.as_path())
                    || path.ancestors().any(|above| files.contains(above))
            })
            .collect())
    }

    /// git takes ignored files for expendable, but one may be a `.env` that exists nowhere else.
    fn require_no_ignored_in_the_way(&self, root: &Path, from: TreeId, to: TreeId) -> Result<()> {
        let mut occupied = BTreeSet::new();
        for change in self.changes(from, to)?.iter().filter(|change| change.is_addition()) {
            let there = change
                .path
                .ancestors()
                .find_map(|path| Some((path, root.join(path).symlink_metadata().ok()?)));
            match there {
                Some((path, _)) if path == change.path && change.is_done_in(root) => {}
                Some((path, meta)) if path == change.path || !meta.is_dir() => {
                    occupied.insert(path.to_owned());
                }
                _ => {}
            }
        }
        let mut ignored = BTreeSet::new();
        for some in Vec::from_iter(occupied).chunks(500) {
            let git = self.git_with(root, &["--literal-pathspecs"], "ls-files");
            let listing = git
                .args(["--others", "--ignored", "--exclude-standard", "-z", "--"])
                .args(some)
                .run()?;
            // A name that ends in a slash is a repository, such as a submodule's, which git leaves alone.
            ignored
                .extend(fields(&listing).filter(|name| !name.ends_with(b"/")).map(path_from_bytes));
        }
        match ignored.is_empty() {
            true => Ok(()),
            false => Err(overwrites("ignored files", root, ignored, "move them out of the way")),
        }
    }

    /// `git switch`. False means that it switched, and its `post-checkout` hook then failed.
    pub fn switch(&self, here: &Worktree, branch: &Branch, dry_run: bool) -> Result<bool> {
        let target = Head::Branch(branch.clone());
        let rehearse = || {
            self.move_files(&here.root, self.head_tree(&here.head)?, self.head_tree(&target)?, true)
        };
        if dry_run {
            return rehearse().map(|()| true);
        }
        match self.git("switch").args(["--quiet", "--no-overwrite-ignore", "--", branch]).run() {
            Ok(_) => Ok(true),
            Err(_) if self.head()? == target => Ok(false),
            // The rehearsal names the files in the way.
            Err(error) => rehearse().and(Err(error)),
        }
    }

    /// Moves the index alone from one tree to another.
    pub fn move_index(&self, root: &Path, from: TreeId, to: TreeId) -> Result<()> {
        if from != to {
            self.git_in(root, "read-tree")
                .args(["-m", "-i", &from.to_string(), &to.to_string()])
                .run()?;
            self.git_in(root, "update-index").args(["-q", "--refresh"]).attempt()?;
        }
        Ok(())
    }

    /// Applies `commit` to the index and files, leaving git's own conflict markers and rerere state.
    pub fn apply_with_markers(&self, commit: CommitId) -> Result<()> {
        let mut git = self.git("cherry-pick").args(["--no-commit", &commit.to_string()]);
        let output = git.attempt()?;
        match output.status.code() {
            Some(0 | 1) => Ok(()),
            _ => Err(git.failure(&output)),
        }
    }

    /// Ends what [`Self::apply_with_markers`] began. `resolved` lets rerere learn from it.
    pub fn end_conflict(&self, root: &Path, resolved: bool) -> Result<()> {
        self.git_in(root, "rerere").args((!resolved).then_some("clear")).attempt()?;
        self.git_in(root, "cherry-pick").arg("--quit").attempt().map(drop)
    }

    /// The files whose conflicts are not marked as resolved.
    pub fn unmerged_paths(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let listing = self.git_in(root, "ls-files").args(["--unmerged", "-z"]).run()?;
        let paths =
            fields(&listing).filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        let mut paths: Vec<PathBuf> = paths.map(path_from_bytes).collect();
        paths.dedup();
        Ok(paths)
    }
}

fn overwrites(what: &str, root: &Path, paths: BTreeSet<PathBuf>, remedy: &str) -> Error {
    Error::new(
        Code::DirtyWorktree,
        format!(
            "{what} in {} would be overwritten: {}",
            root.display(),
            list(paths.iter().map(|path| path.display()))
        ),
        format!("{remedy}, then run the command again"),
    )
}
