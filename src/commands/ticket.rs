//! `stack ticket`: edits tickets, and makes the status changes that need no commit or push.

use crate::engine::Workspace;
use crate::engine::merged::mark_merged_by_hand;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::model::Move;
use crate::model::text::required;
use crate::plans::change::{Edited, Item, Verb, change_plan, change_stack, change_ticket, grant};
use crate::plans::fields::{TicketFields, set_ticket_fields};
use crate::team::reviews::set_review_url;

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
    let outcome = change_stack(ws, verb, |edit, options| {
        let index = edit.stack.ticket(selector)?;
        if let Some(name) = &fields.name {
            edit.plan().tickets[index].name = required("a ticket's name", name)?;
        }
        if let Some(slug) = &fields.slug {
            edit.plan().rename_ticket(index, slug)?;
        }
        set_ticket_fields(edit.plan(), index, fields)?;
        if fields.merged && !edit.stack.plan.tickets[index].merged {
            mark_merged_by_hand(edit, index, options)?;
        }
        if let Some(url) = &fields.review_url {
            edit.stack.plan.check_order()?;
            is_new_url = set_review_url(ws, &mut edit.stack, index, url.trim())?;
        }
        Ok(Item::Ticket(index))
    })?;
    Ok(outcome.map(|edited| match is_new_url && !edited.changed {
        true => Edited { changed: true, summary: "Recorded its review".into(), ..edited },
        false => edited,
    }))
}

pub(crate) fn move_to(ws: &Workspace, selector: &str, position: usize) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::MOVE, Some(selector), |edit, index| {
        edit.plan().move_ticket(index, position)
    })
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

pub(crate) fn approve(ws: &Workspace, selector: Option<&str>) -> Result<Outcome<Edited>> {
    change_ticket(ws, Verb::APPROVE, selector, |edit, index| {
        let (label, now) = (edit.stack.plan.label(index), edit.now);
        grant(&ws.repo, &mut edit.plan().tickets[index].approval, &label, now).map(|()| index)
    })
}
