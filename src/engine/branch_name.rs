//! Chooses the name of a new branch.

use super::Workspace;
use crate::error::Result;
use crate::model::{Branch, Plan};

/// `wanted`, with a number after it if a branch here, on a remote or in a plan is in its way.
pub(crate) fn free_branch(ws: &Workspace, plan: &Plan, wanted: Branch) -> Result<Branch> {
    let mut taken = ws.store.ticket_branches()?;
    let planned = plan.tickets.iter().filter_map(|ticket| ticket.branch()).chain(&plan.base_branch);
    taken.extend(ws.repo.branches()?.iter().chain(planned).map(Branch::to_string));
    taken.extend(ws.repo.remote_branches()?);
    wanted.unique(&taken)
}
