//! Keeps `land` from merging changes that no review has shown, or that the user does not have.

use serde::{Deserialize, Serialize};

use super::{Landing, review_is};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::restacked::is_restack;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};
use crate::model::text::list;
use crate::model::{CommitId, Plan, ReviewState, Span};
use crate::store::RecordKind;

/// A ticket's commits after the landing's own restack, with any conflicts resolved.
#[derive(Serialize, Deserialize)]
struct Restacked {
    /// The pushed tip that was restacked.
    pushed: CommitId,
    span: Span,
}

/// Refuses if one of `tickets` has changed, by more than a restack, since it was pushed.
pub(super) fn require_all_pushed(
    landing: &Landing,
    stack: &Stack,
    tickets: Vec<usize>,
) -> Result<()> {
    let mut changed = Vec::new();
    for index in tickets {
        if has_unpushed_changes(landing.ws, stack, index)? {
            changed.push(index);
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    let labels = list(changed.iter().map(|&index| stack.plan.label(index)));
    let message =
        format!("no review has shown the latest changes to {labels}: they were never pushed");
    let push = hint!("push them with {} and have them reviewed", stack.how_to_push(&changed));
    Err(landing.error(Code::NoReview, message, push))
}

fn has_unpushed_changes(ws: &Workspace, stack: &Stack, index: usize) -> Result<bool> {
    let ticket = &stack.plan.tickets[index];
    let (Some(tracked), Some(pushed)) = (ticket.live(), ticket.pushed) else {
        return Ok(false);
    };
    if tracked.tip == pushed.tip || is_restack(&ws.repo, pushed, tracked.span())? {
        return Ok(false);
    }
    match ws.store.record::<Restacked>(RecordKind::Landings, &ticket.id.to_string())? {
        Some(restacked) if restacked.pushed == pushed.tip => {
            Ok(!is_restack(&ws.repo, restacked.span, tracked.span())?)
        }
        _ => Ok(true),
    }
}

/// Refuses to pull somebody's changes into a ticket that is being landed. A rebase is allowed.
pub(super) fn check_incoming(landing: &Landing, edit: &Edit, index: usize) -> Result<()> {
    let (ticket, label) = (&edit.stack.plan.tickets[index], edit.stack.plan.label(index));
    if let Some((ours, theirs)) = edit.before.tickets[index].pushed.zip(ticket.pushed)
        && is_restack(&edit.ws.repo, ours, theirs)?
    {
        return Ok(());
    }
    if landing.tickets.contains(&ticket.id) {
        return Err(pushed_by_others(landing, &label));
    }
    edit.ws.warn(format!("pulled in what was pushed to {label}; check it before you land it"));
    Ok(())
}

/// Records that the landing's restack turned `before` into `after`, so that it may push the result.
pub(crate) fn accept_restack(ws: &Workspace, before: &Stack, after: &Plan) -> Result<()> {
    for index in unmerged(before) {
        let id = before.plan.tickets[index].id;
        let ticket = after.index_of(id).map(|index| &after.tickets[index]);
        if let Some((tracked, pushed)) = ticket.and_then(|ticket| ticket.live().zip(ticket.pushed))
        {
            let restacked = Restacked { pushed: pushed.tip, span: tracked.span() };
            ws.store.set_record(RecordKind::Landings, &id.to_string(), &restacked)?;
        }
    }
    Ok(())
}

pub(super) fn pushed_by_others(landing: &Landing, label: &str) -> Error {
    let message =
        format!("the remote's branch of {label} is not what you have, so it was not merged");
    let first = hint!("{} pulls in its commits; check them", Command::Sync);
    landing.error(Code::RemoteChanged, message, first)
}

/// The tickets in the stack whose reviews the forge has not merged.
pub(super) fn unmerged(stack: &Stack) -> Vec<usize> {
    let order = stack.plan.stack_order().into_iter();
    order.filter(|&index| !review_is(stack, index, ReviewState::Merged)).collect()
}
