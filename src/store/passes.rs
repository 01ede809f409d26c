//! Which acceptance checks have passed on which trees.

use super::{Store, to_json};
use crate::error::Result;
use crate::model::{Check, Time};

/// How many passes are remembered.
const KEPT: u32 = 10_000;

impl Store {
    pub fn has_passed(&self, tree: &str, check: &Check) -> Result<bool> {
        let sql = "SELECT 1 FROM passes WHERE tree = ? AND check_json = ?";
        Ok(!self.query(sql, (tree, to_json(check)?), |_| Ok(()))?.is_empty())
    }

    /// Remembers a pass, or forgets one that no longer holds.
    pub fn set_passed(&self, tree: &str, check: &Check, passed: bool) -> Result<()> {
        let check = to_json(check)?;
        if !passed {
            return self
                .execute("DELETE FROM passes WHERE tree = ? AND check_json = ?", (tree, check))
                .map(drop);
        }
        self.execute(
            "INSERT OR REPLACE INTO passes VALUES (?, ?, ?)",
            (tree, check, Time::now().to_string()),
        )?;
        self.execute("DELETE FROM passes WHERE at < (SELECT at FROM passes ORDER BY at DESC LIMIT 1 OFFSET ?)", [KEPT])
            .map(drop)
    }
}
