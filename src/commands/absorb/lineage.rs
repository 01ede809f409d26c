//! Follows each line of a file through a series of commits, so that all of them can be edited.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Commit, Hunk, Repo, hunks, split_lines};
use crate::model::CommitId;

/// Identifies a line from commit to commit, until one changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Line {
    /// The index of the commit that wrote it; `None` if it was there before them all.
    owner: Option<usize>,
    /// Its number in that version.
    number: usize,
}

#[derive(Clone)]
struct Version {
    /// What the file is called there.
    path: PathBuf,
    text: Vec<u8>,
    lines: Vec<Line>,
}

/// The file as each commit has it.
pub(super) struct Lineage(Vec<Version>);

/// A hunk, and the commit that it belongs to.
pub(super) struct Placed {
    pub owner: usize,
    /// The lines it replaces in each version from `owner` on.
    ranges: Vec<Range<usize>>,
    text: Vec<u8>,
}

impl Lineage {
    pub fn trace(
        repo: &Repo,
        history: &[Commit],
        path: &Path,
        renames: &mut Renames,
    ) -> Result<Self> {
        let read = |tree, path: &Path| repo.text_file(tree, path).map(Option::unwrap_or_default);
        let Some(first) = history.first() else {
            return Ok(Self(Vec::new()));
        };
        let mut paths = vec![path.to_owned()];
        for commit in history.iter().rev() {
            paths.push(renames.path_before(repo, commit, &paths[paths.len() - 1])?);
        }
        let path = paths.pop().unwrap_or_default();
        let text = read(repo.tree_before(first)?, &path)?;
        let lines =
            (0..split_lines(&text).len()).map(|number| Line { owner: None, number }).collect();
        let mut current = Version { path, text, lines };
        let mut versions = Vec::new();
        for (at, commit) in history.iter().enumerate() {
            current.path = paths.pop().unwrap_or_default();
            let text = read(commit.tree, &current.path)?;
            if text != current.text {
                for Hunk { old, new } in hunks(&current.text, &text)?.into_iter().rev() {
                    current.lines.splice(old, new.map(|number| Line { owner: Some(at), number }));
                }
                current.text = text;
            }
            versions.push(current.clone());
        }
        Ok(Self(versions))
    }

    /// The hunks from the last version to `wanted` that belong to one commit, if `accepts` it.
    pub fn place(&self, wanted: &[u8], accepts: impl Fn(usize) -> bool) -> Result<Vec<Placed>> {
        let Some(last) = self.0.last() else {
            return Ok(Vec::new());
        };
        let wanted_lines = split_lines(wanted);
        let placed = hunks(&last.text, wanted)?.into_iter().filter_map(|Hunk { old, new }| {
            // New lines belong with the lines on either side of them.
            let around = if old.is_empty() {
                old.start.saturating_sub(1)..last.lines.len().min(old.end + 1)
            } else {
                old.clone()
            };
            let mut owned = around.filter_map(|at| Some((at, last.lines[at].owner?)));
            let (anchor, owner) = owned.next()?;
            if owned.any(|(_, other)| other != owner) || !accepts(owner) {
                return None;
            }
            let text = wanted_lines[new].concat();
            let ranges = self.0[owner..].iter().map(|version| {
                let found = version.lines.iter().position(|line| *line == last.lines[anchor])?;
                let start = (found + old.start).checked_sub(anchor)?;
                let range = start..start + old.len();
                // Text with no final newline can only end a file.
                let fits =
                    text.is_empty() || text.ends_with(b"\n") || range.end == version.lines.len();
                (fits && *version.lines.get(range.clone())? == last.lines[old.clone()])
                    .then_some(range)
            });
            Some(Placed { owner, ranges: ranges.collect::<Option<_>>()?, text })
        });
        Ok(placed.collect())
    }

    /// The path and the new content of each version that `edits` change, by commit index.
    pub fn edited(&self, edits: &[&Placed]) -> impl Iterator<Item = (usize, &Path, Vec<u8>)> {
        let first = edits.iter().map(|edit| edit.owner).min().unwrap_or(self.0.len());
        self.0.iter().enumerate().skip(first).map(|(at, version)| {
            let mut lines = split_lines(&version.text);
            // Lines keep their order in every version, so going backwards keeps the ranges valid.
            for edit in edits.iter().rev().filter(|edit| edit.owner <= at) {
                lines.splice(edit.ranges[at - edit.owner].clone(), [&edit.text[..]]);
            }
            (at, &*version.path, lines.concat())
        })
    }
}

/// For each commit that has been asked about, the old paths of its renamed files by their new ones.
#[derive(Default)]
pub(super) struct Renames(HashMap<CommitId, HashMap<PathBuf, PathBuf>>);

impl Renames {
    /// What the file at `path` was called before `commit`.
    fn path_before(&mut self, repo: &Repo, commit: &Commit, path: &Path) -> Result<PathBuf> {
        let before = repo.tree_before(commit)?;
        if !repo.tree_has(commit.tree, path)? || repo.tree_has(before, path)? {
            return Ok(path.into());
        }
        let renamed = match self.0.entry(commit.id) {
            Entry::Occupied(known) => known.into_mut(),
            // Looking for renames takes a process, and only a deleted file can have been renamed.
            Entry::Vacant(entry)
                if repo.changes(commit.tree, before)?.iter().any(|it| it.is_addition()) =>
            {
                entry.insert(
                    repo.renames(before, commit.tree)?
                        .into_iter()
                        .map(|(old, new)| (new, old))
                        .collect(),
                )
            }
            Entry::Vacant(entry) => entry.insert(HashMap::new()),
        };
        Ok(renamed.get(path).map_or(path, |old| old).into())
    }
}
