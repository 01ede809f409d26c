//! Works out each reviewer's latest vote from Gitea's list of reviews.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::rules::Facts;
use crate::model::ReviewNumber;

/// One user's review of a pull request, or a request for one.
#[derive(Deserialize)]
pub(super) struct Vote {
    /// Null for a deleted user, and for a request to a team.
    pub user: Option<Account>,
    team: Option<Team>,
    pub state: String,
    #[serde(default)]
    pub dismissed: bool,
    /// Whether it counts: its author may push, or is on the branch's list of approvers.
    #[serde(default)]
    pub official: bool,
    /// Whether the diff has changed since.
    #[serde(default)]
    pub stale: bool,
}

#[derive(Deserialize)]
pub(super) struct Account {
    pub login: String,
}

#[derive(Deserialize)]
struct Team {
    name: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Approves,
    Objects,
    Asked,
    None,
}

/// Oldest first.
pub(super) fn read(client: &Client, number: ReviewNumber) -> Result<Vec<Vote>> {
    client.list(&format!("pulls/{number}/reviews"))
}

/// Who approves, who asks for changes, and who was asked. A comment changes nothing.
pub(super) fn tally(votes: &[Vote], counts: impl Fn(&Vote) -> bool) -> Facts {
    let mut latest = BTreeMap::new();
    for vote in votes {
        let who = vote.user.as_ref().map(|it| &*it.login);
        let who = who.or(vote.team.as_ref().map(|it| &*it.name)).unwrap_or("ghost");
        let stance = match vote.state.as_str() {
            "APPROVED" | "REQUEST_CHANGES" if vote.dismissed || !counts(vote) => Stance::None,
            "APPROVED" => Stance::Approves,
            "REQUEST_CHANGES" => Stance::Objects,
            // A new request removes an approval, but not a request for changes.
            "REQUEST_REVIEW" if latest.get(who) != Some(&Stance::Objects) => Stance::Asked,
            _ => continue,
        };
        latest.insert(who, stance);
    }
    let with =
        |stance| latest.iter().filter(|it| *it.1 == stance).map(|it| (*it.0).into()).collect();
    Facts {
        approved_by: with(Stance::Approves),
        objections_by: with(Stance::Objects),
        asked: with(Stance::Asked),
        ..Facts::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tallied(votes: &[(&str, &str)]) -> String {
        let vote = |(who, state): &(&str, &str)| json!({"user": {"login": who}, "state": state, "official": *who != "stranger"});
        let votes: Vec<Vote> = serde_json::from_value(votes.iter().map(vote).collect()).unwrap();
        let it = tally(&votes, |vote| vote.official);
        [it.approved_by, it.objections_by, it.asked].map(|names| names.join(",")).join("|")
    }

    #[test]
    fn each_reviewers_latest_vote_counts() {
        assert_eq!(
            tallied(&[("a", "REQUEST_CHANGES"), ("a", "APPROVED"), ("a", "COMMENT")]),
            "a||"
        );
        assert_eq!(tallied(&[("a", "REQUEST_CHANGES"), ("b", "APPROVED")]), "b|a|");
        assert_eq!(tallied(&[("stranger", "APPROVED"), ("b", "REQUEST_REVIEW")]), "||b");
        assert_eq!(tallied(&[("a", "APPROVED"), ("a", "REQUEST_REVIEW")]), "||a");
        assert_eq!(tallied(&[("a", "REQUEST_CHANGES"), ("a", "REQUEST_REVIEW")]), "|a|");
    }
}
