//! Pull and merge requests on GitHub, GitLab and Gitea or Forgejo, behind one trait, and their
//! issues behind another.

mod draft;
mod fields;
mod gitea;
mod github;
mod gitlab;
mod http;
pub(crate) mod issues;
mod once;
mod pulls;
mod remote;
mod reply;
mod site;
#[cfg(test)]
mod tests;
mod token;
mod verdict;

use crate::error::Result;
use crate::model::{Branch, Checks, CommitId, Decision, ReviewNumber, ReviewState};
use crate::progress::Progress;

/// The forge that `settings` point to, with its token. It makes no request.
pub(crate) fn connect<'a>(
    settings: &Settings,
    progress: &'a dyn Progress,
) -> Result<Box<dyn Forge + 'a>> {
    let site = site::Site::detect(settings)?;
    let token = token::Token::find(&site)?;
    let client = http::Client::new(site, token, settings.timeout, progress);
    Ok(match client.site.kind {
        Kind::Github => Box::new(github::Github(pulls::Pulls(client))),
        Kind::Gitlab => Box::new(gitlab::Gitlab::new(client)),
        Kind::Gitea => Box::new(gitea::Gitea(pulls::Pulls(client))),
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
    fn body_limit(self) -> usize {
        match self {
            Self::Github => 65_536,
            Self::Gitlab => 1_048_576,
            // It states none, so this is close to GitHub's.
            Self::Gitea => 65_535,
        }
    }
}

/// What git's settings say about the forge.
pub(crate) struct Settings<'a> {
    /// The URL of the remote that has trunk.
    pub remote_url: &'a str,
    /// The URL of the remote that has the tickets' branches, where that is another.
    pub fork_url: Option<&'a str>,
    /// `stack.forge`.
    pub kind: Option<&'a str>,
    /// Whether that is set for this repository. Set for all, it vouches for no host in particular.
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
    pub head_sha: Option<CommitId>,
    /// Once merged, the commit of the base that has it, if the forge says.
    pub merged_as: Option<CommitId>,
    /// The forge's own id for it, where a call needs that and not the number.
    pub node: Option<String>,
}

pub(crate) struct NewReview<'a> {
    pub head: &'a Branch,
    pub base: &'a Branch,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

/// Only what is `Some` is sent.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Update<'a> {
    pub title: Option<&'a str>,
    pub body: Option<&'a str>,
    pub base: Option<&'a Branch>,
    pub draft: Option<bool>,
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

/// What a forge said to a request to merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Merging {
    /// It has merged it or will: the review's state tells which.
    Accepted,
    /// It is still working out whether it can, for this reason. Ask again shortly.
    NotYet(String),
}

/// The reviews of one repository. Every call is safe to repeat.
pub(crate) trait Forge {
    fn site(&self) -> &site::Site;

    fn kind(&self) -> Kind {
        self.site().kind
    }

    /// The repository's web address.
    fn repository(&self) -> String {
        self.site().web()
    }

    /// How many characters a description may hold.
    fn body_limit(&self) -> usize {
        self.kind().body_limit()
    }

    /// The open review of our branch `head`: never a closed or merged one, nor another fork's.
    fn find_open(&self, head: &Branch) -> Result<Option<Review>>;

    fn review(&self, number: ReviewNumber) -> Result<Review>;

    /// Opens a review. If the branch turns out to have one, as after a lost reply, returns that.
    fn create(&self, new: &NewReview) -> Result<Review>;

    fn update(&self, review: &Review, update: &Update) -> Result<()>;

    /// Adds reviewers and labels to those it has. Returns a warning for each that it could not add.
    fn invite(
        &self,
        review: &Review,
        reviewers: &[String],
        labels: &[String],
    ) -> Result<Vec<String>>;

    /// The checks on the review's head.
    fn checks(&self, review: &Review) -> Result<Checks>;

    fn decision(&self, review: &Review) -> Result<Decision>;

    /// Merges the review, but only if its head is `head`. It never deletes the branch.
    fn merge(&self, review: &Review, head: CommitId, method: Method) -> Result<Merging>;

    /// The same repository's issues.
    fn into_tracker<'a>(self: Box<Self>) -> Box<dyn issues::Tracker + 'a>
    where
        Self: 'a;
}
