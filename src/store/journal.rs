//! The undo history, and the journal of work in progress. `txn` defines the entries.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Store, to_json};
use crate::error::Result;
use crate::model::{Slug, Time};

/// An operation's number, counted up from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OperationId(u32);

impl std::fmt::Display for OperationId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum OperationState {
    Done,
    Undone,
    /// It can be neither undone nor redone, but its commits are still pinned.
    Discarded,
}

/// One line of the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Operation {
    pub id: OperationId,
    pub at: Time,
    pub plan: Slug,
    pub summary: String,
    pub state: OperationState,
}

/// The kinds of work in progress. There is at most one of each.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Slot {
    /// The change that is being applied.
    Intent,
    /// The rewrite that is paused at a conflict.
    Paused,
}

impl Store {
    pub fn slot<T: DeserializeOwned>(&self, slot: Slot) -> Result<Option<T>> {
        let sql = "SELECT entry FROM journal WHERE slot = ?";
        Ok(self.query(sql, [<&str>::from(slot)], |c| c.json())?.pop())
    }

    pub fn set_slot(&self, slot: Slot, entry: &impl Serialize) -> Result<()> {
        let (sql, entry) = ("INSERT OR REPLACE INTO journal VALUES (?, ?)", to_json(entry)?);
        self.without_fsync(entry.len(), || self.execute(sql, (<&str>::from(slot), &entry)))
    }

    pub fn clear_slot(&self, slot: Slot) -> Result<()> {
        self.execute("DELETE FROM journal WHERE slot = ?", [<&str>::from(slot)])
    }

    pub fn next_operation_id(&self) -> Result<OperationId> {
        let last = self.query("SELECT coalesce(max(id), 0) FROM operations", [], |c| c.plain())?;
        Ok(OperationId(last.first().map_or(1, |last: &u32| last + 1)))
    }

    /// The history, newest first.
    pub fn operations(&self) -> Result<Vec<Operation>> {
        let sql = "SELECT id, at, plan, summary, state FROM operations ORDER BY id DESC";
        self.query(sql, [], |c| {
            Ok(Operation {
                id: OperationId(c.plain()?),
                at: c.parsed()?,
                plan: c.parsed()?,
                summary: c.plain()?,
                state: c.parsed()?,
            })
        })
    }

    pub fn change_of<T: DeserializeOwned>(&self, id: OperationId) -> Result<Option<T>> {
        Ok(self.query("SELECT change FROM operations WHERE id = ?", [id.0], |c| c.json())?.pop())
    }

    pub fn set_change_of(&self, id: OperationId, change: &impl Serialize) -> Result<()> {
        self.execute("UPDATE operations SET change = ? WHERE id = ?", (to_json(change)?, id.0))
    }

    /// Adds to the history. What was undone before a new operation can no longer be redone.
    pub fn add_operation(&self, operation: &Operation, change: &impl Serialize) -> Result<()> {
        let Operation { id, at, plan, summary, state } = operation;
        if *state == OperationState::Done {
            self.execute("UPDATE operations SET state = 'discarded' WHERE state = 'undone'", [])?;
        }
        let values = (id.0, at.to_string(), &**plan, summary, state.to_string(), to_json(change)?);
        self.execute("INSERT INTO operations VALUES (?, ?, ?, ?, ?, ?)", values)
    }

    pub fn set_operation_state(&self, id: OperationId, state: OperationState) -> Result<()> {
        self.execute("UPDATE operations SET state = ? WHERE id = ?", (state.to_string(), id.0))
    }

    /// Deletes all but the last `keep` operations, and returns the deleted ids.
    pub fn trim_operations(&self, newest: OperationId, keep: u32) -> Result<Vec<OperationId>> {
        let sql = "DELETE FROM operations WHERE id <= ? RETURNING id";
        self.query(sql, [newest.0.saturating_sub(keep)], |c| c.plain().map(OperationId))
    }
}
