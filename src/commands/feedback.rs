//! `stack feedback`: what reviewers and checks have said, and answers to it.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::forge::feedback::Discussions;
use crate::formats::forge_text::agent_text;
use crate::hint::{Command, hint};
use crate::model::feedback::{Feedback, FeedbackId, FeedbackKind};
use crate::model::text::required;
use crate::model::{ReviewNumber, Time};
use crate::team::feedback::progress::held_answer;
use crate::team::feedback::{
    FeedbackView, StoredFeedback, connect_discussions, fetch_feedback, stored_feedback, written_by,
};
use crate::team::forge::connect_forge;
use crate::team::reviews::refresh_reviews;

#[derive(Debug, Serialize)]
pub(crate) struct FeedbackList {
    pub items: Vec<FeedbackView>,
    /// `None` if it never was.
    pub fetched_at: Option<Time>,
    /// Whether this is what was stored earlier.
    pub offline: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Answered {
    pub id: FeedbackId,
    pub review: ReviewNumber,
    /// What was posted.
    pub reply: Option<String>,
    pub resolved: bool,
}

/// Reads the reviews, and then their feedback.
pub(crate) fn refresh(ws: &Workspace, stack: &mut Stack) -> Result<StoredFeedback> {
    let forge = connect_forge(ws)?;
    refresh_reviews(ws, &*forge, stack)?;
    fetch_feedback(ws, &forge.into_discussions(), stack, true)
}

/// Whether the item is on the ticket's review, or about its lines.
pub(crate) fn is_for(
    ws: &Workspace,
    stack: &Stack,
    item: &Feedback,
    ticket: Option<usize>,
) -> Result<bool> {
    let Some(index) = ticket else { return Ok(true) };
    Ok(item.ticket == stack.plan.tickets[index].id
        || written_by(&ws.repo, stack, item)?.is_some_and(|it| it.ticket == index))
}

pub(crate) fn feedback(
    ws: &Workspace,
    selector: Option<&str>,
    offline: bool,
) -> Result<FeedbackList> {
    let mut stack = ws.stack()?;
    let ticket = selector.map(|it| stack.plan.find_ticket(it)).transpose()?;
    let stored = stored_feedback(ws, &stack)?;
    let (StoredFeedback { items, at }, offline) = match (!offline).then(|| refresh(ws, &mut stack))
    {
        Some(Ok(fetched)) => (fetched, false),
        Some(Err(error)) if stored.at.is_none() => return Err(error),
        failed => {
            failed
                .and_then(Result::err)
                .inspect(|it| ws.warn(hint!("going on without the forge: {}", it.clone())));
            (stored, true)
        }
    };
    let mut views = Vec::new();
    for item in &items {
        if is_for(ws, &stack, item, ticket)? {
            let mut view = FeedbackView::of(&ws.repo, &stack, item)?;
            view.draft = held_answer(ws, stack.plan.id, item)?;
            for comment in view.comments.iter_mut().filter(|it| ws.for_agent && !it.trusted) {
                comment.text = "(not shown to an agent, because its author may not push)".into();
            }
            views.push(view);
        }
    }
    Ok(FeedbackList { items: views, fetched_at: at, offline })
}

/// With no `text`, it posts the answer that a worker wrote.
pub(crate) fn reply(
    ws: &Workspace,
    id: &str,
    text: Option<&str>,
    resolves: bool,
) -> Result<Answered> {
    answer(ws, id, resolves, |stack, item| match (text, held_answer(ws, stack.plan.id, item)?) {
        (Some(text), _) if ws.for_agent => Ok(Some(agent_text(&required("a reply", text)?))),
        (Some(text), _) => required("a reply", text).map(Some),
        (None, Some(draft)) => Ok(Some(agent_text(&draft))),
        (None, None) => {
            Err(Error::new(Code::Usage, "the reply has no text", "give it after the id, in quotes"))
        }
    })
}

pub(crate) fn resolve(ws: &Workspace, id: &str) -> Result<Answered> {
    answer(ws, id, true, |_, _| Ok(None))
}

fn answer(
    ws: &Workspace,
    id: &str,
    resolved: bool,
    text: impl FnOnce(&Stack, &Feedback) -> Result<Option<String>>,
) -> Result<Answered> {
    require_no_worker(ws, "write on a review")?;
    let (mut stack, forge) = (ws.stack()?, connect_discussions(ws)?);
    let item = find(ws, &forge, &mut stack, id)?;
    let reply = text(&stack, &item)?;
    if !ws.dry_run {
        reply.iter().try_for_each(|text| forge.answer(&item, text))?;
        if resolved {
            forge.resolve(&item)?;
        }
        // It has been posted, so a failure here must not look like one to post.
        fetch_feedback(ws, &forge, &mut stack, false).map_or_else(|error| ws.warn(error), drop);
    }
    Ok(Answered { id: item.id, review: item.review, reply, resolved })
}

fn find(ws: &Workspace, forge: &Discussions, stack: &mut Stack, id: &str) -> Result<Feedback> {
    let items = fetch_feedback(ws, forge, stack, false)?.items;
    match items.into_iter().find(|item| item.id.as_str() == id) {
        Some(item) if item.kind == FeedbackKind::Check => Err(Error::new(
            Code::InvalidInput,
            format!("{id} is a failed check, which ends only when it passes"),
            hint!("fix it with {}, or run it again on the forge", Command::Amend),
        )),
        Some(item) => Ok(item),
        None => Err(Error::new(
            Code::NotFound,
            format!("there is no open feedback `{id}`"),
            hint!("{} shows each item's id", Command::Feedback),
        )),
    }
}
