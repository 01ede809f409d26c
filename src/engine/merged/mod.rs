//! Finds merged tickets using git alone, and takes them out of the stack.

mod amendments;
mod detect;
mod elsewhere;
mod file_history;
mod trunk_commits;

use crate::git::Commit;
use std::collections::HashMap;

use amendments::{Amendments, amendment};
use detect::{Merge, find_merges};
pub(crate) use elsewhere::{is_merged_into, mark_merged_into_parents};

use super::Workspace;
use super::edit::Edit;
use super::report::TicketSummary;
use super::rewrite::RewriteOptions;
use crate::error::Result;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, Landed, Link, PhaseId, Plan, TicketStatus};

/// Marks the tickets that trunk has as merged and completed. One that was amended since is left
/// unless the caller `restacks`, which carries the amendment.
pub(crate) fn mark_merged(
    ws: &Workspace,
    edit: &mut Edit,
    options: &mut RewriteOptions,
    restacks: bool,
) -> Result<()> {
    let mut amendments = Amendments::default();
    loop {
        let (merges, trailer_commits) = find_merges(&ws.repo, &edit.stack)?;
        let before = options.report.merged.len();
        for index in edit.stack.plan.stack_order() {
            let Some(merge) = merges.get(&index) else { continue };
            // Where commits are only ever added, those are how a ticket is amended.
            let later = edit.stack.commits(index).get(merge.commits..).unwrap_or_default();
            let is_added =
                |it: &Commit| it.is_merge() || edit.stack.phase_amended_by(index, it).is_some();
            let with_added = !later.is_empty() && later.iter().all(is_added);
            let amendment = amendment(edit, index, merge, with_added)?;
            let only_merges =
                with_added && amendment.is_none() && later.iter().all(Commit::is_merge);
            let merge = &Merge {
                commits: merge.commits + if only_merges { later.len() } else { 0 },
                ..*merge
            };
            if amendment.is_some() && !restacks {
                let label = edit.stack.plan.label(index);
                ws.warn(hint!(
                    "{label} was merged without your later changes; {} keeps them in the stack",
                    Command::Restack
                ));
            } else if record_merge(ws, edit, index, merge, &trailer_commits, amendment.is_some())? {
                amendments.pass_up(edit, index, amendment, options)?;
                options.report.merged.push(TicketSummary::of(&edit.stack.plan, index));
                edit.mark_merged(index)?;
            }
        }
        if !merges.is_empty() {
            edit.stack.refresh(&ws.repo, &[])?;
        }
        // A ticket that was merged into one of these now has no commits, and is merged too.
        let is_empty = |index: usize| edit.stack.commits(index).is_empty();
        if options.report.merged.len() == before || !edit.stack.plan.live_tickets().any(is_empty) {
            options.first_picks = amendments.into_picks(edit);
            return Ok(());
        }
    }
}

/// Marks a ticket as merged because the user says so. What was never pushed stays in the stack.
pub(crate) fn mark_merged_by_hand(
    edit: &mut Edit,
    index: usize,
    options: &mut RewriteOptions,
) -> Result<()> {
    let (repo, base) = (&edit.ws.repo, edit.stack.plan.require_live(index)?.base);
    let at = edit.stack.trunk.newest(repo)?.unwrap_or(base);
    let merge = find_merges(repo, &edit.stack)?.0.remove(&index).unwrap_or(Merge::of_review(at, 0));
    let (mut amendments, own) = (Amendments::default(), amendment(edit, index, &merge, true)?);
    amendments.pass_up(edit, index, own, options)?;
    edit.mark_merged(index)?;
    options.first_picks = amendments.into_picks(edit);
    Ok(())
}

