//! The plan tree and its rules. Nothing here reads or writes anything.

mod cut;
mod edit;
mod event;
mod ids;
mod lifecycle;
pub mod naming;
mod plan;
mod ready;
mod review;
mod select;
mod stack;
pub(crate) mod text;
mod verdict;

pub(crate) use cut::{Cut, Landed, Link, PhaseCommit, Shared, Span};
pub(crate) use event::{EventKind, Veto};
pub(crate) use ids::string_form;
pub use ids::{CommitId, PhaseId, PlanId, TaskId, TicketId, Time};
pub(crate) use lifecycle::{Move, Transition};
pub use lifecycle::{PhaseStatus, PlanStatus, TaskStatus, TicketStatus};
pub use naming::{Branch, Slug};
pub use plan::{Approval, Check, On, Phase, Plan, PlanType, Task, Ticket, TicketKind};
pub(crate) use review::{
    Checks, Decision, Invite, ReviewNumber, ReviewRecord, ReviewState, Sent, Sighting,
};
pub(crate) use select::{PhaseAt, TaskAt};
pub(crate) use verdict::Verdict;
