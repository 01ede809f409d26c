//! Which commit wrote a line.

use super::Repo;
use crate::error::Result;
use crate::model::CommitId;

impl Repo {
    /// The commit that last changed `line` of `path`, as of `tip`, unless that is in `hidden`'s history.
    /// `None` too if there is no such line.
    pub fn blame_line(
        &self,
        hidden: &[CommitId],
        tip: CommitId,
        path: &str,
        line: u32,
    ) -> Result<Option<CommitId>> {
        let git = self.git("blame").args(["--porcelain", &format!("-L{line},{line}")]);
        let git =
            git.args(hidden.iter().map(|id| format!("^{id}"))).args([&tip.to_string(), "--", path]);
        let Ok(output) = git.run() else { return Ok(None) };
        let output = String::from_utf8_lossy(&output);
        let id = output.split(' ').next().and_then(|id| id.parse().ok());
        Ok(id.filter(|_| !output.lines().any(|line| line == "boundary")))
    }
}
