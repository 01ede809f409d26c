//! Tickets that were only restacked since their last push, and whether they need another.
//!
//! A push restarts a review's checks, and can dismiss its approvals.

use super::Workspace;
use super::survey::{Stack, own_commits};
use super::trunk::base_branch;
use crate::error::Result;
use crate::git::{Commit, Repo};
use crate::model::{CommitId, Obstacle, Span};
use crate::store::RecordKind;

/// Whether the changes of `old`, made on the base of `new`, give the files of `new`.
pub(crate) fn is_restack(repo: &Repo, old: Span, new: Span) -> Result<bool> {
    if !repo.has_commit(old.tip)? {
        return Ok(false);
    }
    let (mut tree, wanted) = (repo.tree_of(new.base)?, repo.tree_of(new.tip)?);
    let whole = repo.merge(repo.tree_of(old.base)?, tree, repo.tree_of(old.tip)?)?;
    if whole.clean() == Some(wanted) {
        return Ok(true);
    }
    // Commits may apply one by one where their sum does not, as when the base has the first.
    for commit in own_commits(repo, old)? {
        match repo.merge(repo.tree_before(&commit)?, tree, commit.tree)?.clean() {
            Some(next) => tree = next,
            None => return Ok(false),
        }
    }
    Ok(tree == wanted)
}

/// Those of `tickets`, in stack order, that have moved but whose pushed commits still serve: they
/// make the same change, their reviews show nothing else, and the forge can merge them.
pub(crate) fn needless_pushes(repo: &Repo, stack: &Stack, tickets: &[usize]) -> Result<Vec<usize>> {
    let plan = &stack.plan;
    let has_moved = |index: usize| {
        let ticket = &plan.tickets[index];
        !ticket.frozen && ticket.pushed.map(|it| it.tip) != ticket.live().map(|it| it.tip)
    };
    let moved: Vec<usize> = tickets.iter().copied().filter(|&index| has_moved(index)).collect();
    let mut needless = Vec::new();
    for &index in &moved {
        let target = match plan.parent(index) {
            Some(parent) if moved.contains(&parent) && !needless.contains(&parent) => None,
            Some(parent) => plan.tickets[parent].pushed.map(|it| it.tip),
            None => repo.remote_tip(repo.config()?.remote()?, &base_branch(repo, plan)?)?,
        };
        if target.map_or(Ok(false), |target| still_serves(repo, stack, index, target))? {
            needless.push(index);
        }
    }
    // A branch that is pushed has its parent's new commits, so the parent must be pushed too. Then
    // so must all else that is on the parent.
    let bottom_of = |index: usize| plan.downstack(index).into_iter().find(|it| moved.contains(it));
    let pushed = moved.iter().filter(|it| !needless.contains(it));
    let bottoms: Vec<_> = pushed.map(|&index| bottom_of(index)).collect();
    needless.retain(|&index| !bottoms.contains(&bottom_of(index)));
    Ok(needless)
}

/// `target` is the remote's tip of the branch that its review targets.
fn still_serves(repo: &Repo, stack: &Stack, index: usize, target: CommitId) -> Result<bool> {
    let span = stack.plan.require_live(index)?.span();
    let Some(pushed) = stack.plan.tickets[index].pushed else { return Ok(false) };
    if !repo.is_ancestor(pushed.base, target)? || !is_restack(repo, pushed, span)? {
        return Ok(false);
    }
    let must_be_current = stack.review_snapshot(index).is_some_and(|seen| {
        seen.readiness.must_be_current || seen.readiness.obstacles.contains(&Obstacle::Behind)
    });
    if must_be_current && !repo.is_ancestor(target, pushed.tip)? {
        return Ok(false);
    }
    let messages =
        |commits: Vec<Commit>| commits.into_iter().filter(|it| !it.is_merge()).map(|it| it.message);
    Ok(messages(own_commits(repo, pushed)?).eq(messages(own_commits(repo, span)?))
        && !conflicts(repo, pushed.tip, target)?)
}

/// Whether a forge would meet a conflict in merging `head` into `target`.
pub(crate) fn conflicts(repo: &Repo, head: CommitId, target: CommitId) -> Result<bool> {
    let Some(base) = repo.merge_base(head, target)? else { return Ok(false) };
    let merged = repo.merge(repo.tree_of(base)?, repo.tree_of(target)?, repo.tree_of(head)?)?;
    Ok(merged.clean().is_none())
}

/// Records that these tickets need no push until they move again.
pub(crate) fn leave_unpushed(ws: &Workspace, stack: &mut Stack, tickets: &[usize]) -> Result<()> {
    let plan = &stack.plan;
    let kept =
        plan.live_tickets().filter(|&it| tickets.contains(&it) || stack.is_left_unpushed(it));
    let tips = kept.filter_map(|index| {
        let ticket = &plan.tickets[index];
        Some([ticket.pushed?.tip, ticket.live()?.tip])
    });
    let tips: Vec<_> = tips.collect();
    if !tickets.is_empty() && !ws.dry_run {
        ws.store.set_record(RecordKind::LeftUnpushed, &plan.id.to_string(), &tips)?;
    }
    stack.left_unpushed = tips;
    Ok(())
}
