//! Makes the forge show one review for each pushed ticket.
//!
//! It compares before it writes, so it can be run again at any point.

use serde::Serialize;

use super::Publication;
use super::native::{register_native_stack, unregistered_reviews};
use super::update::{bring_up_to_date, find_or_open, review_content};
use crate::engine::Workspace;
use crate::engine::report::TicketSummary;
use crate::engine::survey::Stack;
use crate::engine::upstream::push_remote;
use crate::engine::view::ReviewView;
use crate::engine::workspace::SideEffects;
use crate::error::Result;
use crate::forge::Forge;
use crate::git::Repo;
use crate::model::text::{list, one_line};
use crate::model::{EventKind, Plan, ReviewRequests, ReviewState, TicketId};
use crate::team::epics::find_shared_issues;
use crate::team::forge::connect_forge;

#[derive(Debug, Serialize)]
pub(crate) struct Published {
    #[serde(flatten)]
    pub ticket: TicketSummary,
    pub result: Publication,
    /// `None` in a dry run that would open it.
    pub review: Option<ReviewView>,
}

pub(crate) fn publish_reviews<'a>(
    ws: &Workspace,
    forge: &dyn Forge,
    stack: &mut Stack,
    tickets: &[usize],
    invite: impl Fn(usize) -> Option<&'a ReviewRequests>,
) -> Result<Vec<Published>> {
    find_shared_issues(ws, &stack.plan)?;
    // First every review must exist, because each description has the others' numbers.
    let mut found = Vec::new();
    for &index in tickets {
        if let Some((review, result)) = find_or_open(ws, forge, stack, index)? {
            found.push((index, review, result));
        }
    }
    let mut published = Vec::new();
    for (index, review, mut result) in found {
        if let Some(review) = review
            && bring_up_to_date(ws, forge, stack, index, review, invite(index))?
            && result == Publication::Unchanged
        {
            result = Publication::Updated;
        }
        let review =
            ReviewView::of(stack, index).filter(|_| !(ws.dry_run && result == Publication::Opened));
        published.push(Published { ticket: TicketSummary::of(&stack.plan, index), result, review });
    }
    register_native_stack(ws, forge, stack)?;
    Ok(published)
}

/// The lock that `land` holds. It publishes when it ends, so a hook need not after each push.
pub(crate) fn landing_lock_name(plan: &Plan) -> String {
    format!("land-{}.lock", plan.id)
}

pub(crate) fn has_forge_hook(ws: &Workspace) -> Result<bool> {
    let hooks = ws.hooks().of(&EventKind::TicketPushed.to_string())?;
    let mut enabled = hooks.iter().filter(|hook| hook.why_skipped().is_none());
    Ok(enabled.any(|hook| hook.publishes_reviews()))
}

/// Does the forge hook's work for the tickets that a submit left as they were, and so fired no
/// event for: a title may have changed, or reviewers been named. Says whether that hook is on.
pub(crate) fn publish_unmoved(
    ws: &Workspace,
    unmoved: &[TicketId],
    invite: &ReviewRequests,
) -> Result<bool> {
    if !has_forge_hook(ws)? {
        return Ok(false);
    }
    let mut stack = ws.stack()?;
    let unmoved: Vec<usize> = unmoved.iter().filter_map(|&id| stack.plan.index_of(id)).collect();
    let invite = |index| unmoved.contains(&index).then_some(invite);
    let (tickets, _) = publishable(&ws.repo, &stack)?;
    if !is_published(ws, &stack, &tickets, invite)? {
        let published = publish_reviews(ws, &*connect_forge(ws)?, &mut stack, &tickets, invite)?;
        show_opened(ws, &published);
        // The hook may have said the same of the tickets that moved.
        let SideEffects { warnings, hooks, .. } = &mut *ws.side_effects.borrow_mut();
        warnings
            .retain(|warning| !hooks.iter().any(|run| run.output.contains(&warning.to_string())));
    }
    Ok(true)
}

pub(crate) fn show_opened(ws: &Workspace, published: &[Published]) {
    for item in published.iter().filter(|item| item.result == Publication::Opened) {
        if let Some(review) = &item.review {
            ws.progress.output(format!("Opened {}\n", one_line(&review.url)).as_bytes());
        }
    }
}

/// Whether, as far as we know, the forge has all that publishing would send.
pub(crate) fn is_published<'a>(
    ws: &Workspace,
    stack: &Stack,
    tickets: &[usize],
    invite: impl Fn(usize) -> Option<&'a ReviewRequests>,
) -> Result<bool> {
    for &index in tickets {
        let invited =
            stack.reviews.get(&stack.plan.tickets[index].id).map(|record| &record.invited);
        if stack.sent(index) != Some(&review_content(ws, stack, index)?.sent)
            || stack.review_snapshot(index).is_some_and(|seen| seen.state == ReviewState::Closed)
            || invite(index)
                .is_some_and(|asked| *asked != ReviewRequests::default() && Some(asked) != invited)
        {
            return Ok(false);
        }
    }
    Ok(unregistered_reviews(ws, stack)?.is_none())
}

/// The tickets that can have a review now, bottom first, and why others cannot.
pub(crate) fn publishable(repo: &Repo, stack: &Stack) -> Result<(Vec<usize>, Vec<String>)> {
    let (plan, config) = (&stack.plan, repo.config()?);
    let is_fork = push_remote(repo, plan)? != config.remote()?;
    let (mut tickets, mut waiting, mut above_fork) = (Vec::new(), Vec::new(), Vec::new());
    for index in plan.stack_order() {
        let Some(pushed) = plan.tickets[index].pushed.filter(|_| !plan.tickets[index].frozen)
        else {
            continue;
        };
        match plan.parent(index) {
            Some(_) if is_fork => above_fork.push(plan.label(index)),
            Some(parent) if plan.tickets[parent].pushed.is_none() => {
                let (label, parent) = (plan.label(index), plan.label(parent));
                waiting.push(format!("{label} has no review yet: {parent} below it is not pushed"));
            }
            _ if pushed.base == pushed.tip => {
                waiting.push(format!("{} has no commits to review yet", plan.label(index)))
            }
            _ => tickets.push(index),
        }
    }
    if !above_fork.is_empty() {
        waiting.push(format!(
            "a review from a fork can only target a branch of the upstream repository, \
             so these get theirs once the ticket below is merged: {}",
            list(above_fork)
        ));
    }
    Ok((tickets, waiting))
}
