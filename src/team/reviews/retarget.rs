//! Retargets the reviews that the forge would otherwise close, or mark as merged.

use super::native::set_base;
use super::record::{edit_snapshot, record_review};
use crate::engine::Workspace;
use crate::engine::report::TicketSummary;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::model::Branch;
use crate::team::forge::connect_forge;

/// Retargets the open reviews whose base has left the stack: a ticket's branch, or the plan's former base.
pub(crate) fn retarget_orphans(ws: &Workspace, stack: &mut Stack) -> Result<Vec<TicketSummary>> {
    let (plan, remote) = (&stack.plan, ws.repo.config()?.remote()?);
    let moves = plan.stack_order().into_iter().filter_map(|index| {
        let (base, target) = (open_base(stack, index)?, plan.target_branch(index)?);
        let has_left = match plan.owner_on_remote(&base) {
            Some(owner) => plan.tickets[owner].live().is_none(),
            None => base != *target && ws.repo.remote_tip(remote, &base) == Ok(None),
        };
        has_left.then(|| (index, target.clone()))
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
    let (forge, mut moved) = (connect_forge(ws)?, Vec::new());
    for &(index, ref base) in moves {
        let Some(number) = stack.review_snapshot(index).map(|seen| seen.number) else { continue };
        if let Err(error) = set_base(ws, &*forge, stack, number, base) {
            // It may have been closed since it was last read.
            let review = forge.review(number)?;
            if review.state.is_open() && review.base != **base {
                return Err(error);
            }
            record_review(ws, stack, index, &review, None, None)?;
            continue;
        }
        edit_snapshot(ws, stack, index, |seen| seen.base = base.to_string())?;
        moved.push(TicketSummary::of(&stack.plan, index));
    }
    Ok(moved)
}

/// What the ticket's review targeted in the last snapshot, if it was open and is ours to change.
fn open_base(stack: &Stack, index: usize) -> Option<Branch> {
    let is_ours = !stack.plan.tickets[index].frozen;
    stack.review_snapshot(index).filter(|seen| is_ours && seen.state.is_open())?.base.parse().ok()
}
