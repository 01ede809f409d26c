//! Tickets' reviews on a forge: publishing them, looking at them, and landing them.

pub(super) mod description;
mod land;
mod publish;
mod refresh;
mod upkeep;

pub(crate) use land::LandOptions;
pub(crate) use publish::{Publication, PublishOptions};
use serde::Serialize;

use super::Workspace;
use super::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::{self, Forge, Review, Settings};
use crate::model::{
    Checks, Decision, Invite, ReviewNumber, ReviewRecord, ReviewState, Sent, Sighting, Time,
};

/// Seconds for one request, unless `stack.forgeTimeout` says otherwise.
const TIME_LIMIT: u32 = 30;

/// A review as programs see it. All but `url` is null where a hook gave only that.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct ReviewView {
    pub url: String,
    pub number: Option<ReviewNumber>,
    pub state: Option<ReviewState>,
    pub checks: Option<Checks>,
    pub decision: Option<Decision>,
    pub seen_at: Option<Time>,
}

impl Stack {
    /// The last look at the review of the ticket's present branch.
    pub(super) fn sighting(&self, index: usize) -> Option<&Sighting> {
        let ticket = &self.plan.tickets[index];
        self.reviews
            .get(&ticket.id)?
            .seen
            .as_ref()
            .filter(|seen| Some(&seen.head) == ticket.branch())
    }

    pub(super) fn review_view(&self, index: usize) -> Option<ReviewView> {
        let (record, seen) =
            (self.reviews.get(&self.plan.tickets[index].id)?, self.sighting(index));
        (seen.is_some() || record.seen.is_none()).then(|| ReviewView {
            url: record.url.clone(),
            number: seen.map(|seen| seen.number).or_else(|| number_in(&record.url)),
            state: seen.map(|seen| seen.state),
            checks: seen.map(|seen| seen.checks),
            decision: seen.map(|seen| seen.decision),
            seen_at: seen.map(|seen| seen.at),
        })
    }

    fn sent(&self, index: usize) -> Option<&Sent> {
        self.sighting(index).and(self.reviews.get(&self.plan.tickets[index].id)?.sent.as_ref())
    }
}

/// Every forge ends a review's address with its number.
fn number_in(url: &str) -> Option<ReviewNumber> {
    url.trim_end_matches('/').rsplit('/').next()?.parse().ok().map(ReviewNumber)
}

impl Workspace {
    pub(super) fn forge(&self) -> Result<Box<dyn Forge + '_>> {
        let config = self.repo.config()?;
        let (upstream, fork) = (config.remote()?, config.push_remote()?);
        let fork_url = (fork != upstream).then(|| self.repo.remote_url(fork)).transpose()?;
        let settings = Settings {
            remote_url: &self.repo.remote_url(upstream)?,
            fork_url: fork_url.as_deref(),
            kind: config.get("stack.forge"),
            kind_is_local: self.repo.is_set_locally("stack.forge")?,
            url: config.get("stack.forgeUrl"),
            timeout: config.seconds("stack.forgeTimeout", TIME_LIMIT)?,
        };
        forge::connect(&settings, &*self.progress)
    }

    /// Records a look at a ticket's review. Checks and verdicts hold while its head is the same.
    fn note_review(
        &self,
        stack: &mut Stack,
        index: usize,
        review: &Review,
        verdicts: Option<(Checks, Decision)>,
        sent: Option<(Sent, Invite)>,
    ) -> Result<()> {
        let ticket = &stack.plan.tickets[index];
        let Some(head) = ticket.branch().cloned() else {
            return Ok(());
        };
        let before = stack.sighting(index).filter(|seen| seen.number == review.number);
        let carried = before.map(|seen| match seen.checks {
            checks if seen.head_sha == review.head_sha || checks == Checks::None => {
                (checks, seen.decision)
            }
            _ => (Checks::Pending, seen.decision),
        });
        let (checks, decision) = verdicts.or(carried).unwrap_or_default();
        let Review { number, state, head_sha, merged_as, .. } = *review;
        let objected_to = before.and_then(|seen| seen.objected_to).or(head_sha);
        let objected_to = objected_to.filter(|_| decision == Decision::ChangesRequested);
        let kept = before.and(stack.reviews.get(&ticket.id));
        let (sent, invited) = sent
            .or_else(|| kept.and_then(|kept| Some((kept.sent.clone()?, kept.invited.clone()))))
            .unzip();
        let record = ReviewRecord {
            url: review.url.clone(),
            sent,
            invited: invited.unwrap_or_default(),
            seen: Some(Sighting {
                number,
                head,
                base: review.base.clone(),
                state,
                checks,
                decision,
                head_sha,
                objected_to,
                merged_as,
                at: Time::now(),
            }),
        };
        if !self.dry_run {
            self.store.set_review(ticket.id, Some(&record))?;
        }
        stack.reviews.insert(ticket.id, record);
        Ok(())
    }

    /// The review that the ticket has now: the recorded one while it is open, else any open one
    /// of its branch, else the recorded one as it ended.
    fn current_review(
        &self,
        forge: &dyn Forge,
        stack: &Stack,
        index: usize,
    ) -> Result<Option<Review>> {
        let recorded = stack.sighting(index).map(|seen| forge.review(seen.number)).transpose()?;
        match stack.plan.tickets[index].branch() {
            Some(branch) if recorded.as_ref().is_none_or(|review| !review.state.is_open()) => {
                Ok(forge.find_open(branch)?.or(recorded))
            }
            _ => Ok(recorded),
        }
    }

    /// Records the address of a review that a hook of the user's opened; `""` forgets it.
    pub(super) fn set_review_url(
        &self,
        stack: &mut Stack,
        index: usize,
        url: &str,
    ) -> Result<bool> {
        let id = stack.plan.tickets[index].id;
        let is_address = (url.starts_with("https://") || url.starts_with("http://"))
            && !url.contains(|c: char| c.is_whitespace() || c.is_control());
        if !url.is_empty() && !is_address {
            return Err(Error::new(
                Code::InvalidInput,
                "a review's address begins with http:// or https://, and has no spaces",
                "copy it from the forge",
            ));
        }
        if stack.reviews.get(&id).map_or("", |record| &record.url) == url {
            return Ok(false);
        }
        let record = is_address.then(|| ReviewRecord {
            url: url.to_owned(),
            seen: None,
            sent: None,
            invited: Invite::default(),
        });
        if !self.dry_run {
            self.store.set_review(id, record.as_ref())?;
        }
        stack.reviews.remove(&id);
        stack.reviews.extend(record.map(|record| (id, record)));
        Ok(true)
    }
}
