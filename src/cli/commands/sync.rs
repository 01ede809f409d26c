//! `stack sync` and `stack restack`.

use console::style;
use serde_json::json;

use crate::cli::{Context, NextStep, Reply, screens};
use crate::commands;
use crate::commands::all_plans::{PlanReports, has_only_stacks, on_every_plan};
use crate::commands::restack::RestackOptions;
use crate::commands::sync::SyncOptions;
use crate::engine::Workspace;
use crate::engine::report::Report;
use crate::engine::rewrite::Outcome;
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Which {
    /// Every stack in the clone, not only the current one
    #[arg(long, short, conflicts_with = "plan")]
    all: bool,
    /// Merge each parent into a pushed branch, so that it needs no force-push
    #[arg(long)]
    merge: bool,
    /// Leave a ticket that conflicts where it is, and restack the rest
    #[arg(long)]
    skip_conflicts: bool,
    /// Ask again about conflicts that were resolved before
    #[arg(long)]
    forget_resolutions: bool,
}

impl Which {
    pub fn sync(self, cx: &Context, push: bool, no_restack: bool) -> Result<Reply> {
        let options = SyncOptions { push, no_restack, restack: self.options(), has_reviews: false };
        let unchanged =
            if no_restack { "Nothing new was merged" } else { "The stack is up to date" };
        self.run(cx, |ws| commands::sync(ws, &options), unchanged)
    }

    pub fn restack(self, cx: &Context) -> Result<Reply> {
        let options = self.options();
        self.run(cx, |ws| commands::restack(ws, options), "Every ticket is on its parent already")
    }

    fn options(&self) -> RestackOptions {
        let Self { merge, skip_conflicts, forget_resolutions, .. } = *self;
        RestackOptions { merge, skip_conflicts, forget_resolutions }
    }

    fn run(
        self,
        cx: &Context,
        command: impl Fn(&Workspace) -> Result<Outcome<Report>>,
        if_unchanged: &str,
    ) -> Result<Reply> {
        let ws = cx.workspace()?;
        let all = self.all || has_only_stacks(ws)?;
        if !all {
            return command(ws).map(|it| Reply::rewritten(it, if_unchanged));
        }
        let PlanReports { finished, failure, conflict } = on_every_plan(ws, command)?;
        let lines = finished.iter().flat_map(|it| {
            let own = screens::or_note(screens::report::rewrite(&it.report), if_unchanged);
            [style(&it.plan).bold().to_string()]
                .into_iter()
                .chain(own.into_iter().map(|line| format!("  {line}")))
        });
        let mut lines: Vec<String> = lines.collect();
        let Some(conflict) = conflict else {
            let lines = screens::or_note(lines, "There is no stack here");
            let reply = Reply::change(lines, json!({ "plans": finished }));
            return Ok(reply.failing(failure).then(NextStep::None));
        };
        if !lines.is_empty() {
            lines.push("Those are done, and `stack abort` leaves them so.\n".into());
        }
        let json = json!({ "plans": finished, "conflict": conflict });
        let stopped = Reply::conflict(&conflict);
        Ok(Reply::answer([lines, stopped.text].concat(), json).failing(stopped.failure))
    }
}
