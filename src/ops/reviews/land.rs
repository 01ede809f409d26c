//! `stack land`: merges the stack from the bottom, one review at a time.
//!
//! It keeps no state of its own. Each round begins by catching up with the forge, so it can be
//! interrupted anywhere and run again.

use std::time::{Duration, Instant};

use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Merging, Method, Review};
use crate::model::{Checks, CommitId, Decision, ReviewState, TicketId, TicketStatus};
use crate::ops::submit::{Selection, SubmitOptions};
use crate::ops::survey::Stack;
use crate::ops::{Mention, Outcome, Workspace};

/// Seconds to wait for one review, unless `stack.landTimeout` says otherwise.
const TIME_LIMIT: u32 = 3600;
/// How long a forge may take to notice a push: to show its commit, or to begin its checks.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Debug, Default)]
pub(crate) struct LandOptions {
    pub ticket: Option<String>,
    pub method: Option<Method>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Landed {
    /// Bottom first.
    pub merged: Vec<Mention>,
}

/// Sleeps between looks, for longer each time, until a limit.
struct Patience<'a> {
    ws: &'a Workspace,
    began: Instant,
    limit: Duration,
    pause: Duration,
    /// What the last wait was for.
    told: String,
}

impl Patience<'_> {
    fn wait(&mut self, review: &Review, what: &str) -> Result<()> {
        if self.began.elapsed() >= self.limit {
            return Err(Error::new(
                Code::ForgeUnavailable,
                format!(
                    "gave up after {} s of waiting for {what}: {}",
                    self.limit.as_secs(),
                    review.url
                ),
                "run `stack land` again to go on; `stack.landTimeout` sets the limit",
            ));
        }
        if !self.ws.progress.is_attended() && self.told != what {
            self.ws.progress.output(format!("#{}: waiting for {what}\n", review.number).as_bytes());
            self.told = what.to_owned();
        }
        self.ws.progress.begin(&format!(
            "#{}: waiting for {what} ({} s)",
            review.number,
            self.began.elapsed().as_secs()
        ));
        std::thread::sleep(self.pause);
        self.ws.progress.end();
        self.pause = (self.pause * 3 / 2).min(Duration::from_secs(15));
        Ok(())
    }
}

impl Workspace {
    pub(crate) fn land(&self, options: &LandOptions) -> Result<Outcome<Landed>> {
        let mut stack = self.stack()?;
        self.require_can_rewrite()?;
        let last = stack
            .plan
            .tickets
            .iter()
            .rposition(|ticket| ticket.merged)
            .filter(|_| stack.plan.live_tickets().next().is_none());
        let target = stack
            .ticket(options.ticket.as_deref())
            .or_else(|error| last.filter(|_| options.ticket.is_none()).ok_or(error))?;
        let layers = if stack.plan.tickets[target].merged {
            Vec::new()
        } else {
            stack.plan.downstack(target)
        };
        layers.iter().try_for_each(|&index| require_submitted(&stack, index))?;
        let landed = Landed {
            merged: layers.iter().map(|&index| Mention::of(&stack.plan, index)).collect(),
        };
        let method = match (options.method, self.repo.config()?.get("stack.landMethod")) {
            (Some(method), _) => method,
            (None, None) => Method::Merge,
            (None, Some(name)) => name.parse().map_err(|_| {
                Error::new(
                    Code::InvalidConfig,
                    format!("stack.landMethod is `{name}`"),
                    "set it to merge, squash or rebase",
                )
            })?,
        };
        let forge = self.forge()?;
        if self.dry_run {
            self.refresh_reviews(&*forge, &mut stack)?;
            layers.iter().try_for_each(|&index| require_unopposed(&stack, index))?;
            return Ok(Outcome::Done(landed));
        }
        let ids: Vec<TicketId> = layers.iter().map(|&index| stack.plan.tickets[index].id).collect();
        let mut merged_last = None;
        loop {
            let mut stack = match self.catch_up(&*forge, &ids)? {
                Outcome::Done(stack) => stack,
                Outcome::Stopped(conflict) => return Ok(Outcome::Stopped(conflict)),
            };
            let mut left = ids
                .iter()
                .filter_map(|&id| stack.plan.index_of(id))
                .filter(|&index| !stack.plan.tickets[index].merged);
            let Some(bottom) = left.next() else {
                return Ok(Outcome::Done(landed));
            };
            if merged_last.replace(bottom) == Some(bottom) {
                return Err(Error::new(
                    Code::ForgeRefused,
                    format!(
                        "the forge merged the review of {}, but trunk does not have all of it",
                        stack.plan.label(bottom)
                    ),
                    "see `stack status`, then run `stack land` again",
                ));
            }
            self.merge_review(&*forge, &mut stack, bottom, method)?;
            if let Some(seen) = stack.sighting(bottom) {
                self.progress.output(
                    format!("Merged #{}, {}\n", seen.number, stack.plan.label(bottom)).as_bytes(),
                );
            }
        }
    }

