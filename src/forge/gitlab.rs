//! GitLab, hosted or self-managed.

use std::cell::OnceCell;

use serde_json::{Value, json};
use ureq::http;

use super::http::{Client, encode};
use super::reply::{Reply, items, text};
use super::site::Site;
use super::{
    Forge, Kind, Merging, Method, NewReview, Review, Update, draft, fields, issues, once, verdict,
};
use crate::error::Result;
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber, ReviewState};

pub(super) struct Gitlab<'a> {
    client: Client<'a>,
    fork_id: OnceCell<u64>,
}

impl<'a> Gitlab<'a> {
    pub fn new(client: Client<'a>) -> Self {
        Self { client, fork_id: OnceCell::new() }
    }

    fn project_url(&self, project: &str) -> String {
        self.client.site.api(&format!("projects/{}", encode(project)))
    }

    /// The address of `path` under the project that has trunk.
    fn url(&self, path: &str) -> String {
        self.project_url(&self.client.site.repository) + path
    }

    fn request_url(&self, number: ReviewNumber) -> String {
        self.url(&format!("/merge_requests/{number}"))
    }

    fn fetch(&self, number: ReviewNumber) -> Result<Value> {
        self.client.get(&self.request_url(number))
    }

    fn put(&self, review: &Review, body: &Value) -> Result<Reply> {
        self.client.send(http::Method::PUT, &self.request_url(review.number), Some(body))
    }

    fn project_id(&self, project: &str) -> Result<u64> {
        let project = self.client.get(&self.project_url(project))?;
        project["id"].as_u64().ok_or_else(|| self.client.garbled())
    }

    fn fork_id(&self) -> Result<Option<u64>> {
        if let (Some(fork), None) = (&self.client.site.fork, self.fork_id.get()) {
            let _ = self.fork_id.set(self.project_id(fork)?);
        }
        Ok(self.fork_id.get().copied())
    }

    fn read(&self, request: &Value) -> Result<Review> {
        let (title, is_marked) = draft::split(Kind::Gitlab, text(&request["title"]));
        let state = match text(&request["state"]) {
            "merged" => ReviewState::Merged,
            "closed" => ReviewState::Closed,
            _ if is_marked || request["draft"] == true => ReviewState::Draft,
            _ => ReviewState::Open,
        };
        let commit = |key: &str| text(&request[key]).parse().ok();
        let merged_as = commit("merge_commit_sha").or_else(|| commit("squash_commit_sha"));
        Ok(Review {
            number: ReviewNumber(request["iid"].as_u64().ok_or_else(|| self.client.garbled())?),
            url: text(&request["web_url"]).to_owned(),
            title: title.to_owned(),
            body: text(&request["description"]).to_owned(),
            state,
            base: text(&request["target_branch"]).to_owned(),
            head_sha: commit("sha"),
            merged_as: merged_as.filter(|_| state == ReviewState::Merged),
            node: None,
        })
    }

    fn add_reviewers(&self, review: &Review, reviewers: &[String]) -> Result<Vec<String>> {
        let (mut warnings, mut found) = (Vec::new(), Vec::new());
        for name in reviewers.iter().map(|name| name.trim_start_matches('@')) {
            let url = self.client.site.api(&format!("users?username={}", encode(name)));
            let what = format!("reviewer {name}");
            match self.client.get(&url)?[0]["id"].as_u64() {
                Some(id) => found.push((id, what)),
                None => warnings.push(fields::not_added(&what, "there is no such user")),
            }
        }
        if found.is_empty() {
            return Ok(warnings);
        }
        // The list replaces the one that is there.
        let mut ids = reviewer_ids(&self.fetch(review.number)?);
        for (id, _) in &found {
            if !ids.contains(id) {
                ids.push(*id);
            }
        }
        let reply = self.put(review, &json!({ "reviewer_ids": ids }))?;
        let kept = reviewer_ids(&reply.json);
        let dropped = "they lack access, or the project allows only one";
        let why = if reply.is_success() { dropped } else { &reply.words };
        let missing = found.iter().filter(|(id, _)| !kept.contains(id));
        warnings.extend(missing.map(|(_, what)| fields::not_added(what, why)));
        Ok(warnings)
    }

