//! Finishes a change whose process was killed. It only rolls forward, and never resets a work tree.
//!
//! `Repo::repair` runs first, and leaves each step either complete or not started.

use std::fmt;

use super::Txn;

use super::change::{Checkout, FileMove, Intent, Step};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::git::list_paths;
use crate::hint::{Arguments, Command, Flag, hint};
use crate::model::text::one_line;
use crate::store::{Slot, Store};
use crate::sys::BlockedSignals;

/// What was done about an interrupted change, which is named by its summary.
#[derive(Debug)]
pub(crate) enum Recovery {
    /// Nothing had moved.
    Dropped(String),
    /// Finished, except for any steps that were skipped with these errors.
    Finished(String, Vec<Error>),
}

impl fmt::Display for Recovery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dropped(what) => {
                write!(f, "an interrupted command had changed nothing yet: {what}")
            }
            Self::Finished(what, skipped) => {
                let part = if skipped.is_empty() { "" } else { "part of " };
                write!(f, "finished {part}an interrupted command: {what}")?;
                skipped.iter().try_for_each(|error| write!(f, "\n  skipped: {error}"))
            }
        }
    }
}

impl Txn<'_> {
    /// The summary of the change in the journal: one being applied, or one that was interrupted.
    pub fn unfinished(store: &Store) -> Result<Option<String>> {
        Ok(store.slot::<Intent>(Slot::Intent)?.map(|intent| intent.summary))
    }

    /// Finishes or drops an interrupted change. With `force`, it skips the steps that fail.
    pub fn recover(&self, force: bool) -> Result<Option<Recovery>> {
        let Some(mut intent) = self.store.slot::<Intent>(Slot::Intent)? else { return Ok(None) };
        let _held = BlockedSignals::new();
        let cannot_finish = |error: &Error| cannot_finish(&intent.summary, error);
        let steps = intent.steps();
        let states = steps.iter().map(|&step| self.state_of(step)).collect::<Result<Vec<_>>>()?;
        // Only a ref shows for certain that nothing has moved: files may have moved before HEAD.
        let moved = |(step, state)| matches!((step, state), (&Step::Ref(_), &StepState::Done));
        if matches!(steps.first(), Some(Step::Ref(_)))
            && !steps.iter().zip(&states).any(moved)
            && matches!(states[0], StepState::Pending)
        {
            self.store.clear_slot(Slot::Intent)?;
            fault::point("dropped");
            self.release_pin(&intent);
            return Ok(Some(Recovery::Dropped(intent.summary.clone())));
        }
        let mut skipped = Vec::new();
        for state in &states {
            if let StepState::Moved(error) = state {
                skipped.push(force.then(|| error.clone()).ok_or_else(|| cannot_finish(error))?);
            }
        }
        let log = format!("stack: {} (resumed)", one_line(&intent.summary));
        for (step, _) in
            steps.iter().zip(&states).filter(|(_, state)| matches!(state, StepState::Pending))
        {
            if let Err(error) = self.run_step(*step, &log) {
                skipped.push(match *step {
                    _ if !force => return Err(cannot_finish(&error)),
                    Step::Checkout(checkout) if error.code == Code::DirtyWorktree => {
                        self.check_out_around_edits(checkout).unwrap_or(error)
                    }
                    _ => error,
                });
            }
        }
        self.finish(&mut intent, self.history_limit()?)?;
        Ok(Some(Recovery::Finished(intent.summary.clone(), skipped)))
    }

    /// Checks out all but the edited files, and returns an error that lists those. Without this,
    /// the old files would look like changes that revert the branch's commits.
    fn check_out_around_edits(&self, checkout: &Checkout) -> Result<Error> {
        let FileMove { root, from, to, .. } = &checkout.files;
        let edited = self.repo.move_files_around_edits(root, *from, *to)?;
        self.move_head(checkout)?;
        let edited = list_paths(&edited);
        Ok(Error::new(
            Code::DirtyWorktree,
            format!(
                "your edits to {edited}, which may be missing the branch's changes; see `git diff`"
            ),
            "",
        ))
    }

    fn state_of(&self, step: Step) -> Result<StepState> {
        Ok(match step {
            Step::Ref(step) => match self.repo.tip(&step.branch)? {
                tip if tip == step.new => StepState::Done,
                tip if tip == step.old => StepState::Pending,
                _ => StepState::Moved(step.moved_error()),
            },
            // Moving files again is harmless: git keeps those that are there already.
            Step::Checkout(checkout) => match self.repo.worktree_at(&checkout.files.root)? {
                Some(worktree) if worktree.head == checkout.before => StepState::Pending,
                _ => StepState::Done,
            },
            Step::Index(checkout, _) => match self.repo.worktree_at(&checkout.files.root)? {
                Some(worktree) if [&checkout.before, &checkout.after].contains(&&worktree.head) => {
                    StepState::Pending
                }
                _ => StepState::Done,
            },
            Step::Worktree(step) => match self.repo.worktree_at(&step.root)? {
                // A new one has no index until its files are checked out.
                Some(worktree) if step.add && worktree.index().exists() => StepState::Done,
                None if !step.add => StepState::Done,
                _ => StepState::Pending,
            },
        })
    }
}

enum StepState {
    Done,
    Pending,
    Moved(Error),
}

fn cannot_finish(summary: &str, cause: &Error) -> Error {
    let doctor = Command::Doctor.flag(Flag::Fix);
    let mut hint = hint!("{} finishes what it can, and keeps what has changed since", doctor);
    if cause.code != Code::RefMoved {
        hint = hint!("{}. Otherwise {}", cause.typed_hint(), hint);
    }
    let message = format!("a command was interrupted ({summary}), and cannot be finished: {cause}");
    Error::new(Code::NeedsDoctor, message, hint)
}
