//! Records what the forge says about a ticket's review.

use crate::engine::Workspace;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::{Forge, Review, Update};
use crate::hint::{Command, hint};
use crate::model::text::one_line;
use crate::model::{
    Decision, PublishedReview, Readiness, ReviewRecord, ReviewRequests, ReviewSnapshot,
    ReviewState, TicketId, Time,
};
use crate::team::forge::connect_forge;

/// Stores a snapshot of a ticket's review. Earlier checks stay valid while its head is the same.
pub(crate) fn record_review(
    ws: &Workspace,
    stack: &mut Stack,
    index: usize,
    review: &Review,
    readiness: Option<Readiness>,
    sent: Option<(PublishedReview, ReviewRequests)>,
) -> Result<()> {
    let ticket = &stack.plan.tickets[index];
    let Some(head) = ticket.remote_branch().cloned() else { return Ok(()) };
    let before = stack.review_snapshot(index).filter(|seen| seen.number == review.number);
    let carried = before.map(|seen| match seen.head_sha == review.head_sha {
        true => seen.readiness.clone(),
        false => seen.readiness.clone().after_push(),
    });
    let readiness = readiness.or(carried).unwrap_or_default();
    let was_approved = readiness.decision == Decision::Approved
        || before.is_some_and(|it| it.was_approved || it.readiness.decision == Decision::Approved);
    let Review { number, state, head_sha, merged_as, .. } = *review;
    let objected_to = before.and_then(|seen| seen.objected_to).or(head_sha);
    let objected_to = objected_to.filter(|_| readiness.decision == Decision::ChangesRequested);
    let kept = before.and(stack.reviews.get(&ticket.id));
    let (sent, invited) = sent
        .or_else(|| kept.and_then(|kept| Some((kept.sent.clone()?, kept.invited.clone()))))
        .unzip();
    let (url, base, at) = (review.url.clone(), review.base.clone(), Time::now());
    let seen = ReviewSnapshot {
        number,
        head,
        base,
        state,
        readiness,
        was_approved,
        open_feedback: before.map_or(0, |seen| seen.open_feedback),
        head_sha,
        objected_to,
        merged_as,
        at,
    };
    let record = ReviewRecord { url, sent, invited: invited.unwrap_or_default(), seen: Some(seen) };
    store(ws, stack, index, Some(record))
}

/// Changes the stored snapshot of the ticket's review, after a change of our own.
pub(crate) fn edit_snapshot(
    ws: &Workspace,
    stack: &mut Stack,
    index: usize,
    change: impl FnOnce(&mut ReviewSnapshot),
) -> Result<()> {
    let mut record = stack.reviews.get(&stack.plan.tickets[index].id).cloned();
    record.as_mut().and_then(|it| it.seen.as_mut()).map(change);
    store(ws, stack, index, record)
}

/// The review that the ticket has now: the recorded one while it is open, else any open one
/// of its branch, else the recorded one as it ended.
pub(super) fn current_review(
    forge: &dyn Forge,
    stack: &Stack,
    index: usize,
) -> Result<Option<Review>> {
    let recorded =
        stack.review_snapshot(index).map(|seen| forge.review(seen.number)).transpose()?;
    match stack.plan.tickets[index].remote_branch() {
        Some(branch) if recorded.as_ref().is_none_or(|review| !review.state.is_open()) => {
            Ok(forge.find_open(branch)?.or(recorded))
        }
        _ => Ok(recorded),
    }
}

/// Closes the review of a ticket that has left the stack. The stack has changed already, so a
/// failure is only a warning.
pub(crate) fn close_review(ws: &Workspace, ticket: TicketId) {
    let close = || {
        let mut record = ws.store.reviews(ws.plan_id()?)?.remove(&ticket);
        if let Some(ReviewRecord { url, seen: Some(seen), .. }) = &mut record {
            let forge = connect_forge(ws)?;
            let review = forge.review(seen.number)?;
            seen.state = review.state;
            let plan = ws.current_plan()?;
            let pushed = plan.tickets[plan.require_ticket(ticket)?].pushed.map(|it| it.tip);
            if review.state.is_open() && review.head_sha.zip(pushed).is_some_and(|(a, b)| a != b) {
                ws.warn(hint!(
                    "{} has commits that this clone lacks, so it stays open; {} and {} bring them in",
                    one_line(url),
                    Command::Undo,
                    Command::Sync
                ));
            } else if review.state.is_open() {
                forge.update(&review, &Update { close: true, ..Update::default() })?;
                ws.progress.output(format!("Closed {}\n", one_line(url)).as_bytes());
                seen.state = ReviewState::Closed;
            }
        }
        ws.store.set_review(ticket, record.as_ref())
    };
    if let Some(Err(error)) = (!ws.dry_run).then(close) {
        ws.warn(format!("its pull request was not closed: {error}"));
    }
}

/// Records the address of a review that a hook of the user's opened; `""` forgets it.
pub(crate) fn set_review_url(
    ws: &Workspace,
    stack: &mut Stack,
    index: usize,
    url: &str,
) -> Result<bool> {
    let id = stack.plan.tickets[index].id;
    let is_address = (url.starts_with("https://") || url.starts_with("http://"))
        && !url.contains(|c: char| c.is_whitespace() || c.is_control());
    if !url.is_empty() && !is_address {
        return Err(Error::new(
            Code::InvalidInput,
            "a review's address begins with http:// or https://, and has no spaces",
            "copy it from the forge",
        ));
    }
    if stack.reviews.get(&id).map_or("", |record| &record.url) == url {
        return Ok(false);
    }
    let record = ReviewRecord {
        url: url.into(),
        seen: None,
        sent: None,
        invited: ReviewRequests::default(),
    };
    store(ws, stack, index, is_address.then_some(record)).map(|()| true)
}

fn store(ws: &Workspace, stack: &mut Stack, index: usize, new: Option<ReviewRecord>) -> Result<()> {
    let id = stack.plan.tickets[index].id;
    if !ws.dry_run {
        ws.store.set_review(id, new.as_ref())?;
    }
    stack.reviews.remove(&id);
    stack.reviews.extend(new.map(|record| (id, record)));
    Ok(())
}
