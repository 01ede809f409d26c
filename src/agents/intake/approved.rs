//! Publishes and shares a plan that was approved on its issue.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::error::{Code, Result};
use crate::forge::issues::{Issue, Tracker};
use crate::formats::{self, Format};
use crate::model::{On, Plan, TicketId};
use crate::team::common_name;
use crate::team::epics::{Epic, Label, Labels, criteria, publish_plan};
use crate::team::share::share_plan;

/// Publishes the plan that was proposed as `text`, with `request` as its epic.
/// Then shares it, since this clone may not outlive the pass.
pub(super) fn publish_approved(
    ws: &Workspace,
    tracker: &dyn Tracker,
    request: &Issue,
    text: &str,
) -> Result<Epic> {
    let mut plan = formats::read(text, None, Some(Format::Stack))?.plan;
    derive_ids(&mut plan, request)?;
    (plan.created_at, plan.needs_accept) = (request.created_at, true);
    plan.check_order()?;
    // A pass in another clone may have got as far as sharing it.
    match crate::commands::plan::pull(ws, Some(&plan.slug), None) {
        Err(error) if error.code != Code::NotFound => return Err(error),
        _ => {}
    }
    ws.current_plan.set(Some(plan.id));
    let is_stored = ws.store.plan(plan.id)?.is_some();
    if is_stored && Labels::read(ws)?.is_on(request, Label::Epic) {
        // People may have changed it since, and the proposal's text would undo that.
        share_plan(ws)?;
        plan = ws.stack()?.plan;
    }
    let (name, criteria) = (common_name(&plan), criteria::section(&plan.notes));
    let epic = publish_plan(ws, tracker, &plan, Some(name), &[], Some(request.number), criteria)?;
    if !is_stored {
        let edit = Edit::create(ws, plan)?;
        let request = edit.request(format!("import the plan of issue {}", request.number));
        edit.commit(request)?;
    }
    share_plan(ws).map(|_| epic)
}

/// Gives the plan and its tickets the same ids in every clone, so that each finds the same issues.
fn derive_ids(plan: &mut Plan, request: &Issue) -> Result<()> {
    let id = |of: &str| {
        let seed = format!("{} {} {of}", request.number, request.created_at);
        format!("{:.16}", format!("{:x}", Sha256::digest(seed)))
    };
    plan.id = id("").parse()?;
    let pairs = plan.tickets.iter().map(|ticket| Ok((ticket.id, id(&ticket.slug).parse()?)));
    let ids: HashMap<TicketId, TicketId> = pairs.collect::<Result<_>>()?;
    for ticket in &mut plan.tickets {
        let parent = if let On::Ticket(parent) = &mut ticket.on { Some(parent) } else { None };
        for id in ticket.depends_on.iter_mut().flatten().chain(parent).chain([&mut ticket.id]) {
            *id = ids.get(id).copied().unwrap_or(*id);
        }
    }
    Ok(())
}
