//! `stack fold`: joins a ticket with its parent, which keeps its branch and its review.

use super::ticket::{CloseReview, with_review_closed};
use crate::engine::Workspace;
use crate::engine::reshape::{Shape, give_commits_phases, is_waiting_for};
use crate::engine::rewrite::Outcome;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::plans::change::{Edited, Item, Verb};

pub(crate) fn fold(
    ws: &Workspace,
    selector: Option<&str>,
    close: CloseReview,
) -> Result<Outcome<Edited>> {
    let verb = Verb::new("fold", "Folded");
    with_review_closed(ws, verb, selector, close, |edit, index| {
        let plan = &edit.stack.plan;
        edit.stack.require_branch(index)?;
        let Some(parent) = plan.parent(index) else {
            let message = format!("{} is on trunk, so it has no ticket to join", plan.label(index));
            let hint = match plan.children(Some(index))[..] {
                [child, ..] => {
                    hint!("{} joins the one above with it", Command::Fold.arg(child + 1))
                }
                [] => hint!("{} merges it into trunk", Command::Land.arg(index + 1)),
            };
            return Err(Error::new(Code::InvalidPosition, message, hint));
        };
        let id = plan.tickets[parent].id;
        let label = format!("{} into {}", plan.label(index), plan.label(parent));
        reunite_phases(&mut edit.stack, parent, index);
        [parent, index].into_iter().try_for_each(|at| give_commits_phases(&mut edit.stack, at))?;
        let (shape, plan) = (Shape::of(&edit.stack), &mut edit.stack.plan);
        plan.join_tickets(index, parent);
        plan.remove_ticket(index, edit.now);
        Ok((shape, Item::Ticket(plan.require_ticket(id)?).called(label)))
    })
}

/// A commit that was reset off the parent may still be in the child. Its phase must not stay open.
fn reunite_phases(stack: &mut Stack, parent: usize, child: usize) {
    for commit in Vec::from_iter(stack.unowned(child).cloned()) {
        let phases = &mut stack.plan.tickets[parent].phases;
        let found = Vec::from_iter(phases.extract_if(.., |it| is_waiting_for(it, &commit)));
        stack.plan.tickets[child].phases.extend(found);
    }
}
