//! The rounds of a landing. Each takes the last merge into the stack, and merges the next review.

use super::branches::{delete_merged_branches, has_moved, push, push_if_needed};
use super::gates::require_mergeable;
use super::merge::{Attempt, merge_reviews};
use super::unreviewed::{accept_restack, check_incoming, require_all_pushed, unmerged};
use super::{Landed, Landing, review_is};
use crate::commands::sync::{SyncOptions, sync_checked};
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::{Outcome, pause_landing};
use crate::engine::survey::Stack;
use crate::error::{Code, Result};
use crate::hint::{Command, hint};
use crate::model::{PlanStatus, ReviewState};
use crate::team::epics::close_merged_issues;
use crate::team::reviews::{
    is_published, publish_reviews, publishable, refresh_reviews, retarget_orphans, show_opened,
};

/// How often one review is brought up to date, while trunk keeps moving.
const UPDATES: usize = 3;

/// What is left to do after a round.
enum Next {
    Merge,
    /// Sync and push first.
    Update,
    Finish,
}

struct Rounds<'a> {
    landing: &'a Landing<'a>,
    stack: Stack,
    landed: Landed,
    /// Whether the last merge was in a native stack, whose other branches GitHub then rebases.
    was_native: bool,
}

pub(super) fn merge_all(landing: &Landing, stack: Stack) -> Result<Outcome<Landed>> {
    let (plan, was) = (&stack.plan, stack.plan.status);
    let wanted = landing.unmerged_tickets(plan).into_iter();
    let mut wanted: Vec<_> =
        wanted.map(|it| (plan.tickets[it].id, TicketSummary::of(plan, it))).collect();
    let mut rounds = Rounds { landing, stack, landed: Landed::default(), was_native: false };
    let outcome = rounds.run();
    // The reviews above the one that is refused must still show their own changes.
    if outcome.as_ref().is_err_and(|it| matches!(it.code, Code::ReviewGate | Code::ChecksFailed))
        && landing.has_changed_reviews.get()
    {
        rounds.finish().unwrap_or_else(|error| landing.ws.warn(error));
    }
    let Rounds { stack: Stack { plan, .. }, mut landed, .. } = rounds;
    wanted.retain(|(id, _)| plan.index_of(*id).is_some_and(|it| plan.tickets[it].merged));
    landed.merged = wanted.into_iter().map(|it| it.1).collect();
    let completes = was != PlanStatus::Completed && plan.status == PlanStatus::Completed;
    landed.completed_plan = completes.then_some(plan.slug);
    Ok(outcome?.map(|()| landed))
}

