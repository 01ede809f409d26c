//! What keeps a ticket from landing.

use super::Landing;
use crate::engine::survey::Stack;
use crate::engine::view::ReviewView;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::text::list;
use crate::model::{Obstacle, ReviewSnapshot, ReviewState, TicketStatus};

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

/// Refuses a review that was last seen closed, a draft, or with an obstacle that needs a person.
/// Returns the obstacles that a wait or a push may end.
pub(super) fn require_mergeable(
    landing: &Landing,
    stack: &Stack,
    index: usize,
) -> Result<Vec<Obstacle>> {
    let (Some(seen), Some(view)) = (stack.review_snapshot(index), ReviewView::of(stack, index))
    else {
        return Ok(Vec::new());
    };
    let refuse = |code, what: &str, first: Hint| {
        let message = format!("the review of {} {what}: {}", stack.plan.label(index), view.url);
        Err(landing.error(code, message, first))
    };
    match seen.state {
        ReviewState::Closed => {
            let first = hint!("reopen it, or open another with {}", Command::ForgePublish);
            return refuse(Code::ReviewGate, "has been closed", first);
        }
        ReviewState::Draft => {
            return refuse(Code::ReviewGate, "is a draft", hint!("mark it as ready"));
        }
        ReviewState::Merged => return Ok(Vec::new()),
        ReviewState::Open => {}
    }
    let mut obstacles = view.obstacles.clone();
    if seen.head_sha != stack.plan.tickets[index].pushed.map(|it| it.tip) {
        obstacles.retain(|it| !it.is_about_head());
    }
    if landing.options.admin && seen.readiness.cannot_be_bypassed {
        landing.ws.warn(hint!("{} has no effect: you may not bypass trunk's rules", Flag::Admin));
    } else if landing.options.admin {
        let is_rule = |it: &mut Obstacle| !matches!(it, Obstacle::Conflict | Obstacle::Checking);
        let bypassed = Vec::from_iter(obstacles.extract_if(.., is_rule));
        if !bypassed.is_empty() {
            landing.ws.warn(format!(
                "asking to merge #{} despite: {}",
                seen.number,
                in_words(&bypassed)
            ));
        }
    }
    let may_end = |it: &Obstacle| match it {
        Obstacle::Behind => true,
        Obstacle::Approvals { .. }
        | Obstacle::UnresolvedThreads
        | Obstacle::ManualChecks { .. }
        | Obstacle::Rule { .. }
            if landing.options.auto =>
        {
            true
        }
        _ => it.is_passing() || (it.is_about_head() && landing.has_newer_version(stack, index)),
    };
    let (passing, lasting): (Vec<_>, Vec<_>) = obstacles.into_iter().partition(may_end);
    let (code, first) = match lasting.first() {
        None => return Ok(passing),
        Some(Obstacle::ChangesRequested { .. }) => (Code::ReviewGate, hint!("answer them")),
        Some(Obstacle::FailedChecks { .. }) => {
            (Code::ChecksFailed, hint!("fix them with {}", Command::Amend.arg(index + 1)))
        }
        Some(Obstacle::Conflict) => {
            (Code::ForgeRefused, hint!("resolve it with {}", Command::Sync.flag(Flag::Push)))
        }
        Some(Obstacle::NotAllowed) => (Code::ForgeDenied, hint!("ask for the right to merge")),
        Some(Obstacle::Approvals { .. }) => (Code::ReviewGate, hint!("get it approved")),
        Some(Obstacle::UnresolvedThreads) => (Code::ReviewGate, hint!("have them resolved")),
        Some(Obstacle::ManualChecks { .. }) => (Code::ReviewGate, hint!("start them on the forge")),
        Some(_) => (Code::ReviewGate, hint!("see what that page asks for")),
    };
    refuse(code, &format!("cannot be merged ({})", in_words(&lasting)), first)
}

fn in_words(obstacles: &[Obstacle]) -> String {
    obstacles.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
}

/// Warns of what is amiss with the review, though the forge would merge it.
pub(super) fn warn_before_merge(landing: &Landing, stack: &Stack, index: usize) {
    let Some(ReviewSnapshot { number, readiness, .. }) = stack.review_snapshot(index) else {
        return;
    };
    if !readiness.optional_failures.is_empty() {
        let names = list(&readiness.optional_failures);
        landing.ws.warn(format!("checks that are not required have failed on #{number}: {names}"));
    }
    if readiness.has_only_stale_approvals {
        landing.ws.warn(format!(
            "#{number} has changed since {} approved it",
            list(&readiness.approved_by)
        ));
    }
}