    /// Brings the stack, its branches on the remote and its reviews up to date with any merge.
    fn catch_up(&self, forge: &dyn Forge, landing: &[TicketId]) -> Result<Outcome<Stack>> {
        let mut stack = self.stack()?;
        self.refresh_reviews(forge, &mut stack)?;
        // Publishing would open another in its place, and that one would be merged unseen.
        for index in landing.iter().filter_map(|&id| stack.plan.index_of(id)) {
            let is_closed =
                stack.sighting(index).is_some_and(|seen| seen.state == ReviewState::Closed);
            if is_closed && !stack.plan.tickets[index].merged {
                require_unopposed(&stack, index)?;
            }
        }
        // Only then: a restack for any other reason would throw away approvals and passed checks.
        if stack.plan.live_tickets().any(|index| {
            stack.sighting(index).is_some_and(|seen| seen.state == ReviewState::Merged)
        }) {
            if let Outcome::Stopped(conflict) = self.sync(false)? {
                return Ok(Outcome::Stopped(conflict));
            }
            stack = self.stack()?;
        } else {
            // An interrupted sync may have recorded a merge and no more.
            self.close_merged_issues(&stack.plan)?;
        }
        self.retarget_orphans(&mut stack)?;
        self.delete_merged_branches(&stack)?;
        if stack
            .plan
            .live_tickets()
            .any(|index| stack.plan.tickets[index].pushed.is_some() && stack.needs_push(index))
        {
            self.submit(&SubmitOptions::of(Selection::Pushed))?;
            stack = self.stack()?;
        }
        let (tickets, _) = self.publishable(&stack)?;
        let published = self.publish_on(forge, &mut stack, &tickets, |_| None)?;
        self.tell_of_opened(&published);
        Ok(Outcome::Done(stack))
    }

    /// Deletes on the remote the branches that hold just what was merged. No review of ours is on them.
    fn delete_merged_branches(&self, stack: &Stack) -> Result<()> {
        let merged = (0..stack.plan.tickets.len())
            .filter(|&index| stack.plan.tickets[index].merged)
            .filter_map(|index| stack.sighting(index));
        let merged: Vec<_> = merged.filter(|seen| seen.state == ReviewState::Merged).collect();
        if merged.is_empty() {
            return Ok(());
        }
        let remote = self.repo.config()?.push_remote()?;
        let there = self.repo.ask_remote(
            remote,
            &merged.iter().map(|seen| &seen.head).collect::<Vec<_>>(),
            &*self.progress,
        )?;
        for seen in merged {
            if let Some(&tip) = there.get(&seen.head).filter(|&&tip| Some(tip) == seen.head_sha)
                && let Err(error) =
                    self.repo.delete_on_remote(remote, &seen.head, tip, &*self.progress)
            {
                self.warn(format!("{} stays on {remote}: {error}", seen.head));
            }
        }
        Ok(())
    }

