//! GitHub, GitLab and Gitea or Forgejo, behind one trait for reviews and one for issues.

mod draft;
mod errors;
mod fields;
mod gitea;
mod github;
mod gitlab;
mod graphql;
mod http;
pub(crate) mod issues;
mod once;
mod pulls;
mod reply;
mod site;
mod status;
#[cfg(test)]
mod tests;
mod token;

use crate::error::Result;
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber, ReviewState};
use crate::progress::Progress;

/// Finds the forge that `settings` point to, and its token. It sends no request.
pub(crate) fn connect<'a>(
    settings: &Settings,
    progress: &'a dyn Progress,
) -> Result<Box<dyn Forge + 'a>> {
    let site = site::Site::detect(settings)?;
    let token = token::Token::find(&site)?;
    let client = http::Client::new(site, token, settings.timeout, progress);
    Ok(match client.site.kind {
        Kind::Github | Kind::Gitea => Box::new(pulls::Pulls { client }),
        Kind::Gitlab => Box::new(gitlab::Gitlab { client, fork_id: Default::default() }),
    })
}

/// Which kind of forge it is, as `stack.forge` names it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Kind {
    Github,
    Gitlab,
    #[strum(to_string = "gitea", serialize = "forgejo")]
    Gitea,
}

impl Kind {
    /// The JSON field that holds the description of a review or an issue.
    fn body_field(self) -> &'static str {
        if self == Self::Gitlab { "description" } else { "body" }
    }

    /// What a token must be allowed to do.
    fn required_scopes(self) -> &'static str {
        match self {
            Self::Github => {
                "a token with the `repo` scope, or with permission to write Pull requests, Issues \
                 and Contents and to read Checks and Commit statuses"
            }
            Self::Gitlab => "a token with the `api` scope and the Developer role or higher",
            Self::Gitea => "a token with the `write:repository` and `write:issue` scopes",
        }
    }

    fn body_limit(self) -> usize {
        match self {
            Self::Github => 65_536,
            Self::Gitlab => 1_048_576,
            // Gitea documents no limit, so this is close to GitHub's.
            Self::Gitea => 65_535,
        }
    }
}

/// What git's settings say about the forge.
pub(crate) struct Settings<'a> {
    /// The URL of the remote that has trunk.
    pub remote_url: &'a str,
    /// The URL of the remote that has the tickets' branches, if that is a different remote.
    pub fork_url: Option<&'a str>,
    /// `stack.forge`.
    pub kind: Option<&'a str>,
    /// Whether `stack.forge` is set in this repository. A global value makes no host trusted.
    pub kind_is_local: bool,
    /// `stack.forgeUrl`.
    pub url: Option<&'a str>,
    /// `stack.forgeTimeout`: how long one request may take.
    pub timeout: std::time::Duration,
}

/// A pull or merge request, as the forge has it now.
#[derive(Clone, Debug)]
pub(crate) struct Review {
    pub number: ReviewNumber,
    pub url: String,
    /// Without any `Draft:` or `WIP:` before it.
    pub title: String,
    pub body: String,
    pub state: ReviewState,
    pub base: String,
    /// Its branch, which may be a fork's.
    pub head: String,
    pub head_sha: Option<CommitId>,
    /// Once merged, the resulting commit on the base, if the forge reports it.
    pub merged_as: Option<CommitId>,
    /// Its id in GitHub's GraphQL API.
    node_id: Option<String>,
}

pub(crate) struct NewReview<'a> {
    pub head: &'a Branch,
    pub base: &'a Branch,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

/// Only the fields that are `Some` are sent.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Update<'a> {
    pub title: Option<&'a str>,
    pub body: Option<&'a str>,
    pub base: Option<&'a Branch>,
    pub draft: Option<bool>,
    pub close: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Method {
    Merge,
    Squash,
    Rebase,
}

/// The forge's answer to a request to merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MergeOutcome {
    /// The review is merged or queued for merging. Its state tells which.
    Accepted,
    /// The forge is still checking the review, for this reason. Try again soon.
    NotYet(String),
}

/// The reviews of one repository. Every call is safe to repeat.
pub(crate) trait Forge {
    fn client(&self) -> &http::Client<'_>;

    fn kind(&self) -> Kind {
        self.client().site.kind
    }

    /// The repository's web address.
    fn repository(&self) -> String {
        self.client().site.web()
    }

    /// How many characters a description may hold.
    fn body_limit(&self) -> usize {
        self.kind().body_limit()
    }

    /// The open review of our branch `head`: never a closed or merged one, nor another fork's.
    fn find_open(&self, head: &Branch) -> Result<Option<Review>>;

    fn review(&self, number: ReviewNumber) -> Result<Review>;

    /// Opens a review. If the branch already has one, as after a lost reply, returns that one.
    fn create(&self, new: &NewReview) -> Result<Review>;

    fn update(&self, review: &Review, update: &Update) -> Result<()>;

    /// Adds `users` as reviewers, and `labels`. Returns a warning for each that was not added.
    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>>;

    /// The checks on the review's head.
    fn checks(&self, review: &Review) -> Result<Checks>;

    fn decision(&self, review: &Review) -> Result<Decision>;

    /// Merges the review, but only if its head is `head`. It never deletes the branch.
    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<MergeOutcome>;
}
