//! The pull request API that Gitea took from GitHub, as far as the two agree.

use serde_json::{Value, json};
use ureq::http::Method;

use super::http::{Client, encode};
use super::reply::{Reply, text};
use super::{Forge, Kind, NewReview, Review, Update, draft, fields, once, verdict};
use crate::error::Result;
use crate::model::{Branch, Checks, Decision, ReviewNumber, ReviewState};

pub(super) struct Pulls<'a>(pub Client<'a>);

impl Pulls<'_> {
    /// The address of `path` under the repository.
    pub fn url(&self, path: &str) -> String {
        let parts: Vec<_> = self.0.site.repository.split('/').map(encode).collect();
        self.0.site.api(&format!("repos/{}/{path}", parts.join("/")))
    }

    pub fn list(&self, path: &str, field: Option<&str>) -> Result<Vec<Value>> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let size = if self.0.site.kind == Kind::Gitea { "limit=50" } else { "per_page=100" };
        self.0.list(&self.url(&format!("{path}{joint}{size}")), field)
    }

    /// `owner:branch`.
    pub fn qualified(&self, head: &Branch) -> String {
        format!("{}:{head}", owner(self.0.site.source()))
    }

    /// Ours, among the open pull requests that `path` lists.
    pub fn find_open(&self, path: &str, head: &Branch) -> Result<Option<Review>> {
        let (site, head) = (&self.0.site, head.to_string());
        let is_ours = |pull: &&Value| {
            let [from, to] = ["head", "base"].map(|end| text(&pull[end]["repo"]["full_name"]));
            // A renamed repository answers to its old name, but gives its new one.
            let is_from_us = from.eq_ignore_ascii_case(site.source())
                || match &site.fork {
                    Some(fork) => from != to && owner(from).eq_ignore_ascii_case(owner(fork)),
                    None => from == to && !from.is_empty(),
                };
            is_from_us && pull["state"] == "open" && pull["head"]["ref"] == head
        };
        self.list(path, None)?.iter().find(is_ours).map(|pull| self.read(pull)).transpose()
    }

    pub fn fetch(&self, number: ReviewNumber) -> Result<Value> {
        self.0.get(&self.url(&format!("pulls/{number}")))
    }

    pub fn read(&self, pull: &Value) -> Result<Review> {
        let (title, is_marked) = draft::split(self.0.site.kind, text(&pull["title"]));
        let state = match text(&pull["state"]) {
            _ if pull["merged"] == true || pull["merged_at"].is_string() => ReviewState::Merged,
            "closed" => ReviewState::Closed,
            _ if is_marked || pull["draft"] == true => ReviewState::Draft,
            _ => ReviewState::Open,
        };
        // Before the merge, GitHub gives a trial merge's commit here.
        let merged_as = text(&pull["merge_commit_sha"]).parse().ok();
        Ok(Review {
            number: ReviewNumber(pull["number"].as_u64().ok_or_else(|| self.0.garbled())?),
            url: text(&pull["html_url"]).to_owned(),
            title: title.to_owned(),
            body: text(&pull["body"]).to_owned(),
            state,
            base: text(&pull["base"]["ref"]).to_owned(),
            head_sha: text(&pull["head"]["sha"]).parse().ok(),
            merged_as: merged_as.filter(|_| state == ReviewState::Merged),
            node: pull["node_id"].as_str().map(str::to_owned),
        })
    }

    pub fn create(&self, forge: &dyn Forge, new: &NewReview) -> Result<Review> {
        let site = &self.0.site;
        let mut body = json!({
            "head": if site.fork.is_some() { self.qualified(new.head) } else { new.head.to_string() },
            "base": new.base,
            "title": draft::title(site.kind, new.title, new.draft),
            "body": new.body,
        });
        if site.kind == Kind::Github {
            body["draft"] = new.draft.into();
        }
        once::create(forge, &self.0, new, (&self.url("pulls"), &body), |pull| self.read(pull))
    }

    /// Sends the edit, if there is one. Returns the reply if it is a refusal.
    pub fn edit(&self, review: &Review, update: &Update) -> Result<Option<Reply>> {
        let url = self.url(&format!("pulls/{}", review.number));
        let body = fields::changes(self.0.site.kind, review, update);
        let reply = body.map(|body| self.0.send(Method::PATCH, &url, Some(&body))).transpose()?;
        Ok(reply.filter(|reply| !reply.is_success()))
    }

    /// Asks for each reviewer alone, since one bad name fails a whole request.
    pub fn add_reviewers(&self, review: &Review, reviewers: &[String]) -> Result<Vec<String>> {
        let url = self.url(&format!("pulls/{}/requested_reviewers", review.number));
        let mut warnings = Vec::new();
        let said = if reviewers.is_empty() { Vec::new() } else { self.verdicts(review)? };
        let names = reviewers.iter().map(|name| name.trim_start_matches('@'));
        // On Gitea, asking again would withdraw the approval.
        for name in names.filter(|name| !verdict::approves(&said, name)) {
            let body = match name.split_once('/') {
                Some((_, team)) => json!({ "team_reviewers": [team] }),
                None => json!({ "reviewers": [name] }),
            };
            let reply = self.0.send(Method::POST, &url, Some(&body))?;
            warnings.extend(fields::warning(&format!("reviewer {name}"), &reply));
        }
        Ok(warnings)
    }

    /// `label` is how the forge refers to the label called `name`. Returns any warning.
    pub fn add_label(&self, review: &Review, name: &str, label: &Value) -> Result<Option<String>> {
        let url = self.url(&format!("issues/{}/labels", review.number));
        let reply = self.0.send(Method::POST, &url, Some(&json!({ "labels": [label] })))?;
        Ok(fields::warning(&format!("label {name}"), &reply))
    }

    /// The checks that `resource` of the head commit lists in `field`, each with its word in `key`.
    pub fn checks(&self, review: &Review, [resource, field, key]: [&str; 3]) -> Result<Checks> {
        let Some(sha) = review.head_sha else { return Ok(Checks::None) };
        let listed = self.list(&format!("commits/{sha}/{resource}"), Some(field))?;
        let each: Vec<_> = listed.iter().map(|check| verdict::check(text(&check[key]))).collect();
        Ok(verdict::checks(&each))
    }

    pub fn decision(&self, review: &Review) -> Result<Decision> {
        Ok(verdict::decision(&self.verdicts(review)?))
    }

    fn verdicts(&self, review: &Review) -> Result<Vec<Value>> {
        self.list(&format!("pulls/{}/reviews", review.number), None)
    }

    pub fn merge_url(&self, review: &Review) -> String {
        self.url(&format!("pulls/{}/merge", review.number))
    }
}

pub(super) fn owner(repository: &str) -> &str {
    repository.split('/').next().unwrap_or_default()
}
