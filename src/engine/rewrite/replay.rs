//! Runs a script in memory, until it ends or a patch conflicts.

use std::collections::VecDeque;
use std::path::PathBuf;

use super::resolutions::reuse;
use crate::engine::Workspace;
use crate::engine::linear::merge_base_tree;
use crate::engine::report::TicketSummary;
use crate::engine::script::{Cursor, JobKind, Parent, Pick, Purpose, Script};
use crate::engine::survey::link_phase;
use crate::error::Result;
use crate::git::{Commit, NewCommit, RefMove, Repo, TreeId, TreeMerge, list_paths};
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::list;
use crate::model::{CommitId, Link, Phase, PhaseAt, Plan, TrackedBranch};

/// The patch that a script stopped at.
pub(super) struct PatchConflict {
    pub patch: CommitId,
    /// The merge, with markers.
    pub tree: TreeId,
    pub paths: Vec<PathBuf>,
}

impl PatchConflict {
    /// The rest of a sentence that begins with the ticket's name.
    pub fn in_words(&self) -> String {
        format!(
            "conflicts with its parent in {}",
            list(self.paths.iter().map(|path| path.display()))
        )
    }
}

/// What became of one pick.
enum Picked {
    As(CommitId),
    /// Its change is there already, as of this commit.
    Redundant(CommitId),
    /// A person resolved its conflicts so that nothing is left of it.
    Discarded,
    Conflict(PatchConflict),
}

/// Replays each ticket's own commits, `base..tip`, onto its parent's tip.
///
/// ```text
///   a---b'          parent, amended
///    \
///     b---c---d     ticket: only `c` and `d` move
/// ```
pub(super) fn replay(ws: &Workspace, script: &mut Script) -> Result<Option<PatchConflict>> {
    while let Some(mut job) = script.jobs.pop_front() {
        let new = match &mut job.kind {
            JobKind::Replay { onto, picks } => {
                let ticket = script.plan.require_ticket(job.ticket)?;
                if let Some(conflict) = replay_picks(ws, script, ticket, *onto, picks)? {
                    script.jobs.push_front(job);
                    return Ok(Some(conflict));
                }
                Some(script.plan.require_live(ticket)?.tip)
            }
            JobKind::Delete => {
                script.report.deleted.push(job.branch.clone());
                None
            }
        };
        if new != job.old_tip {
            script.refs.push(RefMove { branch: job.branch, old: job.old_tip, new });
        }
    }
    Ok(None)
}

/// Applies `picks`, and writes the ticket's new base and tip into the script's plan.
fn replay_picks(
    ws: &Workspace,
    script: &mut Script,
    ticket: usize,
    onto: Parent,
    picks: &mut VecDeque<Pick>,
) -> Result<Option<PatchConflict>> {
    let tracked = script.plan.require_live(ticket)?.clone();
    let base = tip_of(&script.plan, onto)?;
    let mut cursor = match script.cursor.take() {
        Some(cursor) => cursor,
        None => Cursor { base, head: base, tree: ws.repo.tree_of(base)? },
    };
    while let Some(mut pick) = picks.pop_front() {
        let commit = ws.repo.commit(pick.commit)?;
        if let Purpose::MergeParent(parent) = pick.purpose {
            let (repo, target) = (&ws.repo, tip_of(&script.plan, parent)?);
            let since = merge_base_tree(repo, cursor.base, cursor.head, target)?;
            let patch = repo.scratch_patch(since, repo.tree_of(target)?, &commit.subject())?;
            (pick.patches, pick.other_parents) = ([patch].into(), vec![target]);
            pick.purpose = Purpose::MergeBase(target);
        }
        let is_in_place = pick.is_unchanged()
            && (commit.parent() == Some(cursor.head)
                || ([cursor.base, cursor.head] == [tracked.base; 2]
                    && keeps_merge(&ws.repo, picks, &tracked, &commit)?));
        let picked = if is_in_place {
            (cursor.head, cursor.tree) = (commit.id, commit.tree);
            Picked::As(commit.id)
        } else {
            apply_pick(ws, tracked.base, &mut cursor, &mut pick, &commit)?
        };
        if let Picked::Conflict(conflict) = picked {
            picks.push_front(pick);
            script.cursor = Some(cursor);
            return Ok(Some(conflict));
        }
        if let Purpose::MergeBase(base) = pick.purpose {
            cursor.base = base;
        }
        record_pick(ws, script, &pick, &commit, &picked);
        let phases = script.plan.tickets[ticket].phases.iter_mut();
        for phase in phases.filter(|phase| pick.phases.contains(&phase.id)) {
            relink_phase(&ws.repo, phase, &picked, cursor.head)?;
        }
    }
    let only_merged = |head: Commit| head.is_merge() && head.parent() == Some(tracked.tip);
    if cursor.head != tracked.tip
        && (cursor.base != tracked.base || only_merged(ws.repo.commit(cursor.head)?))
    {
        script.report.restacked.push(TicketSummary::of(&script.plan, ticket));
    }
    for phase in 0..script.plan.tickets[ticket].phases.len() {
        relink_folded_phase(ws, script, PhaseAt { ticket, phase }, cursor)?;
    }
    script.plan.tickets[ticket].tracked =
        Some(TrackedBranch { base: cursor.base, tip: cursor.head, ..tracked });
    Ok(None)
}

