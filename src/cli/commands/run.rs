//! `stack run`, and `answer` and `logs`, which go with it.

use std::time::Duration;

use serde_json::json;

use crate::agents::limits::Budget;
use crate::agents::run::{RunOptions, dry_run, run};
use crate::cli::screens::run::{LiveLines, schedule, summary};
use crate::cli::{Context, Reply, screens, terminal};
use crate::commands;
use crate::commands::logs::LogReader;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::hint::{Flag, hint};
use crate::team::epics::open_epic;

#[derive(clap::Args, Default)]
#[command(
    after_help = "A worker runs with your permissions: its write scope is checked, not sandboxed."
)]
pub(in crate::cli) struct Args {
    /// claude, codex, gemini or a shell command, as both worker and reviewer
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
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
    /// Start no call once the agents have used this: dollars (5) or tokens (500k, 2M)
    #[arg(long, value_name = "LIMIT")]
    budget: Option<Budget>,
    /// Give a phase's parallel tasks to workers side by side
    #[arg(long)]
    split_tasks: bool,
    /// Work on the plan of this epic, and only on its open, eligible issues
    #[arg(long, value_name = "N")]
    epic: Option<String>,
    /// With --dry-run: show the worker's next prompt [default: for the first tickets]
    #[arg(long, value_name = "TICKET")]
    prompt: Option<Option<String>>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        self.run_on(cx, cx.workspace()?)
    }

    pub fn run_on(self, cx: &Context, ws: &Workspace) -> Result<Reply> {
        let options = RunOptions {
            worker: self.worker.or(self.agent.clone()),
            reviewer: self.reviewer.or(self.agent),
            jobs: self.jobs,
            timeout: self.timeout.map(|seconds| Duration::from_secs(seconds.into())),
            submit: self.submit,
            budget: self.budget,
            split_tasks: self.split_tasks,
            left_out: self
                .epic
                .map(|it| open_epic(ws, it.parse()?))
                .transpose()?
                .unwrap_or_default(),
        };
        if cx.globals.dry_run {
            let report = dry_run(ws, &options, self.prompt.as_ref().map(Option::as_deref))?;
            let reply = if report.prompts.is_empty() { Reply::change } else { Reply::answer };
            return Ok(reply(schedule(&report), report));
        }
        if self.prompt.is_some() {
            return Err(Error::new(
                Code::Usage,
                "only a dry run shows the prompt",
                hint!("add {}", Flag::DryRun),
            ));
        }
        let report = run(ws, &options, &LiveLines::new(cx.is_interactive(), cx.globals.quiet))?;
        Ok(match report.failure() {
            // An answer, so that `--quiet` still shows what stopped and where its log is.
            Some(failure) => Reply::answer(summary(&report), report).failing(Some(failure)),
            None => Reply::change(summary(&report), report),
        })
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Answer {
    /// A position or a slug
    ticket: String,
    /// What its worker should know
    #[arg(allow_hyphen_values = true)]
    text: String,
}

impl Answer {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let answered = commands::answer(cx.workspace()?, &self.ticket, &self.text)?;
        let line =
            format!("The next prompt for {} has your answer", screens::label(&answered.ticket));
        Ok(Reply::change(vec![line], answered))
    }
}

#[derive(clap::Args)]
pub(in crate::cli) struct Logs {
    /// Show every call for this ticket [default: each ticket's last call]
    ticket: Option<String>,
    /// Go on showing new output until the run ends
    #[arg(long, short, conflicts_with = "json")]
    follow: bool,
}

impl Logs {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let (mut reader, mut heading) = (LogReader::default(), String::new());
        loop {
            let (logs, is_running) = reader.read(cx.workspace()?, self.ticket.as_deref())?;
            let text = screens::run::logs(&logs, &mut heading);
            if !(self.follow && is_running) {
                let note = "No agent has printed anything yet";
                return Ok(Reply::verbatim(
                    if heading.is_empty() { note } else { &text },
                    json!({ "logs": logs }),
                ));
            }
            terminal::print(&text);
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
