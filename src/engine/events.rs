//! What hooks are told: the variables and the JSON document of an event.

use std::fmt::Display;

use serde_json::json;

use super::Workspace;
use super::fired::FiredEvent;
use super::records::{issue_of, passed_checks};
use super::survey::Stack;
use super::view::{PhaseView, PlanView, ReviewView, TicketView};
use crate::engine::upstream::push_remote;
use crate::error::Result;
use crate::formats::review::{Description, describe, describe_commits};
use crate::git::{Commit, message};
use crate::hooks::HookRun;
use crate::model::{Branch, PreHook, ReviewRequests, Span, TicketStatus};
use crate::store::{Event, EventId};

/// Whether any script would run for this event. Those that would not are noted as skipped.
fn has_listeners(ws: &Workspace, event: &impl Display) -> Result<bool> {
    let hooks = ws.hooks().of(&event.to_string())?;
    let skipped: Vec<_> =
        hooks.iter().filter_map(|hook| Some(HookRun::skipped(hook, hook.why_skipped()?))).collect();
    let any = skipped.len() < hooks.len();
    if !any {
        ws.side_effects.borrow_mut().hooks.extend(skipped);
    }
    Ok(any)
}

pub(crate) fn events_with_listeners(
    ws: &Workspace,
    stack: &Stack,
    fired: &[FiredEvent],
) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for FiredEvent { kind, ticket, phase, invite, pushed } in fired {
        if has_listeners(ws, kind)? {
            events.push(build_event(ws, *kind, stack, *ticket, *phase, invite, *pushed)?);
        }
    }
    Ok(events)
}

/// Queues and delivers events that go with no change.
pub(crate) fn deliver(ws: &Workspace, events: &[Event]) -> Result<()> {
    let ids = events.iter().map(|event| event.id.clone()).collect();
    if let Some(delivery) = ws.hooks().claim_events(ids)? {
        ws.store.atomically(|| events.iter().try_for_each(|event| ws.store.queue_event(event)))?;
        ws.hooks().deliver(delivery, &mut ws.side_effects.borrow_mut().hooks)?;
    }
    Ok(())
}

/// Lets the `pre-*` hooks refuse. They may call `stack`, so the lock must not be held.
pub(crate) fn run_pre_hooks(
    ws: &Workspace,
    pre_hook: PreHook,
    stack: &Stack,
    ticket: usize,
    phase: Option<usize>,
) -> Result<()> {
    let bottom = stack.plan.tickets[stack.plan.downstack(ticket)[0]].live();
    for name in ws.hooks().require_unchanged(pre_hook, bottom.map(|it| it.base))? {
        ws.warn(format!("the trusted hook {name} did not run: this branch does not have it"));
    }
    if ws.dry_run || !has_listeners(ws, &pre_hook)? {
        return Ok(());
    }
    let event = build_event(
        ws,
        pre_hook,
        stack,
        Some((ticket, stack.plan.tickets[ticket].status)),
        phase,
        &ReviewRequests::default(),
        None,
    )?;
    ws.hooks().run_pre_hooks(&event, &mut ws.side_effects.borrow_mut().hooks)
}

pub(crate) fn build_event<Kind: Display>(
    ws: &Workspace,
    kind: Kind,
    stack: &Stack,
    ticket: Option<(usize, TicketStatus)>,
    phase: Option<usize>,
    invite: &ReviewRequests,
    pushed: Option<Span>,
) -> Result<Event<Kind>> {
    let plan = &stack.plan;
    let mut view =
        ticket.map(|(index, status)| TicketView { status, ..TicketView::of(stack, index) });
    if let (Some(view), Some(Span { base, tip })) = (&mut view, pushed) {
        (view.base_sha, view.head_sha) = (Some(base), Some(tip));
    }
    let view = view.as_ref();
    let phase: Option<&PhaseView> = view.zip(phase).map(|(ticket, index)| &ticket.phases[index]);
    let remote = push_remote(&ws.repo, plan).ok();
    // As a forge knows them.
    let on_remote =
        |local: &Branch| plan.owner_of(local).and_then(|at| plan.tickets[at].remote_branch());
    let base_ref = view.map_or(plan.base_branch.as_ref(), |ticket| ticket.base_branch.as_ref());
    let base_ref = base_ref.map(|local| on_remote(local).unwrap_or(local));
    let base_sha = view.map_or(plan.base_sha, |ticket| ticket.base_sha);
    let variables = [
        ("BASE_REF", text(base_ref)),
        ("BASE_SHA", text(base_sha)),
        ("HEAD_REF", text(view.and_then(|ticket| on_remote(ticket.branch.as_ref()?)))),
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
    let review = ticket.map(|(index, _)| describe_review(ws, stack, index)).transpose()?;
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

/// A variable is always set, and empty where it does not apply.
fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub(crate) fn describe_review(ws: &Workspace, stack: &Stack, index: usize) -> Result<Description> {
    let plan = &stack.plan;
    let url = |index| Some(ReviewView::of(stack, index)?.url);
    let ticket = &plan.tickets[index];
    let has_tasks = ticket.phases.iter().any(|phase| !phase.tasks.is_empty());
    if plan.implicit && !has_tasks && ticket.acceptance.is_empty() {
        let commits = stack.commits(index).iter().filter(|commit| !commit.is_merge());
        let text = |it: &Commit| {
            String::from_utf8_lossy(&message::without_trailers(&it.message)).into_owned()
        };
        let messages: Vec<_> = commits.map(text).collect();
        return Ok(describe_commits(plan, index, url, &messages, issue_of(ws, plan, index)?));
    }
    let passed = passed_checks(ws, ticket)?;
    Ok(describe(plan, index, url, &passed, issue_of(ws, plan, index)?))
}
