//! `stack plan import`.

use std::path::PathBuf;

use super::fields::Naming;
use super::update::{confirm, reply};
use crate::cli::commands::named;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::formats::Format;
use crate::plans::file::PlanFile;
use crate::plans::import::ImportOptions;

#[derive(clap::Args)]
#[command(
    after_help = "The plain form: `# Title`, a paragraph of intent, `## Ticket`, `### Phase`, and list items as tasks."
)]
pub(in crate::cli) struct Args {
    /// A plan file, or - for standard input
    file: PathBuf,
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
        let Self { file, format, naming, strict, skip_done, update } = self;
        if update && file.as_os_str() == "-" && naming.slug.is_none() {
            // Standard input can be read only once, so find out first which plan is meant.
            commands::plan::show(workspace)?;
        }
        let options =
            ImportOptions { format, fields: naming.into_options(), strict, skip_done, update };
        let file = PlanFile::read(&file)?;
        Ok(reply(
            cx,
            commands::plan::import(workspace, &file, &options, &|lines| confirm(cx, lines))?,
        ))
    }
}
