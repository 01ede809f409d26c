//! `stack sync`: fetches, finds what was merged, pulls in what others pushed, and restacks.

mod combine;
mod fetch;
mod incoming;
mod versions;

use fetch::{Fetched, fetch};
use incoming::{drop_merged_picks, pull_in, warn_of_deleted_frozen};

use super::restack::RestackOptions;
use super::submit::{Selection, SubmitOptions, follow_upstreams, submit};
use crate::engine::Workspace;
use crate::engine::checkout::busy_elsewhere;
use crate::engine::edit::Edit;
use crate::engine::merged::{mark_merged, mark_merged_into_parents, restore_unmerged};
use crate::engine::report::Report;
use crate::engine::rewrite::{Outcome, RewriteOptions, Rewritten, rewrite};
use crate::engine::script::{FollowUp, Job};
use crate::engine::trunk::trunk_with_merges;
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, Worktree};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Branch, CommitId, Landed};
use crate::store::RecordKind;
use crate::team::epics::{close_merged_issues, find_shared_issues};
use crate::team::feedback::{connect_discussions, fetch_feedback};
use crate::team::reviews::{close_review, follow_approvals, retarget_orphans, try_refresh_reviews};
use crate::team::share::warn_of_newer_plan;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SyncOptions {
    pub push: bool,
    /// Whether to move no ticket's branch, but only fetch and record merges.
    pub no_restack: bool,
    pub restack: RestackOptions,
    /// Whether the caller has just read the reviews, and retargets them itself.
    pub has_reviews: bool,
}

pub(crate) fn sync(ws: &Workspace, how: &SyncOptions) -> Result<Outcome<Report>> {
    sync_checked(ws, how, |_, _| Ok(()))
}

/// `check` may refuse to pull in a ticket's remote commits. It runs before any branch moves.
pub(super) fn sync_checked(
    ws: &Workspace,
    how: &SyncOptions,
    check: impl Fn(&Edit, usize) -> Result<()>,
) -> Result<Outcome<Report>> {
    let (repo, mut before) = (&ws.repo, ws.stack()?);
    ws.require_can_rewrite()?;
    follow_upstreams(ws, &mut before)?;
    // Before the fetch, so that the fetch includes every merge that the forge reports.
    let has_forge = how.has_reviews || try_refresh_reviews(ws, &mut before)?;
    let upstream = repo.config()?.remote()?;
    let Fetched { last_seen, base: trunk, merged_base } = fetch(ws, &before.plan)?;
    warn_of_newer_plan(ws, &before.plan)?;

    if has_forge && !how.has_reviews {
        let fetched =
            connect_discussions(ws).and_then(|it| fetch_feedback(ws, &it, &mut before, false));
        fetched.map_or_else(
            |error| ws.warn(hint!("the reviews' comments were not read: {}", error)),
            drop,
        );
    }

    let mut edit = Edit::begin_rewrite(ws)?;
    edit.stack.reviews = before.reviews.clone();
    if merged_base.is_some() {
        let plan = edit.plan();
        (plan.base_branch, plan.base_ref, plan.base_sha) = (Some(trunk.clone()), None, merged_base);
        edit.stack.refresh(repo, &[])?;
    }
    let worktrees = repo.worktrees()?;
    let mut options = RewriteOptions {
        follow_up: FollowUp {
            retarget_reviews: has_forge && !how.has_reviews,
            push: how.push,
            close_review: None,
        },
        ..how.restack.begin(ws, "sync")?
    };
    let (local, remote) = (repo.tip(&trunk)?, repo.remote_tip(upstream, &trunk)?);
    match remote {
        Some(remote) => fast_forward(ws, &trunk, local, remote, &worktrees, &mut options)?,
        None if local.is_some() => ws
            .warn(format!("{upstream} has no branch {trunk}, so the stack stays on the local one")),
        None => {
            let message = format!("the stack's base {trunk} is gone, here and on {upstream}");
            let edit_base = Command::PlanEdit.option(Flag::Base, "BRANCH");
            let hint = hint!("move the stack to another branch: {}", edit_base);
            return Err(Error::new(Code::NoTrunk, message, hint));
        }
    }
    let tips: Vec<CommitId> = remote.into_iter().chain(local).collect();
    restore_unmerged(ws, &mut edit)?;
    edit.stack.trunk_target = trunk_with_merges(repo, &edit.stack.plan, &tips)?;
    edit.stack.refresh(repo, &[])?;

    if !how.no_restack {
        pull_in(&mut edit, &last_seen, &worktrees, &mut options)?;
    }
    mark_merged(ws, &mut edit, &mut options, !how.no_restack)?;
    // After that, because a parent may have reached trunk without what was merged into it.
    let in_parents = mark_merged_into_parents(&mut edit, &mut options)?;
    warn_of_deleted_frozen(&edit)?;
    drop_merged_picks(&mut edit, &mut options);
    options.report.taken_in.iter().try_for_each(|ticket| check(&edit, ticket.position - 1))?;
    remove_merged(&edit, &trunk, tips[0], &in_parents, &worktrees, &mut options)?;
    if has_forge {
        follow_approvals(&mut edit, &mut options.report)?;
    }
    options.retarget = edit.stack.plan.live_tickets().filter(|_| !how.no_restack).collect();
    let outcome = rewrite(ws, edit, options)?.try_map(|done| follow_up(ws, done))?;
    if has_forge {
        find_shared_issues(ws, &before.plan)?;
    }
    close_merged_issues(ws, &before.plan)?;
    Ok(outcome)
}

