//! What can be set on a plan, a ticket, a phase and a task.

use crate::engine::trunk::resolve_base;
use crate::error::{Code, Error, Result};
use crate::formats::scope::Scope;
use crate::git::Repo;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::required;
use crate::model::{Approval, Branch, Check, On, Phase, PhaseAt, Plan, PlanType, Task, TicketKind};

/// What can be set on a phase. `None` leaves a field alone.
#[derive(Debug, Default)]
pub(crate) struct PhaseFields {
    pub name: Option<String>,
    pub detail: Option<String>,
}

/// What can be set on a task. `None` leaves a field alone.
#[derive(Debug, Default)]
pub(crate) struct TaskFields {
    pub text: Option<String>,
    pub detail: Option<String>,
    pub parallel: Option<bool>,
    pub optional: Option<bool>,
    pub approval: bool,
}

impl PhaseFields {
    pub fn set(&self, phase: &mut Phase) -> Result<()> {
        if let Some(name) = &self.name {
            phase.name = required("a phase's name", name)?;
        }
        if let Some(detail) = &self.detail {
            phase.detail = detail.trim().to_owned();
        }
        Ok(())
    }
}

impl TaskFields {
    pub fn set(&self, task: &mut Task) -> Result<()> {
        if let Some(text) = &self.text {
            let text = required("a task's text", text)?;
            // The approval was for the old text.
            if text != task.text && task.approval != Approval::NotNeeded {
                task.approval = Approval::Required;
            }
            task.text = text;
        }
        if let Some(detail) = &self.detail {
            task.detail = detail.trim().to_owned();
        }
        task.parallel = self.parallel.unwrap_or(task.parallel);
        task.optional = self.optional.unwrap_or(task.optional);
        if self.approval {
            task.approval = Approval::Required;
        }
        Ok(())
    }
}

/// A list given as repeated options. An empty value adds nothing, so `--skill ""` clears it.
fn listed(values: &[String]) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for value in values.iter().map(|value| value.trim()).filter(|value| !value.is_empty()) {
        if !kept.iter().any(|other| other == value) {
            kept.push(value.to_owned());
        }
    }
    kept
}

