//! `stack commit-phase` and `stack commit`.

use std::ffi::OsString;

use crate::cli::screens::report::{rewrite, short};
use crate::cli::style::safe;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::commit::commit_phase_or_new;
use crate::commands::commit_phase::{CommitOptions, Committed};
use crate::engine::staging::Take;
use crate::error::Result;
use crate::model::text::count;

// Which changes a command takes.
#[derive(clap::Args)]
pub(super) struct Changes {
    /// Take every change, staged or not [default: what is staged; with nothing staged, everything]
    #[arg(long, short, conflicts_with_all = ["staged", "paths"])]
    all: bool,
    /// Take only what is staged
    #[arg(long, conflicts_with = "paths")]
    staged: bool,
    /// Take what is staged, and choose more hunks, as `git add --patch` does
    #[arg(long, short, conflicts_with_all = ["all", "staged", "paths"])]
    patch: bool,
    /// Take only these files
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<OsString>,
    /// Skip the write scope check, and the hooks that can block the commit
    #[arg(long)]
    pub no_verify: bool,
}

impl Changes {
    pub fn take(&self) -> Take {
        match self {
            Self { all: true, .. } => Take::All,
            Self { staged: true, .. } => Take::Staged,
            Self { patch: true, .. } => Take::Hunks,
            Self { paths, .. } if paths.is_empty() => Take::StagedOrAll,
            Self { paths, .. } => Take::Paths(paths.clone()),
        }
    }
}

// How a commit's message is given.
#[derive(clap::Args)]
pub(super) struct Message {
    /// The commit's message; several become paragraphs
    #[arg(long, short, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Open the message in your editor
    #[arg(long, short)]
    pub edit: bool,
}

impl Message {
    pub fn text(&self) -> Option<String> {
        (!self.message.is_empty()).then(|| self.message.join("\n\n"))
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "The message defaults to the phase's name and its tasks. With nothing to commit, a commit that you made by hand is adopted."
)]
pub(in crate::cli) struct Args {
    /// [default: the checked-out ticket's first uncommitted phase]
    phase: Option<String>,
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    changes: Changes,
    /// Record this existing commit as the phase's, and leave the work tree alone
    #[arg(long, value_name = "COMMIT", conflicts_with_all = ["all", "staged", "patch", "paths", "message", "edit"])]
    adopt: Option<String>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { phase, message, changes, adopt } = self;
        let options = CommitOptions { phase, adopt, ..commit_options(&message, &changes) };
        Ok(Reply::or_conflict(commit_phase_or_new(cx.workspace()?, &options)?, reply))
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "With no message it opens your editor. The commit becomes a new phase of the ticket."
)]
pub(in crate::cli) struct Commit {
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    changes: Changes,
}

impl Commit {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let options = commit_options(&self.message, &self.changes);
        Ok(Reply::or_conflict(commands::commit(cx.workspace()?, &options)?, reply))
    }
}

pub(super) fn commit_options(message: &Message, changes: &Changes) -> CommitOptions {
    let (take, no_verify) = (changes.take(), changes.no_verify);
    CommitOptions {
        message: message.text(),
        edit: message.edit,
        take,
        no_verify,
        ..CommitOptions::default()
    }
}

pub(super) fn new_file_lines(files: &[String]) -> impl Iterator<Item = String> {
    files.iter().map(|file| format!("  new: {}", safe(file)))
}

fn reply(done: Committed) -> Reply {
    let phase =
        format!("{}/{} {}", done.ticket.position, done.phase.position, safe(&done.phase.name));
    let files = count(done.files_changed, "file");
    let mut lines = vec![match (done.adopted, done.commit) {
        (true, commit) => format!("Adopted {} as {phase}", short(commit)),
        (false, None) => format!("Committed {phase} ({files})"),
        (false, commit) => format!("Committed {phase} as {} ({files})", short(commit)),
    }];
    lines.extend(new_file_lines(&done.new_files).chain(done.restack.iter().flat_map(rewrite)));
    Reply::change(lines, done)
}
