//! `stack get`: fetches a colleague's stack, and tracks it as frozen tickets.

use std::collections::{BTreeMap, HashMap};

use super::adopt::{AdoptOptions, adopt_tips};
use super::switch::switch;
use super::sync::{SyncOptions, sync};
use crate::engine::Workspace;
use crate::engine::rewrite::Outcome;
use crate::engine::view::StackView;
use crate::error::{Code, Error, Result};
use crate::git::{RefMove, Repo};
use crate::hint::{Arguments, Command, hint};
use crate::model::text::list;
use crate::model::{Branch, CommitId, ReviewNumber, TrackedBranch};
use crate::team::forge::connect_forge;

/// `name` is a branch on the remote, or `#N` for a review's. It is checked out.
pub(crate) fn get(ws: &Workspace, name: &str) -> Result<Outcome<StackView>> {
    ws.recover()?;
    ws.require_can_rewrite()?;
    let (repo, trunk) = (&ws.repo, ws.repo.trunk()?);
    let remote = repo.config()?.remote()?;
    let review = name.strip_prefix(['#', '!']).and_then(|number| number.parse().ok());
    let review = review.map(|it| connect_forge(ws)?.review(ReviewNumber(it))).transpose()?;
    repo.fetch_all(remote, &*ws.progress)?;
    let name = review.as_ref().map_or(name, |review| &review.head);
    let (top, tip) = find_branch(repo, remote, name)?;
    if review
        .as_ref()
        .and_then(|it| it.head_sha)
        .is_some_and(|head| repo.is_ancestor(head, tip) != Ok(true))
    {
        return Err(not_on_remote(remote, name));
    }
    let mut chain = chain(ws, remote, &trunk, top.clone(), tip)?;

    let mut known = None;
    for at in (0..chain.len()).rev().filter(|_| ws.store.exists()) {
        if let Some(plan) = ws.store.plan_owning(&chain[at].0, false)? {
            known = Some(plan);
            chain.drain(..=at);
            break;
        }
    }
    ws.current_plan.set(known);
    // So that the new branches are on the tips that this clone has.
    if known.is_some()
        && let Outcome::Stopped(conflict) = sync(ws, &SyncOptions::default())?
    {
        return Ok(Outcome::Stopped(conflict));
    }
    let view =
        if chain.is_empty() { StackView::of(&ws.stack()?) } else { track(ws, remote, chain)? };
    if !ws.dry_run && repo.tip(&top)?.is_some() {
        switch(ws, &top).map_err(|error| error.prefixed("the stack is here, but "))?;
    }
    Ok(Outcome::Done(view))
}

fn find_branch(repo: &Repo, remote: &str, name: &str) -> Result<(Branch, CommitId)> {
    for name in [name].into_iter().chain(name.strip_prefix(&format!("{remote}/"))) {
        let branch: Branch = name.parse()?;
        if let Some(tip) = repo.remote_tip(remote, &branch)? {
            return Ok((branch, tip));
        }
    }
    Err(not_on_remote(remote, name))
}

fn not_on_remote(remote: &str, name: &str) -> Error {
    Error::new(
        Code::NotFound,
        format!("{remote} has no branch {name}"),
        hint!(
            "`git branch -r` lists them. Fetch a fork's branch with git, then run {}",
            Command::Adopt
        ),
    )
}

/// The remote's branches from trunk up to `top`, bottom first, with their tips.
fn chain(
    ws: &Workspace,
    remote: &str,
    trunk: &Branch,
    top: Branch,
    tip: CommitId,
) -> Result<Vec<(Branch, CommitId)>> {
    let (repo, mut chain) = (&ws.repo, vec![(top, tip)]);
    // Only a review knows the parent of a branch that has not been rebased since that moved.
    let forge = connect_forge(ws).ok();
    while let Some(Ok(Some(review))) = forge.as_ref().map(|it| it.find_open(&chain[0].0))
        && let Ok(base) = find_branch(repo, remote, &review.base)
        && base.0 != *trunk
        && !chain.contains(&base)
    {
        chain.insert(0, base);
    }
    let (lowest, tip) = chain.remove(0);
    let commits = repo.commits(&repo.remote_tips(trunk)?, tip)?;
    if commits.is_empty() {
        let hint = hint!("{} brings {trunk} up to date", Command::Sync);
        return Err(Error::new(
            Code::NoChange,
            format!("{trunk} has every commit of {lowest}"),
            hint,
        ));
    }
    let heights: HashMap<CommitId, usize> = commits.iter().map(|it| it.id).zip(0..).collect();
    let mut below = BTreeMap::new();
    for name in
        repo.ref_names(&format!("refs/remotes/{remote}/"))?.iter().filter(|it| *it != "HEAD")
    {
        if let Ok((branch, tip)) = find_branch(repo, remote, name)
            && let Some(&height) = heights.get(&tip)
            && chain.iter().all(|(other, _)| *other != branch)
        {
            // Of several at one commit, one that is here already.
            if !below.contains_key(&height) || repo.tip(&branch)?.is_some() {
                below.insert(height, (branch, tip));
            }
        }
    }
    below.insert(commits.len() - 1, (lowest, tip));
    Ok(below.into_values().chain(chain).collect())
}

fn track(ws: &Workspace, remote: &str, chain: Vec<(Branch, CommitId)>) -> Result<StackView> {
    let (repo, mut refs) = (&ws.repo, Vec::new());
    for (branch, tip) in &chain {
        let old = repo.tip(branch)?;
        let is_free = match old {
            Some(old) => {
                repo.is_ancestor(old, *tip)?
                    || repo.former_remote_tips(remote, branch)?.contains(&old)
            }
            None => branch.unique(&repo.branches()?)? == *branch,
        };
        if !is_free {
            let message = format!("a branch of yours is in the way of {remote}'s {branch}");
            let hint = hint!(
                "rename it with `git branch -m`, or track it as it is with {}",
                Command::Adopt.arg(branch)
            );
            return Err(Error::new(Code::BranchBlocked, message, hint));
        }
        refs.extend((old != Some(*tip)).then(|| RefMove {
            branch: branch.clone(),
            old,
            new: Some(*tip),
        }));
    }
    let branches: Vec<Branch> = chain.iter().map(|(branch, _)| branch.clone()).collect();
    let mut edit = adopt_tips(ws, &AdoptOptions::default(), chain, ws.current_plan.get())?;
    for ticket in &mut edit.plan().tickets {
        if let Some(span) =
            ticket.live().filter(|it| branches.contains(&it.branch)).map(TrackedBranch::span)
        {
            (ticket.frozen, ticket.pushed, ticket.pushed_as) = (true, Some(span), None);
        }
    }
    let mut request = edit.request(format!("get {}", list(&branches)));
    request.change.refs = refs;
    let stack = edit.commit(request)?;
    if !ws.dry_run {
        repo.set_upstreams(remote, &Vec::from_iter(branches.iter().map(|it| [it, it])))?;
    }
    Ok(StackView::of(&stack))
}
