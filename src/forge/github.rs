//! Where pull requests on GitHub and GitHub Enterprise Server differ from Gitea's.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::http::Client;
use super::reply::Reply;
use super::site::Site;
use super::{MergeOutcome, Method, Review, errors, graphql, status};
use crate::error::{Error, Result};
use crate::hint::{Command, hint};
use crate::model::{Checks, CommitId};

#[derive(Deserialize)]
struct CommitStatus {
    state: String,
}

#[derive(Deserialize)]
struct CheckRun {
    /// Null until the run ends.
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct Pull {
    /// Null while GitHub computes it.
    mergeable: Option<bool>,
}

pub(super) fn checks(client: &Client, sha: CommitId) -> Result<Checks> {
    let all: Vec<CommitStatus> = client.list_at(&format!("commits/{sha}/status"), "/statuses")?;
    let runs: Vec<CheckRun> =
        client.list_at(&format!("commits/{sha}/check-runs"), "/check_runs")?;
    let runs = runs.iter().map(|run| run.conclusion.as_deref().unwrap_or("pending"));
    Ok(status::checks(all.iter().map(|check| check.state.as_str()).chain(runs)))
}

/// The REST API cannot do this.
pub(super) fn set_draft(client: &Client, review: &Review, draft: bool) -> Result<()> {
    let name = if draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
    let query = format!(
        "mutation($id: ID!) {{ {name}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
    );
    let no_id = || client.site.invalid_reply("missing field `node_id`");
    let variables = json!({ "id": review.node_id.as_ref().ok_or_else(no_id)? });
    let hint = "change the draft state on the forge";
    graphql::request::<IgnoredAny>(client, (&query, variables), "", hint).map(drop)
}

pub(super) fn error_for(site: &Site, reply: &Reply) -> Error {
    if !is_about_native_stack(reply) {
        return site.error_for(reply);
    }
    let hint = hint!(
        "the pull request is in one of GitHub's native stacks: unstack it on GitHub, or merge \
         it there and run {}",
        Command::Sync
    );
    site.refused(reply, hint)
}

pub(super) fn explain_refusal(
    client: &Client,
    review: &Review,
    method: Method,
    reply: &Reply,
) -> Result<MergeOutcome> {
    let (site, url) = (&client.site, client.url(&format!("pulls/{}", review.number)));
    let not_yet = || Ok(MergeOutcome::NotYet(reply.message.clone()));
    let rules = ["review", "approv", "status check", "protected", "rule", "merge queue"];
    match reply.status {
        _ if is_about_native_stack(reply) => Err(error_for(site, reply)),
        409 => Err(errors::head_changed(review)),
        405 | 422 if reply.mentions(&["base branch was modified", "in progress"]) => not_yet(),
        405 | 422 if reply.mentions(&["are not allowed", "method is not allowed"]) => {
            Err(errors::method_not_allowed(method, &reply.message))
        }
        405 | 422 if reply.mentions(&rules) => Err(errors::merge_blocked(review, &reply.message)),
        405 if client.get::<Pull>(&url)?.mergeable == Some(false) => {
            Err(errors::needs_restack(site, reply))
        }
        // GitHub had not yet computed whether it can be merged.
        405 if reply.mentions(&["not mergeable"]) => not_yet(),
        _ => Err(error_for(site, reply)),
    }
}

/// Matches whole words, since the name of a branch or a check may contain `stack`.
fn is_about_native_stack(reply: &Reply) -> bool {
    let mut words = reply.message.split([' ', '.', ',', ':']).map(str::to_lowercase);
    words.any(|word| matches!(word.as_str(), "stack" | "stacks" | "stacked"))
}
