//! What is shown of a rewrite that has stopped.

use std::path::Path;

use serde::Serialize;

use crate::engine::Workspace;
use crate::engine::report::TicketSummary;
use crate::engine::script::{CheckedOut, Paused};
use crate::engine::view::CommitView;
use crate::error::Result;
use crate::git::{Repo, TempIndex, TreeId, split_lines};

/// Where a rewrite stopped, for the conflict screen.
#[derive(Debug, Serialize)]
pub(crate) struct Conflict {
    pub operation: String,
    pub worktree: String,
    pub ticket: TicketSummary,
    /// The selector and name of the phase, if one owns the commit.
    pub phase: Option<String>,
    pub phase_name: Option<String>,
    #[serde(flatten)]
    pub commit: CommitView,
    pub checked_out: CheckedOut,
    /// The files that are still unresolved.
    pub files: Vec<String>,
    /// Once all are staged: those that still have conflict markers.
    pub marked: Vec<String>,
    pub done: Vec<TicketSummary>,
    pub remaining: Vec<TicketSummary>,
    /// Whether the ticket is at the bottom and its remote branch is gone, as after a merge.
    pub may_be_merged: bool,
    /// Whether uncommitted edits are set aside until the end.
    pub edits_set_aside: bool,
    /// The `stack land` command to run after `continue`, if the conflict stopped one.
    pub then: Option<String>,
    /// Whether this is a dry run, so that there is nothing to resolve.
    #[serde(skip)]
    pub is_dry_run: bool,
    /// Whether `commit` only stands for one that is yet to be made.
    #[serde(skip)]
    pub is_new_commit: bool,
}

pub(crate) fn read_conflict(ws: &Workspace, paused: &Paused) -> Result<Box<Conflict>> {
    let unmerged =
        if paused.root.exists() { ws.repo.unmerged_paths(&paused.root)? } else { Vec::new() };
    let files = unmerged.iter().map(|path| path.display().to_string()).collect();
    let mut conflict = describe_conflict(ws, paused, files)?;
    conflict.checked_out = paused.checked_out(&ws.repo)?;
    // An index with unmerged files has no tree, and none can be written on a read-only disk.
    if unmerged.is_empty()
        && conflict.checked_out == CheckedOut::Conflict
        && let Some(there) = ws.repo.worktree_at(&paused.root)?
        && let Ok(staged) = TempIndex::new(&ws.repo, &there).and_then(|index| index.write_tree())
    {
        conflict.marked = files_with_markers(&ws.repo, paused, staged)?;
    }
    Ok(conflict)
}

pub(super) fn describe_conflict(
    ws: &Workspace,
    paused: &Paused,
    files: Vec<String>,
) -> Result<Box<Conflict>> {
    let Paused { script, saved, .. } = paused;
    let (plan, (_, ticket, pick)) = (&script.plan, script.position()?);
    let phase = pick.phases.first().map(|&id| plan.locate(id)).transpose()?;
    let remaining = script.jobs.iter().skip(1).filter_map(|job| plan.index_of(job.ticket));
    let done = script
        .refs
        .iter()
        .filter(|step| step.new.is_some())
        .filter_map(|step| plan.owner_of(&step.branch));
    let used = script.taken.as_ref().map_or(saved.base, |taken| taken.tree);
    let pushed =
        plan.tickets[ticket].remote_branch().filter(|_| plan.tickets[ticket].pushed.is_some());
    let is_gone = pushed
        .map(|branch| ws.repo.remote_tips(branch))
        .transpose()?
        .is_some_and(|tips| tips.is_empty());
    Ok(Box::new(Conflict {
        operation: script.summary.clone(),
        worktree: paused.root.display().to_string(),
        ticket: TicketSummary::of(plan, ticket),
        phase: phase.map(|at| at.to_string()),
        phase_name: phase.map(|at| plan.phase(at).name.clone()),
        commit: CommitView::of(&ws.repo.commit(pick.commit)?),
        files,
        checked_out: CheckedOut::Conflict,
        marked: Vec::new(),
        is_new_commit: pick.purpose.is_new(),
        then: paused.landing.clone(),
        is_dry_run: ws.dry_run && paused.at.before.is_some(),
        done: done.map(|index| TicketSummary::of(plan, index)).collect(),
        remaining: remaining.map(|index| TicketSummary::of(plan, index)).collect(),
        may_be_merged: plan.parent(ticket).is_none() && is_gone && script.taken.is_none(),
        edits_set_aside: saved.files != used || saved.index != used,
    }))
}

/// The files of the conflict that have more markers in `staged` than they had before it.
pub(super) fn files_with_markers(
    repo: &Repo,
    paused: &Paused,
    staged: TreeId,
) -> Result<Vec<String>> {
    marked_since(repo, repo.tree_of(paused.at.head)?, staged, &paused.at.paths)
}

/// Those of `paths` that have more markers in `after` than in `before`.
pub(crate) fn marked_since(
    repo: &Repo,
    before: TreeId,
    after: TreeId,
    paths: &[String],
) -> Result<Vec<String>> {
    let mut marked = Vec::new();
    // The stored names are for showing, and have lost any bytes that are not UTF-8.
    for path in repo.changed_paths(before, after)? {
        let name = path.display().to_string();
        if paths.contains(&name)
            && count_markers(repo, after, &path)? > count_markers(repo, before, &path)?
        {
            marked.push(name);
        }
    }
    Ok(marked)
}

fn count_markers(repo: &Repo, tree: TreeId, path: &Path) -> Result<usize> {
    let text = repo.text_file(tree, path)?.unwrap_or_default();
    Ok(split_lines(&text)
        .iter()
        .filter(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
        .count())
}
