//! What other commands need to know of a shared plan, and do for it. An unshared one costs nothing.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Exchanged, PLANS, Pulled};
use crate::error::{Code, Error, Result};
use crate::model::{Plan, TicketId, TicketStatus, Time};
use crate::ops::Workspace;
use crate::ops::survey::Stack;
use crate::store::Shelf;

/// Another clone's claim on a ticket, at the last look.
#[derive(Serialize, Deserialize)]
pub(super) struct Holder {
    pub by: String,
    pub expires_at: Time,
}

pub(super) type Holders = HashMap<TicketId, Holder>;

impl<T> Exchanged<T> {
    pub(in crate::ops) fn or_clash(self) -> Result<T> {
        match self {
            Self::Done(done) => Ok(*done),
            Self::Clashed(slug, _) => Err(Error::new(
                Code::PlanClash,
                format!("edits to plan {slug} here clash with the remote's"),
                format!("`stack plan pull {slug}` shows them, and how to settle them"),
            )),
        }
    }
}

impl Workspace {
    /// Pulls the current plan if it is shared, and returns it as it then is, in a dry run too.
    pub(in crate::ops) fn pull_if_shared(&self) -> Result<Stack> {
        let stack = self.stack()?;
        let theirs = match &stack.plan.shared {
            Some(shared) if self.uses_claims()? => self.fetch_version(&shared.name)?,
            _ => None,
        };
        match theirs.filter(|theirs| theirs.doc.id == stack.plan.id) {
            Some(theirs) => Ok(self.take_in_version(&theirs, None)?.or_clash()?.1),
            None => Ok(stack),
        }
    }

    /// Pushes the plan, and returns the changes that it took in first.
    pub(in crate::ops) fn share_plan(&self) -> Result<Vec<Pulled>> {
        Ok(self.push_plan(false)?.or_clash()?.pulled)
    }

    pub(crate) fn push_if_shared(&self) -> Result<()> {
        if self.uses_claims()? { self.share_plan().map(drop) } else { Ok(()) }
    }

    /// Whether `plan push` has something to send. It asks no remote, and a doubt counts as no.
    pub(in crate::ops) fn has_unpushed_edits(&self, plan: &Plan) -> bool {
        plan.shared.as_ref().is_some_and(|shared| {
            self.read_version(&shared.name, shared.version)
                .and_then(|last| Ok(self.document(plan, Some(&last))? != last.doc))
                .unwrap_or(false)
        })
    }

    pub(in crate::ops) fn warn_of_newer_plan(&self, plan: &Plan) -> Result<()> {
        let Some(shared) = &plan.shared else { return Ok(()) };
        let (exchange, name) = (self.exchange()?, format!("{PLANS}{}", shared.name));
        if exchange.list(&name)?.get(&name).is_some_and(|&id| id != shared.version) {
            self.warn(format!(
                "{} has a newer version of the plan; `stack plan pull` takes it in",
                exchange.remote
            ));
        }
        Ok(())
    }

    /// The tickets that other clones had at the last pull, each with who has it.
    pub(in crate::ops) fn claimed_elsewhere(&self, plan: &Plan) -> Result<Vec<(usize, String)>> {
        let mut holders = self.holders(plan)?;
        let claimed = plan.tickets.iter().enumerate().filter_map(|(index, ticket)| {
            let holder = holders.remove(&ticket.id).filter(|it| it.expires_at > Time::now())?;
            let is_open = matches!(ticket.status, TicketStatus::Pending | TicketStatus::InProgress);
            is_open.then_some((index, holder.by))
        });
        Ok(claimed.collect())
    }

    /// The last look at a review is out of date once a pull says that its ticket is merged.
    pub(super) fn forget_stale_reviews(&self, before: &Plan, stack: &mut Stack) -> Result<()> {
        for was in before.tickets.iter().filter(|was| !was.merged && !self.dry_run) {
            if stack.plan.tickets.iter().any(|ticket| ticket.id == was.id && ticket.merged)
                && let Some(review) = stack.reviews.get_mut(&was.id)
                && review.seen.take_if(|seen| seen.state.is_open()).is_some()
            {
                self.store.set_review(was.id, Some(review))?;
            }
        }
        Ok(())
    }

    pub(super) fn holders(&self, plan: &Plan) -> Result<Holders> {
        Ok(self.store.record(Shelf::Claims, &plan.id.to_string())?.unwrap_or_default())
    }

    pub(super) fn set_holders(&self, plan: &Plan, holders: &Holders) -> Result<()> {
        match self.dry_run {
            true => Ok(()),
            false => self.store.set_record(Shelf::Claims, &plan.id.to_string(), holders),
        }
    }
}
