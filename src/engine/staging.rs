//! Stages the changes for `commit-phase`, `amend` and `absorb` in a copy of the index. The real index
//! changes only once the commit is certain.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::formats::scope::{Scope, literal_glob};
use crate::git::{CommitHooks, Repo, TempIndex, TreeId, Worktree, head_moved, list_paths};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, PhaseId, Plan};

/// Which changes to take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Take {
    /// What is staged or, if nothing is, everything.
    #[default]
    StagedOrAll,
    All,
    Staged,
    /// What matches these pathspecs, and nothing else that is staged.
    Paths(Vec<OsString>),
    /// What is staged, and the hunks that the user chooses.
    Hunks,
    /// Everything but the changes from HEAD to this tree.
    AllBut(TreeId),
    Nothing,
}

/// How often to stage again because another process wrote the index meanwhile.
const RETRIES: u32 = 4;

pub(crate) struct StagedChanges<'a> {
    /// HEAD's tree.
    pub base: TreeId,
    /// That tree with the changes.
    pub tree: TreeId,
    /// Whether they were staged by us, not by the user.
    pub staged_by_us: bool,
    /// Files that the user expects to stay uncommitted, or is told about elsewhere.
    pub left_on_purpose: Vec<PathBuf>,
    /// Whether the work tree may have changes that `tree` lacks.
    is_partial: bool,
    stage: TempIndex<'a>,
    /// The index after the commit, if the user has staged more than is committed.
    remainder: Option<TempIndex<'a>>,
}

/// Stages changes to `tip`, from one consistent state of HEAD, the index and the work tree.
pub(crate) fn stage_changes<'a>(
    ws: &'a Workspace,
    worktree: &'a Worktree,
    tip: CommitId,
    take: &Take,
) -> Result<StagedChanges<'a>> {
    let mut retries = 0..RETRIES;
    loop {
        // Without the lock, another command may have moved the branch and not yet the index.
        let lock = ws.lock()?;
        if ws.repo.head()? != worktree.head || ws.repo.head_commit(&worktree.head)? != Some(tip) {
            return Err(head_moved(&worktree.root));
        }
        worktree.require_idle()?;
        let (stage, base) = (TempIndex::new(&ws.repo, worktree)?, ws.repo.tree_of(tip)?);
        drop(lock);
        let mut staged = StagedChanges {
            base,
            tree: base,
            staged_by_us: false,
            left_on_purpose: untracked_plan_files(ws, worktree, base)?,
            is_partial: true,
            stage,
            remainder: None,
        };
        let result = staged.take(ws, take);
        if staged.stage.is_current()? {
            return result.map(|()| staged);
        }
        retries.next().ok_or_else(|| staged.stage.changed_error())?;
    }
}

/// The files that plans were imported from are notes about the work, not part of it.
pub(crate) fn untracked_plan_files(
    ws: &Workspace,
    worktree: &Worktree,
    head: TreeId,
) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in ws.store.imported_files()?.into_iter().map(PathBuf::from) {
        if worktree.root.join(&path).symlink_metadata().is_ok() && !ws.repo.tree_has(head, &path)? {
            files.push(path);
        }
    }
    Ok(files)
}

/// Refuses a change to any file outside the ticket's write scope.
pub(crate) fn require_in_scope(
    repo: &Repo,
    plan: &Plan,
    ticket: usize,
    old: TreeId,
    new: TreeId,
) -> Result<()> {
    let globs = &plan.tickets[ticket].write_scope;
    if globs.is_empty() {
        return Ok(());
    }
    let scope = Scope::new(globs)?;
    let paths = repo.changed_paths(old, new)?;
    let outside: Vec<_> = paths.iter().filter(|path| !scope.allows(path)).collect();
    if outside.is_empty() {
        return Ok(());
    }
    let mut named: Vec<String> = outside.iter().map(|path| path.display().to_string()).collect();
    for (from, to) in repo.renames(old, new)? {
        let rename = format!("{} → {}", from.display(), to.display());
        let ends = [from, to].map(|end| end.display().to_string());
        if let Some(at) = named.iter().position(|name| ends.contains(name)) {
            named[at] = rename;
            named.retain(|name| !ends.contains(name));
        }
    }
    let outside = outside.iter().map(|path| literal_glob(&path.to_string_lossy()));
    let scopes = globs.iter().cloned().chain(outside.take(20));
    let widen =
        scopes.fold(Command::TicketEdit.arg(ticket + 1), |edit, it| edit.option(Flag::Scope, it));
    Err(Error::new(
        Code::OutOfScope,
        format!("{} may change only {}, not: {}", plan.label(ticket), list(globs), list(named)),
        hint!(
            "name the files to commit after `--`, widen the scope with {}, or override with {}",
            widen,
            Flag::NoVerify
        ),
    ))
}