fn tip_of(plan: &Plan, parent: Parent) -> Result<CommitId> {
    match parent {
        Parent::Commit(id) => Ok(id),
        Parent::Ticket(id) => Ok(plan.require_live(plan.require_ticket(id)?)?.tip),
    }
}

fn apply_pick(
    ws: &Workspace,
    old_base: CommitId,
    cursor: &mut Cursor,
    pick: &mut Pick,
    commit: &Commit,
) -> Result<Picked> {
    let repo = &ws.repo;
    // Version 0.1.0 stored such a pick, for a merge with no changes of its own.
    if commit.is_merge() && pick.is_unchanged() {
        return Ok(Picked::Redundant(cursor.head));
    }
    if let Some(tree) = pick.tree {
        cursor.tree = tree;
        pick.patches.clear();
    }
    while let Some(&patch) = pick.patches.front() {
        let change = if patch == commit.id { commit } else { &repo.commit(patch)? };
        match repo.merge(repo.tree_before(change)?, cursor.tree, change.tree)? {
            TreeMerge::Clean(tree) => cursor.tree = tree,
            TreeMerge::Conflict { tree, paths } => {
                if pick.purpose == Purpose::Rebase
                    && let Some(twin) = same_patch_below(repo, change, old_base, cursor.base)?
                {
                    return Ok(Picked::Redundant(twin));
                }
                let conflict = PatchConflict { patch, tree, paths };
                if let Some(left) = resolve_as_before(ws, cursor, change, conflict)? {
                    pick.patches[0] = left.patch;
                    return Ok(Picked::Conflict(left));
                }
                if pick.purpose == Purpose::Rebase {
                    pick.purpose = Purpose::Resolved;
                }
            }
        }
        pick.patches.pop_front();
    }
    let mut other_parents = Vec::new();
    for &id in &pick.other_parents {
        other_parents.extend((!repo.is_ancestor(id, cursor.head)?).then_some(id));
    }
    if cursor.tree == repo.tree_of(cursor.head)? && other_parents.is_empty() {
        let was_empty = !commit.is_merge() && commit.tree == repo.tree_before(commit)?;
        match pick.purpose {
            new if new.is_new() => return Ok(Picked::Redundant(cursor.head)),
            Purpose::Rebase if !was_empty => {
                let twin = same_patch_below(repo, commit, old_base, cursor.base)?;
                return Ok(Picked::Redundant(twin.unwrap_or(cursor.head)));
            }
            Purpose::Resolved if !was_empty => return Ok(Picked::Discarded),
            _ => {}
        }
    }
    if commit.is_signed() && !repo.signs(Some(commit))? {
        ws.warn("someone else's signed commit was rewritten, and is no longer signed: you have no signing key set");
    }
    cursor.head = match ws.dry_run {
        // Signing may ask for a passphrase or a touch.
        true => {
            let parents = [vec![cursor.head], other_parents].concat();
            repo.scratch_commit(cursor.tree, &parents, &commit.subject())?
        }
        false => repo.write_commit(&NewCommit {
            tree: cursor.tree,
            parent: cursor.head,
            other_parents: &other_parents,
            replaces: (!pick.purpose.is_new()).then_some(commit),
            message: pick.message.as_deref(),
        })?,
    };
    Ok(Picked::As(cursor.head))
}

/// Applies to the cursor the resolutions that were given before, and returns what still conflicts.
fn resolve_as_before(
    ws: &Workspace,
    cursor: &mut Cursor,
    change: &Commit,
    conflict: PatchConflict,
) -> Result<Option<PatchConflict>> {
    let repo = &ws.repo;
    let (resolved, reused) = reuse(repo, conflict.tree, &conflict.paths)?;
    if reused.is_empty() {
        return Ok(Some(conflict));
    }
    let mut left = None;
    if reused == conflict.paths {
        cursor.tree = resolved;
    } else {
        let (before, ours) =
            (repo.tree_before(change)?, repo.with_files_of(cursor.tree, resolved, &reused)?);
        let rest = repo.with_files_of(change.tree, before, &reused)?;
        match repo.merge(before, ours, rest)? {
            // After a rename, a conflict's path may not be the one that the patch changed.
            TreeMerge::Conflict { tree, paths } if paths.iter().all(|it| !reused.contains(it)) => {
                let patch = repo.scratch_patch(before, rest, &change.subject())?;
                (cursor.tree, left) = (ours, Some(PatchConflict { patch, tree, paths }));
            }
            _ => return Ok(Some(conflict)),
        }
    }
    let (files, forget) = (list_paths(&reused), Command::Restack.flag(Flag::ForgetResolutions));
    ws.warn(hint!(
        "resolved {files} as you did before; to be asked again, run {} and {}, then this command",
        Command::Undo,
        forget
    ));
    Ok(left)
}

