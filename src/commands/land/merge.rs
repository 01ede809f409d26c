//! Merges one review, and waits for whatever must come first.

use std::time::{Duration, Instant};

use super::gates::require_mergeable;
use super::unreviewed::pushed_by_others;
use super::{Landing, merged_reviews};
use crate::engine::survey::Stack;
use crate::engine::upstream::push_remote;
use crate::error::{Code, Error, Result};
use crate::forge::{MergeOutcome, Review};
use crate::hint::{Command, hint};
use crate::model::{Checks, ReviewState};
use crate::team::reviews::record_review;

/// Seconds to wait for one review, unless `stack.landTimeout` says otherwise.
const TIME_LIMIT: u32 = 3600;

/// How long a forge may take to notice a push: to show its commit, or to begin its checks.
const GRACE: Duration = Duration::from_secs(60);

/// Waits for the review's checks, merges it at the ticket's tip, and waits until that is done.
pub(super) fn merge_review(landing: &Landing, stack: &mut Stack, index: usize) -> Result<()> {
    let Landing { ws, forge, method, .. } = *landing;
    let label = stack.plan.label(index);
    let tip = stack.require_branch(index)?.tip;
    let branch = stack.plan.require_remote_branch(index)?.clone();
    let Some(seen) = stack.review_snapshot(index).filter(|seen| seen.state.is_open()) else {
        let hint = hint!("run {}, then {}", Command::Sync, Command::ForgePublish);
        return Err(Error::new(Code::NoReview, format!("{label} has no open review"), hint));
    };
    let number = seen.number;
    let expects_checks = merged_reviews(stack).chain([seen]).any(|it| it.checks != Checks::None);
    let limit = ws.repo.config()?.seconds("stack.landTimeout", TIME_LIMIT)?;
    let (began, pause) = (Instant::now(), Duration::from_millis(200));
    let mut backoff = Backoff { began, limit, pause, reported: String::new() };
    let mut accepted = false;
    loop {
        let review = forge.review(number)?;
        let verdicts = (review.state.is_open() && !accepted)
            .then(|| Ok::<_, Error>((forge.checks(&review)?, forge.decision(&review)?)))
            .transpose()?;
        record_review(ws, stack, index, &review, verdicts, None)?;
        require_mergeable(landing, stack, index)?;
        let waits_for = match verdicts.unwrap_or_default().0 {
            _ if review.state == ReviewState::Merged => return Ok(()),
            _ if review.head_sha != Some(tip) => {
                // Either the forge is behind, or somebody else has pushed.
                let remote = push_remote(&ws.repo, &stack.plan)?;
                let tips = ws.repo.ls_remote(remote, &[&branch], &*ws.progress)?;
                if tips.get(&branch) != Some(&tip) {
                    return Err(pushed_by_others(landing, &label));
                }
                "the forge to see the push".into()
            }
            _ if accepted => "the merge".into(),
            _ if stack.plan.base_branch.as_deref() != Some(&review.base) => {
                let Review { base, url, .. } = &review;
                let message = format!("the review of {label} targets {base}, not trunk: {url}");
                let publish = hint!("run {}", Command::ForgePublish);
                return Err(landing.error(Code::ForgeRefused, message, publish));
            }
            Checks::Pending | Checks::Failed => "its checks".into(),
            Checks::None if expects_checks && began.elapsed() < GRACE => {
                "its checks to begin".into()
            }
            Checks::None | Checks::Passed => match forge.merge(&review, tip, method)? {
                MergeOutcome::Accepted => {
                    accepted = true;
                    continue;
                }
                MergeOutcome::NotYet(why) => format!("the forge, which says: {why}"),
            },
        };
        backoff.wait(landing, &review, &waits_for)?;
    }
}

/// Sleeps between polls, for longer each time, until a limit.
struct Backoff {
    began: Instant,
    limit: Duration,
    pause: Duration,
    /// The last reason for waiting that was printed.
    reported: String,
}

impl Backoff {
    fn wait(&mut self, landing: &Landing, review: &Review, what: &str) -> Result<()> {
        if self.began.elapsed() >= self.limit {
            let (limit, again) = (self.limit.as_secs(), landing.again.clone());
            let message = format!("gave up after {limit} s of waiting for {what}: {}", review.url);
            let hint = hint!("run {} again to go on; `stack.landTimeout` sets the limit", again);
            return Err(Error::new(Code::ForgeUnavailable, message, hint));
        }
        let (progress, line) =
            (&landing.ws.progress, format!("#{}: waiting for {what}", review.number));
        if !progress.is_attended() && self.reported != what {
            progress.output(format!("{line}\n").as_bytes());
            self.reported = what.to_owned();
        }
        progress.begin(&format!("{line} ({} s)", self.began.elapsed().as_secs()));
        std::thread::sleep(self.pause);
        progress.end();
        self.pause = (self.pause * 3 / 2).min(Duration::from_secs(15));
        Ok(())
    }
}
