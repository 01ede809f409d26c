//! Finding the repository and the work tree that git would use.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;

use super::refs::Reftable;
use super::{Answer, Repo};
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};

impl Repo {
    /// Opens the repository that git would use in `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        configure_libgit2();
        let opened = match std::env::var_os("GIT_DIR") {
            Some(git_dir) => open_git_dir(folder, &folder.join(git_dir)),
            None => search_from(folder),
        };
        let repo = Self::from_raw(opened.map_err(|cause| match cause.code() {
            git2::ErrorCode::NotFound => Error::new(
                Code::NotARepository,
                format!("{} is not in a git repository", folder.display()),
                hint!(
                    "go to one, or name one with `-C DIR`; if a run's worktree was here, run {} in your own checkout",
                    Command::Doctor.flag(Flag::Fix)
                ),
            ),
            _ => Error::new(
                Code::UnsupportedRepository,
                format!("cannot open this repository: {}", cause.message()),
                "check that `git status` works here; if it does, work in a clone made with git's defaults",
            ),
        })?)?;
        repo.with_shallow_graph()
    }

    pub(super) fn with_shallow_graph(mut self) -> Result<Self> {
        if self.raw.is_worktree() && self.common_dir().join("shallow").exists() {
            self.shallow = Some(git2::Repository::open(self.common_dir())?);
        }
        Ok(self)
    }

    /// Opens another worktree of this repository, to read or move its HEAD.
    pub(super) fn open(git_dir: &Path) -> Result<Self> {
        Self::from_raw(git2::Repository::open(git_dir)?)
    }

    fn from_raw(raw: git2::Repository) -> Result<Self> {
        Ok(Self {
            reftable: Reftable::of(&raw)?,
            raw,
            shallow: None,
            walker: OnceCell::new(),
            parents: RefCell::default(),
            trees: RefCell::default(),
            attribute_reader: RefCell::default(),
            config: Answer::new(),
            hook_output: RefCell::new(None),
            author: Answer::new(),
            committer: Answer::new(),
            reserved_indexes: RefCell::default(),
            also_hidden: Cell::new(&[]),
            captures_hook_output: false,
        })
    }
}

fn search_from(folder: &Path) -> Result<git2::Repository, git2::Error> {
    let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let flags = git2::RepositoryOpenFlags::CROSS_FS;
    let raw = git2::Repository::open_ext(folder, flags, std::env::split_paths(&ceilings))?;
    // libgit2 uses the path where a linked worktree was created, even after `mv`.
    if raw.is_worktree()
        && !folder.starts_with(raw.path())
        && raw.workdir().is_some_and(|recorded| !folder.starts_with(recorded))
        && let Some(root) = folder.ancestors().find(|above| above.join(".git").is_file())
    {
        raw.set_workdir(root, false)?;
    }
    Ok(raw)
}

/// git's hooks get `GIT_DIR`. The work tree is then `GIT_WORK_TREE`, else the one that we are in,
/// else what the repository itself says.
fn open_git_dir(folder: &Path, git_dir: &Path) -> Result<git2::Repository, git2::Error> {
    let named = git2::Repository::open(git_dir)?;
    if let Some(root) = std::env::var_os("GIT_WORK_TREE") {
        named.set_workdir(&folder.join(root), false)?;
        return Ok(named);
    }
    Ok(search_from(folder).ok().filter(|around| around.path() == named.path()).unwrap_or(named))
}

fn configure_libgit2() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        // Like git, do not verify the hash of each object that is read.
        git2::opts::strict_hash_verification(false);
        #[expect(unsafe_code, reason = "git2 has no safe way to set these")]
        // SAFETY: this changes libgit2 globals, once, before this crate opens any repository.
        unsafe {
            let _ = git2::opts::set_extensions(&["partialclone", "refstorage"]);
            // `TreeCache` has those.
            let _ = git2::opts::set_cache_object_limit(git2::ObjectType::Tree, 0);
            let _ = git2::opts::set_cache_max_size(16 << 20);
        }
    });
}
