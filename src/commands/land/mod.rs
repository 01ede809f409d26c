//! `stack land`: merges the stack from the bottom, one review at a time.
//!
//! Each round first reads the forge's state, so it can be interrupted anywhere and run again.

mod gates;
mod merge;
mod unreviewed;

use crate::engine::upstream::push_remote;
use gates::{require_mergeable, require_submitted};
use merge::merge_review;
use serde::Serialize;
pub(super) use unreviewed::accept_restack;
use unreviewed::{check_incoming, require_all_pushed, unmerged};

use super::submit::{Selection, SubmitOptions, submit};
use super::sync::{SyncOptions, sync_checked};
use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::{Outcome, pause_landing};
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Method};
use crate::git::Head;
use crate::hint::{Action, Arguments, Command, Flag, Hint, hint};
use crate::model::text::list;
use crate::model::{Branch, Checks, Plan, PlanStatus, ReviewSnapshot, ReviewState, Slug, TicketId};
use crate::team::epics::close_merged_issues;
use crate::team::forge::connect_forge;
use crate::team::reviews::{
    publish_reviews, publishable, refresh_reviews, retarget_orphans, show_opened,
};

#[derive(Debug, Default)]
pub(crate) struct LandOptions {
    pub ticket: Option<String>,
    pub method: Option<Method>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Landed {
    /// Bottom first.
    pub merged: Vec<TicketSummary>,
    /// In a dry run, the tickets from the first whose checks are pending.
    pub waiting: Vec<TicketSummary>,
    /// Restacked branches that were pushed.
    pub pushed: Vec<Branch>,
    pub deleted: Vec<Branch>,
    pub deleted_on_remote: Vec<Branch>,
    /// What is checked out now, if that changed.
    pub switched_to: Option<Head>,
    /// The plan, if this completed it.
    pub completed_plan: Option<Slug>,
}

/// What the steps of one `stack land` share.
struct Landing<'a> {
    ws: &'a Workspace,
    forge: &'a dyn Forge,
    /// The tickets to merge, bottom first.
    tickets: Vec<TicketId>,
    method: Method,
    /// The command that continues this landing.
    again: Action,
}

impl Landing<'_> {
    /// An error whose hint is to do `first`, then land again.
    fn error(&self, code: Code, message: String, first: impl Into<Hint>) -> Error {
        Error::new(code, message, hint!("{}, then run {} again", first, self.again.clone()))
    }

    fn unmerged_tickets(&self, plan: &Plan) -> Vec<usize> {
        let indices = self.tickets.iter().filter_map(|&id| plan.index_of(id));
        indices.filter(|&index| !plan.tickets[index].merged).collect()
    }
}

pub(crate) fn land(ws: &Workspace, options: &LandOptions) -> Result<Outcome<Landed>> {
    require_no_worker(ws, "merge pull requests")?;
    let stack = ws.stack()?;
    ws.require_can_rewrite()?;
    let (plan, selector) = (&stack.plan, options.ticket.as_deref());
    let is_all_merged = selector.is_none() && plan.live_tickets().next().is_none();
    let last_merged = plan.tickets.iter().rposition(|ticket| is_all_merged && ticket.merged);
    let target = stack.ticket(selector).or_else(|error| last_merged.ok_or(error))?;
    // The checked-out ticket changes on the way, so a bare `stack land` may not mean the same.
    let mut again = Command::Land.arg(target + 1);
    if let Some(method) = options.method {
        again = again.option(Flag::Method, method);
    }
    if ws.implied_plan().ok() != Some(plan.id) {
        again = again.option(Flag::Plan, &plan.slug);
    }
    let indices = if plan.tickets[target].merged { Vec::new() } else { plan.downstack(target) };
    indices.iter().try_for_each(|&index| require_submitted(&stack, index))?;
    let merged = indices.iter().map(|&index| TicketSummary::of(plan, index)).collect();
    let tickets = indices.iter().map(|&index| plan.tickets[index].id).collect();
    let method = options.method.map_or_else(|| configured_method(ws), Ok)?;
    let landing = Landing { ws, forge: &*connect_forge(ws)?, tickets, method, again };
    let landed = Landed { merged, ..Landed::default() };
    match ws.dry_run {
        true => dry_run(&landing, stack, &indices, landed).map(Outcome::Done),
        false => merge_all(&landing, plan.status, landed),
    }
}

fn configured_method(ws: &Workspace) -> Result<Method> {
    let Some(name) = ws.repo.config()?.get("stack.landMethod") else { return Ok(Method::Merge) };
    name.parse().map_err(|_| {
        let message = format!("stack.landMethod is `{name}`");
        Error::new(Code::InvalidConfig, message, "set it to merge, squash or rebase")
    })
}

fn dry_run(
    landing: &Landing,
    mut stack: Stack,
    at: &[usize],
    mut landed: Landed,
) -> Result<Landed> {
    refresh_reviews(landing.ws, landing.forge, &mut stack)?;
    require_all_pushed(landing, &stack, unmerged(&stack))?;
    at.iter().try_for_each(|&index| require_mergeable(landing, &stack, index))?;
    let pending = at.iter().position(|&index| {
        let seen = stack.review_snapshot(index);
        seen.is_some_and(|seen| seen.state.is_open() && seen.checks == Checks::Pending)
    });
    landed.waiting = landed.merged.split_off(pending.unwrap_or(at.len()));
    let ahead = unmerged(&stack).into_iter().filter(|&index| stack.is_ahead_of_push(index));
    landed.pushed = ahead.filter_map(|index| stack.plan.tickets[index].branch().cloned()).collect();
    Ok(landed)
}

