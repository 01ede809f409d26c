//! What keeps a ticket from landing.

use crate::engine::survey::Stack;
use crate::engine::view::ReviewView;
use crate::error::{Code, Error, Result};
use crate::model::{Checks, Decision, ReviewState, TicketStatus};

/// Refuses a review that, at the last look, a person or a check stood in the way of.
pub(super) fn require_unopposed(stack: &Stack, index: usize) -> Result<()> {
    let (Some(seen), Some(view)) = (stack.review_snapshot(index), ReviewView::of(stack, index))
    else {
        return Ok(());
    };
    let is_of_tip = seen.head_sha == stack.plan.tickets[index].live().map(|cut| cut.tip);
    let (code, what, hint) = match seen.state {
        ReviewState::Closed => (
            Code::ReviewGate,
            "has been closed",
            "reopen it, or open another with `stack forge publish`",
        ),
        ReviewState::Draft => (Code::ReviewGate, "is a draft", "mark it as ready"),
        ReviewState::Open if is_of_tip && seen.decision == Decision::ChangesRequested => {
            (Code::ReviewGate, "has changes requested", "answer them")
        }
        ReviewState::Open if is_of_tip && seen.checks == Checks::Failed => {
            (Code::ChecksFailed, "has failed checks", "mend them with `stack amend`")
        }
        ReviewState::Open | ReviewState::Merged => return Ok(()),
    };
    Err(Error::new(
        code,
        format!("the review of {} {what}: {}", stack.plan.label(index), view.url),
        format!("{hint}, then run `stack land` again"),
    ))
}

pub(super) fn require_submitted(stack: &Stack, index: usize) -> Result<()> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    plan.require_live(index)?;
    plan.require_no_hold(index)?;
    if ticket.status != TicketStatus::InProgress && ticket.pushed.is_some() {
        return Ok(());
    }
    Err(Error::new(
        Code::NoReview,
        format!("{} has not been submitted for review", plan.label(index)),
        format!("`stack submit {}` does that; or name a ticket beneath it", index + 1),
    ))
}
