//! Records that undo leaves alone: a plan's issues, and the checks that have passed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::Result;
use crate::forge::issues::IssueNumber;
use crate::model::{Check, CommitId, Plan, Ticket, TicketId};
use crate::store::RecordKind;

/// What a pass is remembered for. A check may rely on the set-up and on the checks before it, so
/// they pass together or not at all.
#[derive(Serialize)]
pub(crate) struct CheckSequence<'a> {
    pub setup: Option<&'a str>,
    pub checks: Vec<&'a Check>,
}

impl<'a> CheckSequence<'a> {
    pub fn of(ws: &'a Workspace, ticket: &'a Ticket) -> Result<Self> {
        let commands = ticket.acceptance.iter().filter(|it| matches!(it, Check::Command { .. }));
        Ok(Self { setup: ws.repo.config()?.get("stack.verifySetup"), checks: commands.collect() })
    }

    pub fn has_passed(&self, ws: &Workspace, commit: CommitId) -> Result<bool> {
        Ok(self.checks.is_empty()
            || ws.store.has_passed(&ws.repo.tree_of(commit)?.to_string(), self)?)
    }

    pub fn set_passed(&self, ws: &Workspace, commit: CommitId, passed: bool) -> Result<()> {
        ws.store.set_passed(&ws.repo.tree_of(commit)?.to_string(), self, passed)
    }
}

/// The ticket's checks, if they have passed on its tip.
pub(crate) fn passed_checks<'a>(ws: &'a Workspace, ticket: &'a Ticket) -> Result<Vec<&'a Check>> {
    let sequence = CheckSequence::of(ws, ticket)?;
    match ticket.live() {
        Some(tracked) if sequence.has_passed(ws, tracked.tip)? => Ok(sequence.checks),
        _ => Ok(Vec::new()),
    }
}

/// Which issues a plan has. It is stored, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EpicRecord {
    /// The web address of the repository that has them.
    pub repository: String,
    pub epic: Option<IssueNumber>,
    pub verify: Option<IssueNumber>,
    pub tickets: BTreeMap<TicketId, IssueNumber>,
    /// The tickets whose issue was closed at their merge. If a person reopens it, it stays open.
    pub closed: Vec<TicketId>,
}

pub(crate) fn epic_record(ws: &Workspace, plan: &Plan) -> Result<Option<EpicRecord>> {
    ws.store.record(RecordKind::Epics, &plan.id.to_string())
}

pub(crate) fn set_epic_record(ws: &Workspace, plan: &Plan, record: &EpicRecord) -> Result<()> {
    match ws.dry_run {
        true => Ok(()),
        false => ws.store.set_record(RecordKind::Epics, &plan.id.to_string(), record),
    }
}

/// The ticket's issue, if this clone knows of one.
pub(crate) fn issue_of(ws: &Workspace, plan: &Plan, index: usize) -> Result<Option<IssueNumber>> {
    let record = epic_record(ws, plan)?;
    Ok(record.and_then(|record| record.tickets.get(&plan.tickets[index].id).copied()))
}
