//! Gitea and Forgejo.

use serde_json::json;
use ureq::http;

use super::http::Client;
use super::pulls::Pulls;
use super::reply::Reply;
use super::site::Site;
use super::{Forge, Merging, Method, NewReview, Review, Update, fields, issues, once};
use crate::error::Result;
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber};

pub(super) struct Gitea<'a>(pub Pulls<'a>);

impl Gitea<'_> {
    fn client(&self) -> &Client<'_> {
        &self.0.0
    }

    fn not_merged(&self, review: &Review, method: Method, reply: &Reply) -> Result<Merging> {
        let client = self.client();
        let rules = ["approv", "review", "status check", "protected", "not ready", "requested"];
        match reply.status {
            // It gives the same answer for both.
            405 if reply.says(&["try again later"]) => {
                Ok(Merging::NotYet("it is still being checked, or it has conflicts".to_owned()))
            }
            405 | 422 if reply.says(&["merge style"]) => {
                Err(once::disallowed(method, &reply.words))
            }
            405 if reply.says(&["user not allowed"]) => {
                Err(client.refusal(&Reply { status: 403, ..reply.clone() }))
            }
            405 if reply.says(&["behind"]) => Err(client.refused(reply, once::RESTACK)),
            405 if reply.says(&rules) => Err(once::gated(review, &reply.words)),
            409 if reply.says(&["head out of date"]) => Err(once::stale(review)),
            409 if reply.says(&["push out of date"]) => Ok(Merging::NotYet(reply.words.clone())),
            409 if !reply.says(&["rejected"]) => Err(client.refused(reply, once::RESTACK)),
            _ => Err(client.refusal(reply)),
        }
    }
}

impl Forge for Gitea<'_> {
    fn site(&self) -> &Site {
        &self.client().site
    }

    fn into_tracker<'a>(self: Box<Self>) -> Box<dyn issues::Tracker + 'a>
    where
        Self: 'a,
    {
        Box::new(issues::Gitea::new(self.0))
    }

    /// Its look-up by branch mishandles a `/` in the base.
    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        self.0.find_open("pulls?state=open", head)
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        self.0.read(&self.0.fetch(number)?)
    }

    fn create(&self, new: &NewReview) -> Result<Review> {
        self.0.create(self, new)
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        match self.0.edit(review, update)? {
            None => Ok(()),
            Some(reply) if reply.says(&["new base"]) => {
                Err(self.client().refused(&reply, "push the base branch, then try again"))
            }
            Some(reply) => Err(self.client().refusal(&reply)),
        }
    }

    fn invite(
        &self,
        review: &Review,
        reviewers: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let mut warnings = self.0.add_reviewers(review, reviewers)?;
        let known = if labels.is_empty() { Vec::new() } else { self.0.list("labels", None)? };
        for name in labels {
            warnings.extend(match known.iter().find(|label| label["name"] == *name) {
                Some(label) => self.0.add_label(review, name, &label["id"])?,
                None => Some(fields::not_added(&format!("label {name}"), "there is no such label")),
            });
        }
        Ok(warnings)
    }

    fn checks(&self, review: &Review) -> Result<Checks> {
        self.0.checks(review, ["status", "statuses", "status"])
    }

    fn decision(&self, review: &Review) -> Result<Decision> {
        self.0.decision(review)
    }

    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<Merging> {
        let url = self.0.merge_url(review);
        let body = json!({
            "Do": method.to_string(),
            "head_commit_id": head,
            "delete_branch_after_merge": false,
        });
        once::merge(
            self,
            self.client(),
            (review, head),
            (http::Method::POST, &url, &body),
            |reply| self.not_merged(review, method, reply),
        )
    }
}