fn merge_all(landing: &Landing, was: PlanStatus, mut landed: Landed) -> Result<Outcome<Landed>> {
    let mut merged_last = None;
    loop {
        let mut stack = match update_after_merges(landing, &mut landed)? {
            Outcome::Done(stack) => stack,
            Outcome::Stopped(conflict) => return Ok(Outcome::Stopped(conflict)),
        };
        let Some(&bottom) = landing.unmerged_tickets(&stack.plan).first() else {
            let completes =
                was != PlanStatus::Completed && stack.plan.status == PlanStatus::Completed;
            landed.completed_plan = completes.then_some(stack.plan.slug);
            return Ok(Outcome::Done(landed));
        };
        let label = stack.plan.label(bottom);
        if merged_last.replace(bottom) == Some(bottom) {
            let message = format!("the forge merged {label}, but trunk does not have all of it");
            return Err(landing.error(
                Code::ForgeRefused,
                message,
                hint!("see {}", Command::Status),
            ));
        }
        merge_review(landing, &mut stack, bottom)?;
        if let Some(seen) = stack.review_snapshot(bottom) {
            landing.ws.progress.output(format!("Merged #{}, {label}\n", seen.number).as_bytes());
        }
    }
}

/// Brings the stack, its branches on the remote and its reviews up to date with any merge.
fn update_after_merges(landing: &Landing, landed: &mut Landed) -> Result<Outcome<Stack>> {
    let Landing { ws, forge, .. } = *landing;
    let mut stack = ws.stack()?;
    refresh_reviews(ws, forge, &mut stack)?;
    // Publishing would replace a closed review with a new one, which would be merged unreviewed.
    for index in landing.unmerged_tickets(&stack.plan) {
        if review_is(&stack, index, ReviewState::Closed) {
            require_mergeable(landing, &stack, index)?;
        }
    }
    require_all_pushed(landing, &stack, unmerged(&stack))?;
    // Restack only after a merge, because a restack discards approvals and passed checks.
    if stack.plan.live_tickets().any(|index| review_is(&stack, index, ReviewState::Merged)) {
        let synced = sync_checked(ws, &SyncOptions::default(), |edit, index| {
            check_incoming(landing, edit, index)
        })?;
        let Outcome::Done(report) = synced else {
            return pause_landing(ws, &landing.again.to_string()).map(Outcome::Stopped);
        };
        landed.deleted.extend(report.deleted);
        landed.switched_to = report.switched_to.or(landed.switched_to.take());
        let before = std::mem::replace(&mut stack, ws.stack()?);
        accept_restack(ws, &before, &stack.plan)?;
    } else {
        // An interrupted sync may have recorded a merge without closing its issue.
        close_merged_issues(ws, &stack.plan)?;
    }
    retarget_orphans(ws, &mut stack)?;
    landed.deleted_on_remote.extend(delete_merged_branches(ws, &stack)?);
    if stack.plan.live_tickets().any(|index| stack.is_ahead_of_push(index)) {
        require_all_pushed(landing, &stack, stack.plan.stack_order())?;
        push_restacked(ws, landed)?;
        stack = ws.stack()?;
    }
    let (tickets, _) = publishable(&ws.repo, &stack)?;
    show_opened(ws, &publish_reviews(ws, forge, &mut stack, &tickets, |_| None)?);
    Ok(Outcome::Done(stack))
}

fn review_is(stack: &Stack, index: usize, state: ReviewState) -> bool {
    stack.review_snapshot(index).is_some_and(|seen| seen.state == state)
}

fn push_restacked(ws: &Workspace, landed: &mut Landed) -> Result<()> {
    let submitted = submit(ws, &SubmitOptions::of(Selection::Pushed))?;
    let moved = submitted.tickets.into_iter().filter(|sent| sent.pushed);
    let mut branches: Vec<Branch> = moved.filter_map(|sent| sent.ticket.branch).collect();
    if !branches.is_empty() {
        let line = format!("Pushed {} to {}\n", list(&branches), submitted.remote);
        ws.progress.output(line.as_bytes());
    }
    branches.retain(|branch| !landed.pushed.contains(branch));
    landed.pushed.extend(branches);
    Ok(())
}

/// Deletes on the remote the branches that are still at the merged commit. No review targets them.
fn delete_merged_branches(ws: &Workspace, stack: &Stack) -> Result<Vec<Branch>> {
    let merged: Vec<_> =
        merged_reviews(stack).filter(|it| it.state == ReviewState::Merged).collect();
    if merged.is_empty() {
        return Ok(Vec::new());
    }
    let remote = push_remote(&ws.repo, &stack.plan)?;
    let branches: Vec<_> = merged.iter().map(|seen| &seen.head).collect();
    let tips = ws.repo.ls_remote(remote, &branches, &*ws.progress)?;
    let mut deleted = Vec::new();
    for seen in merged {
        if let Some(&tip) = tips.get(&seen.head).filter(|&&tip| Some(tip) == seen.head_sha) {
            match ws.repo.delete_on_remote(remote, &seen.head, tip, &*ws.progress) {
                Ok(()) => deleted.push(seen.head.clone()),
                Err(error) => ws.warn(format!("{} stays on {remote}: {error}", seen.head)),
            }
        }
    }
    Ok(deleted)
}

/// The reviews of the tickets that are recorded as merged.
fn merged_reviews(stack: &Stack) -> impl Iterator<Item = &ReviewSnapshot> {
    let merged = (0..stack.plan.tickets.len()).filter(|&index| stack.plan.tickets[index].merged);
    merged.filter_map(|index| stack.review_snapshot(index))
}
