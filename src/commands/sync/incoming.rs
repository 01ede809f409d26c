//! Pulls in what others pushed to the tickets' branches.

use std::collections::HashMap;

use super::combine::combine;
use crate::engine::checkout::why_unmovable;
use crate::engine::edit::Edit;
use crate::engine::linear::merge_base_tree;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::{Revision, RewriteOptions, only_adds};
use crate::engine::script::Pick;
use crate::engine::upstream::remote_of;
use crate::error::Result;
use crate::git::{Commit, RefMove, Worktree};
use crate::hint::{Arguments, Command, hint};
use crate::model::{Branch, CommitId, Link, Phase, PhaseStatus, Span, TrackedBranch};

/// `last_seen` has the remote's tips from before the fetch, for branches that it has since deleted.
pub(super) fn pull_in(
    edit: &mut Edit,
    last_seen: &HashMap<Branch, CommitId>,
    worktrees: &[Worktree],
    options: &mut RewriteOptions,
) -> Result<()> {
    let (ws, repo) = (edit.ws, &edit.ws.repo);
    for index in edit.stack.plan.stack_order() {
        let remote = remote_of(repo, &edit.stack.plan, index)?;
        let TrackedBranch { branch: local, base, tip: ours } =
            edit.stack.plan.require_live(index)?.clone();
        let branch = edit.stack.plan.require_remote_branch(index)?.clone();
        let known = edit.stack.plan.tickets[index].pushed;
        let tip = repo.remote_tip(remote, &branch)?.or(last_seen.get(&branch).copied());
        let Some(tip) = tip.filter(|&tip| known.is_none_or(|known| known.tip != tip)) else {
            continue;
        };
        let went_forward = known.map_or(Ok(true), |known| repo.is_ancestor(known.tip, tip))?;
        // Their commits come with trunk. The ticket would seem to have none, and to have lost ours.
        if known.is_some()
            && went_forward
            && tip != ours
            && repo.is_in_any(tip, &edit.stack.trunk.remote)?
        {
            continue;
        }
        let (recorded, floor) =
            (known.map_or(base, |it| it.base), on_remote_parent(edit, index, remote, tip)?);
        let theirs = Span { base: edit.stack.base_above(repo, index, recorded, tip, floor)?, tip };
        let theirs = if tip == ours { edit.stack.plan.require_live(index)?.span() } else { theirs };
        let is_frozen = edit.stack.plan.tickets[index].frozen;
        if is_frozen && tip != ours && known.is_none_or(|known| known.tip != ours) {
            let (label, unfreeze) =
                (edit.stack.plan.label(index), Command::TicketUnfreeze.arg(index + 1));
            ws.warn(hint!("{label} is frozen, but has changed both here and on {remote}; {} lets a sync combine the two", unfreeze));
        } else if is_frozen && why_unmovable(repo, &edit.stack, index, worktrees)?.is_none() {
            follow(edit, index, theirs, options)?;
        } else if tip == ours
            || (went_forward && repo.is_ancestor(tip, ours)?)
            || repo.pushed_from_here(remote, [&local, &branch], tip)?
        {
            edit.plan().tickets[index].pushed = Some(theirs);
        } else if let Some(why) = why_unmovable(repo, &edit.stack, index, worktrees)? {
            ws.warn(format!("{remote} has new commits on {branch}, which were not pulled: {why}"));
        } else if let Some(picks) = merge_or_combine(edit, index, remote, theirs)? {
            edit.plan().tickets[index].pushed = Some(theirs);
            options.report.taken_in.push(TicketSummary::of(&edit.stack.plan, index));
            options.revisions.insert(index, Revision { old_tip: Some(ours), picks });
        } else {
            let label = edit.stack.plan.label(index);
            ws.warn(format!("{remote}'s {branch} shares nothing with {label}, and was left alone"));
        }
    }
    edit.stack.refresh(repo, &[])
}

/// Moves a frozen ticket's branch to where the remote has it.
fn follow(edit: &mut Edit, index: usize, theirs: Span, options: &mut RewriteOptions) -> Result<()> {
    let TrackedBranch { branch, tip, .. } = edit.stack.plan.require_live(index)?.clone();
    edit.stack.reload_ticket(&edit.ws.repo, index, Some(theirs.tip), true)?;
    let ticket = &mut edit.stack.plan.tickets[index];
    ticket.tracked.iter_mut().for_each(|tracked| tracked.base = theirs.base);
    ticket.pushed = Some(theirs);
    // A commit that its author took out is not work for us to do.
    let gone = |it: &&mut Phase| it.linked(Link::Missing).is_some() && it.tasks.is_empty();
    for phase in ticket.phases.iter_mut().filter(gone) {
        (phase.status, phase.commit) = (PhaseStatus::Dropped, None);
    }
    if tip != theirs.tip {
        options.refs.push(RefMove { branch, old: Some(tip), new: Some(theirs.tip) });
        options.report.taken_in.push(TicketSummary::of(&edit.stack.plan, index));
    }
    Ok(())
}

