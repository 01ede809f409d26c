//! Keeps `land` from merging changes that no review has shown, or that the user does not have.

use serde::{Deserialize, Serialize};

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::survey::{Stack, own_commits};
use crate::error::{Code, Error, Result};
use crate::git::Repo;
use crate::hint::{Action, Command, hint};
use crate::model::text::list;
use crate::model::{CommitId, Plan, ReviewState, Span, TicketId};
use crate::store::Shelf;

/// What a landing's own restack made of a ticket, with any conflicts resolved.
#[derive(Serialize, Deserialize)]
struct Carried {
    /// The pushed tip that it stands for.
    pushed: CommitId,
    span: Span,
}

/// Refuses if one of `tickets` has changed, by more than a restack, since it was pushed.
pub(super) fn require_nothing_unseen(
    ws: &Workspace,
    stack: &Stack,
    tickets: impl Iterator<Item = usize>,
    again: &Action,
) -> Result<()> {
    let mut changed = Vec::new();
    for index in tickets {
        if has_unseen_changes(ws, stack, index)? {
            changed.push(index);
        }
    }
    if changed.is_empty() {
        return Ok(());
    }
    let labels = list(changed.iter().map(|&index| stack.plan.label(index)));
    let push = stack.how_to_push(&changed);
    Err(Error::new(
        Code::NoReview,
        format!("no review has shown the latest changes to {labels}: they were never pushed"),
        hint!("push them with {}, and run {} again once they are reviewed", push, again.clone()),
    ))
}

fn has_unseen_changes(ws: &Workspace, stack: &Stack, index: usize) -> Result<bool> {
    let ticket = &stack.plan.tickets[index];
    let (Some(cut), Some(pushed)) = (ticket.live(), ticket.pushed) else {
        return Ok(false);
    };
    if cut.tip == pushed.tip || is_restack(&ws.repo, pushed, cut.span())? {
        return Ok(false);
    }
    match ws.store.record::<Carried>(Shelf::Landings, &ticket.id.to_string())? {
        Some(carried) if carried.pushed == pushed.tip => {
            Ok(!is_restack(&ws.repo, carried.span, cut.span())?)
        }
        _ => Ok(true),
    }
}

/// Refuses to take somebody's changes into a ticket that is `landing`. Their rebase may pass.
pub(super) fn admit_push(
    ws: &Workspace,
    edit: &Edit,
    index: usize,
    landing: &[TicketId],
    again: &Action,
) -> Result<()> {
    let (ticket, label) = (&edit.stack.plan.tickets[index], edit.stack.plan.label(index));
    if let Some((ours, theirs)) = edit.before.tickets[index].pushed.zip(ticket.pushed)
        && is_restack(&ws.repo, ours, theirs)?
    {
        return Ok(());
    }
    if landing.contains(&ticket.id) {
        return Err(pushed_by_others(&label, again));
    }
    ws.warn(format!("took in what was pushed to {label}; look at it before you land it"));
    Ok(())
}

/// Whether the changes of `old`, made on the base of `new`, give the files of `new`.
fn is_restack(repo: &Repo, old: Span, new: Span) -> Result<bool> {
    if !repo.has_commit(old.tip)? {
        return Ok(false);
    }
    let (mut tree, wanted) = (repo.tree_of(new.base)?, repo.tree_of(new.tip)?);
    let whole = repo.merge(repo.tree_of(old.base)?, tree, repo.tree_of(old.tip)?)?;
    if whole.clean() == Some(wanted) {
        return Ok(true);
    }
    // Commits may apply one by one where their sum does not, as when the base has the first.
    for commit in own_commits(repo, old)? {
        match repo.merge(repo.tree_before(&commit)?, tree, commit.tree)?.clean() {
            Some(next) => tree = next,
            None => return Ok(false),
        }
    }
    Ok(tree == wanted)
}

/// Lets the landing push the tickets as its restack of `before` has left them in `after`.
pub(crate) fn accept_restack(ws: &Workspace, before: &Stack, after: &Plan) -> Result<()> {
    for index in unmerged(before) {
        let id = before.plan.tickets[index].id;
        let ticket = after.index_of(id).map(|index| &after.tickets[index]);
        if let Some((cut, pushed)) = ticket.and_then(|ticket| ticket.live().zip(ticket.pushed)) {
            let carried = Carried { pushed: pushed.tip, span: cut.span() };
            ws.store.set_record(Shelf::Landings, &id.to_string(), &carried)?;
        }
    }
    Ok(())
}

pub(super) fn pushed_by_others(label: &str, again: &Action) -> Error {
    Error::new(
        Code::RemoteChanged,
        format!("the remote's branch of {label} is not what you have, so it was not merged"),
        hint!(
            "{} pulls in its commits; check them, then run {} again",
            Command::Sync,
            again.clone()
        ),
    )
}

/// The tickets that will still be in the stack once it has caught up with the forge's merges.
pub(super) fn unmerged(stack: &Stack) -> impl Iterator<Item = usize> {
    let order = stack.plan.stack_order().into_iter();
    order.filter(|&index| {
        stack.review_snapshot(index).is_none_or(|seen| seen.state != ReviewState::Merged)
    })
}
