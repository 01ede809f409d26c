//! Consensus planning: one agent drafts, code checks, and two others review until both approve.
//!
//! ```text
//! draft ──► architect-review ──► critic-review ──► complete
//!   ▲─────────────── iterate ─────────┘
//! ```

mod answers;
mod brief;
mod import;
mod prompts;
pub(super) mod proposal;
mod session;
mod steps;
mod stored;
mod turns;

pub(crate) use brief::BriefChoice;
pub(super) use proposal::{Proposal, ProposalRequest};
pub(crate) use session::{DraftOptions, Drafting, draft};
pub(super) use steps::agent_commands;
pub(crate) use stored::{Wanted, cancel_draft, find_draft};