/// After `git merge PARENT` the ticket's first commits are older than its base. While the
/// base stays, they stay too, as long as nothing up to that merge is to be changed.
fn keeps_merge(
    repo: &Repo,
    later: &VecDeque<Pick>,
    tracked: &TrackedBranch,
    commit: &Commit,
) -> Result<bool> {
    if repo.is_ancestor(tracked.base, commit.id)? {
        return Ok(commit.is_merge());
    }
    let last = later.iter().take_while(|pick| pick.is_unchanged()).map(|pick| pick.commit);
    let mut newest_first = Vec::from_iter(last);
    newest_first.reverse();
    repo.is_in_any(tracked.base, &newest_first)
}

/// A commit that the new base has gained with the same patch as `commit`.
fn same_patch_below(
    repo: &Repo,
    commit: &Commit,
    old_base: CommitId,
    new_base: CommitId,
) -> Result<Option<CommitId>> {
    let Some(patch) = repo.patch_id(commit)? else {
        return Ok(None);
    };
    let paths = repo.paths_of(commit)?;
    for other in repo.commits(&[old_base], new_base)? {
        if !other.is_merge()
            && repo.paths_of(&other)? == paths
            && repo.patch_id(&other)? == Some(patch)
        {
            return Ok(Some(other.id));
        }
    }
    Ok(None)
}

/// Records the pick for git's `post-rewrite` hook, and warns if its commit was left out.
fn record_pick(ws: &Workspace, script: &mut Script, pick: &Pick, old: &Commit, picked: &Picked) {
    if pick.purpose.is_new() {
        let new = if let Picked::As(new) = *picked { Some(new) } else { None };
        let reported = script.report.amended.iter_mut().filter(|it| it.commit == Some(old.id));
        return reported.for_each(|it| it.commit = new.filter(|_| !ws.dry_run));
    }
    script.amended.extend((pick.purpose == Purpose::Amend).then_some(old.id));
    let why = match *picked {
        Picked::As(new) => return script.replaced.extend((new != old.id).then_some((old.id, new))),
        Picked::Redundant(_) if old.is_merge() => {
            return ws.warn(
                "left out merges that only merged in a new base; what they resolved is kept",
            );
        }
        Picked::Redundant(_) => hint!("an earlier commit already makes the same change"),
        Picked::Discarded | Picked::Conflict(_) => {
            hint!("it is empty after your resolution ({} brings it back)", Command::Undo)
        }
    };
    ws.warn(hint!("left out {} \"{}\": {}", old.id.short(), old.subject(), why));
}

/// Links a phase to the commit that now has its change. `head` is the newest commit so far.
fn relink_phase(repo: &Repo, phase: &mut Phase, picked: &Picked, head: CommitId) -> Result<()> {
    let Some(known) = &mut phase.commit else { return Ok(()) };
    match *picked {
        Picked::As(new) if known.link == Link::Folded => known.id = new,
        Picked::As(new) => link_phase(phase, &repo.commit(new)?, Link::Own),
        Picked::Redundant(holder) => (known.id, known.link) = (holder, Link::Folded),
        Picked::Discarded | Picked::Conflict(_) if known.link == Link::Folded => known.id = head,
        Picked::Discarded | Picked::Conflict(_) => phase.commit = None,
    }
    Ok(())
}

/// The commit that had a folded phase's change may have been rewritten or dropped.
fn relink_folded_phase(
    ws: &Workspace,
    script: &mut Script,
    at: PhaseAt,
    cursor: Cursor,
) -> Result<()> {
    let repo = &ws.repo;
    let Some(old) = script.plan.phase(at).linked(Link::Folded) else {
        return Ok(());
    };
    if repo.is_ancestor(old, cursor.head)? {
        return Ok(());
    }
    let holder = repo.has_commit(old)?.then(|| repo.commit(old)).transpose()?;
    let again = holder
        .map(|holder| repo.merge(repo.tree_before(&holder)?, cursor.tree, holder.tree))
        .transpose()?;
    let is_lost = again.and_then(|merged| merged.clean()).is_some_and(|tree| tree != cursor.tree);
    if is_lost {
        ws.warn(format!(
                "the change of {} was in {}, which is no longer in its history; `git cherry-pick {1}` brings it back",
                script.plan.phase_label(at),
                old.short()
            ));
    }
    let new =
        script.replaced.iter().find(|(was, _)| *was == old).map_or(cursor.base, |(_, new)| *new);
    if let Some(known) = &mut script.plan.phase_mut(at).commit {
        (known.id, known.link) = if is_lost { (old, Link::Missing) } else { (new, Link::Folded) };
    }
    Ok(())
}
