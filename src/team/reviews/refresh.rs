//! Reads the state of reviews, and moves the tickets' statuses with it.

use super::record::{edit_snapshot, record_review};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::{Report, TicketSummary};
use crate::engine::restacked::conflicts;
use crate::engine::survey::Stack;
use crate::engine::trunk::base_branch;
use crate::error::Result;
use crate::forge::{Forge, Kind, Review};
use crate::hint::hint;
use crate::model::text::list;
use crate::model::{
    Decision, Move, Obstacle, Readiness, ReviewNumber, ReviewSnapshot, ReviewState, TicketStatus,
};
use crate::team::forge::connect_forge;

/// Reads the review that each pushed ticket has now: the recorded one while it is open, else any
/// open one of its branch, else the recorded one as it ended.
pub(crate) fn refresh_reviews(ws: &Workspace, forge: &dyn Forge, stack: &mut Stack) -> Result<()> {
    let is_open =
        |stack: &Stack, index| stack.review_snapshot(index).is_some_and(|it| it.state.is_open());
    let mut tickets = stack.plan.stack_order();
    tickets.retain(|&it| {
        stack.plan.tickets[it].pushed.is_some() || stack.review_snapshot(it).is_some()
    });
    let (were_open, others): (Vec<_>, Vec<_>) =
        tickets.into_iter().partition(|&it| is_open(stack, it));
    let mut reviews = find_reviews(forge, stack, &others)?;
    reviews
        .extend(were_open.iter().filter_map(|&it| Some((it, stack.review_snapshot(it)?.number))));
    inspect_reviews(ws, forge, stack, &reviews)?;

    // One that was merged at the pushed commit has no successor.
    let is_replaceable = |&index: &usize| {
        let pushed = stack.plan.tickets[index].pushed.map(|it| it.tip);
        stack.review_snapshot(index).is_some_and(|seen| match seen.state {
            ReviewState::Merged => seen.head_sha != pushed,
            state => !state.is_open(),
        })
    };
    let ended: Vec<_> = were_open.into_iter().filter(is_replaceable).collect();
    let mut successors = find_reviews(forge, stack, &ended)?;
    successors.retain(|it| !reviews.contains(it));
    inspect_reviews(ws, forge, stack, &successors).map(drop)
}

/// Each ticket's open review, or else its recorded one.
fn find_reviews(
    forge: &dyn Forge,
    stack: &Stack,
    tickets: &[usize],
) -> Result<Vec<(usize, ReviewNumber)>> {
    let heads = tickets.iter().map(|&index| stack.plan.require_remote_branch(index));
    let found = match heads.collect::<Result<Vec<_>>>()? {
        none if none.is_empty() => Vec::new(),
        heads => forge.find_all_open(&heads)?,
    };
    let recorded = |index| stack.review_snapshot(index).map(|seen| seen.number);
    Ok(tickets
        .iter()
        .zip(found)
        .filter_map(|(&it, open)| Some((it, open.or(recorded(it))?)))
        .collect())
}

/// Reads these tickets' reviews and whether they can be merged, and records that.
pub(crate) fn inspect_reviews(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &mut Stack,
    reviews: &[(usize, ReviewNumber)],
) -> Result<Vec<Review>> {
    let numbers: Vec<_> = reviews.iter().map(|it| it.1).collect();
    let (found, mut all) =
        (forge.inspect(&numbers, &base_branch(&ws.repo, &stack.plan)?)?, Vec::new());
    for (&(index, _), (review, mut readiness)) in reviews.iter().zip(found) {
        if let Some(readiness) = readiness.as_mut().filter(|_| forge.kind() == Kind::Gitea) {
            find_conflict(ws, &review, readiness)?;
        }
        record_review(ws, stack, index, &review, readiness, None)?;
        all.push(review);
    }
    Ok(all)
}

