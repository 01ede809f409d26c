//! The claims that keep two clones from taking one ticket of a shared plan.

use super::document::Standing;
use super::news::{Holder, Holders};
use super::{Held, Hold, Terms};
use crate::error::{Code, Error, Result};
use crate::model::{Plan, Slug, TicketId, TicketStatus};
use crate::ops::Workspace;

/// How long a ticket's claim lasts, unless `stack.claimSeconds` says otherwise: a week.
const CLAIM_SECONDS: u32 = 7 * 24 * 60 * 60;

fn claim_folder(plan: &Plan) -> String {
    format!("tickets/{}/", plan.id)
}

fn claim_name(plan: &Plan, index: usize) -> String {
    format!("{}{}", claim_folder(plan), plan.tickets[index].id)
}

impl Workspace {
    /// Whether the current plan's tickets must be claimed. For an unshared one, this is one query.
    pub(in crate::ops) fn uses_claims(&self) -> Result<bool> {
        Ok(self.store.is_shared(self.plan_id()?)?
            && self.repo.config()?.flag("stack.claims", true)?)
    }

    /// Takes or renews the claim on a ticket of the current plan, if that is shared.
    pub(crate) fn claim_ticket(&self, id: TicketId) -> Result<()> {
        if !self.uses_claims()? {
            return Ok(());
        }
        let plan = self.stack()?.plan;
        plan.index_of(id).map_or(Ok(()), |index| self.hold_ticket(&plan, index).map(drop))
    }

    /// Fails with [`Code::Claimed`] if another clone has the ticket, or has moved it on already.
    pub(in crate::ops) fn hold_ticket(&self, plan: &Plan, index: usize) -> Result<Held> {
        let lasts = self.repo.config()?.seconds("stack.claimSeconds", CLAIM_SECONDS)?;
        let terms = Terms { owner: &self.clone_id()?, hold: Hold::Reserved, lasts };
        let taken = self.take_claim(&claim_name(plan, index), &plan.label(index), terms);
        let held = taken.map_err(|error| match error.code {
            Code::FetchFailed | Code::PushFailed => {
                let hint = format!(
                    "{}; a shared plan's tickets are claimed there, unless `git config stack.claims false`",
                    error.hint
                );
                error.with_hint(hint)
            }
            Code::Claimed => {
                let hint = format!(
                    "`stack plan pull` brings their work once they have pushed it; {}",
                    error.hint
                );
                error.with_hint(hint)
            }
            _ => error,
        })?;
        // Only after the claim: whoever had it published the ticket's state before letting go.
        match self.require_not_overtaken(plan, index) {
            Ok(()) => {
                let mut holders = self.holders(plan)?;
                if holders.remove(&plan.tickets[index].id).is_some() {
                    self.set_holders(plan, &holders)?;
                }
                Ok(held)
            }
            Err(error) => {
                self.give_back(held);
                Err(error)
            }
        }
    }

    fn require_not_overtaken(&self, plan: &Plan, index: usize) -> Result<()> {
        let Some(shared) = &plan.shared else { return Ok(()) };
        let newer = self.fetch_version(&shared.name)?.filter(|it| it.id != shared.version);
        let Some(newer) = newer else { return Ok(()) };
        let ours = &plan.tickets[index];
        let known = self.common_version(plan, &newer)?;
        if newer.doc.status == Standing::Abandoned
            && known.as_ref().is_none_or(|known| known.status != Standing::Abandoned)
        {
            return Err(Error::new(
                Code::PlanClosed,
                format!("plan {} has been abandoned in another clone", plan.slug),
                "`stack plan pull` takes that in; `stack plan reopen` then takes it up again",
            ));
        }
        let was = known.as_ref().and_then(|known| known.ticket(ours.id)).map(|it| it.status);
        match newer.doc.ticket(ours.id).map(|ticket| ticket.status) {
            Some(status)
                if status != TicketStatus::Pending
                    && status != ours.status
                    && Some(status) != was =>
            {
                Err(Error::new(
                    Code::Claimed,
                    format!("{} is {} in another clone", plan.label(index), status.words()),
                    "`stack plan pull` brings the plan up to date",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Notes which tickets other clones have, so that `next` can keep off them without asking.
    pub(super) fn look_at_claims(&self, plan: &Plan) -> Result<()> {
        let (claimed, us) = (self.claim_names(&claim_folder(plan))?, self.clone_id()?);
        let mut holders = Holders::new();
        for (index, ticket) in plan.tickets.iter().enumerate() {
            if claimed.contains(&ticket.id.to_string())
                && let Some((_, claim)) = self.find_claim(&claim_name(plan, index))?
                && claim.owner != us
            {
                holders.insert(ticket.id, Holder { by: claim.by, expires_at: claim.expires_at });
            }
        }
        self.set_holders(plan, &holders)
    }

    /// Releases a claim that was taken in vain. One that this clone had before stays.
    pub(in crate::ops) fn give_back(&self, held: Held) {
        if !held.resumed
            && let Err(error) = self.release_claim(held)
        {
            self.warn(format!(
                "the ticket stays claimed until the next `stack plan push`: {error}"
            ));
        }
    }

    /// Gives up this clone's claims on the tickets that are not in progress, or on `all`.
    /// The pushed plan keeps others from starting them again.
    pub(super) fn release_tickets(&self, plan: &Plan, all: bool) -> Vec<Slug> {
        let mut released = Vec::new();
        let mut release = || {
            let claimed = self.claim_names(&claim_folder(plan))?;
            for (index, ticket) in plan.tickets.iter().enumerate() {
                let name = claim_name(plan, index);
                if claimed.contains(&ticket.id.to_string())
                    && (all || ticket.status != TicketStatus::InProgress)
                    && self.release_own_claim(&name, &self.clone_id()?)?
                {
                    released.push(ticket.slug.clone());
                }
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = release() {
            self.warn(format!("the plan was pushed, but its claims stay: {error}"));
        }
        released
    }
}
