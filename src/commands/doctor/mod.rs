//! `stack doctor`: where the plan and git disagree, and mending that without losing anything.

mod plans;
mod set_up;
mod state;

use plans::check_plan_against_git;
use serde::Serialize;
use set_up::check_set_up;
use state::{check_database, check_events, check_journal, check_locks, check_writable};

use crate::engine::Workspace;
use crate::engine::scratch::remove_stale_checkouts;
use crate::error::{Code, Error, Result};
use crate::hint::{Arguments, Command, Flag, Hint, hint};
use crate::model::PlanStatus;
use crate::model::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Health {
    /// Worth knowing, but nothing is wrong.
    Note,
    /// `--fix` would mend it.
    Fixable,
    Fixed,
    /// It takes a person.
    Broken,
}

#[derive(Debug, Serialize)]
pub(crate) struct Diagnosis {
    pub state: Health,
    pub message: String,
    /// What mends it, or did.
    pub remedy: String,
}

/// A part of the set-up that is looked at.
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

#[derive(Debug, Serialize)]
pub(crate) struct Checkup {
    pub checks: Vec<PartCheck>,
    pub findings: Vec<Diagnosis>,
    #[serde(skip)]
    fixing: bool,
}

impl Checkup {
    fn add(&mut self, state: Health, message: impl Into<String>, remedy: impl Into<Hint>) {
        let state = if state == Health::Fixable && self.fixing { Health::Fixed } else { state };
        let (message, remedy) = (message.into(), remedy.into().to_string());
        self.findings.push(Diagnosis { state, message, remedy });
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

pub(crate) fn doctor(ws: &Workspace, fix: bool) -> Result<Checkup> {
    let fixing = fix && !ws.dry_run;
    let mut checkup = Checkup { checks: Vec::new(), findings: Vec::new(), fixing };
    let is_sound = check_database(ws, &mut checkup)?;
    check_set_up(ws, &mut checkup, is_sound)?;
    check_locks(&ws.repo, &mut checkup)?;
    if is_sound && ws.store.exists() && check_writable(ws, &mut checkup) {
        check_journal(ws, &mut checkup)?;
        check_events(ws, &mut checkup)?;
        if fixing {
            // What keeps it from the lock has been reported above.
            let _ = remove_stale_checkouts(ws);
        }
        let paused = ws.paused()?.map(|paused| paused.script.plan.id);
        let plans = ws
            .store
            .plans()?
            .into_iter()
            .filter(|plan| plan.status != PlanStatus::Abandoned && Some(plan.id) != paused);
        plans.into_iter().try_for_each(|plan| check_plan_against_git(ws, plan.id, &mut checkup))?;
    }
    Ok(checkup)
}
