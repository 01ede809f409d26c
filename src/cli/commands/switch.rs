//! `stack switch`, `up`, `down`, `top` and `bottom`.

use crate::cli::style::safe;
use crate::cli::{Reply, screens};
use crate::commands::switch::Switched;

#[derive(clap::Args)]
pub(in crate::cli) struct Steps {
    /// How many tickets to go
    #[arg(default_value_t = 1)]
    pub steps: usize,
}

pub(in crate::cli) fn reply(switched: Switched) -> Reply {
    let verb = if switched.changed { "Switched to" } else { "Already on" };
    let line = match &switched.ticket {
        Some(ticket) => format!(
            "{verb} {} ({})",
            screens::ticket(ticket.position, &ticket.name),
            safe(&switched.branch)
        ),
        None => format!("{verb} {}", safe(&switched.branch)),
    };
    Reply::change(vec![line], switched)
}
