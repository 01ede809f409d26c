//! `stack plan import`.

use std::path::PathBuf;

use super::fields::Naming;
use super::update::{confirm, reply};
use crate::cli::commands::named;
use crate::cli::{Context, Reply, prompt};
use crate::commands;
use crate::commands::plan::FoundPlan;
use crate::error::{Code, Error, Result};
use crate::formats::Format;
use crate::hint::{Arguments, Command, hint};
use crate::model::text::{count, one_line};
use crate::plans::import::ImportOptions;
use crate::plans::source::PlanSource;

#[derive(clap::Args)]
#[command(
    after_help = "The plain form: `# Title`, a paragraph of intent, `## Ticket`, `### Phase`, and list items as tasks."
)]
pub(in crate::cli) struct Args {
    /// Plan files, a folder of them, or - for standard input [default: look for plans]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read only this Task Master tag, or this beads epic
    #[arg(long, value_name = "NAME")]
    part: Option<String>,
    /// [default: detected from the content]
    #[arg(long, value_parser = named::<Format>())]
    format: Option<Format>,
    #[command(flatten)]
    naming: Naming,
    /// Refuse a file in which `plan check` finds an error
    #[arg(long)]
    strict: bool,
    /// Leave out tickets whose tasks are all ticked
    #[arg(long, conflicts_with = "update")]
    skip_done: bool,
    /// Apply the file to the plan that came from it, else to the current one
    #[arg(long)]
    update: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let workspace = cx.workspace()?;
        let Self { mut files, part, format, naming, strict, skip_done, update } = self;
        if files.is_empty() && update {
            files = commands::plan::source_of_plan(workspace, naming.slug.as_deref())?;
        } else if files.is_empty() {
            files.push(offer(cx, commands::plan::find_plans(workspace)?)?);
        } else if update && files[0].as_os_str() == "-" && naming.slug.is_none() {
            // Standard input can be read only once, so find out first which plan is meant.
            commands::plan::show(workspace)?;
        }
        let options =
            ImportOptions { format, fields: naming.into_options(), strict, skip_done, update };
        let mut file = PlanSource::read(&files, part)?;
        Ok(reply(
            cx,
            commands::plan::import(workspace, &mut file, &options, &|lines| confirm(cx, lines))?,
        ))
    }
}

/// Lets the user pick one of the plans that were found or, with no terminal, lists them.
fn offer(cx: &Context, mut found: Vec<FoundPlan>) -> Result<PathBuf> {
    let Some(first) = found.first() else {
        let hint = hint!("give its path, or write one with {}", Command::PlanNew);
        return Err(Error::new(
            Code::NotFound,
            "found no plan file where planners keep them",
            hint,
        ));
    };
    let lines = found.iter().map(|it| {
        let FoundPlan { path, format, tasks, done, .. } = it;
        one_line(&format!(
            "{} ({format}: {}, {done}/{tasks} done)",
            path.display(),
            count(it.tickets, "ticket")
        ))
    });
    if cx.is_interactive() {
        let chosen = prompt::search("Import which plan?", lines, 0)?;
        return Ok(found.swap_remove(chosen).path);
    }
    let message = format!(
        "name the plan to import; this repository has:\n{}",
        Vec::from_iter(lines).join("\n")
    );
    Err(Error::new(
        Code::NeedsInput,
        message,
        hint!("run {}", Command::PlanImport.arg(first.path.display())),
    ))
}
