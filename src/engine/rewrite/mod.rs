//! The one engine behind restack, amend, absorb, sync and re-parenting.
//!
//! A script runs in memory, and branches move only when all of it has run. So at a conflict the
//! rest of the script is stored, and an abort has only the work tree to restore.

mod abort;
mod conflict;
mod finish;
mod merges;
mod pause;
mod replay;
mod resume;
mod schedule;
#[cfg(test)]
mod tests;
mod worktree;

use std::collections::HashMap;

pub(crate) use abort::abort_pause;
pub(crate) use conflict::{Conflict, read_conflict};
pub(crate) use finish::Rewritten;
use finish::finish;
use pause::pause;

use replay::replay;
pub(crate) use resume::{pause_landing, require_pause, resume};
use schedule::schedule;
pub(crate) use schedule::{Revision, RewriteOptions};

use super::Workspace;
use super::edit::Edit;
use super::report::Report;
use super::survey::Stack;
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
    let only = options.only;
    let mut script = schedule(ws, &mut edit, options)?;
    match (replay(ws, &mut script)?, only) {
        (None, _) => finish(ws, edit, script, None).map(Outcome::Done),
        (Some(stop), None) => {
            let ticket = script.position()?.1;
            if script.known_trees_above(ticket).next().is_some() {
                ws.warn("your resolution is for this commit only: the top of the stack keeps its version of those files");
            }
            pause(ws, &edit.txn, script, &stop).map(Outcome::Stopped)
        }
        (Some(stop), Some(index)) => Err(Error::new(
            Code::Conflict,
            format!("{} {}", edit.stack.plan.label(index), stop.in_words()),
            hint!("run {}, and resolve it", Command::Restack),
        )),
    }
}

/// A rewrite with nobody to resolve conflicts: a ticket that has one is left where it is.
pub(crate) fn rewrite_around_conflicts(
    ws: &Workspace,
    options: impl Fn(&Stack) -> Result<RewriteOptions>,
) -> Result<Report> {
    let mut conflicting = HashMap::new();
    loop {
        let mut edit = Edit::begin(ws)?;
        let mut options = options(&edit.stack)?;
        options.leave.extend(conflicting.clone());
        let mut script = schedule(ws, &mut edit, options)?;
        let Some(stop) = replay(ws, &mut script)? else {
            return Ok(finish(ws, edit, script, None)?.report);
        };
        conflicting.insert(script.position()?.1, format!("it {}", stop.in_words()));
    }
}
