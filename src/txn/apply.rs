//! Applies a change: journal, refs, work trees, rows. If a step fails, earlier steps are reverted.

use super::change::{Checkout, FileMove, HistoryUpdate, Intent, Request, Step, WorktreeMove};
use super::{Txn, pins};
use crate::error::Result;
use crate::fault;
use crate::git::{Head, head_moved};
use crate::hint::hint;
use crate::model::{Time, text::one_line};
use crate::store::{Operation, OperationState, RowEdit, Slot};
use crate::sys::BlockedSignals;

/// How many operations can be undone, unless `stack.historyLimit` says otherwise.
const HISTORY_LIMIT: u32 = 200;

impl Txn<'_> {
    /// Makes the change, or with `dry_run` only finds out whether it could be made.
    pub fn commit(&self, request: Request, dry_run: bool) -> Result<()> {
        let operation = Operation {
            id: self.store.next_operation_id()?,
            at: Time::now(),
            plan: request.plan.clone(),
            summary: one_line(&request.summary),
            state: if request.undoable { OperationState::Done } else { OperationState::Discarded },
        };
        let (id, keep) = (operation.id, request.keep.clone());
        let mut intent = self.prepare(request, HistoryUpdate::Add(operation))?;
        self.check_files(&mut intent, dry_run)?;
        if dry_run {
            return Ok(());
        }
        fault::point("checked");
        pins::pin_change(self.repo, id, &intent.change, keep)?;
        self.apply(&mut intent).inspect_err(|_| self.release_pin(&intent))
    }

    /// Drops the pin of an operation that did not happen, unless recovery may yet finish it.
    pub(super) fn release_pin(&self, intent: &Intent) {
        if let (HistoryUpdate::Add(operation), Ok(None)) =
            (&intent.record, self.store.slot::<Intent>(Slot::Intent))
        {
            let _ = pins::unpin(self.repo, operation.id);
        }
    }

    pub(super) fn apply(&self, intent: &mut Intent) -> Result<()> {
        let limit = self.history_limit()?;
        let steps = intent.steps();
        if steps.is_empty() {
            return self.finish(intent, limit);
        }
        let _held = BlockedSignals::new();
        let mut reserved = Vec::new();
        for Checkout { files, before, .. } in &intent.checkouts {
            if files.from != files.to && !intent.change.refs.is_empty() {
                reserved.push(self.repo.reserve_index(&files.root)?);
            }
            if self.repo.worktree_at(&files.root)?.is_some_and(|now| now.head != *before) {
                return Err(head_moved(&files.root));
            }
        }
        self.store.set_slot(Slot::Intent, &*intent)?;
        fault::point("journalled");
        let log = format!("stack: {}", one_line(&intent.summary));
        let taken = self.move_refs_together(intent, &log);
        for (done, step) in steps.iter().enumerate().skip(taken) {
            if let Err(error) = self.run_step(*step, &log) {
                // If reverting fails too, the journal entry stays for recovery.
                if steps[..done].iter().rev().try_for_each(|step| self.revert_step(*step)).is_ok() {
                    self.store.clear_slot(Slot::Intent)?;
                }
                return Err(error);
            }
        }
        self.finish(intent, limit).map_err(|error| {
            error
                .prefixed("git has the change, but it is not recorded yet: ")
                .map_hint(|hint| hint!("{}; the next command then records it", hint))
        })
    }

    /// Takes the first steps, those of the branches that stay, at once if it can. Returns how many.
    fn move_refs_together(&self, intent: &Intent, log: &str) -> usize {
        let kept = Vec::from_iter(intent.change.refs.iter().filter(|step| step.new.is_some()));
        if kept.len() < 2 || !self.repo.can_move_refs_together() {
            return 0;
        }
        // With reftables, one lock covers them all.
        match self.repo.mark_ref_lock(&kept[0].branch.full(), false) {
            Ok(_marker) if self.repo.move_refs_together(&kept, log) => kept.len(),
            _ => 0,
        }
    }

    pub(super) fn history_limit(&self) -> Result<u32> {
        self.repo.config()?.number("stack.historyLimit", HISTORY_LIMIT)
    }

    pub(super) fn run_step(&self, step: Step, log: &str) -> Result<()> {
        match step {
            Step::Ref(step) => {
                let _marker = self.repo.mark_ref_lock(&step.branch.full(), step.new.is_none())?;
                self.repo.move_ref(step, log)
            }
            Step::Checkout(checkout) => {
                let FileMove { root, from, to, .. } = &checkout.files;
                self.repo.move_files(root, *from, *to, false)?;
                self.move_head(checkout).inspect_err(|_| {
                    let _ = self.repo.move_files(root, *to, *from, false);
                })
            }
            Step::Index(Checkout { files, .. }, tree) => {
                self.repo.move_index(&files.root, files.to, tree)
            }
            Step::Worktree(WorktreeMove { root, branch, add: true }) => {
                match self.repo.worktree_at(root)?.is_some_and(|added| added.holds(branch)) {
                    true => self.repo.fill_worktree(root),
                    false => self.repo.add_worktree(root, &Head::Branch(branch.clone())),
                }
            }
            Step::Worktree(WorktreeMove { root, add: false, .. }) => {
                self.repo.remove_worktree(root, false)
            }
        }
    }

    pub(super) fn move_head(&self, checkout: &Checkout) -> Result<()> {
        if checkout.before != checkout.after
            && let Some(worktree) = self.repo.worktree_at(&checkout.files.root)?
        {
            self.repo.move_head(&worktree, &checkout.after)?;
        }
        Ok(())
    }

    fn revert_step(&self, step: Step) -> Result<()> {
        let log = "stack: put back after a failure";
        match step {
            Step::Ref(step) => self.run_step(Step::Ref(&step.reversed()), log),
            Step::Checkout(checkout) => {
                let mut back = checkout.clone();
                std::mem::swap(&mut back.files.from, &mut back.files.to);
                std::mem::swap(&mut back.before, &mut back.after);
                self.run_step(Step::Checkout(&back), log)
            }
            Step::Index(Checkout { files, .. }, tree) => {
                self.repo.move_index(&files.root, tree, files.to)
            }
            Step::Worktree(step) => self.run_step(Step::Worktree(&step.clone().reversed()), log),
        }
    }

    /// Stores the rows, the history and the events, and closes the journal entry, all at once.
    pub(super) fn finish(&self, intent: &mut Intent, history_limit: u32) -> Result<()> {
        let store = self.store;
        fault::point("moved");
        let trimmed = store.atomically(|| {
            store.apply(&intent.change.rows)?;
            fault::point("rows_written");
            intent.events.iter().try_for_each(|event| store.queue_event(event))?;
            store.clear_slot(Slot::Intent)?;
            if intent.ends_pause {
                store.clear_slot(Slot::Paused)?;
            }
            match &intent.record {
                HistoryUpdate::Add(operation) => {
                    intent.change.rows.iter_mut().for_each(RowEdit::shorten_for_history);
                    store.add_operation(operation, &intent.change)?;
                    store.trim_operations(operation.id, history_limit)
                }
                HistoryUpdate::SetState(id, state) => {
                    store.set_operation_state(*id, *state).map(|()| Vec::new())
                }
            }
        })?;
        fault::point("recorded");
        // The change is complete. A leftover pin is harmless, and `stack doctor` finds it.
        for id in trimmed {
            let _ = pins::unpin(self.repo, id);
        }
        if intent.ends_pause {
            let _ = pins::set_pin(self.repo, pins::PAUSE_PIN, None);
        }
        Ok(())
    }
}
