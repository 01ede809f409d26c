//! Issues on GitHub, GitLab and Gitea or Forgejo, behind one trait.

mod gitea;
mod github;
mod gitlab;
mod rest;
mod wire;

use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::model::Time;
pub(super) use {gitea::Gitea, github::Github, gitlab::Gitlab};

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
            let message = format!("`{text}` is not an issue's number");
            Error::new(Code::InvalidInput, message, "write it like '#12', in quotes")
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct User {
    pub id: u64,
    pub login: String,
    /// Whether the forge said, along with what they wrote, that they belong to the project.
    is_associated: bool,
}

/// How much the project has entrusted to a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Stranger,
    /// An owner, a member or a collaborator.
    Member,
    /// One who may also push.
    Writer,
}

#[derive(Clone, Debug)]
pub(crate) struct Issue {
    pub number: IssueNumber,
    /// The forge's own id, which GitHub's links take.
    id: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub labels: Vec<String>,
    pub author: User,
    pub created_at: Time,
}

impl Issue {
    pub fn has(&self, label: &str) -> bool {
        self.labels.iter().any(|name| same_label(name, label))
    }
}

/// GitHub answers with a label as it was first spelt.
pub(crate) fn same_label(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

#[derive(Clone, Debug)]
pub(crate) struct Comment {
    /// Greater for a later one.
    pub id: u64,
    pub body: String,
    pub author: User,
    pub created_at: Time,
}

/// Somebody's adding of a label.
#[derive(Clone, Debug)]
pub(crate) struct Labelling {
    /// Greater for a later one.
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

/// The issues of one repository. A call whose reply is lost takes effect once.
pub(crate) trait Tracker {
    /// The repository's web address.
    fn repository(&self) -> String;

    /// How many characters a description or a comment may hold.
    fn body_limit(&self) -> usize;

    /// Oldest first, and never a pull request.
    fn issues(&self, filter: Filter) -> Result<Vec<Issue>>;

    fn issue(&self, number: IssueNumber) -> Result<Option<Issue>>;

    fn open(&self, title: &str, body: &str) -> Result<Issue>;

    fn change(&self, issue: &Issue, change: Change) -> Result<()>;

    /// Creates the label if the repository lacks it.
    fn label(&self, issue: &Issue, name: &str) -> Result<()>;

    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()>;

    fn labellings(&self, issue: &Issue) -> Result<Vec<Labelling>>;

    /// What people wrote, oldest first.
    fn comments(&self, issue: &Issue) -> Result<Vec<Comment>>;

    fn comment(&self, issue: &Issue, body: &str) -> Result<()>;

    fn edit_comment(&self, issue: &Issue, comment: &Comment, body: &str) -> Result<()>;

    /// Its blockers in this repository.
    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>>;

    /// False if the repository has no such links.
    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool>;

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()>;

    /// Makes `children` sub-issues of `epic`. False if the forge cannot do that for all of them.
    fn nest(&self, _epic: &Issue, _children: &[&Issue]) -> Result<bool> {
        Ok(false)
    }

    fn stands(&self, user: &User, at_least: Standing) -> Result<bool>;

    /// Whether it is the account that the token belongs to, or the repository's own automation.
    fn is_ours(&self, user: &User) -> Result<bool>;

    /// The issue's status on the project board at that address, if it is on it.
    fn status_on(&self, _board: &str, _issue: &Issue) -> Result<Option<String>> {
        Err(Error::new(
            Code::InvalidConfig,
            "`stack.board` is set, but only GitHub's project boards can be read",
            "`git config --unset stack.board`",
        ))
    }
}
