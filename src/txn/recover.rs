//! Finishes a change whose process died. It only ever goes forward, and never resets a work tree.
//!
//! `Repo::repair` comes first, and leaves each step wholly taken or not at all.

use std::fmt;

use super::Txn;

use super::change::{Checkout, Files, Intent, Step};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::git::list_paths;
use crate::model::text::one_line;
use crate::store::{Slot, Store};
use crate::sys::HeldSignals;

const DOCTOR: &str = "`stack doctor --fix` finishes what it can, and keeps what has changed since";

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
                let part = if skipped.is_empty() { "" } else { "what was possible of " };
                write!(f, "finished {part}an interrupted command: {what}")?;
                skipped.iter().try_for_each(|error| write!(f, "\n  left as it is: {error}"))
            }
        }
    }
}

impl Txn<'_> {
    /// The summary of the change in the journal: one being applied, or one that was interrupted.
    pub fn unfinished(store: &Store) -> Result<Option<String>> {
        Ok(store.slot::<Intent>(Slot::Intent)?.map(|intent| intent.summary))
    }

    /// Deals with an interrupted change. With `force`, what has moved since stays where it is.
    pub fn recover(&self, force: bool) -> Result<Option<Recovery>> {
        let Some(intent) = self.store.slot::<Intent>(Slot::Intent)? else { return Ok(None) };
        let _held = HeldSignals::new();
        let stuck = |error: &Error| {
            Error::new(
                Code::NeedsDoctor,
                format!(
                    "a command was interrupted ({}), and cannot be finished: {error}",
                    intent.summary
                ),
                match error.code {
                    Code::RefMoved => DOCTOR.to_owned(),
                    _ => format!("{}. Otherwise {DOCTOR}", error.hint),
                },
            )
        };
        let steps = intent.steps();
        let states = steps.iter().map(|&step| self.state_of(step)).collect::<Result<Vec<_>>>()?;
        // Only a ref shows for certain that nothing has moved: files may have moved before HEAD.
        let moved = |(step, state)| matches!((step, state), (&Step::Ref(_), &State::Done));
        if matches!(steps.first(), Some(Step::Ref(_)))
            && !steps.iter().zip(&states).any(moved)
            && matches!(states[0], State::ToDo)
        {
            self.store.clear_slot(Slot::Intent)?;
            fault::point("dropped");
            self.release_pin(&intent);
            return Ok(Some(Recovery::Dropped(intent.summary.clone())));
        }
        let mut skipped = Vec::new();
        for state in &states {
            if let State::Overtaken(error) = state {
                skipped.push(force.then(|| error.clone()).ok_or_else(|| stuck(error))?);
            }
        }
        let log = format!("stack: {} (resumed)", one_line(&intent.summary));
        for (step, _) in steps.iter().zip(&states).filter(|(_, state)| matches!(state, State::ToDo))
        {
            if let Err(error) = self.take(*step, &log) {
                skipped.push(match *step {
                    _ if !force => return Err(stuck(&error)),
                    Step::Checkout(checkout) if error.code == Code::DirtyWorktree => {
                        self.check_out_around_edits(checkout).unwrap_or(error)
                    }
                    _ => error,
                });
            }
        }
        self.finish(&intent, self.history_limit()?)?;
        Ok(Some(Recovery::Finished(intent.summary.clone(), skipped)))
    }

    /// Otherwise the old files would look like changes that undo the branch's. Names the edits.
    fn check_out_around_edits(&self, checkout: &Checkout) -> Result<Error> {
        let Files { root, from, to, .. } = &checkout.files;
        let edited = self.repo.move_files_around_edits(root, *from, *to)?;
        self.follow_with_head(checkout)?;
        let edited = list_paths(&edited);
        Ok(Error::new(
            Code::DirtyWorktree,
            format!("your edits to {edited}, which may lack the branch's own; see `git diff`"),
            "",
        ))
    }

    fn state_of(&self, step: Step) -> Result<State> {
        Ok(match step {
            Step::Ref(step) => match self.repo.tip(&step.branch)? {
                tip if tip == step.new => State::Done,
                tip if tip == step.old => State::ToDo,
                _ => State::Overtaken(step.overtaken()),
            },
            // Moving files again is harmless: git keeps those that are there already.
            Step::Checkout(checkout) => match self.repo.worktree_at(&checkout.files.root)? {
                Some(worktree) if worktree.head == checkout.before => State::ToDo,
                _ => State::Done,
            },
            Step::Index(checkout, _) => match self.repo.worktree_at(&checkout.files.root)? {
                Some(worktree) if [&checkout.before, &checkout.after].contains(&&worktree.head) => {
                    State::ToDo
                }
                _ => State::Done,
            },
            Step::Worktree(step) => match self.repo.worktree_at(&step.root)? {
                // A new one has no index until its files are checked out.
                Some(worktree) if step.add && worktree.index().exists() => State::Done,
                None if !step.add => State::Done,
                _ => State::ToDo,
            },
        })
    }
}

enum State {
    Done,
    ToDo,
    Overtaken(Error),
}
