//! Merge requests on GitLab, hosted or self-managed.

use std::cell::OnceCell;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http;

use super::http::Client;
use super::reply::Reply;
use super::site::encode;
use super::{
    Forge, Kind, MergeOutcome, Method, NewReview, Review, Update, draft, errors, fields, once,
    status,
};
use crate::error::Result;
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber, ReviewState};

#[derive(Deserialize)]
struct MergeRequest {
    iid: ReviewNumber,
    web_url: String,
    title: String,
    description: Option<String>,
    state: String,
    draft: Option<bool>,
    source_branch: String,
    target_branch: String,
    /// Null for a deleted fork.
    source_project_id: Option<u64>,
    target_project_id: u64,
    /// Null if the branch is gone.
    sha: Option<String>,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
    reviewers: Option<Vec<User>>,
    /// Missing on old servers.
    detailed_merge_status: Option<String>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
pub(super) struct Pipeline {
    status: String,
    sha: String,
    r#ref: String,
}

#[derive(Deserialize)]
struct User {
    id: u64,
}

#[derive(Deserialize)]
struct Project {
    id: u64,
    merge_method: Option<String>,
}

impl MergeRequest {
    fn into_review(self) -> Review {
        let (title, has_prefix) = draft::strip_prefix(Kind::Gitlab, &self.title);
        let state = match self.state.as_str() {
            "merged" => ReviewState::Merged,
            "closed" => ReviewState::Closed,
            _ if has_prefix || self.draft == Some(true) => ReviewState::Draft,
            _ => ReviewState::Open,
        };
        let commit = |sha: Option<String>| sha?.parse().ok();
        let merged_as = commit(self.merge_commit_sha).or(commit(self.squash_commit_sha));
        Review {
            number: self.iid,
            url: self.web_url,
            title: title.to_owned(),
            body: self.description.unwrap_or_default(),
            state,
            base: self.target_branch,
            head: self.source_branch,
            head_sha: commit(self.sha),
            merged_as: merged_as.filter(|_| state == ReviewState::Merged),
            node_id: None,
        }
    }

    fn reviewer_ids(self) -> Vec<u64> {
        self.reviewers.into_iter().flatten().map(|user| user.id).collect()
    }
}

impl Pipeline {
    /// A pipeline that ran on an earlier commit than `head` counts as pending.
    pub fn checks(&self, head: Option<&str>) -> Checks {
        // A test merge has a commit of its own.
        let name = self.r#ref.strip_prefix("refs/merge-requests/");
        let is_test_merge = name.is_some_and(|name| !name.ends_with("/head"));
        let is_current = is_test_merge || head == Some(&self.sha);
        if is_current { status::checks([self.status.as_str()]) } else { Checks::Pending }
    }
}

pub(super) struct Gitlab<'a> {
    pub client: Client<'a>,
    pub fork_id: OnceCell<u64>,
}

impl Gitlab<'_> {
    /// The address of a merge request, followed by `suffix`.
    fn url(&self, number: ReviewNumber, suffix: &str) -> String {
        self.client.url(&format!("merge_requests/{number}{suffix}"))
    }

    fn fetch(&self, number: ReviewNumber) -> Result<MergeRequest> {
        self.client.get(&self.url(number, ""))
    }

    fn put(&self, review: &Review, body: &Value) -> Result<Reply> {
        self.client.send(http::Method::PUT, &self.url(review.number, ""), Some(body))
    }

    fn project(&self, path: &str) -> Result<Project> {
        self.client.get(&self.client.site.repository_api(path))
    }

    fn fork_id(&self) -> Result<Option<u64>> {
        if let (Some(fork), None) = (&self.client.site.fork, self.fork_id.get()) {
            let _ = self.fork_id.set(self.project(fork)?.id);
        }
        Ok(self.fork_id.get().copied())
    }

    fn add_reviewers(&self, review: &Review, reviewers: &[String]) -> Result<Vec<String>> {
        let (mut warnings, mut found) = (Vec::new(), Vec::new());
        for name in reviewers.iter().map(|name| name.trim_start_matches('@')) {
            let url = self.client.site.api(&format!("users?username={}", encode(name)));
            let what = format!("reviewer {name}");
            match self.client.get_list::<User>(&url)?.first() {
                Some(user) => found.push((user.id, what)),
                None => warnings.push(fields::not_added(&what, "there is no such user")),
            }
        }
        if found.is_empty() {
            return Ok(warnings);
        }
        // The list that we send replaces the current one.
        let mut ids = self.fetch(review.number)?.reviewer_ids();
        for (id, _) in &found {
            if !ids.contains(id) {
                ids.push(*id);
            }
        }
        let reply = self.put(review, &json!({ "reviewer_ids": ids }))?;
        let (added, why) = if reply.is_success() {
            let request: MergeRequest = self.client.parse(&reply.json, "")?;
            (request.reviewer_ids(), "they lack access, or the project allows only one")
        } else {
            (Vec::new(), reply.message.as_str())
        };
        let missing = found.iter().filter(|(id, _)| !added.contains(id));
        warnings.extend(missing.map(|(_, what)| fields::not_added(what, why)));
        Ok(warnings)
    }

    /// The reply rarely gives the reason, so this reads it from the merge request.
    fn explain_refusal(
        &self,
        review: &Review,
        method: Method,
        reply: &Reply,
    ) -> Result<MergeOutcome> {
        let site = &self.client.site;
        let status = match reply.status {
            409 => return Err(errors::head_changed(review)),
            400 | 405 | 422 if reply.mentions(&["squash"]) => {
                return Err(errors::method_not_allowed(method, &reply.message));
            }
            405 | 406 | 422 => self.fetch(review.number)?.detailed_merge_status,
            _ => None,
        };
        let Some(status) = status else { return Err(site.error_for(reply)) };
        let why = self.client.token.sanitize(&status.replace('_', " "));
        match status.as_str() {
            "checking" | "unchecked" | "preparing" | "approvals_syncing" | "ci_still_running" => {
                Ok(MergeOutcome::NotYet(why))
            }
            // GitLab finished checking after it refused, or is merging already.
            "mergeable" | "not_open" if reply.status == 405 => {
                Ok(MergeOutcome::NotYet(reply.message.clone()))
            }
            "conflict" | "need_rebase" => Err(errors::needs_restack(site, reply)),
            "mergeable" | "not_open" | "commits_status" | "broken_status" => {
                Err(site.error_for(reply))
            }
            _ => Err(errors::merge_blocked(review, &why)),
        }
    }
}

