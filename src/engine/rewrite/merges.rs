//! The merge commits in a job: which stay as they are, and what replaces the others.

use std::collections::{HashMap, VecDeque};

use crate::engine::linear::{linearize, merge_base_tree};
use crate::engine::script::{Job, JobKind, Parent, Pick, Purpose};
use crate::engine::survey::Stack;
use crate::error::Result;
use crate::git::{Commit, Repo};
use crate::model::CommitId;

/// Gives a job's picks the patches of a linear history, unless all its merges stay in place.
pub(super) fn replace_merges(repo: &Repo, stack: &Stack, job: &mut Job) -> Result<()> {
    let JobKind::Replay { onto, picks } = &mut job.kind else { return Ok(()) };
    let commits = picks.iter().map(|it| repo.commit(it.commit)).collect::<Result<Vec<_>>>()?;
    let Some(last) = commits.iter().rposition(Commit::is_merge) else { return Ok(()) };
    let index = stack.plan.require_ticket(job.ticket)?;
    let is_on_base = *onto == Parent::Commit(stack.plan.require_live(index)?.base);
    let is_whole = stack.line_with(commits[last].id).is_some_and(|(_, line)| {
        let kept = picks.iter().take_while(|it| it.is_unchanged()).map(|it| it.commit);
        kept.zip(line).take_while(|(id, own)| *id == own.id).count() > last
    });
    if is_on_base && is_whole {
        return Ok(());
    }
    let (below, mut done) = (stack.history_below(repo, index)?, Vec::new());
    for merge in commits.iter().rev().filter(|it| it.is_merge()) {
        if !done.contains(&merge.id) {
            let line = line_up_to(stack, &commits, merge);
            done.extend(line.iter().map(|it| it.id));
            // In a reshaping it may be from another ticket, with other commits below it.
            let base = stack.line_with(merge.id).map(|(base, _)| base);
            replace_line(repo, picks, &line, &[&below, base.as_slice()].concat())?;
        }
    }
    Ok(())
}

/// The ticket's commits up to `merge`. Those of a merge that was just fetched are among the `picked`.
fn line_up_to(stack: &Stack, picked: &[Commit], merge: &Commit) -> Vec<Commit> {
    let known = stack.line_with(merge.id).map_or(picked, |(_, line)| line);
    let parent = |it: &&Commit| known.iter().find(|other| Some(other.id) == it.parent());
    let mut line: Vec<Commit> = std::iter::successors(Some(merge), parent).cloned().collect();
    line.reverse();
    line
}

fn replace_line(
    repo: &Repo,
    picks: &mut VecDeque<Pick>,
    line: &[Commit],
    below: &[CommitId],
) -> Result<()> {
    let linear = linearize(repo, line, below)?;
    let by_id: HashMap<_, _> = linear.iter().map(|it| (it.original.id, it)).collect();
    for mut pick in std::mem::take(picks) {
        let brought = linear.iter().filter(|it| it.brought_by == Some(pick.commit));
        picks.extend(
            brought.map(|it| Pick { patches: [it.patch].into(), ..Pick::of(&it.original) }),
        );
        pick.patches.retain_mut(|patch| match by_id.get(patch) {
            Some(new) => {
                *patch = new.patch;
                true
            }
            None => line.iter().all(|it| it.id != *patch),
        });
        if let Some(new) = by_id.get(&pick.commit) {
            pick.other_parents.clone_from(&new.other_parents);
            if new.is_resolved_away && pick.purpose == Purpose::Rebase {
                pick.purpose = Purpose::Resolved;
            }
        }
        picks.push_back(pick);
    }
    Ok(())
}

/// Whether someone has merged `target` into the ticket already, so that only its base is out of date.
pub(super) fn has_merged(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    picks: &[Pick],
    target: CommitId,
) -> Result<bool> {
    let (tracked, commits) = (stack.plan.require_live(index)?, stack.commits(index));
    let unchanged = picks.iter().map(|it| it.is_unchanged().then_some(it.commit));
    if !commits.iter().any(Commit::is_merge)
        || !unchanged.eq(commits.iter().map(|it| Some(it.id)))
        || !repo.is_ancestor(target, tracked.tip)?
    {
        return Ok(false);
    }
    let base = merge_base_tree(repo, tracked.base, tracked.tip, target)?;
    let tree = repo.tree_of(tracked.tip)?;
    Ok(repo.merge(base, tree, repo.tree_of(target)?)?.clean() == Some(tree))
}
