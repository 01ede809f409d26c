//! The facade: a repository, its plans, and which of them is meant.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

use super::rewrite::Paused;
use super::survey::Stack;
use crate::error::{Code, Error, IoContext, Result};
use crate::git::Repo;
use crate::hooks::{HookRun, Hooks, RunResult};
use crate::model::text::list;
use crate::model::{Plan, PlanId};
use crate::progress::{Progress, Silent};
use crate::store::{Slot, Store};
use crate::txn::Txn;

/// A git repository and the plans in it.
pub struct Workspace {
    pub(super) repo: Repo,
    pub(super) store: Store,
    /// Where the user is, which their paths are relative to.
    pub(super) folder: PathBuf,
    pub(super) progress: Box<dyn Progress>,
    pub(super) dry_run: bool,
    /// Whether the caller is an agent, which may lift no gate.
    pub(super) for_agent: bool,
    plan_slug: Option<String>,
    /// The plan that this command is about, once known: a checkout on the way must not change it.
    pub(super) subject: Cell<Option<PlanId>>,
    pub(super) aftermath: RefCell<Aftermath>,
}

/// What happened beside an operation's own result, whether or not it succeeded.
#[derive(Debug, Default)]
pub(crate) struct Aftermath {
    pub warnings: Vec<String>,
    pub hooks: Vec<HookRun>,
}

impl Aftermath {
    /// The change was made, and a hook then failed.
    pub fn hook_failure(&self) -> Option<Error> {
        let failed = self.hooks.iter().filter(|run| run.result == RunResult::Failed);
        let sentences: Vec<String> = failed
            .map(|run| {
                run.ticket
                    .as_ref()
                    .map_or(run.sentence(), |ticket| format!("{} for {ticket}", run.sentence()))
            })
            .collect();
        (!sentences.is_empty()).then(|| {
            Error::new(
                Code::HookFailed,
                format!("the change was made, but {}", list(sentences)),
                "mend the cause, then run `stack hooks retry`; `--discard` gives the event up",
            )
        })
    }
}

