//! Which merge commits a replay may leave out.

use crate::engine::script::Pick;
use crate::engine::survey::Stack;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Repo};
use crate::hint::{Arguments, Command, hint};
use crate::model::{Branch, CommitId};

/// Refuses to replay a merge that would be flattened, before the user resolves any conflict.
pub(super) fn require_replayable_merges(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    was: CommitId,
    picks: &[Pick],
) -> Result<()> {
    let tracked = stack.plan.require_live(index)?;
    let mut below = stack.trunk.tips();
    below.extend(
        stack.branch_state(index).map(|state| state.target).into_iter().chain([tracked.base]),
    );
    for pick in picks {
        let commit = repo.commit(pick.commit)?;
        if commit.is_merge() && !is_plain_update(repo, &commit, &below)? {
            let error = cannot_replay_merge(
                &stack.plan.label(index),
                &tracked.branch,
                tracked.base,
                &commit,
            );
            return Err(match repo.is_ancestor(commit.id, was)? {
                true => error,
                false => {
                    let theirs = format!("{}/{}", repo.config()?.push_remote()?, tracked.branch);
                    let (switch, quoted) =
                        (Command::Switch.arg(index + 1), shell_words::quote(&theirs));
                    error.with_hint(hint!("it is on {theirs}; merge it with {} and `git merge {quoted}`, then sync again", switch))
                }
            });
        }
    }
    Ok(())
}

/// Whether `merge` only brought in commits from `below` and added nothing of its own, as a
/// forge's "update branch" does. Putting the ticket on its parent does the same.
pub(super) fn is_plain_update(repo: &Repo, merge: &Commit, below: &[CommitId]) -> Result<bool> {
    let [ours, theirs] = merge.parents[..] else {
        return Ok(false);
    };
    let Some(base) = repo.merge_base(ours, theirs)? else {
        return Ok(false);
    };
    let tree = |id| repo.tree_of(id);
    Ok(repo.is_in_any(theirs, below)?
        && repo.merge(tree(base)?, tree(ours)?, tree(theirs)?)?.clean() == Some(merge.tree))
}

pub(super) fn cannot_replay_merge(
    label: &str,
    branch: &Branch,
    base: CommitId,
    merge: &Commit,
) -> Error {
    Error::new(
        Code::MergeCommit,
        format!(
            "{label} has the merge commit {} \"{}\", which a rebase would flatten; nothing was changed",
            merge.id.short(),
            merge.subject()
        ),
        format!(
            "flatten it yourself with `git rebase {} {}`, or keep it and `git merge` the ticket's parent into {branch}",
            base.short(),
            shell_words::quote(branch)
        ),
    )
}
