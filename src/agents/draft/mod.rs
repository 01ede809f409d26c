//! Consensus planning: one agent drafts, code checks, and two others review until both approve.
//!
//! ```text
//! draft ──► architect-review ──► critic-review ──► complete
//!   ▲─────────────── iterate ─────────┘
//! ```

mod answers;
mod brief;
mod check;
mod import;
mod prompts;
mod proposal;
mod rounds;
mod session;
mod stored;

pub(crate) use brief::BriefChoice;
pub(super) use proposal::{Proposal, propose};
pub(super) use rounds::require_agents;
pub(crate) use session::{DraftOptions, DraftOutcome, draft};
pub(crate) use stored::{DraftSelector, cancel_draft, find_draft};
