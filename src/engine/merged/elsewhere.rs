//! Merges that were not of a ticket into trunk: of one into its parent, and of the plan's base.

use super::amendments::{Amendments, amendment};
use super::detect::Merge;
use super::trunk_commits::TrunkCommits;
use crate::engine::edit::Edit;
use crate::engine::report::TicketSummary;
use crate::engine::rewrite::RewriteOptions;
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::git::Repo;
use crate::model::{CommitId, Link, Span};

/// Marks as merged each ticket whose change is among the commits just pulled in to its parent.
/// Returns those whose branches have nothing else.
pub(crate) fn mark_merged_into_parents(
    edit: &mut Edit,
    options: &mut RewriteOptions,
) -> Result<Vec<usize>> {
    let (repo, mut whole) = (&edit.ws.repo, Vec::new());
    let mut amendments = Amendments::default();
    for parent in Vec::from_iter(options.report.taken_in.iter().map(|it| it.position - 1)) {
        let (Some(old), Some(new)) =
            (edit.before.tickets[parent].pushed, edit.stack.plan.tickets[parent].pushed)
        else {
            continue;
        };
        if edit.stack.plan.tickets[parent].merged {
            continue;
        }
        let gained = TrunkCommits::since(repo, old.tip, new.tip)?;
        while let Some((index, at)) = merged_child(repo, &edit.stack, parent, &gained)? {
            let commits = edit.stack.commits(index).len();
            let own = amendment(edit, index, &Merge::of_review(at, commits), true)?;
            whole.extend(own.is_none().then_some(index));
            amendments.pass_up(edit, index, own, options)?;
            let phases = edit.plan().tickets[index].phases.iter_mut();
            for known in phases.filter_map(|phase| phase.commit.as_mut()) {
                (known.id, known.link) = (at, Link::Folded);
            }
            let plan = &edit.stack.plan;
            edit.ws.warn(format!(
                "{} was merged into {}, and is now part of it",
                plan.label(index),
                plan.label(parent)
            ));
            options.report.merged.push(TicketSummary::of(plan, index));
            options.revisions.remove(&index);
            edit.mark_merged(index)?;
            edit.stack.refresh(repo, &[])?;
        }
    }
    for (index, picks) in amendments.into_picks(edit) {
        options.first_picks.entry(index).or_default().extend(picks);
    }
    Ok(whole)
}

fn merged_child(
    repo: &Repo,
    stack: &Stack,
    parent: usize,
    gained: &TrunkCommits,
) -> Result<Option<(usize, CommitId)>> {
    for index in stack.plan.children(Some(parent)) {
        if let Some(pushed) = stack.plan.tickets[index].pushed.filter(|it| it.base != it.tip)
            && repo.has_commit(pushed.tip)?
            && let Some(at) = gained.merge_of(repo, pushed)?
        {
            return Ok(Some((index, at)));
        }
    }
    Ok(None)
}

/// Whether `trunk` has all the changes of the branch whose tip is `tip`, however they were merged.
pub(crate) fn is_merged_into(repo: &Repo, tip: CommitId, trunk: CommitId) -> Result<bool> {
    match repo.merge_base(tip, trunk)? {
        Some(base) if base == tip => Ok(true),
        Some(base) => Ok(TrunkCommits::since(repo, base, trunk)?
            .merge_of(repo, Span { base, tip })?
            .is_some()),
        None => Ok(false),
    }
}
