//! Changing the repository's git settings.

use super::Repo;
use crate::error::Result;
use crate::model::Branch;

impl Repo {
    pub fn set_config(&self, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        let _marker = self.mark_locks(&["config.lock"])?;
        self.git("config").args(["--local", "--", key]).arg(value).run().map(drop)
    }

    /// Drops a deleted branch's upstream, so that a later branch of its name does not inherit it.
    pub fn remove_branch_config(&self, branch: &Branch) -> Result<()> {
        let section = format!("branch.{branch}");
        let _marker = self.mark_locks(&["config.lock"])?;
        self.git("config").args(["--local", "--remove-section", &section]).output().map(drop)
    }
}
