//! A person's part in an agreed plan: `human` and `hybrid` tickets, and the review at a milestone.

use super::{freed_from, is_agreed, person_only, tickets, tickets_by_id};
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::Command;
use crate::model::{Plan, Ticket, TicketKind, TicketStatus};

/// Refuses an agent's commit on a person's ticket. Comparing plans cannot tell it from the
/// person's own commit, which a sync brings in.
pub(crate) fn require_agent_may_commit(ws: &Workspace) -> Result<()> {
    let stack = ws.stack()?;
    let plan = &stack.plan;
    match stack.current().filter(|&index| plan.tickets[index].kind == TicketKind::Human) {
        Some(index) if is_agreed(plan) => Err(needs_a_person(plan, index, "commit to it")),
        _ => Ok(()),
    }
}

/// The ticket that an agent starts when it names none: never a person's. `None` lets `start` choose.
pub(crate) fn ticket_for_agent(ws: &Workspace) -> Result<Option<String>> {
    let mut plan = ws.stack()?.plan;
    let is_human = |ticket: &Ticket| ticket.kind == TicketKind::Human;
    let Some(first) = plan.next_to_start().filter(|&at| is_human(&plan.tickets[at])) else {
        return Ok(None);
    };
    // Marked as started in this copy, they are skipped but still block their dependents.
    let pending = plan.tickets.iter_mut().filter(|it| it.status == TicketStatus::Pending);
    pending.filter(|it| is_human(it)).for_each(|it| it.status = TicketStatus::InProgress);
    match plan.next_to_start().filter(|&at| plan.blockers(at).is_empty()) {
        Some(index) => Ok(Some((index + 1).to_string())),
        None => Err(needs_a_person(&plan, first, "start it")),
    }
}

fn needs_a_person(plan: &Plan, index: usize, what: &str) -> Error {
    let (label, kind) = (plan.label(index), plan.tickets[index].kind);
    Error::new(
        Code::NotAccepted,
        format!("{label} is a {kind} ticket, so only a person can {what}"),
        "this part is theirs; continue with whatever else `next` offers",
    )
}

pub(super) fn check(before: &Plan, after: &Plan) -> Result<()> {
    let by_id = tickets_by_id(after);
    for (index, old) in tickets(before).filter(|_| is_agreed(before)) {
        // A person merged it, so a person has agreed that it is done.
        let Some(new) = by_id.get(&old.id).filter(|new| !new.merged) else { continue };
        let needs_person = old.kind != TicketKind::Auto && !old.is_finished();
        if let Some(what) = bypass(old, new).filter(|_| needs_person) {
            return Err(needs_a_person(before, index, what));
        }
        if (needs_person || (old.milestone && !old.status.has_passed_review()))
            && let Some(freed) = freed_from(before, after, old.id)
        {
            let (later, earlier) = (before.label(freed), before.label(index));
            let message = format!(
                "{later} comes after {earlier}, which needs a person, so only a person can change that order"
            );
            return Err(person_only(message, Command::TicketMove));
        }
    }
    Ok(())
}

/// What the change does to an unfinished ticket that only a person may do, if anything.
fn bypass(old: &Ticket, new: &Ticket) -> Option<&'static str> {
    let is_gone = |at: usize| new.active_phases().all(|(_, it)| it.id != old.phases[at].id);
    if old.kind == TicketKind::Human && old.tracked.is_none() && new.tracked.is_some() {
        Some("start it")
    } else if old.open_phases().any(is_gone) {
        Some("remove its phases")
    } else if new.status != old.status && new.status.has_passed_review() {
        Some("close it with phases uncommitted")
    } else {
        None
    }
}
