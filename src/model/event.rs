//! The events that hooks run for.

use strum::{Display, EnumIter, EnumString, VariantNames};

/// Something that has happened. Hooks run for it after the change is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames, EnumIter)]
pub(crate) enum EventKind {
    #[strum(serialize = "ticket.started")]
    TicketStarted,
    #[strum(serialize = "phase.committed")]
    PhaseCommitted,
    #[strum(serialize = "ticket.pushed")]
    TicketPushed,
    #[strum(serialize = "ticket.ready_for_review")]
    TicketReadyForReview,
    #[strum(serialize = "ticket.reviewed")]
    TicketReviewed,
    #[strum(serialize = "ticket.completed")]
    TicketCompleted,
    #[strum(serialize = "ticket.merged")]
    TicketMerged,
    #[strum(serialize = "plan.accepted")]
    PlanAccepted,
    #[strum(serialize = "plan.completed")]
    PlanCompleted,
    #[strum(serialize = "run.waiting")]
    RunWaiting,
    #[strum(serialize = "run.finished")]
    RunFinished,
}

super::string_form!(EventKind);

/// Something about to happen, which a hook can prevent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter)]
pub(crate) enum PreHook {
    #[strum(serialize = "pre-start")]
    Start,
    #[strum(serialize = "pre-commit-phase")]
    CommitPhase,
    #[strum(serialize = "pre-submit")]
    Submit,
}
