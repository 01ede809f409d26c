//! The interface of a ref backend. Names are full, as in `refs/heads/main`.

use super::{Head, RefMove};
use crate::error::Result;
use crate::model::CommitId;

/// One move of a ref.
pub(super) struct LogEntry {
    pub to: CommitId,
    /// `None` where it is not known.
    pub from: Option<CommitId>,
    pub message: Vec<u8>,
}

/// The refs as one worktree sees them.
pub(super) trait Storage {
    fn read_head(&self) -> Result<Head>;

    fn write_head(&self, head: &Head, log: &str) -> Result<()>;

    fn read(&self, name: &str) -> Result<Option<CommitId>>;

    /// The ref that a symbolic one leads to, if that exists.
    fn follow(&self, name: &str) -> Result<Option<String>>;

    /// The refs at any depth in `folder`, which ends in a slash. Names that are not UTF-8 are left out.
    fn names(&self, folder: &str) -> Result<Vec<String>>;

    /// Moves a branch only if it is where `step` expects, and returns whether it was.
    fn swap(&self, step: &RefMove, log: &str) -> Result<bool>;

    /// Sets or deletes a ref, wherever it is.
    fn overwrite(&self, name: &str, target: Option<CommitId>, log: &str) -> Result<()>;

    /// The ref's moves, the latest first.
    fn log(&self, name: &str) -> Result<Vec<LogEntry>>;
}
