//! Undo applies an operation's inverse like any other change. Redo applies the operation again.

use super::Txn;
use super::change::{Change, CommittedChanges, FileMove, HistoryUpdate, Request, Switch};
use crate::error::{Code, Error, Result};
use crate::git::{Head, RefMove, TempIndex, Worktree};
use crate::store::{Operation, OperationState, RowEdit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Direction {
    Undo,
    Redo,
}

impl Txn<'_> {
    /// Undoes the last operation or redoes the last undone one, and returns it with what was done.
    pub fn undo_or_redo(
        &self,
        direction: Direction,
        dry_run: bool,
    ) -> Result<Option<(Operation, Change)>> {
        let mut history = self.store.operations()?.into_iter();
        let (operation, state) = match direction {
            Direction::Undo => {
                (history.find(|op| op.state == OperationState::Done), OperationState::Undone)
            }
            Direction::Redo => {
                (history.rfind(|op| op.state == OperationState::Undone), OperationState::Done)
            }
        };
        let Some(operation) = operation else { return Ok(None) };
        let recorded: Change = self.store.change_of(operation.id)?.unwrap_or_default();
        let mut change = recorded.clone();
        if change.pushed {
            change.rows.iter_mut().for_each(RowEdit::drop_push_columns);
        }
        match direction {
            Direction::Undo => change = change.reversed(),
            Direction::Redo => change.switch = change.undo_switch.take().map(Switch::reversed),
        }
        self.require_unmoved(&change, &operation, direction)?;
        let worktrees = self.repo.worktrees()?;
        self.adapt_to_worktrees(&mut change, &worktrees)?;

        let mut request =
            Request::new(&operation.plan, format!("{direction} {}", operation.summary));
        let branch = change.taken.as_ref().map(|taken| &taken.branch);
        let checked_out_in =
            branch.and_then(|branch| worktrees.iter().find(|tree| tree.holds(branch)));
        let mut unstaged = None;
        match (change.taken.clone(), direction, checked_out_in) {
            (Some(taken), Direction::Undo, _) => {
                request.files = Some(self.restore_changes(&taken, checked_out_in, &mut change)?)
            }
            (Some(taken), Direction::Redo, Some(worktree)) => {
                let switch = change.switch.as_ref().filter(|it| it.root == worktree.root);
                let head = switch.map_or(&worktree.head, |switch| &switch.after);
                let moved = change.refs.iter().find(|step| Some(&step.branch) == head.branch());
                let to = moved
                    .and_then(|step| step.new)
                    .map_or_else(|| self.repo.head_tree(head), |id| self.repo.tree_of(id))?;
                request.files = Some(FileMove {
                    root: worktree.root.clone(),
                    from: taken.tree,
                    to,
                    index: None,
                });
                unstaged = (!dry_run).then(|| self.stage_again(&taken, worktree)).transpose()?;
            }
            _ => {}
        }
        request.change = change;
        let applied = self.prepare(request, HistoryUpdate::SetState(operation.id, state)).and_then(
            |intent| {
                self.check_files(&intent, dry_run)?;
                if !dry_run {
                    if direction == Direction::Undo {
                        let undo_switch = intent.change.switch.clone();
                        let rows = self.store.with_current_values(recorded.rows)?;
                        let change = Change { rows, undo_switch, ..recorded };
                        self.store.set_change_of(operation.id, &change)?;
                    }
                    self.apply(&intent)?;
                }
                Ok(intent.change)
            },
        );
        if let (Err(_), Some(index)) = (&applied, unstaged) {
            index.install()?;
        }
        Ok(Some((Operation { state, ..operation }, applied?)))
    }

    fn require_unmoved(
        &self,
        change: &Change,
        operation: &Operation,
        direction: Direction,
    ) -> Result<()> {
        for RefMove { branch, old, .. } in &change.refs {
            if self.repo.tip(branch)? != *old {
                let hint = match old {
                    Some(id) => format!(
                        "that would lose the later changes; to go ahead, first reset {branch} to {}",
                        id.short()
                    ),
                    None => {
                        format!("rename the branch that is now called {branch}, then try again")
                    }
                };
                let summary = &operation.summary;
                let message = format!("cannot {direction} `{summary}`: {branch} has changed since");
                return Err(Error::new(Code::RefMoved, message, hint));
            }
        }
        Ok(())
    }

    /// Adapts the change, so that it keeps any branch switch or new files since the operation.
    fn adapt_to_worktrees(&self, change: &mut Change, worktrees: &[Worktree]) -> Result<()> {
        let at = |root| worktrees.iter().find(|worktree| worktree.root == root);
        if let Some(mut switch) = change.switch.take().filter(|switch| {
            switch.before != switch.after
                && at(switch.root.clone()).is_some_and(|tree| tree.head == switch.before)
        }) {
            // The branch to go back to may be gone, or in use elsewhere.
            if let Head::Branch(branch) = &switch.after
                && change.refs.iter().all(|step| step.branch != *branch)
                && (self.repo.tip(branch)?.is_none()
                    || worktrees.iter().any(|tree| tree.holds(branch)))
                && let Some(id) = self.repo.head_commit(&switch.before)?
            {
                switch.after = Head::Detached(id);
            }
            change.switch = Some(switch);
        }
        let Some(step) = change.worktree.take() else { return Ok(()) };
        match (step.add, at(step.root.clone())) {
            (true, None) => change.worktree = Some(step),
            (true, Some(worktree)) => {
                change.switch = Some(Switch::new(worktree, Head::Branch(step.branch)));
            }
            (false, Some(worktree)) if worktree.holds(&step.branch) => {
                if self.repo.root() != Some(&step.root)
                    && !self.repo.has_files_to_lose(&step.root)?
                {
                    change.worktree = Some(step);
                } else if let Some(id) = self.repo.tip(&step.branch)? {
                    change.switch = Some(Switch::new(worktree, Head::Detached(id)));
                }
            }
            (false, _) => {}
        }
        Ok(())
    }

    /// Restores committed changes in the worktree that has their branch, or checks it out here.
    fn restore_changes(
        &self,
        taken: &CommittedChanges,
        checked_out_in: Option<&Worktree>,
        change: &mut Change,
    ) -> Result<FileMove> {
        let worktree = checked_out_in.cloned().map_or_else(|| self.repo.worktree(), Ok)?;
        if checked_out_in.is_none() {
            change.switch = Some(Switch::new(&worktree, Head::Branch(taken.branch.clone())));
        }
        self.files_to(&worktree, taken.tree)
    }

    /// Stages the changes that an undo restored, which may have been unstaged or discarded since.
    /// Returns the previous index.
    fn stage_again<'a>(
        &'a self,
        taken: &CommittedChanges,
        worktree: &'a Worktree,
    ) -> Result<TempIndex<'a>> {
        let before = TempIndex::new(self.repo, worktree)?;
        let (root, head) = (&worktree.root, self.repo.head_tree(&worktree.head)?);
        // A file may have more staged changes by now, as after also undoing the next commit.
        let staged = self.repo.changed_paths(head, before.write_tree()?)?;
        if self.repo.changed_paths(head, taken.tree)?.iter().all(|path| staged.contains(path)) {
            return Ok(before);
        }
        self.repo
            .move_files(root, head, taken.tree, false)
            .or_else(|error| self.repo.move_index(root, head, taken.tree).map_err(|_| error))?;
        Ok(before)
    }
}
