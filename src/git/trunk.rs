//! Finding the trunk branch.

use super::Repo;
use super::config::invalid;
use crate::error::{Code, Error, Result};
use crate::model::Branch;

impl Repo {
    /// `stack.trunk`, else the remote's HEAD, else `main` or `master`.
    pub fn trunk(&self) -> Result<Branch> {
        let config = self.config()?;
        if let Some(name) = config.get("stack.trunk") {
            return name.parse().map_err(|_| invalid("stack.trunk", name, "a branch name"));
        }
        let remote = config.remote().ok();
        if let Some(branch) = remote.map(|remote| self.remote_head(remote)).transpose()?.flatten() {
            return Ok(branch);
        }
        for name in ["main", "master"] {
            let branch: Branch = name.parse()?;
            let on_remote =
                remote.map(|remote| self.remote_tip(remote, &branch)).transpose()?.flatten();
            if self.tip(&branch)?.or(on_remote).is_some() {
                return Ok(branch);
            }
        }
        if self.branches()?.is_empty() {
            return Err(Error::new(
                Code::NoCommits,
                "this repository has no commits to stack on",
                "make the first one: `git commit --allow-empty -m \"Begin\"`",
            ));
        }
        Err(Error::new(
            Code::NoTrunk,
            "cannot tell which branch is trunk",
            "name it: `git config stack.trunk BRANCH`",
        ))
    }
}
