//! Reads issues and comments in any forge's words, and posts them once.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::{Comment, Filter, Issue, IssueNumber, Labelling, Standing, User};
use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::reply::{items, text};
use crate::forge::{Kind, once};

/// The field that GitHub and Gitea call `theirs` and GitLab calls `gitlabs`.
fn field<'a>(client: &Client, of: &'a Value, theirs: &str, gitlabs: &str) -> &'a Value {
    &of[if client.site.kind == Kind::Gitlab { gitlabs } else { theirs }]
}

fn id(client: &Client, value: &Value) -> Result<u64> {
    value.as_u64().ok_or_else(|| client.garbled())
}

fn created_at(client: &Client, of: &Value) -> Result<crate::model::Time> {
    text(&of["created_at"]).parse().map_err(|_| client.garbled())
}

/// A deleted account has no id.
fn user(client: &Client, user: &Value, association: &Value) -> User {
    User {
        id: user["id"].as_u64().unwrap_or_default(),
        login: text(field(client, user, "login", "username")).to_owned(),
        is_associated: matches!(text(association), "OWNER" | "MEMBER" | "COLLABORATOR"),
    }
}

fn author(client: &Client, of: &Value) -> User {
    user(client, field(client, of, "user", "author"), &of["author_association"])
}

/// A browser saves text with CRLF.
fn prose(value: &Value) -> String {
    text(value).replace("\r\n", "\n")
}

pub(super) fn issue(client: &Client, issue: &Value) -> Result<Issue> {
    let name = |label: &Value| label.as_str().unwrap_or(text(&label["name"])).to_owned();
    Ok(Issue {
        number: IssueNumber(id(client, field(client, issue, "number", "iid"))?),
        id: id(client, &issue["id"])?,
        url: client.scrub(text(field(client, issue, "html_url", "web_url"))),
        title: text(&issue["title"]).to_owned(),
        body: prose(field(client, issue, "body", "description")),
        is_open: issue["state"] != "closed",
        labels: items(&issue["labels"]).iter().map(name).collect(),
        author: author(client, issue),
        created_at: created_at(client, issue)?,
    })
}

fn is_issue(listed: &&Value) -> bool {
    listed["pull_request"].is_null()
}

/// The issue at `url`. One that has moved to another repository answers from there.
pub(super) fn find(client: &Client, url: &str, number: IssueNumber) -> Result<Option<Issue>> {
    let found = client.find(url)?;
    let found = found.iter().find(is_issue).map(|found| issue(client, found)).transpose()?;
    Ok(found.filter(|issue| issue.number == number))
}

pub(super) fn issues(client: &Client, listed: &[Value], filter: Filter) -> Result<Vec<Issue>> {
    let issues = listed.iter().filter(is_issue).map(|listed| issue(client, listed));
    let mut issues = issues.collect::<Result<Vec<_>>>()?;
    // Gitea ignores a filter on a label that the repository lacks.
    if let Filter::OpenWith(label) = filter {
        issues.retain(|issue| issue.has(label));
    }
    issues.sort_by_key(|issue| (issue.created_at, issue.number));
    issues.dedup_by_key(|issue| issue.number);
    Ok(issues)
}

pub(super) fn comments(client: &Client, listed: &[Value]) -> Result<Vec<Comment>> {
    // GitLab lists its own remarks too, and notes that only the team may read.
    let is_public = |note: &&Value| note["system"] != true && note["internal"] != true;
    let comments = listed.iter().filter(is_public).map(|comment| {
        Ok(Comment {
            id: id(client, &comment["id"])?,
            body: prose(&comment["body"]),
            author: author(client, comment),
            created_at: created_at(client, comment)?,
        })
    });
    let mut comments = comments.collect::<Result<Vec<_>>>()?;
    comments.sort_by_key(|comment| comment.id);
    Ok(comments)
}

/// The `events` that `adds` a label, each with who did it in the field `by`.
pub(super) fn labellings(
    client: &Client,
    events: &[Value],
    by: &str,
    adds: impl Fn(&Value) -> bool,
) -> Result<Vec<Labelling>> {
    let labelling = |event: &Value| {
        Ok(Labelling {
            id: id(client, &event["id"])?,
            label: text(&event["label"]["name"]).to_owned(),
            by: user(client, &event[by], &Value::Null),
            at: created_at(client, event)?,
        })
    };
    events.iter().filter(|event| adds(event)).map(labelling).collect()
}

/// Opens an issue by a POST to `url`, which also lists the newest.
pub(super) fn open(client: &Client, url: &str, title: &str, body: &str) -> Result<Issue> {
    let key = if client.site.kind == Kind::Gitlab { "description" } else { "body" };
    let made = once::post(client, url, &json!({ "title": title, key: body }), || {
        let newest = client.get(url)?;
        Ok(items(&newest).iter().find(|issue| text(&issue[key]).trim() == body.trim()).cloned())
    })?;
    issue(client, &made)
}

/// Posts a comment to `url`. `comments` lists those that are there.
pub(super) fn comment(
    client: &Client,
    url: &str,
    body: &str,
    comments: impl Fn() -> Result<Vec<Comment>>,
) -> Result<()> {
    let is_there = || Ok(comments()?.iter().any(|comment| comment.body.trim() == body.trim()));
    once::post(client, url, &json!({ "body": body }), || done(is_there())).map(drop)
}

/// A yes or no, as [`once::send`] wants it.
pub(super) fn done(answer: Result<bool>) -> Result<Option<Value>> {
    Ok(answer?.then_some(Value::Null))
}

/// Who is who, asked once.
#[derive(Default)]
pub(super) struct Roster {
    standings: RefCell<HashMap<u64, Standing>>,
    own_login: RefCell<Option<String>>,
}

impl Roster {
    pub fn standing(
        &self,
        user: &User,
        ask: impl FnOnce() -> Result<Standing>,
    ) -> Result<Standing> {
        let known = self.standings.borrow().get(&user.id).copied();
        let standing =
            known.or((user.id == 0).then_some(Standing::Stranger)).map_or_else(ask, Ok)?;
        self.standings.borrow_mut().insert(user.id, standing);
        Ok(standing)
    }

    pub fn is_own(&self, user: &User, ask: impl FnOnce() -> Result<Value>) -> Result<bool> {
        let own = self.own_login.take().map_or_else(|| ask().map(|it| text(&it).to_owned()), Ok)?;
        let is_own = !own.is_empty() && own == user.login;
        self.own_login.replace(Some(own));
        Ok(is_own)
    }
}
