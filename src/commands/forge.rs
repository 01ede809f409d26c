//! `stack forge publish` and `stack forge status`.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::edit::require_no_worker;
use crate::engine::survey::Stack;
use crate::engine::view::TicketView;
use crate::error::Result;
use crate::forge::Kind;
use crate::hooks::Bundle;
use crate::model::ReviewRequests;
use crate::team::forge::{connect_forge, forge_host};
use crate::team::reviews::{
    Published, is_published, landing_lock_name, publish_reviews, publishable, refresh_reviews,
};

#[derive(Debug, Default)]
pub(crate) struct PublishOptions {
    /// The ticket that `invite` is for; `None` for all.
    pub ticket: Option<String>,
    pub invite: ReviewRequests,
    /// Skip the forge if nothing has changed since the last publish.
    pub if_changed: bool,
}

pub(crate) fn publish(ws: &Workspace, options: &PublishOptions) -> Result<Vec<Published>> {
    require_no_worker(ws, "publish pull requests")?;
    let mut stack = ws.stack()?;
    let named =
        options.ticket.as_deref().map(|selector| stack.plan.find_ticket(selector)).transpose()?;
    let (mut tickets, waiting) = publishable(&ws.repo, &stack)?;
    if options.if_changed && ws.store.is_locked(&landing_lock_name(&stack.plan)) {
        tickets.retain(|&index| stack.review_snapshot(index).is_none());
        if tickets.is_empty() {
            return Ok(Vec::new());
        }
    }
    let same_invite =
        if options.if_changed { queued_with(ws, &stack, &options.invite)? } else { Vec::new() };
    let invite = |index| {
        (named.is_none_or(|named| named == index) || same_invite.contains(&index))
            .then_some(&options.invite)
    };
    let is_current = options.if_changed && is_published(ws, &stack, &tickets, invite)?;
    // Every event of a submit runs this, so warn only when there is something to publish.
    waiting.into_iter().filter(|_| !is_current || tickets.is_empty()).for_each(|why| ws.warn(why));
    if is_current || tickets.is_empty() {
        return Ok(Vec::new());
    }
    publish_reviews(ws, &*connect_forge(ws)?, &mut stack, &tickets, invite)
}

/// The tickets whose undelivered events ask for the same reviewers and labels. The first of a
/// submit's events handles them all, so that each review and each warning is reported once.
fn queued_with(ws: &Workspace, stack: &Stack, invite: &ReviewRequests) -> Result<Vec<usize>> {
    let wanted = [
        ("PLAN_SLUG", stack.plan.slug.to_string()),
        ("REVIEW_REVIEWERS", invite.reviewers.join(",")),
        ("REVIEW_LABELS", invite.labels.join(",")),
    ];
    let events = ws.store.events()?.into_iter().map(|queued| queued.event);
    let same_invite = events.filter(|event| {
        wanted.iter().all(|(name, value)| event.variables.get(*name) == Some(value))
    });
    Ok(same_invite.filter_map(|event| stack.plan.find_ticket(event.ticket()?).ok()).collect())
}

/// The forge's host, if the remote is on one and no hook could open a review there.
pub(crate) fn unused_forge(ws: &Workspace) -> Result<Option<String>> {
    let has_hooks = ws.hooks().all()?.iter().any(|hook| hook.event.starts_with("ticket."));
    Ok((!has_hooks).then(|| forge_host(ws).ok()).flatten())
}

const OFFER: &str = "stack.offerReviews";

/// Has `ask` offer, once, to open pull requests at each submit. It is given the forge's host.
pub(crate) fn offer_reviews(ws: &Workspace, ask: impl FnOnce(&str) -> Result<bool>) -> Result<()> {
    let is_due = ws.repo.config()?.flag(OFFER, true)? && ws.stack().is_ok();
    match is_due.then(|| unused_forge(ws)).transpose()?.flatten() {
        Some(host) if ask(&host)? => ws.hooks().install(Bundle::Forge).map(drop),
        Some(_) => ws.repo.set_config(OFFER, "false"),
        None => Ok(()),
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct ForgeStatus {
    pub forge: Kind,
    pub repository: String,
    pub tickets: Vec<TicketView>,
}

/// `stack forge status`: fetches the reviews again, and changes no ticket.
pub(crate) fn status(ws: &Workspace) -> Result<ForgeStatus> {
    let (mut stack, forge) = (ws.stack()?, connect_forge(ws)?);
    refresh_reviews(ws, &*forge, &mut stack)?;
    if stack.plan.live_tickets().all(|index| stack.review_snapshot(index).is_none()) {
        // With no review to look at, a bad token or address would go unnoticed.
        forge.find_open(&ws.repo.trunk()?)?;
    }
    let tickets =
        stack.plan.stack_order().into_iter().map(|index| TicketView::of(&stack, index)).collect();
    Ok(ForgeStatus { forge: forge.kind(), repository: forge.repository(), tickets })
}