/// Text that `""` clears.
fn clearable(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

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

#[derive(Debug, Default)]
pub(crate) struct NewPhase {
    pub name: String,
    pub detail: Option<String>,
    pub tasks: Vec<String>,
}

impl NewPhase {
    pub fn add_to(&self, plan: &mut Plan, ticket: usize) -> Result<PhaseAt> {
        let at = plan.add_phase(ticket, &self.name)?;
        self.tasks.iter().try_for_each(|text| plan.add_task(at, text).map(drop))?;
        PhaseFields { name: None, detail: self.detail.clone() }.set(plan.phase_mut(at)).map(|()| at)
    }
}

/// Sets every field but the slug, which differs between creating and renaming.
pub(crate) fn set_plan_fields(repo: &Repo, plan: &mut Plan, fields: &PlanFields) -> Result<()> {
    if let Some(intent) = &fields.intent {
        plan.intent = required("a plan's intent", intent)?;
    }
    if let Some(branch) = &fields.branch {
        plan.branch = clearable(branch).map(Branch::from_override).transpose()?;
    }
    if let Some(base) = fields.base.as_deref().map(clearable) {
        if base.is_some() || plan.base_branch.is_some() {
            let (branch, commit) = resolve_base(repo, base)?;
            if let Some(owner) = plan.owner_of(&branch) {
                let message = format!(
                    "{branch} is the branch of {}, so it cannot be the plan's base",
                    plan.label(owner)
                );
                let edit = Command::TicketEdit.arg("TICKET").option(Flag::On, "TICKET");
                return Err(Error::new(
                    Code::Cycle,
                    message,
                    hint!("{} stacks one ticket on another", edit),
                ));
            }
            if plan.base_branch.as_ref().is_some_and(|recorded| *recorded != branch) {
                (plan.base_branch, plan.base_sha) = (Some(branch), Some(commit));
            }
        }
        plan.base_ref = base.map(str::to_owned);
    }
    for (field, text) in [(&mut plan.title, &fields.title), (&mut plan.source, &fields.source)] {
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

/// What can be set on a ticket. `None` leaves a field alone, and a list replaces the old one.
#[derive(Debug, Default)]
pub(crate) struct TicketFields {
    pub name: Option<String>,
    pub slug: Option<String>,
    pub detail: Option<String>,
    pub skills: Option<Vec<String>>,
    /// Selectors, or `previous` for the default.
    pub after: Option<Vec<String>>,
    /// A selector, `trunk`, or `previous` for the default.
    pub on: Option<String>,
    pub scope: Option<Vec<String>>,
    pub accept: Option<Vec<String>>,
    pub manual_checks: Option<Vec<String>>,
    pub milestone: Option<bool>,
    pub kind: Option<TicketKind>,
    pub approval: bool,
    pub merged: bool,
    /// A new name for its branch.
    pub branch: Option<String>,
    pub review_url: Option<String>,
    /// Added after those that it has.
    pub phases: Vec<NewPhase>,
}

const PREVIOUS: &str = "previous";

/// Sets the fields that adding and editing treat alike.
pub(crate) fn set_ticket_fields(
    plan: &mut Plan,
    index: usize,
    fields: &TicketFields,
) -> Result<()> {
    let other = |selector: &str| match plan.find_ticket(selector)? {
        found if found == index => Err(Error::new(
            Code::Cycle,
            format!("{} cannot come after itself", plan.label(index)),
            "name another ticket",
        )),
        found => Ok(plan.tickets[found].id),
    };
    let on = fields.on.as_deref().map(|on| match on {
        "trunk" => Ok(On::Trunk),
        PREVIOUS | "" => Ok(On::Previous),
        name if plan.base_branch.as_deref() == Some(name) && plan.find_ticket(name).is_err() => {
            Ok(On::Trunk)
        }
        selector => other(selector).map(On::Ticket),
    });
    let after = fields.after.as_deref().map(listed).map(|after| match after == [PREVIOUS] {
        true => Ok(None),
        false => after.iter().map(|selector| other(selector)).collect::<Result<Vec<_>>>().map(Some),
    });
    let (on, after) = (on.transpose()?, after.transpose()?);

    let ticket = &mut plan.tickets[index];
    ticket.on = on.unwrap_or(ticket.on);
    if let Some(after) = after {
        ticket.depends_on = after;
    }
    if let Some(detail) = &fields.detail {
        ticket.detail = detail.trim().to_owned();
    }
    if let Some(skills) = &fields.skills {
        ticket.skills = listed(skills);
    }
    if let Some(scope) = &fields.scope {
        ticket.write_scope = listed(scope);
        Scope::new(&ticket.write_scope)?;
    }
    if fields.accept.is_some() || fields.manual_checks.is_some() {
        let (mut manual, mut commands): (Vec<_>, Vec<_>) =
            ticket.acceptance.drain(..).partition(|check| matches!(check, Check::Manual { .. }));
        if let Some(accept) = &fields.accept {
            commands = listed(accept)
                .into_iter()
                .map(|command| Check::Command { command, prints: None })
                .collect();
        }
        if let Some(checks) = &fields.manual_checks {
            manual = listed(checks).into_iter().map(|text| Check::Manual { text }).collect();
        }
        ticket.acceptance = [commands, manual].concat();
    }
    ticket.milestone = fields.milestone.unwrap_or(ticket.milestone);
    ticket.kind = fields.kind.unwrap_or(ticket.kind);
    if fields.approval {
        ticket.approval = Approval::Required;
    }
    for phase in &fields.phases {
        phase.add_to(plan, index)?;
    }
    Ok(())
}
