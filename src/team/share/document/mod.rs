//! A plan as it is shared. This is format 1, which is fixed: a change here needs a new number.
//!
//! It leaves out what is one clone's own: acceptance, its local slug, and unpushed commits.

mod convert;
mod validate;

use serde::{Deserialize, Serialize};

use super::json_file::JsonFile;
use crate::model::{
    Approval, Branch, Check, CommitId, On, PhaseId, PhaseStatus, PlanId, PlanType, Slug, TaskId,
    TaskStatus, TicketId, TicketKind, TicketStatus, Time,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlanDoc {
    pub format: u64,
    pub id: PlanId,
    pub title: Option<String>,
    pub intent: String,
    pub status: SharedStatus,
    pub branch: Option<Branch>,
    pub base_ref: Option<String>,
    pub base_branch: Option<Branch>,
    pub base_sha: Option<CommitId>,
    pub source: Option<String>,
    #[serde(rename = "type")]
    pub plan_type: Option<PlanType>,
    pub closed_decisions: Vec<String>,
    pub notes: String,
    pub created_at: Time,
    pub tickets: Vec<TicketDoc>,
}

impl JsonFile for PlanDoc {
    const FILE: &str = "plan.json";
    const FORMAT: u64 = 1;
}

/// A plan's status, without "accepted", which is each clone's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SharedStatus {
    Open,
    Completed,
    Abandoned,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TicketDoc {
    pub id: TicketId,
    pub slug: Slug,
    pub name: String,
    pub detail: String,
    pub status: TicketStatus,
    pub status_changed_at: Time,
    pub skills: Vec<String>,
    pub on: On,
    pub depends_on: Option<Vec<TicketId>>,
    pub write_scope: Vec<String>,
    pub acceptance: Vec<Check>,
    pub milestone: bool,
    pub kind: TicketKind,
    pub approval: Approval,
    pub branch: Option<Branch>,
    pub started_at: Option<Time>,
    pub pushed: Option<Pushed>,
    pub merged: bool,
    pub landed: Option<LandedDoc>,
    pub phases: Vec<PhaseDoc>,
}

/// A ticket's branch as it was pushed. The remote's branch, where it differs, is the truth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pushed {
    pub base: CommitId,
    pub tip: CommitId,
    pub at: Option<Time>,
    pub commits: Vec<CommitDoc>,
}

/// How a merged ticket reached trunk.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LandedDoc {
    /// The commit of trunk that has it.
    pub commit: CommitId,
    /// Its branch's tip, if trunk has all of that.
    pub tip: Option<CommitId>,
}

/// A phase's commit, with enough about it to find it again after a rewrite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommitDoc {
    pub phase: PhaseId,
    pub commit: CommitId,
    pub folded: bool,
    pub author_time: i64,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PhaseDoc {
    pub id: PhaseId,
    pub name: String,
    pub detail: String,
    pub status: PhaseStatus,
    pub tasks: Vec<TaskDoc>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TaskDoc {
    pub id: TaskId,
    pub text: String,
    pub detail: String,
    pub status: TaskStatus,
    pub parallel: bool,
    pub optional: bool,
    pub depth: u8,
    pub approval: Approval,
}

impl PlanDoc {
    pub fn ticket(&self, id: TicketId) -> Option<&TicketDoc> {
        self.tickets.iter().find(|ticket| ticket.id == id)
    }

    fn phases(&self) -> impl Iterator<Item = &PhaseDoc> {
        self.tickets.iter().flat_map(|ticket| &ticket.phases)
    }

    fn tasks(&self) -> impl Iterator<Item = &TaskDoc> {
        self.phases().flat_map(|phase| &phase.tasks)
    }

    /// The ids of its tickets, phases and tasks.
    pub fn item_ids(&self) -> impl Iterator<Item = String> {
        let tickets = self.tickets.iter().map(|ticket| ticket.id.to_string());
        let phases = self.phases().map(|phase| phase.id.to_string());
        tickets.chain(phases).chain(self.tasks().map(|task| task.id.to_string()))
    }
}

impl TicketDoc {
    /// Whether its status is one of a ticket that has not been started.
    pub fn is_unstarted(&self) -> bool {
        matches!(self.status, TicketStatus::Pending | TicketStatus::Dropped)
    }

    /// Its branch while that is part of the stack.
    pub fn live(&self) -> Option<&Branch> {
        self.branch.as_ref().filter(|_| !self.merged && self.status != TicketStatus::Abandoned)
    }
}
