//! Merges one review, or one of GitHub's native stacks, and waits for whatever must come first.

use std::time::Duration;

use super::backoff::Backoff;
use super::gates::{require_mergeable, warn_before_merge};
use super::unreviewed::pushed_by_others;
use super::{Landing, merged_reviews};
use crate::engine::survey::Stack;
use crate::engine::upstream::push_remote;
use crate::error::{Code, Error, Result};
use crate::forge::{Merge, MergeOutcome, Method, Review};
use crate::hint::{Command, hint};
use crate::model::text::list;
use crate::model::{Checks, CommitId, Obstacle, Queue, ReviewState, Time};
use crate::team::reviews::{inspect_reviews, record_review};

/// How long a forge may take to begin the checks of a push.
const GRACE: Duration = Duration::from_secs(60);

/// How long a forge may go on judging a review by its former base or commit.
const LAG: Duration = Duration::from_secs(10);

/// How an attempt to merge ended.
pub(super) enum Attempt {
    Merged,
    /// The forge will merge it by itself.
    Scheduled,
    /// The forge wants the branch brought up to date, or pushed to start its checks.
    NeedsPush,
}

enum Poll {
    Ready,
    Waits(String),
    Ends(Attempt),
}

/// Merges `tickets`, bottom first. They are several only in a native stack, which merges as one.
pub(super) fn merge_reviews(
    landing: &Landing,
    stack: &mut Stack,
    tickets: &[usize],
    is_native: bool,
) -> Result<Attempt> {
    let (mut backoff, mut at) = (Backoff::new(landing)?, 0);
    while let Some(&index) = tickets.get(at) {
        let review = inspect(landing, stack, index)?;
        let waits_for = match poll(landing, stack, index, &review, &backoff)? {
            Poll::Ends(attempt) => return Ok(attempt),
            Poll::Waits(what) => what,
            Poll::Ready if at + 1 < tickets.len() => {
                at += 1;
                continue;
            }
            Poll::Ready => match ask_to_merge(landing, stack, index, &review, is_native)? {
                (MergeOutcome::NotYet(why), _) => format!("the forge, which says: {why}"),
                (MergeOutcome::Behind, _) => return Ok(Attempt::NeedsPush),
                (MergeOutcome::Accepted, true) => return Ok(Attempt::Scheduled),
                (MergeOutcome::Queued, _) if landing.options.auto => return Ok(Attempt::Scheduled),
                (outcome, _) => {
                    tickets.iter().for_each(|&it| warn_before_merge(landing, stack, it));
                    let is_queued = outcome == MergeOutcome::Queued;
                    for &index in tickets {
                        await_merge(landing, stack, index, is_queued)?;
                    }
                    break;
                }
            },
        };
        backoff.wait(landing, &review, &waits_for)?;
    }
    Ok(Attempt::Merged)
}

fn inspect(landing: &Landing, stack: &mut Stack, index: usize) -> Result<Review> {
    let number = stack.review_snapshot(index).map(|seen| (index, seen.number));
    inspect_reviews(landing.ws, landing.forge, stack, number.as_slice())?.pop().ok_or_else(|| {
        let hint = hint!("run {}, then {}", Command::Sync, Command::ForgePublish);
        Error::new(Code::NoReview, format!("{} has no open review", stack.plan.label(index)), hint)
    })
}

fn pushed_tip(stack: &Stack, index: usize) -> Result<CommitId> {
    Ok(stack.plan.tickets[index].pushed.unwrap_or(stack.plan.require_live(index)?.span()).tip)
}

