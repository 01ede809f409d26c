//! Pull requests on GitHub and Gitea, whose APIs are mostly the same.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method as Http;

use super::gitea::{self, Label};
use super::http::Client;
use super::site::{encode, owner};
use super::status::{self, Vote};
use super::{
    Forge, Kind, MergeOutcome, Method, NewReview, Review, Update, draft, fields, github, once,
};
use crate::error::Result;
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber, ReviewState};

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
    base: PullBranch,
}

#[derive(Deserialize)]
struct PullBranch {
    r#ref: String,
    /// Gitea sends `""` if the branch is gone.
    sha: String,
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
            node_id: self.node_id,
        }
    }
}

pub(super) struct Pulls<'a> {
    pub client: Client<'a>,
}

impl Pulls<'_> {
    /// The address of a pull request, followed by `suffix`.
    fn url(&self, number: ReviewNumber, suffix: &str) -> String {
        self.client.url(&format!("pulls/{number}{suffix}"))
    }

    /// `owner:branch`.
    fn qualified(&self, head: &Branch) -> String {
        format!("{}:{head}", owner(self.client.site.source()))
    }

    fn votes(&self, review: &Review) -> Result<Vec<Vote>> {
        self.client.list(&format!("pulls/{}/reviews", review.number))
    }
}

impl Forge for Pulls<'_> {
    fn client(&self) -> &Client<'_> {
        &self.client
    }

    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        let site = &self.client.site;
        // Gitea's lookup by branch fails on a `/` in the base, so there we list them all.
        let mut path = "pulls?state=open".to_owned();
        if site.kind == Kind::Github {
            path += &format!("&head={}", encode(&self.qualified(head)));
        }
        let is_ours = |pull: &Pull| {
            let (Some(from), Some(to)) = (&pull.head.repo, &pull.base.repo) else { return false };
            let (from, to) = (&from.full_name, &to.full_name);
            // A renamed repository is found by its old name, but reports its new one.
            let is_from_us = from.eq_ignore_ascii_case(site.source())
                || match &site.fork {
                    Some(fork) => from != to && owner(from).eq_ignore_ascii_case(owner(fork)),
                    None => from == to,
                };
            is_from_us && pull.state == "open" && pull.head.r#ref == head.to_string()
        };
        Ok(self.client.list(&path)?.into_iter().find(is_ours).map(|it| it.into_review(site.kind)))
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        Ok(self.client.get::<Pull>(&self.url(number, ""))?.into_review(self.kind()))
    }

    fn create(&self, new: &NewReview) -> Result<Review> {
        let (kind, is_fork) = (self.kind(), self.client.site.fork.is_some());
        let mut body = json!({
            "head": if is_fork { self.qualified(new.head) } else { new.head.to_string() },
            "base": new.base,
            "title": draft::title(kind, new.title, new.draft),
            "body": new.body,
        });
        if kind == Kind::Github {
            body["draft"] = new.draft.into();
        }
        let url = self.client.url("pulls");
        once::open_review(self, new, (&url, &body), |pull: Pull| pull.into_review(kind))
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        let (client, is_github) = (&self.client, self.kind() == Kind::Github);
        if let Some(body) = fields::changes(self.kind(), review, update) {
            let reply = client.send(Http::PATCH, &self.url(review.number, ""), Some(&body))?;
            let error = if is_github { github::error_for } else { gitea::update_error };
            if !reply.is_success() {
                return Err(error(&client.site, &reply));
            }
        }
        let was_draft = review.state == ReviewState::Draft;
        let draft = update.draft.filter(|draft| is_github && *draft != was_draft);
        draft.map_or(Ok(()), |draft| github::set_draft(client, review, draft))
    }

    /// Sends one request for each name, since one bad name fails a whole request.
    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let post = |url: &str, body, what: &str| -> Result<_> {
            Ok(fields::warning(what, &self.client.send(Http::POST, url, Some(&body))?))
        };
        let (mut warnings, url) = (Vec::new(), self.url(review.number, "/requested_reviewers"));
        let votes = if users.is_empty() { Vec::new() } else { self.votes(review)? };
        let names = users.iter().map(|name| name.trim_start_matches('@'));
        // On Gitea, a new request would remove that user's approval.
        for name in names.filter(|name| !status::has_approved(&votes, name)) {
            let body = match name.split_once('/') {
                Some((_, team)) => json!({ "team_reviewers": [team] }),
                None => json!({ "reviewers": [name] }),
            };
            warnings.extend(post(&url, body, &format!("reviewer {name}"))?);
        }

        let url = self.client.url(&format!("issues/{}/labels", review.number));
        let needs_ids = self.kind() == Kind::Gitea && !labels.is_empty();
        let known: Vec<Label> = if needs_ids { self.client.list("labels")? } else { Vec::new() };
        for name in labels {
            let what = format!("label {name}");
            warnings.extend(match known.iter().find(|label| label.name == *name) {
                Some(label) => post(&url, json!({ "labels": [label.id] }), &what)?,
                None if needs_ids => Some(fields::not_added(&what, "there is no such label")),
                None => post(&url, json!({ "labels": [name] }), &what)?,
            });
        }
        Ok(warnings)
    }

    fn checks(&self, review: &Review) -> Result<Checks> {
        let checks = if self.kind() == Kind::Github { github::checks } else { gitea::checks };
        review.head_sha.map_or(Ok(Checks::None), |sha| checks(&self.client, sha))
    }

    fn decision(&self, review: &Review) -> Result<Decision> {
        Ok(status::decision(&self.votes(review)?))
    }

    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<MergeOutcome> {
        let (url, name) = (self.url(review.number, "/merge"), method.to_string());
        if self.kind() == Kind::Github {
            let body = json!({ "sha": head, "merge_method": name });
            let explain = |reply: &_| github::explain_refusal(&self.client, review, method, reply);
            return once::merge(self, (review, head), (Http::PUT, &url, &body), explain);
        }
        let body =
            json!({ "Do": name, "head_commit_id": head, "delete_branch_after_merge": false });
        let explain = |reply: &_| gitea::explain_refusal(&self.client.site, review, method, reply);
        once::merge(self, (review, head), (Http::POST, &url, &body), explain)
    }
}
