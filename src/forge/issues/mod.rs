//! Issues on GitHub, GitLab and Gitea or Forgejo, behind one trait.

mod gitea;
mod github;
mod gitlab;
pub(super) mod json;
mod shared;
mod tracker;
mod users;

use serde::{Deserialize, Serialize};

use super::{Forge, Kind};
use crate::error::{Code, Error, Result};
use crate::model::Time;
pub(crate) use tracker::Tracker;

impl<'a> dyn Forge + 'a {
    /// The issues of the same repository.
    pub fn into_tracker(self: Box<Self>) -> Box<dyn Tracker + 'a> {
        match self.kind() {
            Kind::Github => Box::new(github::Github(self, Default::default())),
            Kind::Gitlab => Box::new(gitlab::Gitlab(self, Default::default())),
            Kind::Gitea => Box::new(gitea::Gitea(self, Default::default())),
        }
    }
}

/// An issue's number in its repository. It prints as `#12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct IssueNumber(pub u64);

impl std::fmt::Display for IssueNumber {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "#{}", self.0)
    }
}

impl std::str::FromStr for IssueNumber {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.strip_prefix('#').unwrap_or(text).parse().map(Self).map_err(|_| {
            let message = format!("`{text}` is not an issue number");
            Error::new(Code::InvalidInput, message, "write it like '#12', in quotes")
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "json::Account")]
pub(crate) struct User {
    /// 0 for a deleted user.
    pub id: u64,
    pub login: String,
    /// Whether GitHub marked their issue or comment as written by a member of the project.
    is_known_member: bool,
}

/// A user's role in the project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Permission {
    Outsider,
    /// An owner, a member or a collaborator.
    Member,
    /// A member who may push.
    Writer,
}

/// The aliases are GitLab's names for the fields.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Issue {
    #[serde(alias = "iid")]
    pub number: IssueNumber,
    /// The forge's own id, which GitHub uses to link issues.
    id: u64,
    #[serde(rename = "html_url", alias = "web_url")]
    pub url: String,
    pub title: String,
    #[serde(alias = "description", default, deserialize_with = "json::text")]
    pub body: String,
    #[serde(rename = "state", deserialize_with = "json::is_open")]
    pub is_open: bool,
    #[serde(deserialize_with = "json::labels")]
    pub labels: Vec<String>,
    #[serde(flatten, deserialize_with = "json::author")]
    pub author: User,
    pub created_at: Time,
}

impl Issue {
    pub fn has(&self, label: &str) -> bool {
        self.labels.iter().any(|name| same_label(name, label))
    }

    /// Its API path in the repository, followed by `suffix`.
    fn path(&self, suffix: &str) -> String {
        format!("issues/{}{suffix}", self.number.0)
    }
}

/// Ignores case, since GitHub returns a label in the case that it was created with.
pub(crate) fn same_label(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Comment {
    /// Later comments have greater ids.
    pub id: u64,
    #[serde(default, deserialize_with = "json::text")]
    pub body: String,
    #[serde(flatten, deserialize_with = "json::author")]
    pub author: User,
    pub created_at: Time,
}

/// The event of a user adding a label.
#[derive(Clone, Debug)]
pub(crate) struct LabelEvent {
    /// Later events have greater ids.
    pub id: u64,
    pub label: String,
    pub by: User,
    pub at: Time,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Filter<'a> {
    OpenWith(&'a str),
    /// Open or closed.
    ChangedSince(Time),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Change<'a> {
    Text { title: &'a str, body: &'a str },
    Close { is_done: bool },
    Reopen,
}
