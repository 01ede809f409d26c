//! Which tickets a submit pushes, and which it leaves behind.

use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, Hint, hint};
use crate::model::TicketId;
use crate::model::text::list;

/// Which tickets to submit.
#[derive(Clone, Debug)]
pub(crate) enum Selection {
    /// This ticket, or the current one, and the tickets below it.
    Downstack(Option<String>),
    All,
    /// The tickets that a run has finished, which include every ticket below them.
    These(Vec<TicketId>),
    /// Those that are finished or were pushed before. Unfinished ones go as drafts.
    Publishable,
    /// Those that `land` or `address` must push again. One that is in progress stays a draft.
    Again(Vec<TicketId>),
}

/// The tickets to push, each after its parent.
pub(super) fn select(stack: &Stack, selection: &Selection) -> Result<Vec<usize>> {
    let (frozen, ours): (Vec<_>, Vec<_>) =
        named(stack, selection)?.into_iter().partition(|&index| stack.plan.tickets[index].frozen);
    match (selection, frozen.last()) {
        (Selection::Downstack(_) | Selection::All, Some(&top)) if ours.is_empty() => {
            stack.plan.require_unfrozen(top).map(|()| ours)
        }
        _ => Ok(ours),
    }
}

fn named(stack: &Stack, selection: &Selection) -> Result<Vec<usize>> {
    let plan = &stack.plan;
    match selection {
        Selection::Downstack(selector) => {
            let index = stack.ticket(selector.as_deref())?;
            plan.require_live(index).map(|_| plan.downstack(index))
        }
        Selection::All if plan.live_tickets().next().is_none() => Err(Error::new(
            Code::NoTicket,
            format!("plan {} has no branch to push", plan.slug),
            hint!("{} says what there is to do", Command::Next),
        )),
        Selection::All => Ok(plan.stack_order()),
        Selection::These(ids) | Selection::Again(ids) => {
            ids.iter().map(|&id| plan.require_ticket(id)).collect()
        }
        Selection::Publishable => {
            let mut chosen: Vec<usize> = Vec::new();
            for index in plan.stack_order() {
                let wanted = stack.is_reviewable(index) || plan.tickets[index].pushed.is_some();
                if wanted
                    && !stack.is_missing(index)
                    && plan.parent(index).is_none_or(|parent| chosen.contains(&parent))
                {
                    chosen.push(index);
                }
            }
            Ok(chosen)
        }
    }
}

/// The warning for tickets above the `sent` ones whose reviews now show an older version.
pub(super) fn outdated_above(stack: &Stack, sent: &[TicketId]) -> Option<Hint> {
    let plan = &stack.plan;
    let is_sent = |index: usize| sent.contains(&plan.tickets[index].id);
    let mut above = plan.stack_order();
    above.retain(|&index| {
        !is_sent(index)
            && stack.is_ahead_of_push(index)
            && plan.downstack(index).into_iter().any(is_sent)
    });
    (!above.is_empty()).then(|| {
        let labels = list(above.iter().map(|&index| plan.label(index)));
        let push = stack.how_to_push(&above);
        hint!("the remote still has an older version of {labels}; {} updates it", push)
    })
}
