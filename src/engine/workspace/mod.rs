//! A repository and its plans: opening, reading and locking them.

mod current_plan;
mod side_effects;

use crate::git::{Repo, SyncMethod};
use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use current_plan::no_plan;
pub(crate) use side_effects::SideEffects;

use super::script::Paused;
use super::survey::Stack;
use crate::error::{Error, IoContext, Result};
use crate::hint::Hint;
use crate::hooks::Hooks;
use crate::model::{Branch, Plan, PlanId};
use crate::progress::{Progress, Silent};
use crate::store::{RecordKind, Slot, Store};
use crate::txn::Txn;

/// A git repository and the plans in it.
pub struct Workspace {
    pub(crate) repo: Repo,
    pub(crate) store: Store,
    /// Where the user is, which their paths are relative to.
    pub(crate) folder: PathBuf,
    pub(crate) progress: Box<dyn Progress>,
    pub(crate) dry_run: bool,
    /// Whether the caller is an agent, which may not bypass a person's approval.
    pub(crate) for_agent: bool,
    /// What the command says, in place of `stack.syncMethod`.
    pub(crate) chosen_method: Cell<Option<SyncMethod>>,
    /// Whether the user agrees to a change that needs a force-push, though that method is `merge`.
    pub(crate) may_rewrite_pushed: bool,
    /// The work tree to take the team's hooks from, if not this one.
    hooks_root: Option<PathBuf>,
    plan_slug: Option<String>,
    /// The plan that this command is about, once known. A later checkout must not change it.
    pub(crate) current_plan: Cell<Option<PlanId>>,
    pub(crate) side_effects: RefCell<SideEffects>,
}

