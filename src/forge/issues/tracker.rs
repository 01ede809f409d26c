//! The trait for a repository's issues, with the calls that are the same on every forge.

use serde_json::{Value, json};
use ureq::http::Method;

use super::json::{Event, Note};
use super::{Change, Comment, Filter, Issue, IssueNumber, LabelEvent, Permission, User};
use crate::error::{Code, Error, Result};
use crate::forge::http::Client;
use crate::forge::site::encode;
use crate::forge::{Kind, once};

/// The issues of one repository. A call takes effect once, even if its reply is lost.
pub(crate) trait Tracker {
    fn client(&self) -> &Client<'_>;

    /// The repository's web address.
    fn repository(&self) -> String {
        self.client().site.web()
    }

    /// How many characters a description or a comment may hold. GitLab's comments set the maximum.
    fn body_limit(&self) -> usize {
        self.client().site.kind.body_limit().min(1_000_000)
    }

    /// Oldest first, and never a pull request.
    fn issues(&self, filter: Filter) -> Result<Vec<Issue>> {
        let (client, kind) = (self.client(), self.client().site.kind);
        let query = match (filter, kind) {
            (Filter::OpenWith(name), Kind::Gitlab) => {
                format!("state=opened&labels={}", encode(name))
            }
            (Filter::OpenWith(name), _) => format!("state=open&labels={}", encode(name)),
            (Filter::ChangedSince(time), Kind::Gitlab) => format!("updated_after={time}"),
            (Filter::ChangedSince(time), _) => format!("state=all&since={:.19}Z", time.to_string()),
        };
        let no_pulls = if kind == Kind::Gitea { "&type=issues" } else { "" };
        let mut issues = parse_issues(client, client.list(&format!("issues?{query}{no_pulls}"))?)?;
        // Gitea ignores a filter on a label that the repository does not have.
        if let Filter::OpenWith(label) = filter {
            issues.retain(|issue| issue.has(label));
        }
        issues.sort_by_key(|issue| (issue.created_at, issue.number));
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    fn issue(&self, number: IssueNumber) -> Result<Option<Issue>> {
        let client = self.client();
        let found = client.find(&client.url(&format!("issues/{}", number.0)))?;
        // An issue that was moved to another repository redirects there, and has a new number.
        let issue = parse_issues(client, Vec::from_iter(found))?.pop();
        Ok(issue.filter(|issue| issue.number == number))
    }

    fn open(&self, title: &str, body: &str) -> Result<Issue> {
        let (client, url) = (self.client(), self.client().url("issues"));
        let new = json!({ "title": title, client.site.kind.body_field(): body });
        let issue = once::post(client, &url, &new, || {
            let newest = parse_issues(client, client.get_list(&url)?)?;
            Ok(newest.into_iter().find(|issue| issue.body.trim() == body.trim()))
        })?;
        Ok(Issue { url: client.sanitize(&issue.url), ..issue })
    }

    fn change(&self, issue: &Issue, change: Change) -> Result<()>;

    /// Creates the label if the repository does not have it.
    fn label(&self, issue: &Issue, name: &str) -> Result<()>;

    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()>;

    fn label_events(&self, issue: &Issue) -> Result<Vec<LabelEvent>> {
        let client = self.client();
        let events = match client.site.kind {
            Kind::Github => client.list(&issue.path("/events")),
            Kind::Gitlab => client.list(&issue.path("/resource_label_events")),
            // In one request, since its pages have no next link and a wrong count.
            Kind::Gitea => client.get_list(&client.url(&issue.path("/timeline"))),
        };
        Ok(events?.into_iter().filter_map(Event::into_label_event).collect())
    }

    /// What people wrote, oldest first.
    fn comments(&self, issue: &Issue) -> Result<Vec<Comment>> {
        let notes = self.client().list(&comments_path(self.client(), issue))?;
        let mut comments: Vec<_> =
            notes.into_iter().filter_map(Note::into_public_comment).collect();
        comments.sort_by_key(|comment| comment.id);
        Ok(comments)
    }

    fn comment(&self, issue: &Issue, body: &str) -> Result<()> {
        let client = self.client();
        let url = client.url(&comments_path(client, issue));
        let exists = || Ok(self.comments(issue)?.iter().any(|it| it.body.trim() == body.trim()));
        let refusal = once::send(client, (Method::POST, &url, &json!({ "body": body })), exists)?;
        refusal.map_or(Ok(()), |reply| Err(client.site.error_for(&reply)))
    }

    fn edit_comment(&self, issue: &Issue, comment: &Comment, body: &str) -> Result<()> {
        let (method, path) = match self.client().site.kind {
            Kind::Gitlab => (Method::PUT, issue.path(&format!("/notes/{}", comment.id))),
            _ => (Method::PATCH, format!("issues/comments/{}", comment.id)),
        };
        self.client().write(method, &path, &json!({ "body": body }))
    }

    /// The issues in this repository that block `issue`.
    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>>;

    /// Returns false if the repository does not support blocking links.
    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool>;

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()>;

    /// Makes `children` sub-issues of `epic`. Returns false unless that works for all of them.
    fn add_sub_issues(&self, _epic: &Issue, _children: &[&Issue]) -> Result<bool> {
        Ok(false)
    }

    fn has_permission(&self, user: &User, at_least: Permission) -> Result<bool>;

    /// Whether `user` is the token's account, or the repository's own automation.
    fn is_ours(&self, user: &User) -> Result<bool>;

    /// The issue's status on the project board at that address, if the issue is on it.
    fn board_status(&self, _board: &str, _issue: &Issue) -> Result<Option<String>> {
        Err(Error::new(
            Code::InvalidConfig,
            "`stack.board` is set, but only GitHub's project boards can be read",
            "`git config --unset stack.board`",
        ))
    }
}

fn comments_path(client: &Client, issue: &Issue) -> String {
    issue.path(if client.site.kind == Kind::Gitlab { "/notes" } else { "/comments" })
}

/// Skips pull requests, which GitHub and Gitea list with the issues.
fn parse_issues(client: &Client, listed: Vec<Value>) -> Result<Vec<Issue>> {
    let parse = |json| {
        let issue: Issue = client.parse(json, "")?;
        Ok(Issue { url: client.sanitize(&issue.url), ..issue })
    };
    listed.iter().filter(|json| json["pull_request"].is_null()).map(parse).collect()
}
