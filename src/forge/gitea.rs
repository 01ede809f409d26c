//! Where pull requests on Gitea and Forgejo differ from GitHub's.

use serde::Deserialize;

use super::http::Client;
use super::reply::Reply;
use super::site::Site;
use super::{MergeOutcome, Method, Review, errors, status};
use crate::error::{Error, Result};
use crate::model::{Checks, CommitId};

#[derive(Deserialize)]
pub(super) struct Label {
    pub id: u64,
    pub name: String,
}

#[derive(Deserialize)]
struct CommitStatus {
    status: String,
}

pub(super) fn checks(client: &Client, sha: CommitId) -> Result<Checks> {
    let all: Vec<CommitStatus> = client.list_at(&format!("commits/{sha}/status"), "/statuses")?;
    Ok(status::checks(all.iter().map(|check| check.status.as_str())))
}

pub(super) fn update_error(site: &Site, reply: &Reply) -> Error {
    if reply.mentions(&["new base"]) {
        return site.refused(reply, "push the base branch, then try again");
    }
    site.error_for(reply)
}

pub(super) fn explain_refusal(
    site: &Site,
    review: &Review,
    method: Method,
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
            Err(errors::method_not_allowed(method, why))
        }
        405 if reply.mentions(&["user not allowed"]) => {
            Err(site.error_for(&Reply { status: 403, ..reply.clone() }))
        }
        405 if reply.mentions(&["behind"]) => Err(errors::needs_restack(site, reply)),
        405 if reply.mentions(&rules) => Err(errors::merge_blocked(review, why)),
        409 if reply.mentions(&["head out of date"]) => Err(errors::head_changed(review)),
        409 if reply.mentions(&["push out of date"]) => Ok(MergeOutcome::NotYet(why.clone())),
        409 if !reply.mentions(&["rejected"]) => Err(errors::needs_restack(site, reply)),
        _ => Err(site.error_for(reply)),
    }
}
