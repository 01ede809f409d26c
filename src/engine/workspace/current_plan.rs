//! Decides which plan a command is about.

use super::Workspace;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::Head;
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::text::list;
use crate::model::{Branch, CommitId, PlanId};
use crate::store::RecordKind;

/// HEAD, its commit, and the length of its reflog, which tells a return from a stay.
type HeadState = (Head, Option<CommitId>, usize);

impl Workspace {
    pub(crate) fn is_plan_named(&self) -> bool {
        self.plan_slug.is_some()
    }

    /// Makes the commands in `hint` work on the plan that was named, and not on the current one.
    pub(crate) fn for_named_plan(&self, hint: Hint) -> Hint {
        match (&self.plan_slug, self.current_plan.get()) {
            (Some(slug), Some(id))
                if self.plan_named(slug) == Ok(id) && self.implied_plan() != Ok(id) =>
            {
                hint.for_plan(slug)
            }
            _ => hint,
        }
    }

    pub(crate) fn plan_id(&self) -> Result<PlanId> {
        let id = match (self.current_plan.get(), &self.plan_slug) {
            (Some(id), _) => id,
            (None, Some(slug)) => self.plan_named(slug)?,
            (None, None) => self.implied_plan()?,
        };
        self.current_plan.set(Some(id));
        Ok(id)
    }

    pub(crate) fn plan_named(&self, slug: &str) -> Result<PlanId> {
        if let Some(id) = self.store.plan_named(slug)? {
            return Ok(id);
        }
        let hint = match self.store.plans()? {
            plans if plans.is_empty() => no_plan().typed_hint(),
            plans => hint!("the plans are: {}", list(plans.iter().map(|plan| &plan.slug))),
        };
        Err(Error::new(Code::NotFound, format!("there is no plan `{slug}`"), hint))
    }

    /// The plan that a command means when none is named.
    pub(crate) fn implied_plan(&self) -> Result<PlanId> {
        if !self.store.exists() {
            return Err(self.no_plan_at_all());
        }
        let owner = match self.repo.head()?.branch() {
            Some(branch) => self.plan_of(branch)?,
            None => self
                .paused()?
                .filter(|paused| self.is_here(paused))
                .map(|paused| paused.script.plan.id),
        };
        if let Some(id) = owner {
            return Ok(self.chosen_here()?.unwrap_or(id));
        }
        if let Some(id) = self.store.chosen_plan()? {
            return Ok(id);
        }
        if let Some(id) = self.store.only_open_plan()? {
            return Ok(id);
        }
        let mut candidates = self.candidate_plans()?;
        // A stack that has no plan must not make a written plan harder to reach.
        if candidates.iter().filter(|plan| !plan.implicit).count() == 1 {
            candidates.retain(|plan| !plan.implicit);
        }
        match &candidates[..] {
            [] => Err(self.no_plan_at_all()),
            [only] => Ok(only.id),
            several => Err(Error::new(
                Code::AmbiguousPlan,
                format!(
                    "cannot tell which plan you mean: {}",
                    list(several.iter().map(|plan| &plan.slug))
                ),
                hint!(
                    "name one with {}, or choose one with {}",
                    Flag::Plan.value("SLUG"),
                    Command::PlanUse.arg("SLUG")
                ),
            )),
        }
    }

    /// The plan that has a ticket on this branch.
    pub(crate) fn plan_of(&self, branch: &Branch) -> Result<Option<PlanId>> {
        if !self.store.exists() {
            return Ok(None);
        }
        if let Some(id) = self.store.plan_owning(branch, true)? {
            return Ok(Some(id));
        }
        // `git branch -m` has not been noticed by any command that writes yet.
        for former in self.repo.former_names(branch)? {
            if let (Some(id), None) =
                (self.store.plan_owning(&former, false)?, self.repo.tip(&former)?)
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// The plan that `--plan` names.
    pub(crate) fn named_plan(&self) -> Result<Option<PlanId>> {
        self.plan_slug.as_deref().map(|slug| self.plan_named(slug)).transpose()
    }

    /// For a command about the checked-out branch: its plan comes first, unless another is named.
    pub(crate) fn prefer_checked_out_plan(&self) -> Result<()> {
        self.recover()?;
        if self.current_plan.get().is_none()
            && !self.is_plan_named()
            && let Some(branch) = self.repo.head()?.branch()
        {
            self.current_plan.set(self.plan_of(branch)?);
        }
        Ok(())
    }

    pub(crate) fn stack_here(&self) -> Result<Stack> {
        self.prefer_checked_out_plan()?;
        self.survey(self.plan_id()?)
    }

    /// Makes the chosen plan come before that of the checked-out branch, until HEAD moves.
    pub(crate) fn choose_here(&self) -> Result<()> {
        self.store.set_record(RecordKind::Choice, "", &self.head_state()?)
    }

    fn chosen_here(&self) -> Result<Option<PlanId>> {
        match self.store.record::<HeadState>(RecordKind::Choice, "")? {
            Some(then) if self.head_state()? == then => self.store.chosen_plan(),
            _ => Ok(None),
        }
    }

    fn head_state(&self) -> Result<HeadState> {
        let head = self.repo.head()?;
        let commit = self.repo.head_commit(&head)?;
        Ok((head, commit, self.repo.head_moves()?))
    }

    fn no_plan_at_all(&self) -> Error {
        match self.store.has_lost_its_plans() {
            Ok(true) => Error::new(
                Code::NoPlan,
                "the plan database has been deleted or emptied",
                hint!(
                    "{} restores the plans; {} starts a new one",
                    Command::Doctor.flag(Flag::Fix),
                    Command::PlanNew.arg("INTENT")
                ),
            ),
            _ => no_plan(),
        }
    }

    /// The open plans or, if all are closed, the closed ones: a completed plan may still be in
    /// review.
    pub(crate) fn candidate_plans(&self) -> Result<Vec<crate::store::PlanSummary>> {
        let mut plans = self.store.plans()?;
        if plans.iter().any(|plan| plan.status.is_open()) {
            plans.retain(|plan| plan.status.is_open());
        }
        Ok(plans)
    }
}

pub(super) fn no_plan() -> Error {
    let create = Command::Create.option(Flag::Message, "MESSAGE");
    let (new, import) = (Command::PlanNew.arg("what it is for"), Command::PlanImport.arg("FILE"));
    Error::new(
        Code::NoPlan,
        "this repository has no plan yet",
        hint!("{} begins a stack; {} or {} makes a plan", create, new, import),
    )
}
