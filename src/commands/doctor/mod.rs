//! `stack doctor`: finds where the plan and git disagree, and fixes that without losing work.

mod objects;
mod plans;
mod setup;
mod state;

use objects::{check_objects, check_worktrees};
use plans::check_plan_against_git;
use serde::Serialize;
use setup::check_setup;
use state::{check_database, check_events, check_journal, check_locks};

use crate::engine::Workspace;
use crate::engine::scratch::remove_stale_checkouts;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::PlanStatus;
use crate::model::text::count;

pub(crate) fn doctor(ws: &Workspace, fix: bool) -> Result<Diagnosis> {
    let mut found = Diagnosis { fixing: fix && !ws.dry_run, ..Diagnosis::default() };
    let has_database = check_database(ws, &mut found)?;
    check_setup(ws, &mut found, has_database)?;
    check_locks(&ws.repo, &mut found)?;
    if !has_database || !ws.store.exists() {
        return Ok(found);
    }
    // The other checks need the repository's lock.
    if let Err(error) = ws.store.lock_file("lock") {
        found.add_error(Health::Broken, &error);
        return Ok(found);
    }
    check_worktrees(ws, &mut found)?;
    check_journal(ws, &mut found)?;
    check_events(ws, &mut found)?;
    if found.fixing {
        // Anything that stops it from taking the lock was reported above.
        let _ = remove_stale_checkouts(ws);
    }
    if !check_objects(ws, &mut found)? {
        return Ok(found);
    }
    let paused = ws.paused()?.map(|paused| paused.script.plan.id);
    for plan in ws.store.plans()? {
        if plan.status != PlanStatus::Abandoned && Some(plan.id) != paused {
            check_plan_against_git(ws, plan.id, &mut found)?;
        }
    }
    Ok(found)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Health {
    /// Worth knowing, but nothing is wrong.
    Note,
    /// `--fix` would fix it.
    Fixable,
    Fixed,
    /// A person must fix it.
    Broken,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub state: Health,
    pub message: String,
    /// What fixes it, or what fixed it.
    pub remedy: String,
}

/// A part of the setup that is checked.
#[derive(Clone, Copy, Debug, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Part {
    Git,
    Trunk,
    Remote,
    Hooks,
    Forge,
}

#[derive(Debug, Serialize)]
pub(crate) struct PartCheck {
    pub name: Part,
    /// If not, a finding says what to do.
    pub ok: bool,
    pub detail: String,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Diagnosis {
    pub checks: Vec<PartCheck>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    fixing: bool,
}

impl Diagnosis {
    fn add(&mut self, state: Health, message: impl Into<String>, remedy: impl Into<Hint>) {
        let state = if state == Health::Fixable && self.fixing { Health::Fixed } else { state };
        let (message, remedy) = (message.into(), remedy.into().to_string());
        self.findings.push(Finding { state, message, remedy });
    }

    fn add_error(&mut self, state: Health, error: &Error) {
        self.add(state, &error.message, error.typed_hint());
    }

    /// The error for the problems that remain.
    pub fn failure(&self) -> Option<Error> {
        let having = |state| self.findings.iter().filter(|finding| finding.state == state).count();
        let (fixable, broken) = (having(Health::Fixable), having(Health::Broken));
        let fix = Command::Doctor.flag(Flag::Fix);
        let hint = match (fixable, broken) {
            (0, 0) => return None,
            (0, _) => hint!("follow the advice under each problem"),
            _ => {
                hint!("{} fixes what it can; {} reverts its changes to a plan", fix, Command::Undo)
            }
        };
        let message = format!("found {}", count(fixable + broken, "problem"));
        Some(Error::new(Code::NeedsDoctor, message, hint))
    }
}