impl Rounds<'_> {
    fn run(&mut self) -> Result<Outcome<()>> {
        let (landing, mut next, mut last, mut tries) = (self.landing, Next::Merge, None, 0);
        loop {
            if let stopped @ Outcome::Stopped(_) = self.take_in(matches!(next, Next::Update))? {
                return Ok(stopped);
            }
            let left = landing.unmerged_tickets(&self.stack.plan);
            let Some(&bottom) = left.first().filter(|_| !matches!(next, Next::Finish)) else {
                return self.finish().map(Outcome::Done);
            };
            let is_first = last.is_none();
            tries = if last.replace(bottom) == Some(bottom) { tries + 1 } else { 0 };
            let (label, is_update) = (self.stack.plan.label(bottom), matches!(next, Next::Update));
            if tries > 0 && !is_update {
                let message =
                    format!("the forge merged {label}, but trunk does not have all of it");
                return Err(landing.error(
                    Code::ForgeRefused,
                    message,
                    hint!("see {}", Command::Status),
                ));
            } else if tries > UPDATES {
                let message = format!("{label} is still behind trunk, after {UPDATES} updates");
                return Err(landing.error(
                    Code::ForgeRefused,
                    message,
                    "wait until trunk is quiet",
                ));
            }
            next = self.merge_next(&left, is_first, is_update)?;
        }
    }

    /// Brings the stack and its reviews up to date with any merge.
    fn take_in(&mut self, must_sync: bool) -> Result<Outcome<()>> {
        let (landing, ws) = (self.landing, self.landing.ws);
        let has_merge =
            |it: &Stack| it.plan.live_tickets().any(|at| review_is(it, at, ReviewState::Merged));
        if must_sync || has_merge(&self.stack) {
            // The user may have committed during a long wait.
            self.stack = ws.stack()?;
            require_all_pushed(landing, &self.stack, unmerged(&self.stack))?;
            let how = SyncOptions { has_reviews: true, ..SyncOptions::default() };
            let synced =
                sync_checked(ws, &how, |edit, index| check_incoming(landing, edit, index))?;
            let Outcome::Done(report) = synced else {
                return pause_landing(ws, &landing.again.to_string()).map(Outcome::Stopped);
            };
            self.landed.deleted.extend(report.deleted);
            self.landed.switched_to = report.switched_to.or(self.landed.switched_to.take());
            let before = std::mem::replace(&mut self.stack, ws.stack()?);
            accept_restack(ws, &before, &self.stack.plan)?;
            landing.has_changed_reviews.set(true);
        } else {
            // An interrupted sync may have recorded a merge without closing its issue.
            close_merged_issues(ws, &self.stack.plan)?;
        }
        if !self.was_native {
            retarget_orphans(ws, &mut self.stack)?;
        }
        self.landed.deleted_on_remote.extend(delete_merged_branches(landing, &self.stack)?);
        Ok(Outcome::Done(()))
    }

    /// `left` are the tickets still to merge, bottom first.
    fn merge_next(&mut self, left: &[usize], is_first: bool, must_push: bool) -> Result<Next> {
        let (landing, bottom) = (self.landing, left[0]);
        let in_native_stack = self.in_native_stack(left)?;
        let tickets = if in_native_stack.is_empty() { &left[..1] } else { &in_native_stack };
        if must_push {
            let moved: Vec<_> =
                tickets.iter().copied().filter(|&it| has_moved(&self.stack, it)).collect();
            push(landing, &mut self.stack, &moved, &mut self.landed)?;
        } else {
            push_if_needed(landing, &mut self.stack, tickets, &mut self.landed)?;
        }
        // From a fork, each ticket gets its review only now.
        if is_first || self.stack.review_snapshot(bottom).is_none() {
            self.publish()?;
        }
        match merge_reviews(landing, &mut self.stack, tickets, !in_native_stack.is_empty())? {
            Attempt::NeedsPush => return Ok(Next::Update),
            Attempt::Scheduled => {
                self.landed.scheduled.push(TicketSummary::of(&self.stack.plan, bottom));
                return Ok(Next::Finish);
            }
            Attempt::Merged => self.was_native = !in_native_stack.is_empty(),
        }
        for &index in tickets {
            if let Some(seen) =
                self.stack.review_snapshot(index).filter(|it| it.state == ReviewState::Merged)
            {
                let line = format!("Merged #{}, {}\n", seen.number, self.stack.plan.label(index));
                landing.ws.progress.output(line.as_bytes());
            }
        }
        if self.was_native {
            refresh_reviews(landing.ws, landing.forge, &mut self.stack)?;
        }
        Ok(Next::Merge)
    }

    /// The first of `left` that are the lowest open reviews of a native stack, and can all be merged.
    fn in_native_stack(&self, left: &[usize]) -> Result<Vec<usize>> {
        let number = |index| self.stack.review_snapshot(index).map(|seen| seen.number);
        let (Some(stacks), Some(bottom)) = (self.landing.forge.native_stacks(), number(left[0]))
        else {
            return Ok(Vec::new());
        };
        let members = stacks.find(bottom)?.map(|it| it.open_reviews()).unwrap_or_default();
        let may_merge =
            |index| index == left[0] || require_mergeable(self.landing, &self.stack, index).is_ok();
        let same = left
            .iter()
            .zip(members)
            .take_while(|(index, it)| number(**index) == Some(*it) && may_merge(**index));
        Ok(same.map(|(&index, _)| index).collect())
    }

    /// Leaves each remaining review with its own change, and the stack's new description.
    fn finish(&mut self) -> Result<()> {
        if self.was_native {
            return Ok(());
        }
        let remaining = self.stack.plan.stack_order();
        push_if_needed(self.landing, &mut self.stack, &remaining, &mut self.landed)?;
        self.publish()
    }

    fn publish(&mut self) -> Result<()> {
        let Landing { ws, forge, .. } = *self.landing;
        let (tickets, _) = publishable(&ws.repo, &self.stack)?;
        if !is_published(ws, &self.stack, &tickets, |_| None)? {
            show_opened(ws, &publish_reviews(ws, forge, &mut self.stack, &tickets, |_| None)?);
        }
        Ok(())
    }
}