    /// The reply seldom says why; the merge request does.
    fn not_merged(&self, review: &Review, method: Method, reply: &Reply) -> Result<Merging> {
        match reply.status {
            409 => return Err(once::stale(review)),
            400 | 405 | 422 if reply.says(&["squash"]) => {
                return Err(once::disallowed(method, &reply.words));
            }
            405 | 406 | 422 => {}
            _ => return Err(self.client.refusal(reply)),
        }
        let request = self.fetch(review.number)?;
        let status = text(&request["detailed_merge_status"]);
        let why = self.client.scrub(&status.replace('_', " "));
        match status {
            "checking" | "unchecked" | "preparing" | "approvals_syncing" | "ci_still_running" => {
                Ok(Merging::NotYet(why))
            }
            // It finished checking after it refused, or is merging already.
            "mergeable" | "not_open" if reply.status == 405 => {
                Ok(Merging::NotYet(reply.words.clone()))
            }
            "conflict" | "need_rebase" => Err(self.client.refused(reply, once::RESTACK)),
            "" | "mergeable" | "not_open" | "commits_status" | "broken_status" => {
                Err(self.client.refusal(reply))
            }
            _ => Err(once::gated(review, &why)),
        }
    }
}

fn reviewer_ids(request: &Value) -> Vec<u64> {
    items(&request["reviewers"]).iter().filter_map(|user| user["id"].as_u64()).collect()
}

/// The state of a merge request's pipeline. One for an earlier head does not count.
pub(super) fn pipeline(request: &Value) -> Checks {
    let pipeline = &request["head_pipeline"];
    // These run on a trial merge, which has its own commit.
    let is_trial = text(&pipeline["ref"]).strip_prefix("refs/merge-requests/");
    let is_trial = is_trial.is_some_and(|rest| !rest.ends_with("/head"));
    match pipeline["status"].as_str() {
        None => Checks::None,
        Some(_)
            if !is_trial && pipeline["sha"].is_string() && pipeline["sha"] != request["sha"] =>
        {
            Checks::Pending
        }
        Some(word) => verdict::check(word),
    }
}

impl Forge for Gitlab<'_> {
    fn site(&self) -> &Site {
        &self.client.site
    }

    fn into_tracker<'a>(self: Box<Self>) -> Box<dyn issues::Tracker + 'a>
    where
        Self: 'a,
    {
        Box::new(issues::Gitlab::new(self.client))
    }

    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        let (head, fork) = (head.to_string(), self.fork_id()?);
        let query = format!("state=opened&source_branch={}&per_page=100", encode(&head));
        let listed = self.client.list(&self.url(&format!("/merge_requests?{query}")), None)?;
        let is_ours = |request: &&Value| {
            let source = fork.or(request["target_project_id"].as_u64());
            request["source_branch"] == head && request["source_project_id"].as_u64() == source
        };
        listed.iter().find(is_ours).map(|request| self.read(request)).transpose()
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        self.read(&self.fetch(number)?)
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
            body["target_project_id"] = self.project_id(&site.repository)?.into();
        }
        let url = self.project_url(site.source()) + "/merge_requests";
        once::create(self, &self.client, new, (&url, &body), |request| self.read(request))
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        let Some(body) = fields::changes(Kind::Gitlab, review, update) else { return Ok(()) };
        self.client.accept(self.put(review, &body)?).map(drop)
    }

    fn invite(
        &self,
        review: &Review,
        reviewers: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let mut warnings = self.add_reviewers(review, reviewers)?;
        if !labels.is_empty() {
            let reply = self.put(review, &json!({ "add_labels": labels.join(",") }))?;
            let warning = |name| fields::warning(&format!("label {name}"), &reply);
            warnings.extend(labels.iter().filter_map(warning));
        }
        Ok(warnings)
    }

    fn checks(&self, review: &Review) -> Result<Checks> {
        Ok(pipeline(&self.fetch(review.number)?))
    }

    fn decision(&self, review: &Review) -> Result<Decision> {
        if self.fetch(review.number)?["detailed_merge_status"] == "requested_changes" {
            return Ok(Decision::ChangesRequested);
        }
        // Its `approved` is also true where no approval is required.
        let approvals = self.client.get(&(self.request_url(review.number) + "/approvals"))?;
        let is_approved = !items(&approvals["approved_by"]).is_empty();
        Ok(if is_approved { Decision::Approved } else { Decision::Undecided })
    }

    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<Merging> {
        if method == Method::Rebase {
            let project = self.client.get(&self.url(""))?;
            if !matches!(text(&project["merge_method"]), "ff" | "rebase_merge") {
                let why =
                    "on GitLab the project's merge method must be fast-forward or semi-linear";
                return Err(once::disallowed(method, why));
            }
        }
        let url = self.request_url(review.number) + "/merge";
        let body = json!({
            "sha": head,
            "squash": method == Method::Squash,
            "should_remove_source_branch": false,
        });
        once::merge(self, &self.client, (review, head), (http::Method::PUT, &url, &body), |reply| {
            self.not_merged(review, method, reply)
        })
    }
}