fn poll(
    landing: &Landing,
    stack: &Stack,
    index: usize,
    review: &Review,
    backoff: &Backoff,
) -> Result<Poll> {
    let (ws, plan, tip) = (landing.ws, &stack.plan, pushed_tip(stack, index)?);
    let Some(seen) = stack.review_snapshot(index).filter(|it| it.state != ReviewState::Merged)
    else {
        return Ok(Poll::Ends(Attempt::Merged));
    };
    let is_only_a_rule = matches!(seen.readiness.obstacles[..], [Obstacle::Rule { .. }]);
    if is_only_a_rule && landing.has_changed_reviews.get() && backoff.elapsed() < LAG {
        return Ok(Poll::Waits("the forge to judge it again".into()));
    }
    let obstacles = require_mergeable(landing, stack, index)?;
    if review.head_sha != Some(tip) {
        // Either the forge is behind, or somebody else has pushed.
        let (remote, branch) = (push_remote(&ws.repo, plan)?, plan.require_remote_branch(index)?);
        if ws.repo.ls_remote(remote, &[branch], &*ws.progress)?.get(branch) != Some(&tip) {
            return Err(pushed_by_others(landing, &plan.label(index)));
        }
        return Ok(Poll::Waits("the forge to see the push".into()));
    }
    if plan.target_branch(index).is_some_and(|target| **target != review.base) {
        let (label, Review { base, url, .. }) = (plan.label(index), review);
        let message = format!("the review of {label} targets {base}, not trunk: {url}");
        return Err(landing.error(
            Code::ForgeRefused,
            message,
            hint!("run {}", Command::ForgePublish),
        ));
    }
    // A workflow that runs only for reviews into trunk is not started by a change of base.
    let has_moved = plan.require_live(index)?.tip != tip;
    let needs_push = obstacles.iter().any(|it| match it {
        Obstacle::MissingChecks { .. } => has_moved && backoff.elapsed() > GRACE,
        Obstacle::Behind => true,
        _ => it.is_about_head() && !it.is_passing() && landing.has_newer_version(stack, index),
    });
    let had_checks =
        merged_reviews(stack).any(|it| it.readiness.checks != Checks::None) || landing.had_checks;
    let age = |at: Time| (Time::now().unix_seconds() - at.unix_seconds()).unsigned_abs();
    let is_new_push = plan.tickets[index].pushed_at.is_some_and(|at| age(at) < GRACE.as_secs());
    Ok(match obstacles.first() {
        _ if seen.readiness.queue == Queue::Entered => Poll::Ready,
        _ if needs_push => Poll::Ends(Attempt::NeedsPush),
        Some(Obstacle::Checking) => Poll::Waits("the forge to check it".into()),
        Some(_) if landing.options.auto => Poll::Ready,
        Some(Obstacle::MissingChecks { names }) => {
            Poll::Waits(format!("its checks to begin ({})", list(names)))
        }
        Some(Obstacle::PendingChecks { names }) => {
            Poll::Waits(format!("its checks ({})", list(names)))
        }
        Some(other) => Poll::Waits(format!("the forge, which says: {other}")),
        None if seen.readiness.checks == Checks::None
            && had_checks
            && is_new_push
            && !landing.options.admin =>
        {
            Poll::Waits("its checks to begin".into())
        }
        None => Poll::Ready,
    })
}

/// Also says whether it asked for a merge later, not now.
fn ask_to_merge(
    landing: &Landing,
    stack: &Stack,
    index: usize,
    review: &Review,
    is_native: bool,
) -> Result<(MergeOutcome, bool)> {
    let Landing { forge, method, options, .. } = *landing;
    let readiness = stack.review_snapshot(index).map(|it| it.readiness.clone()).unwrap_or_default();
    let how = Merge {
        head: pushed_tip(stack, index)?,
        method,
        as_admin: options.admin,
        is_auto: options.auto && !readiness.obstacles.is_empty(),
        by_queue: readiness.queue != Queue::None && !options.admin,
    };
    let outcome = match forge.native_stacks().filter(|_| is_native && !how.is_auto) {
        _ if how.by_queue && readiness.queue == Queue::Entered => MergeOutcome::Queued,
        Some(stacks) => stacks.merge(review, how)?,
        None => forge.merge(review, how)?,
    };
    Ok((outcome, how.is_auto))
}

/// Waits for a merge that the forge has accepted, or has put in its queue.
fn await_merge(landing: &Landing, stack: &mut Stack, index: usize, is_queued: bool) -> Result<()> {
    let (Landing { ws, forge, method, .. }, mut backoff) = (landing, Backoff::new(landing)?);
    let (label, mut was_out) = (stack.plan.label(index), false);
    loop {
        let review = match stack.review_snapshot(index).filter(|_| !is_queued) {
            Some(seen) => {
                let review = forge.review(seen.number)?;
                record_review(ws, stack, index, &review, None, None).map(|()| review)?
            }
            None => inspect(landing, stack, index)?,
        };
        let is_in_queue =
            stack.review_snapshot(index).is_some_and(|it| it.readiness.queue == Queue::Entered);
        match review.state {
            ReviewState::Merged => {
                if review.squashed.is_some_and(|it| it != (*method == Method::Squash)) {
                    let done = if *method == Method::Squash { "not squashed" } else { "squashed" };
                    ws.warn(format!("#{} was {done}, by the project's own setting", review.number));
                }
                return Ok(());
            }
            ReviewState::Closed | ReviewState::Draft => {
                return require_mergeable(landing, stack, index).map(drop);
            }
            _ if review.head_sha != Some(pushed_tip(stack, index)?) => {
                return Err(pushed_by_others(landing, &label));
            }
            // Twice, because a review leaves the queue a moment before it shows as merged.
            _ if is_queued && !is_in_queue && std::mem::replace(&mut was_out, true) => {
                let why = forge.why_dequeued(review.number)?.unwrap_or("no reason is given".into());
                let message =
                    format!("{label} was removed from the merge queue ({why}): {}", review.url);
                return Err(landing.error(Code::ForgeRefused, message, "fix the cause"));
            }
            _ => backoff.wait(
                landing,
                &review,
                if is_queued { "the merge queue" } else { "the merge" },
            )?,
        }
    }
}