/// Gitea says the same of a conflict as of a review that it is checking, so git must tell which.
fn find_conflict(ws: &Workspace, review: &Review, readiness: &mut Readiness) -> Result<()> {
    if readiness.obstacles.contains(&Obstacle::Checking)
        && let (Some(head), Ok(base)) = (review.head_sha, review.base.parse())
        && let Some(target) = ws.repo.remote_tip(ws.repo.config()?.remote()?, &base)?
        && conflicts(&ws.repo, head, target)?
    {
        readiness.obstacles.retain(|it| *it != Obstacle::Checking);
        readiness.obstacles.push(Obstacle::Conflict);
        readiness.obstacles.sort();
    }
    Ok(())
}

/// For `sync`, which git alone can carry out: a forge that fails is only a warning.
/// Says whether the forge answered.
pub(crate) fn try_refresh_reviews(ws: &Workspace, stack: &mut Stack) -> Result<bool> {
    let is_in_use = stack.plan.live_tickets().any(|index| stack.review_snapshot(index).is_some());
    if !is_in_use && ws.repo.config()?.get("stack.forge").is_none() {
        return Ok(false);
    }
    let order = stack.plan.stack_order();
    let before: Vec<_> = order.iter().map(|&index| stack.review_snapshot(index).cloned()).collect();
    let refreshed = connect_forge(ws).and_then(|forge| refresh_reviews(ws, &*forge, stack));
    if let Err(error) = &refreshed {
        ws.warn(hint!("going on without the forge: {}", error.clone()));
    }
    for (index, before) in order.into_iter().zip(before) {
        warn_of_new_problems(ws, stack, index, before.as_ref());
    }
    Ok(refreshed.is_ok())
}

/// Moves the tickets whose reviews are approved to `reviewed`, and back if that approval is gone.
pub(crate) fn follow_approvals(edit: &mut Edit, report: &mut Report) -> Result<()> {
    for index in edit.stack.plan.stack_order() {
        let open = edit.stack.review_snapshot(index).filter(|it| it.state == ReviewState::Open);
        let Some(&ReviewSnapshot { was_approved, ref readiness, .. }) = open else { continue };
        let (plan, is_approved) = (&edit.stack.plan, readiness.decision == Decision::Approved);
        let summary = TicketSummary::of(plan, index);
        match plan.tickets[index].status {
            TicketStatus::ReadyForReview
                if is_approved && plan.require_all_approved(index).is_ok() =>
            {
                edit.advance(index, Move::Review)?;
                report.approved.push(summary);
            }
            TicketStatus::Reviewed if was_approved && !is_approved => {
                edit.advance(index, Move::Unreview)?;
                report.unapproved.push(summary);
            }
            _ => {}
        }
        // So that a `stack reviewed` from now on stands.
        if was_approved && !is_approved {
            edit_snapshot(edit.ws, &mut edit.stack, index, |seen| seen.was_approved = false)?;
        }
    }
    Ok(())
}

/// Warns of what blocks the ticket's review now, and did not in the snapshot `before`.
fn warn_of_new_problems(
    ws: &Workspace,
    stack: &Stack,
    index: usize,
    before: Option<&ReviewSnapshot>,
) {
    let Some(now) = stack.review_snapshot(index).filter(|it| it.state.is_open()) else { return };
    let before = before.filter(|before| before.number == now.number);
    let review = format!("#{}, the review of {}", now.number, stack.plan.label(index));
    for obstacle in &now.readiness.obstacles {
        let (what, names) = match obstacle {
            Obstacle::ChangesRequested { by } => {
                ("changes are requested", format!(", by {}", list(by)))
            }
            Obstacle::FailedChecks { names } => {
                ("checks have failed", format!(": {}", list(names)))
            }
            _ => continue,
        };
        let is_known = before.is_some_and(|before| {
            before.readiness.obstacles.contains(obstacle)
                && (!obstacle.is_about_head() || before.head_sha == now.head_sha)
        });
        if !is_known {
            ws.warn(format!("{what} on {review}{names}"));
        }
    }
}
