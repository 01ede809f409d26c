//! `stack create`.

use super::commit_phase::{Changes, Message, commit_options, new_file_lines};
use crate::cli::screens::report::{each, rewrite, short};
use crate::cli::screens::{fact, ticket};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::create::CreateOptions;
use crate::error::Result;
use crate::model::text::count;

#[derive(clap::Args)]
#[command(
    after_help = "It needs no plan. A branch of your own that is checked out is tracked first."
)]
pub(in crate::cli) struct Args {
    /// The ticket's name, and the default message [default: the commit's subject]
    name: Option<String>,
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    changes: Changes,
    /// Put it beneath the branches that are on this one
    #[arg(long, short)]
    insert: bool,
    /// The branch's name [default: the prefix and the ticket's slug]
    #[arg(long, short, value_name = "NAME")]
    branch: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { name, message, changes, insert, branch } = self;
        let options =
            CreateOptions { name, branch, insert, commit: commit_options(&message, &changes) };
        Ok(Reply::or_conflict(commands::create(cx.workspace()?, &options)?, |made| {
            let mut lines = each("Tracked", &made.adopted);
            let [branch, base] = [&made.ticket.branch, &made.ticket.base_branch]
                .map(|it| it.as_deref().unwrap_or_default());
            lines.push(format!("Created {}", ticket(made.ticket.position, &made.ticket.name)));
            lines.extend(fact("branch", &format!("{branch} on {base}")));
            let files = count(made.files_changed, "file");
            lines.push(match (made.commit, made.files_changed) {
                (_, 0) => "  commit: none, as there were no changes".into(),
                (None, _) => format!("  commit: {files}"),
                (id, _) => format!("  commit: {} ({files})", short(id)),
            });
            lines.extend(new_file_lines(&made.new_files).chain(rewrite(&made.restack)));
            Reply::change(lines, made)
        }))
    }
}
