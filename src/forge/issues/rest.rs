//! The issue API that Gitea took from GitHub, as far as the two agree.

use serde_json::{Value, json};
use ureq::http::Method;

use super::wire::{self, Roster};
use super::{Change, Comment, Filter, Issue, IssueNumber};
use crate::error::Result;
use crate::forge::Kind;
use crate::forge::http::{Client, encode};
use crate::forge::pulls::Pulls;
use crate::forge::reply::Reply;

pub(super) struct Rest<'a> {
    pub api: Pulls<'a>,
    pub roster: Roster,
}

/// The path of an issue, with `rest` after it.
pub(super) fn under(issue: &Issue, rest: &str) -> String {
    format!("issues/{}{rest}", issue.number.0)
}

impl<'a> Rest<'a> {
    pub fn new(api: Pulls<'a>) -> Self {
        Self { api, roster: Roster::default() }
    }

    pub fn client(&self) -> &Client<'a> {
        &self.api.0
    }

    pub fn url(&self, issue: &Issue, rest: &str) -> String {
        self.api.url(&under(issue, rest))
    }

    /// The numbers of the `listed` issues that are in `issue`'s repository.
    pub fn neighbours(&self, issue: &Issue, listed: &[Value]) -> Result<Vec<IssueNumber>> {
        let folder =
            |issue: &Issue| issue.url.rsplit_once('/').map(|(folder, _)| folder.to_owned());
        let mut numbers = Vec::new();
        for listed in listed {
            let other = wire::issue(self.client(), listed)?;
            numbers.extend((folder(&other) == folder(issue)).then_some(other.number));
        }
        Ok(numbers)
    }

    /// Whether a link was made. A forge that has no such links answers 404.
    pub fn linked(&self, outcome: Result<Value, Reply>) -> Result<bool> {
        match outcome {
            Err(reply) if !reply.is_absent() => Err(self.client().refusal(&reply)),
            outcome => Ok(outcome.is_ok()),
        }
    }

    pub fn issues(&self, filter: Filter) -> Result<Vec<Issue>> {
        let mut query = match filter {
            Filter::OpenWith(label) => format!("state=open&labels={}", encode(label)),
            Filter::ChangedSince(time) => format!("state=all&since={:.19}Z", time.to_string()),
        };
        if self.client().site.kind == Kind::Gitea {
            query += "&type=issues";
        }
        wire::issues(self.client(), &self.api.list(&format!("issues?{query}"), None)?, filter)
    }

    pub fn issue(&self, number: IssueNumber) -> Result<Option<Issue>> {
        wire::find(self.client(), &self.api.url(&format!("issues/{}", number.0)), number)
    }

    pub fn change(&self, issue: &Issue, change: Change) -> Result<Reply> {
        let body = match change {
            Change::Text { title, body } => json!({ "title": title, "body": body }),
            Change::Close { is_done: false } if self.client().site.kind == Kind::Github => {
                json!({ "state": "closed", "state_reason": "not_planned" })
            }
            Change::Close { .. } => json!({ "state": "closed" }),
            Change::Reopen => json!({ "state": "open" }),
        };
        self.client().send(Method::PATCH, &self.url(issue, ""), Some(&body))
    }

    /// `label` is how the forge refers to it.
    pub fn label(&self, issue: &Issue, label: Value) -> Result<()> {
        let body = json!({ "labels": [label] });
        self.client().write(Method::POST, &self.url(issue, "/labels"), &body).map(drop)
    }

    pub fn comments(&self, issue: &Issue) -> Result<Vec<Comment>> {
        wire::comments(self.client(), &self.api.list(&under(issue, "/comments"), None)?)
    }

    pub fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        let url = self.api.url(&format!("issues/comments/{}", comment.id));
        self.client().write(Method::PATCH, &url, &json!({ "body": body })).map(drop)
    }
}

/// The methods of `Tracker` that are the same for both, on a type whose field `rest` is a [`Rest`].
macro_rules! shared_methods {
    () => {
        fn repository(&self) -> String {
            self.rest.client().site.web()
        }

        fn body_limit(&self) -> usize {
            self.rest.client().site.kind.body_limit()
        }

        fn issues(&self, filter: super::Filter) -> Result<Vec<Issue>> {
            self.rest.issues(filter)
        }

        fn issue(&self, number: IssueNumber) -> Result<Option<Issue>> {
            self.rest.issue(number)
        }

        fn open(&self, title: &str, body: &str) -> Result<Issue> {
            wire::open(self.rest.client(), &self.rest.api.url("issues"), title, body)
        }

        fn comments(&self, issue: &Issue) -> Result<Vec<super::Comment>> {
            self.rest.comments(issue)
        }

        fn comment(&self, issue: &Issue, body: &str) -> Result<()> {
            let url = self.rest.url(issue, "/comments");
            wire::comment(self.rest.client(), &url, body, || self.comments(issue))
        }

        fn edit_comment(&self, _: &Issue, comment: &super::Comment, body: &str) -> Result<()> {
            self.rest.edit_comment(comment, body)
        }
    };
}
pub(super) use shared_methods;
