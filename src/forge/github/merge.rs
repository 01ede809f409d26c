//! Merges a pull request: at once, through the merge queue, or when it is ready.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use ureq::http::Method;

use super::{Github, node_id};
use crate::error::Result;
use crate::forge::graphql::{self, Nodes};
use crate::forge::http::Client;
use crate::forge::reply::Reply;
use crate::forge::{Merge, MergeOutcome, Review, errors, once, pulls};
use crate::hint::{Flag, hint};
use crate::model::ReviewNumber;

const ENQUEUE: &str = "mutation($id: ID!, $head: GitObjectID!) {
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }";

const ENABLE_AUTO: &str = "mutation($id: ID!, $head: GitObjectID!, $method: PullRequestMergeMethod) {
    enablePullRequestAutoMerge(input: {pullRequestId: $id, expectedHeadOid: $head, mergeMethod: $method}) {
    clientMutationId } }";

const LAST_REMOVAL: &str = "pullRequest(number: $number) {
    timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
    nodes { ... on RemovedFromMergeQueueEvent { reason } } } }";

#[derive(Deserialize)]
struct Removal {
    reason: Option<String>,
}

pub(super) fn merge(github: &Github, review: &Review, how: Merge) -> Result<MergeOutcome> {
    let (client, method) = (&github.0, how.method.to_string());
    if how.is_auto {
        let (id, method) = (node_id(client, review)?, method.to_uppercase());
        let variables = json!({ "id": id, "head": how.head, "method": method });
        let hint =
            hint!("allow auto-merge in the repository's settings, or leave out {}", Flag::Auto);
        graphql::request::<IgnoredAny>(client, (ENABLE_AUTO, variables), "", hint)?;
        return Ok(MergeOutcome::Accepted);
    }
    if how.by_queue {
        let variables = json!({ "id": node_id(client, review)?, "head": how.head });
        return match graphql::send(client, ENQUEUE, variables)? {
            // "Already" is the answer after a lost reply.
            reply if graphql::has_errors(&reply) && !reply.mentions(&["already"]) => {
                Err(errors::merge_blocked(review, &reply.message))
            }
            _ => Ok(MergeOutcome::Queued),
        };
    }
    // This bypasses the rules if the token may. So the caller must have found no obstacle.
    let url = pulls::url(client, review.number, "/merge");
    let body = json!({ "sha": how.head, "merge_method": method });
    let explain = |reply: &_| explain_refusal(client, review, how, reply);
    once::merge(github, (review, how.head), (Method::PUT, &url, &body), explain)
}

fn explain_refusal(
    client: &Client,
    review: &Review,
    how: Merge,
    reply: &Reply,
) -> Result<MergeOutcome> {
    let not_yet = || Ok(MergeOutcome::NotYet(reply.message.clone()));
    let rules = ["review", "approv", "status check", "protected", "rule", "merge queue"];
    match reply.status {
        409 => Err(errors::head_changed(review)),
        405 | 422 if reply.mentions(&["base branch was modified", "in progress"]) => not_yet(),
        // A required check that has not begun.
        405 if reply.mentions(&["is expected", "are expected"]) => not_yet(),
        405 | 422 if reply.mentions(&["are not allowed", "method is not allowed"]) => {
            Err(errors::method_not_allowed(how.method, &reply.message))
        }
        405 | 422 if reply.mentions(&rules) => Err(errors::merge_blocked(review, &reply.message)),
        405 if pulls::read(client, review.number)?.mergeable == Some(false) => {
            Err(errors::needs_restack(&client.site, reply))
        }
        // GitHub had not yet computed whether it can be merged.
        405 if reply.mentions(&["not mergeable"]) => not_yet(),
        _ => Err(client.site.error_for(reply)),
    }
}

pub(super) fn why_dequeued(client: &Client, number: ReviewNumber) -> Result<Option<String>> {
    let found = graphql::in_repository(
        client,
        ("$number: Int!", LAST_REMOVAL),
        json!({ "number": number }),
    )?;
    let events: Nodes<Removal> = client.parse(&found, "/pullRequest/timelineItems")?;
    let reason = events.into_iter().find_map(|event| event.reason);
    Ok(reason.map(|reason| client.sanitize(&reason.replace('_', " "))))
}
