//! The plan tree and its rules. Nothing here reads or writes anything.

mod event;
pub(crate) mod feedback;
mod git_state;
pub(crate) mod graph;
mod ids;
pub(crate) mod labelled;
pub mod naming;
mod plan;
mod readiness;
mod review;
mod status;
pub(crate) mod text;
pub(crate) mod usage;
mod verdict;

pub(crate) use event::{EventKind, PreHook};
pub(crate) use git_state::{Landed, Link, PhaseCommit, Shared, Span, TrackedBranch};
pub(crate) use ids::string_form;
pub use ids::{CommitId, PhaseId, PlanId, TaskId, TicketId, Time};
pub use naming::{Branch, Slug};
pub(crate) use plan::select::{PhaseAt, TaskAt};
pub(crate) use plan::shape::add_missing;
pub use plan::{Approval, Check, On, Phase, Plan, PlanType, Task, Ticket, TicketKind};
pub(crate) use readiness::{Checks, Decision, Dismissal, Obstacle, Queue, Readiness};
pub(crate) use review::{
    PublishedReview, ReviewNumber, ReviewRecord, ReviewRequests, ReviewSnapshot, ReviewState,
};
pub(crate) use status::{Move, Transition};
pub use status::{PhaseStatus, PlanStatus, TaskStatus, TicketStatus};
pub(crate) use verdict::Verdict;
