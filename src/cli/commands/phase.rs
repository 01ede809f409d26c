//! `stack phase`.

use crate::cli::{Context, Reply};
use crate::commands::phase;
use crate::error::Result;
use crate::plans::fields::{NewPhase, PhaseFields};

#[derive(clap::Subcommand)]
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
    /// Move an uncommitted phase within its ticket
    Move { phase: String, position: usize },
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
                let new = NewPhase { name, tasks: Vec::new() };
                phase::add(ws, &ticket, &new, &PhaseFields { name: None, detail })
            }
            Self::Edit { phase, name, detail } => {
                phase::edit(ws, phase.as_deref(), &PhaseFields { name, detail })
            }
            Self::Move { phase, position } => phase::move_to(ws, &phase, position),
            Self::Drop { phase } => phase::drop_phase(ws, phase.as_deref()),
            Self::Restore { phase } => phase::restore(ws, &phase),
        }?))
    }
}
