//! `stack land`: merges the stack from the bottom, one review at a time.
//!
//! Each round begins by catching up with the forge, so it can be interrupted anywhere and run again.

mod gates;
mod merge;
mod unseen;

use gates::{require_submitted, require_unopposed};
use merge::merge_review;
use serde::Serialize;
pub(crate) use unseen::accept_restack;
use unseen::{admit_push, require_nothing_unseen, unmerged};

use super::submit::{Selection, SubmitOptions, submit};
use super::sync::sync_if;
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::{Outcome, pause_landing};
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Method};
use crate::git::Head;
use crate::hint::{Action, Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{Branch, Checks, PlanStatus, ReviewState, Slug, TicketId};
use crate::team::epics::close_merged_issues;
use crate::team::forge::connect_forge;
use crate::team::reviews::{
    publish_on, publishable, refresh_reviews, retarget_orphans, tell_of_opened,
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

pub(crate) fn land(ws: &Workspace, options: &LandOptions) -> Result<Outcome<Landed>> {
    let stack = ws.stack()?;
    ws.require_can_rewrite()?;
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
    let mut again = Command::Land.arg(target + 1);
    if let Some(method) = options.method {
        again = again.option(Flag::Method, method);
    }
    if ws.implied_plan().ok() != Some(stack.plan.id) {
        again = again.option(Flag::Plan, &stack.plan.slug);
    }
    land_up_to(ws, stack, target, options.method, &again)
}

/// `again` is the command that goes on with this landing.
fn land_up_to(
    ws: &Workspace,
    mut stack: Stack,
    target: usize,
    method: Option<Method>,
    again: &Action,
) -> Result<Outcome<Landed>> {
    let layers =
        if stack.plan.tickets[target].merged { Vec::new() } else { stack.plan.downstack(target) };
    layers.iter().try_for_each(|&index| require_submitted(&stack, index))?;
    let mut landed = Landed {
        merged: layers.iter().map(|&index| TicketSummary::of(&stack.plan, index)).collect(),
        ..Landed::default()
    };
    let method = match (method, ws.repo.config()?.get("stack.landMethod")) {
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
    let forge = connect_forge(ws)?;
    if ws.dry_run {
        refresh_reviews(ws, &*forge, &mut stack)?;
        require_nothing_unseen(ws, &stack, unmerged(&stack), again)?;
        layers.iter().try_for_each(|&index| require_unopposed(&stack, index, again))?;
        let pending = layers.iter().position(|&index| {
            let seen = stack.review_snapshot(index);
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
        let mut stack = match catch_up(ws, &*forge, &ids, again, &mut landed)? {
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
                hint!("see {}, then run {} again", Command::Status, again.clone()),
            ));
        }
        merge_review(ws, &*forge, &mut stack, bottom, method, again)?;
        if let Some(seen) = stack.review_snapshot(bottom) {
            ws.progress.output(
                format!("Merged #{}, {}\n", seen.number, stack.plan.label(bottom)).as_bytes(),
            );
        }
    }
}

/// Brings the stack, its branches on the remote and its reviews up to date with any merge.
fn catch_up(
    ws: &Workspace,
    forge: &dyn Forge,
    landing: &[TicketId],
    again: &Action,
    landed: &mut Landed,
) -> Result<Outcome<Stack>> {
    let mut stack = ws.stack()?;
    refresh_reviews(ws, forge, &mut stack)?;
    // Publishing would open another in its place, and that one would be merged unseen.
    for index in landing.iter().filter_map(|&id| stack.plan.index_of(id)) {
        let is_closed =
            stack.review_snapshot(index).is_some_and(|seen| seen.state == ReviewState::Closed);
        if is_closed && !stack.plan.tickets[index].merged {
            require_unopposed(&stack, index, again)?;
        }
    }
    require_nothing_unseen(ws, &stack, unmerged(&stack), again)?;
    // Only then: a restack for any other reason would throw away approvals and passed checks.
    if stack.plan.live_tickets().any(|index| {
        stack.review_snapshot(index).is_some_and(|seen| seen.state == ReviewState::Merged)
    }) {
        let admit = |edit: &Edit, index| admit_push(ws, edit, index, landing, again);
        let report = match sync_if(ws, false, admit)? {
            Outcome::Done(report) => report,
            Outcome::Stopped(_) => {
                return pause_landing(ws, &again.to_string()).map(Outcome::Stopped);
            }
        };
        landed.deleted.extend(report.deleted);
        landed.switched_to = report.switched_to.or(landed.switched_to.take());
        let before = std::mem::replace(&mut stack, ws.stack()?);
        accept_restack(ws, &before, &stack.plan)?;
    } else {
        // An interrupted sync may have recorded a merge and no more.
        close_merged_issues(ws, &stack.plan)?;
    }
    retarget_orphans(ws, &mut stack)?;
    landed.deleted_on_remote.extend(delete_merged_branches(ws, &stack)?);
    if stack.plan.live_tickets().any(|index| stack.is_ahead_of_push(index)) {
        require_nothing_unseen(ws, &stack, stack.plan.stack_order().into_iter(), again)?;
        push_restacked(ws, landed)?;
        stack = ws.stack()?;
    }
    let (tickets, _) = publishable(&ws.repo, &stack)?;
    let published = publish_on(ws, forge, &mut stack, &tickets, |_| None)?;
    tell_of_opened(ws, &published);
    Ok(Outcome::Done(stack))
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

/// Deletes on the remote the branches that hold just what was merged. No review of ours is on them.
fn delete_merged_branches(ws: &Workspace, stack: &Stack) -> Result<Vec<Branch>> {
    let merged = (0..stack.plan.tickets.len())
        .filter(|&index| stack.plan.tickets[index].merged)
        .filter_map(|index| stack.review_snapshot(index));
    let merged: Vec<_> = merged.filter(|seen| seen.state == ReviewState::Merged).collect();
    if merged.is_empty() {
        return Ok(Vec::new());
    }
    let remote = ws.repo.config()?.push_remote()?;
    let there = ws.repo.ask_remote(
        remote,
        &merged.iter().map(|seen| &seen.head).collect::<Vec<_>>(),
        &*ws.progress,
    )?;
    let mut deleted = Vec::new();
    for seen in merged {
        if let Some(&tip) = there.get(&seen.head).filter(|&&tip| Some(tip) == seen.head_sha) {
            match ws.repo.delete_on_remote(remote, &seen.head, tip, &*ws.progress) {
                Ok(()) => deleted.push(seen.head.clone()),
                Err(error) => ws.warn(format!("{} stays on {remote}: {error}", seen.head)),
            }
        }
    }
    Ok(deleted)
}
