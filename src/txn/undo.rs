//! Undo applies an operation's inverse like any other change. Redo applies the operation again.

use shell_words::quote;

use super::Txn;
use super::change::{Change, CommittedChanges, FileMove, HistoryUpdate, Intent, Request, Switch};
use crate::error::{Code, Error, Result};
use crate::git::{Head, TempIndex, Worktree, missing_objects};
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
            change.rows.iter_mut().try_for_each(RowEdit::drop_push_columns)?;
        }
        match direction {
            Direction::Undo => change = change.reversed(),
            Direction::Redo => change.switch = change.undo_switch.take().map(Switch::reversed),
        }
        let worktrees = self.repo.worktrees()?;
        self.require_unmoved(&change, &operation, direction, &worktrees)?;
        let tips: Vec<_> = change.refs.iter().filter_map(|step| step.new).collect();
        if !tips.is_empty() && !self.repo.has_all_objects(&tips, &["--branches"])? {
            return Err(missing_objects(format!("`{}`", operation.summary))
                .with_hint(format!("there is no way to {direction} it; do that work again")));
        }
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
        let apply = || {
            let mut intent = self.prepare(request, HistoryUpdate::SetState(operation.id, state))?;
            self.keep_matched_edits(&mut intent)?;
            self.check_files(&mut intent, dry_run)?;
            if !dry_run {
                // The edits that matched last time are still needed if this attempt fails.
                let mut stored = recorded;
                stored
                    .matched
                    .retain(|old| intent.change.matched.iter().all(|new| new.base != old.base));
                stored.matched.extend(intent.change.matched.clone());
                if direction == Direction::Undo {
                    stored.undo_switch = intent.change.switch.clone();
                    stored.rows = self.store.with_current_values(stored.rows)?;
                }
                self.store.set_change_of(operation.id, &stored)?;
                self.apply(&mut intent)?;
                stored.matched.clone_from(&intent.change.matched);
                self.store.set_change_of(operation.id, &stored)?;
            }
            Ok::<_, Error>(intent.change)
        };
        let applied = apply();
        if let (Err(_), Some([before, after])) = (&applied, unstaged) {
            before.restore_original(&after)?;
        }
        Ok(Some((Operation { state, ..operation }, applied?)))
    }

    /// Leaves those files as they are, so that they are uncommitted edits again.
    fn keep_matched_edits(&self, intent: &mut Intent) -> Result<()> {
        for matched in std::mem::take(&mut intent.change.matched) {
            let mut moves = intent.checkouts.iter_mut().map(|checkout| &mut checkout.files);
            if let Some(files) = moves.find(|it| it.root == matched.root && it.to == matched.base) {
                files.to = self.repo.with_files_of(files.to, files.from, &matched.paths())?;
            }
        }
        Ok(())
    }

    fn require_unmoved(
        &self,
        change: &Change,
        operation: &Operation,
        direction: Direction,
        worktrees: &[Worktree],
    ) -> Result<()> {
        // Changes that went to another branch would come back without what this one has gained.
        let source = change.taken.iter().filter(|it| {
            it.tip.is_some() && change.refs.iter().all(|step| step.branch != it.branch)
        });
        let moved = change.refs.iter().map(|step| (&step.branch, &step.old));
        for (branch, old) in moved.chain(source.map(|it| (&it.branch, &it.tip))) {
            let tip = self.repo.tip(branch)?;
            if tip != *old {
                let (name, holder) = (quote(branch), worktrees.iter().find(|it| it.holds(branch)));
                let kept = tip.map(|tip| format!("{branch}-{}", tip.short())).unwrap_or_default();
                let keep = format!("keep its commits with `git branch {} {name}`", quote(&kept));
                let hint = match (old.map(|id| id.short()), tip, holder) {
                    (None, ..) => format!("rename it with `git branch -m {name} {}`", quote(&kept)),
                    (Some(id), None, _) => format!("restore it with `git branch {name} {id}`"),
                    (Some(id), _, None) => format!("{keep}, run `git branch -f {name} {id}`"),
                    (Some(id), _, Some(Worktree { root, .. })) => {
                        // `--keep` may refuse while there are edits.
                        let mode = if self.repo.has_edits(root)? { "--soft" } else { "--keep" };
                        let there = format!("-C {} ", quote(&root.to_string_lossy()));
                        let there = if self.repo.root() == Some(root) { "" } else { &there };
                        format!("{keep}, run `git {there}reset {mode} {id}`")
                    }
                };
                let hint = format!("to go ahead, {hint}, and {direction} again");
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
            (true, _) if worktrees.iter().any(|it| it.holds(&step.branch)) => {}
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
    /// Returns the index before and after.
    fn stage_again<'a>(
        &'a self,
        taken: &CommittedChanges,
        worktree: &'a Worktree,
    ) -> Result<[TempIndex<'a>; 2]> {
        let before = TempIndex::new(self.repo, worktree)?;
        let (root, head) = (&worktree.root, self.repo.head_tree(&worktree.head)?);
        // A file may have more staged changes by now, as after also undoing the next commit.
        let staged = self.repo.changed_paths(head, before.write_tree()?)?;
        if !self.repo.changed_paths(head, taken.tree)?.iter().all(|path| staged.contains(path)) {
            self.repo
                .move_files(root, head, taken.tree, false)
                .or_else(|error| self.repo.move_index(root, head, taken.tree).map_err(|_| error))?;
        }
        Ok([before, TempIndex::new(self.repo, worktree)?])
    }
}
