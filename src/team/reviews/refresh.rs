//! Reads the state of reviews, and retargets those that the forge would close or mark as merged.

use super::record::{current_review, record_review};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::forge::{Forge, Update};
use crate::hint::hint;
use crate::model::{Branch, Checks, Decision, Move, ReviewSnapshot, ReviewState, TicketStatus};
use crate::team::forge::connect_forge;

pub(crate) fn refresh_reviews(ws: &Workspace, forge: &dyn Forge, stack: &mut Stack) -> Result<()> {
    for index in stack.plan.stack_order() {
        if stack.plan.tickets[index].pushed.is_none() && stack.review_snapshot(index).is_none() {
            continue;
        }
        if let Some(review) = current_review(forge, stack, index)? {
            let verdicts = match review.state.is_open() {
                true => Some((forge.checks(&review)?, forge.decision(&review)?)),
                false => None,
            };
            record_review(ws, stack, index, &review, verdicts, None)?;
        }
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

/// Moves the tickets whose reviews are approved to `reviewed`.
pub(crate) fn mark_approved(edit: &mut Edit) -> Result<Vec<TicketSummary>> {
    let mut approved = Vec::new();
    for index in edit.stack.plan.stack_order() {
        let is_approved = edit.stack.review_snapshot(index).is_some_and(|seen| {
            seen.state == ReviewState::Open && seen.decision == Decision::Approved
        });
        let plan = &edit.stack.plan;
        if is_approved
            && plan.tickets[index].status == TicketStatus::ReadyForReview
            && plan.require_all_approved(index).is_ok()
        {
            edit.advance(index, Move::Review)?;
            approved.push(TicketSummary::of(&edit.stack.plan, index));
        }
    }
    Ok(approved)
}

/// Retargets the open reviews whose base is the branch of a ticket that has left the stack.
pub(crate) fn retarget_orphans(ws: &Workspace, stack: &mut Stack) -> Result<Vec<TicketSummary>> {
    let plan = &stack.plan;
    let moves = plan.stack_order().into_iter().filter_map(|index| {
        let base = plan.owner_on_remote(&open_base(stack, index)?)?;
        plan.tickets[base].live().is_none().then_some((index, plan.target_branch(index)?.clone()))
    });
    let moves: Vec<_> = moves.collect();
    retarget(ws, stack, &moves)
}

/// Before a push, moves to trunk each review whose target is no longer its parent.
///
/// If that branch came to hold the review's commits, the forge would mark it as merged. Its
/// new parent may not do either until the push is done, and publishing sets it then.
pub(crate) fn retarget_before_push(ws: &Workspace, stack: &mut Stack) -> Result<()> {
    let plan = &stack.plan;
    let moves = plan.stack_order().into_iter().filter_map(|index| {
        let base = open_base(stack, index).filter(|base| plan.owner_on_remote(base).is_some())?;
        (plan.target_branch(index) != Some(&base)).then_some((index, plan.base_branch.clone()?))
    });
    let moves: Vec<_> = moves.collect();
    retarget(ws, stack, &moves).map(drop)
}

fn retarget(
    ws: &Workspace,
    stack: &mut Stack,
    moves: &[(usize, Branch)],
) -> Result<Vec<TicketSummary>> {
    if moves.is_empty() || ws.dry_run {
        return Ok(moves.iter().map(|(index, _)| TicketSummary::of(&stack.plan, *index)).collect());
    }
    let forge = connect_forge(ws)?;
    let mut moved = Vec::new();
    for (index, base) in moves {
        let Some(mut review) = current_review(&*forge, stack, *index)? else { continue };
        if review.state.is_open() && review.base != **base {
            forge.update(&review, &Update { base: Some(base), ..Update::default() })?;
            review.base = base.to_string();
            moved.push(TicketSummary::of(&stack.plan, *index));
        }
        record_review(ws, stack, *index, &review, None, None)?;
    }
    Ok(moved)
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
    let wants_changes = |it: &ReviewSnapshot| it.decision == Decision::ChangesRequested;
    if wants_changes(now) && !before.is_some_and(wants_changes) {
        ws.warn(format!("changes are requested on {review}"));
    }
    let fails = |it: &ReviewSnapshot| it.checks == Checks::Failed && it.head_sha == now.head_sha;
    if fails(now) && !before.is_some_and(fails) {
        ws.warn(format!("checks have failed on {review}"));
    }
}

/// What the ticket's review targeted in the last snapshot, if it was open and is ours to change.
fn open_base(stack: &Stack, index: usize) -> Option<Branch> {
    let is_ours = !stack.plan.tickets[index].frozen;
    stack.review_snapshot(index).filter(|seen| is_ours && seen.state.is_open())?.base.parse().ok()
}
