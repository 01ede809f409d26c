//! `stack log`: every stack in the clone, whether or not it has a plan.

use serde::Serialize;

use super::adopt::chain_below;
use crate::engine::Workspace;
use crate::engine::trunk::Trunk;
use crate::engine::view::{CommitView, TicketView};
use crate::error::Result;
use crate::model::{Branch, PlanId, PlanStatus, Slug};

#[derive(Debug, Serialize)]
pub(crate) struct Log {
    /// What is checked out.
    pub branch: Option<Branch>,
    /// Each after its parent, within a plan.
    pub branches: Vec<LoggedBranch>,
}

#[derive(Debug, Serialize)]
pub(crate) struct LoggedBranch {
    pub branch: Branch,
    /// `None` for trunk, and for any other branch that only has stacks on it.
    pub parent: Option<Branch>,
    pub plan: Option<Slug>,
    /// `None` for a branch that is in no plan.
    pub ticket: Option<TicketView>,
    /// Its own commits, oldest first.
    pub commits: Vec<CommitView>,
}

impl LoggedBranch {
    fn plain(branch: Branch, parent: Option<Branch>, commits: Vec<CommitView>) -> Self {
        Self { branch, parent, plan: None, ticket: None, commits }
    }
}

pub(crate) fn log(ws: &Workspace) -> Result<Log> {
    ws.repo.prefetch_config();
    ws.recover()?;
    let (repo, mut branches) = (&ws.repo, Vec::new());
    for id in plans_with_branches(ws)? {
        let stack = ws.survey(id)?;
        for index in stack.plan.stack_order() {
            let ticket = TicketView::of(&stack, index);
            branches.push(LoggedBranch {
                branch: stack.plan.require_live(index)?.branch.clone(),
                parent: ticket.base_branch.clone(),
                plan: Some(stack.plan.slug.clone()),
                ticket: Some(ticket),
                commits: stack.commits(index).iter().map(CommitView::of).collect(),
            });
        }
    }
    let (head, trunk) = (repo.head()?.branch().cloned(), repo.trunk().ok());
    let lacks = |all: &[LoggedBranch], one: &Branch| all.iter().all(|it| it.branch != *one);
    if let (Some(head), Some(trunk)) = (&head, &trunk)
        && let Some(tip) = repo.tip(head)?.filter(|_| head != trunk && lacks(&branches, head))
    {
        let (mut parent, mut hidden) = (trunk.clone(), Trunk::read(repo, Some(trunk))?.tips());
        let chain = chain_below(ws, trunk, head, tip)?.into_iter().map(|it| (it.branch, it.tip));
        for (branch, tip) in chain.chain([(head.clone(), tip)]) {
            if lacks(&branches, &branch) {
                let commits = repo.commits(&hidden, tip)?.iter().map(CommitView::of).collect();
                branches.push(LoggedBranch::plain(branch.clone(), Some(parent), commits));
            }
            hidden.push(tip);
            parent = branch;
        }
    }
    let bases: Vec<Branch> = branches.iter().filter_map(|it| it.parent.clone()).collect();
    for base in bases.into_iter().chain(trunk).chain(head.clone()) {
        if lacks(&branches, &base) {
            branches.insert(0, LoggedBranch::plain(base, None, Vec::new()));
        }
    }
    Ok(Log { branch: head, branches })
}

/// The plans that have a branch in a stack, oldest first, since a plan may be on an older one.
pub(super) fn plans_with_branches(ws: &Workspace) -> Result<Vec<PlanId>> {
    let mut plans = if ws.store.exists() { ws.store.plans()? } else { Vec::new() };
    plans.retain(|plan| plan.is_live && plan.status != PlanStatus::Abandoned);
    plans.sort_by_key(|plan| plan.created_at);
    Ok(plans.iter().map(|plan| plan.id).collect())
}
