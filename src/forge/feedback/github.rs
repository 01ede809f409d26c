//! Feedback on GitHub: one query for up to twenty pull requests.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{Comment, Fetched, Item, Source, Verdict, end_of_hunk, summaries};
use crate::error::Result;
use crate::forge::github::checks;
use crate::forge::graphql::{self, Nodes};
use crate::forge::http::Client;
use crate::forge::rules::CheckState;
use crate::model::feedback::{FeedbackKind, Place};
use crate::model::{CommitId, ReviewNumber, Time};

/// GitHub allows a query 500,000 nodes, and a pull request's threads may be 10,000.
const BATCH: usize = 20;

const COMMENT: &str = "id url body createdAt viewerDidAuthor author { login ... on Bot { id } }";

const REPLY: &str = "mutation($thread: ID!, $body: String!) {
    addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $thread, body: $body}) { clientMutationId } }";

const RESOLVE: &str = "mutation($thread: ID!) { resolveReviewThread(input: {threadId: $thread}) { clientMutationId } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    head_ref_oid: CommitId,
    review_threads: Nodes<Thread>,
    reviews: Nodes<Text>,
    comments: Nodes<Text>,
    commits: checks::Commits,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: String,
    original_line: Option<u32>,
    diff_side: String,
    comments: Nodes<Text>,
}

/// A review, a comment in a thread, or a comment on the pull request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Text {
    id: String,
    url: String,
    body: String,
    created_at: Time,
    viewer_did_author: bool,
    author: Option<Author>,
    state: Option<String>,
    #[serde(flatten)]
    access: Access,
    pull_request_review: Option<Access>,
    #[serde(alias = "originalCommit")]
    commit: Option<Commit>,
    diff_hunk: Option<String>,
}

/// `authorAssociation` would not do: a member or a collaborator may have read access only.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Access {
    #[serde(default)]
    author_can_push_to_repository: bool,
}

#[derive(Deserialize)]
struct Author {
    login: String,
    /// Only a bot's is asked for.
    id: Option<String>,
}

#[derive(Deserialize)]
struct Commit {
    oid: CommitId,
}

impl Text {
    fn comment(&self) -> Comment {
        // A person can have the same login as a bot.
        let name =
            |it: &Author| format!("{}{}", it.login, if it.id.is_some() { "[bot]" } else { "" });
        Comment {
            id: self.id.clone(),
            author: self.author.as_ref().map_or("ghost".into(), name),
            text: self.body.replace("\r\n", "\n"),
            at: Some(self.created_at),
            can_write: self
                .pull_request_review
                .as_ref()
                .unwrap_or(&self.access)
                .author_can_push_to_repository,
            is_own: self.viewer_did_author,
        }
    }

    /// Only its author sees it so far.
    fn is_pending(&self) -> bool {
        self.state.as_deref() == Some("PENDING")
    }
}

fn threads_field(page: &str) -> String {
    format!(
        "reviewThreads(first: 100{page}) {{ pageInfo {{ hasNextPage endCursor }} nodes {{
            id isResolved path originalLine diffSide comments(last: 50) {{ nodes {{ {COMMENT} state
            diffHunk originalCommit {{ oid }} pullRequestReview {{ authorCanPushToRepository }} }} }} }} }}"
    )
}

pub(super) fn fetch(client: &Client, sources: &[Source]) -> Result<Vec<Fetched>> {
    let mut all = Vec::new();
    for sources in sources.chunks(BATCH) {
        let field = |(at, &Source { review, .. }): (usize, &Source)| {
            format!(
                "f{at}: pullRequest(number: {review}) {{ headRefOid {} {}
                    reviews(last: 100) {{ nodes {{ {COMMENT} state authorCanPushToRepository commit {{ oid }} }} }}
                    comments(last: 100) {{ nodes {{ {COMMENT} }} }} }} ",
                threads_field(""),
                checks::field(review, ""),
            )
        };
        let query: String = sources.iter().enumerate().map(field).collect();
        let found = graphql::in_repository(client, ("", &query), json!({}))?;
        for (at, source) in sources.iter().enumerate() {
            all.push(fetched(client, source.review, client.parse(&found, &format!("/f{at}"))?)?);
        }
    }
    Ok(all)
}

fn fetched(client: &Client, number: ReviewNumber, pull: Pull) -> Result<Fetched> {
    let reviews: Vec<_> = pull.reviews.into_iter().filter(|it| !it.is_pending()).collect();
    let summary = |it: &Text| {
        let verdict = match it.state.as_deref() {
            Some("APPROVED") => Verdict::Approves,
            Some("DISMISSED") => Verdict::Dismissed,
            _ => Verdict::Other,
        };
        (it.comment(), verdict, Some(it.url.clone()))
    };
    let (mut items, mut page) =
        (summaries(reviews.iter().map(summary).collect()), Some(pull.review_threads));
    while let Some(threads) = page.take() {
        if let Some(cursor) = threads.next_page() {
            let query =
                format!("pullRequest(number: {number}) {{ {} }}", threads_field(", after: $after"));
            let found = graphql::in_repository(
                client,
                ("$after: String", &query),
                json!({ "after": cursor }),
            )?;
            page = Some(client.parse(&found, "/pullRequest/reviewThreads")?);
        }
        items.extend(threads.into_iter().filter(|it| !it.is_resolved).filter_map(thread));
    }
    for check in checks::latest(client, number, pull.commits)? {
        let run = check.run(client);
        if run.state == CheckState::Failed {
            let log_url = check.job().map(|id| client.url(&format!("actions/jobs/{id}/logs")));
            items.push(Item {
                log_url,
                ..Item::check(run.name, pull.head_ref_oid, check.title, check.details_url)
            });
        }
    }
    Ok(Fetched {
        items,
        comments: pull.comments.into_iter().map(|it| it.comment()).collect(),
        reviewed: reviews
            .iter()
            .filter_map(|it| Some((it.commit.as_ref()?.oid, it.viewer_did_author)))
            .collect(),
    })
}

fn thread(thread: Thread) -> Option<Item> {
    let texts: Vec<_> = thread.comments.into_iter().filter(|it| !it.is_pending()).collect();
    let first = texts.first()?;
    let place = Place {
        path: thread.path,
        line: thread.original_line.filter(|_| thread.diff_side == "RIGHT"),
        commit: first.commit.as_ref().map(|it| it.oid),
        code: end_of_hunk(first.diff_hunk.as_deref().unwrap_or_default()),
    };
    let item =
        Item::new(FeedbackKind::Thread, thread.id, texts.iter().map(Text::comment).collect());
    Some(Item { url: Some(first.url.clone()), place: Some(place), ..item })
}

/// The body of the request that adds `text` to a thread.
pub(super) fn reply(thread: &str, text: &str) -> Value {
    json!({ "query": REPLY, "variables": { "thread": thread, "body": text } })
}

pub(super) fn resolve(client: &Client, thread: &str) -> Result<()> {
    let request = (RESOLVE, json!({ "thread": thread }));
    graphql::request::<IgnoredAny>(client, request, "", "resolve it on the forge").map(drop)
}
