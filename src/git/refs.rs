//! Reading and moving refs. No other file does either, so another ref storage has one place to go.

use serde::{Deserialize, Serialize};

use super::{Repo, Worktree, commit_id, found, oid};
use crate::error::{Code, Error, Result};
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
    pub fn overtaken(&self) -> Error {
        Error::new(
            Code::RefMoved,
            format!("the branch {} was changed by something else meanwhile", self.branch),
            "nothing was changed; look at `stack status`, then run the command again",
        )
    }
}

pub(super) fn read_head(raw: &git2::Repository) -> Result<Head> {
    let head = raw.find_reference("HEAD")?;
    let name = head.symbolic_target_bytes().and_then(|name| str::from_utf8(name).ok());
    match name.and_then(|name| name.strip_prefix(HEADS)?.parse().ok()) {
        Some(branch) => Ok(Head::Branch(branch)),
        // A branch that we cannot name is no ticket's, and only its commit matters.
        None => Ok(Head::Detached(commit_id(head.peel_to_commit()?.id()))),
    }
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        read_head(&self.raw)
    }

    /// The commit that `head` stands for; `None` before a branch's first commit.
    pub fn head_commit(&self, head: &Head) -> Result<Option<CommitId>> {
        match head {
            Head::Branch(branch) => self.tip(branch),
            Head::Detached(id) => Ok(Some(*id)),
        }
    }

    /// Points a worktree's HEAD elsewhere, touching neither its index nor its files.
    pub fn set_head(&self, worktree: &Worktree, head: &Head) -> Result<()> {
        let other = (self.root() != Some(&worktree.root))
            .then(|| git2::Repository::open(&worktree.git_dir));
        let other = other.transpose()?;
        let raw = other.as_ref().unwrap_or(&self.raw);
        let name = |head: &Head| match head {
            Head::Branch(branch) => branch.to_string(),
            Head::Detached(id) => id.to_string(),
        };
        // `git switch -` finds the previous branch by these words.
        let log = format!("checkout: moving from {} to {}", name(&read_head(raw)?), name(head));
        match head {
            Head::Branch(branch) => raw.reference_symbolic("HEAD", &branch.full(), true, &log)?,
            Head::Detached(id) => raw.reference("HEAD", oid(*id)?, true, &log)?,
        };
        Ok(())
    }

    fn read_ref(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(found(self.raw.refname_to_id(name))?.map(commit_id))
    }

    pub fn tip(&self, branch: &Branch) -> Result<Option<CommitId>> {
        self.read_ref(&branch.full())
    }

    /// Where `branch` was on `remote` at the last fetch or push.
    pub fn remote_tip(&self, remote: &str, branch: &Branch) -> Result<Option<CommitId>> {
        self.read_ref(&format!("{REMOTES}{remote}/{branch}"))
    }

    /// Where `branch` was on each remote. This needs no settings, so it starts no process.
    pub fn remote_tips(&self, branch: &Branch) -> Result<Vec<CommitId>> {
        let mut tips = Vec::new();
        for remote in self.raw.remotes()?.iter_bytes() {
            tips.extend(self.remote_tip(&String::from_utf8_lossy(remote), branch)?);
        }
        Ok(tips)
    }

    /// The remote's default branch, if it has been recorded and is still there.
    pub fn remote_head(&self, remote: &str) -> Result<Option<Branch>> {
        let folder = format!("{REMOTES}{remote}/");
        let head = found(
            self.raw.find_reference(&format!("{folder}HEAD")).and_then(|head| head.resolve()),
        )?;
        Ok(head.and_then(|head| head.name().ok()?.strip_prefix(&folder)?.parse().ok()))
    }

    /// The names of the refs in `folder`, without it.
    pub fn ref_names(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for reference in self.raw.references_glob(&format!("{folder}*"))? {
            names.extend(
                reference?
                    .name()
                    .ok()
                    .and_then(|name| name.strip_prefix(folder))
                    .map(str::to_owned),
            );
        }
        Ok(names)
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
        let name = step.branch.full();
        let moved = match (step.old, step.new) {
            (Some(old), Some(new)) => {
                self.raw.reference_matching(&name, oid(new)?, true, oid(old)?, log).map(drop)
            }
            (None, Some(new)) => self.raw.reference(&name, oid(new)?, false, log).map(drop),
            (old, None) => match found(self.raw.find_reference(&name))? {
                current
                    if current.as_ref().and_then(git2::Reference::target).map(commit_id) != old =>
                {
                    return Err(step.overtaken());
                }
                current => current.map_or(Ok(()), |mut reference| reference.delete()),
            },
        };
        moved.map_err(|cause| match cause.code() {
            git2::ErrorCode::Modified | git2::ErrorCode::Exists => step.overtaken(),
            _ => cause.into(),
        })?;
        crate::fault::point("ref_moved");
        Ok(())
    }

    /// Sets or deletes a ref of our own, outside `refs/heads`.
    pub fn set_private_ref(&self, name: &str, target: Option<CommitId>) -> Result<()> {
        match target {
            Some(id) => drop(self.raw.reference(name, oid(id)?, true, "stack")?),
            None => found(self.raw.find_reference(name))?.map_or(Ok(()), |mut old| old.delete())?,
        }
        Ok(())
    }

    /// The commit that a user's revision names.
    pub fn resolve(&self, revision: &str) -> Result<Option<CommitId>> {
        let peeled = format!("{revision}^{{commit}}");
        let output = self
            .git("rev-parse")
            .args(["--verify", "--quiet", "--end-of-options", &peeled])
            .attempt()?;
        Ok(super::command::text(&output.stdout).parse().ok())
    }

    /// The names that `branch` had before `git branch -m`, which carries the reflog along.
    pub fn former_names(&self, branch: &Branch) -> Result<Vec<Branch>> {
        let log = self.raw.reflog(&branch.full())?;
        let names = log.iter().filter_map(|entry| {
            let message = entry.message().ok()??;
            message.strip_prefix("Branch: renamed refs/heads/")?.split(' ').next()?.parse().ok()
        });
        Ok(names.collect())
    }

    /// Where `branch` has lately been, leaving out what only a sync brought to it.
    pub fn former_tips(&self, branch: &Branch) -> Result<Vec<CommitId>> {
        const RECENT: usize = 50;
        let log = self.raw.reflog(&branch.full())?;
        let is_sync = |message: &[u8]| {
            message.starts_with(b"stack: sync") || message.starts_with(b"stack: redo sync")
        };
        let ours =
            log.iter().take(RECENT).filter(|entry| !entry.message_bytes().is_some_and(is_sync));
        Ok(ours.map(|entry| commit_id(entry.id_new())).collect())
    }

    /// Where HEAD was when it last left `branch`.
    pub fn last_left(&self, branch: &Branch) -> Result<Option<CommitId>> {
        let words = format!("checkout: moving from {branch} to ");
        let log = self.raw.reflog("HEAD")?;
        let entry = log.iter().find(|entry| {
            entry.message_bytes().is_some_and(|message| message.starts_with(words.as_bytes()))
        });
        Ok(entry.map(|entry| commit_id(entry.id_old())))
    }

    /// Where the remote's `branch` has been seen, the latest first.
    pub fn former_remote_tips(&self, remote: &str, branch: &Branch) -> Result<Vec<CommitId>> {
        let log = self.raw.reflog(&format!("{REMOTES}{remote}/{branch}"))?;
        Ok(log.iter().map(|entry| commit_id(entry.id_new())).collect())
    }

    /// Whether the last thing seen of the remote's `branch` is a push of `id` from this clone.
    pub fn pushed_from_here(&self, remote: &str, branch: &Branch, id: CommitId) -> Result<bool> {
        let log = self.raw.reflog(&format!("{REMOTES}{remote}/{branch}"))?;
        Ok(log.get(0).is_some_and(|entry| {
            commit_id(entry.id_new()) == id && entry.message_bytes() == Some(b"update by push")
        }))
    }
}
