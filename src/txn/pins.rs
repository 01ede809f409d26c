//! Refs that keep `git gc` from collecting what an undo or an abort would need.

use std::collections::HashSet;

use super::Change;
use crate::error::Result;
use crate::fault;
use crate::git::{Head, Repo};
use crate::model::{CommitId, Time};
use crate::store::{OperationId, Store};

const FOLDER: &str = "refs/stack/keep/";

/// The message of a pin's own commit, whose parents are what it keeps.
const SEVERAL: &str = "stack: kept for undo";

/// Keeps the commits of the rewrite that is paused at a conflict.
pub(crate) const PAUSE_PIN: &str = "refs/stack/keep/paused";

/// Keeps `commits` as the parents of one commit under one ref. Many refs would slow git down.
pub(crate) fn pin(repo: &Repo, name: &str, mut commits: Vec<CommitId>) -> Result<()> {
    commits.sort_unstable();
    commits.dedup();
    // One ref to a commit with no tree makes `git gc` fail.
    commits.retain(|&id| repo.has_commit(id) != Ok(false));
    let target = match commits[..] {
        [] => return Ok(()),
        [only] => only,
        [first, ..] => repo.scratch_commit(repo.tree_of(first)?, &commits, SEVERAL)?,
    };
    set_pin(repo, name, Some(target))
}

/// `None` deletes it.
pub(crate) fn set_pin(repo: &Repo, name: &str, target: Option<CommitId>) -> Result<()> {
    let _marker = repo.mark_ref_lock(name, target.is_none())?;
    repo.set_private_ref(name, target)?;
    fault::point("pinned");
    Ok(())
}

pub(super) fn pin_change(
    repo: &Repo,
    id: OperationId,
    change: &Change,
    mut keep: Vec<CommitId>,
) -> Result<()> {
    for step in &change.refs {
        // A new commit keeps its parent anyway.
        let parent = step.new.map(|new| repo.commit(new)).transpose()?.and_then(|new| new.parent());
        keep.extend(step.new.into_iter().chain(step.old.filter(|&old| Some(old) != parent)));
    }
    if let Some(Head::Detached(id)) = change.switch.as_ref().map(|switch| &switch.before) {
        keep.push(*id);
    }
    if let Some(taken) = &change.taken
        && !keep.iter().any(|&id| repo.tree_of(id).is_ok_and(|tree| tree == taken.tree))
    {
        keep.push(repo.scratch_commit(taken.tree, &[], "stack: changes that were committed")?);
    }
    pin(repo, &format!("{FOLDER}{id}"), keep)
}

pub(super) fn unpin(repo: &Repo, id: OperationId) -> Result<()> {
    set_pin(repo, &format!("{FOLDER}{id}"), None)
}

/// The pins of operations that the history does not have.
pub(crate) fn orphaned_pins(repo: &Repo, store: &Store) -> Result<Vec<String>> {
    let known: HashSet<String> =
        store.operations()?.iter().map(|operation| operation.id.to_string()).collect();
    let pins = repo.ref_names(FOLDER)?.into_iter().filter(|name| !known.contains(name));
    Ok(pins.map(|name| format!("{FOLDER}{name}")).filter(|name| name != PAUSE_PIN).collect())
}

/// Pins all pinned commits under a permanent ref, and returns its name. For use when the undo
/// history is lost.
pub(crate) fn rescue_pins(repo: &Repo) -> Result<Option<String>> {
    let mut commits = Vec::new();
    for name in repo.ref_names(FOLDER)? {
        commits.extend(repo.private_ref(&format!("{FOLDER}{name}"))?);
    }
    let Some(one) = commits.first() else { return Ok(None) };
    let name = format!("refs/stack/rescued/{}-{}", Time::now().unix_seconds(), one.short());
    pin(repo, &name, commits).map(|()| Some(name))
}

/// The pins that keep a commit with no tree, each with the commits that it can keep instead.
pub(crate) fn broken_pins(repo: &Repo) -> Result<Vec<(String, Vec<CommitId>)>> {
    let mut broken = Vec::new();
    for name in repo.ref_names(FOLDER)?.into_iter().map(|name| format!("{FOLDER}{name}")) {
        let Some(target) = repo.private_ref(&name)? else { continue };
        let kept = match repo.commit(target) {
            Ok(commit) if commit.subject() == SEVERAL => commit.parents,
            _ => vec![target],
        };
        let whole = kept.iter().filter_map(|&id| repo.newest_with_tree(id).transpose());
        let whole = whole.collect::<Result<Vec<_>>>()?;
        if whole != kept {
            broken.push((name, whole));
        }
    }
    Ok(broken)
}
