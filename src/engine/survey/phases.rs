//! Finds each phase's commit again after plain git has moved its branch.

use crate::error::Result;
use crate::git::{Commit, Repo, message};
use crate::model::{Link, Phase, PhaseCommit, PhaseStatus, Span, Ticket};

/// Records `commit` as the phase's.
pub(crate) fn link_phase(phase: &mut Phase, commit: &Commit, link: Link) {
    phase.commit = Some(PhaseCommit {
        id: commit.id,
        link,
        author_time: commit.author.time(),
        subject: commit.subject(),
    });
}

/// Whether two commits are versions of the same change.
pub(crate) fn is_same_change(a: &Commit, b: &Commit) -> bool {
    message::phases(&a.message).any(|id| message::phases(&b.message).any(|other| other == id))
        || (a.author == b.author && a.subject() == b.subject())
}

/// A way to recognise a rewritten commit that has no trailer, given the old commit if it exists.
type Matcher<'a> = &'a dyn Fn(&PhaseCommit, Option<&Commit>, &Commit) -> Result<bool>;

/// Links the ticket's phases to `commits`, which are the span `now`. The branch was at `was`.
pub(super) fn rematch(
    repo: &Repo,
    ticket: &mut Ticket,
    was: Span,
    now: Span,
    commits: &[Commit],
) -> Result<()> {
    let mut free: Vec<&Commit> = commits.iter().collect();
    let mut lost: Vec<&mut Phase> = Vec::new();
    for phase in ticket.phases.iter_mut().filter(|phase| phase.status == PhaseStatus::Active) {
        let recorded = phase
            .commit
            .as_ref()
            .filter(|commit| commit.link != Link::Folded)
            .map(|commit| commit.id);
        let same = commits.iter().find(|commit| Some(commit.id) == recorded);
        match same.or_else(|| commits.iter().find(|commit| names(commit, phase))) {
            Some(commit) => {
                link_phase(phase, commit, Link::Own);
                free.retain(|other| other.id != commit.id);
            }
            None if phase.commit.is_some() => lost.push(phase),
            None => {}
        }
    }
    if lost.is_empty() {
        return Ok(());
    }

    let same_patch: Matcher = &|_, old, new| {
        let patch = old.map(|old| repo.patch_id(old)).transpose()?.flatten();
        Ok(patch.is_some() && patch == repo.patch_id(new)?)
    };
    let same_time_and_subject: Matcher = &|known, _, new| {
        Ok(known.author_time == new.author.time() && known.subject == new.subject())
    };
    // `git commit --amend -m` changes the patch and the subject, and drops the trailer.
    let amended_outright: Matcher = &|known, old, new| {
        let Some(old) =
            old.filter(|_| known.link == Link::Own && known.author_time == new.author.time())
        else {
            return Ok(false);
        };
        let paths = repo.paths_of(old)?;
        Ok(old.author.is_same_person(&new.author)
            && !repo.is_ancestor(new.id, was.tip)?
            && repo.paths_of(new)?.iter().any(|path| paths.contains(path)))
    };
    for alike in [same_patch, same_time_and_subject, amended_outright] {
        for phase in std::mem::take(&mut lost) {
            match find(repo, phase, &free, alike)? {
                Some(at) => link_phase(phase, free.remove(at), Link::Own),
                None => lost.push(phase),
            }
        }
    }

    if lost.is_empty() {
        return Ok(());
    }
    // The other phases' commits are gone, or are ancestors of the new base, as after a merge.
    let in_base = repo.commits(&[was.base], now.base)?;
    for phase in lost {
        let carrier = in_base.iter().find(|commit| names(commit, phase)).map(|commit| commit.id);
        let Some(known) = &mut phase.commit else { continue };
        (known.id, known.link) = match carrier {
            Some(id) => (id, Link::Folded),
            None if repo.is_ancestor(known.id, now.tip)? => (known.id, Link::Folded),
            None if known.link == Link::Folded => (now.tip, Link::Folded),
            None => (known.id, Link::Missing),
        };
    }
    Ok(())
}

fn names(commit: &Commit, phase: &Phase) -> bool {
    message::phases(&commit.message).any(|id| id == phase.id)
}

fn find(repo: &Repo, phase: &Phase, free: &[&Commit], alike: Matcher) -> Result<Option<usize>> {
    let Some(known) = phase.commit.as_ref().filter(|known| known.link != Link::Folded) else {
        return Ok(None);
    };
    let old = repo.has_commit(known.id)?.then(|| repo.commit(known.id)).transpose()?;
    for (at, commit) in free.iter().enumerate() {
        if alike(known, old.as_ref(), commit)? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}
