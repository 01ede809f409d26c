//! Which of the team's hooks the user has trusted.

use std::collections::HashMap;

use super::Store;
use crate::error::Result;

impl Store {
    /// The digest that each hook had when it was trusted, by the hook's name.
    pub fn trusted_hooks(&self) -> Result<HashMap<String, String>> {
        let sql = "SELECT name, digest FROM trusted_hooks";
        Ok(self.query(sql, [], |c| Ok((c.plain()?, c.plain()?)))?.into_iter().collect())
    }

    pub fn set_trusted_hooks(&self, digests: &[(String, String)]) -> Result<()> {
        self.atomically(|| {
            self.execute("DELETE FROM trusted_hooks", [])?;
            let sql = "INSERT OR REPLACE INTO trusted_hooks VALUES (?, ?)";
            digests.iter().try_for_each(|(name, digest)| self.execute(sql, (name, digest)))
        })
    }
}
