//! What hooks are told: the variables and the JSON document of an event.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Workspace;
use super::survey::Stack;
use super::view::{PhaseView, PlanView};
use crate::error::Result;
use crate::hooks::HookRun;
use crate::model::{EventKind, Invite, PhaseAt, Plan, TicketStatus, Veto};
use crate::store::{Event, EventId};

/// An event that has happened in memory. Its document is made once the change is complete.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fired {
    kind: EventKind,
    /// The ticket, and its status at that moment: one command may take it through several.
    ticket: Option<(usize, TicketStatus)>,
    phase: Option<usize>,
    /// What `submit` was asked to do for the ticket's review.
    #[serde(default)]
    pub invite: Invite,
}

impl Fired {
    pub fn new(kind: EventKind, plan: &Plan, ticket: Option<usize>) -> Self {
        Self {
            kind,
            ticket: ticket.map(|index| (index, plan.tickets[index].status)),
            phase: None,
            invite: Invite::default(),
        }
    }

    pub fn phase_committed(plan: &Plan, at: PhaseAt) -> Self {
        Self {
            phase: Some(at.phase),
            ..Self::new(EventKind::PhaseCommitted, plan, Some(at.ticket))
        }
    }
}

impl Workspace {
    /// Whether any script would run for this event. Those that would not are noted as skipped.
    fn has_listeners(&self, event: &impl Display) -> Result<bool> {
        let hooks = self.hooks().of(&event.to_string())?;
        let skipped: Vec<_> = hooks
            .iter()
            .filter_map(|hook| Some(HookRun::skipped(hook, hook.why_skipped()?)))
            .collect();
        let any = skipped.len() < hooks.len();
        if !any {
            self.aftermath.borrow_mut().hooks.extend(skipped);
        }
        Ok(any)
    }

    pub(super) fn events_with_listeners(
        &self,
        stack: &Stack,
        fired: &[Fired],
    ) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        for Fired { kind, ticket, phase, invite } in fired {
            if self.has_listeners(kind)? {
                events.push(self.event(*kind, stack, *ticket, *phase, invite)?);
            }
        }
        Ok(events)
    }

    /// Lets the `pre-*` hooks refuse. They may call `stack`, so the lock must not be held.
    pub(super) fn ask_hooks(
        &self,
        veto: Veto,
        stack: &Stack,
        ticket: usize,
        phase: Option<usize>,
    ) -> Result<()> {
        if self.dry_run || !self.has_listeners(&veto)? {
            return Ok(());
        }
        let event = self.event(
            veto,
            stack,
            Some((ticket, stack.plan.tickets[ticket].status)),
            phase,
            &Invite::default(),
        )?;
        self.hooks().ask(&event, &mut self.aftermath.borrow_mut().hooks)
    }

    pub(super) fn event<Kind: Display>(
        &self,
        kind: Kind,
        stack: &Stack,
        ticket: Option<(usize, TicketStatus)>,
        phase: Option<usize>,
        invite: &Invite,
    ) -> Result<Event<Kind>> {
        let plan = &stack.plan;
        let view =
            ticket.map(|(index, status)| super::TicketView { status, ..stack.ticket_view(index) });
        let view = view.as_ref();
        let phase: Option<&PhaseView> =
            view.zip(phase).map(|(ticket, index)| &ticket.phases[index]);
        let remote = self.repo.config()?.push_remote().ok();
        let base_ref = view.map_or(plan.base_branch.as_ref(), |ticket| ticket.base_branch.as_ref());
        let base_sha = view.map_or(plan.base_sha, |ticket| ticket.base_sha);
        let variables = [
            ("BASE_REF", text(base_ref)),
            ("BASE_SHA", text(base_sha)),
            ("HEAD_REF", text(view.and_then(|ticket| ticket.branch.as_ref()))),
            ("HEAD_SHA", text(view.and_then(|ticket| ticket.head_sha))),
            ("REMOTE", text(remote)),
            ("PLAN_SLUG", plan.slug.to_string()),
            ("PLAN_INTENT", plan.intent.clone()),
            ("TICKET_SLUG", text(view.map(|ticket| &ticket.slug))),
            ("TICKET_NAME", text(view.map(|ticket| &ticket.name))),
            ("TICKET_STATUS", text(view.map(|ticket| ticket.status))),
            ("TICKET_MERGED", text(view.map(|ticket| ticket.merged))),
            ("REVIEW_REVIEWERS", invite.reviewers.join(",")),
            ("REVIEW_LABELS", invite.labels.join(",")),
            ("PHASE_NAME", text(phase.map(|phase| &phase.name))),
        ];
        let tickets = plan.tickets.iter().zip(1..).map(|(ticket, position)| {
            json!({
                "position": position,
                "slug": ticket.slug,
                "name": ticket.name,
                "status": ticket.status,
                "merged": ticket.merged,
                "branch": ticket.branch(),
                "base_branch": ticket.live().and(plan.target_branch(position - 1)),
            })
        });
        let review = ticket.map(|(index, _)| self.describe_review(stack, index)).transpose()?;
        let id = EventId::random();
        let document = json!({
            "event": kind.to_string(),
            "id": id,
            "at": crate::model::Time::now(),
            "remote": remote,
            "plan": PlanView::of(plan),
            "ticket": view,
            "phase": phase,
            "stack": tickets.collect::<Vec<_>>(),
            "review": review,
        });
        Ok(Event {
            id,
            kind,
            variables: variables.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            document,
        })
    }
}

/// A variable is always set, and empty where it does not apply.
fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
