//! `stack sync`: fetch, see what was merged, take in what others pushed, restack on the remote's trunk.

mod combine;
mod incoming;
mod versions;

use std::collections::HashMap;

use incoming::{pull_in, settle_incoming};

use super::submit::{Selection, SubmitOptions, submit};
use crate::engine::Workspace;
use crate::engine::checkout::busy_elsewhere;
use crate::engine::edit::Edit;
use crate::engine::merged::{mark_merged, restore_unmerged};
use crate::engine::report::Report;
use crate::engine::rewrite::{Outcome, RewriteOptions, Rewritten, rewrite};
use crate::engine::script::FollowUp;
use crate::engine::survey::Stack;
use crate::engine::trunk::{base_branch, trunk_with_merges};
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, Repo, Worktree};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::{Branch, CommitId, Landed};
use crate::team::epics::{close_merged_issues, learn_shared_issues};
use crate::team::reviews::{mark_approved, retarget_orphans, try_refresh_reviews};
use crate::team::share::warn_of_newer_plan;

pub(crate) fn sync(ws: &Workspace, then_push: bool) -> Result<Outcome<Report>> {
    sync_if(ws, then_push, |_, _| Ok(()))
}

/// `admit` may refuse a ticket whose remote branch is about to be taken in. No branch has moved by then.
pub(super) fn sync_if(
    ws: &Workspace,
    then_push: bool,
    admit: impl Fn(&Edit, usize) -> Result<()>,
) -> Result<Outcome<Report>> {
    let mut before = ws.stack()?;
    ws.require_can_rewrite()?;
    // Before the fetch, which then has any merge that the forge tells of.
    let has_forge = try_refresh_reviews(ws, &mut before)?;
    let config = ws.repo.config()?;
    let (upstream, fork) = (config.remote()?, config.push_remote()?);
    let trunk = base_branch(&ws.repo, &before.plan)?;
    let branches =
        before.plan.tickets.iter().filter_map(|ticket| ticket.live()).map(|cut| &cut.branch);
    let mut wanted: Vec<&Branch> = branches.collect();
    let mut last_seen = HashMap::new();
    for &branch in &wanted {
        last_seen.extend(ws.repo.remote_tip(fork, branch)?.map(|tip| (branch.clone(), tip)));
    }
    if fork != upstream && !wanted.is_empty() {
        ws.repo.fetch(fork, &std::mem::take(&mut wanted), &*ws.progress)?;
    }
    wanted.push(&trunk);
    ws.repo.fetch(upstream, &wanted, &*ws.progress)?;
    warn_of_newer_plan(ws, &before.plan)?;

    let mut edit = Edit::begin_rewrite(ws)?;
    edit.stack.reviews = before.reviews.clone();
    let worktrees = ws.repo.worktrees()?;
    let mut options = RewriteOptions {
        summary: "sync".into(),
        follow_up: FollowUp { retarget_reviews: has_forge, push: then_push },
        ..RewriteOptions::default()
    };
    let (local, remote) = (ws.repo.tip(&trunk)?, ws.repo.remote_tip(upstream, &trunk)?);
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
    edit.stack.trunk_target = trunk_with_merges(&ws.repo, &edit.stack.plan, &tips)?;
    edit.stack.refresh(&ws.repo, &[])?;

    pull_in(ws, &mut edit, fork, &last_seen, &worktrees, &mut options)?;
    mark_merged(ws, &mut edit, &mut options)?;
    settle_incoming(ws, &mut edit, &mut options);
    options.report.taken_in.iter().try_for_each(|ticket| admit(&edit, ticket.position - 1))?;
    remove_merged(ws, &edit, (&trunk, tips[0]), &worktrees, &mut options)?;
    if has_forge {
        options.report.approved = mark_approved(&mut edit)?;
    }
    options.retarget = edit.stack.plan.live_tickets().collect();
    let outcome = rewrite(ws, edit, options)?.try_map(|done| follow_up(ws, done))?;
    if has_forge {
        learn_shared_issues(ws, &before.plan)?;
    }
    close_merged_issues(ws, &before.plan)?;
    Ok(outcome)
}

