//! How the work on one ticket ended.

use serde::Serialize;

use crate::engine::report::TicketSummary;
use crate::error::{Code, Error, Kind};
use crate::hint::Hint;
use crate::model::usage::Usage;

/// Where a ticket is when the run ends.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub(crate) enum Ending {
    Done,
    /// Its work is committed and verified, and waits at a milestone.
    Unreviewed {
        reason: String,
        hint: Hint,
    },
    /// It needs a person.
    Waiting {
        reason: String,
        hint: Hint,
    },
    /// A ticket that it depends on is not done.
    Blocked {
        reason: String,
    },
    Failed {
        reason: String,
        hint: Hint,
    },
    Interrupted,
}

impl Ending {
    pub fn waiting(reason: impl Into<String>, hint: Hint) -> Self {
        Self::Waiting { reason: reason.into(), hint }
    }

    /// Its name, and its reason if it has one.
    pub fn words(&self) -> (&'static str, &str) {
        match self {
            Self::Done => ("done", ""),
            Self::Unreviewed { reason, .. } => ("unreviewed", reason),
            Self::Waiting { reason, .. } => ("waiting", reason),
            Self::Blocked { reason } => ("blocked", reason),
            Self::Failed { reason, .. } => ("failed", reason),
            Self::Interrupted => ("not finished", ""),
        }
    }

    /// What a person must do, if the ticket stopped for a reason of its own.
    pub fn hint(&self) -> Option<&Hint> {
        match self {
            Self::Unreviewed { hint, .. }
            | Self::Waiting { hint, .. }
            | Self::Failed { hint, .. } => Some(hint),
            Self::Done | Self::Blocked { .. } | Self::Interrupted => None,
        }
    }

    pub fn of(error: &Error) -> Self {
        let (reason, hint) = (error.message.clone(), error.typed_hint());
        let is_taken = matches!(error.code, Code::Claimed | Code::WorktreeBusy);
        match is_taken || error.code.kind() == Kind::Stopped {
            true => Self::Waiting { reason, hint },
            false => Self::Failed { reason, hint },
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct TicketRun {
    #[serde(flatten)]
    pub ticket: TicketSummary,
    #[serde(flatten)]
    pub ending: Ending,
    /// Its worktree, if that was kept.
    pub worktree: Option<String>,
    /// A log for each call of an agent in this run.
    pub logs: Vec<String>,
    /// What its agents have used in all runs, if they report it.
    pub usage: Option<Usage>,
    /// What would let it go on in this run.
    #[serde(skip)]
    pub awaits: Option<Awaited>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Awaited {
    Answer,
    /// Its dependencies conflict, which the restack offers to a worker.
    Restack,
}

impl TicketRun {
    pub fn new(ticket: TicketSummary, ending: Ending) -> Self {
        Self { ticket, ending, worktree: None, logs: Vec::new(), usage: None, awaits: None }
    }
}
