//! A change, as data. These types are stored, so a new field needs a default.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::git::{Head, RefMove, TreeId, Worktree};
use crate::model::{Branch, CommitId, Slug};
use crate::store::{Event, EventId, Operation, OperationId, OperationState, RowEdit};
use crate::sys::any_path;

/// What an operation does, and all that is needed to reverse it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Change {
    pub rows: Vec<RowEdit>,
    pub refs: Vec<RefMove>,
    pub switch: Option<Switch>,
    /// How its last undo moved a HEAD, which depends on what was checked out then. Redo reverses it.
    pub undo_switch: Option<Switch>,
    pub taken: Option<CommittedChanges>,
    /// Edits that its last checkout made look committed. Reversing that checkout must keep them.
    pub matched: Vec<MatchedEdits>,
    pub worktree: Option<WorktreeMove>,
    /// Whether it pushed, which undo cannot reverse.
    pub pushed: bool,
    /// The events that it queued. Undo cannot reverse what their hooks did.
    pub events: Vec<EventId>,
}

impl Change {
    pub(super) fn reversed(self) -> Self {
        Self {
            rows: self.rows.into_iter().rev().map(RowEdit::reversed).collect(),
            refs: self.refs.iter().rev().map(RefMove::reversed).collect(),
            switch: self.switch.map(Switch::reversed),
            worktree: self.worktree.map(WorktreeMove::reversed),
            ..self
        }
    }
}

/// A move of a worktree's HEAD.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Switch {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub before: Head,
    pub after: Head,
}

impl Switch {
    pub fn new(worktree: &Worktree, after: Head) -> Self {
        Self { root: worktree.root.clone(), before: worktree.head.clone(), after }
    }

    pub(super) fn reversed(self) -> Self {
        Self { root: self.root, before: self.after, after: self.before }
    }
}

/// Work tree changes that the operation committed. Undo restores them as uncommitted changes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CommittedChanges {
    /// What was checked out.
    pub branch: Branch,
    /// Its tree with those changes.
    pub tree: TreeId,
    /// Where that branch was, which `tree` is relative to.
    #[serde(default)]
    pub tip: Option<CommitId>,
}

/// Files whose uncommitted edits were also in the tree that was checked out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MatchedEdits {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    /// The tree that they were edits to.
    pub base: TreeId,
    paths: Vec<StoredPath>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct StoredPath(#[serde(with = "any_path")] PathBuf);

impl MatchedEdits {
    /// `None` if there are no `paths`.
    pub fn new(root: &Path, base: TreeId, paths: Vec<PathBuf>) -> Option<Self> {
        let paths: Vec<_> = paths.into_iter().map(StoredPath).collect();
        (!paths.is_empty()).then(|| Self { root: root.into(), base, paths })
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.paths.iter().map(|path| path.0.clone()).collect()
    }
}

/// A worktree for `branch` that is added or removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WorktreeMove {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub branch: Branch,
    pub add: bool,
}

impl WorktreeMove {
    pub(super) fn reversed(self) -> Self {
        Self { add: !self.add, ..self }
    }
}

/// A checkout from one tree to another that keeps uncommitted edits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FileMove {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub from: TreeId,
    pub to: TreeId,
    /// What the index then holds, where that is not `to`.
    pub index: Option<TreeId>,
}

/// A change that an operation asks for.
pub(crate) struct Request {
    pub plan: Slug,
    /// For the history and the reflog.
    pub summary: String,
    pub change: Change,
    /// For a worktree whose files are not simply those of its HEAD, before or after.
    pub files: Option<FileMove>,
    pub events: Vec<Event>,
    /// Commits to keep from `git gc`, in addition to the old and new tips.
    pub keep: Vec<CommitId>,
    /// Whether it ends the rewrite that was paused at a conflict.
    pub ends_pause: bool,
    /// False if undo should skip it.
    pub undoable: bool,
}

impl Request {
    pub fn new(plan: &Slug, summary: impl Into<String>) -> Self {
        Self {
            plan: plan.clone(),
            summary: summary.into(),
            change: Change::default(),
            files: None,
            events: Vec::new(),
            keep: Vec::new(),
            ends_pause: false,
            undoable: true,
        }
    }
}

/// What happens to one worktree.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Checkout {
    pub files: FileMove,
    pub before: Head,
    pub after: Head,
}

/// The update to the undo history.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum HistoryUpdate {
    Add(Operation),
    #[serde(rename = "mark")]
    SetState(OperationId, OperationState),
}

/// The journal entry: everything that is needed to apply a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Intent {
    pub summary: String,
    pub change: Change,
    pub checkouts: Vec<Checkout>,
    pub events: Vec<Event>,
    pub record: HistoryUpdate,
    pub ends_pause: bool,
}

/// One thing to do outside the database.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Ref(&'a RefMove),
    Checkout(&'a Checkout),
    /// Runs after the checkout has moved HEAD, so HEAD tells recovery that the files are done.
    Index(&'a Checkout, TreeId),
    Worktree(&'a WorktreeMove),
}

impl Intent {
    /// In an order that never leaves a HEAD on a branch that does not exist.
    pub(super) fn steps(&self) -> Vec<Step<'_>> {
        let refs = |kept: bool| {
            self.change.refs.iter().filter(move |step| step.new.is_some() == kept).map(Step::Ref)
        };
        let checkouts = self.checkouts.iter().flat_map(|checkout| {
            let index = checkout.files.index.map(|tree| Step::Index(checkout, tree));
            [Step::Checkout(checkout)].into_iter().chain(index)
        });
        refs(true)
            .chain(checkouts)
            .chain(self.change.worktree.iter().map(Step::Worktree))
            .chain(refs(false))
            .collect()
    }
}
