//! `stack forge publish`: makes the forge show one review for each pushed ticket.
//!
//! It compares before it writes, so it can be run again at any point.

use serde::Serialize;

use super::ReviewView;
use crate::error::Result;
use crate::forge::Forge;
use crate::model::text::{list, one_line};
use crate::model::{EventKind, Invite, ReviewState, TicketId};
use crate::ops::survey::Stack;
use crate::ops::{Aftermath, Mention, Workspace};

#[derive(Debug, Default)]
pub(crate) struct PublishOptions {
    /// The ticket that `invite` is for; `None` for all.
    pub ticket: Option<String>,
    pub invite: Invite,
    /// Ask the forge nothing if all is as it was last published.
    pub if_changed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Publication {
    Opened,
    Updated,
    Unchanged,
}

#[derive(Debug, Serialize)]
pub(crate) struct Published {
    #[serde(flatten)]
    pub ticket: Mention,
    pub result: Publication,
    /// `None` in a dry run that would open it.
    pub review: Option<ReviewView>,
}

impl Workspace {
    pub(crate) fn publish(&self, options: &PublishOptions) -> Result<Vec<Published>> {
        let mut stack = self.stack()?;
        let named = options
            .ticket
            .as_deref()
            .map(|selector| stack.plan.find_ticket(selector))
            .transpose()?;
        let (tickets, waiting) = self.publishable(&stack)?;
        let alike = if options.if_changed {
            self.queued_with(&stack, &options.invite)?
        } else {
            Vec::new()
        };
        let invite = |index| {
            (named.is_none_or(|named| named == index) || alike.contains(&index))
                .then_some(&options.invite)
        };
        let is_current = options.if_changed && self.is_published(&stack, &tickets, invite)?;
        // Each of a submit's events runs this, and each need not say it.
        waiting
            .into_iter()
            .filter(|_| !is_current || tickets.is_empty())
            .for_each(|why| self.warn(why));
        if is_current || tickets.is_empty() {
            return Ok(Vec::new());
        }
        let forge = self.forge()?;
        self.publish_on(&*forge, &mut stack, &tickets, invite)
    }

    /// The tickets whose undelivered events ask for the same reviewers and labels. The first of a
    /// submit's events serves them all, so that each review and each warning is told of once.
    fn queued_with(&self, stack: &Stack, invite: &Invite) -> Result<Vec<usize>> {
        let wanted = [
            ("PLAN_SLUG", stack.plan.slug.to_string()),
            ("REVIEW_REVIEWERS", invite.reviewers.join(",")),
            ("REVIEW_LABELS", invite.labels.join(",")),
        ];
        let events = self.store.events()?.into_iter().map(|queued| queued.event);
        let alike = events.filter(|event| {
            wanted.iter().all(|(name, value)| {
                event.variables.iter().any(|(key, set)| key == name && set == value)
            })
        });
        Ok(alike.filter_map(|event| stack.plan.find_ticket(event.ticket()?).ok()).collect())
    }

    pub(in crate::ops) fn has_forge_hook(&self) -> Result<bool> {
        let hooks = self.hooks().of(&EventKind::TicketPushed.to_string())?;
        Ok(hooks
            .iter()
            .any(|hook| hook.path.ends_with("forge-publish") && hook.why_skipped().is_none()))
    }

    /// Does the forge hook's work for the tickets that a submit left as they were, and so fired no
    /// event for: a title may have changed, or reviewers been named. Says whether that hook is on.
    pub(in crate::ops) fn publish_unmoved(
        &self,
        unmoved: &[TicketId],
        invite: &Invite,
    ) -> Result<bool> {
        if !self.has_forge_hook()? {
            return Ok(false);
        }
        let mut stack = self.stack()?;
        let unmoved: Vec<usize> =
            unmoved.iter().filter_map(|&id| stack.plan.index_of(id)).collect();
        let invite = |index| unmoved.contains(&index).then_some(invite);
        let (tickets, _) = self.publishable(&stack)?;
        if !self.is_published(&stack, &tickets, invite)? {
            let published = self.publish_on(&*self.forge()?, &mut stack, &tickets, invite)?;
            self.tell_of_opened(&published);
            // The hook may have said the same of the tickets that moved.
            let Aftermath { warnings, hooks, .. } = &mut *self.aftermath.borrow_mut();
            warnings.retain(|warning| !hooks.iter().any(|run| run.output.contains(warning)));
        }
        Ok(true)
    }

