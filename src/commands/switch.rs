//! `stack switch`, `up`, `down`, `top` and `bottom`. They only check out, so undo passes over them.

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::checkout::require_nothing_left_behind;
use crate::engine::report::TicketSummary;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{Head, require_free};
use crate::model::text::list;
use crate::model::{Branch, Move};

#[derive(Debug)]
pub(crate) enum Destination {
    /// A selector, `trunk`, or the name of trunk's or a ticket's branch.
    Named(String),
    Up(usize),
    Down(usize),
    Top,
    Bottom,
}

#[derive(Debug, Serialize)]
pub(crate) struct Switched {
    /// False if it was checked out already.
    pub changed: bool,
    pub branch: Branch,
    /// `None` for trunk.
    pub ticket: Option<TicketSummary>,
}

pub(crate) fn switch(ws: &Workspace, destination: &Destination) -> Result<Switched> {
    ws.require_no_conflict_here()?;
    let stack = ws.stack()?;
    let plan = &stack.plan;
    let trunk = || plan.base_branch.clone().map_or_else(|| ws.repo.trunk(), Ok);
    let ticket = locate(&stack, destination, trunk().ok())?;
    let branch = match ticket {
        Some(index) if plan.tickets[index].live().is_some() => {
            stack.require_branch(index)?.branch.clone()
        }
        // An abandoned or merged ticket's branch can still be looked at.
        Some(index) => match plan.tickets[index].branch() {
            Some(branch) if ws.repo.tip(branch)?.is_some() => branch.clone(),
            _ => {
                return Err(plan
                    .require_live(index)
                    .err()
                    .unwrap_or_else(|| plan.refusal(index, Move::Submit)));
            }
        },
        None => trunk()?,
    };
    let changed = stack.head.as_ref() != Some(&branch);
    if changed {
        let here = ws.repo.worktree()?;
        here.require_idle()?;
        require_nothing_left_behind(&ws.repo, &here.head)?;
        require_free(&Head::Branch(branch.clone()), &ws.repo.worktrees()?)?;
        if !ws.repo.switch(&here, &branch, ws.dry_run)? {
            ws.warn("git's post-checkout hook failed");
        }
    }
    Ok(Switched { changed, branch, ticket: ticket.map(|index| TicketSummary::of(plan, index)) })
}

/// The ticket to go to; `None` for trunk.
fn locate(
    stack: &Stack,
    destination: &Destination,
    trunk: Option<Branch>,
) -> Result<Option<usize>> {
    let plan = &stack.plan;
    let here = || match stack.head.is_some() && stack.head == plan.base_branch {
        true => Ok(None),
        false => stack.ticket(None).map(Some),
    };
    // From anywhere off the stack, its ends are still clear.
    let here_or_trunk = stack.current().filter(|&index| plan.tickets[index].live().is_some());
    let climb = |mut at: Option<usize>, steps: usize| {
        for _ in 0..steps {
            match plan.children(at)[..] {
                [] if at.is_none() => {
                    return Err(Error::new(
                        Code::NotStarted,
                        format!("plan {} has no branch to go to", plan.slug),
                        "`stack next` says what there is to do",
                    ));
                }
                [] => break,
                [only] => at = Some(only),
                ref several => {
                    return Err(Error::new(
                        Code::NeedsInput,
                        format!(
                            "the stack forks: {}",
                            list(several.iter().map(|&index| plan.label(index)))
                        ),
                        format!("name one, as in `stack switch {}`", several[0] + 1),
                    ));
                }
            }
        }
        Ok(at)
    };
    match destination {
        Destination::Named(name) if name == "trunk" => Ok(None),
        Destination::Named(selector) => {
            plan.find_ticket(selector).map(Some).or_else(|error| match selector.parse::<Branch>() {
                Ok(branch) if Some(&branch) == trunk.as_ref() => Ok(None),
                Ok(branch) => plan.owner_of(&branch).map(Some).ok_or(error),
                Err(_) => Err(error),
            })
        }
        Destination::Up(steps) => climb(here()?, *steps),
        Destination::Top => climb(here_or_trunk, usize::MAX),
        Destination::Down(steps) => {
            Ok(here()?.and_then(|index| plan.downstack(index).into_iter().rev().nth(*steps)))
        }
        Destination::Bottom => here_or_trunk
            .map_or_else(|| climb(None, 1), |index| Ok(plan.downstack(index).first().copied())),
    }
}
