//! `stack plan publish`.

use std::path::PathBuf;

use crate::cli::style::{safe, table};
use crate::cli::{Context, Reply};
use crate::error::Result;
use crate::forge::issues::IssueNumber;
use crate::ops::epics::{Epic, EpicOptions};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Make this issue the epic, in place of a new one
    #[arg(long, value_name = "N")]
    epic: Option<IssueNumber>,
    /// The file whose `## Acceptance criteria` the verify issue holds [default: the plan's source]
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
}

impl Args {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        let options = EpicOptions { epic: self.epic, spec: self.spec.clone() };
        let epic = cx.workspace()?.publish_epic(&options)?;
        Ok(Reply::change(lines(&epic), epic))
    }
}

pub(super) fn lines(epic: &Epic) -> Vec<String> {
    let titles =
        [("Epic: ", &epic.epic)].into_iter().chain(epic.issues.iter().map(|it| ("  ", it)));
    let rows = titles.map(|(lead, issue)| {
        vec![
            format!("{:?}", issue.result),
            issue.number.map(|number| number.to_string()).unwrap_or_default(),
            format!("{lead}{}", safe(&issue.title)),
            safe(issue.url.as_deref().unwrap_or_default()),
        ]
    });
    table(&rows.collect::<Vec<_>>())
}
