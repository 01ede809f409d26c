//! Reflog queries. Reflogs may be turned off, so an empty result proves nothing.

use super::REMOTES;
use super::storage::LogEntry;
use crate::error::Result;
use crate::git::Repo;
use crate::model::{Branch, CommitId};

impl Repo {
    /// The names that `branch` had before `git branch -m`, which carries the reflog along.
    pub fn former_names(&self, branch: &Branch) -> Result<Vec<Branch>> {
        let log = self.refs().log(&branch.full())?;
        let names = log.iter().filter_map(|entry| {
            let message = str::from_utf8(&entry.message).ok()?;
            message.strip_prefix("Branch: renamed refs/heads/")?.split(' ').next()?.parse().ok()
        });
        Ok(names.collect())
    }

    /// The recent tips of `branch`, except those that a sync or a pull set, which may be a teammate's.
    pub fn former_tips(&self, branch: &Branch) -> Result<Vec<CommitId>> {
        const RECENT: usize = 50;
        let log = self.refs().log(&branch.full())?;
        let is_sync = |message: &[u8]| {
            let commands = ["sync", "redo sync", "pull", "redo pull"];
            commands.iter().any(|it| message.starts_with(format!("stack: {it}").as_bytes()))
        };
        let ours = log.iter().take(RECENT).filter(|entry| !is_sync(&entry.message));
        Ok(ours.map(|entry| entry.to).collect())
    }

    pub fn has_been_at(&self, branch: &Branch, id: CommitId) -> Result<bool> {
        Ok(self.refs().log(&branch.full())?.iter().any(|entry| entry.to == id))
    }

    /// How many moves of HEAD are recorded.
    pub fn head_moves(&self) -> Result<usize> {
        Ok(self.refs().log("HEAD")?.len())
    }

    /// Where HEAD was when it last left `branch`.
    pub fn head_when_last_left(&self, branch: &Branch) -> Result<Option<CommitId>> {
        let words = format!("checkout: moving from {branch} to ");
        let log = self.refs().log("HEAD")?;
        let entry = log.iter().find(|entry| entry.message.starts_with(words.as_bytes()));
        Ok(entry.and_then(|entry| entry.from))
    }

    fn remote_log(&self, remote: &str, branch: &Branch) -> Result<Vec<LogEntry>> {
        self.refs().log(&format!("{REMOTES}{remote}/{branch}"))
    }

    /// The recorded tips of the remote's `branch`, the latest first.
    pub fn former_remote_tips(&self, remote: &str, branch: &Branch) -> Result<Vec<CommitId>> {
        Ok(self.remote_log(remote, branch)?.iter().map(|entry| entry.to).collect())
    }

    /// Whether any recorded update of the remote's `branch` is a push from this clone.
    pub fn was_pushed_from_here(&self, remote: &str, branch: &Branch) -> Result<bool> {
        Ok(self.remote_log(remote, branch)?.iter().any(|entry| entry.message == b"update by push"))
    }

    /// Whether the last recorded update of the remote's `branch` is our push of `id`.
    pub fn is_last_push(&self, remote: &str, branch: &Branch, id: CommitId) -> Result<bool> {
        let log = self.remote_log(remote, branch)?;
        Ok(log.first().is_some_and(|entry| entry.to == id && entry.message == b"update by push"))
    }
}
