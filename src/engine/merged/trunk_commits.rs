//! The commits that trunk has gained since a stack's base, and which of them merged a ticket.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::file_history::FileHistory;
use crate::error::Result;
use crate::git::{Commit, Repo, TreeId, message};
use crate::model::{CommitId, PhaseId, Span};

pub(super) struct TrunkCommits {
    tip: CommitId,
    ids: HashSet<CommitId>,
    /// Trunk's first-parent history, oldest first.
    line: Vec<Commit>,
    /// For each file, the places in `line` of the commits that changed it.
    touched: HashMap<PathBuf, Vec<usize>>,
    files: RefCell<HashMap<PathBuf, Rc<FileCommits>>>,
    /// By the place of the commit, each file's old path and its new one.
    renames: RefCell<HashMap<usize, HashMap<PathBuf, PathBuf>>>,
    /// The commit whose message names each phase. A squash usually keeps the trailers.
    pub phases: HashMap<PhaseId, CommitId>,
}

/// The commits that changed one file, under its own name or one that trunk gave it.
struct FileCommits {
    places: Vec<usize>,
    /// `None` for a file that is not always there as text, or that a driver merges.
    history: Option<FileHistory>,
}

impl TrunkCommits {
    pub fn since(repo: &Repo, base: CommitId, tip: CommitId) -> Result<Self> {
        let all = repo.commits(&[base], tip)?;
        let ids = all.iter().map(|commit| commit.id).collect();
        let phases = all
            .iter()
            .flat_map(|commit| message::phases(&commit.message).map(|id| (id, commit.id)))
            .collect();
        let (line, mut touched) = (first_parents(all, tip), HashMap::<_, Vec<_>>::new());
        for (at, commit) in line.iter().enumerate() {
            repo.paths_of(commit)?
                .into_iter()
                .for_each(|path| touched.entry(path).or_default().push(at));
        }
        let (files, renames) = Default::default();
        Ok(Self { tip, ids, line, touched, files, renames, phases })
    }

    pub fn has(&self, id: CommitId) -> bool {
        self.ids.contains(&id)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.touched.contains_key(path)
    }

