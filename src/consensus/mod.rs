//! Consensus planning: one agent drafts, code checks, and two others review until both approve.
//!
//! ```text
//! draft ──► architect-review ──► critic-review ──► complete
//!   ▲─────────────── iterate ─────────┘
//! ```

mod answers;
mod prompts;
mod proposal;
mod session;
mod turns;

pub(crate) use proposal::{Commission, Proposal, propose};
pub(crate) use session::{Drafting, Orders, draft};
