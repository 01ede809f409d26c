//! Starting a ticket of a shared plan, which another clone may be starting too.

use std::path::PathBuf;

use super::{
    StartOptions, Started, create_branch, plan_start, require_dependencies_beneath,
    require_startable,
};
use crate::engine::Workspace;
use crate::error::{Code, Result};
use crate::model::CommitId;
use crate::team::share::{give_back, hold_ticket};

/// Claims the ticket on the remote first, without the lock. With none named, one that another
/// clone has is passed over for the next that is ready.
pub(super) fn start_claimed(
    ws: &Workspace,
    options: &StartOptions,
    footing: Option<CommitId>,
    new_root: Option<PathBuf>,
) -> Result<Started> {
    let mut preview = ws.stack()?;
    let (first, _) = plan_start(ws, &mut preview, options, footing)?;
    let is_ready = |&index: &usize| {
        options.ticket.is_none()
            && require_startable(&preview, index, false).is_ok()
            && require_dependencies_beneath(&preview, index).is_ok()
    };
    let mut others = (first + 1..preview.plan.tickets.len()).filter(is_ready);
    let (mut index, mut passed) = (first, Vec::new());
    let held = loop {
        match hold_ticket(ws, &preview.plan, index) {
            Err(error) if error.code == Code::Claimed => passed.push(error),
            held => break held?,
        }
        index = others.next().ok_or_else(|| passed[0].clone())?;
    };
    passed.into_iter().for_each(|error| ws.warn(error.message));
    let ticket = &preview.plan.tickets[index];
    let named = StartOptions { ticket: Some(ticket.slug.to_string()), ..options.clone() };
    create_branch(ws, &named, footing, new_root).inspect_err(|_| {
        // It may have failed after the branch was cut.
        let plan = ws.store.plan(preview.plan.id).ok().flatten();
        if plan
            .is_none_or(|plan| plan.tickets.iter().all(|it| it.id != ticket.id || it.cut.is_none()))
        {
            give_back(ws, held);
        }
    })
}
