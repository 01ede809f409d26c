//! A person's part in an agreed plan: `human` and `hybrid` tickets, and the review at a milestone.

use super::{freed_from, is_settled, tickets, tickets_by_id};
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::model::{Plan, Ticket, TicketKind, TicketStatus};

/// Refuses an agent's commit on a person's ticket. Comparing plans cannot tell it from the
/// person's own commit, which a sync brings in.
pub(crate) fn require_agent_may_commit(ws: &Workspace) -> Result<()> {
    let stack = ws.stack()?;
    let plan = &stack.plan;
    match stack.current().filter(|&index| plan.tickets[index].kind == TicketKind::Human) {
        Some(index) if is_settled(plan) => Err(left_to_a_person(plan, index, "commit to it")),
        _ => Ok(()),
    }
}

/// What an agent's start means with no ticket named, which is never a person's ticket.
/// `None` leaves the choice to `start`.
pub(crate) fn ticket_for_agent(ws: &Workspace) -> Result<Option<String>> {
    let mut plan = ws.stack()?.plan;
    let is_human = |ticket: &Ticket| ticket.kind == TicketKind::Human;
    let Some(first) = plan.next_to_start().filter(|&at| is_human(&plan.tickets[at])) else {
        return Ok(None);
    };
    // In this copy they are under way: passed over, and still waited for.
    let pending = plan.tickets.iter_mut().filter(|it| it.status == TicketStatus::Pending);
    pending.filter(|it| is_human(it)).for_each(|it| it.status = TicketStatus::InProgress);
    match plan.next_to_start().filter(|&at| plan.blockers(at).is_empty()) {
        Some(index) => Ok(Some((index + 1).to_string())),
        None => Err(left_to_a_person(&plan, first, "start it")),
    }
}

fn left_to_a_person(plan: &Plan, index: usize, what: &str) -> Error {
    let (label, kind) = (plan.label(index), plan.tickets[index].kind);
    Error::new(
        Code::NotAccepted,
        format!("{label} is a {kind} ticket, so only a person can {what}"),
        "ask the user to do this, and go on with whatever else `next` offers",
    )
}

pub(super) fn check(before: &Plan, after: &Plan) -> Result<()> {
    let by_id = tickets_by_id(after);
    for (index, old) in tickets(before).filter(|_| is_settled(before)) {
        // A merge is a person's word that the ticket is done.
        let Some(new) = by_id.get(&old.id).filter(|new| !new.merged) else { continue };
        let needs_person = old.kind != TicketKind::Auto && !old.is_finished();
        if let Some(what) = shortcut(old, new).filter(|_| needs_person) {
            return Err(left_to_a_person(before, index, what));
        }
        if (needs_person || (old.milestone && !old.status.has_passed_review()))
            && let Some(freed) = freed_from(before, after, old.id)
        {
            return Err(Error::new(
                Code::NotAccepted,
                format!(
                    "{} comes after {}, which needs a person, so only a person can change that order",
                    before.label(freed),
                    before.label(index)
                ),
                "ask the user to make this change, with `stack ticket edit` or `stack ticket move`",
            ));
        }
    }
    Ok(())
}

/// How a change takes an unfinished ticket further without the person that it needs.
fn shortcut(old: &Ticket, new: &Ticket) -> Option<&'static str> {
    let is_gone = |at: usize| new.active_phases().all(|(_, it)| it.id != old.phases[at].id);
    if old.kind == TicketKind::Human && old.cut.is_none() && new.cut.is_some() {
        Some("start it")
    } else if old.open_phases().any(is_gone) {
        Some("take out its phases")
    } else if new.status != old.status && new.status.has_passed_review() {
        Some("close it with phases uncommitted")
    } else {
        None
    }
}
