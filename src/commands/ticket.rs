//! `stack ticket`: edits, moves and deletes tickets, and makes the status changes that need no commit or push.

use crate::engine::Workspace;
use crate::engine::branch_name::{require_free_branch, require_no_plan_on};
use crate::engine::edit::Edit;
use crate::engine::merged::mark_merged_by_hand;
use crate::engine::reshape::Shape;
use crate::engine::rewrite::{Outcome, RewriteOptions};
use crate::engine::script::Job;
use crate::engine::upstream::push_remote;
use crate::error::Result;
use crate::git::{Head, RefMove};
use crate::model::text::required;
use crate::model::{Branch, EventKind, Move, PlanStatus, Ticket, TicketId, TrackedBranch};
use crate::plans::change::{
    Edited, Item, Subject, Verb, change_plan, change_stack, change_ticket, grant, reshape_plan,
};
use crate::plans::fields::{TicketFields, set_ticket_fields};
use crate::team::reviews::{close_review, set_review_url};

pub(crate) fn add(ws: &Workspace, name: &str, fields: &TicketFields) -> Result<Outcome<Edited>> {
    change_plan(ws, Verb::ADD, |edit| {
        let plan = &mut edit.stack.plan;
        plan.require_open()?;
        let index = plan.add_ticket(name, fields.slug.as_deref(), edit.now)?;
        set_ticket_fields(plan, index, fields).map(|()| Item::Ticket(index))
    })
}

pub(crate) fn edit(
    ws: &Workspace,
    selector: Option<&str>,
    fields: &TicketFields,
) -> Result<Outcome<Edited>> {
    // A hook may be run twice, and may give the same address twice.
    let verb = Verb { repeatable: fields.review_url.is_some(), ..Verb::EDIT };
    let mut is_new_url = false;
    let mut outcome = change_stack(ws, verb, |edit, options| {
        let mut index = edit.stack.ticket(selector)?;
        if let Some(name) = &fields.branch {
            rename_branch(edit, index, name.parse()?, options)?;
        }
        if let Some(name) = &fields.name {
            edit.plan().tickets[index].name = required("a ticket's name", name)?;
        }
        if let Some(slug) = &fields.slug {
            edit.plan().rename_ticket(index, slug)?;
        }
        set_ticket_fields(edit.plan(), index, fields)?;
        if fields.on.is_some() {
            let id = edit.stack.plan.check_order().map(|()| edit.stack.plan.tickets[index].id)?;
            edit.plan().number_in_stack_order();
            edit.stack.refresh(&ws.repo, &[])?;
            index = edit.stack.plan.require_ticket(id)?;
        }
        if fields.merged && !edit.stack.plan.tickets[index].merged {
            mark_merged_by_hand(edit, index, options)?;
        }
        if let Some(url) = &fields.review_url {
            edit.stack.plan.check_order()?;
            is_new_url = set_review_url(ws, &mut edit.stack, index, url.trim())?;
        }
        Ok(Item::Ticket(index))
    })?;
    if let Outcome::Done(Edited { ticket: Some(ticket), restack: Some(report), summary, .. }) =
        &mut outcome
        && let Some(new) = &fields.branch
        && let Some(old) = report.deleted.pop()
    {
        report.switched_to = None;
        *summary += &format!(": {old} is now {new}");
        restore_upstream(ws, ticket.id)?;
    }
    Ok(outcome.map(|edited| match is_new_url && !edited.changed {
        true => Edited { changed: true, summary: "Recorded its review".into(), ..edited },
        false => edited,
    }))
}

fn rename_branch(
    edit: &mut Edit,
    index: usize,
    new: Branch,
    options: &mut RewriteOptions,
) -> Result<()> {
    let (plan, TrackedBranch { branch, tip, .. }) =
        (&edit.stack.plan, edit.stack.require_branch(index)?.clone());
    if new == branch {
        return Ok(());
    }
    require_no_plan_on(edit.ws, &branch)?;
    let is_name_on_remote =
        plan.tickets[index].remote_branch() == Some(&new) && edit.ws.repo.tip(&new)?.is_none();
    let new = if is_name_on_remote { new } else { require_free_branch(edit.ws, plan, new)? };
    options.refs.push(RefMove { branch: new.clone(), old: None, new: Some(tip) });
    options.switch_to =
        (edit.stack.head.as_ref() == Some(&branch)).then(|| Head::Branch(new.clone()));
    options.jobs.push(Job::delete(plan.tickets[index].id, branch, tip));
    let ticket = &mut edit.stack.plan.tickets[index];
    ticket.rename_branch(new);
    if let Some(there) = &ticket.pushed_as {
        edit.ws.warn(format!(
            "it stays {there} on the remote, because a pull request cannot change its branch"
        ));
    }
    Ok(())
}

