//! Rewrites a ticket's history without its merges of what is below it, keeping what they resolved.
//!
//! ```text
//!   t---u          trunk
//!    \   \
//!     a---b---m    ticket: `m` resolves a conflict of `a` with `u`
//!
//!   t---u---a'--b' `a'` has that file as `m` resolved it, and `b'` has the tree of `m`
//! ```
//!
//! A merge of another version of the ticket gives way to that version's commits. A merge of an
//! unrelated branch stays.

use std::collections::HashSet;

use super::survey::is_same_change;
use crate::error::Result;
use crate::git::{Commit, Repo, TreeId, TreeMerge};
use crate::model::CommitId;

/// One commit of the linear history.
pub(crate) struct Linear {
    pub original: Commit,
    /// A commit with one parent, which makes its change there.
    pub patch: CommitId,
    /// For a merge that stays, what it merges.
    pub other_parents: Vec<CommitId>,
    /// The merge that brought it in, if it was not a first parent.
    pub brought_by: Option<CommitId>,
    /// Whether a resolution left nothing of it.
    pub is_resolved_away: bool,
}

struct Step {
    commit: Linear,
    before: TreeId,
    after: TreeId,
}

/// `line` is a ticket's commits along first parents. `below` are the tips of what is not its own.
pub(crate) fn linearize(repo: &Repo, line: &[Commit], below: &[CommitId]) -> Result<Vec<Linear>> {
    let Some(first) = line.first() else { return Ok(Vec::new()) };
    let (mut base, mut steps) = (repo.tree_before(first)?, Vec::<Step>::new());
    for commit in line {
        let [ours, _, ..] = commit.parents[..] else {
            steps.push(step(repo, commit, None)?);
            continue;
        };
        let Merged { side, bases } = merged(repo, commit, below)?;
        let is_known = |it: &Commit| line.iter().any(|own| is_same_change(own, it));
        let is_own = |id: &CommitId| line.iter().any(|own| own.id == *id);
        let is_related =
            side.is_empty() || side.iter().any(|it| is_known(it) || it.parents.iter().any(is_own));
        if is_related && commit.tree == repo.tree_of(ours)? && !side.is_empty() {
            continue;
        }
        for theirs in bases {
            base = with_commit(repo, base, repo.merge_base(ours, theirs)?, theirs)?;
        }
        let mut own = step(repo, commit, None)?;
        if is_related {
            for other in side.iter().filter(|it| !it.is_merge() && !is_known(it)) {
                steps.push(step(repo, other, Some(commit.id))?);
            }
        } else {
            own.commit.other_parents = commit.parents[1..].to_vec();
        }
        // What is left of the merge goes into the last commit, if there is one.
        if !is_related || (steps.is_empty() && commit.tree != base) {
            steps.push(own);
        }
        rebase(repo, &mut steps, base, commit)?;
    }
    steps.into_iter().map(|step| with_patch(repo, step)).collect()
}

fn step(repo: &Repo, commit: &Commit, brought_by: Option<CommitId>) -> Result<Step> {
    let (original, other_parents) = (commit.clone(), Vec::new());
    Ok(Step {
        commit: Linear {
            original,
            patch: commit.id,
            other_parents,
            brought_by,
            is_resolved_away: false,
        },
        before: repo.tree_before(commit)?,
        after: commit.tree,
    })
}

/// What a merge brings in.
struct Merged {
    /// The commits that are not below the ticket, oldest first.
    side: Vec<Commit>,
    /// The newest of those that are.
    bases: Vec<CommitId>,
}

fn merged(repo: &Repo, merge: &Commit, below: &[CommitId]) -> Result<Merged> {
    let (ours, theirs) = (merge.parents[0], &merge.parents[1..]);
    let (mut hidden, mut side) = ([below, &[ours]].concat(), Vec::new());
    for &tip in theirs {
        side.extend(repo.commits(&hidden, tip)?);
        hidden.push(tip);
    }
    let mut seen: HashSet<CommitId> = side.iter().map(|it| it.id).collect();
    let mut bases = Vec::new();
    for &id in side.iter().flat_map(|it| &it.parents).chain(theirs) {
        if seen.insert(id) && !repo.is_ancestor(id, ours)? {
            bases.push(id);
        }
    }
    Ok(Merged { side, bases })
}

/// `tree` with what `commit` has changed since `since`. Where they conflict, `commit` wins.
fn with_commit(
    repo: &Repo,
    tree: TreeId,
    since: Option<CommitId>,
    commit: CommitId,
) -> Result<TreeId> {
    let since = since.map_or_else(|| repo.empty_tree(), |id| repo.tree_of(id))?;
    Ok(repo.merge_around_conflicts(since, repo.tree_of(commit)?, tree)?.0)
}

/// Puts `steps` on `base`, so that they end with the tree of `merge`.
fn rebase(repo: &Repo, steps: &mut [Step], base: TreeId, merge: &Commit) -> Result<()> {
    let (mut tree, unmerged, count) = (base, repo.tree_before(merge)?, steps.len());
    for (step, nth) in steps.iter_mut().zip(1..) {
        let after = match nth == count {
            true => merge.tree,
            false => match repo.merge(step.before, tree, step.after)? {
                TreeMerge::Clean(tree) => tree,
                TreeMerge::Conflict { tree, paths } => {
                    // The resolution, less what later commits changed in those files.
                    let resolved = repo.merge_around_conflicts(unmerged, merge.tree, step.after)?.0;
                    repo.with_files_of(tree, resolved, &paths)?
                }
            },
        };
        step.commit.is_resolved_away |=
            after == tree && repo.merge(step.before, tree, step.after)?.clean() != Some(tree);
        (step.before, step.after, tree) = (tree, after, after);
    }
    Ok(())
}

fn with_patch(repo: &Repo, Step { mut commit, before, after }: Step) -> Result<Linear> {
    let old = &commit.original;
    if old.is_merge() || [before, after] != [repo.tree_before(old)?, old.tree] {
        commit.patch = repo.scratch_patch(before, after, &old.subject())?;
    }
    Ok(commit)
}

/// The tree to merge `target` into `tip` from: that of the ticket's `base`, with whatever else of
/// `target` the ticket has merged already. git's own merge base would not know of a squash.
pub(crate) fn merge_base_tree(
    repo: &Repo,
    base: CommitId,
    tip: CommitId,
    target: CommitId,
) -> Result<TreeId> {
    let mut tree = repo.tree_of(base)?;
    for shared in repo.merge_bases(tip, target)? {
        let since = repo.merge_base(base, shared)?;
        if since != Some(shared) {
            tree = with_commit(repo, tree, since, shared)?;
        }
    }
    Ok(tree)
}
