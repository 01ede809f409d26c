//! `stack plan publish`.

use std::path::PathBuf;

use crate::cli::style::{safe, table};
use crate::cli::{Context, NextStep, Reply};
use crate::commands;
use crate::commands::plan::EpicOptions;
use crate::error::Result;
use crate::forge::issues::IssueNumber;
use crate::hint::{Action, Arguments, Command, Flag};
use crate::model::text::list;
use crate::team::epics::Epic;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Make this issue the epic, instead of a new one
    #[arg(long, value_name = "N")]
    epic: Option<IssueNumber>,
    /// The file whose `## Acceptance criteria` goes into the verify issue [default: the plan's source]
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let options = EpicOptions { epic: self.epic, spec: self.spec };
        let done = commands::plan::publish(cx.workspace()?, &options)?;
        let pulled = done.pulled.last();
        let mut text = Vec::from_iter(
            pulled.map(|it| format!("Pulled plan {} from {}", it.plan.slug, safe(&it.remote))),
        );
        text.extend(lines(&done.epic));
        let mut next = NextStep::Implied;
        if !done.unlinked_reviews.is_empty() {
            let tickets = list(&done.unlinked_reviews);
            text.push(format!("Pull requests that do not name their issue yet: {tickets}"));
            let publish = Action::from(Command::ForgePublish);
            next = NextStep::Command(
                cx.globals.plan.iter().fold(publish, |it, plan| it.option(Flag::Plan, plan)),
            );
        }
        Ok(Reply::change(text, done).then(next))
    }
}

pub(super) fn lines(epic: &Epic) -> Vec<String> {
    let titles =
        [("Epic: ", &epic.epic)].into_iter().chain(epic.issues.iter().map(|it| ("  ", it)));
    let rows = titles.map(|(prefix, issue)| {
        vec![
            format!("{:?}", issue.result),
            issue.number.map(|number| number.to_string()).unwrap_or_default(),
            format!("{prefix}{}", safe(&issue.title)),
            safe(issue.url.as_deref().unwrap_or_default()),
        ]
    });
    let mut lines = table(rows);
    lines.push(match &epic.shared_as {
        Some(name) => format!("Other clones get the plan with `stack plan pull {name}`"),
        None => "Other clones can start these issues after your `stack plan push`".into(),
    });
    lines
}