impl Workspace {
    /// Opens the repository that `folder` is in. Nothing is created until something is written.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().canonicalize().at(folder)?;
        Ok(Self::of(Repo::discover(&folder)?, folder))
    }

    /// The same plan, seen from an agent's worktree. The agent can change the files there, so
    /// they decide neither which repository this is nor which hooks run.
    pub(crate) fn in_worktree(&self, root: &Path) -> Result<Self> {
        Ok(Self {
            hooks_root: self.repo.root().map(Path::to_owned),
            current_plan: self.current_plan.clone(),
            ..Self::of(self.repo.open_worktree(root)?, root.into())
        })
    }

    fn of(repo: Repo, folder: PathBuf) -> Self {
        Self {
            hooks_root: None,
            store: Store::new(repo.common_dir()),
            repo,
            folder,
            progress: Box::new(Silent),
            dry_run: false,
            for_agent: false,
            chosen_method: Cell::new(None),
            may_rewrite_pushed: false,
            plan_slug: None,
            current_plan: Cell::new(None),
            side_effects: RefCell::default(),
        }
    }

    /// Works on the plan with this slug, in place of the current one.
    #[must_use]
    pub fn with_plan(mut self, slug: impl Into<String>) -> Self {
        self.plan_slug = Some(slug.into());
        self
    }

    /// The current plan, with its commits as git has them now.
    pub fn plan(&self) -> Result<Plan> {
        self.current_plan.take();
        Ok(self.stack()?.plan)
    }

    pub(crate) fn with_progress(self, progress: Box<dyn Progress>) -> Self {
        Self { progress, ..self }
    }

    /// Makes every operation stop before it changes anything.
    pub(crate) fn with_dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    pub(crate) fn sync_method(&self) -> Result<SyncMethod> {
        self.chosen_method.get().map_or_else(|| self.repo.config()?.sync_method(), Ok)
    }

    pub(crate) fn take_side_effects(&self) -> SideEffects {
        let SideEffects { warnings, hooks } = self.side_effects.take();
        let warnings = warnings.into_iter().map(|it| self.for_named_plan(it)).collect();
        SideEffects { warnings, hooks }
    }

    pub(crate) fn warn(&self, warning: impl Into<Hint>) {
        let (warning, warnings) = (warning.into(), &mut self.side_effects.borrow_mut().warnings);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Says what is about to happen. A person at the terminal is asked whether to go on.
    pub(crate) fn announce(&self, fact: String) -> Result<()> {
        if self.progress.is_attended() && !self.dry_run {
            return self.progress.confirm(&fact);
        }
        self.warn(fact);
        Ok(())
    }

    pub(crate) fn hooks(&self) -> Hooks<'_> {
        let team_root = self.hooks_root.as_deref().or(self.repo.root());
        Hooks { repo: &self.repo, store: &self.store, progress: &*self.progress, team_root }
    }

    /// Takes the repository's lock, and finishes whatever was interrupted.
    pub(crate) fn lock(&self) -> Result<Txn<'_>> {
        if self.dry_run && !self.store.exists() {
            return Ok(Txn::unlocked(&self.repo, &self.store));
        }
        let txn = Txn::lock(&self.repo, &self.store, &*self.progress)?;
        self.repair()?;
        if let Some(recovery) = txn.recover(false)? {
            self.warn(recovery.to_string());
        }
        Ok(txn)
    }

    fn repair(&self) -> Result<()> {
        self.repo.repair(false).map(|done| done.into_iter().for_each(|line| self.warn(line)))
    }

    /// Finishes whatever was interrupted, before anything is read. It never waits for the lock.
    pub(crate) fn recover(&self) -> Result<()> {
        let is_unfinished = Txn::unfinished(&self.store)?.is_some();
        let recovered = self.repair().and_then(|()| {
            if is_unfinished && let Some(txn) = Txn::try_lock(&self.repo, &self.store)? {
                // That process may have died after the first repair.
                self.repair()?;
                txn.recover(false)?.inspect(|recovery| self.warn(recovery.to_string()));
            }
            self.recover_pause()
        });
        recovered.unwrap_or_else(|error| self.warn(error));
        Ok(())
    }

    /// The current plan, with its branches as they are now.
    pub(crate) fn stack(&self) -> Result<Stack> {
        self.recover()?;
        self.survey(self.plan_id()?)
    }

    pub(crate) fn survey(&self, id: PlanId) -> Result<Stack> {
        self.with_records(Stack::survey(&self.repo, self.store.plan(id)?.ok_or_else(no_plan)?)?)
    }

    /// A survey that holds for the ticket on `branch`, but maybe for no other.
    pub(crate) fn survey_branch(&self, id: PlanId, branch: &Branch) -> Result<Stack> {
        let stored = self.store.plan(id)?.ok_or_else(no_plan)?;
        self.with_records(match stored.owner_of(branch) {
            Some(index) => Stack::survey_one(&self.repo, stored, index)?,
            None => Stack::survey(&self.repo, stored)?,
        })
    }

    fn with_records(&self, mut stack: Stack) -> Result<Stack> {
        let id = stack.plan.id;
        stack.reviews = self.store.reviews(id)?;
        let left = self.store.record(RecordKind::LeftUnpushed, &id.to_string())?;
        stack.left_unpushed = left.unwrap_or_default();
        Ok(stack)
    }

    pub(crate) fn paused(&self) -> Result<Option<Paused>> {
        let mut paused: Option<Paused> = self.store.slot(Slot::Paused)?;
        paused.iter_mut().for_each(|paused| paused.script.upgrade());
        Ok(paused)
    }

    pub(crate) fn is_here(&self, paused: &Paused) -> bool {
        self.repo.root() == Some(&paused.root)
    }

    /// Refuses while a conflict waits in this worktree.
    pub(crate) fn require_no_conflict_here(&self) -> Result<()> {
        self.recover()?;
        self.paused()?
            .filter(|paused| self.is_here(paused))
            .map_or(Ok(()), |paused| Err(paused.error()))
    }

    pub(crate) fn require_no_conflict(&self) -> Result<()> {
        self.paused()?.map_or(Ok(()), |paused| Err(paused.error()))
    }

    /// Acts for an agent, which may not bypass a person's approval and cannot see standard error.
    pub(crate) fn with_agent(mut self) -> Self {
        (self.for_agent, self.repo.captures_hook_output) = (true, true);
        self
    }

    /// The work tree's root, unless the repository is bare.
    pub(crate) fn project_root(&self) -> Option<&Path> {
        self.repo.root()
    }

    pub(crate) fn require_can_rewrite(&self) -> Result<()> {
        self.require_no_conflict()?;
        self.repo.worktree().map_or(Ok(()), |here| here.require_idle())
    }

    /// Records a conflict that was checked out just before a kill, so that it can be resolved.
    fn recover_pause(&self) -> Result<()> {
        let unrecorded = || Ok::<_, Error>(self.paused()?.filter(|it| it.at.before.is_some()));
        if unrecorded()?.is_some()
            && let Some(_txn) = Txn::try_lock(&self.repo, &self.store)?
            && let Some(mut paused) = unrecorded()?
            && let Some(there) = self.repo.worktree_at(&paused.root)?
            && paused.is_checked_out(&self.repo, &there)?
        {
            paused.at.before = None;
            self.store.set_slot(Slot::Paused, &paused)?;
        }
        Ok(())
    }

    /// The plan as it is now. Unlike [`Self::plan`], it stays the same plan whatever is checked out.
    pub(crate) fn current_plan(&self) -> Result<Plan> {
        Ok(self.stack()?.plan)
    }

    /// Adds the warnings and hook runs of work done on another thread.
    pub(crate) fn add_side_effects(&self, other: SideEffects) {
        other.warnings.into_iter().for_each(|warning| self.warn(warning));
        self.side_effects.borrow_mut().hooks.extend(other.hooks);
    }

    /// The folder for the readable files of the plan or draft with this slug.
    pub(crate) fn folder_of(&self, slug: &str) -> PathBuf {
        self.store.dir().join("plans").join(slug)
    }
}
