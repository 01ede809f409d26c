//! Makes one list of commits for a ticket out of ours and the remote's.

use super::versions::{Entry, Row, Verdict, align, version};
use crate::engine::Workspace;
use crate::engine::edit::Edit;
use crate::engine::script::{Pick, Purpose};
use crate::engine::survey::{is_same_change, link_phase, own_commits};
use crate::error::Result;
use crate::git::{Commit, Repo};
use crate::model::{CommitId, Link, Span, TrackedBranch};

/// How many of the remote branch's earlier states are searched for a commit's older versions.
const EARLIER_STATES: usize = 10;

/// A row and what to do about it.
struct Decided<'a> {
    row: Row<'a>,
    verdict: Verdict,
    /// For [`Verdict::Both`], the version that they began from.
    fork: Option<Commit>,
}

/// The commits that the ticket should have; `None` if the remote's `span` is an unrelated branch.
pub(super) fn combine(
    edit: &mut Edit,
    index: usize,
    remote: &str,
    span: Span,
) -> Result<Option<Vec<Pick>>> {
    let (ws, repo) = (edit.ws, &edit.ws.repo);
    let tracked = edit.stack.plan.require_live(index)?.clone();
    let known = edit.stack.plan.tickets[index].pushed;
    let version = |span| version(repo, &edit.stack, index, span);
    let [common, ours, theirs] =
        [version(known)?, version(Some(tracked.span()))?, version(Some(span))?];
    let rows = align(&common, &ours, &theirs);
    let is_related = rows.iter().any(|row| row.ours.is_some() && row.theirs.is_some());
    if known.is_none() && !is_related && !repo.is_ancestor(tracked.tip, span.tip)? {
        return Ok(None);
    }
    let mut earlier = Vec::new();
    let branch = edit.stack.plan.require_remote_branch(index)?;
    for tip in repo.former_remote_tips(remote, branch)?.into_iter().take(EARLIER_STATES) {
        if repo.has_commit(tip)? {
            earlier.extend(repo.commits(&edit.stack.trunk.tips(), tip)?);
        }
    }
    let decided = rows
        .into_iter()
        .map(|row| decide(ws, &tracked, row, &earlier))
        .collect::<Result<Vec<_>>>()?;
    let row_of = |entry: &Entry, side: for<'a> fn(&Row<'a>) -> Option<&'a Entry>| {
        let id = entry.commit.id;
        decided.iter().find(|item| side(&item.row).is_some_and(|other| other.commit.id == id))
    };
    let our_rows =
        ours.iter().filter_map(|entry| Some((&entry.commit, row_of(entry, |row| row.ours)?)));
    let is_new = |entry: &&Entry| {
        row_of(entry, |row| row.theirs)
            .is_some_and(|item| item.row.ours.is_none() && item.verdict == Verdict::Theirs)
    };
    let mut added = Vec::new();
    for Entry { commit, .. } in theirs.iter().filter(is_new) {
        added.push(pick_added(edit, index, commit)?);
    }

    // If we have only added commits, keep theirs unchanged: the next push is then a fast-forward.
    let on_known = known.map_or_else(
        || repo.is_ancestor(tracked.base, span.tip),
        |known| repo.is_ancestor(known.tip, tracked.tip),
    )?;
    let keeps_theirs = |item: &Decided| {
        item.row.theirs.is_none()
            || matches!(item.verdict, Verdict::Either | Verdict::Theirs | Verdict::OursReworded)
    };
    if on_known
        && decided.iter().all(keeps_theirs)
        && added.iter().all(|pick| pick.as_ref().is_some_and(Pick::is_unchanged))
    {
        let before = edit.stack.plan.tickets[index].phases.clone();
        edit.stack.reload_ticket(repo, index, Some(span.tip), true)?;
        edit.plan().tickets[index].tracked.iter_mut().for_each(|tracked| tracked.base = span.base);
        let extra = our_rows.filter(|(_, item)| {
            item.row.theirs.is_none() && item.verdict != Verdict::DroppedByThem
        });
        let extra: Vec<&Commit> = extra.map(|(commit, _)| commit).collect();
        // These are picked on top, so none of theirs is a rewrite of them, however alike.
        for (phase, was) in edit.plan().tickets[index].phases.iter_mut().zip(before) {
            if let Some(commit) = extra.iter().find(|it| was.linked(Link::Own) == Some(it.id)) {
                link_phase(phase, commit, Link::Missing);
            }
        }
        let all = theirs.iter().map(|entry| &entry.commit).chain(extra);
        return Ok(Some(all.map(Pick::of).collect()));
    }
    let they_merged = theirs.iter().any(|entry| entry.commit.is_merge());
    let mut picks = Vec::new();
    for (commit, Decided { row, verdict, fork }) in our_rows {
        match (verdict, row.theirs.map(|entry| &entry.commit)) {
            (Verdict::DroppedByThem, _) => relink(edit, index, commit, commit, Link::Missing),
            // Their merge has resolved conflicts of their version.
            (Verdict::Theirs | Verdict::Either, Some(theirs))
                if *verdict == Verdict::Theirs || they_merged =>
            {
                relink(edit, index, commit, theirs, Link::Own);
                picks.push(Pick::of(theirs));
            }
            (Verdict::OursReworded | Verdict::Both, Some(theirs)) => {
                let mut pick = Pick { purpose: Purpose::Amend, ..Pick::of(commit) };
                let we_reworded =
                    row.common.is_none_or(|common| common.commit.message != commit.message);
                pick.message = (!we_reworded).then(|| theirs.message.clone());
                if *verdict == Verdict::Both {
                    let patch = fork.as_ref().map(|fork| amendment(repo, fork, theirs));
                    pick.patches.push_back(patch.unwrap_or(Ok(theirs.id))?);
                }
                picks.push(pick);
            }
            _ => picks.push(Pick::of(commit)),
        }
    }
    Ok(Some(picks.into_iter().chain(added.into_iter().flatten()).collect()))
}

