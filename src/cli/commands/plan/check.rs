//! `stack plan check`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::commands::named;
use crate::cli::style::safe;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::formats::{Format, StepId};
use crate::plans::file::PlanFile;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A plan file, or - for standard input [default: the current plan]
    file: Option<PathBuf>,
    /// [default: detected from the content]
    #[arg(long, value_parser = named::<Format>(), requires = "file")]
    format: Option<Format>,
    /// Run the acceptance checks too, and report those that pass before any work is done
    #[arg(long, conflicts_with = "ready")]
    run: bool,
    /// List the steps of an outline that can be worked on now
    #[arg(long, requires = "file", conflicts_with = "format")]
    ready: bool,
    /// A step that is done, such as 0.1.2 (repeatable)
    #[arg(long, value_name = "ID", requires = "ready", value_delimiter = ',')]
    done: Vec<StepId>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let file = self.file.as_deref().map(PlanFile::read).transpose()?;
        let checked = match &file {
            Some(file) if self.ready => return self.list_ready(file),
            Some(file) => commands::plan::check_file(file, self.format, cx.workspace().ok())?,
            None => commands::plan::check_plan(cx.workspace()?)?,
        };
        let mut lines: Vec<String> = checked.lines().map(|line| safe(&line)).collect();
        let mut document = json!(checked);
        if self.run {
            cx.refuse_dry_run()?;
            let passing =
                commands::plan::passing_checks(cx.workspace()?, file.as_ref(), self.format)?;
            lines.extend(passing.iter().map(|it| {
                safe(&format!(
                    "{}: warning: `{}` passes already, before the work",
                    it.ticket, it.command
                ))
            }));
            document["passing"] = json!(passing);
        }
        if lines.is_empty() && !cx.globals.quiet {
            lines.push(format!("{}: no findings ({} format)", safe(&checked.file), checked.format));
        }
        let failure = checked.failure();
        Ok(Reply::answer(lines, document).failing(failure))
    }

    fn list_ready(&self, file: &PlanFile) -> Result<Reply> {
        let ready = commands::plan::ready_steps(file, &self.done)?;
        let heading = match (ready.steps.len(), ready.parallel) {
            (0, _) => "Every step is done",
            (_, true) => "Ready now, in parallel:",
            (_, false) => "Ready now, in sequence:",
        };
        let steps = ready.steps.iter().map(|step| {
            let note = if step.approval { " (needs approval)" } else { "" };
            format!("  {} {}{note}", step.id, safe(&step.text))
        });
        Ok(Reply::answer([heading.into()].into_iter().chain(steps).collect(), ready))
    }
}
