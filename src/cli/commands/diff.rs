//! `stack diff`.

use crate::cli::style::Color;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::commands::diff::Since;
use crate::error::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// [default: the checked-out ticket]
    ticket: Option<String>,
    /// Show how much each file changed
    #[arg(long, conflicts_with = "name_only")]
    stat: bool,
    /// Show only the files' names
    #[arg(long)]
    name_only: bool,
    /// Show only what its own change has gained since it was last submitted
    #[arg(long, conflicts_with = "since_review")]
    since_submit: bool,
    /// The same, since it was last reviewed on the forge
    #[arg(long)]
    since_review: bool,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let (workspace, ticket) = (cx.workspace()?, self.ticket.as_deref());
        let mut options = Vec::from_iter(
            self.stat.then_some("--stat").or(self.name_only.then_some("--name-only")),
        );
        let since = self
            .since_submit
            .then_some(Since::Submit)
            .or(self.since_review.then_some(Since::Review));
        if cx.globals.json {
            return Ok(Reply::answer(
                Vec::new(),
                commands::diff(workspace, ticket, since, &options)?,
            ));
        }
        match cx.globals.color {
            Color::Always => options.push("--color=always"),
            _ if !console::colors_enabled() => options.push("--color=never"),
            _ => {}
        }
        commands::diff::page_diff(workspace, ticket, since, &options)
            .map(|()| Reply::answer(Vec::new(), ()))
    }
}
