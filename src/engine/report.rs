//! What a rewrite, a push and acceptance checks did. These field names are promised to scripts.

use serde::{Deserialize, Serialize};

use super::survey::StackCommit;
use super::view::TicketView;
use crate::git::{Head, RefMove};
use crate::model::{Branch, Check, CommitId, Plan, PlanStatus, Slug};

/// What a rewrite did.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Report {
    /// Trunk, if it was fast-forwarded.
    pub trunk: Option<RefMove>,
    pub merged: Vec<TicketSummary>,
    /// Tickets that got their branch.
    pub created: Vec<TicketSummary>,
    /// Branches that were removed, with their merged or deleted tickets.
    pub deleted: Vec<Branch>,
    /// Tickets that pulled in commits that others pushed.
    pub taken_in: Vec<TicketSummary>,
    /// Tickets that became `reviewed` because their reviews are approved.
    pub approved: Vec<TicketSummary>,
    /// Tickets that are `ready_for_review` again, because their reviews are no longer approved.
    pub unapproved: Vec<TicketSummary>,
    /// Tickets whose reviews were moved off a branch that has left the stack.
    pub retargeted: Vec<TicketSummary>,
    pub amended: Vec<Amended>,
    /// Files with changes that `absorb` found no phase for.
    pub left: Vec<String>,
    pub restacked: Vec<TicketSummary>,
    pub skipped: Vec<Skipped>,
    /// What is checked out now, if that changed.
    pub switched_to: Option<Head>,
    #[serde(skip_deserializing)]
    pub submitted: Option<Submitted>,
    /// The `stack land` command to run next, if this rewrite was part of one.
    #[serde(skip)]
    pub then: Option<String>,
}

/// A ticket, in a report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TicketSummary {
    pub position: usize,
    pub slug: Slug,
    pub name: String,
    pub branch: Option<Branch>,
}

impl TicketSummary {
    pub fn of(plan: &Plan, index: usize) -> Self {
        let ticket = &plan.tickets[index];
        Self {
            position: index + 1,
            slug: ticket.slug.clone(),
            name: ticket.name.clone(),
            branch: ticket.branch().cloned(),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Skipped {
    #[serde(flatten)]
    pub ticket: TicketSummary,
    pub reason: String,
}

/// A phase whose commit was changed on purpose.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Amended {
    /// Its selector, which is the commit's short id if it has no phase.
    pub phase: String,
    pub name: String,
    pub commit: Option<CommitId>,
    pub files: Vec<String>,
    /// Whether `commit` is a new one, because the phase's own has been pushed and must stay.
    #[serde(default)]
    pub added: bool,
}

impl Amended {
    pub fn of(plan: &Plan, target: &StackCommit, files: Vec<String>) -> Self {
        let (phase, name) = match target.phase {
            Some(at) => (at.to_string(), plan.phase(at).name.clone()),
            None => (target.commit.id.short(), target.commit.subject()),
        };
        Self { phase, name, commit: None, files, added: false }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Submitted {
    pub remote: String,
    /// Bottom first.
    pub tickets: Vec<SubmittedTicket>,
    pub verified: Vec<Verified>,
    pub plan_status: PlanStatus,
}

#[derive(Debug, Serialize)]
pub(crate) struct SubmittedTicket {
    /// Whether the push moved its branch on the remote.
    pub pushed: bool,
    /// Whether it was left as the remote has it, because it was only restacked.
    pub only_restacked: bool,
    #[serde(flatten)]
    pub ticket: TicketView,
}

/// One ticket's results.
#[derive(Debug, Serialize)]
pub(crate) struct Verified {
    pub position: usize,
    pub slug: Slug,
    pub name: String,
    pub commit: CommitId,
    pub checks: Vec<CheckRun>,
    #[serde(skip)]
    pub in_place: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct CheckRun {
    #[serde(flatten)]
    pub check: Check,
    pub result: CheckResult,
    pub reason: Option<String>,
    /// The end of what a failed check wrote.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckResult {
    Passed,
    /// It passed on the same tree before.
    Remembered,
    Failed,
    /// It is for the reviewer.
    Manual,
}
