//! `stack phase`.

use crate::cli::{Context, Reply};
use crate::commands::phase;
use crate::error::Result;
use crate::plans::fields::{NewPhase, PhaseFields};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// Add a phase at the end of a ticket
    Add {
        /// A slug or a position
        ticket: String,
        /// What its commit does; also that commit's subject
        name: String,
        /// More detail, in markdown
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<String>,
    },
    /// Edit a phase in the plan; `stack amend` changes its commit
    Edit {
        /// TICKET/N [default: the phase being worked on]
        phase: Option<String>,
        /// Its new name
        #[arg(long, allow_hyphen_values = true)]
        name: Option<String>,
        /// More detail, in markdown
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<String>,
    },
    /// Move a phase and its commit, within its ticket or to another
    Move {
        /// TICKET/N, or a commit
        phase: String,
        /// TICKET/M, a position in its own ticket, or a ticket's slug for its end
        position: String,
    },
    /// Join a phase and its commit with the one before
    Squash {
        /// TICKET/N, or a commit [default: the checked-out ticket's newest]
        phase: Option<String>,
        /// The commit's message [default: both messages]
        #[arg(long, short, allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Delete a phase, and take its commit out of the branches above
    Delete {
        /// TICKET/N, or a commit
        phase: String,
    },
    /// Remove an uncommitted phase from the plan
    Drop {
        /// TICKET/N [default: the phase being worked on]
        phase: Option<String>,
    },
    /// Restore a dropped phase
    Restore { phase: String },
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let ws = cx.workspace()?;
        Ok(Reply::edited(match self {
            Self::Add { ticket, name, detail } => {
                let new = NewPhase { name, ..NewPhase::default() };
                phase::add(ws, &ticket, &new, &PhaseFields { name: None, detail })
            }
            Self::Edit { phase, name, detail } => {
                phase::edit(ws, phase.as_deref(), &PhaseFields { name, detail })
            }
            Self::Move { phase, position } => {
                let (ticket, position) = destination(&position);
                phase::move_to(ws, &phase, ticket, position)
            }
            Self::Squash { phase, message } => {
                phase::squash(ws, phase.as_deref(), message.as_deref())
            }
            Self::Delete { phase } => phase::delete(ws, &phase),
            Self::Drop { phase } => phase::drop_phase(ws, phase.as_deref()),
            Self::Restore { phase } => phase::restore(ws, &phase),
        }?))
    }
}

/// TICKET may be a branch's name, with slashes of its own.
fn destination(text: &str) -> (Option<&str>, Option<usize>) {
    let (ticket, last) = text.rsplit_once('/').map_or((None, text), |(it, last)| (Some(it), last));
    last.parse().map_or((Some(text), None), |position| (ticket, Some(position)))
}