    /// The commit of trunk that merged all of `span`, by merge, rebase or squash.
    ///
    /// It is the first commit that already has the span's changes. Testing each commit, not only
    /// trunk's tip, finds a squash even if trunk has edited its lines since.
    pub fn merge_of(&self, repo: &Repo, span: Span) -> Result<Option<CommitId>> {
        if self.has(span.tip) {
            return Ok(Some(self.tip));
        }
        let (base, tip) = (repo.tree_of(span.base)?, repo.tree_of(span.tip)?);
        let paths = repo.changed_paths(base, tip)?;
        if !paths.iter().all(|path| self.touches(path)) {
            return Ok(None);
        }
        let (mut earliest, mut files) = (0, Vec::new());
        for path in &paths {
            let file = self.commits_of(repo, path)?;
            let Some(first) = file.earliest_with(repo, path, [base, tip])? else { return Ok(None) };
            earliest = earliest.max(first);
            files.push(file);
        }
        let holds =
            |tree| Ok::<_, crate::error::Error>(repo.merge(base, tree, tip)?.clean() == Some(tree));
        // A driver that always keeps our side makes any change look merged, but only one way round.
        let holds_reversed = |tree| {
            let differing = repo.changed_paths(repo.merge(base, tip, tree)?.tree(), tree)?;
            let differing = HashSet::<PathBuf>::from_iter(differing);
            Ok::<_, crate::error::Error>(paths.iter().any(|path| !differing.contains(path)))
        };
        let places = files.iter().flat_map(|file| &file.places).filter(|&&at| at >= earliest);
        for &at in BTreeSet::from_iter(places) {
            // A ticket that only reverts its parent's edit "changes nothing" in any trunk that
            // lacks the parent, so the commit must be the one that made the difference.
            let commit = &self.line[at];
            if holds(commit.tree)?
                && !holds(repo.tree_before(commit)?)?
                && (!repo.config()?.has_merge_driver() || holds_reversed(commit.tree)?)
            {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    /// `path` must be one that trunk touches.
    fn commits_of(&self, repo: &Repo, path: &Path) -> Result<Rc<FileCommits>> {
        if let Some(known) = self.files.borrow().get(path) {
            return Ok(known.clone());
        }
        let versions = self.follow_renames(repo, path)?;
        let places = Vec::from_iter(versions.iter().map(|version| version.0));
        // A new file at a former path has no place in one history of lines.
        let is_one_file = self.touched[path].iter().all(|at| places.binary_search(at).is_ok());
        let file = Rc::new(match is_one_file {
            true => FileCommits { history: self.history_of(repo, path, &versions)?, places },
            false => {
                let all = BTreeSet::from_iter(places.iter().chain(&self.touched[path]).copied());
                FileCommits { places: Vec::from_iter(all), history: None }
            }
        });
        self.files.borrow_mut().insert(path.to_owned(), file.clone());
        Ok(file)
    }

    /// The place of each commit that changed the file, with the file's path in that commit.
    fn follow_renames(&self, repo: &Repo, path: &Path) -> Result<Vec<(usize, PathBuf)>> {
        let (mut versions, mut path, mut next) = (Vec::new(), path.to_owned(), 0);
        while let Some(places) = self.touched.get(&path)
            && let Some(&at) = places.get(places.partition_point(|&at| at < next))
        {
            let commit = &self.line[at];
            if !repo.tree_has(commit.tree, &path)? {
                let (before, mut renames) = (repo.tree_before(commit)?, self.renames.borrow_mut());
                // An offline partial clone may lack a blob. That can lose a match, but never adds one.
                let list = || repo.renames(before, commit.tree).into_iter().flatten().collect();
                path = renames.entry(at).or_insert_with(list).get(&path).cloned().unwrap_or(path);
            }
            versions.push((at, path.clone()));
            next = at + 1;
        }
        Ok(versions)
    }

    fn history_of(
        &self,
        repo: &Repo,
        first_path: &Path,
        versions: &[(usize, PathBuf)],
    ) -> Result<Option<FileHistory>> {
        let later = versions.iter().map(|(at, path)| (self.line[*at].tree, path.as_path()));
        let first = (repo.tree_before(&self.line[versions[0].0])?, first_path);
        for path in BTreeSet::from_iter(later.clone().map(|it| it.1).chain([first_path])) {
            if !repo.merges_by_lines(repo.tree_of(self.tip)?, path)? {
                return Ok(None);
            }
        }
        let mut history = FileHistory::default();
        for (version, (tree, path)) in [first].into_iter().chain(later).enumerate() {
            let Some(text) = repo.text_file(tree, path)? else { return Ok(None) };
            history.push(version, text);
        }
        Ok(Some(history))
    }
}

impl FileCommits {
    /// The place of the first commit that may have the change of `path` between two trees.
    fn earliest_with(&self, repo: &Repo, path: &Path, trees: [TreeId; 2]) -> Result<Option<usize>> {
        let Self { places, history: Some(history) } = self else { return Ok(Some(self.places[0])) };
        Ok(match (repo.text_file(trees[0], path)?, repo.text_file(trees[1], path)?) {
            (Some(old), Some(new)) => {
                history.earliest_with(&old, &new).map(|version| places[version.saturating_sub(1)])
            }
            _ => Some(places[0]),
        })
    }
}

/// Those of `all`, which has parents first, that `tip` reaches by first parents.
fn first_parents(mut all: Vec<Commit>, tip: CommitId) -> Vec<Commit> {
    let mut wanted = Some(tip);
    all.reverse();
    all.retain(|commit| {
        let on_line = wanted == Some(commit.id);
        if on_line {
            wanted = commit.parent();
        }
        on_line
    });
    all.reverse();
    all
}
