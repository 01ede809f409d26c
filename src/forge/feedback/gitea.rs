//! Feedback on Gitea. Its API has no threads, so the comments on one line count as one.

use serde::Deserialize;

use super::{Discussions, Fetched, Item, Source, Verdict, end_of_hunk, summaries};
use crate::error::Result;
use crate::forge::gitea::status::statuses;
use crate::forge::issues::{self, User, json};
use crate::forge::rules::CheckState;
use crate::model::Time;
use crate::model::feedback::{FeedbackKind, Place};

#[derive(Deserialize)]
struct Review {
    id: u64,
    #[serde(flatten, deserialize_with = "json::author")]
    user: User,
    state: String,
    #[serde(deserialize_with = "json::text")]
    body: String,
    commit_id: String,
    dismissed: bool,
    comments_count: u32,
    submitted_at: Time,
    html_url: String,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: issues::Comment,
    path: String,
    /// The line in the new text, or else 0.
    position: u32,
    /// The line in the old text, or else 0.
    original_position: u32,
    diff_hunk: String,
    html_url: String,
    resolver: Option<serde::de::IgnoredAny>,
}

pub(super) fn fetch(forge: &Discussions, source: &Source) -> Result<Fetched> {
    let (client, number, mut fetched) = (forge.client(), source.review, Fetched::default());
    let mut reviews: Vec<Review> = client.list(&format!("pulls/{number}/reviews"))?;
    reviews.retain(|it| !matches!(it.state.as_str(), "PENDING" | "REQUEST_REVIEW"));
    let (mut texts, mut lines) = (Vec::new(), Vec::new());
    for review in reviews {
        let comment = forge.comment(review.id, &review.user, review.body, review.submitted_at)?;
        let commit = review.commit_id.parse().ok();
        fetched.reviewed.extend(commit.map(|commit| (commit, comment.is_own)));
        let verdict = match review.state.as_str() {
            _ if review.dismissed => Verdict::Dismissed,
            "APPROVED" => Verdict::Approves,
            _ => Verdict::Other,
        };
        texts.push((comment, verdict, Some(review.html_url)));
        if review.comments_count > 0 {
            let url = client.url(&format!("pulls/{number}/reviews/{}/comments", review.id));
            lines.extend(client.get_list::<LineComment>(&url)?.into_iter().map(|it| (it, commit)));
        }
    }
    fetched.items = summaries(texts);

    lines
        .sort_by_key(|(it, _)| (it.path.clone(), it.position, it.original_position, it.comment.id));
    let is_same_line = |a: &LineComment, b: &LineComment| {
        (&a.path, a.position, a.original_position) == (&b.path, b.position, b.original_position)
    };
    for thread in lines.chunk_by(|a, b| is_same_line(&a.0, &b.0)) {
        // Gitea marks only a conversation's first comment, so all that follow it are resolved too.
        let (first, commit) = &thread[0];
        if first.resolver.is_some() {
            continue;
        }
        let comments = thread.iter().map(|(LineComment { comment: it, .. }, _)| {
            forge.comment(it.id, &it.author, it.body.clone(), it.created_at)
        });
        let place = Place {
            path: first.path.clone(),
            line: Some(first.position).filter(|&line| line > 0),
            commit: *commit,
            code: end_of_hunk(&first.diff_hunk),
        };
        let item = Item::new(
            FeedbackKind::Thread,
            first.comment.id.to_string(),
            comments.collect::<Result<_>>()?,
        );
        fetched.items.push(Item { url: Some(first.html_url.clone()), place: Some(place), ..item });
    }
    for it in
        client.get_list::<issues::Comment>(&client.url(&format!("issues/{number}/comments")))?
    {
        fetched.comments.push(forge.comment(it.id, &it.author, it.body, it.created_at)?);
    }
    for check in statuses(client, source.head)? {
        if let (CheckState::Failed, Some(head)) = (CheckState::of(&check.status), source.head) {
            fetched.items.push(Item::check(
                client.sanitize(&check.context),
                head,
                check.description,
                check.target_url,
            ));
        }
    }
    Ok(fetched)
}