    /// Waits for the review's checks, merges it at the ticket's tip, and waits until that is done.
    fn merge_review(
        &self,
        forge: &dyn Forge,
        stack: &mut Stack,
        index: usize,
        method: Method,
    ) -> Result<()> {
        let (label, tip) = (stack.plan.label(index), stack.require_branch(index)?.tip);
        let seen = stack.sighting(index).filter(|seen| seen.state.is_open()).ok_or_else(|| {
            Error::new(
                Code::NoReview,
                format!("{label} has no open review"),
                "run `stack sync`, then `stack forge publish`",
            )
        })?;
        let (number, had_checks) = (seen.number, seen.checks != Checks::None);
        let expects_checks = had_checks
            || (0..stack.plan.tickets.len()).any(|other| {
                stack.plan.tickets[other].merged
                    && stack.sighting(other).is_some_and(|seen| seen.checks != Checks::None)
            });
        let limit = self.repo.config()?.seconds("stack.landTimeout", TIME_LIMIT)?;
        let mut patience = Patience {
            ws: self,
            began: Instant::now(),
            limit,
            pause: Duration::from_millis(200),
            told: String::new(),
        };
        let mut accepted = false;
        loop {
            let review = forge.review(number)?;
            let verdicts = (review.state.is_open() && !accepted)
                .then(|| Ok::<_, Error>((forge.checks(&review)?, forge.decision(&review)?)))
                .transpose()?;
            self.note_review(stack, index, &review, verdicts, None)?;
            require_unopposed(stack, index)?;
            let (checks, _) = verdicts.unwrap_or_default();
            let is_early = patience.began.elapsed() < GRACE;
            let waits_for = match review.state {
                ReviewState::Merged => return Ok(()),
                _ if review.head_sha != Some(tip) => {
                    self.require_remote_at(stack, index, tip)?;
                    "the forge to see the push".into()
                }
                _ if accepted => "the merge".into(),
                _ if stack.plan.base_branch.as_deref() != Some(&review.base) => {
                    return Err(Error::new(
                        Code::ForgeRefused,
                        format!(
                            "the review of {label} targets {}, not trunk: {}",
                            review.base, review.url
                        ),
                        "run `stack forge publish`, then run `stack land` again",
                    ));
                }
                _ => match checks {
                    Checks::Pending | Checks::Failed => "its checks".into(),
                    Checks::None if expects_checks && is_early => "its checks to begin".into(),
                    Checks::None | Checks::Passed => match forge.merge(&review, tip, method)? {
                        Merging::Accepted => {
                            accepted = true;
                            continue;
                        }
                        Merging::NotYet(why) => format!("the forge, which says: {why}"),
                    },
                },
            };
            patience.wait(&review, &waits_for)?;
        }
    }

    /// A review with another head is either behind, or has somebody's push in it.
    fn require_remote_at(&self, stack: &Stack, index: usize, tip: CommitId) -> Result<()> {
        let (branch, remote) =
            (&stack.plan.require_live(index)?.branch, self.repo.config()?.push_remote()?);
        if self.repo.ask_remote(remote, &[branch], &*self.progress)?.get(branch) == Some(&tip) {
            return Ok(());
        }
        Err(Error::new(
            Code::RemoteChanged,
            format!("{remote}'s {branch} is not what you have, so it was not merged"),
            "`stack sync` takes its commits in; look at them, then run `stack land` again",
        ))
    }
}

/// Refuses a review that, at the last look, a person or a check stood in the way of.
fn require_unopposed(stack: &Stack, index: usize) -> Result<()> {
    let (Some(seen), Some(view)) = (stack.sighting(index), stack.review_view(index)) else {
        return Ok(());
    };
    let is_of_tip = seen.head_sha == stack.plan.tickets[index].live().map(|cut| cut.tip);
    let (code, what, hint) = match seen.state {
        ReviewState::Closed => (
            Code::ReviewGate,
            "has been closed",
            "reopen it, or open another with `stack forge publish`",
        ),
        ReviewState::Draft => (Code::ReviewGate, "is a draft", "mark it as ready"),
        ReviewState::Open if is_of_tip && seen.decision == Decision::ChangesRequested => {
            (Code::ReviewGate, "has changes requested", "answer them")
        }
        ReviewState::Open if is_of_tip && seen.checks == Checks::Failed => {
            (Code::ChecksFailed, "has failed checks", "mend them with `stack amend`")
        }
        ReviewState::Open | ReviewState::Merged => return Ok(()),
    };
    Err(Error::new(
        code,
        format!("the review of {} {what}: {}", stack.plan.label(index), view.url),
        format!("{hint}, then run `stack land` again"),
    ))
}

fn require_submitted(stack: &Stack, index: usize) -> Result<()> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    plan.require_live(index)?;
    plan.require_no_hold(index)?;
    if ticket.status != TicketStatus::InProgress && ticket.pushed.is_some() {
        return Ok(());
    }
    Err(Error::new(
        Code::NoReview,
        format!("{} has not been submitted for review", plan.label(index)),
        format!("`stack submit {}` does that; or name a ticket beneath it", index + 1),
    ))
}
