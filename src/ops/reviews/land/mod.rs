//! `stack land`: merges the stack from the bottom, one review at a time.
//!
//! Each round begins by catching up with the forge, so it can be interrupted anywhere and run again.

mod gates;
mod merge;
mod unseen;

use gates::{require_submitted, require_unopposed};
use serde::Serialize;
use unseen::unmerged;

use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Method};
use crate::git::Head;
use crate::model::text::list;
use crate::model::{Branch, Checks, PlanStatus, ReviewState, Slug, TicketId};
use crate::ops::edit::Edit;
use crate::ops::submit::{Selection, SubmitOptions};
use crate::ops::survey::Stack;
use crate::ops::{Mention, Outcome, Workspace};

#[derive(Debug, Default)]
pub(crate) struct LandOptions {
    pub ticket: Option<String>,
    pub method: Option<Method>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Landed {
    /// Bottom first.
    pub merged: Vec<Mention>,
    /// In a dry run, the tickets from the first whose checks are pending.
    pub waiting: Vec<Mention>,
    /// Restacked branches that were pushed.
    pub pushed: Vec<Branch>,
    pub deleted: Vec<Branch>,
    pub deleted_on_remote: Vec<Branch>,
    /// What is checked out now, if that changed.
    pub switched_to: Option<Head>,
    /// The plan, if this completed it.
    pub completed_plan: Option<Slug>,
}

impl Workspace {
    pub(crate) fn land(&self, options: &LandOptions) -> Result<Outcome<Landed>> {
        let stack = self.stack()?;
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
        // The checked-out ticket changes on the way, so a bare `stack land` may not mean the same.
        let mut again = format!("stack land {}", target + 1);
        again.extend(options.method.map(|method| format!(" --method {method}")));
        if self.implied_plan().ok() != Some(stack.plan.id) {
            again += &format!(" --plan {}", stack.plan.slug);
        }
        self.land_up_to(stack, target, options.method, &again).map_err(|error| {
            error.map_hint(|hint| {
                hint.to_string().replace("`stack land`", &format!("`{again}`")).into()
            })
        })
    }

