//! `stack plan import`.

use std::path::PathBuf;

use super::fields::Naming;
use crate::cli::commands::named;
use crate::cli::style::safe;
use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::error::Result;
use crate::formats::Format;
use crate::model::text::count;
use crate::plans::file::PlanFile;
use crate::plans::import::{ImportOptions, Imported};

#[derive(clap::Args)]
#[command(
    after_help = "The plain form: `# Title`, a paragraph of intent, `## Ticket`, `### Phase`, and list items as tasks."
)]
pub(in crate::cli) struct Args {
    /// A plan file, or - for standard input
    file: PathBuf,
    /// [default: told from the content]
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
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let workspace = cx.workspace()?;
        if self.update && self.file.as_os_str() == "-" && self.naming.to_ops().slug.is_none() {
            // Standard input can be read only once, so which plan is meant is settled first.
            commands::plan::show(workspace)?;
        }
        let options = ImportOptions {
            format: self.format,
            fields: self.naming.to_ops(),
            strict: self.strict,
            skip_done: self.skip_done,
            update: self.update,
        };
        Ok(reply(commands::plan::import(workspace, &PlanFile::read(&self.file)?, &options)?, cx))
    }
}

pub(super) fn reply(imported: Imported, cx: &Context) -> Reply {
    let (stack, slug) = (&imported.stack, &imported.stack.plan.slug);
    let mut lines = match &imported.changes {
        Some(changes) if changes.is_empty() => {
            vec![format!("Plan {slug} is as the file has it already")]
        }
        Some(changes) => [format!("Updated plan {slug}")]
            .into_iter()
            .chain(changes.iter().map(|change| format!("  {}", safe(change))))
            .collect(),
        None => {
            let phases = || stack.tickets.iter().flat_map(|ticket| &ticket.phases);
            let tasks = phases().map(|phase| phase.tasks.len()).sum();
            let counts = [
                count(stack.tickets.len(), "ticket"),
                count(phases().count(), "phase"),
                count(tasks, "task"),
            ];
            vec![format!(
                "Imported plan {slug} ({} format): {}",
                imported.format,
                counts.join(", ")
            )]
        }
    };
    lines.extend(
        (imported.skipped > 0).then(|| {
            format!("Left out {} with every task ticked", count(imported.skipped, "ticket"))
        }),
    );
    let commands: usize = stack.tickets.iter().map(|ticket| ticket.acceptance.len()).sum();
    if commands > 0 && imported.changes.is_none() {
        lines.push(format!(
            "It has {}, which `stack verify` and `stack submit` will run",
            count(commands, "acceptance command")
        ));
    }
    if cx.globals.dry_run && imported.changes.is_none() {
        lines.push(String::new());
        lines.extend(screens::outline::outline(stack, &imported.branches));
    }
    Reply::change(lines, imported)
}
