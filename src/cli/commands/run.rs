//! `stack run`.

use std::time::Duration;

use crate::agents::run::{RunOptions, dry_run, run};
use crate::cli::screens::run::{LiveLines, schedule, summary};
use crate::cli::{Context, Reply};
use crate::engine::Workspace;
use crate::error::Result;

#[derive(clap::Args, Default)]
#[command(
    after_help = "A worker runs with your permissions: its write scope is checked, not sandboxed."
)]
pub(in crate::cli) struct Args {
    /// The shell command that does a phase, given a prompt on standard input [default: stack.worker]
    #[arg(long, value_name = "CMD")]
    worker: Option<String>,
    /// The shell command that reviews a milestone [default: stack.milestoneReviewer, else a person]
    #[arg(long, value_name = "CMD")]
    reviewer: Option<String>,
    /// How many tickets to work on at once [default: stack.jobs, else 4]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
    /// How long one call of an agent may take [default: stack.agentTimeout, else 3600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Then submit what is finished
    #[arg(long)]
    submit: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        self.run_on(cx, cx.workspace()?)
    }

    pub fn run_on(self, cx: &Context, ws: &Workspace) -> Result<Reply> {
        let Self { worker, reviewer, jobs, timeout, submit } = self;
        let timeout = timeout.map(|seconds| Duration::from_secs(seconds.into()));
        let options = RunOptions { worker, reviewer, jobs, timeout, submit };
        if cx.globals.dry_run {
            let report = dry_run(ws, &options)?;
            return Ok(Reply::change(schedule(&report), report));
        }
        let report = run(ws, &options, &LiveLines::new(cx.is_interactive(), cx.globals.quiet))?;
        Ok(match report.failure() {
            // An answer, so that `--quiet` still shows what stopped and where its log is.
            Some(failure) => Reply::answer(summary(&report), report).failing(Some(failure)),
            None => Reply::change(summary(&report), report),
        })
    }
}