    /// `again` is the command that goes on with this landing.
    fn land_up_to(
        &self,
        mut stack: Stack,
        target: usize,
        method: Option<Method>,
        again: &str,
    ) -> Result<Outcome<Landed>> {
        let layers = if stack.plan.tickets[target].merged {
            Vec::new()
        } else {
            stack.plan.downstack(target)
        };
        layers.iter().try_for_each(|&index| require_submitted(&stack, index))?;
        let mut landed = Landed {
            merged: layers.iter().map(|&index| Mention::of(&stack.plan, index)).collect(),
            ..Landed::default()
        };
        let method = match (method, self.repo.config()?.get("stack.landMethod")) {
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
            self.require_nothing_unseen(&stack, unmerged(&stack))?;
            layers.iter().try_for_each(|&index| require_unopposed(&stack, index))?;
            let pending = layers.iter().position(|&index| {
                let seen = stack.sighting(index);
                seen.is_some_and(|seen| seen.state.is_open() && seen.checks == Checks::Pending)
            });
            landed.waiting = landed.merged.split_off(pending.unwrap_or(layers.len()));
            let ahead = unmerged(&stack).filter(|&index| stack.is_ahead_of_push(index));
            landed.pushed =
                ahead.filter_map(|index| stack.plan.tickets[index].branch().cloned()).collect();
            return Ok(Outcome::Done(landed));
        }
        let ids: Vec<TicketId> = layers.iter().map(|&index| stack.plan.tickets[index].id).collect();
        let was_completed = stack.plan.status == PlanStatus::Completed;
        let mut merged_last = None;
        loop {
            let mut stack = match self.catch_up(&*forge, &ids, again, &mut landed)? {
                Outcome::Done(stack) => stack,
                Outcome::Stopped(conflict) => return Ok(Outcome::Stopped(conflict)),
            };
            let mut left = ids
                .iter()
                .filter_map(|&id| stack.plan.index_of(id))
                .filter(|&index| !stack.plan.tickets[index].merged);
            let Some(bottom) = left.next() else {
                let completes = !was_completed && stack.plan.status == PlanStatus::Completed;
                landed.completed_plan = completes.then(|| stack.plan.slug.clone());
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
    fn catch_up(
        &self,
        forge: &dyn Forge,
        landing: &[TicketId],
        again: &str,
        landed: &mut Landed,
    ) -> Result<Outcome<Stack>> {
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
        self.require_nothing_unseen(&stack, unmerged(&stack))?;
        // Only then: a restack for any other reason would throw away approvals and passed checks.
        if stack.plan.live_tickets().any(|index| {
            stack.sighting(index).is_some_and(|seen| seen.state == ReviewState::Merged)
        }) {
            let admit = |edit: &Edit, index| self.admit_push(edit, index, landing);
            let report = match self.sync_if(false, admit)? {
                Outcome::Done(report) => report,
                Outcome::Stopped(_) => return self.pause_landing(again).map(Outcome::Stopped),
            };
            landed.deleted.extend(report.deleted);
            landed.switched_to = report.switched_to.or(landed.switched_to.take());
            let before = std::mem::replace(&mut stack, self.stack()?);
            self.accept_restack(&before, &stack.plan)?;
        } else {
            // An interrupted sync may have recorded a merge and no more.
            self.close_merged_issues(&stack.plan)?;
        }
        self.retarget_orphans(&mut stack)?;
        landed.deleted_on_remote.extend(self.delete_merged_branches(&stack)?);
        if stack.plan.live_tickets().any(|index| stack.is_ahead_of_push(index)) {
            self.push_restacked(&stack, landed)?;
            stack = self.stack()?;
        }
        let (tickets, _) = self.publishable(&stack)?;
        let published = self.publish_on(forge, &mut stack, &tickets, |_| None)?;
        self.tell_of_opened(&published);
        Ok(Outcome::Done(stack))
    }

    fn push_restacked(&self, stack: &Stack, landed: &mut Landed) -> Result<()> {
        self.require_nothing_unseen(stack, stack.plan.stack_order().into_iter())?;
        let submitted = self.submit(&SubmitOptions::of(Selection::Pushed))?;
        let moved = submitted.tickets.into_iter().filter(|sent| sent.pushed);
        let mut branches: Vec<Branch> = moved.filter_map(|sent| sent.ticket.branch).collect();
        if !branches.is_empty() {
            let line = format!("Pushed {} to {}\n", list(&branches), submitted.remote);
            self.progress.output(line.as_bytes());
        }
        branches.retain(|branch| !landed.pushed.contains(branch));
        landed.pushed.extend(branches);
        Ok(())
    }

    /// Deletes on the remote the branches that hold just what was merged. No review of ours is on them.
    fn delete_merged_branches(&self, stack: &Stack) -> Result<Vec<Branch>> {
        let merged = (0..stack.plan.tickets.len())
            .filter(|&index| stack.plan.tickets[index].merged)
            .filter_map(|index| stack.sighting(index));
        let merged: Vec<_> = merged.filter(|seen| seen.state == ReviewState::Merged).collect();
        if merged.is_empty() {
            return Ok(Vec::new());
        }
        let remote = self.repo.config()?.push_remote()?;
        let there = self.repo.ask_remote(
            remote,
            &merged.iter().map(|seen| &seen.head).collect::<Vec<_>>(),
            &*self.progress,
        )?;
        let mut deleted = Vec::new();
        for seen in merged {
            if let Some(&tip) = there.get(&seen.head).filter(|&&tip| Some(tip) == seen.head_sha) {
                match self.repo.delete_on_remote(remote, &seen.head, tip, &*self.progress) {
                    Ok(()) => deleted.push(seen.head.clone()),
                    Err(error) => self.warn(format!("{} stays on {remote}: {error}", seen.head)),
                }
            }
        }
        Ok(deleted)
    }
}
