//! GitHub, GitLab and Gitea or Forgejo, behind one trait for reviews and one for issues.

mod draft;
mod errors;
pub(crate) mod feedback;
mod fields;
mod gitea;
mod github;
mod gitlab;
mod graphql;
mod http;
pub(crate) mod issues;
mod once;
mod pace;
mod pulls;
mod reply;
mod rules;
mod site;
#[cfg(test)]
mod tests;
mod token;

use crate::error::Result;
use crate::model::{Branch, CommitId, Readiness, ReviewNumber, ReviewState};
use crate::progress::Progress;
pub(crate) use github::stacks::{NativeStack, NativeStacks};
pub(crate) use token::TOKEN_VARIABLES;

/// Finds the forge that `settings` point to, and its token. It sends no request.
pub(crate) fn connect<'a>(
    settings: &Settings,
    progress: &'a dyn Progress,
) -> Result<Box<dyn Forge + 'a>> {
    let site = site::Site::detect(settings)?;
    let token = token::Token::find(&site)?;
    let client = http::Client::new(site, token, settings.timeout, progress);
    Ok(match client.site.kind {
        Kind::Github => Box::new(github::Github(client)),
        Kind::Gitea => Box::new(gitea::Gitea::new(client)),
        Kind::Gitlab => Box::new(gitlab::Gitlab::new(client)),
    })
}

pub(crate) fn host(settings: &Settings) -> Result<String> {
    Ok(site::Site::detect(settings)?.host().to_owned())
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
    /// The host name that ssh uses for an alias.
    pub ssh_host: &'a dyn Fn(&str) -> Option<String>,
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
    /// Whether it was squashed, where the project's setting can overrule the method.
    pub squashed: Option<bool>,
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

/// How to merge a review.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Merge {
    /// The commit that its branch must be at.
    pub head: CommitId,
    pub method: Method,
    /// Whether to use an admin's right to bypass the rules.
    pub as_admin: bool,
    /// Whether to have the forge merge it once the rules are met.
    pub is_auto: bool,
    /// Whether it must go through the merge queue.
    pub by_queue: bool,
}

/// The forge's answer to a request to merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MergeOutcome {
    /// It is merged, or will be. Its state tells which.
    Accepted,
    /// It is in the merge queue, which may still remove it.
    Queued,
    /// Its branch must be brought up to date with its base.
    Behind,
    /// The forge is still checking the review, for this reason. Try again soon.
    NotYet(String),
}

/// A review and, if it is open, whether it can be merged.
pub(crate) type Inspected = (Review, Option<Readiness>);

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

    /// The same for several branches, in as few requests as the forge allows.
    fn find_all_open(&self, heads: &[&Branch]) -> Result<Vec<Option<ReviewNumber>>> {
        heads.iter().map(|head| Ok(self.find_open(head)?.map(|it| it.number))).collect()
    }

    /// Anybody's open reviews whose base is this branch.
    fn targeting(&self, base: &Branch) -> Result<Vec<Review>>;

    fn review(&self, number: ReviewNumber) -> Result<Review>;

    /// Reads the reviews, and judges each by the rules of `trunk`, whatever it targets now.
    fn inspect(&self, numbers: &[ReviewNumber], trunk: &Branch) -> Result<Vec<Inspected>>;

    /// Opens a review. If the branch already has one, as after a lost reply, returns that one.
    fn create(&self, new: &NewReview) -> Result<Review>;

    fn update(&self, review: &Review, update: &Update) -> Result<()>;

    fn retarget(&self, number: ReviewNumber, base: &Branch) -> Result<()>;

    /// Adds `users` as reviewers, and `labels`. Returns a warning for each that was not added.
    fn add_reviewers_and_labels(
        &self,
        review: &Review,
        users: &[String],
        labels: &[String],
    ) -> Result<Vec<String>>;

    /// It never deletes the branch.
    fn merge(&self, review: &Review, how: Merge) -> Result<MergeOutcome>;

    /// Why the review last left the merge queue, if the forge says.
    fn why_dequeued(&self, _number: ReviewNumber) -> Result<Option<String>> {
        Ok(None)
    }

    fn native_stacks(&self) -> Option<NativeStacks<'_>> {
        (self.kind() == Kind::Github).then(|| NativeStacks(self.client()))
    }
}

/// What is in `cell`, or else what `read` gives, which then stays there.
fn cached<T>(cell: &std::cell::OnceCell<T>, read: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => read().map(|value| cell.get_or_init(|| value)),
    }
}
