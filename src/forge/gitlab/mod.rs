//! Merge requests on GitLab, hosted or self-managed.

mod merge;
pub(super) mod status;

use std::cell::OnceCell;

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http;

use super::http::Client;
use super::reply::Reply;
use super::site::encode;
use super::{
    Forge, Inspected, Kind, Merge, MergeOutcome, NewReview, Review, Update, cached, draft, fields,
    once,
};
use crate::error::Result;
use crate::model::{Branch, Dismissal, ReviewNumber, ReviewState};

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
    head_pipeline: Option<status::Pipeline>,
    /// Whether it is squashed, after the project's setting.
    squash_on_merge: Option<bool>,
    #[serde(default)]
    has_conflicts: bool,
    /// False only if the project requires that.
    blocking_discussions_resolved: Option<bool>,
    user: Option<Rights>,
}

/// What the token's user may do.
#[derive(Deserialize)]
struct Rights {
    can_merge: bool,
}

#[derive(Deserialize)]
struct User {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct Project {
    id: u64,
    merge_method: Option<String>,
    only_allow_merge_if_pipeline_succeeds: Option<bool>,
    merge_trains_enabled: Option<bool>,
}

impl Project {
    fn keeps_history_linear(&self) -> bool {
        matches!(self.merge_method.as_deref(), Some("ff" | "rebase_merge"))
    }
}

impl MergeRequest {
    fn review(&self) -> Review {
        let (title, has_prefix) = draft::strip_prefix(Kind::Gitlab, &self.title);
        let state = match self.state.as_str() {
            "merged" => ReviewState::Merged,
            "closed" => ReviewState::Closed,
            _ if has_prefix || self.draft == Some(true) => ReviewState::Draft,
            _ => ReviewState::Open,
        };
        let commit = |sha: &Option<String>| sha.as_ref()?.parse().ok();
        let merged_as = commit(&self.merge_commit_sha).or(commit(&self.squash_commit_sha));
        Review {
            number: self.iid,
            url: self.web_url.clone(),
            title: title.to_owned(),
            body: self.description.clone().unwrap_or_default(),
            state,
            base: self.target_branch.clone(),
            head: self.source_branch.clone(),
            head_sha: commit(&self.sha),
            merged_as: merged_as.filter(|_| state == ReviewState::Merged),
            squashed: self.squash_on_merge,
            node_id: None,
        }
    }

    fn reviewer_ids(self) -> Vec<u64> {
        self.reviewers.into_iter().flatten().map(|user| user.id).collect()
    }
}

pub(super) struct Gitlab<'a> {
    client: Client<'a>,
    fork_id: OnceCell<u64>,
    project: OnceCell<Project>,
    dismissal: OnceCell<Dismissal>,
}

impl<'a> Gitlab<'a> {
    pub fn new(client: Client<'a>) -> Self {
        let (fork_id, project, dismissal) = Default::default();
        Self { client, fork_id, project, dismissal }
    }

    /// The address of a merge request, followed by `suffix`.
    fn url(&self, number: ReviewNumber, suffix: &str) -> String {
        self.client.url(&format!("merge_requests/{number}{suffix}"))
    }

    fn fetch(&self, number: ReviewNumber) -> Result<MergeRequest> {
        self.client.get(&self.url(number, ""))
    }

    fn put(&self, number: ReviewNumber, body: &Value) -> Result<Reply> {
        self.client.send(http::Method::PUT, &self.url(number, ""), Some(body))
    }

    fn read_project(&self, path: &str) -> Result<Project> {
        self.client.get(&self.client.site.repository_api(path))
    }

    fn project(&self) -> Result<&Project> {
        cached(&self.project, || self.read_project(&self.client.site.repository))
    }

    fn fork_id(&self) -> Result<Option<u64>> {
        let id = |fork: &String| cached(&self.fork_id, || Ok(self.read_project(fork)?.id)).copied();
        self.client.site.fork.as_ref().map(id).transpose()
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
        let reply = self.put(review.number, &json!({ "reviewer_ids": ids }))?;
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
        Ok(self.client.list(&path)?.into_iter().find(is_ours).map(|it| it.review()))
    }

    fn targeting(&self, base: &Branch) -> Result<Vec<Review>> {
        let path = format!("merge_requests?state=opened&target_branch={}", encode(base));
        Ok(self.client.list(&path)?.iter().map(MergeRequest::review).collect())
    }

    fn inspect(&self, numbers: &[ReviewNumber], trunk: &Branch) -> Result<Vec<Inspected>> {
        numbers.iter().map(|&number| status::inspect(self, number, trunk)).collect()
    }

    fn retarget(&self, number: ReviewNumber, base: &Branch) -> Result<()> {
        self.client.accept(self.put(number, &json!({ "target_branch": base }))?).map(drop)
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        Ok(self.fetch(number)?.review())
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
            body["target_project_id"] = self.project()?.id.into();
        }
        let url = site.repository_api(site.source()) + "/merge_requests";
        once::open_review(self, new, (&url, &body), |it: MergeRequest| it.review())
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        let Some(body) = fields::changes(Kind::Gitlab, review, update) else { return Ok(()) };
        self.client.accept(self.put(review.number, &body)?).map(drop)
    }

    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let mut warnings = self.add_reviewers(review, users)?;
        if !labels.is_empty() {
            let reply = self.put(review.number, &json!({ "add_labels": labels.join(",") }))?;
            let warning = |name| fields::warning(&format!("label {name}"), &reply);
            warnings.extend(labels.iter().filter_map(warning));
        }
        Ok(warnings)
    }

    fn merge(&self, review: &Review, how: Merge) -> Result<MergeOutcome> {
        merge::merge(self, review, how)
    }

    fn why_dequeued(&self, number: ReviewNumber) -> Result<Option<String>> {
        merge::why_dequeued(self, number)
    }
}
