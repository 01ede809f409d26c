//! `stack hooks`: what is installed, what is trusted, and what waits for a retry.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::events::{deliver, events_with_listeners};
use crate::engine::fired::FiredEvent;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::hooks::{Bundle, Hook, InstallResult, Installed};
use crate::model::{EventKind, Move, PhaseAt, PlanStatus, Ticket, TicketStatus, Transition};
use crate::store::EventId;
use crate::team::forge::connect_forge;

/// An event that waits for `stack hooks retry`.
#[derive(Debug, Serialize)]
pub(crate) struct FailedEvent {
    pub id: EventId,
    pub event: String,
    pub ticket: Option<String>,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct HookList {
    pub folder: String,
    pub installed: Vec<Hook>,
    pub failed: Vec<FailedEvent>,
}

pub(crate) fn list(ws: &Workspace) -> Result<HookList> {
    let hooks = ws.hooks();
    for path in hooks.misnamed() {
        ws.warn(format!("{} is not named after an event, so it never runs", path.display()));
    }
    let folder = hooks.local_folder().display().to_string();
    Ok(HookList { folder, installed: hooks.all()?, failed: failed_events(ws)? })
}

pub(super) fn failed_events(ws: &Workspace) -> Result<Vec<FailedEvent>> {
    let failed = ws.hooks().undelivered()?.into_iter().map(|queued| FailedEvent {
        event: queued.event.kind.to_string(),
        ticket: queued.event.ticket().map(str::to_owned),
        id: queued.event.id,
        reason: queued.failure.unwrap_or_else(|| "its delivery was interrupted".into()),
    });
    Ok(failed.collect())
}

pub(crate) fn install(ws: &Workspace, bundles: &[Bundle]) -> Result<Vec<Installed>> {
    require_no_worker(ws, "install hooks")?;
    let mut placed = Vec::new();
    for &bundle in bundles {
        placed.extend(ws.hooks().install(bundle)?);
    }
    for hook in placed.iter().filter(|hook| hook.result == InstallResult::Occupied) {
        let (path, script) = (&hook.path, hook.script.trim_end());
        ws.warn(format!(
            "{path} exists and was left alone; to combine the two, add this:\n{script}"
        ));
    }
    if bundles.contains(&Bundle::Forge)
        && let Err(error) = connect_forge(ws)
    {
        ws.warn(hint!("no pull request can be opened yet: {}", error));
    }
    Ok(placed)
}

pub(crate) fn trust(ws: &Workspace) -> Result<Vec<String>> {
    require_no_worker(ws, "trust hooks")?;
    let had_none = ws.store.trusted_hooks()?.is_empty();
    let trusted = ws.hooks().trust()?;
    if trusted.is_empty() && had_none {
        let message = "there are no team hooks in .stack/hooks to trust";
        let hint =
            hint!("a hook is named after its event; {} shows those found", Command::HooksList);
        return Err(Error::new(Code::NotFound, message, hint));
    }
    Ok(trusted)
}

/// Delivers the waiting events again, or with `discard` forgets them. Returns what was waiting.
pub(crate) fn retry(ws: &Workspace, discard: bool) -> Result<Vec<FailedEvent>> {
    require_no_worker(ws, "run or discard hooks")?;
    let waiting = failed_events(ws)?;
    if discard {
        waiting.iter().try_for_each(|failed| ws.store.remove_event(&failed.id))?;
    } else {
        ws.hooks().retry(&mut ws.side_effects.borrow_mut().hooks)?;
    }
    Ok(waiting)
}

/// Fires a past event again, for hooks that were not installed or not trusted when it happened.
pub(crate) fn fire(ws: &Workspace, kind: EventKind, selector: Option<&str>) -> Result<usize> {
    require_no_worker(ws, "run hooks")?;
    let stack = ws.stack()?;
    let plan = &stack.plan;
    let has_happened_to = |ticket: &Ticket| match kind {
        EventKind::TicketStarted | EventKind::PhaseCommitted => ticket.live().is_some(),
        EventKind::TicketPushed => ticket.live().is_some() && ticket.pushed.is_some(),
        EventKind::TicketReadyForReview => ticket.status.after(Move::Submit) == Transition::Stay,
        EventKind::TicketReviewed => ticket.status.after(Move::Review) == Transition::Stay,
        EventKind::TicketCompleted => ticket.status == TicketStatus::Completed,
        EventKind::TicketMerged => ticket.merged,
        EventKind::PlanAccepted
        | EventKind::PlanCompleted
        | EventKind::RunWaiting
        | EventKind::RunFinished => false,
    };
    let named = selector.map(|selector| plan.find_ticket(selector)).transpose()?;
    let merged = (0..plan.tickets.len()).filter(|&index| plan.tickets[index].merged);
    let tickets = merged.chain(plan.stack_order()).filter(|&index| {
        named.is_none_or(|named| named == index) && has_happened_to(&plan.tickets[index])
    });
    let fired: Vec<FiredEvent> = match (kind, plan.status) {
        (EventKind::PlanAccepted, PlanStatus::Accepted)
        | (EventKind::PlanCompleted, PlanStatus::Completed) => {
            vec![FiredEvent::new(kind, plan, None)]
        }
        (EventKind::PhaseCommitted, _) => {
            let phases = tickets.flat_map(|ticket| {
                (0..plan.tickets[ticket].phases.len()).map(move |phase| PhaseAt { ticket, phase })
            });
            phases
                .filter(|&at| plan.phase(at).commit().is_some())
                .map(|at| FiredEvent::phase_committed(plan, at))
                .collect()
        }
        _ => tickets.map(|index| FiredEvent::new(kind, plan, Some(index))).collect(),
    };
    if fired.is_empty() {
        let message = format!("{kind} has not happened here");
        let hint = hint!("only what has happened can be fired again; see {}", Command::Status);
        return Err(Error::new(Code::InvalidTransition, message, hint));
    }
    let events = events_with_listeners(ws, &stack, &fired)?;
    deliver(ws, &events).map(|()| events.len())
}

/// The selector and name of the phase that a commit made now would be for. With `adopting`,
/// only if HEAD is a commit that is in no phase.
pub(crate) fn current_phase(ws: &Workspace, adopting: bool) -> Result<Option<(String, String)>> {
    let stack = ws.stack()?;
    let at = stack.phase(None).ok().filter(|at| {
        let tip = stack.plan.tickets[at.ticket].live().map(|tracked| tracked.tip);
        tip.is_some()
            && (!adopting || stack.unowned(at.ticket).any(|commit| Some(commit.id) == tip))
    });
    Ok(at.map(|at| (at.to_string(), stack.plan.phase(at).name.clone())))
}
