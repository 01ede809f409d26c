//! Merges a merge request: at once, on the merge train, or when it is ready.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method as Http;

use super::Gitlab;
use crate::error::{Code, Error, Result};
use crate::forge::reply::Reply;
use crate::forge::{Merge, MergeOutcome, Method, Review, errors, once};
use crate::model::ReviewNumber;

#[derive(Deserialize)]
struct Note {
    body: String,
    system: bool,
}

pub(super) fn merge(gitlab: &Gitlab, review: &Review, how: Merge) -> Result<MergeOutcome> {
    if how.method == Method::Rebase && !gitlab.project()?.keeps_history_linear() {
        let why = "on GitLab the project's merge method must be fast-forward or semi-linear";
        return Err(errors::method_not_allowed(how.method, why));
    }
    let mut body = json!({ "sha": how.head, "squash": how.method == Method::Squash });
    let (verb, url, older_name) = if how.by_queue {
        let path = format!("merge_trains/merge_requests/{}", review.number);
        (Http::POST, gitlab.client.url(&path), "when_pipeline_succeeds")
    } else {
        body["should_remove_source_branch"] = false.into();
        (Http::PUT, gitlab.url(review.number, "/merge"), "merge_when_pipeline_succeeds")
    };
    if how.is_auto {
        // A server before 17.11 would ignore the first, and merge at once.
        (body["auto_merge"], body[older_name]) = (true.into(), true.into());
    }
    let explain = |reply: &Reply| explain_refusal(gitlab, review, how.method, reply);
    Ok(match once::merge(gitlab, (review, how.head), (verb, &url, &body), explain)? {
        MergeOutcome::Accepted if how.by_queue && !how.is_auto => MergeOutcome::Queued,
        other => other,
    })
}

/// The reply rarely gives the reason, so this reads it from the merge request.
fn explain_refusal(
    gitlab: &Gitlab,
    review: &Review,
    method: Method,
    reply: &Reply,
) -> Result<MergeOutcome> {
    let site = &gitlab.client.site;
    let status = match reply.status {
        // The token has just read the merge request, so it is valid.
        401 => {
            let message = format!("you may not merge into {}: {}", review.base, review.url);
            return Err(Error::new(Code::ForgeDenied, message, "ask a maintainer to merge it"));
        }
        409 => return Err(errors::head_changed(review)),
        400 | 405 | 422 if reply.mentions(&["squash"]) => {
            return Err(errors::method_not_allowed(method, &reply.message));
        }
        400 | 405 | 406 | 422 => gitlab.fetch(review.number)?.detailed_merge_status,
        _ => None,
    };
    let Some(status) = status else { return Err(site.error_for(reply)) };
    let why = gitlab.client.sanitize(&status.replace('_', " "));
    match status.as_str() {
        "checking" | "unchecked" | "preparing" | "approvals_syncing" | "ci_still_running" => {
            Ok(MergeOutcome::NotYet(why))
        }
        // GitLab finished checking after it refused, or is merging already.
        "mergeable" | "not_open" if reply.status == 405 => {
            Ok(MergeOutcome::NotYet(reply.message.clone()))
        }
        "need_rebase" => Ok(MergeOutcome::Behind),
        "conflict" => Err(errors::needs_restack(site, reply)),
        "mergeable" | "not_open" | "commits_status" | "broken_status" => Err(site.error_for(reply)),
        _ => Err(errors::merge_blocked(review, &why)),
    }
}

/// Only a system note says why.
pub(super) fn why_dequeued(gitlab: &Gitlab, number: ReviewNumber) -> Result<Option<String>> {
    let newest_first: Vec<Note> =
        gitlab.client.get_list(&gitlab.url(number, "/notes?sort=desc"))?;
    Ok(newest_first.iter().filter(|note| note.system).find_map(|note| {
        let (_, reason) = note.body.split_once(" from the merge train because ")?;
        let reason = reason.split(" [Learn more]").next()?.trim_end_matches('.');
        Some(gitlab.client.sanitize(reason))
    }))
}
