//! Starting a ticket of a shared plan, which another clone may be starting too.

use super::{
    Start, Started, create_branch, plan_start, require_dependencies_below, require_startable,
};
use crate::error::{Code, Result};
use crate::team::share::{release_unused_claim, take_ticket_claim};

/// Claims the ticket on the remote first, without the lock. If no ticket is named, one that
/// another clone has claimed is skipped for the next that is ready.
pub(super) fn start_claimed(mut start: Start) -> Result<Started> {
    let ws = start.ws;
    let mut preview = ws.stack()?;
    let (first, _) = plan_start(&start, &mut preview)?;
    let is_ready = |&index: &usize| {
        start.options.ticket.is_none()
            && require_startable(&preview, index, false).is_ok()
            && require_dependencies_below(&preview, index).is_ok()
    };
    let mut others = (first + 1..preview.plan.tickets.len()).filter(is_ready);
    let (mut index, mut skipped) = (first, Vec::new());
    let held = loop {
        match take_ticket_claim(ws, &preview.plan, index) {
            Err(error) if error.code == Code::Claimed => skipped.push(error),
            held => break held?,
        }
        index = others.next().ok_or_else(|| skipped[0].clone())?;
    };
    skipped.into_iter().for_each(|error| ws.warn(error.message));
    let ticket = &preview.plan.tickets[index];
    start.options.ticket = Some(ticket.slug.to_string());
    create_branch(&start).inspect_err(|_| {
        // It may have failed after the branch was created.
        let mut stored =
            ws.store.plan(preview.plan.id).into_iter().flatten().flat_map(|it| it.tickets);
        if !stored.any(|it| it.id == ticket.id && it.tracked.is_some()) {
            release_unused_claim(ws, held);
        }
    })
}
