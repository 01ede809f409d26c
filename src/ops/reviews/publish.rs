//! `stack forge publish`: makes the forge show one review for each pushed ticket.
//!
//! It compares before it writes, so it can be run again at any point.

use std::path::Path;

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{ReviewView, section};
use crate::error::Result;
use crate::forge::{Forge, Kind, NewReview, Review, Update};
use crate::model::text::{list, one_line};
use crate::model::{Branch, EventKind, Invite, ReviewState, Sent, TicketId, TicketStatus};
use crate::ops::epics::prose::TITLE_LIMIT;
use crate::ops::survey::Stack;
use crate::ops::{Mention, Workspace};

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

/// What a ticket's review should be.
struct Wanted {
    head: Branch,
    base: Branch,
    text: String,
    sent: Sent,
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
        let invite = |index| named.is_none_or(|named| named == index).then_some(&options.invite);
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

    /// Does the forge hook's work for the tickets that a submit left as they were, and so fired no
    /// event for: a title may have changed, or reviewers been named. Says whether that hook is on.
    pub(in crate::ops) fn publish_unmoved(
        &self,
        unmoved: &[TicketId],
        invite: &Invite,
    ) -> Result<bool> {
        let hooks = self.hooks().of(&EventKind::TicketPushed.to_string())?;
        if !hooks
            .iter()
            .any(|hook| hook.path.ends_with("forge-publish") && hook.why_skipped().is_none())
        {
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

    /// `None` for a ticket whose review has been merged; no review in a dry run that would open one.
    fn find_or_open(
        &self,
        forge: &dyn Forge,
        stack: &mut Stack,
        index: usize,
    ) -> Result<Option<(Option<Review>, Publication)>> {
        let (review, result) = match self.current_review(forge, stack, index)? {
            Some(review) if review.state.is_open() => (review, Publication::Unchanged),
            Some(review)
                if review.state == ReviewState::Merged
                    && !self.has_gone_on(stack, index, &review)? =>
            {
                self.note_review(stack, index, &review, None, None)?;
                self.warn(format!(
                    "the review of {} is merged; `stack sync` catches up",
                    stack.plan.label(index)
                ));
                return Ok(None);
            }
            _ if self.dry_run => return Ok(Some((None, Publication::Opened))),
            _ => {
                let Wanted { head, base, text, sent } = self.wanted(stack, index)?;
                let template = self.template(forge.kind(), stack)?;
                let body = section::rewrite(&template, &text, forge.body_limit())
                    .or_else(|| section::rewrite("", &text, forge.body_limit()));
                let new = NewReview {
                    head: &head,
                    base: &base,
                    title: &sent.title,
                    body: &body.unwrap_or_default(),
                    draft: sent.draft,
                };
                (forge.create(&new)?, Publication::Opened)
            }
        };
        self.note_review(stack, index, &review, None, None)?;
        Ok(Some((Some(review), result)))
    }

    /// Whether the ticket has been restacked on its own merge, and has more to review.
    fn has_gone_on(&self, stack: &Stack, index: usize, merged: &Review) -> Result<bool> {
        let base = stack.plan.require_live(index)?.base;
        merged.merged_as.or(merged.head_sha).map_or(Ok(false), |id| self.repo.is_ancestor(id, base))
    }

    /// Sends what differs, and says whether anything did.
    fn bring_up_to_date(
        &self,
        forge: &dyn Forge,
        stack: &mut Stack,
        index: usize,
        mut review: Review,
        asked: Option<&Invite>,
    ) -> Result<bool> {
        let Wanted { base, text, sent, .. } = self.wanted(stack, index)?;
        let last = stack.sent(index);
        let body = section::rewrite(&review.body, &text, forge.body_limit());
        // A person's title, or their turning it into a draft, stands until ours changes.
        let retitles =
            review.title != sent.title && last.is_some_and(|last| last.title != sent.title);
        let flips = (review.state == ReviewState::Draft) != sent.draft
            && last.map_or(!sent.draft, |last| last.draft != sent.draft);
        let update = Update {
            title: retitles.then_some(&sent.title),
            body: body.as_deref(),
            base: (review.base != *base).then_some(&base),
            draft: flips.then_some(sent.draft),
        };
        let mut invite = asked.cloned().unwrap_or_default();
        // Once for each review that we opened, even if a crash came in between.
        if last.is_none() && section::is_marked(&review.body) {
            let config = self.repo.config()?;
            invite.reviewers.extend(config.all("stack.reviewer"));
            invite.labels.extend(config.all("stack.label"));
        }
        let (updates, invites) = (update != Update::default(), invite != Invite::default());
        if self.dry_run {
            return Ok(updates || invites);
        }
        if updates {
            forge.update(&review, &update)?;
            review.base = base.to_string();
            if flips {
                review.state = if sent.draft { ReviewState::Draft } else { ReviewState::Open };
            }
        }
        if invites {
            forge
                .invite(&review, &invite.reviewers, &invite.labels)?
                .into_iter()
                .for_each(|warning| self.warn(warning));
        }
        self.note_review(
            stack,
            index,
            &review,
            None,
            Some((sent, asked.cloned().unwrap_or_default())),
        )?;
        Ok(updates || invites)
    }

    fn wanted(&self, stack: &Stack, index: usize) -> Result<Wanted> {
        let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
        let head = plan.require_live(index)?.branch.clone();
        let base = plan.target_branch(index).cloned().map_or_else(|| self.repo.trunk(), Ok)?;
        let described = self.describe_review(stack, index)?;
        let pushed = ticket.pushed.map(|span| span.tip.to_string()).unwrap_or_default();
        let digest =
            format!("{:x}", Sha256::digest([&*head, &*base, &pushed, &described.body].join("\n")));
        let title =
            described.title.chars().take(TITLE_LIMIT).collect::<String>().trim_end().to_owned();
        Ok(Wanted {
            head,
            base,
            text: described.body,
            sent: Sent { title, draft: ticket.status == TicketStatus::InProgress, digest },
        })
    }

    /// The repository's template for a description, from trunk, where the forge itself would look.
    fn template(&self, kind: Kind, stack: &Stack) -> Result<String> {
        let (folders, names): (&[&str], _) = match kind {
            Kind::Github => {
                (&[".github", "", "docs"], ["pull_request_template.md", "PULL_REQUEST_TEMPLATE.md"])
            }
            Kind::Gitea => (
                &["", ".forgejo", ".gitea", ".github"],
                ["pull_request_template.md", "PULL_REQUEST_TEMPLATE.md"],
            ),
            Kind::Gitlab => (&[".gitlab/merge_request_templates"], ["Default.md", "default.md"]),
        };
        let Some(trunk) = stack.trunk.newest(&self.repo)? else {
            return Ok(String::new());
        };
        for path in folders.iter().flat_map(|folder| names.map(|name| Path::new(folder).join(name)))
        {
            if let Some(text) = self.repo.text_file(self.repo.tree_of(trunk)?, &path)? {
                return Ok(String::from_utf8_lossy(&text).trim().to_owned());
            }
        }
        Ok(String::new())
    }
}
