//! What keeps a ticket from landing.

use super::Landing;
use crate::engine::survey::Stack;
use crate::engine::view::ReviewView;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, hint};
use crate::model::{Checks, Decision, ReviewState, TicketStatus};

pub(super) fn require_submitted(stack: &Stack, index: usize) -> Result<()> {
    let (plan, ticket) = (&stack.plan, &stack.plan.tickets[index]);
    plan.require_live(index)?;
    plan.require_unfrozen(index)?;
    plan.require_all_approved(index)?;
    if ticket.status != TicketStatus::InProgress && ticket.pushed.is_some() {
        return Ok(());
    }
    let message = format!("{} has not been submitted for review", plan.label(index));
    let hint = hint!("{} does that; or name a ticket below it", Command::Submit.arg(index + 1));
    Err(Error::new(Code::NoReview, message, hint))
}

/// Refuses a review that was last seen closed, a draft, with changes requested or failed checks.
pub(super) fn require_mergeable(landing: &Landing, stack: &Stack, index: usize) -> Result<()> {
    let (Some(seen), Some(view)) = (stack.review_snapshot(index), ReviewView::of(stack, index))
    else {
        return Ok(());
    };
    let is_of_tip = seen.head_sha == stack.plan.tickets[index].live().map(|tracked| tracked.tip);
    let (code, what, first) = match seen.state {
        ReviewState::Closed => {
            let first = hint!("reopen it, or open another with {}", Command::ForgePublish);
            (Code::ReviewGate, "has been closed", first)
        }
        ReviewState::Draft => (Code::ReviewGate, "is a draft", hint!("mark it as ready")),
        ReviewState::Open if is_of_tip && seen.decision == Decision::ChangesRequested => {
            (Code::ReviewGate, "has changes requested", hint!("answer them"))
        }
        ReviewState::Open if is_of_tip && seen.checks == Checks::Failed => {
            (Code::ChecksFailed, "has failed checks", hint!("fix them with {}", Command::Amend))
        }
        ReviewState::Open | ReviewState::Merged => return Ok(()),
    };
    let message = format!("the review of {} {what}: {}", stack.plan.label(index), view.url);
    Err(landing.error(code, message, first))
}