impl StagedChanges<'_> {
    fn take(&mut self, ws: &Workspace, take: &Take) -> Result<()> {
        if *take == Take::Hunks {
            self.stage.add_hunks()?;
        }
        if matches!(take, Take::Staged | Take::StagedOrAll | Take::Hunks) {
            self.tree = self.stage.write_tree()?;
            if !self.is_empty() || *take != Take::StagedOrAll {
                return Ok(());
            }
        }
        self.staged_by_us = true;
        match take {
            Take::Nothing => return self.stage.reset(self.base),
            Take::Paths(pathspecs) => {
                let remainder = self.remainder.insert(self.stage.copy_of_original()?);
                remainder.add_paths(&ws.folder, pathspecs)?;
                self.stage.reset(self.base)?;
                self.stage.add_paths(&ws.folder, pathspecs)?;
            }
            _ => {
                self.stage.add_all(&self.left_on_purpose)?;
                self.is_partial = false;
            }
        }
        self.tree = self.stage.write_tree()?;
        if let Take::AllBut(other) = *take {
            let (tree, shared) = ws.repo.merge_around_conflicts(other, self.base, self.tree)?;
            let theirs = ws.repo.changed_paths(self.base, other)?.into_iter();
            self.left_on_purpose.extend(theirs.filter(|path| !shared.contains(path)));
            self.narrow(tree)?;
        }
        Ok(())
    }

    /// The new files that `stack` chose to stage.
    pub fn new_files(&self, repo: &Repo) -> Result<Vec<PathBuf>> {
        let changes = repo.changes(self.base, self.tree)?.into_iter();
        Ok(changes.filter(|it| self.staged_by_us && it.is_addition()).map(|it| it.path).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.tree == self.base
    }

    pub fn hooks<'a>(&'a self, ws: &'a Workspace, verify: bool, edit: bool) -> CommitHooks<'a> {
        CommitHooks {
            repo: &ws.repo,
            index: self.stage.path().into(),
            verify,
            edit,
            attended: ws.progress.is_attended(),
        }
    }

    /// Runs git's `pre-commit` hook, which may stage more. Returns whether there is one.
    pub fn pre_commit(&mut self, ws: &Workspace, verify: bool) -> Result<bool> {
        if ws.dry_run || !self.hooks(ws, verify, false).pre_commit()? {
            return Ok(false);
        }
        (self.tree, self.is_partial) = (self.stage.write_tree()?, true);
        Ok(true)
    }

    /// Takes only `tree`, a part of what was staged. The rest stays staged if it was.
    pub fn narrow(&mut self, tree: TreeId) -> Result<()> {
        if self.staged_by_us && tree != self.tree {
            self.stage.reset(tree)?;
        }
        (self.tree, self.is_partial) = (tree, true);
        Ok(())
    }

    /// Installs the changes as the real index. If `commit` then fails, the old index is restored.
    pub fn stage_for<T>(&self, ws: &Workspace, commit: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_empty() {
            return commit();
        }
        let mut left_out = if self.is_partial { self.stage.unstaged_paths()? } else { Vec::new() };
        let expected: HashSet<_> = self.left_on_purpose.iter().collect();
        left_out.retain(|path| !expected.contains(path));
        let head = || ws.repo.head().and_then(|head| ws.repo.head_commit(&head));
        let (before, installed) = (head()?, self.remainder.as_ref().unwrap_or(&self.stage));
        if !ws.dry_run {
            installed.install()?;
        }
        let done = commit().inspect_err(|_| {
            if !ws.dry_run && head() == Ok(before) {
                let _ = installed.restore_original(installed);
            }
        })?;
        if !left_out.is_empty() {
            ws.warn(format!("these changes were left uncommitted: {}", list_paths(&left_out)));
        }
        Ok(done)
    }
}

/// The phases that a commit's trailers should name: none if `stack.trailer` is off.
pub(crate) fn trailers(
    repo: &Repo,
    ids: impl IntoIterator<Item = PhaseId>,
) -> Result<Vec<PhaseId>> {
    let wanted = repo.config()?.flag("stack.trailer", true)?;
    Ok(ids.into_iter().filter(|_| wanted).collect())
}
