//! GitHub and GitHub Enterprise Server.

use serde_json::{Value, json};
use ureq::http;

use super::http::{Client, encode};
use super::pulls::Pulls;
use super::reply::{Reply, items, text};
use super::site::Site;
use super::{Forge, Merging, Method, NewReview, Review, Update, issues, once, verdict};
use crate::error::{Code, Error, Result};
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber, ReviewState};

pub(super) struct Github<'a>(pub Pulls<'a>);

impl Github<'_> {
    fn client(&self) -> &Client<'_> {
        &self.0.0
    }

    /// REST cannot do this.
    fn set_draft(&self, review: &Review, draft: bool) -> Result<()> {
        let client = self.client();
        let name =
            if draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query = format!(
            "mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        );
        let id = review.node.as_ref().ok_or_else(|| client.garbled())?;
        graphql(client, &query, json!({ "id": id }), "change the draft state on the forge")
            .map(drop)
    }

    fn refusal(&self, reply: &Reply) -> Error {
        if !is_about_native_stack(reply) {
            return self.client().refusal(reply);
        }
        self.client().refused(
            reply,
            "the pull request is in one of GitHub's native stacks, which alone may retarget or \
             merge it: unstack it on GitHub, or merge it there and run `stack sync`",
        )
    }

    fn not_merged(&self, review: &Review, method: Method, reply: &Reply) -> Result<Merging> {
        let not_yet = || Ok(Merging::NotYet(reply.words.clone()));
        let rules = ["review", "approv", "status check", "protected", "rule", "merge queue"];
        match reply.status {
            _ if is_about_native_stack(reply) => Err(self.refusal(reply)),
            409 => Err(once::stale(review)),
            405 | 422 if reply.says(&["base branch was modified", "in progress"]) => not_yet(),
            405 | 422 if reply.says(&["are not allowed", "method is not allowed"]) => {
                Err(once::disallowed(method, &reply.words))
            }
            405 | 422 if reply.says(&rules) => Err(once::gated(review, &reply.words)),
            405 => match self.0.fetch(review.number)?["mergeable"].as_bool() {
                Some(false) => Err(self.client().refused(reply, once::RESTACK)),
                // It may have finished working that out since it refused.
                _ if reply.says(&["not mergeable"]) => not_yet(),
                _ => Err(self.refusal(reply)),
            },
            _ => Err(self.refusal(reply)),
        }
    }
}

/// The `data` of a GraphQL request. `hint` is for a refusal that has no better one.
pub(super) fn graphql(client: &Client, query: &str, variables: Value, hint: &str) -> Result<Value> {
    let body = json!({ "query": query, "variables": variables });
    let reply = client.send(http::Method::POST, &client.site.graphql(), Some(&body))?;
    // GraphQL fails with a 200.
    match items(&reply.json["errors"]).first().map(|error| text(&error["type"])) {
        None => Ok(client.accept(reply)?["data"].take()),
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => {
            Err(client.refusal(&Reply { status: 403, ..reply }))
        }
        Some("RATE_LIMITED") => {
            let mut error = client.refused(&reply, "try again within the hour");
            error.code = Code::ForgeUnavailable;
            Err(error)
        }
        Some(_) => Err(client.refused(&reply, hint)),
    }
}

/// By whole words, since a branch's or a check's name may have `stack` in it.
fn is_about_native_stack(reply: &Reply) -> bool {
    let mut words = reply.words.split([' ', '.', ',', ':']).map(str::to_lowercase);
    words.any(|word| matches!(word.as_str(), "stack" | "stacks" | "stacked"))
}

impl Forge for Github<'_> {
    fn site(&self) -> &Site {
        &self.client().site
    }

    fn into_tracker<'a>(self: Box<Self>) -> Box<dyn issues::Tracker + 'a>
    where
        Self: 'a,
    {
        Box::new(issues::Github::new(self.0))
    }

    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        self.0
            .find_open(&format!("pulls?state=open&head={}", encode(&self.0.qualified(head))), head)
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        self.0.read(&self.0.fetch(number)?)
    }

    fn create(&self, new: &NewReview) -> Result<Review> {
        self.0.create(self, new)
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        if let Some(reply) = self.0.edit(review, update)? {
            return Err(self.refusal(&reply));
        }
        let draft = update.draft.filter(|draft| *draft != (review.state == ReviewState::Draft));
        draft.map_or(Ok(()), |draft| self.set_draft(review, draft))
    }

    fn invite(
        &self,
        review: &Review,
        reviewers: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let mut warnings = self.0.add_reviewers(review, reviewers)?;
        for name in labels {
            warnings.extend(self.0.add_label(review, name, &json!(name))?);
        }
        Ok(warnings)
    }

    fn checks(&self, review: &Review) -> Result<Checks> {
        Ok(verdict::checks(&[
            self.0.checks(review, ["status", "statuses", "state"])?,
            // A run has no conclusion until it ends.
            self.0.checks(review, ["check-runs", "check_runs", "conclusion"])?,
        ]))
    }

    fn decision(&self, review: &Review) -> Result<Decision> {
        self.0.decision(review)
    }

    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<Merging> {
        let url = self.0.merge_url(review);
        let body = json!({ "sha": head, "merge_method": method.to_string() });
        once::merge(
            self,
            self.client(),
            (review, head),
            (http::Method::PUT, &url, &body),
            |reply| self.not_merged(review, method, reply),
        )
    }
}
