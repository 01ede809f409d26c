//! Merges one review, and waits for whatever must come first.

use std::time::{Duration, Instant};

use super::gates::require_unopposed;
use super::unseen::pushed_by_others;
use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Merging, Method, Review};
use crate::hint::{Action, Command, hint};
use crate::model::{Checks, Cut, ReviewState};
use crate::team::reviews::note_review;

/// Seconds to wait for one review, unless `stack.landTimeout` says otherwise.
const TIME_LIMIT: u32 = 3600;

/// How long a forge may take to notice a push: to show its commit, or to begin its checks.
const GRACE: Duration = Duration::from_secs(60);

/// Sleeps between looks, for longer each time, until a limit.
struct Backoff<'a> {
    ws: &'a Workspace,
    began: Instant,
    limit: Duration,
    pause: Duration,
    /// What the last wait was for.
    told: String,
}

impl Backoff<'_> {
    fn wait(&mut self, review: &Review, what: &str, again: &Action) -> Result<()> {
        if self.began.elapsed() >= self.limit {
            return Err(Error::new(
                Code::ForgeUnavailable,
                format!(
                    "gave up after {} s of waiting for {what}: {}",
                    self.limit.as_secs(),
                    review.url
                ),
                hint!("run {} again to go on; `stack.landTimeout` sets the limit", again.clone()),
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

/// Waits for the review's checks, merges it at the ticket's tip, and waits until that is done.
pub(super) fn merge_review(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &mut Stack,
    index: usize,
    method: Method,
    again: &Action,
) -> Result<()> {
    let label = stack.plan.label(index);
    let Cut { branch, tip, .. } = stack.require_branch(index)?.clone();
    let seen =
        stack.review_snapshot(index).filter(|seen| seen.state.is_open()).ok_or_else(|| {
            Error::new(
                Code::NoReview,
                format!("{label} has no open review"),
                hint!("run {}, then {}", Command::Sync, Command::ForgePublish),
            )
        })?;
    let (number, had_checks) = (seen.number, seen.checks != Checks::None);
    let expects_checks = had_checks
        || (0..stack.plan.tickets.len()).any(|other| {
            stack.plan.tickets[other].merged
                && stack.review_snapshot(other).is_some_and(|seen| seen.checks != Checks::None)
        });
    let limit = ws.repo.config()?.seconds("stack.landTimeout", TIME_LIMIT)?;
    let mut patience = Backoff {
        ws,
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
        note_review(ws, stack, index, &review, verdicts, None)?;
        require_unopposed(stack, index, again)?;
        let (checks, _) = verdicts.unwrap_or_default();
        let is_early = patience.began.elapsed() < GRACE;
        let waits_for = match review.state {
            ReviewState::Merged => return Ok(()),
            _ if review.head_sha != Some(tip) => {
                // Either the forge is behind, or somebody else has pushed.
                let remote = ws.repo.config()?.push_remote()?;
                let remote_tips = ws.repo.ask_remote(remote, &[&branch], &*ws.progress)?;
                if remote_tips.get(&branch) != Some(&tip) {
                    return Err(pushed_by_others(&label, again));
                }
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
                    hint!("run {}, then run {} again", Command::ForgePublish, again.clone()),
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
        patience.wait(&review, &waits_for, again)?;
    }
}
