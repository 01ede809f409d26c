//! Finds the local branches between a commit and trunk.

use std::collections::{BTreeMap, HashMap};

use crate::engine::Workspace;
use crate::engine::trunk::Trunk;
use crate::error::Result;
use crate::model::{Branch, CommitId, PlanId};

pub(crate) struct ChainBranch {
    pub branch: Branch,
    pub tip: CommitId,
    /// The plan that has it already.
    pub plan: Option<PlanId>,
}

/// The branches that `tip` contains and trunk does not, bottom first, from the highest that is in a
/// plan. Of several at one commit it takes one: a plan's, or else `top`.
pub(crate) fn chain_below(
    ws: &Workspace,
    trunk: &Branch,
    top: &Branch,
    tip: CommitId,
) -> Result<Vec<ChainBranch>> {
    let repo = &ws.repo;
    let commits = repo.commits(&Trunk::read(repo, Some(trunk))?.tips(), tip)?;
    let heights: HashMap<CommitId, usize> = commits.iter().map(|it| it.id).zip(0..).collect();
    let mut chain = BTreeMap::<usize, ChainBranch>::new();
    for branch in repo.branches()? {
        let Some((tip, &height)) = repo.tip(&branch)?.and_then(|id| Some((id, heights.get(&id)?)))
        else {
            continue;
        };
        let plan = ws.store.exists().then(|| ws.store.plan_owning(&branch, false)).transpose()?;
        let new = ChainBranch { branch, tip, plan: plan.flatten() };
        let rank = |it: &ChainBranch| (it.plan.is_some(), it.branch == *top);
        if chain.get(&height).is_none_or(|other| rank(other) < rank(&new)) {
            chain.insert(height, new);
        }
    }
    let mut chain: Vec<_> = chain.into_values().collect();
    Ok(chain.split_off(chain.iter().rposition(|it| it.plan.is_some()).unwrap_or(0)))
}
