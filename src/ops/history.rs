//! `stack undo`, `redo` and `history`.

use serde::Serialize;

use super::Workspace;
use crate::error::Result;
use crate::git::RefMove;
use crate::store::Operation;
use crate::txn::Direction;

#[derive(Debug, Default, Serialize)]
pub(crate) struct Travelled {
    /// `None` if there was nothing to undo or redo.
    pub operation: Option<Operation>,
    pub refs: Vec<RefMove>,
    /// Whether committed changes went back to the work tree.
    pub changes_returned: bool,
}

impl Workspace {
    pub(crate) fn history(&self) -> Result<Vec<Operation>> {
        self.store.operations()
    }

    pub(crate) fn travel(&self, direction: Direction) -> Result<Travelled> {
        if !self.store.exists() {
            return Ok(Travelled::default());
        }
        let txn = self.lock()?;
        self.require_no_conflict()?;
        self.require_no_run()?;
        if direction == Direction::Undo {
            self.require_undo_keeps_gates()?;
        }
        let Some((operation, change)) = txn.travel(direction, self.dry_run)? else {
            return Ok(Travelled::default());
        };
        drop(txn);
        let undoing = direction == Direction::Undo;
        let lasting = [
            (change.pushed, "its push stays done"),
            (!change.events.is_empty(), "what its hooks did stays done"),
        ];
        let lasting: Vec<&str> =
            lasting.iter().filter(|(happened, _)| *happened).map(|(_, what)| *what).collect();
        if undoing && !lasting.is_empty() {
            self.warn(format!("undo is local: {}", lasting.join(", and ")));
        }
        if !self.dry_run {
            self.subject.set(self.store.plan_named(&operation.plan)?);
            // An event that still waits for a retry is no longer true, unless it tells of a push.
            for id in change.events.iter().filter(|_| undoing && !change.pushed) {
                self.store.remove_event(id)?;
            }
            for step in change.refs.iter().filter(|step| step.new.is_none()) {
                self.repo.forget_upstream(&step.branch)?;
            }
        }
        Ok(Travelled {
            operation: Some(operation),
            refs: change.refs,
            changes_returned: undoing && change.taken.is_some(),
        })
    }
}
