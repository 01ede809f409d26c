//! Changing the repository's git settings.

use super::Repo;
use crate::error::Result;
use crate::model::Branch;

impl Repo {
    pub fn set_config(&self, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        let _marker = self.mark_locks(&["config.lock"])?;
        self.git("config").args(["--local", "--", key]).arg(value).run().map(drop)
    }

    /// What `git push --set-upstream` does, which needs a branch's name where we push an id.
    pub fn set_upstream(&self, branch: &Branch, remote: &str, there: &Branch) -> Result<()> {
        let (config, merge) = (self.config()?, there.full());
        let key = |name| format!("branch.{branch}.{name}");
        let mut wanted = vec![("remote", remote), ("merge", &merge)];
        if wanted.iter().all(|&(name, value)| config.get(&key(name)) == Some(value)) {
            return Ok(());
        }
        if matches!(config.get("branch.autoSetupRebase"), Some("always" | "remote")) {
            wanted.push(("rebase", "true"));
        }
        let _marker = self.mark_locks(&["config.lock"])?;
        // Not `git config`: two processes for each branch would take longer than the push.
        let mut file = git2::Config::open(&self.common_dir().join("config"))?;
        wanted
            .iter()
            .try_for_each(|(name, value)| Ok(file.set_multivar(&key(name), ".*", value)?))
    }

    /// Drops a deleted branch's upstream, so that a later branch of its name does not inherit it.
    pub fn remove_branch_config(&self, branch: &Branch) -> Result<()> {
        let section = format!("branch.{branch}");
        let _marker = self.mark_locks(&["config.lock"])?;
        self.git("config").args(["--local", "--remove-section", &section]).output().map(drop)
    }
}