/// Retargets reviews and pushes, if the sync that began the rewrite asked for that.
pub(super) fn follow_up(ws: &Workspace, rewritten: Rewritten) -> Result<Report> {
    let Rewritten { mut stack, mut report, follow_up } = rewritten;
    if follow_up.retarget_reviews {
        match retarget_orphans(ws, &mut stack) {
            Ok(retargeted) => report.retargeted = retargeted,
            Err(error) => {
                ws.warn(hint!("reviews were not retargeted: {error}; {}", error.typed_hint()))
            }
        }
    }
    if follow_up.push && !ws.dry_run && stack.plan.live_tickets().next().is_some() {
        let submitted = submit(ws, &SubmitOptions::of(Selection::Publishable));
        report.submitted =
            Some(submitted.map_err(|error| error.prefixed("the sync is done, but "))?);
    }
    Ok(report)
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
    let mut obstacle = match ws.repo.is_ancestor(local, remote)? {
        true => busy_elsewhere(&ws.repo, trunk, worktrees)?.map(|error| error.message),
        false => Some("it has commits that the remote lacks".into()),
    };
    if let (None, Some(holder)) =
        (&obstacle, worktrees.iter().find(|worktree| worktree.holds(trunk)))
    {
        let rehearsal = ws.repo.move_files(
            &holder.root,
            ws.repo.tree_of(local)?,
            ws.repo.tree_of(remote)?,
            true,
        );
        obstacle = rehearsal.err().map(|error| error.message);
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

/// Deletes the branches of merged tickets, where the `published` trunk has all that they hold.
fn remove_merged(
    ws: &Workspace,
    edit: &Edit,
    (trunk, published): (&Branch, CommitId),
    worktrees: &[Worktree],
    options: &mut RewriteOptions,
) -> Result<()> {
    let stack = &edit.stack;
    for (index, ticket) in stack.plan.tickets.iter().enumerate() {
        let (Some(branch), Some(Landed { at, tip: Some(landed) })) =
            (ticket.branch(), ticket.landed)
        else {
            continue;
        };
        let Some(tip) = ws.repo.tip(branch)? else { continue };
        let was_just_merged =
            options.report.merged.iter().any(|merged| merged.position == index + 1);
        // What was just taken in from the remote may be a newer version of the same work.
        let was =
            edit.before.tickets[index].cut.as_ref().map(|cut| cut.tip).filter(|_| was_just_merged);
        if (tip != landed && Some(tip) != was) || !ws.repo.is_ancestor(at, published)? {
            continue;
        }
        match worktrees.iter().find(|worktree| worktree.holds(branch)) {
            Some(holder) if ws.repo.root() != Some(&holder.root) => {
                ws.warn(format!(
                    "{branch} is merged, but stays: it is checked out in {}",
                    holder.root.display()
                ));
                continue;
            }
            Some(_) => {
                options.switch_to = Some(
                    refuge(&ws.repo, stack, index, trunk, worktrees)?
                        .unwrap_or(Head::Detached(stack.trunk_target.unwrap_or(tip))),
                )
            }
            None => {}
        }
        options.delete.push((index, tip));
    }
    Ok(())
}

/// Where to go from a merged ticket's branch: the next ticket, else trunk.
fn refuge(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    trunk: &Branch,
    worktrees: &[Worktree],
) -> Result<Option<Head>> {
    let next = stack
        .plan
        .live_tickets()
        .find(|&other| other > index)
        .and_then(|other| stack.plan.tickets[other].branch());
    for branch in next.into_iter().chain([trunk]) {
        if repo.tip(branch)?.is_some() && !worktrees.iter().any(|worktree| worktree.holds(branch)) {
            return Ok(Some(Head::Branch(branch.clone())));
        }
    }
    Ok(None)
}
