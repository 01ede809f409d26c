//! Transactions: rows, refs and work trees change together or not at all.
//!
//! Neither libgit2 nor git moves several refs atomically when killed, so a change is written to
//! the journal first, and whoever next takes the lock finishes it.

mod apply;
mod change;
mod check;
mod pins;
mod recover;
mod undo;

use std::fs::File;

pub(crate) use change::{
    Change, CommittedChanges, FileMove, MatchedEdits, Request, Switch, WorktreeMove,
};
pub(crate) use pins::{PAUSE_PIN, broken_pins, orphaned_pins, pin, rescue_pins, set_pin};
pub(crate) use undo::Direction;

use crate::error::Result;
use crate::git::Repo;
use crate::progress::Progress;
use crate::store::Store;

/// Holds the repository-wide lock, which every change needs.
pub(crate) struct Txn<'a> {
    repo: &'a Repo,
    store: &'a Store,
    _lock: Option<File>,
}

impl<'a> Txn<'a> {
    /// Waits for the lock. The caller must [`Txn::recover`] before it changes anything.
    pub fn lock(repo: &'a Repo, store: &'a Store, progress: &dyn Progress) -> Result<Self> {
        if let Some(txn) = Self::try_lock(repo, store)? {
            return Ok(txn);
        }
        progress.begin("Waiting for another stack command");
        let lock = store.lock("lock");
        progress.end();
        Ok(Self { repo, store, _lock: Some(lock?) })
    }

    /// For a dry run where there is no state yet, which must not create any.
    pub fn unlocked(repo: &'a Repo, store: &'a Store) -> Self {
        Self { repo, store, _lock: None }
    }

    /// Takes the lock if it is free.
    pub fn try_lock(repo: &'a Repo, store: &'a Store) -> Result<Option<Self>> {
        // A reader may lack permission to open it. For a writer, `lock` reports that.
        let Ok(lock) = store.lock_file("lock") else { return Ok(None) };
        Ok(store.try_lock_file(lock)?.map(|lock| Self { repo, store, _lock: Some(lock) }))
    }
}
