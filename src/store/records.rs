//! What drafts, epics, shared plans and runs remember. It tells of the world outside the plan, so
//! undo leaves it alone. Records are JSON, so a new field needs a default.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Store, to_json};
use crate::error::Result;

/// Whose record it is. Each shelf holds one type.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Shelf {
    Drafts,
    Epics,
    Claims,
    Landings,
    Runs,
    Stops,
    /// How far the copy of the plans goes.
    Copy,
}

impl Store {
    pub fn record<T: DeserializeOwned>(&self, shelf: Shelf, key: &str) -> Result<Option<T>> {
        let sql = "SELECT record FROM records WHERE shelf = ? AND key = ?";
        Ok(self.query(sql, (shelf.to_string(), key), |c| c.json())?.pop())
    }

    /// The whole shelf, in the order of its keys.
    pub fn records<T: DeserializeOwned>(&self, shelf: Shelf) -> Result<Vec<T>> {
        let sql = "SELECT record FROM records WHERE shelf = ? ORDER BY key";
        self.query(sql, [shelf.to_string()], |c| c.json())
    }

    pub fn set_record(&self, shelf: Shelf, key: &str, record: &impl Serialize) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO records VALUES (?, ?, ?)";
        self.execute(sql, (shelf.to_string(), key, to_json(record)?))
    }
}
