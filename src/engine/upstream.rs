//! Where git's own settings send a ticket's branch.

use crate::error::Result;
use crate::git::Repo;
use crate::model::{Branch, Plan, Ticket};

/// The remote that the plan's branches are pushed to. It is one for all, as their reviews need.
pub(crate) fn push_remote<'a>(repo: &'a Repo, plan: &Plan) -> Result<&'a str> {
    let ours = plan.tickets.iter().filter(|it| !it.frozen).filter_map(Ticket::live);
    repo.config()?
        .push_remote_of(&Vec::from_iter(ours.map(|it| &it.branch)), plan.base_branch.as_ref())
}

/// The remote that has the ticket's branch. A colleague's need not be where we push.
pub(crate) fn remote_of<'a>(repo: &'a Repo, plan: &Plan, index: usize) -> Result<&'a str> {
    let (config, ticket) = (repo.config()?, &plan.tickets[index]);
    let upstream = ticket.branch().filter(|_| ticket.frozen).and_then(|it| config.upstream(it));
    upstream.map_or_else(|| push_remote(repo, plan), |(remote, _)| Ok(remote))
}

/// Gives each ticket the name on the remote that its branch's upstream has. Says whether any changed.
pub(crate) fn rename_on_remote(repo: &Repo, plan: &mut Plan) -> Result<bool> {
    let mut changed = false;
    for index in plan.stack_order() {
        if let Some(name) = other_name(repo, plan, index)? {
            let ticket = &mut plan.tickets[index];
            ticket.pushed_as = Some(name).filter(|it| Some(it) != ticket.branch());
            (ticket.pushed, changed) = (None, true);
        }
    }
    Ok(changed)
}

/// `git switch -c mine origin/theirs` sets an upstream too, and that is no place to push to.
fn other_name(repo: &Repo, plan: &Plan, index: usize) -> Result<Option<Branch>> {
    let (config, local) = (repo.config()?, &plan.require_live(index)?.branch);
    let Some((remote, name)) = config.upstream(local) else { return Ok(None) };
    if name == *plan.require_remote_branch(index)?
        || push_remote(repo, plan).ok() != Some(remote)
        || Some(&name) == plan.base_branch.as_ref()
        || repo.trunk().is_ok_and(|trunk| trunk == name)
        || plan.owner_on_remote(&name).is_some()
    {
        return Ok(None);
    }
    let is_ours = match repo.remote_tip(remote, &name)? {
        _ if matches!(config.get("push.default"), Some("upstream" | "tracking")) => true,
        Some(tip) if repo.is_ancestor(tip, plan.require_live(index)?.base)? => false,
        Some(tip) => {
            repo.was_pushed_from_here(remote, &name)?
                || repo.commit(tip)?.author.is_same_person(repo.author()?)
        }
        None => config.get("push.default") != Some("current"),
    };
    Ok(is_ours.then_some(name))
}
