//! `stack switch`, `up`, `down`, `top` and `bottom`.

use crate::cli::style::safe;
use crate::cli::{Reply, screens};
use crate::commands::switch::Switched;

#[derive(clap::Args)]
pub(in crate::cli) struct Steps {
    /// How many branches to move
    #[arg(default_value_t = 1)]
    pub steps: usize,
}

pub(in crate::cli) fn reply(switched: Switched) -> Reply {
    let verb = if switched.changed { "Switched to" } else { "Already on" };
    let branch = safe(&switched.branch);
    let line = match &switched.ticket {
        Some(it) => format!("{verb} {} ({branch})", screens::ticket(it.position, &it.name)),
        None => format!("{verb} {branch}"),
    };
    Reply::change(vec![line], switched)
}
