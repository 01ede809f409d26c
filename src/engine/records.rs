//! Records that undo leaves alone: a plan's issues, and the checks that have passed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Workspace;
use crate::error::Result;
use crate::forge::issues::IssueNumber;
use crate::model::{Check, Plan, TicketId};
use crate::store::RecordKind;

/// The ticket's checks that have passed on its tip.
pub(crate) fn passed_checks<'a>(
    ws: &Workspace,
    plan: &'a Plan,
    index: usize,
) -> Result<Vec<&'a Check>> {
    let ticket = &plan.tickets[index];
    let mut passed = Vec::new();
    for (check, tracked) in ticket.acceptance.iter().zip(ticket.live().into_iter().cycle()) {
        if ws.store.has_passed(&ws.repo.tree_of(tracked.tip)?.to_string(), check)? {
            passed.push(check);
        }
    }
    Ok(passed)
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
