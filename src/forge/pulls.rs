//! The part of the pull request API that GitHub and Gitea share.

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::Client;
use super::reply::Reply;
use super::site::{Site, owner};
use super::{Forge, Kind, NewReview, Review, draft, fields, once};
use crate::error::Result;
use crate::model::{Branch, ReviewNumber, ReviewState};

#[derive(Deserialize)]
pub(super) struct Pull {
    number: ReviewNumber,
    node_id: Option<String>,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    draft: Option<bool>,
    /// GitHub's lists have only `merged_at`.
    merged: Option<bool>,
    merged_at: Option<String>,
    merge_commit_sha: Option<String>,
    head: PullBranch,
    pub base: PullBranch,
    /// On Gitea, false for a conflict and while it is being checked. On GitHub, null for the second.
    pub mergeable: Option<bool>,
    /// Only on Gitea.
    pub merge_base: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct PullBranch {
    pub r#ref: String,
    /// Gitea sends `""` if the branch is gone.
    pub sha: String,
    /// Null for a deleted fork.
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

impl Pull {
    pub fn into_review(self, kind: Kind) -> Review {
        let (title, has_prefix) = draft::strip_prefix(kind, &self.title);
        let state = match self.state.as_str() {
            _ if self.merged == Some(true) || self.merged_at.is_some() => ReviewState::Merged,
            "closed" => ReviewState::Closed,
            _ if has_prefix || self.draft == Some(true) => ReviewState::Draft,
            _ => ReviewState::Open,
        };
        // Before the merge, GitHub gives the commit of a test merge here.
        let merged_as = self.merge_commit_sha.filter(|_| state == ReviewState::Merged);
        Review {
            number: self.number,
            url: self.html_url,
            head: self.head.r#ref,
            title: title.to_owned(),
            body: self.body.unwrap_or_default(),
            state,
            base: self.base.r#ref,
            head_sha: self.head.sha.parse().ok(),
            merged_as: merged_as.and_then(|sha| sha.parse().ok()),
            squashed: None,
            node_id: self.node_id,
        }
    }
}

/// The address of a pull request, followed by `suffix`.
pub(super) fn url(client: &Client, number: ReviewNumber, suffix: &str) -> String {
    client.url(&format!("pulls/{number}{suffix}"))
}

/// `owner:branch`.
pub(super) fn qualified(site: &Site, head: &Branch) -> String {
    format!("{}:{head}", owner(site.source()))
}

/// Whether a review from the repository `from` into `to` is of one of our branches.
pub(super) fn is_from_us(site: &Site, from: &str, to: &str) -> bool {
    // A renamed repository is found by its old name, but reports its new one.
    from.eq_ignore_ascii_case(site.source())
        || match &site.fork {
            Some(fork) => from != to && owner(from).eq_ignore_ascii_case(owner(fork)),
            None => from == to,
        }
}

/// The open reviews of our branches. `filter` is more of the query.
pub(super) fn our_open(client: &Client, filter: &str) -> Result<Vec<Review>> {
    let is_ours = |pull: &Pull| match (&pull.head.repo, &pull.base.repo) {
        (Some(from), Some(to)) => is_from_us(&client.site, &from.full_name, &to.full_name),
        _ => false,
    };
    open(client, filter, is_ours)
}

/// An old server ignores a `filter` that it does not know, so `keep` must say the same.
pub(super) fn open(
    client: &Client,
    filter: &str,
    keep: impl Fn(&Pull) -> bool,
) -> Result<Vec<Review>> {
    let all = client.list::<Pull>(&format!("pulls?state=open{filter}"))?.into_iter();
    let kept = all.filter(|pull| pull.state == "open" && keep(pull));
    Ok(kept.map(|pull| pull.into_review(client.site.kind)).collect())
}

pub(super) fn read(client: &Client, number: ReviewNumber) -> Result<Pull> {
    client.get(&url(client, number, ""))
}

/// `extra` has the fields that only this forge takes.
pub(super) fn create(forge: &dyn Forge, new: &NewReview, mut extra: Value) -> Result<Review> {
    let (site, kind) = (&forge.client().site, forge.kind());
    let head = site.fork.as_ref().map_or(new.head.to_string(), |_| qualified(site, new.head));
    extra["head"] = head.into();
    extra["base"] = json!(new.base);
    extra["title"] = draft::title(kind, new.title, new.draft).into();
    extra["body"] = new.body.into();
    let url = forge.client().url("pulls");
    once::open_review(forge, new, (&url, &extra), |pull: Pull| pull.into_review(kind))
}

pub(super) fn patch(client: &Client, number: ReviewNumber, body: &Value) -> Result<Reply> {
    client.send(Method::PATCH, &url(client, number, ""), Some(body))
}

/// Asks each of `users` who has not approved. One bad name fails a whole request, so each has its own.
pub(super) fn request_reviews(
    client: &Client,
    review: &Review,
    users: &[String],
    approved_by: impl FnOnce() -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    let (mut warnings, url) = (Vec::new(), url(client, review.number, "/requested_reviewers"));
    let approved_by = if users.is_empty() { Vec::new() } else { approved_by()? };
    let names = users.iter().map(|name| name.trim_start_matches('@'));
    // On Gitea, a new request would remove that user's approval.
    for name in names.filter(|name| !approved_by.iter().any(|it| it.eq_ignore_ascii_case(name))) {
        let body = match name.split_once('/') {
            Some((_, team)) => json!({ "team_reviewers": [team] }),
            None => json!({ "reviewers": [name] }),
        };
        let reply = client.send(Method::POST, &url, Some(&body))?;
        warnings.extend(fields::warning(&format!("reviewer {name}"), &reply));
    }
    Ok(warnings)
}

/// `label` is its name on GitHub, and its id on Gitea. Returns a warning if it was not added.
pub(super) fn add_label(
    client: &Client,
    review: &Review,
    name: &str,
    label: Value,
) -> Result<Option<String>> {
    let url = client.url(&format!("issues/{}/labels", review.number));
    let reply = client.send(Method::POST, &url, Some(&json!({ "labels": [label] })))?;
    Ok(fields::warning(&format!("label {name}"), &reply))
}
