//! `stack switch`: checks out a ticket's branch. That does not change the plan, so undo skips it.

use serde::Serialize;

use super::log::plans_with_branches;
use crate::engine::Workspace;
use crate::engine::checkout::{after_checkout, require_nothing_left_behind};
use crate::engine::report::TicketSummary;
use crate::engine::survey::Stack;
use crate::engine::trunk::base_branch;
use crate::error::{Code, Result};
use crate::git::{Head, require_not_checked_out};
use crate::model::{Branch, Plan, Ticket};

#[derive(Debug, Serialize)]
pub(crate) struct Switched {
    /// False if it was checked out already.
    pub changed: bool,
    pub branch: Branch,
    /// `None` for trunk.
    pub ticket: Option<TicketSummary>,
}

/// `name` is a selector, `trunk`, a ticket's slug in another plan, or any local branch.
pub(crate) fn switch(ws: &Workspace, name: &str) -> Result<Switched> {
    let error = match switch_to(ws, |stack| find(ws, &stack.plan, name)) {
        Err(error)
            if matches!(error.code, Code::NotFound | Code::NoPlan | Code::AmbiguousPlan)
                && !ws.is_plan_named() =>
        {
            error
        }
        result => return result,
    };
    let mut found = Vec::new();
    for id in plans_with_branches(ws)?.into_iter().filter(|_| name != "trunk") {
        let plan = ws.survey(id)?.plan;
        let is_it =
            |it: &Ticket| it.live().is_some_and(|live| *it.slug == *name || *live.branch == *name);
        found.extend(plan.tickets.iter().position(is_it).map(|index| (id, index)));
    }
    if let [(id, index)] = found[..] {
        ws.current_plan.set(Some(id));
        return switch_to(ws, |_| Ok(Some(index)));
    }
    match if name == "trunk" { ws.repo.trunk() } else { name.parse() } {
        Ok(branch) if ws.repo.tip(&branch)?.is_some() => {
            ws.current_plan.set(None);
            Ok(Switched { changed: check_out(ws, &branch)?, branch, ticket: None })
        }
        _ => Err(error),
    }
}

fn find(ws: &Workspace, plan: &Plan, name: &str) -> Result<Option<usize>> {
    match (plan.find_ticket(name), name.parse::<Branch>()) {
        _ if name == "trunk" => Ok(None),
        (Err(error), Ok(branch)) => match base_branch(&ws.repo, plan) {
            Ok(trunk) if trunk == branch => Ok(None),
            _ => Err(error),
        },
        (found, _) => found.map(Some),
    }
}

/// Checks out the ticket that `locate` finds, or trunk for `None`.
pub(super) fn switch_to(
    ws: &Workspace,
    locate: impl FnOnce(&Stack) -> Result<Option<usize>>,
) -> Result<Switched> {
    ws.require_no_conflict_here()?;
    let stack = ws.stack()?;
    let plan = &stack.plan;
    let ticket = locate(&stack)?;
    let branch = match ticket {
        Some(index) => match (plan.tickets[index].live(), plan.tickets[index].branch()) {
            // An abandoned or merged ticket's branch can still be checked out.
            (None, Some(branch)) if ws.repo.tip(branch)?.is_some() => branch.clone(),
            _ => stack.require_branch(index)?.branch.clone(),
        },
        None => base_branch(&ws.repo, plan)?,
    };
    let changed = check_out(ws, &branch)?;
    Ok(Switched { changed, branch, ticket: ticket.map(|index| TicketSummary::of(plan, index)) })
}

/// Returns false if it was checked out already.
fn check_out(ws: &Workspace, branch: &Branch) -> Result<bool> {
    let changed = ws.repo.head()?.branch() != Some(branch);
    if changed {
        // Another command may have moved the branch, and not yet its files.
        let lock = ws.lock()?;
        let here = ws.repo.worktree()?;
        here.require_idle()?;
        require_nothing_left_behind(&ws.repo, &here.head)?;
        require_not_checked_out(&Head::Branch(branch.clone()), &ws.repo.worktrees()?)?;
        let (old, new) =
            (ws.repo.head_commit(&here.head)?, ws.repo.switch(&here, branch, ws.dry_run)?);
        drop(lock);
        if !ws.dry_run {
            after_checkout(ws, &here.root, old.or(Some(new)), new);
        }
    }
    Ok(changed)
}

/// The checked-out ticket, or `None` on trunk.
pub(super) fn position(stack: &Stack) -> Result<Option<usize>> {
    match stack.head.is_some() && stack.head == stack.plan.base_branch {
        true => Ok(None),
        false => stack.ticket(None).map(Some),
    }
}

/// The checked-out ticket, or `None` anywhere off the stack.
pub(super) fn live_position(stack: &Stack) -> Option<usize> {
    stack.current().filter(|&index| stack.plan.tickets[index].live().is_some())
}
