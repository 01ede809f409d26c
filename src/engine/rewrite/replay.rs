//! Runs a script in memory, until it ends or a patch conflicts.

use std::path::PathBuf;

use super::merges::{cannot_replay_merge, is_plain_update};
use crate::engine::Workspace;
use crate::engine::report::TicketSummary;
use crate::engine::script::{Cursor, Job, Pick, Purpose, Script};
use crate::engine::survey::link_phase;
use crate::engine::trunk::Trunk;
use crate::error::{Code, Error, Result};
use crate::git::{Commit, Draft, Merged, RefMove, Repo, TreeId};
use crate::model::text::list;
use crate::model::{CommitId, Cut, Link, PhaseAt};

/// The patch that a script stopped at.
pub(super) struct PatchConflict {
    pub patch: CommitId,
    /// The merge, with markers.
    pub tree: TreeId,
    pub paths: Vec<PathBuf>,
}

impl PatchConflict {
    /// To follow the ticket's name.
    pub fn in_words(&self) -> String {
        format!(
            "conflicts with what is beneath it, in {}",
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
        let cut = script.plan.require_live(job.ticket)?.clone();
        let mut cursor = match script.cursor.take() {
            Some(cursor) => cursor,
            None => begin_job(&ws.repo, script, &job)?,
        };
        while let Some(mut pick) = job.picks.pop_front() {
            let commit = ws.repo.commit(pick.commit)?;
            let picked = match apply_pick(ws, script, &job, &cut, &mut cursor, &mut pick, &commit)?
            {
                Picked::Conflict(stop) => {
                    job.picks.push_front(pick);
                    script.jobs.push_front(job);
                    script.cursor = Some(cursor);
                    return Ok(Some(stop));
                }
                picked => picked,
            };
            record_pick(ws, script, job.ticket, &commit, &picked, cursor.head)?;
            if pick.purpose == Purpose::Amend {
                script.amended.push(commit.id);
            }
        }
        end_job(ws, script, &job, cut, cursor)?;
    }
    Ok(None)
}

fn begin_job(repo: &Repo, script: &Script, job: &Job) -> Result<Cursor> {
    let plan = &script.plan;
    let parent = || {
        plan.parent(job.ticket).and_then(|parent| plan.tickets[parent].live()).map(|cut| cut.tip)
    };
    let base = job.onto.or_else(parent).ok_or_else(|| {
        Error::new(
            Code::NeedsDoctor,
            format!("{} has lost its parent", plan.label(job.ticket)),
            "run `stack abort`",
        )
    })?;
    Ok(Cursor { base, head: base, tree: repo.tree_of(base)? })
}

fn apply_pick(
    ws: &Workspace,
    script: &Script,
    job: &Job,
    cut: &Cut,
    cursor: &mut Cursor,
    pick: &mut Pick,
    commit: &Commit,
) -> Result<Picked> {
    let repo = &ws.repo;
    if pick.is_unchanged() {
        let is_in_place = commit.parent() == Some(cursor.head)
            || (cursor.base == cut.base
                && cursor.head == cursor.base
                && keeps_merge(&ws.repo, job, cut, commit)?);
        if is_in_place {
            (cursor.head, cursor.tree) = (commit.id, commit.tree);
            return Ok(Picked::As(commit.id));
        }
    }
    if commit.is_merge() {
        let mut below = Trunk::read(repo, script.plan.base_branch.as_ref())?.tips();
        below.extend([cut.base, cursor.base]);
        if pick.purpose == Purpose::Amend || !is_plain_update(&ws.repo, commit, &below)? {
            return Err(cannot_replay_merge(
                &script.plan.label(job.ticket),
                &cut.branch,
                cut.base,
                commit,
            ));
        }
        return Ok(Picked::Redundant(cursor.head));
    }
    while let Some(&patch) = pick.patches.front() {
        let change = if patch == commit.id { commit } else { &repo.commit(patch)? };
        match repo.merge(repo.tree_before(change)?, cursor.tree, change.tree)? {
            Merged::Clean(tree) => cursor.tree = tree,
            Merged::Conflict { tree, paths } => {
                return Ok(match same_patch_below(&ws.repo, change, cut.base, cursor.base)? {
                    Some(twin) if pick.purpose == Purpose::Rebase => Picked::Redundant(twin),
                    _ => Picked::Conflict(PatchConflict { patch, tree, paths }),
                });
            }
        }
        pick.patches.pop_front();
    }
    if cursor.tree == repo.tree_of(cursor.head)? && commit.tree != repo.tree_before(commit)? {
        match pick.purpose {
            Purpose::Rebase => {
                return Ok(Picked::Redundant(
                    same_patch_below(&ws.repo, commit, cut.base, cursor.base)?
                        .unwrap_or(cursor.head),
                ));
            }
            Purpose::Resolved => return Ok(Picked::Discarded),
            Purpose::Amend => {}
        }
    }
    let draft = Draft {
        tree: cursor.tree,
        parent: cursor.head,
        replaces: Some(commit),
        message: pick.message.as_deref(),
    };
    if commit.is_signed() && !repo.signs(Some(commit))? {
        ws.warn("someone else's signed commit was rewritten, and is no longer signed: you have no signing key set");
    }
    cursor.head = match ws.dry_run {
        // Signing may ask for a passphrase or a touch.
        true => repo.scratch_commit(draft.tree, &[draft.parent], &commit.subject())?,
        false => repo.write_commit(&draft)?,
    };
    Ok(Picked::As(cursor.head))
}

/// After `git merge PARENT` the ticket's first commits are older than its base. While the
/// base stays, they stay too, as long as nothing up to that merge is to be changed.
fn keeps_merge(repo: &Repo, job: &Job, cut: &Cut, commit: &Commit) -> Result<bool> {
    if repo.is_ancestor(cut.base, commit.id)? {
        return Ok(false);
    }
    for later in job.picks.iter().take_while(|pick| pick.is_unchanged()) {
        if repo.commit(later.commit)?.parents.iter().skip(1).any(|&parent| parent == cut.base) {
            return Ok(true);
        }
    }
    Ok(false)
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

/// Keeps the ticket's phases tied to what became of their commit.
fn record_pick(
    ws: &Workspace,
    script: &mut Script,
    ticket: usize,
    old: &Commit,
    picked: &Picked,
    head: CommitId,
) -> Result<()> {
    let left_out = |why: &str| format!("left out {} \"{}\": {why}", old.id.short(), old.subject());
    match *picked {
        Picked::As(new) if new == old.id => {}
        Picked::As(new) => script.replaced.push((old.id, new)),
        Picked::Redundant(_) if old.is_merge() => {
            ws.warn(left_out("it only merged in what the ticket now stands on"))
        }
        Picked::Redundant(_) => ws.warn(left_out("its change is beneath it already")),
        Picked::Discarded | Picked::Conflict(_) => {
            ws.warn(left_out("the resolution left nothing of it (`stack undo` brings it back)"))
        }
    }
    for phase in &mut script.plan.tickets[ticket].phases {
        let Some(known) = phase.commit.as_mut().filter(|known| known.id == old.id) else {
            continue;
        };
        match *picked {
            Picked::As(new) if known.link == Link::Folded => known.id = new,
            Picked::As(new) => link_phase(phase, &ws.repo.commit(new)?, Link::Own),
            Picked::Redundant(holder) => (known.id, known.link) = (holder, Link::Folded),
            Picked::Discarded | Picked::Conflict(_) if known.link == Link::Folded => {
                known.id = head
            }
            Picked::Discarded | Picked::Conflict(_) => phase.commit = None,
        }
    }
    Ok(())
}

fn end_job(ws: &Workspace, script: &mut Script, job: &Job, cut: Cut, cursor: Cursor) -> Result<()> {
    if cursor.head != job.was {
        script.refs.push(RefMove {
            branch: cut.branch.clone(),
            old: Some(job.was),
            new: Some(cursor.head),
        });
    }
    if cursor.base != cut.base {
        script.report.restacked.push(TicketSummary::of(&script.plan, job.ticket));
    }
    for phase in 0..script.plan.tickets[job.ticket].phases.len() {
        relink_folded_phase(ws, script, PhaseAt { ticket: job.ticket, phase }, cursor)?;
    }
    let ticket = &mut script.plan.tickets[job.ticket];
    ticket.cut = Some(Cut { base: cursor.base, tip: cursor.head, ..cut });
    Ok(())
}

/// The commit that held a folded phase's change may have been rewritten, or left behind.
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
                "the change of {} was in {}, which is no longer beneath it; `git cherry-pick {1}` brings it back",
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
