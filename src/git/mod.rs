//! All use of git. git2 reads history, writes objects and moves refs; the git executable does
//! whatever involves the index, the work tree, settings, hard merges or the network.

mod answer;
mod blame;
mod checkout;
mod command;
mod commit;
mod commit_hooks;
mod config;
mod config_write;
mod diff;
mod editor;
mod git_dirs;
mod graph;
mod hidden_env;
mod history;
mod hooks;
mod index_copy;
mod lines;
mod linked_worktree;
mod locks;
mod merge;
pub(crate) mod message;
mod objects;
mod open;
mod refs;
mod remote;
mod repair;
pub(crate) mod share;
mod status;
mod switch;
mod temp_index;
mod tree;
mod trunk;
mod worktree;

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};

use answer::Answer;
pub(crate) use command::input_file;
pub(crate) use commit::{Commit, Ident, NewCommit};
pub(crate) use commit_hooks::CommitHooks;
pub(crate) use config::Config;
pub(crate) use config::SyncMethod;
pub(crate) use diff::FileChange;
pub(crate) use diff::PatchId;
pub(crate) use lines::{Hunk, hunks, split_lines};
pub(crate) use merge::TreeMerge;
pub(crate) use refs::{Head, RefMove, RefsStamp};
pub(crate) use remote::{Push, PushReport, PushResult};
pub(crate) use temp_index::TempIndex;
pub(crate) use tree::TreeId;
pub(crate) use worktree::{Worktree, head_moved, require_not_checked_out};

use crate::error::{Code, Error, IoContext, Result};
use crate::hint::{Command, hint};
use crate::model::{CommitId, text};

/// One repository, seen from one of its worktrees.
pub(crate) struct Repo {
    raw: git2::Repository,
    /// Set if the refs are in reftables, which `raw` cannot read.
    reftable: Option<refs::Reftable>,
    /// Set in a linked worktree of a shallow clone, where libgit2 does not see that it is shallow.
    shallow: Option<git2::Repository>,
    walker: OnceCell<git2::Repository>,
    parents: RefCell<graph::Graph>,
    trees: RefCell<tree::TreeCache>,
    attribute_reader: RefCell<Option<merge::AttributeReader>>,
    config: Answer<Config>,
    /// Receives the output of git's hooks, instead of standard error.
    hook_output: RefCell<Option<std::fs::File>>,
    author: Answer<Ident>,
    committer: Answer<Ident>,
    /// The git folders whose `index.lock` is held for a checkout that has not begun.
    reserved_indexes: RefCell<Vec<(PathBuf, locks::Marker)>>,
    /// Variables to keep from agents and checks, beside those of `stack.hideEnv`.
    pub also_hidden: Cell<&'static [&'static str]>,
    /// Whether to put a failed git hook's output in the error, for callers that cannot see stderr.
    pub captures_hook_output: bool,
}

impl Repo {
    /// The folder that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        self.raw.commondir()
    }

    /// The repository to read commits and their parents from.
    fn graph(&self) -> &git2::Repository {
        self.shallow.as_ref().unwrap_or(&self.raw)
    }

    /// The root of this work tree; `None` in a bare repository.
    pub fn root(&self) -> Option<&Path> {
        self.raw.workdir().map(trimmed)
    }

    /// Where programs are run: the work tree's root, if there is one.
    pub fn command_dir(&self) -> &Path {
        self.root().unwrap_or(self.raw.path())
    }

    /// `path`, as the user typed it, relative to the work tree's root if it lies inside.
    pub fn relative(&self, path: &Path) -> Result<Option<PathBuf>> {
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let whole = folder.canonicalize().at(path)?.join(path.file_name().unwrap_or_default());
        Ok(self.root().and_then(|root| whole.strip_prefix(root).ok()).map(Path::to_owned))
    }
}

/// `path` without the slash that libgit2 ends folders with.
fn trimmed(path: &Path) -> &Path {
    path.components().as_path()
}

fn oid(id: CommitId) -> Result<git2::Oid> {
    Ok(git2::Oid::from_bytes(id.as_bytes())?)
}

fn commit_id(oid: git2::Oid) -> CommitId {
    CommitId::from_bytes(oid.as_bytes())
}

/// Turns "not found" into `None`.
fn found<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(cause) if cause.code() == git2::ErrorCode::NotFound => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}

impl From<git2::Error> for Error {
    fn from(cause: git2::Error) -> Self {
        let hint = match cause.code() {
            git2::ErrorCode::Locked => {
                "wait for the other git process; if there is none, delete that lock file"
            }
            _ => "check the repository with `git fsck`, and its permissions and free disk space",
        };
        Self::new(Code::Git, cause.message().trim_end_matches([':', ' ']), hint)
    }
}

/// The paths in `folder`; none if it cannot be read.
fn dir_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// `paths` as a list in a sentence.
pub(crate) fn list_paths<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    text::list(paths.into_iter().map(|path| path.display()))
}

/// The error for a change that would leave a ref on a commit with missing objects.
pub(crate) fn missing_objects(what: impl std::fmt::Display) -> Error {
    Error::new(
        Code::NeedsDoctor,
        format!("the repository lacks objects of {what}, so no branch was moved"),
        hint!("{} says what can be repaired", Command::Doctor),
    )
}