/// So that plain git still pulls from and pushes to the same branch after a rename.
fn restore_upstream(ws: &Workspace, id: TicketId) -> Result<()> {
    let plan = ws.current_plan()?;
    let ticket = &plan.tickets[plan.require_ticket(id)?];
    match ticket
        .branch()
        .zip(ticket.remote_branch())
        .filter(|_| ticket.pushed.is_some() && !ws.dry_run)
    {
        Some((local, there)) => {
            ws.repo.set_upstreams(push_remote(&ws.repo, &plan)?, &[[local, there]])
        }
        None => Ok(()),
    }
}

pub(crate) fn move_to(ws: &Workspace, selector: &str, position: usize) -> Result<Outcome<Edited>> {
    reshape_plan(ws, Verb::MOVE, |edit, _| {
        let (shape, plan) = (Shape::of(&edit.stack), &mut edit.stack.plan);
        let index = plan.find_ticket(selector)?;
        let label = format!("{} to position {position}", plan.label(index));
        Ok((shape, Item::Ticket(plan.move_ticket(index, position)?).called(label)))
    })
}

/// Whether to close the review at this address, whose ticket is leaving the stack.
pub(crate) type CloseReview<'a> = &'a dyn Fn(&str) -> Result<bool>;

/// Drops a ticket, deletes its branch, and takes its commits out of all that is above.
pub(crate) fn delete(
    ws: &Workspace,
    selector: Option<&str>,
    close: CloseReview,
) -> Result<Outcome<Edited>> {
    with_review_closed(ws, Verb::DELETE, selector, close, |edit, index| {
        let (mut shape, label) = (Shape::of(&edit.stack), edit.stack.plan.label(index));
        edit.stack.plan.require_ticket_takes_work(index)?;
        shape.delete(edit.stack.commits(index).iter().map(|commit| commit.id));
        let (index, plan) = (edit.stack.plan.remove_ticket(index, edit.now), &mut edit.stack.plan);
        if plan.complete_if_done() {
            edit.fire(EventKind::PlanCompleted, None);
        } else if plan.implicit && !plan.tickets.iter().any(Ticket::is_in_plan) {
            plan.close(PlanStatus::Abandoned);
        }
        Ok((shape, Item::Ticket(index).called(label)))
    })
}

/// Makes a change that takes a ticket out of the stack, and offers to close its review.
pub(super) fn with_review_closed<T: Into<Subject>>(
    ws: &Workspace,
    verb: Verb,
    selector: Option<&str>,
    close: CloseReview,
    change: impl FnOnce(&mut Edit, usize) -> Result<(Shape, T)>,
) -> Result<Outcome<Edited>> {
    let stack = ws.stack()?;
    let index = stack.ticket(selector)?;
    let id = stack.plan.tickets[index].id;
    let is_open = stack.review_snapshot(index).is_some_and(|seen| seen.state.is_open());
    let url = stack.reviews.get(&id).filter(|_| is_open).map(|review| &review.url);
    let closes = url.map_or(Ok(false), |url| close(url))?;
    let outcome = reshape_plan(ws, verb, |edit, options| {
        options.follow_up.close_review = closes.then_some(id);
        let index = edit.stack.plan.require_ticket(id)?;
        change(edit, index)
    })?;
    match (url, &outcome) {
        (Some(url), _) if !closes => ws.warn(format!("its pull request is still open: {url}")),
        (Some(_), Outcome::Done(_)) => close_review(ws, id),
        _ => {}
    }
    Ok(outcome)
}

pub(crate) fn drop_ticket(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::DROP, selector, |edit, index| {
        edit.advance(index, Move::Drop).map(|_| index)
    })
}

pub(crate) fn restore(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::RESTORE, selector, |edit, index| {
        let restored = edit.stack.plan.restore_ticket(index, edit.now)?;
        if restored != index {
            let position = restored + 1;
            ws.warn(format!("later tickets have been started, so it moves to position {position}"));
        }
        Ok(restored)
    })
}

pub(crate) fn abandon(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::ABANDON, selector, |edit, index| {
        edit.advance(index, Move::Abandon).map(|_| index)
    })
}

pub(crate) fn reopen(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::REOPEN, selector, |edit, index| {
        edit.advance(index, Move::Reopen)?;
        // Its branch was not tracked while it was abandoned, and may have moved.
        let tip = edit.stack.find_branch(&ws.repo, index)?;
        edit.stack.reload_ticket(&ws.repo, index, tip, tip.is_some()).map(|()| index)
    })
}

/// A frozen ticket's branch only follows the remote's.
pub(crate) fn set_frozen(
    ws: &Workspace,
    selector: Option<&str>,
    frozen: bool,
) -> Result<Outcome<Edited>> {
    let (command, done) = if frozen { ("freeze", "Froze") } else { ("unfreeze", "Unfroze") };
    change_ticket(ws, Verb::repeatable(command, done), selector, |edit, index| {
        edit.stack.plan.require_live(index)?;
        edit.plan().tickets[index].frozen = frozen;
        Ok(index)
    })
}

pub(crate) fn approve(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::APPROVE, selector, |edit, index| {
        let (label, now) = (edit.stack.plan.label(index), edit.now);
        grant(&ws.repo, &mut edit.plan().tickets[index].approval, &label, now).map(|()| index)
    })
}
