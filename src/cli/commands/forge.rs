//! `stack forge` and `stack land`.

use serde_json::json;

use super::named;
use crate::cli::screens::{self, report};
use crate::cli::style::{safe, table};
use crate::cli::{Context, NextStep, Reply};
use crate::commands;
use crate::commands::forge::PublishOptions;
use crate::commands::land::{LandOptions, Landed};

use crate::error::Result;
use crate::forge::Method;
use crate::model::ReviewRequests;
use crate::model::text::list;
use crate::team::reviews::Publication;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(in crate::cli) enum Command {
    /// Open or update a pull request for every pushed ticket
    Publish {
        /// The ticket that --reviewer and --label are for [default: all]
        ticket: Option<String>,
        #[command(flatten)]
        requests: Requests,
        /// Do nothing if nothing has changed since the last publish
        #[arg(long)]
        if_changed: bool,
    },
    /// Fetch each pull request's state and checks
    Status,
}

#[derive(clap::Args)]
pub(in crate::cli) struct Requests {
    /// Ask this user to review (repeatable)
    #[arg(long = "reviewer", value_name = "USER", value_delimiter = ',')]
    reviewers: Vec<String>,
    /// Add this label to the pull request (repeatable)
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    labels: Vec<String>,
}

impl Requests {
    pub fn into_options(self) -> ReviewRequests {
        let cleaned = |names: Vec<String>| {
            names.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        };
        ReviewRequests { reviewers: cleaned(self.reviewers), labels: cleaned(self.labels) }
    }
}

impl Command {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        match self {
            Self::Publish { ticket, requests, if_changed } => {
                let options =
                    PublishOptions { ticket, invite: requests.into_options(), if_changed };
                publish(cx, &options)
            }
            Self::Status => status(cx),
        }
    }
}

fn publish(cx: &Context, options: &PublishOptions) -> Result<Reply> {
    let published = commands::forge::publish(cx.workspace()?, options)?;
    let shown =
        published.iter().filter(|it| !options.if_changed || it.result != Publication::Unchanged);
    let lines = table(shown.map(|item| {
        let url = item.review.as_ref().map(|review| safe(&review.url)).unwrap_or_default();
        vec![format!("{:?}", item.result), screens::label(&item.ticket), url]
    }));
    let document = json!({ "tickets": published });
    if options.if_changed {
        // A hook runs this, and the command that fired the hook shows the next step.
        return Ok(Reply::change(lines, document).then(NextStep::None));
    }
    let note = "No ticket can have a pull request yet; `stack submit` pushes them";
    Ok(Reply::change(screens::or_note(lines, note), document))
}

fn status(cx: &Context) -> Result<Reply> {
    let status = commands::forge::status(cx.workspace()?)?;
    let has_none = status.tickets.iter().all(|ticket| ticket.review.is_none());
    let note = if has_none { ": access works, and there is no pull request yet" } else { "" };
    let mut lines = vec![safe(&status.repository) + note];
    for ticket in status.tickets.iter().rev() {
        let notes = match &ticket.review {
            Some(review) => [screens::review::notes(review), vec![safe(&review.url)]].concat(),
            None => vec!["no pull request".into()],
        };
        lines.extend(screens::stack::fitted(
            screens::ticket(ticket.position, &ticket.name),
            &notes,
            "   ",
        ));
    }
    Ok(Reply::answer(lines, status))
}

#[derive(clap::Args)]
#[command(
    after_help = "For each ticket it waits until the forge's rules are met, and merges the pull request or puts it in the merge queue. It pushes a rebased branch only if it must. It can be interrupted and run again."
)]
pub(in crate::cli) struct Land {
    /// The last ticket to merge [default: the checked-out one]
    ticket: Option<String>,
    /// How the forge merges each pull request [default: stack.landMethod, else merge]
    #[arg(long, value_parser = named::<Method>())]
    method: Option<Method>,
    /// Have the forge merge the bottom pull request when it is ready, and do not wait
    #[arg(long, conflicts_with = "admin")]
    auto: bool,
    /// Use an admin's right to merge without the required approvals and checks
    #[arg(long)]
    admin: bool,
}

impl Land {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let Self { ticket, method, auto, admin } = self;
        let options = LandOptions { ticket, method, admin, auto };
        Ok(Reply::or_conflict(commands::land(cx.workspace()?, &options)?, |landed| {
            Reply::change(landed_lines(&landed), landed)
        }))
    }
}

pub(super) fn landed_lines(landed: &Landed) -> Vec<String> {
    let mut lines = report::each("Landed", &landed.merged);
    lines.extend(report::each("Would wait for checks, then land", &landed.waiting));
    lines.extend(report::each("When it is ready, the forge will merge", &landed.scheduled));
    let mut lines = screens::or_note(lines, "It is merged already");
    let branches = [
        ("Pushed the restacked", &landed.pushed),
        ("Deleted", &landed.deleted),
        ("Deleted the remote's", &landed.deleted_on_remote),
    ];
    for (verb, branches) in branches.iter().filter(|(_, names)| !names.is_empty()) {
        lines.push(format!("{verb} {}", safe(&list(*branches))));
    }
    lines.extend(landed.switched_to.iter().map(report::switched));
    lines.extend(landed.completed_plan.as_deref().map(report::completed));
    lines
}
