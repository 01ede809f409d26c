//! Fetches a stack's branches and its base.

use std::collections::{BTreeMap, HashMap};

use crate::engine::Workspace;
use crate::engine::merged::is_merged_into;
use crate::engine::trunk::base_branch;
use crate::engine::upstream::remote_of;
use crate::error::Result;
use crate::model::{Branch, CommitId, Plan};

pub(super) struct Fetched {
    /// The remote's tips from before the fetch, for branches that it has since deleted.
    pub last_seen: HashMap<Branch, CommitId>,
    /// The plan's base or, if that has been merged and deleted, trunk.
    pub base: Branch,
    /// The tip of that former base.
    pub merged_base: Option<CommitId>,
}

pub(super) fn fetch(ws: &Workspace, plan: &Plan) -> Result<Fetched> {
    let (repo, base) = (&ws.repo, base_branch(&ws.repo, plan)?);
    let upstream = repo.config()?.remote()?;
    let (mut wanted, mut last_seen) = (BTreeMap::from([(upstream, vec![&base])]), HashMap::new());
    for index in plan.live_tickets() {
        let (remote, branch) = (remote_of(repo, plan, index)?, plan.require_remote_branch(index)?);
        last_seen.extend(repo.remote_tip(remote, branch)?.map(|tip| (branch.clone(), tip)));
        wanted.entry(remote).or_default().push(branch);
    }
    let known = repo.remote_tip(upstream, &base)?;
    for (remote, branches) in wanted {
        repo.fetch(remote, &branches, &*ws.progress)?;
    }
    if repo.remote_tip(upstream, &base)?.is_none()
        && let Some(trunk) = trunk_beside(ws, upstream, &base)?
    {
        repo.fetch(upstream, &[&trunk], &*ws.progress)?;
        let trunk_tip = repo.remote_tip(upstream, &trunk)?;
        let bottoms = plan.children(None).into_iter().filter_map(|at| plan.tickets[at].live());
        // A base that was never pushed, and has no commits of its own yet, is not merged.
        let was_pushed = known.is_some()
            || repo.config()?.upstream(&base).is_some_and(|(_, name)| name == base)
            || repo.tip(&base)?.is_none();
        let tip = repo.tip(&base)?.or(known).or(bottoms.map(|it| it.base).next());
        if let Some((tip, trunk_tip)) = tip.zip(trunk_tip)
            && (was_pushed || !repo.is_ancestor(tip, trunk_tip)?)
            && is_merged_into(repo, tip, trunk_tip)?
        {
            ws.warn(format!("{base} has been merged into {trunk}, so the stack is now on that"));
            if repo.trunk().is_ok_and(|old| old == base) && !ws.dry_run {
                repo.set_remote_head(upstream, &trunk)?;
            }
            return Ok(Fetched { last_seen, base: trunk, merged_base: Some(tip) });
        }
    }
    Ok(Fetched { last_seen, base, merged_base: None })
}

/// The trunk that a `base` which the remote lacks may have gone into. Trunk itself may have been renamed.
fn trunk_beside(ws: &Workspace, remote: &str, base: &Branch) -> Result<Option<Branch>> {
    let trunk = match ws.repo.trunk() {
        Ok(trunk) if trunk != *base => Some(trunk),
        _ => ws.repo.default_branch(remote, &*ws.progress)?,
    };
    Ok(trunk.filter(|trunk| trunk != base))
}
