//! Makes a new checkout ready for a worker.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use super::limits::Limits;
use super::log::tail;
use crate::engine::Workspace;
use crate::engine::scratch::Scratch;
use crate::error::{Code, Error, IoContext, Result};
use crate::formats::scope::Scope;
use crate::git::{Repo, TempIndex, TreeId, list_paths};
use crate::model::{CommitId, Ticket};
use crate::sys;

/// Copies the files of `stack.worktreeCopy` from the user's work tree, then runs `stack.worktreeSetup`.
pub(super) fn prepare(ws: &Workspace, root: &Path, limits: &Limits) -> Result<()> {
    let config = ws.repo.config()?;
    let globs = config.all("stack.worktreeCopy");
    if let Some(own) = ws.repo.root().filter(|_| !globs.is_empty()) {
        for path in ws.repo.untracked_matching(own, &globs)? {
            let (from, to) = (own.join(&path), root.join(&path));
            // A link on the ticket's branch could lead out of the worktree.
            let is_linked = path.ancestors().any(|it| root.join(it).is_symlink());
            if from.is_file() && !to.exists() && !is_linked {
                to.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::copy(&from, &to))
                    .at(&to)?;
            }
        }
    }
    let Some(line) = config.get("stack.worktreeSetup") else { return Ok(()) };
    let mut command = sys::shell(line);
    ws.repo.prepare_untrusted_command(&mut command, root)?;
    command.stdin(Stdio::null()).env("STACK_WORK_TREE", ws.repo.command_dir());
    let finished = sys::run_with_watchdog(command, None, limits.time, |_| {}).at("sh")?;
    finished.ending.failure().map_or(Ok(()), |why| {
        let last =
            tail(&finished.output).lines().last().map(|it| format!(": {it}")).unwrap_or_default();
        let hint = "fix that command with `git config stack.worktreeSetup CMD`";
        Err(Error::new(Code::InvalidConfig, format!("stack.worktreeSetup {why}{last}"), hint))
    })
}

/// `committed` with the changes from `prepared` to `files`. Fails if one of those is the ticket's work
/// and cannot be told from the set-up's.
pub(super) fn without_set_up(
    repo: &Repo,
    ticket: &Ticket,
    [prepared, committed, files]: [TreeId; 3],
) -> Result<TreeId> {
    let (tree, mut shared) = repo.merge_around_conflicts(prepared, committed, files)?;
    let scope = Scope::new(&ticket.write_scope)?;
    shared.retain(|path| scope.allows(path) && repo.tree_has(committed, path).unwrap_or(true));
    if shared.is_empty() {
        return Ok(tree);
    }
    let message = format!(
        "the worker and the worktree's set-up changed the same lines of {}",
        list_paths(&shared)
    );
    let hint = "commit that part yourself, and use a set-up that changes no tracked file, such as `npm ci`";
    Err(Error::new(Code::Waiting, message, hint))
}

/// A prepared, temporary checkout of one commit.
pub(super) struct WorkerCheckout<'a> {
    ws: &'a Workspace,
    scratch: Scratch<'a>,
    committed: TreeId,
    /// That tree with all that the set-up changed.
    pub prepared: TreeId,
}

impl<'a> WorkerCheckout<'a> {
    pub fn new(ws: &'a Workspace, commit: CommitId, limits: &Limits) -> Result<Self> {
        let (scratch, committed) = (Scratch::new(ws, commit)?, ws.repo.tree_of(commit)?);
        prepare(ws, &scratch.root, limits)?;
        let checkout = Self { ws, scratch, committed, prepared: committed };
        Ok(Self { prepared: checkout.files()?, ..checkout })
    }

    pub fn root(&self) -> &Path {
        &self.scratch.root
    }

    /// The workspace as seen from it.
    pub fn open(&self) -> Result<Workspace> {
        if !self
            .ws
            .repo
            .worktree_at(self.root())?
            .is_some_and(|it| self.root().exists() && it.is_intact())
        {
            return Err(Error::new(
                Code::WorkerFailed,
                "the worker deleted its checkout, or its .git",
                "read its log",
            ));
        }
        self.ws.in_worktree(self.root())
    }

    fn files(&self) -> Result<TreeId> {
        let repo = self.open()?.repo;
        let here = repo.worktree()?;
        let index = TempIndex::new(&repo, &here)?;
        index.add_all(&[])?;
        index.write_tree()
    }

    /// The commit's tree with the worker's changes, and without the set-up's.
    pub fn result(&self, ticket: &Ticket) -> Result<TreeId> {
        without_set_up(&self.ws.repo, ticket, [self.prepared, self.committed, self.files()?])
    }
}
