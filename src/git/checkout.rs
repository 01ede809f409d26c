//! Moving a worktree's index and files from one tree to another, without losing an edit.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::command::fields;
use super::diff::FileChange;
use super::locks::{FileSnapshot, IndexLock, PACKED_REFS, Work};
use super::status::DIFF_INDEX_PATHS;
use super::{Repo, TreeId, list_paths};
use crate::error::{Code, Error, Result};
use crate::model::CommitId;
use crate::model::text::list;
use crate::sys::path_from_bytes;

/// What `git cherry-pick` and `git rerere` lock, beside the index.
const MERGE_LOCKS: [&str; 5] = [
    "MERGE_MSG.lock",
    "MERGE_RR.lock",
    "AUTO_MERGE.lock",
    "CHERRY_PICK_HEAD.lock",
    "REVERT_HEAD.lock",
];

impl Repo {
    /// Moves the index and files, keeping edits to files that both trees share.
    ///
    /// Nothing changes if an edited, untracked or ignored file would be overwritten. If git fails
    /// or is killed part-way, this or the next command reverts the files.
    pub fn move_files(&self, root: &Path, from: TreeId, to: TreeId, dry_run: bool) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let index = self.begin_checkout(root, from, to, dry_run)?;
        index.finish(|index| self.read_tree(index, from, to, dry_run))
    }

    /// Like [`Self::move_files`], but skips edited files instead of failing, and returns them.
    pub fn move_files_around_edits(
        &self,
        root: &Path,
        from: TreeId,
        to: TreeId,
    ) -> Result<BTreeSet<PathBuf>> {
        let mut edited = BTreeSet::new();
        self.begin_checkout(root, from, to, false)?.finish(|index| {
            refresh(index)?;
            edited = self.edits_in_the_way(index, from, to)?;
            // git skips a file whose index entry already has the new version.
            for some in Vec::from_iter(&edited).chunks(500) {
                let git = index.git("reset")?.env("GIT_LITERAL_PATHSPECS", "1");
                git.args(["--quiet", &to.to_string(), "--"]).args(some).run()?;
            }
            self.read_tree(index, from, to, false)
        })?;
        Ok(edited)
    }

    fn begin_checkout<'a>(
        &'a self,
        root: &'a Path,
        from: TreeId,
        to: TreeId,
        dry_run: bool,
    ) -> Result<IndexLock<'a>> {
        let changes = self.changes(from, to)?;
        self.require_no_ignored_in_the_way(root, &changes)?;
        let work = (!dry_run).then(|| Work::Checkout(FileSnapshot::new(root, from, to, &changes)));
        self.lock_index(root, &[], work)
    }

    fn read_tree(&self, index: &IndexLock, from: TreeId, to: TreeId, dry_run: bool) -> Result<()> {
        let read_tree = || {
            let git =
                index.git_writing("read-tree")?.args(["-m", "-u"]).args(dry_run.then_some("-n"));
            git.args([from.to_string(), to.to_string()]).run().map(drop)
        };
        // A file that was only touched looks edited until the index is refreshed.
        let start_again = || index.revert_files().and_then(|_| refresh(index));
        let Err(error) = read_tree() else { return Ok(()) };
        start_again().map_err(|_| error)?;
        let Err(error) = read_tree() else { return Ok(()) };
        // Recovery repeats a checkout, which git refuses where a folder has become a file.
        if self.staged_as_in(index.root, from, to) == self.changed_paths(from, to) {
            return Ok(());
        }
        match start_again().and_then(|()| self.edits_in_the_way(index, from, to)) {
            Ok(edited) if !edited.is_empty() => {
                let fix = "commit them, or stash them with `git stash -u`";
                Err(overwrite_error("uncommitted changes", index.root, edited, fix))
            }
            Ok(_) => Err(self.hidden_edits_error(index, from, to)?.unwrap_or(error)),
            Err(_) => Err(error),
        }
    }

    /// git does not list the edits to a file that is marked skip-worktree or assume-unchanged.
    fn hidden_edits_error(
        &self,
        index: &IndexLock,
        from: TreeId,
        to: TreeId,
    ) -> Result<Option<Error>> {
        let listing = index.git("ls-files")?.args(["-v", "-z"]).run()?;
        let flags: HashMap<_, _> = fields(&listing)
            .filter_map(|entry| Some((path_from_bytes(entry.get(2..)?), entry[0])))
            .collect();
        let (mut hidden, mut commands) = (BTreeSet::new(), Vec::new());
        for change in self.changes(to, from)? {
            let flag = flags.get(&change.path).copied().unwrap_or(b'H');
            let options = [
                flag.eq_ignore_ascii_case(&b'S').then_some("--no-skip-worktree"),
                flag.is_ascii_lowercase().then_some("--no-assume-unchanged"),
            ];
            let file = index.root.join(&change.path);
            if flag != b'H' && file.exists() && !change.is_written_in(index.root) {
                let file = shell_words::quote(&file.to_string_lossy()).into_owned();
                let options = options.into_iter().flatten();
                commands.extend(options.map(|it| format!("`git update-index {it} {file}`")));
                hidden.insert(change.path);
            }
        }
        let fix = format!("run {}, commit or stash the edits", list(commands));
        let what = "edits that git is set to ignore";
        Ok((!hidden.is_empty()).then(|| overwrite_error(what, index.root, hidden, &fix)))
    }

    fn edits_in_the_way(
        &self,
        index: &IndexLock,
        from: TreeId,
        to: TreeId,
    ) -> Result<BTreeSet<PathBuf>> {
        let differing = |options: &[&str]| {
            let git = index.git("diff-index")?.args(DIFF_INDEX_PATHS).args(options);
            git.args([&from.to_string(), "--"]).paths()
        };
        let untracked = index.git("ls-files")?.args(["--others", "--exclude-standard", "-z"]);
        let dirty = [untracked.paths()?, differing(&[])?, differing(&["--cached"])?];
        let changed = self.changed_paths(from, to)?;
        let folders: HashSet<&Path> = changed.iter().flat_map(|path| path.ancestors()).collect();
        let files: HashSet<&Path> = changed.iter().map(PathBuf::as_path).collect();
        let is_in_the_way = |path: &PathBuf| {
            folders.contains(&**path) || path.ancestors().any(|above| files.contains(above))
        };
        Ok(dirty.into_iter().flatten().filter(is_in_the_way).collect())
    }

    /// git overwrites ignored files, but one may be a `.env` that exists nowhere else.
    fn require_no_ignored_in_the_way(&self, root: &Path, changes: &[FileChange]) -> Result<()> {
        let mut occupied = BTreeSet::new();
        for change in changes.iter().filter(|change| change.is_addition()) {
            let metadata = |path| Some((path, root.join(path).symlink_metadata().ok()?));
            match change.path.ancestors().find_map(metadata) {
                Some((path, _)) if path == change.path && change.is_written_in(root) => {}
                Some((path, meta)) if path == change.path || !meta.is_dir() => {
                    occupied.insert(path.to_owned());
                }
                _ => {}
            }
        }
        let mut ignored = BTreeSet::new();
        for some in Vec::from_iter(occupied).chunks(500) {
            let git = self.git_with(root, &["--literal-pathspecs"], "ls-files");
            let git = git.args(["--others", "--ignored", "--exclude-standard", "-z", "--"]);
            ignored.extend(git.args(some).paths()?);
        }
        // A name that ends in a slash is a repository, such as a submodule's, which git leaves alone.
        ignored.retain(|path| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
        match ignored.is_empty() {
            true => Ok(()),
            false => {
                Err(overwrite_error("ignored files", root, ignored, "move them out of the way"))
            }
        }
    }

    /// Moves the index alone from one tree to another.
    pub fn move_index(&self, root: &Path, from: TreeId, to: TreeId) -> Result<()> {
        if from == to {
            return Ok(());
        }
        self.lock_index(root, &[], None)?.finish(|index| {
            index
                .git_writing("read-tree")?
                .args(["-m", "-i", &from.to_string(), &to.to_string()])
                .run()?;
            refresh(index)
        })
    }

    /// Applies `commit` to the index and files, leaving git's conflict markers and rerere state.
    /// The files go from the tree `from` to `merged`, apart from the markers' labels.
    pub fn apply_with_markers(
        &self,
        root: &Path,
        commit: CommitId,
        [from, merged]: [TreeId; 2],
    ) -> Result<()> {
        let files = FileSnapshot::new(root, from, merged, &self.changes(from, merged)?);
        self.lock_index(root, &MERGE_LOCKS, Some(Work::Checkout(files)))?.finish(|index| {
            let git = index.git("cherry-pick")?.args(["--no-commit", &commit.to_string()]);
            git.run_accepting(|code| matches!(code, Some(0 | 1))).map(drop)
        })
    }

    /// Cleans up after [`Self::apply_with_markers`]. With `resolved`, rerere records the result.
    pub fn end_conflict(&self, root: &Path, resolved: bool) -> Result<()> {
        let locks = [&MERGE_LOCKS[..], &PACKED_REFS].concat();
        let marker = self.mark_work(&self.git_dir_of(root)?, &locks, None)?;
        marker
            .share_with(self.git_in(root, "rerere").args((!resolved).then_some("clear")))?
            .output()?;
        marker.share_with(self.git_in(root, "cherry-pick").arg("--quit"))?.output().map(drop)
    }
}

fn refresh(index: &IndexLock) -> Result<()> {
    index.git("update-index")?.args(["-q", "--refresh"]).output().map(drop)
}

fn overwrite_error(what: &str, root: &Path, paths: BTreeSet<PathBuf>, fix: &str) -> Error {
    let message =
        format!("{what} in {} would be overwritten: {}", root.display(), list_paths(&paths));
    Error::new(Code::DirtyWorktree, message, format!("{fix}, then run the command again"))
}