    pub(super) fn tell_of_opened(&self, published: &[Published]) {
        for item in published.iter().filter(|item| item.result == Publication::Opened) {
            if let Some(review) = &item.review {
                self.progress.output(format!("Opened {}\n", one_line(&review.url)).as_bytes());
            }
        }
    }

    /// Whether, as far as we know, the forge has all that publishing would send.
    fn is_published<'a>(
        &self,
        stack: &Stack,
        tickets: &[usize],
        invite: impl Fn(usize) -> Option<&'a Invite>,
    ) -> Result<bool> {
        for &index in tickets {
            let invited =
                stack.reviews.get(&stack.plan.tickets[index].id).map(|record| &record.invited);
            if stack.sent(index) != Some(&self.wanted(stack, index)?.sent)
                || stack.sighting(index).is_some_and(|seen| seen.state == ReviewState::Closed)
                || invite(index)
                    .is_some_and(|asked| *asked != Invite::default() && Some(asked) != invited)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The tickets that can have a review now, bottom first, and why others cannot.
    pub(super) fn publishable(&self, stack: &Stack) -> Result<(Vec<usize>, Vec<String>)> {
        let (plan, config) = (&stack.plan, self.repo.config()?);
        let is_fork = config.push_remote()? != config.remote()?;
        let (mut tickets, mut waiting, mut above_fork) = (Vec::new(), Vec::new(), Vec::new());
        for index in plan.stack_order() {
            let Some(pushed) = plan.tickets[index].pushed else { continue };
            match plan.parent(index) {
                Some(_) if is_fork => above_fork.push(plan.label(index)),
                Some(parent) if plan.tickets[parent].pushed.is_none() => {
                    waiting.push(format!(
                        "{} has no review yet: {} beneath it is not pushed",
                        plan.label(index),
                        plan.label(parent)
                    ));
                }
                _ if pushed.base == pushed.tip => {
                    waiting.push(format!("{} has no commits to review yet", plan.label(index)))
                }
                _ => tickets.push(index),
            }
        }
        if !above_fork.is_empty() {
            waiting.push(format!(
                "a review from a fork can only target a branch of the upstream repository, so these get theirs once the ticket beneath is merged: {}",
                list(above_fork)
            ));
        }
        Ok((tickets, waiting))
    }

    pub(super) fn publish_on<'a>(
        &self,
        forge: &dyn Forge,
        stack: &mut Stack,
        tickets: &[usize],
        invite: impl Fn(usize) -> Option<&'a Invite>,
    ) -> Result<Vec<Published>> {
        self.learn_shared_issues(&stack.plan)?;
        // First every review must exist, because each description has the others' numbers.
        let mut found = Vec::new();
        for &index in tickets {
            found.extend(
                self.find_or_open(forge, stack, index)?
                    .map(|(review, result)| (index, review, result)),
            );
        }
        let mut published = Vec::new();
        for (index, review, mut result) in found {
            if let Some(review) = review
                && self.bring_up_to_date(forge, stack, index, review, invite(index))?
                && result == Publication::Unchanged
            {
                result = Publication::Updated;
            }
            let review = stack
                .review_view(index)
                .filter(|_| !(self.dry_run && result == Publication::Opened));
            published.push(Published { ticket: Mention::of(&stack.plan, index), result, review });
        }
        Ok(published)
    }
}
