//! Chooses the name of a new branch.

use super::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Branch, Plan, PlanStatus};

/// The name for the branch of a ticket that is about to start.
pub(crate) fn new_branch(ws: &Workspace, plan: &Plan, index: usize) -> Result<Branch> {
    free_branch(ws, plan, plan.planned_branch(index, ws.repo.config()?.branch_prefix())?)
}

/// `wanted`, with a number after it if a branch here, on a remote or in a plan is in its way.
fn free_branch(ws: &Workspace, plan: &Plan, wanted: Branch) -> Result<Branch> {
    wanted.unique(&taken_names(ws, plan)?.into_iter().flat_map(|it| it.1).collect::<Vec<_>>())
}

/// The names of branches, by where they are.
fn taken_names(ws: &Workspace, plan: &Plan) -> Result<[(&'static str, Vec<String>); 3]> {
    let planned = plan.tickets.iter().filter_map(|ticket| ticket.branch()).chain(&plan.base_branch);
    let planned = planned.map(Branch::to_string).chain(ws.store.ticket_branches()?);
    Ok([
        ("in this clone", ws.repo.branches()?.iter().map(Branch::to_string).collect()),
        ("on a remote", ws.repo.remote_branches()?),
        ("in a plan", planned.collect()),
    ])
}

/// `wanted`, which the user has typed, if nothing is in its way.
pub(crate) fn require_free_branch(ws: &Workspace, plan: &Plan, wanted: Branch) -> Result<Branch> {
    let free = free_branch(ws, plan, wanted.clone())?;
    if free == wanted {
        return Ok(free);
    }
    let mut places = taken_names(ws, plan)?.into_iter();
    let other = places.find_map(|(place, names)| {
        let blocks = |name: &String| {
            wanted.unique(std::slice::from_ref(name)).ok().as_ref() != Some(&wanted)
        };
        Some(format!("{} {place}", names.into_iter().find(blocks)?))
    });
    let message = format!("there is a branch {} already", other.unwrap_or(wanted.to_string()));
    Err(Error::new(Code::BranchBlocked, message, format!("choose another name, such as {free}")))
}

/// Refuses to take away a branch that another plan's tickets are stacked on.
pub(crate) fn require_no_plan_on(ws: &Workspace, branch: &Branch) -> Result<()> {
    for summary in ws.store.plans()? {
        if let Some(other) = ws.store.plan(summary.id)?
            && other.base_branch.as_ref() == Some(branch)
            && other.status != PlanStatus::Abandoned
            && other.live_tickets().next().is_some()
        {
            let edit =
                Command::PlanEdit.option(Flag::Base, "BRANCH").option(Flag::Plan, &other.slug);
            return Err(Error::new(
                Code::BranchBlocked,
                format!("plan {} is based on {branch}", other.slug),
                hint!("give it another base first: {}", edit),
            ));
        }
    }
    Ok(())
}
