//! Stages the changes for `commit-phase`, `amend` and `absorb` in a copy of the index. The real index
//! changes only once the commit is certain.

use std::ffi::OsString;
use std::path::PathBuf;

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::formats::scope::Scope;
use crate::git::{CommitHooks, Repo, TempIndex, TreeId, Worktree};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{PhaseId, Plan};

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
}

pub(crate) struct StagedChanges<'a> {
    /// HEAD's tree.
    pub base: TreeId,
    /// That tree with the changes.
    pub tree: TreeId,
    /// Whether they were staged by us, not by the user.
    pub staged_by_us: bool,
    stage: TempIndex<'a>,
    original: TempIndex<'a>,
    /// The index after the commit, if the user has staged more than is committed.
    remainder: Option<TempIndex<'a>>,
}

pub(crate) fn stage_changes<'a>(
    ws: &'a Workspace,
    worktree: &'a Worktree,
    take: &Take,
) -> Result<StagedChanges<'a>> {
    let base = ws.repo.head_tree(&worktree.head)?;
    let [original, stage] =
        [TempIndex::new(&ws.repo, worktree)?, TempIndex::new(&ws.repo, worktree)?];
    let mut staged =
        StagedChanges { base, tree: base, staged_by_us: false, stage, original, remainder: None };
    if matches!(take, Take::Staged | Take::StagedOrAll) {
        staged.tree = staged.stage.write_tree()?;
        if staged.tree != base || *take == Take::Staged {
            return Ok(staged);
        }
    }
    if let Take::Paths(pathspecs) = take {
        let remainder = TempIndex::new(&ws.repo, worktree)?;
        remainder.add_paths(&ws.folder, pathspecs)?;
        staged.remainder = Some(remainder);
        staged.stage.reset(base)?;
        staged.stage.add_paths(&ws.folder, pathspecs)?;
    } else {
        staged.stage.add_all(&untracked_plan_files(ws, worktree, base)?)?;
    }
    staged.tree = staged.stage.write_tree()?;
    staged.staged_by_us = true;
    Ok(staged)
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
    let scopes = globs.iter().map(String::as_str).chain(["GLOB"]);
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

    /// Runs git's `pre-commit` hook, which may stage more.
    pub fn pre_commit(&mut self, ws: &Workspace, verify: bool) -> Result<()> {
        if !ws.dry_run && self.hooks(ws, verify, false).pre_commit()? {
            self.tree = self.stage.write_tree()?;
        }
        Ok(())
    }

    /// Takes only `tree`, a part of what was staged. The rest stays staged if it was.
    pub fn narrow(&mut self, tree: TreeId) -> Result<()> {
        if self.staged_by_us {
            self.stage.reset(tree)?;
        }
        self.tree = tree;
        Ok(())
    }

    /// Installs the changes as the real index. If `commit` then fails, the old index is restored.
    pub fn stage_for<T>(&self, ws: &Workspace, commit: impl FnOnce() -> Result<T>) -> Result<T> {
        if ws.dry_run {
            return commit();
        }
        let head = ws.repo.head().and_then(|head| ws.repo.head_commit(&head))?;
        self.remainder.as_ref().unwrap_or(&self.stage).install()?;
        commit().inspect_err(|_| {
            if ws.repo.head().and_then(|now| ws.repo.head_commit(&now)) == Ok(head) {
                let _ = self.original.install();
            }
        })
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
