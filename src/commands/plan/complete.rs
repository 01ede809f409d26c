//! `stack plan complete`: closes a plan by hand.

use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::text::count;
use crate::model::{EventKind, PlanStatus, TicketStatus};
use crate::plans::change::{Edited, Item, Verb, change_plan};

/// Completes the plan by hand. Its tickets keep their statuses.
pub(crate) fn complete(ws: &Workspace) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::COMPLETE, |edit| {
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
pub(crate) fn unfinished_warning(ws: &Workspace) -> Result<Option<String>> {
    let plan = ws.stack()?.plan;
    let tickets = plan.tickets.iter().filter(|ticket| ticket.is_in_plan());
    let unfinished = tickets.filter(|ticket| ticket.status != TicketStatus::Completed).count();
    Ok((plan.status.is_open() && unfinished > 0)
        .then(|| format!("plan {} has {}", plan.slug, count(unfinished, "unfinished ticket"))))
}