/// `earlier` are the commits that the remote's branch has had, the latest state's first.
fn decide<'a>(
    ws: &Workspace,
    tracked: &TrackedBranch,
    row: Row<'a>,
    earlier: &[Commit],
) -> Result<Decided<'a>> {
    let (repo, me) = (&ws.repo, ws.repo.author().ok());
    let was_ours = |commit: &Commit| repo.is_in_any(commit.id, &repo.former_tips(&tracked.branch)?);
    let mut verdict =
        row.verdict(was_ours, |commit| me.is_some_and(|me| me.is_same_person(&commit.author)))?;
    let mut fork = row.common.map(|common| common.commit.clone());
    let Some(Entry { commit: ours, .. }) = row.ours else {
        return Ok(Decided { row, verdict, fork });
    };
    let (id, remote) = (ours.id.short(), format!("the remote's {}", tracked.branch));
    let commit = format!("{id} \"{}\"", ours.subject());
    let is_ours = |commit: &Commit| was_ours(commit).unwrap_or(false);
    match (verdict, row.common, row.theirs) {
        // We only pulled it, with plain git.
        (Verdict::Both, None, _) if earlier.iter().any(|other| other.id == ours.id) => {
            verdict = Verdict::Theirs
        }
        (Verdict::Both, None, Some(theirs)) => {
            let mut versions = earlier.iter().filter(|other| is_same_change(other, ours));
            fork = versions.find(|other| is_ours(other) && other.id != theirs.commit.id).cloned();
        }
        (Verdict::Theirs | Verdict::Both, Some(common), Some(theirs)) => {
            let stale = stale_origin(repo, &common.commit, &theirs.commit, earlier)?;
            if let Some(stale) = stale.filter(is_ours) {
                ws.warn(format!("{remote} lacks the last amendment of {commit}; both are kept"));
                (verdict, fork) = (Verdict::Both, Some(stale));
            }
        }
        (Verdict::OursThoughDropped, ..) => {
            let advice = "its change is kept, so drop it if that was meant";
            ws.warn(format!("{remote} no longer has your {commit}; {advice}"));
        }
        (Verdict::OursOverStale, ..) => {
            ws.warn(format!("{remote} went back to an older version of {commit}; yours is kept"))
        }
        (Verdict::DroppedByThem, ..) => {
            let advice = format!("`git cherry-pick {id}` brings it back");
            ws.warn(format!("{remote} no longer has {commit}, so it is dropped here; {advice}"));
        }
        _ => {}
    }
    if let (Some(common), Some(theirs)) = (row.common, row.theirs)
        && ![&ours.message, &common.commit.message].contains(&&theirs.commit.message)
        && ours.message != common.commit.message
    {
        ws.warn(format!("you both reworded {commit}; theirs was \"{}\"", theirs.commit.subject()));
    }
    Ok(Decided { row, verdict, fork })
}

