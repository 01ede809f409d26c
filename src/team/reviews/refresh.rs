//! Looks at the reviews, and keeps each on a base that will not get it closed or marked as merged.

use super::record::{current_review, note_review};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::forge::{Forge, Update};
use crate::hint::hint;
use crate::model::{Branch, Checks, Decision, Move, ReviewState, Sighting, TicketStatus};
use crate::team::forge::connect_forge;

pub(crate) fn refresh_reviews(ws: &Workspace, forge: &dyn Forge, stack: &mut Stack) -> Result<()> {
    for index in stack.plan.stack_order() {
        if stack.plan.tickets[index].pushed.is_none() && stack.review_snapshot(index).is_none() {
            continue;
        }
        if let Some(review) = current_review(forge, stack, index)? {
            let verdicts = review.state.is_open().then(|| {
                Ok::<_, crate::error::Error>((forge.checks(&review)?, forge.decision(&review)?))
            });
            note_review(ws, stack, index, &review, verdicts.transpose()?, None)?;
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
    let looked = connect_forge(ws).and_then(|forge| refresh_reviews(ws, &*forge, stack));
    if let Err(error) = &looked {
        ws.warn(hint!("going on without the forge: {error}; {}", error.typed_hint()));
    }
    for (index, before) in order.into_iter().zip(before) {
        new_problems(stack, index, before.as_ref()).into_iter().for_each(|news| ws.warn(news));
    }
    Ok(looked.is_ok())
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
            && plan.require_no_hold(index).is_ok()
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
        let base = plan.owner_of(&open_base(stack, index)?)?;
        plan.tickets[base].live().is_none().then_some((index, plan.target_branch(index)?.clone()))
    });
    let moves: Vec<_> = moves.collect();
    retarget(ws, stack, &moves)
}

/// Before a push, moves to trunk each review that is on a branch it no longer stands on.
///
/// If that branch came to hold the review's commits, the forge would mark it as merged. Its
/// new parent may not do either until the push is done, and publishing sets it then.
pub(crate) fn retarget_before_push(ws: &Workspace, stack: &mut Stack) -> Result<()> {
    let plan = &stack.plan;
    let moves = plan.stack_order().into_iter().filter_map(|index| {
        let base = open_base(stack, index).filter(|base| plan.owner_of(base).is_some())?;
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
        note_review(ws, stack, *index, &review, None, None)?;
    }
    Ok(moved)
}

/// What stands in the way of the ticket's review now, and did not at the look `before`.
fn new_problems(stack: &Stack, index: usize, before: Option<&Sighting>) -> Vec<String> {
    let Some(seen) = stack.review_snapshot(index).filter(|seen| seen.state.is_open()) else {
        return Vec::new();
    };
    let before = before.filter(|before| before.number == seen.number);
    let objects = |look: &Sighting| look.decision == Decision::ChangesRequested;
    let fails = |look: &Sighting| look.checks == Checks::Failed && look.head_sha == seen.head_sha;
    let news = [
        (objects(seen) && !before.is_some_and(objects), "changes are requested"),
        (fails(seen) && !before.is_some_and(fails), "checks have failed"),
    ];
    let label = stack.plan.label(index);
    news.into_iter()
        .filter(|(is_new, _)| *is_new)
        .map(|(_, what)| format!("{what} on #{}, the review of {label}", seen.number))
        .collect()
}

/// What the ticket's review targeted at the last look, if it was open.
fn open_base(stack: &Stack, index: usize) -> Option<Branch> {
    stack.review_snapshot(index).filter(|seen| seen.state.is_open())?.base.parse().ok()
}