/// Records what trunk has of a ticket, and says whether that makes it merged.
fn record_merge(
    ws: &Workspace,
    edit: &mut Edit,
    index: usize,
    merge: &Merge,
    trailer_commits: &HashMap<PhaseId, CommitId>,
    is_amended: bool,
) -> Result<bool> {
    let own: Vec<CommitId> = edit.stack.commits(index).iter().map(|commit| commit.id).collect();
    let (landed, later) = own.split_at(merge.commits);
    let everywhere = edit
        .plan()
        .tickets
        .iter_mut()
        .flat_map(|ticket| &mut ticket.phases)
        .filter_map(|phase| phase.commit.as_mut());
    everywhere
        .filter(|known| known.link == Link::Folded && landed.contains(&known.id))
        .for_each(|known| known.id = merge.at);
    let ticket = &mut edit.stack.plan.tickets[index];
    let commits = || ticket.phases.iter().filter_map(|phase| phase.commit());
    let has_more = ticket.open_phases().next().is_some() || commits().any(|id| later.contains(&id));
    let is_draft =
        ticket.status == TicketStatus::InProgress && has_more && commits().next().is_some();
    let stays_open = is_draft || !merge.is_review;
    for phase in &mut ticket.phases {
        let Some(known) = phase.commit.as_mut().filter(|known| landed.contains(&known.id)) else {
            continue;
        };
        if !ws.repo.is_ancestor(known.id, merge.at)? {
            (known.id, known.link) =
                (trailer_commits.get(&phase.id).copied().unwrap_or(merge.at), Link::Folded);
        } else if stays_open {
            known.link = Link::Folded;
        }
    }
    if !stays_open {
        let tip = ticket
            .tracked
            .as_ref()
            .map(|tracked| tracked.tip)
            .filter(|_| later.is_empty() && !is_amended);
        ticket.landed = Some(Landed { at: merge.at, tip });
        if !is_amended {
            keep_later_commits(ws, edit.plan(), index, landed.last().copied(), later)?;
        }
    } else if let (Some(tracked), Some(&last)) = (&mut ticket.tracked, landed.last()) {
        tracked.base = last;
        let (label, close) =
            (edit.stack.plan.label(index), Command::TicketEdit.arg(index + 1).flag(Flag::Merged));
        ws.warn(hint!(
            "trunk has the first commits of {label}, so it keeps only the rest; {} closes it",
            close
        ));
    }
    Ok(!stays_open)
}

/// Commits made after the merge stay on the branch, and in the tickets that were built on them.
fn keep_later_commits(
    ws: &Workspace,
    plan: &mut Plan,
    index: usize,
    last_landed: Option<CommitId>,
    later: &[CommitId],
) -> Result<()> {
    let (Some(&newest), Some(branch)) = (later.last(), plan.tickets[index].branch()) else {
        return Ok(());
    };
    let is_local = ws.repo.is_in_any(newest, ws.repo.tip(branch)?.as_slice())?;
    let mut places =
        vec![if is_local { branch.to_string() } else { format!("the remote's {branch}") }];
    for child in plan.children(Some(index)) {
        let built_on_them =
            plan.tickets[child].tracked.as_mut().filter(|tracked| later.contains(&tracked.base));
        if let (Some(tracked), Some(base)) = (built_on_them, last_landed) {
            tracked.base = base;
            places.push(tracked.branch.to_string());
        }
    }
    let (label, commits) = (plan.label(index), list(later.iter().map(CommitId::short)));
    ws.warn(format!("{label} is merged, but trunk may lack {commits}: kept on {}", list(places)));
    Ok(())
}

/// Puts a ticket back in the stack if trunk no longer has its merge, as after a reset.
pub(crate) fn restore_unmerged(ws: &Workspace, edit: &mut Edit) -> Result<()> {
    let trunk = edit.stack.trunk.tips();
    for index in 0..edit.stack.plan.tickets.len() {
        let ticket = &mut edit.stack.plan.tickets[index];
        let (Some(landed), Some(branch)) = (ticket.landed, ticket.branch()) else { continue };
        let Some(tip) = ws.repo.tip(branch)? else { continue };
        if !ws.repo.is_in_any(landed.at, &trunk)? {
            (ticket.merged, ticket.landed) = (false, None);
            edit.stack.relink_phases(&ws.repo, index, tip)?;
            ws.warn(format!(
                "trunk no longer has the merge of {}, so it is back in the stack",
                edit.stack.plan.label(index)
            ));
        }
    }
    match edit.is_changed() {
        true => edit.stack.refresh(&ws.repo, &[]),
        false => Ok(()),
    }
}
