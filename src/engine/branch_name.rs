//! Chooses the name of a new branch.

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::model::{Branch, Plan};

/// `wanted`, with a number after it if a branch here, on a remote or in a plan is in its way.
pub(crate) fn free_branch(ws: &Workspace, plan: &Plan, wanted: Branch) -> Result<Branch> {
    let mut taken = ws.store.ticket_branches()?;
    let planned = plan.tickets.iter().filter_map(|ticket| ticket.branch()).chain(&plan.base_branch);
    taken.extend(ws.repo.branches()?.iter().chain(planned).map(Branch::to_string));
    taken.extend(ws.repo.remote_branches()?);
    wanted.unique(&taken)
}

/// `wanted`, which the user has typed, if nothing is in its way.
pub(crate) fn require_free_branch(ws: &Workspace, plan: &Plan, wanted: Branch) -> Result<Branch> {
    match free_branch(ws, plan, wanted.clone())? {
        free if free == wanted => Ok(free),
        free => Err(Error::new(
            Code::BranchBlocked,
            format!("a branch here, on a remote or in a plan is in the way of {wanted}"),
            format!("choose another name, such as {free}"),
        )),
    }
}
