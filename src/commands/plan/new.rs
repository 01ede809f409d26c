//! `stack plan new`: creates a plan.

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::view::StackView;
use crate::error::Result;
use crate::model::naming::{Noun, choose_slug};
use crate::model::text::required;
use crate::model::{Plan, Time};
use crate::plans::fields::{PlanFields, TicketFields, set_plan_fields, set_ticket_fields};

/// A plan to create, with any tickets that it begins with.
#[derive(Debug, Default)]
pub(crate) struct NewPlan {
    pub fields: PlanFields,
    pub tickets: Vec<NewTicket>,
}

#[derive(Debug)]
pub(crate) struct NewTicket {
    pub name: String,
    pub fields: TicketFields,
}

pub(crate) fn new(ws: &Workspace, new: &NewPlan) -> Result<StackView> {
    let now = Time::now();
    let intent = required("a plan's intent", new.fields.intent.as_deref().unwrap_or_default())?;
    let mut plan =
        Plan::new(choose_slug(new.fields.slug.as_deref(), &intent, Noun::Plan)?, intent, now);
    set_plan_fields(&ws.repo, &mut plan, &new.fields)?;
    for ticket in &new.tickets {
        plan.add_ticket(&ticket.name, ticket.fields.slug.as_deref(), now)?;
    }
    for (index, ticket) in new.tickets.iter().enumerate() {
        set_ticket_fields(&mut plan, index, &ticket.fields)?;
    }
    plan.check_order()?;
    let edit = Edit::create(ws, plan)?;
    let request = edit.request(format!("create plan {}", edit.stack.plan.slug));
    Ok(StackView::of(&edit.commit(request)?))
}
