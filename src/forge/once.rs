//! Requests that must not take effect twice. If a reply is lost, each checks before it retries.

use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::Method;

use super::http::{Client, Failure, retry};
use super::reply::Reply;
use super::site::Site;
use super::{Forge, MergeOutcome, NewReview, Review, errors};
use crate::error::{Error, Result};
use crate::hint::hint;
use crate::model::{CommitId, ReviewState};

/// Returns the reply if the forge refused. `is_done` checks whether the request took effect.
pub(super) fn send(
    client: &Client,
    (method, url, body): (Method, &str, &Value),
    is_done: impl Fn() -> Result<bool>,
) -> Result<Option<Reply>> {
    retry(|| match client.send_once(&method, url, Some(body)) {
        Err(Failure::Transient(_)) if is_done()? => Ok(None),
        outcome => Ok(Some(outcome?).filter(|reply| !reply.is_success())),
    })
}

/// Creates an item with a POST. `find` looks for the item that a lost request may have created.
pub(super) fn post<T: DeserializeOwned>(
    client: &Client,
    url: &str,
    body: &Value,
    find: impl Fn() -> Result<Option<T>>,
) -> Result<T> {
    retry(|| match client.send_once(&Method::POST, url, Some(body)) {
        Err(failure @ Failure::Transient(_)) => find()?.ok_or(failure),
        outcome => Ok(client.read(outcome?)?),
    })
}

/// Posts `body` to open `new`. `convert` turns the forge's reply into a review.
pub(super) fn open_review<T: DeserializeOwned>(
    forge: &dyn Forge,
    new: &NewReview,
    (url, body): (&str, &Value),
    convert: impl Fn(T) -> Review,
) -> Result<Review> {
    let client = forge.client();
    retry(|| {
        let failure = match client.send_once(&Method::POST, url, Some(body)) {
            Ok(reply) if reply.is_success() || matches!(reply.status, 401 | 403) => {
                return Ok(convert(client.read(reply)?));
            }
            Ok(reply) => open_error(&client.site, new, &reply).into(),
            Err(failure @ Failure::Transient(_)) => failure,
            Err(failure) => return Err(failure),
        };
        forge.find_open(new.head)?.ok_or(failure)
    })
}

fn open_error(site: &Site, NewReview { head, base, .. }: &NewReview, reply: &Reply) -> Error {
    let repository = &site.repository;
    let branches = match site.fork {
        Some(_) => format!(
            "a review from a fork can only target a branch of {repository}; if {base} is not \
             one, land the ticket below first"
        ),
        None => format!("check that {head} and {base} are both pushed, and that they differ"),
    };
    if reply.mentions(&["draft pull requests are not supported"]) {
        site.refused(reply, "this repository does not allow drafts: open the review as ready")
    } else if reply.status == 404 {
        // On Gitea this means a missing branch, and on GitHub a missing permission.
        site.error_for(reply).map_hint(|hint| hint!("{branches}; otherwise {}", hint))
    } else {
        site.refused(reply, branches)
    }
}

/// Asks to merge `review` at `head`. `explain` handles a refusal if the review is still open there.
pub(super) fn merge(
    forge: &dyn Forge,
    (review, head): (&Review, CommitId),
    (method, url, body): (Method, &str, &Value),
    explain: impl Fn(&Reply) -> Result<MergeOutcome>,
) -> Result<MergeOutcome> {
    let client = forge.client();
    retry(|| {
        let outcome = match client.send_once(&method, url, Some(body)) {
            Ok(reply) if reply.is_success() => return Ok(MergeOutcome::Accepted),
            Err(failure @ Failure::Permanent(_)) => return Err(failure),
            outcome => outcome,
        };
        let current = forge.review(review.number)?;
        if current.state == ReviewState::Merged {
            return Ok(MergeOutcome::Accepted);
        }
        let reply = outcome?;
        if current.head_sha.is_some_and(|sha| sha != head) {
            return Err(errors::head_changed(review).into());
        }
        let hint = match current.state {
            ReviewState::Closed => "the review is closed: reopen it",
            ReviewState::Draft => "the review is a draft: mark it ready",
            _ => return Ok(explain(&reply)?),
        };
        Err(client.site.refused(&reply, hint).into())
    })
}
