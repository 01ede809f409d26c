//! Reading and moving refs, however the repository stores them. No other module does either.

mod files;
mod logs;
mod reftable;
mod storage;

use serde::{Deserialize, Serialize};

pub(super) use reftable::Reftable;
use storage::Storage;

use super::Repo;
use super::command::text;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::model::{Branch, CommitId};

const HEADS: &str = "refs/heads/";
const REMOTES: &str = "refs/remotes/";

/// What a worktree has checked out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Head {
    /// A branch, which may have no commit yet.
    Branch(Branch),
    Detached(CommitId),
}

impl Head {
    /// `None` if the ref is not a valid [`Branch`]. No ticket has it, so only its commit matters.
    fn on(name: &[u8]) -> Option<Self> {
        str::from_utf8(name).ok()?.strip_prefix(HEADS)?.parse().ok().map(Self::Branch)
    }

    pub fn branch(&self) -> Option<&Branch> {
        match self {
            Self::Branch(branch) => Some(branch),
            Self::Detached(_) => None,
        }
    }
}

/// A branch going from one commit to another. `None` is a branch that does not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RefMove {
    pub branch: Branch,
    pub old: Option<CommitId>,
    pub new: Option<CommitId>,
}

impl RefMove {
    pub fn reversed(&self) -> Self {
        Self { branch: self.branch.clone(), old: self.new, new: self.old }
    }

    /// The error for a branch that is no longer at `old`.
    pub fn moved_error(&self) -> Error {
        Error::new(
            Code::RefMoved,
            format!("the branch {} was changed by something else meanwhile", self.branch),
            hint!("nothing was changed; check {}, then run the command again", Command::Status),
        )
    }
}

/// The same for as long as no ref, reflog or remote's name changes.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RefsStamp {
    table_lists: [String; 2],
    remotes: Vec<String>,
}

impl Repo {
    fn refs(&self) -> &dyn Storage {
        match &self.reftable {
            Some(reftable) => reftable,
            None => &self.raw,
        }
    }

    /// Only reftables have one. It starts no process, while reading a ref from them does.
    pub fn refs_stamp(&self) -> Result<Option<RefsStamp>> {
        let Some(reftable) = &self.reftable else { return Ok(None) };
        Ok(Some(RefsStamp { table_lists: reftable.table_lists(), remotes: self.remote_names()? }))
    }

    /// This needs no settings, so it starts no process.
    fn remote_names(&self) -> Result<Vec<String>> {
        let names = self.raw.remotes()?;
        Ok(names.iter_bytes().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    pub fn head(&self) -> Result<Head> {
        self.refs().read_head()
    }

    /// The commit that `head` points to; `None` before a branch's first commit.
    pub fn head_commit(&self, head: &Head) -> Result<Option<CommitId>> {
        match head {
            Head::Branch(branch) => self.tip(branch),
            Head::Detached(id) => Ok(Some(*id)),
        }
    }

    /// Points HEAD elsewhere without changing the index or the files.
    pub(super) fn set_head(&self, head: &Head) -> Result<()> {
        let refs = self.refs();
        let name = |head: &Head| match head {
            Head::Branch(branch) => branch.to_string(),
            Head::Detached(id) => id.to_string(),
        };
        // `git switch -` finds the previous branch by these words.
        let log = format!("checkout: moving from {} to {}", name(&refs.read_head()?), name(head));
        refs.write_head(head, &log)
    }

    pub fn tip(&self, branch: &Branch) -> Result<Option<CommitId>> {
        self.refs().read(&branch.full())
    }

    /// Where `branch` was on `remote` at the last fetch or push.
    pub fn remote_tip(&self, remote: &str, branch: &Branch) -> Result<Option<CommitId>> {
        self.refs().read(&format!("{REMOTES}{remote}/{branch}"))
    }

    /// Where `branch` was on each remote.
    pub fn remote_tips(&self, branch: &Branch) -> Result<Vec<CommitId>> {
        let mut tips = Vec::new();
        for remote in self.remote_names()? {
            tips.extend(self.remote_tip(&remote, branch)?);
        }
        Ok(tips)
    }

    /// The remote's default branch, if it has been recorded and is still there.
    pub fn remote_head(&self, remote: &str) -> Result<Option<Branch>> {
        let folder = format!("{REMOTES}{remote}/");
        let target = self.refs().follow(&format!("{folder}HEAD"))?;
        Ok(target.and_then(|name| name.strip_prefix(&folder)?.parse().ok()))
    }

    /// The names of the refs in `folder`, without it.
    pub fn ref_names(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.refs().names(folder)?;
        Ok(names.iter().filter_map(|name| name.strip_prefix(folder)).map(str::to_owned).collect())
    }

    pub fn branches(&self) -> Result<Vec<Branch>> {
        Ok(self.ref_names(HEADS)?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The names of the branches that remotes are known to have.
    pub fn remote_branches(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for remote in self.config()?.remotes() {
            names.extend(self.ref_names(&format!("{REMOTES}{remote}/"))?);
        }
        Ok(names)
    }

    /// Moves a branch, but only from where `step` expects it to be.
    pub fn move_ref(&self, step: &RefMove, log: &str) -> Result<()> {
        if !self.refs().swap(step, log)? {
            return Err(step.moved_error());
        }
        crate::fault::point("ref_moved");
        Ok(())
    }

    /// Whether [`Self::move_refs_together`] is quicker than moving each.
    pub fn can_move_refs_together(&self) -> bool {
        self.reftable.is_some()
    }

    /// Moves all of the branches or none, and returns whether it did. [`Self::move_ref`] can say why not.
    pub fn move_refs_together(&self, steps: &[&RefMove], log: &str) -> bool {
        let moved = self.reftable.as_ref().is_some_and(|it| it.swap_all(steps, log));
        if moved {
            crate::fault::point("ref_moved");
        }
        moved
    }

    pub fn private_ref(&self, name: &str) -> Result<Option<CommitId>> {
        self.refs().read(name)
    }

    /// Sets or deletes a ref of our own, outside `refs/heads`.
    pub fn set_private_ref(&self, name: &str, target: Option<CommitId>) -> Result<()> {
        self.refs().overwrite(name, target, "stack")
    }

    /// The commit that a user's revision names.
    pub fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let peeled = format!("{revision}^{{commit}}");
        let mut git =
            self.git("rev-parse").args(["--verify", "--quiet", "--end-of-options", &peeled]);
        Ok(text(&git.output()?.stdout).parse().ok())
    }
}
