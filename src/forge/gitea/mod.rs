//! Pull requests on Gitea and Forgejo.

pub(super) mod status;
mod votes;

use std::cell::OnceCell;

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method as Http;

use super::http::Client;
use super::reply::Reply;
use super::site::{Site, encode};
use super::{
    Forge, Inspected, Kind, Merge, MergeOutcome, Method, NewReview, Review, Update, errors, fields,
    once, pulls,
};
use crate::error::Result;
use crate::hint::{Flag, hint};
use crate::model::{Branch, ReviewNumber};

#[derive(Deserialize)]
pub(super) struct Label {
    pub id: u64,
    pub name: String,
}

pub(super) struct Gitea<'a> {
    client: Client<'a>,
    /// A command works on one trunk.
    protection: OnceCell<status::Protection>,
}

impl<'a> Gitea<'a> {
    pub fn new(client: Client<'a>) -> Self {
        Self { client, protection: OnceCell::new() }
    }
}

impl Forge for Gitea<'_> {
    fn client(&self) -> &Client<'_> {
        &self.client
    }

    /// Gitea's lookup by branch fails on a `/` in the base, so this lists them all.
    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        Ok(pulls::our_open(&self.client, "")?.into_iter().find(|it| it.head == **head))
    }

    fn find_all_open(&self, heads: &[&Branch]) -> Result<Vec<Option<ReviewNumber>>> {
        let open = pulls::our_open(&self.client, "")?;
        let find = |head: &&Branch| Some(open.iter().find(|it| it.head == ***head)?.number);
        Ok(heads.iter().map(find).collect())
    }

    fn targeting(&self, base: &Branch) -> Result<Vec<Review>> {
        let filter = format!("&base_branch={}", encode(base));
        pulls::open(&self.client, &filter, |pull| pull.base.r#ref == **base)
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        Ok(pulls::read(&self.client, number)?.into_review(Kind::Gitea))
    }

    fn inspect(&self, numbers: &[ReviewNumber], trunk: &Branch) -> Result<Vec<Inspected>> {
        numbers.iter().map(|&number| status::inspect(self, number, trunk)).collect()
    }

    fn create(&self, new: &NewReview) -> Result<Review> {
        pulls::create(self, new, json!({}))
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        let Some(body) = fields::changes(Kind::Gitea, review, update) else { return Ok(()) };
        self.client.accept(pulls::patch(&self.client, review.number, &body)?).map(drop)
    }

    fn retarget(&self, number: ReviewNumber, base: &Branch) -> Result<()> {
        match pulls::patch(&self.client, number, &json!({ "base": base }))? {
            reply if !reply.is_success() && reply.mentions(&["new base"]) => {
                Err(self.client.site.refused(&reply, "push the base branch, then try again"))
            }
            reply => self.client.accept(reply).map(drop),
        }
    }

    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let client = &self.client;
        let approved_by =
            || Ok(votes::tally(&votes::read(client, review.number)?, |_| true).approved_by);
        let mut warnings = pulls::request_reviews(client, review, users, approved_by)?;
        let known: Vec<Label> =
            if labels.is_empty() { Vec::new() } else { client.list("labels")? };
        for name in labels {
            warnings.extend(match known.iter().find(|label| label.name == *name) {
                Some(label) => pulls::add_label(client, review, name, label.id.into())?,
                None => Some(fields::not_added(&format!("label {name}"), "there is no such label")),
            });
        }
        Ok(warnings)
    }

    fn merge(&self, review: &Review, how: Merge) -> Result<MergeOutcome> {
        let body = json!({
            "Do": how.method.to_string(),
            "head_commit_id": how.head,
            "delete_branch_after_merge": false,
            "force_merge": how.as_admin,
            "merge_when_checks_succeed": how.is_auto,
        });
        let url = pulls::url(&self.client, review.number, "/merge");
        if how.is_auto {
            // Gitea would keep an earlier request, with its method.
            self.client.send(Http::DELETE, &url, None)?;
        }
        let explain = |reply: &_| explain_refusal(&self.client.site, review, how, reply);
        once::merge(self, (review, how.head), (Http::POST, &url, &body), explain)
    }
}

fn explain_refusal(
    site: &Site,
    review: &Review,
    how: Merge,
    reply: &Reply,
) -> Result<MergeOutcome> {
    let why = &reply.message;
    let rules = ["approv", "review", "status check", "protected", "not ready", "requested"];
    match reply.status {
        // Gitea gives the same answer in both cases.
        405 if reply.mentions(&["try again later"]) => {
            Ok(MergeOutcome::NotYet("it is still being checked, or it has conflicts".to_owned()))
        }
        405 | 422 if reply.mentions(&["merge style"]) => {
            Err(errors::method_not_allowed(how.method, why))
        }
        405 if reply.mentions(&["user not allowed"]) => {
            Err(site.error_for(&Reply { status: 403, ..reply.clone() }))
        }
        405 if reply.mentions(&["behind"]) => Ok(MergeOutcome::Behind),
        405 if reply.mentions(&rules) => Err(errors::merge_blocked(review, why)),
        409 if reply.mentions(&["already scheduled"]) => Ok(MergeOutcome::Accepted),
        409 if reply.mentions(&["head out of date"]) => Err(errors::head_changed(review)),
        409 if reply.mentions(&["push out of date"]) => Ok(MergeOutcome::NotYet(why.clone())),
        409 if how.method == Method::Rebase && !reply.mentions(&["rejected"]) => {
            let hint = hint!(
                "its commits conflict when rebased one by one; try {}",
                Flag::Method.value(Method::Squash)
            );
            Err(site.refused(reply, hint))
        }
        409 if !reply.mentions(&["rejected"]) => Err(errors::needs_restack(site, reply)),
        _ => Err(site.error_for(reply)),
    }
}
