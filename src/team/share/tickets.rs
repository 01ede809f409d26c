//! The claims that keep two clones from taking one ticket of a shared plan.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::claims::{
    HeldClaim, Hold, Terms, claim_names, clone_id, find_claim, release_claim, release_own_claim,
    take_claim,
};
use super::document::SharedStatus;
use super::versions::{common_version, fetch_version};
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::model::{Plan, Slug, TicketId, TicketStatus, Time};
use crate::store::RecordKind;

/// How long a ticket's claim lasts, unless `stack.claimSeconds` says otherwise: a week.
const CLAIM_SECONDS: u32 = 7 * 24 * 60 * 60;

/// Another clone's claim on a ticket, as of the last pull.
#[derive(Serialize, Deserialize)]
struct Holder {
    by: String,
    expires_at: Time,
}

type Holders = HashMap<TicketId, Holder>;

/// Whether the current plan's tickets must be claimed. For an unshared one, this is one query.
pub(crate) fn uses_claims(ws: &Workspace) -> Result<bool> {
    Ok(ws.store.is_shared(ws.plan_id()?)? && ws.repo.config()?.flag("stack.claims", true)?)
}

/// Takes or renews the claim on a ticket of the current plan, if that is shared.
pub(crate) fn claim_ticket(ws: &Workspace, id: TicketId) -> Result<()> {
    if !uses_claims(ws)? {
        return Ok(());
    }
    let plan = ws.stack()?.plan;
    plan.index_of(id).map_or(Ok(()), |index| take_ticket_claim(ws, &plan, index).map(drop))
}

/// Fails with [`Code::Claimed`] if another clone has the ticket, or has changed its status.
pub(crate) fn take_ticket_claim(ws: &Workspace, plan: &Plan, index: usize) -> Result<HeldClaim> {
    let lasts = ws.repo.config()?.seconds("stack.claimSeconds", CLAIM_SECONDS)?;
    let terms = Terms { owner: &clone_id(ws)?, hold: Hold::Reserved, lasts };
    let taken = take_claim(ws, &claim_name(plan, index), &plan.label(index), terms);
    let held = taken.map_err(|error| match error.code {
        Code::FetchFailed | Code::PushFailed => error.map_hint(|hint| {
            let opt_out = "`git config stack.claims false`";
            hint!("{}; to start a shared plan's ticket offline, run {opt_out}", hint)
        }),
        Code::Claimed => error.map_hint(|hint| {
            hint!("{} brings their work once they have pushed it; {}", Command::PlanPull, hint)
        }),
        _ => error,
    })?;
    // Only after the claim: its last owner pushed the ticket's state before releasing it.
    if let Err(error) = require_unchanged_elsewhere(ws, plan, index) {
        release_unused_claim(ws, held);
        return Err(error);
    }
    let mut holders = read_holders(ws, plan)?;
    if holders.remove(&plan.tickets[index].id).is_some() {
        set_holders(ws, plan, &holders)?;
    }
    Ok(held)
}

fn require_unchanged_elsewhere(ws: &Workspace, plan: &Plan, index: usize) -> Result<()> {
    let Some(shared) = &plan.shared else { return Ok(()) };
    let newer = fetch_version(ws, &shared.name)?.filter(|it| it.id != shared.version);
    let Some(newer) = newer else { return Ok(()) };
    let ours = &plan.tickets[index];
    let known = common_version(ws, plan, &newer)?;
    if newer.doc.status == SharedStatus::Abandoned
        && known.as_ref().is_none_or(|known| known.status != SharedStatus::Abandoned)
    {
        let message = format!("plan {} has been abandoned in another clone", plan.slug);
        let hint =
            hint!("to resume it, run {} and then {}", Command::PlanPull, Command::PlanReopen);
        return Err(Error::new(Code::PlanClosed, message, hint));
    }
    let was = known.as_ref().and_then(|known| known.ticket(ours.id)).map(|it| it.status);
    if let Some(status) = newer.doc.ticket(ours.id).map(|ticket| ticket.status)
        && ![Some(TicketStatus::Pending), Some(ours.status), was].contains(&Some(status))
    {
        let message = format!("{} is {} in another clone", plan.label(index), status.words());
        let hint = hint!("{} brings the plan up to date", Command::PlanPull);
        return Err(Error::new(Code::Claimed, message, hint));
    }
    Ok(())
}

/// Records which tickets other clones have, so that `next` can skip them without a fetch.
pub(super) fn record_claims(ws: &Workspace, plan: &Plan) -> Result<()> {
    let (claimed, us) = (claim_names(ws, &claim_folder(plan))?, clone_id(ws)?);
    let mut holders = Holders::new();
    for (index, ticket) in plan.tickets.iter().enumerate() {
        if claimed.contains(&ticket.id.to_string())
            && let Some((_, claim)) = find_claim(ws, &claim_name(plan, index))?
            && claim.owner != us
        {
            holders.insert(ticket.id, Holder { by: claim.by, expires_at: claim.expires_at });
        }
    }
    set_holders(ws, plan, &holders)
}

/// Releases a claim that turned out not to be needed. One that this clone had before stays.
pub(crate) fn release_unused_claim(ws: &Workspace, held: HeldClaim) {
    if !held.resumed
        && let Err(error) = release_claim(ws, held)
    {
        ws.warn(hint!("the ticket stays claimed until the next {}: {error}", Command::PlanPush));
    }
}

/// Releases this clone's claims on the tickets that are not in progress, or on `all`.
/// The pushed plan keeps others from starting them again.
pub(super) fn release_tickets(ws: &Workspace, plan: &Plan, all: bool) -> Vec<Slug> {
    let mut released = Vec::new();
    let mut release = || {
        let claimed = claim_names(ws, &claim_folder(plan))?;
        for (index, ticket) in plan.tickets.iter().enumerate() {
            let name = claim_name(plan, index);
            if claimed.contains(&ticket.id.to_string())
                && (all || ticket.status != TicketStatus::InProgress)
                && release_own_claim(ws, &name, &clone_id(ws)?)?
            {
                released.push(ticket.slug.clone());
            }
        }
        Ok::<_, Error>(())
    };
    if let Err(error) = release() {
        ws.warn(format!("the plan was pushed, but its claims stay: {error}"));
    }
    released
}

/// The tickets that other clones had claimed at the last pull, each with who has it.
pub(crate) fn claimed_elsewhere(ws: &Workspace, plan: &Plan) -> Result<Vec<(usize, String)>> {
    let mut holders = read_holders(ws, plan)?;
    let claimed = plan.tickets.iter().enumerate().filter_map(|(index, ticket)| {
        let holder = holders.remove(&ticket.id).filter(|it| it.expires_at > Time::now())?;
        let is_open = matches!(ticket.status, TicketStatus::Pending | TicketStatus::InProgress);
        is_open.then_some((index, holder.by))
    });
    Ok(claimed.collect())
}

fn read_holders(ws: &Workspace, plan: &Plan) -> Result<Holders> {
    Ok(ws.store.record(RecordKind::Claims, &plan.id.to_string())?.unwrap_or_default())
}

fn set_holders(ws: &Workspace, plan: &Plan, holders: &Holders) -> Result<()> {
    let key = plan.id.to_string();
    if ws.dry_run { Ok(()) } else { ws.store.set_record(RecordKind::Claims, &key, holders) }
}

fn claim_folder(plan: &Plan) -> String {
    format!("tickets/{}/", plan.id)
}

fn claim_name(plan: &Plan, index: usize) -> String {
    format!("{}{}", claim_folder(plan), plan.tickets[index].id)
}
