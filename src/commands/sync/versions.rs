//! Merges two versions of a branch's list of commits, given the version that both came from.
//!
//! Whatever either side added or changed is kept, and no timestamp decides anything.

use crate::engine::survey::{Stack, is_same_change};
use crate::error::Result;
use crate::git::{Commit, PatchId, Repo};
use crate::model::Span;

pub(super) struct Entry {
    pub commit: Commit,
    /// Its patch without context lines, which a rebase may change.
    edits: Option<PatchId>,
}

/// A branch's own commits, oldest first.
pub(super) fn version(
    repo: &Repo,
    stack: &Stack,
    index: usize,
    span: Option<Span>,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    if let Some(span) = span
        && repo.has_commit(span.tip)?
    {
        for commit in stack.commits_in(repo, index, span)? {
            entries.push(Entry { edits: repo.patch_id_without_context(&commit)?, commit });
        }
    }
    Ok(entries)
}

/// One commit, as each version has it.
#[derive(Clone, Copy, Default)]
pub(super) struct Row<'a> {
    pub common: Option<&'a Entry>,
    pub ours: Option<&'a Entry>,
    pub theirs: Option<&'a Entry>,
}

/// What to do about one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The two are the same but for their parents.
    Either,
    Ours,
    Theirs,
    /// Our change, under their new message.
    OursReworded,
    /// Ours, with their amendment merged into it.
    Both,
    Neither,
    /// Ours, although they dropped it: it may be from a stale clone, and it is our work.
    OursThoughDropped,
    /// Ours, because theirs is a version that we had and replaced.
    OursOverStale,
    /// They dropped a commit that is not our work.
    DroppedByThem,
}

/// Aligns the versions. Each commit is in exactly one row, so a patch made twice counts twice.
pub(super) fn align<'a>(
    common: &'a [Entry],
    ours: &'a [Entry],
    theirs: &'a [Entry],
) -> Vec<Row<'a>> {
    let mut rows: Vec<Row> =
        common.iter().map(|entry| Row { common: Some(entry), ..Row::default() }).collect();
    place(&mut rows, ours, |row| &mut row.ours);
    place(&mut rows, theirs, |row| &mut row.theirs);
    rows
}

fn place<'a>(
    rows: &mut Vec<Row<'a>>,
    side: &'a [Entry],
    slot: for<'r> fn(&'r mut Row<'a>) -> &'r mut Option<&'a Entry>,
) {
    let tests: [fn(&Entry, &Entry) -> bool; 3] = [
        |a, b| a.commit.id == b.commit.id,
        |a, b| is_same_change(&a.commit, &b.commit),
        |a, b| a.edits.is_some() && a.edits == b.edits && a.commit.author == b.commit.author,
    ];
    let mut left: Vec<&Entry> = side.iter().collect();
    for matches in tests {
        left.retain(|entry| {
            for row in rows.iter_mut() {
                if slot(row).is_none()
                    && [row.common, row.ours]
                        .into_iter()
                        .flatten()
                        .any(|other| matches(other, entry))
                {
                    *slot(row) = Some(entry);
                    return false;
                }
            }
            true
        });
    }
    for entry in left {
        let mut row = Row::default();
        *slot(&mut row) = Some(entry);
        rows.push(row);
    }
}

fn same_edits(a: &Entry, b: &Entry) -> bool {
    a.edits == b.edits
}

fn same_message(a: &Entry, b: &Entry) -> bool {
    a.commit.message == b.commit.message
}

impl Row<'_> {
    /// `was_ours` says whether our branch once held a commit, and `is_mine` whether we wrote it.
    pub fn verdict(
        &self,
        was_ours: impl Fn(&Commit) -> Result<bool>,
        is_mine: impl Fn(&Commit) -> bool,
    ) -> Result<Verdict> {
        Ok(match (self.common, self.ours, self.theirs) {
            (_, None, None) => Verdict::Neither,
            (None, Some(_), None) => Verdict::Ours,
            (None, None, Some(_)) => Verdict::Theirs,
            (Some(common), None, Some(theirs)) if same_edits(common, theirs) => Verdict::Neither,
            (Some(_), None, Some(_)) => Verdict::Theirs,
            (Some(common), Some(ours), None)
                if same_edits(common, ours) && !is_mine(&ours.commit) =>
            {
                Verdict::DroppedByThem
            }
            (Some(_), Some(_), None) => Verdict::OursThoughDropped,
            (common, Some(ours), Some(theirs)) => {
                let kept = |side, same: fn(&Entry, &Entry) -> bool| {
                    common.is_some_and(|common| same(common, side))
                };
                if same_edits(ours, theirs) && same_message(ours, theirs) {
                    Verdict::Either
                } else if kept(theirs, same_edits) && kept(theirs, same_message) {
                    Verdict::Ours
                } else if was_ours(&theirs.commit)? {
                    common.map_or(Verdict::Ours, |_| Verdict::OursOverStale)
                } else if same_edits(ours, theirs) || kept(theirs, same_edits) {
                    if kept(ours, same_message) { Verdict::OursReworded } else { Verdict::Ours }
                } else if kept(ours, same_edits) {
                    Verdict::Theirs
                } else {
                    Verdict::Both
                }
            }
        })
    }
}
