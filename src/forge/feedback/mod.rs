//! Reviews' threads, summaries and failed checks on each forge, and answers to them.
//!
//! An answer ends in a marker that names what it answers. Where the forge has no thread to put it
//! in, it is a comment on the review, and the marker is all that ties it to its item.

mod gitea;
mod github;
mod gitlab;

use serde_json::json;

use super::http::Client;
use super::issues::{Permission, Tracker, User};
use super::{Forge, Kind, once};
use crate::error::Result;
use crate::model::feedback::{Feedback, FeedbackId, FeedbackKind, Job, Origin, Place, Remark};
use crate::model::{CommitId, ReviewNumber, TicketId, Time};

/// How much of the end of a job's log is read, in bytes.
const LOG_END: usize = 8 << 10;

/// The most characters that are kept of one comment.
const TEXT_LIMIT: usize = 16_000;

const MARKER: &str = "<!-- stack:";

pub(crate) struct Discussions<'a>(Box<dyn Tracker + 'a>);

/// The review to read, and the ticket that it is for.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    pub ticket: TicketId,
    pub review: ReviewNumber,
    pub head: Option<CommitId>,
}

/// What a forge has for one review.
#[derive(Default)]
struct Fetched {
    items: Vec<Item>,
    /// The comments on the whole review, oldest first.
    comments: Vec<Comment>,
    /// The head commit of each review that was given, oldest first, and whether it was the token's user's.
    reviewed: Vec<(CommitId, bool)>,
}

struct Item {
    kind: FeedbackKind,
    key: String,
    url: Option<String>,
    place: Option<Place>,
    comments: Vec<Comment>,
    is_note: bool,
    log_url: Option<String>,
}

#[derive(Clone)]
struct Comment {
    id: String,
    author: String,
    text: String,
    at: Option<Time>,
    can_write: bool,
    /// Whether the token's user wrote it.
    is_own: bool,
}

impl Item {
    fn new(kind: FeedbackKind, key: String, comments: Vec<Comment>) -> Self {
        Self { kind, key, url: None, place: None, comments, is_note: false, log_url: None }
    }

    /// Only someone who may push, or an app that they added, can report a check.
    fn check(name: String, head: CommitId, report: Option<String>, url: Option<String>) -> Self {
        let (id, text) = (head.to_string(), report.unwrap_or_default());
        let comment =
            Comment { id, author: name.clone(), text, at: None, can_write: true, is_own: false };
        Self {
            url: url.filter(|it| !it.is_empty()),
            ..Self::new(FeedbackKind::Check, name, vec![comment])
        }
    }
}

impl<'a> dyn Forge + 'a {
    pub fn into_discussions(self: Box<Self>) -> Discussions<'a> {
        Discussions(self.into_tracker())
    }
}

