//! Feedback on GitLab: a merge request's discussions, and its pipeline's failed jobs.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::{Discussions, Fetched, Item, Verdict, summaries};
use crate::error::Result;
use crate::forge::gitlab::status::Pipeline;
use crate::forge::http::Client;
use crate::forge::issues::{self, User};
use crate::forge::rules::CheckState;
use crate::forge::site::encode;
use crate::model::feedback::{Feedback, FeedbackKind, Place};
use crate::model::{CommitId, ReviewNumber, Time};

#[derive(Deserialize)]
struct MergeRequest {
    web_url: String,
    sha: Option<CommitId>,
    reviewers: Option<Vec<User>>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    #[serde(flatten)]
    comment: issues::Comment,
    system: bool,
    #[serde(default)]
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: String,
    new_line: Option<u32>,
    head_sha: Option<CommitId>,
}

#[derive(Deserialize)]
struct Version {
    head_commit_sha: CommitId,
    created_at: Time,
}

impl Note {
    fn approves(&self) -> bool {
        self.system && self.comment.body.starts_with("approved this merge request")
    }
}

fn discussions(client: &Client, number: ReviewNumber) -> Result<Vec<Discussion>> {
    client.list(&format!("merge_requests/{number}/discussions"))
}

pub(super) fn fetch(forge: &Discussions, number: ReviewNumber) -> Result<Fetched> {
    let (client, mut fetched, mut texts) = (forge.client(), Fetched::default(), Vec::new());
    let request: MergeRequest = client.get(&client.url(&format!("merge_requests/{number}")))?;
    let comment = |Note { comment: it, system, .. }: &Note| {
        forge.comment(
            it.id,
            &it.author,
            if *system { String::new() } else { it.body.clone() },
            it.created_at,
        )
    };
    for Discussion { id, notes } in discussions(client, number)? {
        let Some(first) = notes.first() else { continue };
        let url = Some(format!("{}#note_{}", request.web_url, first.comment.id));
        if first.approves() {
            texts.push((comment(first)?, Verdict::Approves, url));
        } else if first.resolvable && notes.iter().any(|it| it.resolved == Some(false)) {
            let comments =
                notes.iter().filter(|it| !it.system).map(comment).collect::<Result<_>>()?;
            let place = first.position.as_ref().map(|it| Place {
                path: it.new_path.clone(),
                line: it.new_line,
                commit: it.head_sha,
                code: String::new(),
            });
            fetched.items.push(Item {
                url,
                place,
                ..Item::new(FeedbackKind::Thread, id, comments)
            });
        } else if !first.system && !first.resolvable {
            // A review's summary is a plain comment, so only its author tells it from another.
            let is_review =
                request.reviewers.iter().flatten().any(|it| it.id == first.comment.author.id);
            match comment(first)? {
                text if is_review && !text.is_own => texts.push((text, Verdict::Other, url)),
                other => fetched.comments.push(other),
            }
        }
    }
    fetched.items.splice(..0, summaries(texts));
    if let (Some(pipeline), Some(head)) = (&request.head_pipeline, request.sha) {
        for job in pipeline.problems(client, Some(&head.to_string()))? {
            if CheckState::of(&job.status) == CheckState::Failed {
                let log_url = Some(pipeline.url(client, &format!("jobs/{}/trace", job.id)));
                fetched.items.push(Item {
                    log_url,
                    ..Item::check(client.sanitize(&job.name), head, None, job.web_url)
                });
            }
        }
    }
    Ok(fetched)
}

/// An approval names no commit, so this goes by the version that was newest at each note.
pub(super) fn reviewed(forge: &Discussions, number: ReviewNumber) -> Result<Vec<(CommitId, bool)>> {
    let client = forge.client();
    let versions: Vec<Version> = client.list(&format!("merge_requests/{number}/versions"))?;
    let mut notes: Vec<Note> =
        discussions(client, number)?.into_iter().flat_map(|it| it.notes).collect();
    notes.retain(|it| {
        !it.system || it.approves() || it.comment.body.starts_with("requested changes")
    });
    notes.sort_by_key(|it| it.comment.id);
    let mut reviewed = Vec::new();
    for Note { comment, .. } in notes {
        let before = versions.iter().filter(|it| it.created_at <= comment.created_at);
        if let Some(version) = before.max_by_key(|it| it.created_at) {
            reviewed.push((version.head_commit_sha, forge.0.is_ours(&comment.author)?));
        }
    }
    Ok(reviewed)
}

pub(super) fn thread_url(client: &Client, item: &Feedback) -> String {
    client.url(&format!("merge_requests/{}/discussions/{}", item.review, encode(&item.key)))
}

pub(super) fn resolve(client: &Client, item: &Feedback) -> Result<()> {
    let reply =
        client.send(Method::PUT, &thread_url(client, item), Some(&json!({ "resolved": true })))?;
    client.accept(reply).map(drop)
}
