//! `plan new`, `list`, `use`, `edit`, and a plan's own lifecycle.

use serde::Serialize;

use super::tickets::set_fields;
use super::{Edited, Item, TicketFields, Verb, clearable, listed};
use crate::error::{Code, Error, Result};
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::{count, required};
use crate::model::{Branch, EventKind, Plan, PlanStatus, PlanType, Slug, TicketStatus, Time};
use crate::ops::edit::Edit;
use crate::ops::survey::Stack;
use crate::ops::{Outcome, StackView, Workspace};
use crate::store::{self, PlanSummary};

/// What can be set on a plan. `None` leaves a field alone.
#[derive(Clone, Debug, Default)]
pub(crate) struct PlanFields {
    pub intent: Option<String>,
    pub slug: Option<String>,
    pub title: Option<String>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub source: Option<String>,
    pub plan_type: Option<Option<PlanType>>,
    pub closed_decisions: Option<Vec<String>>,
    pub notes: Option<String>,
}

/// A plan to create, with any tickets that it begins with.
#[derive(Debug, Default)]
pub(crate) struct NewPlan {
    pub fields: PlanFields,
    pub tickets: Vec<NewTicket>,
}

#[derive(Debug)]
pub(crate) struct NewTicket {
    pub name: String,
    pub fields: TicketFields,
}

#[derive(Debug)]
pub(crate) struct NewPhase {
    pub name: String,
    pub tasks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Listed {
    pub current: bool,
    #[serde(flatten)]
    pub plan: PlanSummary,
}

impl Workspace {
    pub(crate) fn new_plan(&self, new: &NewPlan) -> Result<StackView> {
        let now = Time::now();
        let intent = required("a plan's intent", new.fields.intent.as_deref().unwrap_or_default())?;
        let mut plan =
            Plan::new(choose_slug(new.fields.slug.as_deref(), &intent, Noun::Plan)?, intent, now);
        self.set_plan_fields(&mut plan, &new.fields)?;
        for ticket in &new.tickets {
            plan.add_ticket(&ticket.name, ticket.fields.slug.as_deref(), now)?;
        }
        for (index, ticket) in new.tickets.iter().enumerate() {
            set_fields(&mut plan, index, &ticket.fields)?;
        }
        plan.check_order()?;
        let edit = self.create(plan)?;
        let request = edit.request(format!("create plan {}", edit.stack.plan.slug));
        Ok(edit.commit(request)?.view())
    }

    /// Begins the change that stores a new plan, under a slug that no other has.
    pub(in crate::ops) fn create(&self, mut plan: Plan) -> Result<Edit<'_>> {
        let txn = self.lock()?;
        let taken = self.store.plans()?;
        let free = plan.slug.unique(|slug| taken.iter().any(|other| *other.slug == *slug));
        if free != plan.slug {
            self.warn(format!("there is a plan {} already, so this one is {free}", plan.slug));
        }
        if taken.iter().any(|other| other.status.is_open()) {
            self.warn(format!(
                "other plans are open; `stack plan use {free}` makes this the current one"
            ));
        }
        plan.slug = free;
        self.subject.set(Some(plan.id));
        Ok(Edit::new(self, txn, Stack::new(plan)))
    }

    /// Sets every field but the slug, which differs between creating and renaming.
    pub(super) fn set_plan_fields(&self, plan: &mut Plan, fields: &PlanFields) -> Result<()> {
        if let Some(intent) = &fields.intent {
            plan.intent = required("a plan's intent", intent)?;
        }
        if let Some(branch) = &fields.branch {
            plan.branch = clearable(branch).map(Branch::from_override).transpose()?;
        }
        if let Some(base) = fields.base.as_deref().map(clearable) {
            if base.is_some() || plan.base_branch.is_some() {
                let (branch, commit) = self.resolve_base(base)?;
                if let Some(owner) = plan.owner_of(&branch) {
                    let message = format!(
                        "{branch} is the branch of {}, so the plan cannot stand on it",
                        plan.label(owner)
                    );
                    return Err(Error::new(
                        Code::Cycle,
                        message,
                        "`stack ticket edit TICKET --on TICKET` stacks one ticket on another",
                    ));
                }
                if plan.base_branch.as_ref().is_some_and(|recorded| *recorded != branch) {
                    (plan.base_branch, plan.base_sha) = (Some(branch), Some(commit));
                }
            }
            plan.base_ref = base.map(str::to_owned);
        }
        for (field, text) in [(&mut plan.title, &fields.title), (&mut plan.source, &fields.source)]
        {
            if let Some(text) = text {
                *field = clearable(text).map(str::to_owned);
            }
        }
        plan.plan_type = fields.plan_type.unwrap_or(plan.plan_type);
        if let Some(decisions) = &fields.closed_decisions {
            plan.closed_decisions = listed(decisions);
        }
        if let Some(notes) = &fields.notes {
            plan.notes = notes.trim().to_owned();
        }
        Ok(())
    }

