//! Which tickets other clones had claimed at the last pull.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::engine::Workspace;
use crate::error::Result;
use crate::model::{Plan, TicketId, TicketStatus, Time};
use crate::store::Shelf;

/// Another clone's claim on a ticket, at the last look.
#[derive(Serialize, Deserialize)]
pub(super) struct Holder {
    pub by: String,
    pub expires_at: Time,
}

pub(super) type Holders = HashMap<TicketId, Holder>;

/// The tickets that other clones had at the last pull, each with who has it.
pub(crate) fn claimed_elsewhere(ws: &Workspace, plan: &Plan) -> Result<Vec<(usize, String)>> {
    let mut holders = read_holders(ws, plan)?;
    let claimed = plan.tickets.iter().enumerate().filter_map(|(index, ticket)| {
        let holder = holders.remove(&ticket.id).filter(|it| it.expires_at > Time::now())?;
        let is_open = matches!(ticket.status, TicketStatus::Pending | TicketStatus::InProgress);
        is_open.then_some((index, holder.by))
    });
    Ok(claimed.collect())
}

pub(super) fn read_holders(ws: &Workspace, plan: &Plan) -> Result<Holders> {
    Ok(ws.store.record(Shelf::Claims, &plan.id.to_string())?.unwrap_or_default())
}

pub(super) fn set_holders(ws: &Workspace, plan: &Plan, holders: &Holders) -> Result<()> {
    match ws.dry_run {
        true => Ok(()),
        false => ws.store.set_record(Shelf::Claims, &plan.id.to_string(), holders),
    }
}