impl Workspace {
    /// Opens the repository that `folder` is in. Nothing is created until something is written.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref().canonicalize().at(folder)?;
        let repo = Repo::discover(&folder)?;
        Ok(Self {
            store: Store::new(repo.common_dir()),
            repo,
            folder,
            progress: Box::new(Silent),
            dry_run: false,
            for_agent: false,
            plan_slug: None,
            subject: Cell::new(None),
            aftermath: RefCell::default(),
        })
    }

    /// Works on the plan with this slug, in place of the current one.
    #[must_use]
    pub fn with_plan(mut self, slug: impl Into<String>) -> Self {
        self.plan_slug = Some(slug.into());
        self
    }

    /// The current plan, with its commits as git has them now.
    pub fn plan(&self) -> Result<Plan> {
        self.subject.take();
        Ok(self.stack()?.plan)
    }

    pub(crate) fn with_progress(self, progress: Box<dyn Progress>) -> Self {
        Self { progress, ..self }
    }

    /// Makes every operation stop before it changes anything.
    pub(crate) fn with_dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    pub(crate) fn take_aftermath(&self) -> Aftermath {
        self.aftermath.take()
    }

    pub(crate) fn warn(&self, warning: impl Into<crate::hint::Hint>) {
        let (warning, warnings) =
            (warning.into().to_string(), &mut self.aftermath.borrow_mut().warnings);
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub(super) fn hooks(&self) -> Hooks<'_> {
        Hooks { repo: &self.repo, store: &self.store, progress: &*self.progress }
    }

    /// Takes the repository's lock, and finishes whatever was interrupted.
    pub(super) fn lock(&self) -> Result<Txn<'_>> {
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
    pub(super) fn recover(&self) -> Result<()> {
        let is_unfinished = Txn::unfinished(&self.store)?.is_some();
        let recovered = self.repair().and_then(|()| {
            if is_unfinished && let Some(txn) = Txn::try_lock(&self.repo, &self.store)? {
                // Its process may have died only just now.
                self.repair()?;
                txn.recover(false)?.inspect(|recovery| self.warn(recovery.to_string()));
            }
            self.recover_pause()
        });
        recovered.unwrap_or_else(|error| self.warn(format!("{error}; {}", error.hint)));
        Ok(())
    }

    /// The current plan beside its branches.
    pub(super) fn stack(&self) -> Result<Stack> {
        self.recover()?;
        self.survey(self.plan_id()?)
    }

    pub(super) fn survey(&self, id: PlanId) -> Result<Stack> {
        let mut stack = Stack::survey(&self.repo, self.store.plan(id)?.ok_or_else(no_plan)?)?;
        stack.reviews = self.store.reviews(id)?;
        Ok(stack)
    }

    pub(super) fn paused(&self) -> Result<Option<Paused>> {
        self.store.slot(Slot::Paused)
    }

    pub(super) fn is_plan_named(&self) -> bool {
        self.plan_slug.is_some()
    }

    pub(super) fn plan_id(&self) -> Result<PlanId> {
        let id = match (self.subject.get(), &self.plan_slug) {
            (Some(id), _) => id,
            (None, Some(slug)) => self.plan_named(slug)?,
            (None, None) => self.implied_plan()?,
        };
        self.subject.set(Some(id));
        Ok(id)
    }

    pub(super) fn plan_named(&self, slug: &str) -> Result<PlanId> {
        if let Some(id) = self.store.plan_named(slug)? {
            return Ok(id);
        }
        let hint = match self.store.plans()? {
            plans if plans.is_empty() => no_plan().hint,
            plans => format!("the plans are: {}", list(plans.iter().map(|plan| &plan.slug))),
        };
        Err(Error::new(Code::NotFound, format!("there is no plan `{slug}`"), hint))
    }

    /// The plan that a command means when none is named.
    pub(super) fn implied_plan(&self) -> Result<PlanId> {
        if !self.store.exists() {
            return Err(self.no_plan_at_all());
        }
        let head = self.repo.head()?;
        let owner = match head.branch() {
            Some(branch) => self.store.plan_owning(branch, true)?,
            None => self
                .paused()?
                .filter(|paused| self.is_here(paused))
                .map(|paused| paused.rewrite.plan.id),
        };
        if let Some(id) = owner {
            return Ok(id);
        }
        if let Some(branch) = head.branch() {
            // `git branch -m` has not been noticed by any command that writes yet.
            for former in self.repo.former_names(branch)? {
                if let (Some(id), None) =
                    (self.store.plan_owning(&former, false)?, self.repo.tip(&former)?)
                {
                    return Ok(id);
                }
            }
        }
        if let Some(id) = self.store.chosen_plan()? {
            return Ok(id);
        }
        if let Some(id) = self.store.only_open_plan()? {
            return Ok(id);
        }
        match &self.candidate_plans()?[..] {
            [] => Err(self.no_plan_at_all()),
            [only] => Ok(only.id),
            several => Err(Error::new(
                Code::AmbiguousPlan,
                format!(
                    "cannot tell which plan you mean: {}",
                    list(several.iter().map(|plan| &plan.slug))
                ),
                "name one with `--plan SLUG`, or choose one with `stack plan use SLUG`",
            )),
        }
    }

    fn no_plan_at_all(&self) -> Error {
        match self.store.has_lost_its_plans() {
            Ok(true) => Error::new(
                Code::NoPlan,
                "the plan database has been deleted or emptied",
                "`stack doctor --fix` brings the plans back; `stack plan new` begins afresh",
            ),
            _ => no_plan(),
        }
    }

    /// The open plans or, where all are closed, those: a completed plan may still be in review.
    pub(crate) fn candidate_plans(&self) -> Result<Vec<crate::store::PlanSummary>> {
        let mut plans = self.store.plans()?;
        if plans.iter().any(|plan| plan.status.is_open()) {
            plans.retain(|plan| plan.status.is_open());
        }
        Ok(plans)
    }

    pub(super) fn is_here(&self, paused: &Paused) -> bool {
        self.repo.root() == Some(&paused.root)
    }

    /// Refuses while a conflict waits in this worktree.
    pub(super) fn require_no_conflict_here(&self) -> Result<()> {
        self.recover()?;
        self.paused()?
            .filter(|paused| self.is_here(paused))
            .map_or(Ok(()), |paused| Err(paused.in_the_way()))
    }

    pub(super) fn require_no_conflict(&self) -> Result<()> {
        self.paused()?.map_or(Ok(()), |paused| Err(paused.in_the_way()))
    }
}

fn no_plan() -> Error {
    Error::new(
        Code::NoPlan,
        "this repository has no plan yet",
        "begin one with `stack plan new \"what it is for\"`, or `stack plan import FILE`",
    )
}
