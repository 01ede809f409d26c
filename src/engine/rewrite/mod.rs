//! The one engine behind restack, amend, absorb, sync and re-parenting.
//!
//! A script runs in memory, and branches move only when all of it has run. So at a conflict the
//! rest of the script is stored, and an abort has only the work tree to restore.

mod abort;
mod conflict;
mod elsewhere;
mod finish;
mod merges;
mod method;
mod pause;
mod replay;
mod resolutions;
mod resume;
mod schedule;
mod skip;
#[cfg(test)]
mod tests;
mod worktree;

pub(crate) use abort::abort_pause;
pub(crate) use conflict::{Conflict, marked_since, read_conflict};
pub(crate) use elsewhere::{PendingRewrite, files_at_conflict, stage_resolution};
pub(crate) use finish::Rewritten;
use finish::finish;
pub(crate) use method::only_adds;
use method::require_fast_forwards;
use pause::pause;
use replay::replay;
pub(crate) use resolutions::forget_resolutions;
pub(crate) use resume::{pause_landing, require_pause, resume};
use schedule::schedule;
pub(crate) use schedule::{Revision, RewriteOptions};
use skip::skip;

use super::Workspace;
use super::edit::Edit;
use crate::error::{Code, Error, Result};
use crate::hint::{Command, hint};

/// The result of something that may stop at a conflict.
#[derive(Debug)]
pub(crate) enum Outcome<T> {
    Done(T),
    Stopped(Box<Conflict>),
}

impl<T> Outcome<T> {
    pub fn try_map<U>(self, done: impl FnOnce(T) -> Result<U>) -> Result<Outcome<U>> {
        match self {
            Self::Done(value) => done(value).map(Outcome::Done),
            Self::Stopped(conflict) => Ok(Outcome::Stopped(conflict)),
        }
    }

    pub fn map<U>(self, done: impl FnOnce(T) -> U) -> Outcome<U> {
        match self {
            Self::Done(value) => Outcome::Done(done(value)),
            Self::Stopped(conflict) => Outcome::Stopped(conflict),
        }
    }
}

pub(crate) fn rewrite(
    ws: &Workspace,
    mut edit: Edit,
    options: RewriteOptions,
) -> Result<Outcome<Rewritten>> {
    // Checked now, because a rewrite that stops at a conflict stores the edit for `continue`.
    edit.enforce_gates()?;
    edit.confine_worker()?;
    edit.protect_frozen(&options.refs)?;
    let (only, skips) = (options.only, options.skip_conflicts);
    // What they take from a merged ticket is nowhere else in the stack.
    let needed: Vec<usize> = options.first_picks.keys().copied().collect();
    let mut script = schedule(ws, &mut edit, options)?;
    require_fast_forwards(ws, &edit.before, &script)?;
    while let Some(stop) = replay(ws, &mut script)? {
        if skips && skip(&edit, &mut script, &stop, &needed)? {
            continue;
        }
        if let Some(index) = only {
            return Err(Error::new(
                Code::Conflict,
                format!("{} {}", edit.stack.plan.label(index), stop.in_words()),
                hint!("run {}, and resolve it", Command::Restack),
            ));
        }
        let ticket = script.position()?.1;
        if script.known_trees_above(ticket).next().is_some() {
            ws.warn("your resolution is for this commit only: the top of the stack keeps its version of those files");
        }
        return pause(ws, &edit.txn, script, &stop).map(Outcome::Stopped);
    }
    finish(ws, edit, script, None).map(Outcome::Done)
}