impl Forge for Gitlab<'_> {
    fn client(&self) -> &Client<'_> {
        &self.client
    }

    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        let (head, fork) = (head.to_string(), self.fork_id()?);
        let path = format!("merge_requests?state=opened&source_branch={}", encode(&head));
        let is_ours = |request: &MergeRequest| {
            let source = fork.unwrap_or(request.target_project_id);
            request.source_branch == head && request.source_project_id == Some(source)
        };
        Ok(self.client.list(&path)?.into_iter().find(is_ours).map(MergeRequest::into_review))
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        Ok(self.fetch(number)?.into_review())
    }

    fn create(&self, new: &NewReview) -> Result<Review> {
        let site = &self.client.site;
        let mut body = json!({
            "source_branch": new.head,
            "target_branch": new.base,
            "title": draft::title(Kind::Gitlab, new.title, new.draft),
            "description": new.body,
        });
        if site.fork.is_some() {
            body["target_project_id"] = self.project(&site.repository)?.id.into();
        }
        let url = site.repository_api(site.source()) + "/merge_requests";
        once::open_review(self, new, (&url, &body), MergeRequest::into_review)
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        let Some(body) = fields::changes(Kind::Gitlab, review, update) else { return Ok(()) };
        self.client.accept(self.put(review, &body)?).map(drop)
    }

    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let mut warnings = self.add_reviewers(review, users)?;
        if !labels.is_empty() {
            let reply = self.put(review, &json!({ "add_labels": labels.join(",") }))?;
            let warning = |name| fields::warning(&format!("label {name}"), &reply);
            warnings.extend(labels.iter().filter_map(warning));
        }
        Ok(warnings)
    }

    fn checks(&self, review: &Review) -> Result<Checks> {
        let MergeRequest { sha, head_pipeline, .. } = self.fetch(review.number)?;
        Ok(head_pipeline.map_or(Checks::None, |pipeline| pipeline.checks(sha.as_deref())))
    }

    fn decision(&self, review: &Review) -> Result<Decision> {
        let status = self.fetch(review.number)?.detailed_merge_status;
        if status.as_deref() == Some("requested_changes") {
            return Ok(Decision::ChangesRequested);
        }
        // The field `approved` is no use: it is also true if no approval is required.
        let approvals = self.client.get(&self.url(review.number, "/approvals"))?;
        let approved_by: Vec<IgnoredAny> = self.client.parse(&approvals, "/approved_by")?;
        Ok(if approved_by.is_empty() { Decision::Undecided } else { Decision::Approved })
    }

    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<MergeOutcome> {
        if method == Method::Rebase {
            let project = self.project(&self.client.site.repository)?;
            if !matches!(project.merge_method.as_deref(), Some("ff" | "rebase_merge")) {
                let why =
                    "on GitLab the project's merge method must be fast-forward or semi-linear";
                return Err(errors::method_not_allowed(method, why));
            }
        }
        let url = self.url(review.number, "/merge");
        let body = json!({
            "sha": head,
            "squash": method == Method::Squash,
            "should_remove_source_branch": false,
        });
        let explain = |reply: &Reply| self.explain_refusal(review, method, reply);
        once::merge(self, (review, head), (http::Method::PUT, &url, &body), explain)
    }
}