impl Discussions<'_> {
    fn client(&self) -> &Client<'_> {
        self.0.client()
    }

    fn fetch(&self, sources: &[Source]) -> Result<Vec<Fetched>> {
        match self.client().site.kind {
            Kind::Github => github::fetch(self.client(), sources),
            Kind::Gitlab => sources.iter().map(|it| gitlab::fetch(self, it.review)).collect(),
            Kind::Gitea => sources.iter().map(|it| gitea::fetch(self, it)).collect(),
        }
    }

    /// Asks the forge what the user may do, once for each user.
    fn comment(&self, id: u64, user: &User, text: String, at: Time) -> Result<Comment> {
        let (can_write, is_own) =
            (self.0.has_permission(user, Permission::Writer)?, self.0.is_ours(user)?);
        Ok(Comment {
            id: id.to_string(),
            author: user.login.clone(),
            text,
            at: Some(at),
            can_write,
            is_own,
        })
    }

    /// All that is not resolved. `bots` are trusted as if they could push.
    pub fn read(&self, sources: &[Source], bots: &[String]) -> Result<Vec<Feedback>> {
        let mut all = Vec::new();
        for (source, Fetched { mut items, comments, .. }) in
            sources.iter().zip(self.fetch(sources)?)
        {
            add_conversation(source, &mut items, &comments);
            all.extend(
                items.into_iter().filter_map(|item| feedback(source, item, &comments, bots)),
            );
        }
        Ok(all)
    }

    /// The commit that was last reviewed: by the token's user if `prefers_own`, else by another.
    pub fn last_reviewed(&self, source: Source, prefers_own: bool) -> Result<Option<CommitId>> {
        let reviewed = match self.client().site.kind {
            Kind::Gitlab => gitlab::reviewed(self, source.review)?,
            _ => self.fetch(&[source])?.pop().unwrap_or_default().reviewed,
        };
        Ok(reviewed.iter().rfind(|it| it.1 == prefers_own).or(reviewed.last()).map(|it| it.0))
    }

    /// The end of a failed job's log, if it can be read.
    pub fn log(&self, job: &Job) -> Option<String> {
        let is_ours = job.log_url.starts_with(&self.client().site.api(""));
        is_ours.then(|| self.client().download_end(&job.log_url, LOG_END))?
    }

    /// Posts `text` once, even if the forge's reply is lost.
    pub fn answer(&self, item: &Feedback, text: &str) -> Result<()> {
        self.post(item, &format!("{}{text}\n\n{MARKER}answer {} -->", self.heading(item), item.id))
    }

    pub fn resolve(&self, item: &Feedback) -> Result<()> {
        match (self.client().site.kind, item.kind) {
            (Kind::Github, FeedbackKind::Thread) => github::resolve(self.client(), &item.key),
            (Kind::Gitlab, FeedbackKind::Thread) => gitlab::resolve(self.client(), item),
            _ => self.post(
                item,
                &format!("{}Resolved.\n\n{MARKER}resolved {} -->", self.heading(item), item.id),
            ),
        }
    }

    fn has_thread(&self, item: &Feedback) -> bool {
        item.kind == FeedbackKind::Thread && self.client().site.kind != Kind::Gitea
    }

    /// Says what a comment on the whole review is about.
    fn heading(&self, item: &Feedback) -> String {
        match item.url.as_ref().filter(|_| !self.has_thread(item)) {
            Some(url) => format!("On [this comment](<{}>):\n\n", url.replace(['<', '>', '\n'], "")),
            None => String::new(),
        }
    }

    fn post(&self, item: &Feedback, text: &str) -> Result<()> {
        let (client, number) = (self.client(), item.review);
        let (url, body) = match (client.site.kind, self.has_thread(item)) {
            (Kind::Github, true) => (client.site.graphql(), github::reply(&item.key, text)),
            (Kind::Gitlab, true) => {
                (gitlab::thread_url(client, item) + "/notes", json!({ "body": text }))
            }
            (Kind::Gitlab, false) => {
                (client.url(&format!("merge_requests/{number}/notes")), json!({ "body": text }))
            }
            _ => (client.url(&format!("issues/{number}/comments")), json!({ "body": text })),
        };
        let answers = |it: &Feedback| it.remarks.iter().filter(|it| it.is_answer).count();
        let is_done = || {
            let now =
                self.read(&[Source { ticket: item.ticket, review: number, head: None }], &[])?;
            let now = now.iter().find(|it| it.id == item.id);
            Ok(now.is_none_or(|now| answers(now) > answers(item)).then(|| json!({})))
        };
        let reply: serde_json::Value = once::post(client, &url, &body, is_done)?;
        match reply["errors"][0]["message"].as_str() {
            Some(why) => Err(client
                .site
                .unavailable(&format!("refused: {}", client.sanitize(why)), "answer on the forge")),
            None => Ok(()),
        }
    }
}

