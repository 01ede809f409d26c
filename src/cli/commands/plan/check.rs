//! `stack plan check`.

use std::path::PathBuf;

use serde_json::json;

use crate::cli::commands::named;
use crate::cli::style::safe;
use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::error::{Code, Error, Result};
use crate::formats::{Format, StepId};
use crate::plans::file::PlanFile;
use crate::plans::source::PlanSource;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Plan files, a folder of them, or - for standard input [default: the current plan]
    file: Vec<PathBuf>,
    /// Read only this Task Master tag, or this beads epic
    #[arg(long, value_name = "NAME", requires = "file")]
    part: Option<String>,
    /// Show what each line of the file became
    #[arg(long, requires = "file", conflicts_with = "ready")]
    explain: bool,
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
        let file = (!self.file.is_empty())
            .then(|| PlanSource::read(&self.file, self.part.clone()))
            .transpose()?;
        let (checked, parts) = match &file {
            Some(source) if self.ready => return self.list_ready(source),
            Some(file) => commands::plan::check_file(file, self.format, cx.workspace().ok())?,
            None => (commands::plan::check_plan(cx.workspace()?)?, Vec::new()),
        };
        let left_out =
            file.as_ref().and_then(|it| Some(format!("{}: warning: {}", it.name(), it.warning()?)));
        let mut lines: Vec<String> =
            left_out.into_iter().chain(checked.lines()).map(|line| safe(&line)).collect();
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
        if let Some(source) = file.filter(|_| self.explain) {
            let names = Vec::from_iter(source.files.iter().map(PlanFile::name));
            lines.extend(screens::import::explanation(&parts, &names, checked.format));
            (document["files"], document["parts"]) = (json!(names), json!(parts));
        }
        let failure = checked.failure();
        Ok(Reply::answer(lines, document).failing(failure))
    }

    fn list_ready(&self, source: &PlanSource) -> Result<Reply> {
        let [file] = &source.files[..] else {
            return Err(Error::new(
                Code::Usage,
                "the ready steps are those of one outline",
                "give one file",
            ));
        };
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
