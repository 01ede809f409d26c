//! The plan tree: a plan has tickets, a ticket has phases, a phase has tasks.

mod edit;
mod lifecycle;
mod ready;
pub(super) mod select;
pub(super) mod shape;
mod stack;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::{
    Branch, CommitId, Landed, Link, PhaseCommit, PhaseId, PhaseStatus, PlanId, PlanStatus, Shared,
    Slug, Span, TaskId, TaskStatus, TicketId, TicketStatus, Time, TrackedBranch,
};

/// An intent, and the ordered tickets that carry it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    /// Its identity.
    pub id: PlanId,
    /// Its name on the command line, unique in the repository.
    pub slug: Slug,
    /// The title of the file it came from.
    pub title: Option<String>,
    /// What the whole change is for.
    pub intent: String,
    /// Its status.
    pub status: PlanStatus,
    /// Replaces the prefix and the plan's slug in branch names.
    pub branch: Option<Branch>,
    /// What the user asked the stack to start from, in place of trunk.
    pub base_ref: Option<String>,
    /// The branch that the stack merges into, recorded at the first start.
    pub base_branch: Option<Branch>,
    /// The commit that the first ticket's branch started from.
    pub base_sha: Option<CommitId>,
    /// The document that the plan was written from, such as a PRD.
    pub source: Option<String>,
    /// What sort of change it is.
    pub plan_type: Option<PlanType>,
    /// Decisions that everyone who works on or reviews a ticket must follow.
    pub closed_decisions: Vec<String>,
    /// Markdown that belongs to no ticket.
    pub notes: String,
    /// The file it was imported from, relative to the work tree's root.
    pub(crate) imported_from: Option<String>,
    /// Whether `plan use` picked it.
    pub(crate) chosen: bool,
    /// Whether it holds commands from a pull or a draft that nobody here has accepted.
    pub(crate) needs_accept: bool,
    /// Set once it has been pushed or pulled.
    pub(crate) shared: Option<Shared>,
    /// Whether `create` or `adopt` made it to hold a stack, and nobody wrote it.
    #[serde(default)]
    pub(crate) implicit: bool,
    /// When it was made.
    pub created_at: Time,
    /// When it, or anything in it, last changed.
    pub updated_at: Time,
    /// Its tickets in order, dropped ones included.
    pub tickets: Vec<Ticket>,
}

/// One reviewable branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ticket {
    /// Its identity.
    pub id: TicketId,
    /// Its name on the command line, unique in the plan.
    pub slug: Slug,
    /// Its name for people, and its review's title.
    pub name: String,
    /// Its description, in markdown.
    pub detail: String,
    /// Its status.
    pub status: TicketStatus,
    /// Whether its work is in trunk.
    pub merged: bool,
    /// The skills needed to work on it.
    pub skills: Vec<String>,
    /// What it stacks on.
    pub on: On,
    /// What must be finished before it starts. `None` means the previous ticket.
    pub depends_on: Option<Vec<TicketId>>,
    /// Globs for the files it may change. Empty means any file.
    pub write_scope: Vec<String>,
    /// What must be true when it is finished.
    pub acceptance: Vec<Check>,
    /// Whether a review gate follows it.
    pub milestone: bool,
    /// Who is meant to do the work.
    pub kind: TicketKind,
    /// Whether a person must agree before work starts.
    pub approval: Approval,
    #[serde(rename = "cut")]
    pub(crate) tracked: Option<TrackedBranch>,
    /// The branch as it was last pushed or pulled in from the remote: the lease for the next push.
    pub(crate) pushed: Option<Span>,
    /// Its name on the remote, if it was renamed here after a push. A review cannot change its branch.
    #[serde(default)]
    pub(crate) pushed_as: Option<Branch>,
    /// Whether its branch only follows the remote's: nothing here rewrites or pushes it.
    #[serde(default)]
    pub(crate) frozen: bool,
    /// Where it was seen in trunk. `None` if the user marked it as merged.
    pub(crate) landed: Option<Landed>,
    /// When its branch was created.
    pub started_at: Option<Time>,
    /// When a push last moved its branch.
    pub pushed_at: Option<Time>,
    /// When its status last changed.
    pub status_changed_at: Time,
    /// Its phases in order, dropped ones included.
    pub phases: Vec<Phase>,
}

/// One commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Phase {
    /// Its identity.
    pub id: PhaseId,
    /// Its name, and its commit's default subject.
    pub name: String,
    /// Its description, in markdown.
    pub detail: String,
    /// Whether it is still part of the plan.
    pub status: PhaseStatus,
    pub(crate) commit: Option<PhaseCommit>,
    /// Its tasks in order, dropped ones included.
    pub tasks: Vec<Task>,
}

/// One thing to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Task {
    /// Its identity.
    pub id: TaskId,
    /// What to do.
    pub text: String,
    /// Its description, in markdown.
    pub detail: String,
    /// Its status.
    pub status: TaskStatus,
    /// Whether it can be worked on at the same time as the parallel tasks next to it.
    pub parallel: bool,
    /// Whether the plan's author marked it as optional.
    pub optional: bool,
    /// How deeply it is nested under earlier tasks: 0 for not at all.
    pub depth: u8,
    /// Whether a person must agree before work starts.
    pub approval: Approval,
}

/// What a ticket stacks on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum On {
    /// The nearest earlier ticket with a live branch, else trunk.
    #[default]
    Previous,
    /// Trunk.
    Trunk,
    /// This ticket or, while it has no live branch, what it stacks on.
    Ticket(TicketId),
}