    pub(crate) fn edit_plan(&self, fields: &PlanFields) -> Result<Outcome<Edited>> {
        self.change(Verb::EDIT, |edit| {
            if let Some(slug) = &fields.slug {
                edit.plan().slug =
                    self.free_slug(&edit.stack.plan, choose_slug(Some(slug), "", Noun::Plan)?)?;
            }
            self.set_plan_fields(edit.plan(), fields).map(|()| Item::Plan)
        })
    }

    /// `slug`, unless another plan has it.
    pub(super) fn free_slug(&self, plan: &Plan, slug: Slug) -> Result<Slug> {
        match self.store.plan_named(&slug)? {
            Some(other) if other != plan.id => Err(Error::new(
                Code::SlugTaken,
                format!("another plan has the slug `{slug}`"),
                "choose another; `stack plan list --all` shows those in use",
            )),
            _ => Ok(slug),
        }
    }

    pub(crate) fn list_plans(&self, all: bool) -> Result<Vec<Listed>> {
        let current = self.plan_id().ok();
        let plans = self.store.plans()?.into_iter().filter(|plan| all || plan.status.is_open());
        Ok(plans.map(|plan| Listed { current: Some(plan.id) == current, plan }).collect())
    }

    pub(crate) fn use_plan(&self, slug: &str) -> Result<Edited> {
        let id = self.plan_named(slug)?;
        self.subject.set(Some(id));
        let mut edit = self.edit()?;
        let mut request = edit.request(format!("use plan {slug}"));
        if let Some(before) = self
            .store
            .chosen_plan()?
            .filter(|&other| other != id)
            .map(|other| self.store.plan(other))
            .transpose()?
            .flatten()
        {
            request.change.rows =
                store::diff(Some(&before), &Plan { chosen: false, ..before.clone() });
        }
        edit.plan().chosen = true;
        // Choosing a plan is no change to it.
        edit.now = edit.stack.plan.updated_at;
        let changed = edit.is_changed();
        let stack = if changed { edit.commit(request)? } else { edit.into_stack() };
        if self.implied_plan()? != id {
            self.warn("the checked-out branch belongs to another plan, which comes first: switch away from it, or pass `--plan`");
        }
        Ok(Edited::of(&stack, Item::Plan, changed, format!("Using plan {slug}")))
    }

    pub(crate) fn accept_plan(&self) -> Result<Outcome<Edited>> {
        self.change(Verb::repeatable("accept", "Accepted"), |edit| {
            // A plan may be pulled when it is closed, and its checks can still be run.
            if std::mem::take(&mut edit.plan().needs_accept) && !edit.stack.plan.status.is_open() {
                return Ok(Item::Plan);
            }
            edit.stack.plan.require_open()?;
            if edit.stack.plan.status != PlanStatus::Accepted {
                edit.plan().status = PlanStatus::Accepted;
                edit.fire(EventKind::PlanAccepted, None);
            }
            Ok(Item::Plan)
        })
    }

    /// Completes the plan by hand. Its tickets keep their statuses.
    pub(crate) fn complete_plan(&self) -> Result<Outcome<Edited>> {
        self.change(Verb::COMPLETE, |edit| {
            let plan = edit.plan();
            if plan.status != PlanStatus::Completed {
                plan.require_open()?;
                plan.close(PlanStatus::Completed);
                edit.fire(EventKind::PlanCompleted, None);
            }
            Ok(Item::Plan)
        })
    }

    /// What a person should confirm before the plan is completed by hand.
    pub(crate) fn doubt_about_completing(&self) -> Result<Option<String>> {
        let plan = self.stack()?.plan;
        let unfinished = plan
            .tickets
            .iter()
            .filter(|ticket| ticket.counts() && ticket.status != TicketStatus::Completed)
            .count();
        Ok((plan.status.is_open() && unfinished > 0)
            .then(|| format!("plan {} has {}", plan.slug, count(unfinished, "unfinished ticket"))))
    }

    /// Gives the plan up. Its branches stay.
    pub(crate) fn abandon_plan(&self) -> Result<Outcome<Edited>> {
        self.change(Verb::ABANDON, |edit| {
            if edit.stack.plan.status != PlanStatus::Abandoned {
                edit.stack.plan.require_open()?;
                edit.plan().close(PlanStatus::Abandoned);
            }
            Ok(Item::Plan)
        })
    }

    pub(crate) fn reopen_plan(&self) -> Result<Outcome<Edited>> {
        self.change(Verb::REOPEN, |edit| {
            if !edit.stack.plan.status.is_open() {
                edit.plan().status = PlanStatus::InProgress;
            }
            Ok(Item::Plan)
        })
    }
}
