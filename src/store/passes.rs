//! Which acceptance checks have passed on which trees.

use serde::Serialize;

use super::{Store, to_json};
use crate::error::Result;
use crate::model::Time;

/// How many passes are remembered.
const MAX_PASSES: u32 = 10_000;

impl Store {
    pub fn has_passed(&self, tree: &str, check: &impl Serialize) -> Result<bool> {
        let sql = "SELECT 1 FROM passes WHERE tree = ? AND check_json = ?";
        Ok(!self.query(sql, (tree, to_json(check)?), |_| Ok(()))?.is_empty())
    }

    /// Records a pass, or deletes the record if the check now fails.
    pub fn set_passed(&self, tree: &str, check: &impl Serialize, passed: bool) -> Result<()> {
        let check = to_json(check)?;
        if !passed {
            return self
                .execute("DELETE FROM passes WHERE tree = ? AND check_json = ?", (tree, check));
        }
        let now = Time::now().to_string();
        self.execute("INSERT OR REPLACE INTO passes VALUES (?, ?, ?)", (tree, check, now))?;
        let oldest = "SELECT at FROM passes ORDER BY at DESC LIMIT 1 OFFSET ?";
        self.execute(&format!("DELETE FROM passes WHERE at < ({oldest})"), [MAX_PASSES])
    }
}
