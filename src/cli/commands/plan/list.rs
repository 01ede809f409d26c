//! `stack plan list`.

use crate::cli::style::{ago, clipped, table};
use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Include completed and abandoned plans
    #[arg(long, short)]
    all: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let plans = commands::plan::list(cx.workspace()?, self.all)?;
        let rows = plans.iter().map(|listed| {
            let plan = &listed.plan;
            vec![
                format!("{} {}", if listed.current { '*' } else { ' ' }, plan.slug),
                plan.status.words(),
                format!("{}/{} tickets", plan.completed_tickets, plan.tickets),
                ago(plan.updated_at),
                clipped(&plan.intent, 60),
            ]
        });
        let note = match self.all {
            true => "No plans: `stack plan new` creates one",
            false => "No open plans; `--all` shows closed ones too",
        };
        Ok(Reply::answer(
            screens::or_note(table(rows), note),
            serde_json::json!({ "plans": plans }),
        ))
    }
}