/// Adds other people's comments on the whole review. One that follows our answer to its author goes
/// on with that item. The others are shown, but are not work: most are greetings.
fn add_conversation(source: &Source, items: &mut Vec<Item>, on_review: &[Comment]) {
    let mut answered: Vec<usize> = Vec::new();
    for comment in on_review {
        if comment.is_own {
            let is_answered = |it: &Item| {
                let id = FeedbackId::of(source.review, it.kind, &it.key);
                comment.text.trim_end().ends_with(&format!("{MARKER}answer {id} -->"))
            };
            answered.extend(items.iter().position(is_answered));
            continue;
        }
        if comment.text.contains(MARKER) || comment.author.ends_with("[bot]") {
            continue;
        }
        let earlier = answered.iter().rev().find_map(|&at| {
            Some((at, items[at].comments.iter().find(|it| it.author == comment.author)?.can_write))
        });
        match earlier {
            Some((at, can_write)) => {
                items[at].comments.push(Comment { can_write, ..comment.clone() })
            }
            None => {
                let key = format!("comment {}", comment.id);
                let item = Item::new(FeedbackKind::Summary, key, vec![comment.clone()]);
                items.push(Item { is_note: true, ..item });
            }
        }
    }
}

/// `None` if a comment of ours has resolved it.
fn feedback(
    source: &Source,
    item: Item,
    on_review: &[Comment],
    bots: &[String],
) -> Option<Feedback> {
    let id = FeedbackId::of(source.review, item.kind, &item.key);
    // Anybody can type a marker, so it counts only from someone who may push.
    let marks = |it: &Comment, what: &str| {
        (it.is_own || it.can_write)
            && it.text.trim_end().ends_with(&format!("{MARKER}{what} {id} -->"))
    };
    let mut comments = item.comments;
    comments.extend(
        on_review.iter().filter(|it| marks(it, "answer") || marks(it, "resolved")).cloned(),
    );
    // On a tie, an answer is the later.
    comments.sort_by_key(|it| it.at);
    if comments.last().is_none_or(|last| marks(last, "resolved")) {
        return None;
    }
    // One's own thread is a note to oneself, or to one's agent.
    let is_own_thread = comments[0].is_own;
    let remark = |it: Comment| Remark {
        is_answer: marks(&it, "answer") || marks(&it, "resolved") || (it.is_own && !is_own_thread),
        is_trusted: it.can_write
            || it.is_own
            || bots.iter().any(|bot| bot.eq_ignore_ascii_case(&it.author)),
        text: without_heading(&it.text)
            .split(MARKER)
            .next()
            .unwrap_or_default()
            .trim()
            .chars()
            .take(TEXT_LIMIT)
            .collect(),
        id: it.id,
        author: it.author,
    };
    Some(Feedback {
        remarks: comments.into_iter().map(remark).collect(),
        id,
        kind: item.kind,
        key: item.key,
        review: source.review,
        ticket: source.ticket,
        url: item.url,
        place: item.place,
        is_note: item.is_note,
        job: item.log_url.map(|log_url| Job { log_url, has_log: false }),
        origin: Origin::default(),
    })
}

/// An answer of ours without its link to the item.
fn without_heading(text: &str) -> &str {
    let rest = text.strip_prefix("On [this comment](<").and_then(|it| it.split_once(">):\n"));
    rest.map_or(text, |(_, rest)| rest)
}

/// The last lines of a diff hunk, which a forge ends at the line in question.
fn end_of_hunk(hunk: &str) -> String {
    let lines: Vec<_> = hunk.lines().filter(|line| !line.starts_with("@@")).collect();
    lines[lines.len().saturating_sub(4)..].join("\n")
}

/// The summaries among one review's `reviews`, oldest first. Its author's later approval ends one.
fn summaries(reviews: Vec<(Comment, Verdict, Option<String>)>) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for (comment, verdict, url) in reviews {
        if verdict == Verdict::Approves {
            items.retain(|it| it.comments[0].author != comment.author);
        }
        if verdict != Verdict::Dismissed && !comment.text.trim().is_empty() {
            let item = Item::new(FeedbackKind::Summary, comment.id.clone(), vec![comment]);
            items.push(Item { url, is_note: verdict == Verdict::Approves, ..item });
        }
    }
    items
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Approves,
    Dismissed,
    Other,
}