fn fast_forward(
    ws: &Workspace,
    trunk: &Branch,
    local: Option<CommitId>,
    remote: CommitId,
    worktrees: &[Worktree],
    options: &mut RewriteOptions,
) -> Result<()> {
    let Some(local) = local.filter(|&local| local != remote) else {
        return Ok(());
    };
    let repo = &ws.repo;
    let is_behind = repo.is_ancestor(local, remote)?;
    if !is_behind && !ws.dry_run {
        ws.store.set_record(RecordKind::UnpushedTrunk, trunk, &local)?;
    }
    let mut obstacle = match is_behind {
        true => busy_elsewhere(repo, trunk, worktrees)?.map(|error| error.message),
        false => Some("it has commits that the remote lacks".into()),
    };
    let holder = worktrees.iter().find(|worktree| worktree.holds(trunk));
    if let (None, Some(Worktree { root, .. })) = (&obstacle, holder) {
        let dry_run = repo.move_files(root, repo.tree_of(local)?, repo.tree_of(remote)?, true);
        obstacle = dry_run.err().map(|error| error.message);
    }
    match obstacle {
        Some(why) => ws.warn(format!("local {trunk} stays where it is: {why}")),
        None => {
            let step = RefMove { branch: trunk.clone(), old: Some(local), new: Some(remote) };
            options.report.trunk = Some(step.clone());
            options.refs.push(step);
        }
    }
    Ok(())
}

/// Deletes the branch of each merged ticket, if all its commits are in `trunk_tip` or it is
/// one of those `in_parents`.
fn remove_merged(
    edit: &Edit,
    trunk: &Branch,
    trunk_tip: CommitId,
    in_parents: &[usize],
    worktrees: &[Worktree],
    options: &mut RewriteOptions,
) -> Result<()> {
    let (repo, plan) = (&edit.ws.repo, &edit.stack.plan);
    let holder_of = |branch: &Branch| worktrees.iter().find(|worktree| worktree.holds(branch));
    for (index, ticket) in plan.tickets.iter().enumerate() {
        let (at, landed) = match (ticket.landed, &ticket.tracked) {
            (Some(Landed { at, tip: Some(landed) }), _) => (at, landed),
            (_, Some(tracked)) if in_parents.contains(&index) => (trunk_tip, tracked.tip),
            _ => continue,
        };
        let Some(branch) = ticket.branch() else { continue };
        let Some(tip) = repo.tip(branch)? else { continue };
        // What was just pulled in from the remote may be a newer version of the same work.
        let is_merged_version = options.report.merged.iter().any(|it| it.position == index + 1)
            && edit.before.tickets[index]
                .tracked
                .as_ref()
                .is_some_and(|tracked| tracked.tip == tip);
        if (tip != landed && !is_merged_version) || !repo.is_ancestor(at, trunk_tip)? {
            continue;
        }
        if let Some(Worktree { root, .. }) = holder_of(branch) {
            if repo.root() != Some(root) {
                let root = root.display();
                edit.ws.warn(format!("{branch} is merged, but stays: it is checked out in {root}"));
                continue;
            }
            // Switch to the next ticket, or else to trunk, or else detach HEAD.
            let parent = edit.before.parent(index).filter(|_| in_parents.contains(&index));
            let next = parent.or(plan.live_tickets().find(|&other| other > index));
            options.switch_to = Some(Head::Detached(edit.stack.trunk_target.unwrap_or(tip)));
            for other in next.and_then(|at| plan.tickets[at].branch()).into_iter().chain([trunk]) {
                if repo.tip(other)?.is_some() && holder_of(other).is_none() {
                    options.switch_to = Some(Head::Branch(other.clone()));
                    break;
                }
            }
        }
        options.refs.retain(|step| step.branch != *branch);
        options.jobs.push(Job::delete(ticket.id, branch.clone(), tip));
    }
    Ok(())
}

/// Retargets reviews and pushes, if the sync that began the rewrite asked for that.
pub(super) fn follow_up(ws: &Workspace, rewritten: Rewritten) -> Result<Report> {
    let Rewritten { mut stack, mut report, follow_up } = rewritten;
    follow_up.close_review.into_iter().for_each(|ticket| close_review(ws, ticket));
    if follow_up.retarget_reviews {
        match retarget_orphans(ws, &mut stack) {
            Ok(retargeted) => report.retargeted = retargeted,
            Err(error) => ws.warn(hint!("pull requests were not retargeted: {}", error)),
        }
    }
    if follow_up.push && !ws.dry_run && stack.plan.live_tickets().next().is_some() {
        let submitted = submit(ws, &SubmitOptions::of(Selection::Publishable));
        report.submitted =
            Some(submitted.map_err(|error| error.prefixed("the sync is done, but "))?);
    }
    Ok(report)
}
