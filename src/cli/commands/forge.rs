//! `stack forge` and `stack land`.

use serde_json::json;

use super::named;
use crate::cli::style::{safe, table};
use crate::cli::{Context, Reply, screens};
use crate::commands;
use crate::commands::forge::PublishOptions;
use crate::commands::land::LandOptions;
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::forge::Method;
use crate::model::Invite;
use crate::model::text::list;
use crate::team::reviews::Publication;

#[derive(clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Open or update a review for every pushed ticket
    Publish {
        /// The ticket that --reviewer and --label are for [default: all]
        ticket: Option<String>,
        #[command(flatten)]
        invitation: Invitation,
        /// Ask the forge nothing if all is as it was last published
        #[arg(long)]
        if_changed: bool,
    },
    /// Ask the forge for each review's state and checks
    Status,
}

#[derive(clap::Args)]
pub(in crate::cli) struct Invitation {
    /// Ask this user to review (repeatable)
    #[arg(long = "reviewer", value_name = "USER", value_delimiter = ',')]
    reviewers: Vec<String>,
    /// Add this label to the review (repeatable)
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    labels: Vec<String>,
}

impl Invitation {
    pub fn to_ops(&self) -> Invite {
        let given = |names: &[String]| {
            names
                .iter()
                .map(|name| name.trim().to_owned())
                .filter(|name| !name.is_empty())
                .collect()
        };
        Invite { reviewers: given(&self.reviewers), labels: given(&self.labels) }
    }
}

impl Command {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        match self {
            Self::Publish { ticket, invitation, if_changed } => {
                let options = PublishOptions {
                    ticket: ticket.clone(),
                    invite: invitation.to_ops(),
                    if_changed: *if_changed,
                };
                let published = commands::forge::publish(cx.workspace()?, &options)?;
                let shown = published
                    .iter()
                    .filter(|item| !if_changed || item.result != Publication::Unchanged);
                let rows = shown.map(|item| {
                    let url =
                        item.review.as_ref().map(|review| safe(&review.url)).unwrap_or_default();
                    vec![
                        format!("{:?}", item.result),
                        screens::ticket(item.ticket.position, &item.ticket.name),
                        url,
                    ]
                });
                let mut lines = table(&rows.collect::<Vec<_>>());
                lines.extend(
                    (lines.is_empty() && !if_changed).then(|| {
                        "No ticket can have a review yet; `stack submit` pushes them".into()
                    }),
                );
                let reply = Reply::change(lines, json!({ "tickets": published }));
                // In a hook, the command that set it off says what comes next.
                Ok(if *if_changed { reply.then(crate::cli::reply::NextStep::None) } else { reply })
            }
            Self::Status => {
                let status = commands::forge::status(cx.workspace()?)?;
                let rows = status.tickets.iter().rev().map(|ticket| {
                    let name = screens::ticket(ticket.position, &ticket.name);
                    ticket
                        .review
                        .as_ref()
                        .map_or(vec![name.clone(), "no review".into()], |review| {
                            vec![name, screens::stack::review(review), safe(&review.url)]
                        })
                });
                let is_bare = status.tickets.iter().all(|ticket| ticket.review.is_none());
                let note = if is_bare { ": access works, and there is no review yet" } else { "" };
                let lines = [safe(&status.repository) + note]
                    .into_iter()
                    .chain(table(&rows.collect::<Vec<_>>()))
                    .collect();
                Ok(Reply::answer(lines, status))
            }
        }
    }
}

#[derive(clap::Args)]
#[command(
    after_help = "For each ticket it waits for the checks, merges, restacks and pushes the rest. It can be interrupted and run again."
)]
pub(in crate::cli) struct Land {
    /// The last ticket to merge [default: the checked-out one]
    ticket: Option<String>,
    /// How the forge merges each review [default: stack.landMethod, else merge]
    #[arg(long, value_parser = named::<Method>())]
    method: Option<Method>,
}

impl Land {
    pub fn run(&self, cx: &Context) -> Result<Reply> {
        match commands::land(
            cx.workspace()?,
            &LandOptions { ticket: self.ticket.clone(), method: self.method },
        )? {
            Outcome::Done(landed) => {
                let mut lines = Vec::new();
                let tickets =
                    [("Landed", &landed.merged), ("Waits for checks to land", &landed.waiting)];
                for (verb, tickets) in tickets {
                    lines.extend(tickets.iter().map(|ticket| {
                        format!("{verb} {}", screens::ticket(ticket.position, &ticket.name))
                    }));
                }
                lines.extend(lines.is_empty().then(|| "It is merged already".into()));
                let branches = [
                    ("Pushed the restacked", &landed.pushed),
                    ("Deleted", &landed.deleted),
                    ("Deleted the remote's", &landed.deleted_on_remote),
                ];
                for (verb, branches) in branches.iter().filter(|(_, names)| !names.is_empty()) {
                    lines.push(format!("{verb} {}", safe(&list(*branches))));
                }
                lines.extend(landed.switched_to.iter().map(screens::report::switched));
                lines.extend(
                    landed.completed_plan.iter().map(|plan| format!("That completes plan {plan}")),
                );
                Ok(Reply::change(lines, landed))
            }
            Outcome::Stopped(conflict) => Ok(Reply::stopped(*conflict)),
        }
    }
}