/// One acceptance check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Check {
    /// A shell command line that must exit 0.
    Command {
        /// The command line, run as written.
        command: String,
        /// Text that its standard output must contain as whole lines.
        prints: Option<String>,
    },
    /// Something for the reviewer to look at.
    Manual {
        /// What to look for.
        text: String,
    },
}

/// Whether a ticket or task needs a person's approval.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approval {
    /// It needs none.
    #[default]
    NotNeeded,
    /// It is waiting for approval.
    Required,
    /// It has been approved.
    Granted {
        /// The approver's git identity.
        by: String,
        /// When they approved.
        at: Time,
    },
}

/// Who is meant to do a ticket's work.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum TicketKind {
    /// An agent can do it alone.
    #[default]
    Auto,
    /// An agent and a person together.
    Hybrid,
    /// A person.
    Human,
}

/// What sort of change a plan is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum PlanType {
    /// Fixes something.
    Bug,
    /// Adds something.
    Feature,
    /// Changes structure, not behaviour.
    Refactor,
    /// Changes how the project is built or run.
    Infra,
}

impl Plan {
    /// A plan with no tickets.
    pub(crate) fn new(slug: Slug, intent: String, now: Time) -> Self {
        Self {
            id: PlanId::generate(),
            slug,
            title: None,
            intent,
            status: PlanStatus::InProgress,
            branch: None,
            base_ref: None,
            base_branch: None,
            base_sha: None,
            source: None,
            plan_type: None,
            closed_decisions: Vec::new(),
            notes: String::new(),
            imported_from: None,
            chosen: false,
            needs_accept: false,
            shared: None,
            implicit: false,
            created_at: now,
            updated_at: now,
            tickets: Vec::new(),
        }
    }
}

impl Ticket {
    /// A pending ticket with no phases.
    pub(crate) fn new(slug: Slug, name: String, now: Time) -> Self {
        Self {
            id: TicketId::generate(),
            slug,
            name,
            detail: String::new(),
            status: TicketStatus::Pending,
            merged: false,
            skills: Vec::new(),
            on: On::Previous,
            depends_on: None,
            write_scope: Vec::new(),
            acceptance: Vec::new(),
            milestone: false,
            kind: TicketKind::Auto,
            approval: Approval::NotNeeded,
            tracked: None,
            pushed: None,
            pushed_as: None,
            frozen: false,
            landed: None,
            started_at: None,
            pushed_at: None,
            status_changed_at: now,
            phases: Vec::new(),
        }
    }

    /// Its branch, once it has been started.
    pub fn branch(&self) -> Option<&Branch> {
        self.tracked.as_ref().map(|tracked| &tracked.branch)
    }

    /// The name of its branch on the remote, and of its review's.
    pub(crate) fn remote_branch(&self) -> Option<&Branch> {
        self.branch().map(|local| self.pushed_as.as_ref().unwrap_or(local))
    }

    /// Gives its branch another name here. One that was pushed keeps its name on the remote.
    pub(crate) fn rename_branch(&mut self, branch: Branch) {
        let on_remote = self.remote_branch().filter(|it| self.pushed.is_some() && **it != branch);
        self.pushed_as = on_remote.cloned();
        self.tracked.iter_mut().for_each(|tracked| tracked.branch = branch.clone());
    }

    /// Its branch while that is part of the stack: started, and neither abandoned nor merged.
    pub(crate) fn live(&self) -> Option<&TrackedBranch> {
        self.tracked.as_ref().filter(|_| !self.merged && self.status != TicketStatus::Abandoned)
    }

    /// Whether it is still part of the plan: neither dropped nor abandoned.
    pub(crate) fn is_in_plan(&self) -> bool {
        !matches!(self.status, TicketStatus::Dropped | TicketStatus::Abandoned)
    }

    /// The phases that are not dropped, each with its index.
    pub(crate) fn active_phases(&self) -> impl Iterator<Item = (usize, &Phase)> {
        self.phases.iter().enumerate().filter(|(_, phase)| phase.is_active())
    }

    /// The indices of the phases that still need a commit.
    pub(crate) fn open_phases(&self) -> impl Iterator<Item = usize> {
        self.active_phases().filter(|(_, phase)| phase.commit().is_none()).map(|(index, _)| index)
    }
}

impl Phase {
    /// An active phase with no tasks.
    pub(crate) fn new(name: String) -> Self {
        Self {
            id: PhaseId::generate(),
            name,
            detail: String::new(),
            status: PhaseStatus::Active,
            commit: None,
            tasks: Vec::new(),
        }
    }

    pub(crate) fn is_active(&self) -> bool {
        self.status == PhaseStatus::Active
    }

    /// The commit on the ticket's branch that holds this phase.
    pub fn commit(&self) -> Option<CommitId> {
        self.commit.as_ref().filter(|commit| commit.link != Link::Missing).map(|commit| commit.id)
    }

    /// The recorded commit, if its relation to the phase is `link`.
    pub(crate) fn linked(&self, link: Link) -> Option<CommitId> {
        self.commit.as_ref().filter(|commit| commit.link == link).map(|commit| commit.id)
    }

    /// The tasks that are not dropped, each with its index.
    pub(crate) fn active_tasks(&self) -> impl Iterator<Item = (usize, &Task)> {
        self.tasks.iter().enumerate().filter(|(_, task)| task.status != TaskStatus::Dropped)
    }
}

impl Task {
    /// A pending task.
    pub(crate) fn new(text: String) -> Self {
        Self {
            id: TaskId::generate(),
            text,
            detail: String::new(),
            status: TaskStatus::Pending,
            parallel: false,
            optional: false,
            depth: 0,
            approval: Approval::NotNeeded,
        }
    }

    /// Whether it is still to be done.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.status, TaskStatus::Pending | TaskStatus::InProgress)
    }
}
