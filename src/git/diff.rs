//! What differs between two trees.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use git2::Oid;

use super::command::Git;

use super::tree::{Entry, SUBMODULE};
use super::{Commit, Repo, TreeId};
use crate::error::Result;
use crate::model::Span;
use crate::sys::os_str;

/// A file that differs. A rename is a deletion and an addition.
#[derive(Debug)]
pub(crate) struct FileChange {
    pub path: PathBuf,
    pub(super) old: Option<Entry>,
    pub(super) new: Option<Entry>,
}

impl FileChange {
    pub fn is_addition(&self) -> bool {
        self.old.is_none()
    }

    pub fn moves_a_submodule(&self) -> bool {
        [self.old, self.new].iter().all(|side| side.is_some_and(|entry| entry.mode == SUBMODULE))
    }

    /// Whether the file under `root` is, byte for byte, the new version.
    pub(super) fn is_written_in(&self, root: &Path) -> bool {
        self.new.is_some_and(|new| has_content(&root.join(&self.path), new))
    }
}

fn has_content(file: &Path, entry: Entry) -> bool {
    let hash = || Oid::hash_file_ext(git2::ObjectType::Blob, file, entry.id.object_format());
    file.is_file() && hash().is_ok_and(|id| id == entry.id)
}

/// Equal for two commits that make the same edits with the same context lines. Never stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PatchId(u64);

impl Repo {
    /// The files that differ, found without opening any folder that does not.
    pub fn changes(&self, old: TreeId, new: TreeId) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        self.collect_changes(Path::new(""), [Some(old.0), Some(new.0)], &mut changes)?;
        Ok(changes)
    }

    pub fn changed_paths(&self, old: TreeId, new: TreeId) -> Result<Vec<PathBuf>> {
        Ok(self.changes(old, new)?.into_iter().map(|change| change.path).collect())
    }

    /// The files that `commit` changed.
    pub fn paths_of(&self, commit: &Commit) -> Result<Vec<PathBuf>> {
        self.changed_paths(self.tree_before(commit)?, commit.tree)
    }

    /// Whether each file that differs between two trees is, byte for byte, as `from` has it.
    ///
    /// This is an estimate, because it ignores the index and filters. But it is much faster than
    /// git, which reads the whole index.
    pub fn looks_unedited(&self, root: &Path, from: TreeId, to: TreeId) -> Result<bool> {
        const MAX_FILES: usize = 1000;
        const MAX_SIZE: u64 = 1 << 20;
        let changes = self.changes(from, to)?;
        let is_unedited = |change: &FileChange| {
            let path = root.join(&change.path);
            match (change.old, path.symlink_metadata()) {
                (None, Err(cause)) => cause.kind() == std::io::ErrorKind::NotFound,
                (Some(old), Ok(meta)) if meta.is_file() && meta.len() <= MAX_SIZE => {
                    has_content(&path, old)
                }
                _ => false,
            }
        };
        Ok(changes.len() <= MAX_FILES && changes.iter().all(is_unedited))
    }

    /// The files that git detects as renamed, each with its old and its new path.
    pub fn renames(&self, old: TreeId, new: TreeId) -> Result<Vec<(PathBuf, PathBuf)>> {
        let git =
            self.git("diff-tree").args(["-r", "-z", "-M", "--name-status", "--diff-filter=R"]);
        let fields = git.args([old.to_string(), new.to_string()]).paths()?;
        Ok(fields.chunks_exact(3).map(|entry| (entry[1].clone(), entry[2].clone())).collect())
    }

    fn collect_changes(
        &self,
        folder: &Path,
        trees: [Option<Oid>; 2],
        out: &mut Vec<FileChange>,
    ) -> Result<()> {
        if trees[0] == trees[1] {
            return Ok(());
        }
        for (name, sides) in self.differing(trees)? {
            let path = folder.join(os_str(&name));
            let folders =
                sides.map(|side| side.filter(|entry| entry.is_folder()).map(|entry| entry.id));
            self.collect_changes(&path, folders, out)?;
            let [old, new] = sides.map(|side| side.filter(|entry| !entry.is_folder()));
            if old != new {
                out.push(FileChange { path, old, new });
            }
        }
        Ok(())
    }

    /// The patch id of `commit`; `None` for a merge, or a commit that changes nothing.
    ///
    /// Unlike in `git patch-id`, white space counts, because a match may cause a commit to be
    /// dropped.
    pub fn patch_id(&self, commit: &Commit) -> Result<Option<PatchId>> {
        self.hash_patch(commit, 3)
    }

    /// The patch id without context lines, for commits known to be versions of the same commit.
    pub fn patch_id_without_context(&self, commit: &Commit) -> Result<Option<PatchId>> {
        self.hash_patch(commit, 0)
    }

    fn hash_patch(&self, commit: &Commit, context: u32) -> Result<Option<PatchId>> {
        if commit.is_merge() {
            return Ok(None);
        }
        let changes = self.changes(self.tree_before(commit)?, commit.tree)?;
        let mut options = git2::DiffOptions::new();
        options.context_lines(context);
        let mut hasher = DefaultHasher::new();
        for change in &changes {
            let sides = [change.old, change.new];
            (&change.path, sides.map(|side| side.map(|entry| entry.mode))).hash(&mut hasher);
            // An offline partial clone may lack a blob. That can lose a match, but never adds one.
            let texts = change.old.zip(change.new).and_then(|(old, new)| {
                let text = |entry: Entry| self.text_blob(entry.id).ok().flatten();
                (old.is_file() && new.is_file()).then(|| Some((text(old)?, text(new)?)))?
            });
            let Some((old, new)) = texts else {
                sides.hash(&mut hasher);
                continue;
            };
            // From blobs, libgit2 would open the index to look for attributes.
            let (old, new) = (old.content(), new.content());
            let patch = git2::Patch::from_buffers(old, None, new, None, Some(&mut options))?;
            for hunk in 0..patch.num_hunks() {
                for line in 0..patch.num_lines_in_hunk(hunk)? {
                    let line = patch.line_in_hunk(hunk, line)?;
                    (line.origin(), line.content()).hash(&mut hasher);
                }
            }
        }
        Ok((!changes.is_empty()).then(|| PatchId(hasher.finish())))
    }

    fn git_diff(&self, span: Span, options: &[&str]) -> Git {
        self.git("diff").args(options).args([&span.base.to_string(), &span.tip.to_string(), "--"])
    }

    /// `git diff` over `span`, as text.
    pub fn diff_text(&self, span: Span, options: &[&str]) -> Result<String> {
        let git = self.git_diff(span, &[&["--no-color", "--no-ext-diff"], options].concat());
        Ok(String::from_utf8_lossy(&git.run()?).into_owned())
    }

    /// `git diff` over `span` on our own standard output, with the user's pager and diff tools.
    pub fn show_diff(&self, span: Span, options: &[&str]) -> Result<()> {
        let mut git = self.git_diff(span, options);
        git.command.stdin(Stdio::inherit()).stdout(Stdio::inherit());
        // Quitting the pager or closing the pipe ends git with a signal, which is not a failure.
        git.run_accepting(|code| !matches!(code, Some(1..=128))).map(drop)
    }
}
