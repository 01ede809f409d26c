//! What tickets, phases and tasks have in common, so that an update can compare them in one way.

use crate::model::{CommitId, Phase, PhaseId, Task, TaskId, TaskStatus, Ticket, TicketId};

pub(super) struct Entry<'a, Id> {
    pub id: Id,
    pub name: &'a str,
    /// Neither dropped nor abandoned.
    pub active: bool,
    pub commit: Option<CommitId>,
}

pub(super) fn ticket(it: &Ticket) -> Entry<'_, TicketId> {
    Entry { id: it.id, name: &it.name, active: it.is_in_plan(), commit: None }
}

pub(super) fn phase(it: &Phase) -> Entry<'_, PhaseId> {
    Entry { id: it.id, name: &it.name, active: it.is_active(), commit: it.commit() }
}

pub(super) fn task(it: &Task) -> Entry<'_, TaskId> {
    Entry { id: it.id, name: &it.text, active: it.status != TaskStatus::Dropped, commit: None }
}
