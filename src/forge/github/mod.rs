//! Pull requests on GitHub and GitHub Enterprise.

pub(super) mod checks;
mod merge;
mod protection;
pub(super) mod stacks;
mod status;

use serde::de::IgnoredAny;
use serde_json::json;

use super::http::Client;
use super::site::{encode, owner};
use super::{
    Forge, Inspected, Kind, Merge, MergeOutcome, NewReview, Review, Update, fields, graphql, pulls,
};
use crate::error::Result;
use crate::model::{Branch, ReviewNumber, ReviewState};

pub(super) struct Github<'a>(pub Client<'a>);

impl Forge for Github<'_> {
    fn client(&self) -> &Client<'_> {
        &self.0
    }

    fn find_open(&self, head: &Branch) -> Result<Option<Review>> {
        let filter = format!("&head={}", encode(&pulls::qualified(&self.0.site, head)));
        Ok(pulls::our_open(&self.0, &filter)?.into_iter().find(|it| it.head == **head))
    }

    fn find_all_open(&self, heads: &[&Branch]) -> Result<Vec<Option<ReviewNumber>>> {
        status::find_all_open(self, heads)
    }

    fn targeting(&self, base: &Branch) -> Result<Vec<Review>> {
        pulls::open(&self.0, &format!("&base={}", encode(base)), |pull| pull.base.r#ref == **base)
    }

    fn review(&self, number: ReviewNumber) -> Result<Review> {
        Ok(pulls::read(&self.0, number)?.into_review(Kind::Github))
    }

    fn inspect(&self, numbers: &[ReviewNumber], trunk: &Branch) -> Result<Vec<Inspected>> {
        status::inspect(&self.0, numbers, trunk)
    }

    fn create(&self, new: &NewReview) -> Result<Review> {
        let (site, mut extra) = (&self.0.site, json!({ "draft": new.draft }));
        // There `owner:branch` would name the repository's own branch.
        let has_same_owner = |it: &&String| owner(it).eq_ignore_ascii_case(owner(&site.repository));
        if let Some(fork) = site.fork.as_ref().filter(has_same_owner) {
            extra["head_repo"] = json!(fork);
        }
        pulls::create(self, new, extra)
    }

    fn update(&self, review: &Review, update: &Update) -> Result<()> {
        if let Some(body) = fields::changes(Kind::Github, review, update) {
            self.0.accept(pulls::patch(&self.0, review.number, &body)?)?;
        }
        // The REST API cannot do this.
        let name = match update.draft.filter(|it| *it != (review.state == ReviewState::Draft)) {
            Some(true) => "convertPullRequestToDraft",
            Some(false) => "markPullRequestReadyForReview",
            None => return Ok(()),
        };
        let query = format!(
            "mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        );
        let (variables, hint) =
            (json!({ "id": node_id(&self.0, review)? }), "change the draft state on the forge");
        graphql::request::<IgnoredAny>(&self.0, (&query, variables), "", hint).map(drop)
    }

    fn retarget(&self, number: ReviewNumber, base: &Branch) -> Result<()> {
        self.0.accept(pulls::patch(&self.0, number, &json!({ "base": base }))?).map(drop)
    }

    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>> {
        let approved_by = || {
            let found = self.inspect(&[review.number], &review.base.parse()?)?.pop();
            Ok(found.and_then(|it| it.1).unwrap_or_default().approved_by)
        };
        let mut warnings = pulls::request_reviews(&self.0, review, users, approved_by)?;
        for name in labels {
            warnings.extend(pulls::add_label(&self.0, review, name, json!(name))?);
        }
        Ok(warnings)
    }

    fn merge(&self, review: &Review, how: Merge) -> Result<MergeOutcome> {
        merge::merge(self, review, how)
    }

    fn why_dequeued(&self, number: ReviewNumber) -> Result<Option<String>> {
        merge::why_dequeued(&self.0, number)
    }
}

fn node_id<'a>(client: &Client, review: &'a Review) -> Result<&'a str> {
    review.node_id.as_deref().ok_or_else(|| client.site.invalid_reply("missing field `node_id`"))
}
