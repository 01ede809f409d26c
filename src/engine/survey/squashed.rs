//! Finds the commit that has a phase's change after a `fixup` or an amend with plain git.

use super::own_commits;
use super::phases::link_phase;
use crate::error::{Error, Result};
use crate::git::{Commit, Repo};
use crate::model::{CommitId, Link, PhaseStatus, Span, Ticket};

/// Links each phase whose commit was squashed to the commit that it went into. One that holds
/// nothing but that link is dropped. `before` has each phase's commit in `was`.
pub(super) fn follow_squashes(
    repo: &Repo,
    before: &[Option<CommitId>],
    ticket: &mut Ticket,
    was: Span,
    commits: &[Commit],
) -> Result<()> {
    let is_lost = |ticket: &Ticket, at: usize| {
        before[at].is_some() && ticket.phases[at].linked(Link::Missing).is_some()
    };
    if !(0..before.len()).any(|at| is_lost(ticket, at)) || !repo.has_commit(was.tip)? {
        return Ok(());
    }
    let old = own_commits(repo, was)?;
    let lacks = |all: &[Commit], one: &Commit| all.iter().all(|other| other.id != one.id);
    for new in commits.iter().filter(|new| !new.is_merge() && lacks(&old, new)) {
        let is_elsewhere = |old: &Commit| {
            let mut phases = before.iter().zip(&ticket.phases);
            phases.any(|(id, it)| *id == Some(old.id) && it.commit().is_some_and(|id| id != new.id))
        };
        let gone: Vec<_> =
            old.iter().filter(|it| lacks(commits, it) && !is_elsewhere(it)).collect();
        for part in parts_of(repo, new, &gone)? {
            for at in (0..before.len()).filter(|&at| before[at] == Some(part)) {
                if !is_lost(ticket, at) {
                    continue;
                }
                let is_owned = ticket.phases.iter().any(|it| it.linked(Link::Own) == Some(new.id));
                let phase = &mut ticket.phases[at];
                match is_owned && phase.tasks.is_empty() && phase.detail.is_empty() {
                    true => (phase.status, phase.commit) = (PhaseStatus::Dropped, None),
                    false => link_phase(phase, new, Link::Own),
                }
            }
        }
    }
    Ok(())
}

/// Those of `gone` whose changes `new` makes.
fn parts_of(repo: &Repo, new: &Commit, gone: &[&Commit]) -> Result<Vec<CommitId>> {
    let (paths, mut tree) = (repo.paths_of(new)?, repo.tree_before(new)?);
    let (mut applied, mut contained) = (Vec::new(), Vec::new());
    for old in gone {
        if !repo.paths_of(old)?.iter().any(|path| paths.contains(path)) {
            continue;
        }
        // Changes to lines next to each other can only be told by applying them in order.
        if let Some(next) = repo.merge(repo.tree_before(old)?, tree, old.tree)?.clean() {
            tree = next;
            applied.push(old.id);
        }
        if tree == new.tree {
            return Ok(applied);
        }
    }
    for old in gone {
        contained.extend(makes_change_of(repo, new, old)?.then_some(old.id));
    }
    Ok(contained)
}

/// Whether `new` has the change of `old`, and its parent has not.
pub(crate) fn makes_change_of(repo: &Repo, new: &Commit, old: &Commit) -> Result<bool> {
    let has_change = |tree| {
        Ok::<_, Error>(repo.merge(repo.tree_before(old)?, tree, old.tree)?.clean() == Some(tree))
    };
    Ok(has_change(new.tree)? && !has_change(repo.tree_before(new)?)?)
}