/// Our unpushed commits go on top of theirs, unless that would undo merges that must stay.
fn merge_or_combine(
    edit: &mut Edit,
    index: usize,
    remote: &str,
    theirs: Span,
) -> Result<Option<Vec<Pick>>> {
    let (repo, plan) = (&edit.ws.repo, &edit.stack.plan);
    let (ours, branch) = (plan.require_live(index)?.tip, plan.require_remote_branch(index)?);
    if let Some(known) = plan.tickets[index].pushed.map(|it| it.tip)
        && only_adds(edit.ws, plan, index)?
        && repo.is_ancestor(known, theirs.tip)?
        && !repo.is_ancestor(ours, theirs.tip)?
        && repo.is_ancestor(known, ours)?
        && repo.commits(&[known], ours)?.iter().any(Commit::is_merge)
    {
        let subject = format!("Merge branch '{branch}' of {remote}");
        let since = merge_base_tree(repo, known, ours, theirs.tip)?;
        let merge = Pick {
            patches: [repo.scratch_patch(since, repo.tree_of(theirs.tip)?, &subject)?].into(),
            other_parents: vec![theirs.tip],
            ..Pick::adding(repo, format!("{subject}\n").into_bytes())?
        };
        return Ok(Some(edit.stack.commits(index).iter().map(Pick::of).chain([merge]).collect()));
    }
    combine(edit, index, remote, theirs)
}

/// The newest commit below `tip` that the parent's branch on the remote has too.
fn on_remote_parent(
    edit: &Edit,
    index: usize,
    remote: &str,
    tip: CommitId,
) -> Result<Option<CommitId>> {
    let (repo, plan) = (&edit.ws.repo, &edit.stack.plan);
    let parent = plan.parent(index).and_then(|parent| plan.tickets[parent].remote_branch());
    let parent = parent.map(|branch| repo.remote_tip(remote, branch)).transpose()?.flatten();
    let shared = parent.map(|parent| repo.merge_base(parent, tip)).transpose()?.flatten();
    Ok(shared.filter(|&shared| shared != tip))
}

/// Drops the pulled commits that turned out to be in trunk already.
pub(super) fn drop_merged_picks(edit: &mut Edit, options: &mut RewriteOptions) {
    for (&index, revision) in &mut options.revisions {
        let found = edit.before.tickets.get(index).and_then(|it| Some(it.live()?.tip));
        let ticket = &mut edit.stack.plan.tickets[index];
        let Some(tracked) = ticket.tracked.as_ref() else { continue };
        if let Some(last) = revision.picks.iter().position(|pick| pick.commit == tracked.base) {
            // A commit that only the remote has comes last, whatever it is based on.
            let is_below =
                |pick: &Pick| edit.ws.repo.is_ancestor(pick.commit, tracked.base) == Ok(true);
            revision.picks.extract_if(..=last, |pick| is_below(pick)).for_each(drop);
        }
        // Trunk has the remote's version, but our branch has commits that were never pushed.
        let last = revision.picks.last().map(|pick| pick.commit);
        if ticket.merged && found != Some(tracked.tip) && last != Some(tracked.tip) {
            ticket.landed.iter_mut().for_each(|landed| landed.tip = None);
            let branch = &tracked.branch;
            edit.ws
                .warn(format!("{branch} is merged, but is kept: some commits were never pushed"));
        }
    }
    let plan = &edit.stack.plan;
    options.report.taken_in.retain(|ticket| !plan.tickets[ticket.position - 1].merged);
}

/// A review cannot target a branch that is gone, and nothing here pushes a frozen one.
pub(super) fn warn_of_deleted_frozen(edit: &Edit) -> Result<()> {
    let (repo, plan) = (&edit.ws.repo, &edit.stack.plan);
    for index in plan.live_tickets() {
        let (ticket, branch) = (&plan.tickets[index], plan.require_remote_branch(index)?);
        if ticket.frozen
            && ticket.pushed.is_some()
            && repo.remote_tip(remote_of(repo, plan, index)?, branch)?.is_none()
        {
            let (delete, unfreeze) =
                (Command::TicketDelete.arg(index + 1), Command::TicketUnfreeze.arg(index + 1));
            edit.ws.warn(hint!("{branch} was deleted on the remote, but not merged; {} takes it out of the stack, and {} makes it yours", delete, unfreeze));
        }
    }
    Ok(())
}
