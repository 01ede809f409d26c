//! Editing tickets, and the lifecycle moves that need no commit or push.

use super::{Edited, Item, NewPhase, Verb, listed};
use crate::error::{Code, Error, Result};
use crate::formats::scope::Scope;
use crate::model::text::{count, required};
use crate::model::{Approval, Check, Move, On, Plan, PlanStatus, TicketKind};
use crate::ops::edit::Edit;
use crate::ops::{Outcome, Workspace};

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
    pub review_url: Option<String>,
    /// Added after those that it has.
    pub phases: Vec<NewPhase>,
}

const PREVIOUS: &str = "previous";

impl Workspace {
    pub(crate) fn add_ticket(&self, name: &str, fields: &TicketFields) -> Result<Outcome<Edited>> {
        self.change(Verb::ADD, |edit| {
            let plan = &mut edit.stack.plan;
            plan.require_open()?;
            let index = plan.add_ticket(name, fields.slug.as_deref(), edit.now)?;
            set_fields(plan, index, fields).map(|()| Item::Ticket(index))
        })
    }

    /// Changes one ticket, by default the current one. `change` returns where it then is.
    fn change_ticket(
        &self,
        verb: Verb,
        selector: Option<&str>,
        change: impl FnOnce(&mut Edit, usize) -> Result<usize>,
    ) -> Result<Outcome<Edited>> {
        self.change(verb, |edit| {
            let index = edit.stack.ticket(selector)?;
            let index = change(edit, index)?;
            // Now, since a restack that stops at a conflict stores the edit for whoever continues.
            edit.keep_gates().map(|()| Item::Ticket(index))
        })
    }

    pub(crate) fn edit_ticket(
        &self,
        selector: Option<&str>,
        fields: &TicketFields,
    ) -> Result<Outcome<Edited>> {
        // A hook may be run twice, and may give the same address twice.
        let verb = Verb { repeatable: fields.review_url.is_some(), ..Verb::EDIT };
        let mut is_new_url = false;
        let outcome = self.change_ticket(verb, selector, |edit, index| {
            if let Some(name) = &fields.name {
                edit.plan().tickets[index].name = required("a ticket's name", name)?;
            }
            if let Some(slug) = &fields.slug {
                edit.plan().rename_ticket(index, slug)?;
            }
            set_fields(edit.plan(), index, fields)?;
            if fields.merged && !edit.stack.plan.tickets[index].merged {
                edit.merge(index)?;
            }
            if let Some(url) = &fields.review_url {
                edit.stack.plan.check_order()?;
                is_new_url = self.set_review_url(&mut edit.stack, index, url.trim())?;
            }
            Ok(index)
        })?;
        Ok(outcome.map(|edited| match is_new_url && !edited.changed {
            true => Edited { changed: true, summary: "Recorded its review".into(), ..edited },
            false => edited,
        }))
    }

    pub(crate) fn move_ticket(&self, selector: &str, position: usize) -> Result<Outcome<Edited>> {
        self.change_ticket(Verb::MOVE, Some(selector), |edit, index| {
            edit.plan().move_ticket(index, position)
        })
    }

    pub(crate) fn drop_ticket(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.change_ticket(Verb::DROP, selector, |edit, index| {
            edit.advance(index, Move::Drop).map(|_| index)
        })
    }

    pub(crate) fn restore_ticket(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.change_ticket(Verb::RESTORE, selector, |edit, index| {
            let restored = edit.stack.plan.restore_ticket(index, edit.now)?;
            if restored != index {
                self.warn(format!(
                    "later tickets have been started, so it comes after them, at position {}",
                    restored + 1
                ));
            }
            Ok(restored)
        })
    }

    pub(crate) fn abandon_ticket(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.change_ticket(Verb::ABANDON, selector, |edit, index| {
            edit.advance(index, Move::Abandon).map(|_| index)
        })
    }

    pub(crate) fn reopen_ticket(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.change_ticket(Verb::REOPEN, selector, |edit, index| {
            edit.advance(index, Move::Reopen)?;
            // Nobody was watching its branch while it was abandoned.
            let tip = edit.stack.find_branch(&self.repo, index)?;
            edit.stack.look(&self.repo, index, tip, tip.is_some()).map(|()| index)
        })
    }

    pub(crate) fn approve_ticket(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.change_ticket(Verb::APPROVE, selector, |edit, index| {
            let label = edit.stack.plan.label(index);
            self.grant(&mut edit.stack.plan.tickets[index].approval, &label, edit.now)
                .map(|()| index)
        })
    }

    pub(super) fn grant(
        &self,
        approval: &mut Approval,
        label: &str,
        now: crate::model::Time,
    ) -> Result<()> {
        match approval {
            Approval::NotNeeded => {
                return Err(Error::new(
                    Code::NoChange,
                    format!("{label} does not wait for approval"),
                    "`stack next` shows what does",
                ));
            }
            Approval::Required => {
                *approval = Approval::Granted { by: self.repo.committer()?.who(), at: now }
            }
            Approval::Granted { .. } => {}
        }
        Ok(())
    }

    pub(crate) fn mark_reviewed(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.move_forward(
            Verb::repeatable("mark as reviewed", "Marked as reviewed:"),
            selector,
            Move::Review,
        )
    }

    pub(crate) fn complete_ticket(&self, selector: Option<&str>) -> Result<Outcome<Edited>> {
        self.move_forward(Verb::COMPLETE, selector, Move::Complete)
    }

    fn move_forward(
        &self,
        verb: Verb,
        selector: Option<&str>,
        step: Move,
    ) -> Result<Outcome<Edited>> {
        self.change_ticket(verb, selector, |edit, index| {
            let plan = &edit.stack.plan;
            if plan.status == PlanStatus::Abandoned {
                plan.require_open()?;
            }
            plan.require_no_hold(index)?;
            let (label, open) = (plan.label(index), plan.tickets[index].open_phases().count());
            if edit.advance(index, step)? {
                if open > 0 {
                    self.warn(format!("{label} still has {}", count(open, "uncommitted phase")));
                } else if edit.stack.needs_push(index) {
                    self.warn(format!("{label} has commits that stack has not pushed; `stack submit {}` pushes them", index + 1));
                }
            }
            Ok(index)
        })
    }
}

/// Sets the fields that adding and editing treat alike.
pub(super) fn set_fields(plan: &mut Plan, index: usize, fields: &TicketFields) -> Result<()> {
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
        let at = plan.add_phase(index, &phase.name)?;
        phase.tasks.iter().try_for_each(|text| plan.add_task(at, text).map(drop))?;
    }
    Ok(())
}