/// The pick for a commit that only they have.
///
/// It may be a copy of a lower ticket's commit, from a rebase of this branch alone. Then only
/// what they changed in it is theirs, if anything.
fn pick_added(edit: &Edit, index: usize, commit: &Commit) -> Result<Option<Pick>> {
    let repo = &edit.ws.repo;
    for below in edit.before.downstack(index).into_iter().filter(|&below| below != index) {
        let Some(pushed) = edit.before.tickets[below].pushed else { continue };
        let originals =
            if repo.has_commit(pushed.tip)? { own_commits(repo, pushed)? } else { Vec::new() };
        let Some(original) = originals.iter().find(|original| is_same_change(original, commit))
        else {
            continue;
        };
        if repo.patch_id_without_context(original)? == repo.patch_id_without_context(commit)? {
            return Ok(None);
        }
        let (subject, from, to) =
            (commit.subject(), edit.before.label(below), edit.before.label(index));
        let problem = format!("\"{subject}\" of {from} was changed on the branch of {to}");
        edit.ws.warn(format!("{problem}; the difference is a commit of its own there"));
        let patches = [amendment(repo, original, commit)?].into();
        return Ok(Some(Pick { patches, ..Pick::of(commit) }));
    }
    Ok(Some(Pick::of(commit)))
}

/// A commit whose change is what turned `old` into `new`, whatever their parents are.
///
/// If that cannot be worked out, it is `new` itself, which conflicts rather than loses anything.
fn amendment(repo: &Repo, old: &Commit, new: &Commit) -> Result<CommitId> {
    let rebased = repo.merge(repo.tree_before(old)?, repo.tree_before(new)?, old.tree)?;
    let Some(before) = rebased.clean() else { return Ok(new.id) };
    repo.scratch_patch(before, new.tree, "the remote's amendment")
}

/// The version before `common`, if `theirs` lacks the amendment that led from that to `common`:
/// they pushed from a clone that had not seen it.
fn stale_origin(
    repo: &Repo,
    common: &Commit,
    theirs: &Commit,
    earlier: &[Commit],
) -> Result<Option<Commit>> {
    let recent = [repo.patch_id_without_context(common)?, repo.patch_id_without_context(theirs)?];
    for older in earlier.iter().filter(|older| is_same_change(older, common)) {
        if !recent.contains(&repo.patch_id_without_context(older)?) {
            let change = repo.commit(amendment(repo, older, common)?)?;
            let has_it = repo.merge(repo.tree_before(&change)?, theirs.tree, change.tree)?.clean()
                == Some(theirs.tree);
            return Ok((!has_it).then(|| older.clone()));
        }
    }
    Ok(None)
}

/// Links the phases of the commit `old` to `new`.
fn relink(edit: &mut Edit, index: usize, old: &Commit, new: &Commit, link: Link) {
    let phases = edit.stack.plan.tickets[index].phases.iter_mut();
    phases
        .filter(|phase| phase.linked(Link::Own) == Some(old.id))
        .for_each(|phase| link_phase(phase, new, link));
}
