//! `stack phase`.

use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::plans::fields::{NewPhase, PhaseFields};

#[derive(clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Add a phase to a ticket, last
    Add {
        /// A slug or a position
        ticket: String,
        /// What its commit does; also that commit's subject
        name: String,
        /// Markdown that says more
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<String>,
    },
    /// Change a phase. Its commit stays as it is: `stack amend` rewords that
    Edit {
        /// TICKET/N [default: the phase being worked on]
        phase: Option<String>,
        /// Its new name
        #[arg(long, allow_hyphen_values = true)]
        name: Option<String>,
        /// Markdown that says more
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<String>,
    },
    /// Move an uncommitted phase within its ticket
    Move { phase: String, position: usize },
    /// Take an uncommitted phase out of the plan
    Drop {
        /// TICKET/N [default: the phase being worked on]
        phase: Option<String>,
    },
    /// Bring a dropped phase back
    Restore { phase: String },
}

impl Command {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let workspace = cx.workspace()?;
        Ok(Reply::edited(match self {
            Self::Add { ticket, name, detail } => commands::phase::add(
                workspace,
                ticket,
                &NewPhase { name: name.clone(), tasks: Vec::new() },
                &PhaseFields { name: None, detail: detail.clone() },
            ),
            Self::Edit { phase, name, detail } => commands::phase::edit(
                workspace,
                phase.as_deref(),
                &PhaseFields { name: name.clone(), detail: detail.clone() },
            ),
            Self::Move { phase, position } => commands::phase::move_to(workspace, phase, *position),
            Self::Drop { phase } => commands::phase::drop_phase(workspace, phase.as_deref()),
            Self::Restore { phase } => commands::phase::restore(workspace, phase),
        }?))
    }
}
