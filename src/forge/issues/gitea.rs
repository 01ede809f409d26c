//! Gitea's and Forgejo's issues: dependencies, no sub-issues, and labels by id.

use serde_json::{Value, json};
use ureq::http::Method;

use super::rest::{Rest, shared_methods};
use super::{Change, Issue, IssueNumber, Labelling, Standing, Tracker, User, same_label, wire};
use crate::error::Result;
use crate::forge::http::encode;
use crate::forge::once;
use crate::forge::pulls::{Pulls, owner};
use crate::forge::reply::{Reply, items, text};

const BLOCKERS: &str = "/dependencies";
const LABEL_COLOUR: &str = "#ededed";

pub(in crate::forge) struct Gitea<'a> {
    rest: Rest<'a>,
}

fn id_of(labels: &[Value], name: &str) -> Option<Value> {
    labels.iter().find(|label| same_label(text(&label["name"]), name)).map(|it| it["id"].clone())
}

impl<'a> Gitea<'a> {
    pub fn new(api: Pulls<'a>) -> Self {
        Self { rest: Rest::new(api) }
    }

    /// Adds or removes a dependency. Doing either twice is a server error.
    fn link(&self, verb: Method, issue: &Issue, by: IssueNumber) -> Result<Result<Value, Reply>> {
        let client = self.rest.client();
        let (owner, repo) = client.site.repository.split_once('/').unwrap_or_default();
        let body = json!({ "owner": owner, "repo": repo, "index": by });
        let adds = verb == Method::POST;
        once::send(client, (verb, &self.rest.url(issue, BLOCKERS), &body), || {
            wire::done(self.blockers(issue).map(|blockers| blockers.contains(&by) == adds))
        })
    }

    /// Only an administrator may ask for another user's permission, so this goes round.
    fn standing(&self, user: &User) -> Result<Standing> {
        let (client, api, login) = (self.rest.client(), &self.rest.api, encode(&user.login));
        if items(&client.get(&api.url("assignees"))?).iter().any(|writer| writer["id"] == user.id) {
            return Ok(Standing::Writer);
        }
        let members = format!("orgs/{}/members/{login}", encode(owner(&client.site.repository)));
        for url in [api.url(&format!("collaborators/{login}")), client.site.api(&members)] {
            if client.send(Method::GET, &url, None)?.status == 204 {
                return Ok(Standing::Member);
            }
        }
        Ok(Standing::Stranger)
    }
}

impl Tracker for Gitea<'_> {
    shared_methods!();

    fn change(&self, issue: &Issue, change: Change) -> Result<()> {
        let mut reply = self.rest.change(issue, change)?;
        // It will not close an issue that an open one blocks.
        if reply.status == 412 {
            for blocker in self.blockers(issue)? {
                if let Some(blocker) = self.issue(blocker)?.filter(|blocker| blocker.is_open) {
                    self.unblock(issue, &blocker)?;
                }
            }
            reply = self.rest.change(issue, change)?;
        }
        self.rest.client().accept(reply).map(drop)
    }

    fn label(&self, issue: &Issue, name: &str) -> Result<()> {
        let (client, api) = (self.rest.client(), &self.rest.api);
        let known = || Ok(id_of(&api.list("labels", None)?, name).map(|id| json!({ "id": id })));
        let new = json!({ "name": name, "color": LABEL_COLOUR });
        let mut label = match known()? {
            Some(label) => label,
            None => once::post(client, &api.url("labels"), &new, known)?,
        };
        self.rest.label(issue, label["id"].take())
    }

    /// By the issue's own list, since the label may be the organisation's.
    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()> {
        let (client, url) = (self.rest.client(), self.rest.url(issue, "/labels"));
        let labels = client.get(&url)?;
        let mut named = items(&labels).iter().filter(|it| same_label(text(&it["name"]), name));
        named.try_for_each(|label| client.delete(&format!("{url}/{}", label["id"])))
    }

    /// Unpaged, since its pages have no link to the next, nor a true count.
    fn labellings(&self, issue: &Issue) -> Result<Vec<Labelling>> {
        let events = self.rest.client().get(&self.rest.url(issue, "/timeline"))?;
        wire::labellings(self.rest.client(), items(&events), "user", |event| {
            event["type"] == "label" && event["body"] == "1"
        })
    }

    /// This list has neither links nor a count, so it is read until a page brings nothing new.
    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>> {
        let mut listed: Vec<Value> = Vec::new();
        for page in 1.. {
            let url = self.rest.url(issue, &format!("{BLOCKERS}?limit=50&page={page}"));
            let found = self.rest.client().find(&url)?.unwrap_or_default();
            match items(&found) {
                [first, ..] if listed.iter().all(|seen| seen["id"] != first["id"]) => {
                    listed.extend_from_slice(items(&found));
                }
                _ => break,
            }
        }
        self.rest.neighbours(issue, &listed)
    }

    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool> {
        self.rest.linked(self.link(Method::POST, issue, by.number)?)
    }

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()> {
        self.rest.linked(self.link(Method::DELETE, issue, by.number)?).map(drop)
    }

    fn stands(&self, user: &User, at_least: Standing) -> Result<bool> {
        Ok(self.rest.roster.standing(user, || self.standing(user))? >= at_least)
    }

    /// A token that may not read its own profile is left to its standing.
    fn is_ours(&self, user: &User) -> Result<bool> {
        let client = self.rest.client();
        self.rest.roster.is_own(user, || {
            Ok(client.send(Method::GET, &client.site.api("user"), None)?.json["login"].clone())
        })
    }
}
