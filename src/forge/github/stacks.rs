//! GitHub's native stacks. A pull request in one keeps its base, and is merged with all below it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::site::encode;
use crate::forge::{Merge, MergeOutcome, Review, errors, once, pulls};
use crate::model::ReviewNumber;

/// The pauses between looks at a merge that is running, in milliseconds.
const PAUSES: [u64; 6] = [200, 500, 1000, 2000, 4000, 8000];

pub(crate) struct NativeStacks<'a>(pub(in crate::forge) &'a Client<'a>);

#[derive(Debug, Deserialize)]
pub(crate) struct NativeStack {
    pub number: u64,
    pull_requests: Vec<Member>,
}

#[derive(Debug, Deserialize)]
struct Member {
    number: ReviewNumber,
    state: String,
}

#[derive(Deserialize)]
struct MergeResult {
    status: String,
    details: Details,
}

#[derive(Deserialize)]
struct Details {
    message: String,
    /// Set while it is pending.
    uuid: Option<String>,
}

impl NativeStack {
    /// The most pull requests that GitHub takes in one.
    pub const LIMIT: usize = 100;

    /// Bottom first.
    pub fn open_reviews(&self) -> Vec<ReviewNumber> {
        self.pull_requests.iter().filter(|it| it.state == "open").map(|it| it.number).collect()
    }
}

impl NativeStacks<'_> {
    /// The stack that has this review. An older server has none.
    pub fn find(&self, review: ReviewNumber) -> Result<Option<NativeStack>> {
        let url = self.0.url(&format!("stacks?pull_request={review}"));
        Ok(self.0.find::<Vec<_>>(&url)?.and_then(|all| all.into_iter().next()))
    }

    /// Puts `reviews` on top of a stack, or in a new one. False if the server has no stacks.
    pub fn add(&self, stack: Option<&NativeStack>, reviews: &[ReviewNumber]) -> Result<bool> {
        let path = stack.map_or("stacks".into(), |it| format!("stacks/{}/add", it.number));
        let (url, body) = (self.0.url(&path), json!({ "pull_requests": reviews }));
        let is_done =
            || Ok(reviews.last().map(|&top| self.find(top)).transpose()?.flatten().is_some());
        match once::send(self.0, (Method::POST, &url, &body), is_done)? {
            Some(reply) if reply.is_not_found() => Ok(false),
            Some(reply) => Err(self.0.site.error_for(&reply)),
            None => Ok(true),
        }
    }

    /// Takes out all of its pull requests that are not merged or queued.
    pub fn dissolve(&self, stack: &NativeStack) -> Result<()> {
        let url = self.0.url(&format!("stacks/{}/unstack", stack.number));
        let reply = self.0.send(Method::POST, &url, None)?;
        if reply.is_not_found() { Ok(()) } else { self.0.accept(reply).map(drop) }
    }

    /// Merges `top` and all below it, or puts them in the merge queue. Asking again finds the
    /// merge that is running.
    pub fn merge(&self, top: &Review, how: Merge) -> Result<MergeOutcome> {
        let (client, url) = (self.0, pulls::url(self.0, top.number, "/merge-async"));
        let action = if how.by_queue { "merge_queue" } else { "direct_merge" };
        let mut body =
            json!({ "sha": how.head, "merge_action": action, "bypass_rules": how.as_admin });
        if !how.by_queue {
            body["merge_method"] = how.method.to_string().into();
        }
        let reply = client.send(Method::PUT, &url, Some(&body))?;
        let mut result: MergeResult = match reply.status {
            400 | 409 if reply.json.get("details").is_some() => client.parse(&reply.json, "")?,
            _ => client.read(reply)?,
        };
        for pause in PAUSES {
            let Some(id) = result.details.uuid.as_ref().filter(|_| result.status == "pending")
            else {
                break;
            };
            std::thread::sleep(Duration::from_millis(pause));
            result = client.get(&format!("{url}/{}", encode(id)))?;
        }
        let why = client.sanitize(&result.details.message);
        match result.status.as_str() {
            "merged" => Ok(MergeOutcome::Accepted),
            "enqueued" => Ok(MergeOutcome::Queued),
            "pending" => Ok(MergeOutcome::NotYet(why)),
            _ => Err(errors::merge_blocked(top, &why)),
        }
    }
}
