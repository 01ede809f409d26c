//! Opening, posting and merging must happen once. When a reply is lost, look before asking again.

use serde_json::Value;
use ureq::http;

use super::http::{Client, Failure, persist};
use super::reply::Reply;
use super::{Forge, Merging, Method, NewReview, Review};
use crate::error::{Code, Error, Result};
use crate::model::{CommitId, ReviewState};

/// Posts `body` to open `new`. `read` takes a success apart.
pub(super) fn create(
    forge: &dyn Forge,
    client: &Client,
    new: &NewReview,
    (url, body): (&str, &Value),
    read: impl Fn(&Value) -> Result<Review>,
) -> Result<Review> {
    persist(|| {
        let failure = match client.send_once(&http::Method::POST, url, Some(body)) {
            Ok(reply) if reply.is_success() => return Ok(read(&reply.json)?),
            Ok(reply) if matches!(reply.status, 401 | 403) => {
                return Err(client.refusal(&reply).into());
            }
            Ok(reply) => not_created(client, new, &reply).into(),
            Err(unsure @ Failure::Unsure(_)) => unsure,
            Err(other) => return Err(other),
        };
        forge.find_open(new.head)?.ok_or(failure)
    })
}

/// Sends a request that may not be repeated blindly. After a failure, `look` finds what it would
/// have made, if it did. A refusal comes back as the inner error.
pub(super) fn send(
    client: &Client,
    (verb, url, body): (http::Method, &str, &Value),
    look: impl Fn() -> Result<Option<Value>>,
) -> Result<Result<Value, Reply>> {
    persist(|| match client.send_once(&verb, url, Some(body)) {
        Ok(reply) if reply.is_success() => Ok(Ok(reply.json)),
        Ok(reply) => Ok(Err(reply)),
        Err(unsure @ Failure::Unsure(_)) => look()?.map(Ok).ok_or(unsure),
        Err(other) => Err(other),
    })
}

/// [`send`] for a POST whose refusal is an error.
pub(super) fn post(
    client: &Client,
    url: &str,
    body: &Value,
    look: impl Fn() -> Result<Option<Value>>,
) -> Result<Value> {
    send(client, (http::Method::POST, url, body), look)?.map_err(|reply| client.refusal(&reply))
}

fn not_created(client: &Client, new: &NewReview, reply: &Reply) -> Error {
    let NewReview { head, base, .. } = new;
    let repository = &client.site.repository;
    let branches = match client.site.fork {
        Some(_) => format!(
            "a review from a fork can only target a branch of {repository}; if {base} is not \
             one, land the ticket below first"
        ),
        None => format!("check that {head} and {base} are both pushed, and that they differ"),
    };
    if reply.says(&["draft pull requests are not supported"]) {
        client.refused(reply, "this repository has no drafts: open the review as ready")
    } else if reply.status == 404 {
        // Gitea says this of a missing branch, and GitHub of a missing permission.
        let denied = client.refusal(reply);
        let hint = format!("{branches}; otherwise {}", denied.hint);
        denied.with_hint(hint)
    } else {
        client.refused(reply, &branches)
    }
}

/// Sends a request to merge `review` at `head`. `explain` hears of a refusal while it is still
/// open at that head.
pub(super) fn merge(
    forge: &dyn Forge,
    client: &Client,
    (review, head): (&Review, CommitId),
    (verb, url, body): (http::Method, &str, &Value),
    explain: impl Fn(&Reply) -> Result<Merging>,
) -> Result<Merging> {
    persist(|| {
        let outcome = match client.send_once(&verb, url, Some(body)) {
            Ok(reply) if reply.is_success() => return Ok(Merging::Accepted),
            Err(failure @ Failure::Final(_)) => return Err(failure),
            outcome => outcome,
        };
        let now = forge.review(review.number)?;
        if now.state == ReviewState::Merged {
            return Ok(Merging::Accepted);
        }
        let reply = outcome?;
        if now.head_sha.is_some_and(|sha| sha != head) {
            return Err(stale(review).into());
        }
        Ok(match now.state {
            ReviewState::Closed => Err(client.refused(&reply, "the review is closed: reopen it")),
            ReviewState::Draft => {
                Err(client.refused(&reply, "the review is a draft: mark it ready"))
            }
            _ => explain(&reply),
        }?)
    })
}

pub(super) fn stale(review: &Review) -> Error {
    Error::new(
        Code::RemoteChanged,
        format!("review #{} was not merged: its branch has changed on the forge", review.number),
        "run `stack sync` and look at what changed, then try again",
    )
}

pub(super) fn gated(review: &Review, why: &str) -> Error {
    Error::new(
        Code::ReviewGate,
        format!("review #{} may not be merged yet: {why}", review.number),
        format!("get the approvals or checks that {} asks for, then try again", review.url),
    )
}

pub(super) fn disallowed(method: Method, why: &str) -> Error {
    Error::new(
        Code::ForgeRefused,
        format!("the repository does not allow the {method} method: {why}"),
        "choose another `--method`, or allow this one in the repository's settings",
    )
}

pub(super) const RESTACK: &str =
    "the branch conflicts with its base or is behind it: run `stack sync`, push, and try again";
