//! The part of the issue API that GitHub and Gitea share.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::{Change, Issue, IssueNumber};
use crate::error::Result;
use crate::forge::Kind;
use crate::forge::http::Client;
use crate::forge::reply::Reply;

/// A blocker or a sub-issue. It may be in another repository.
#[derive(Deserialize)]
pub(super) struct LinkedIssue {
    pub id: u64,
    number: IssueNumber,
    html_url: String,
}

/// The numbers of the `linked` issues that are in `issue`'s repository.
pub(super) fn in_same_repository(issue: &Issue, linked: &[LinkedIssue]) -> Vec<IssueNumber> {
    let folder = |url: &str| url.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let local = linked.iter().filter(|other| folder(&other.html_url) == folder(&issue.url));
    local.map(|other| other.number).collect()
}

/// Whether a request to link two issues worked. A forge without such links answers 404.
pub(super) fn is_linked(client: &Client, refusal: Option<Reply>) -> Result<bool> {
    match refusal {
        Some(reply) if !reply.is_not_found() => Err(client.site.error_for(&reply)),
        refusal => Ok(refusal.is_none()),
    }
}

pub(super) fn change(client: &Client, issue: &Issue, change: Change) -> Result<Reply> {
    let body = match change {
        Change::Text { title, body } => json!({ "title": title, "body": body }),
        Change::Close { is_done: false } if client.site.kind == Kind::Github => {
            json!({ "state": "closed", "state_reason": "not_planned" })
        }
        Change::Close { .. } => json!({ "state": "closed" }),
        Change::Reopen => json!({ "state": "open" }),
    };
    client.send(Method::PATCH, &client.url(&issue.path("")), Some(&body))
}
