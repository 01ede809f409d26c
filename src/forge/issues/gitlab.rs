//! GitLab's issues. Its own epics need a group and a paid tier, so an epic is an ordinary issue.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::tracker::Tracker;
use super::users::UserCache;
use super::{Change, Issue, IssueNumber, Permission, User};
use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::{Forge, once};

/// The lowest access level that counts as a member (not a guest), and the lowest that may push.
const PLANNER: u64 = 15;
const DEVELOPER: u64 = 30;

#[derive(Deserialize)]
struct Member {
    access_level: u64,
}

/// The other issue of a link.
#[derive(Deserialize)]
struct Link {
    iid: IssueNumber,
    project_id: u64,
    issue_link_id: u64,
    link_type: String,
}

pub(super) struct Gitlab<'a>(pub Box<dyn Forge + 'a>, pub UserCache);

impl Gitlab<'_> {
    /// The links to the issues in this project that block `issue`.
    fn blocking_links(&self, issue: &Issue) -> Result<Vec<Link>> {
        let (client, url) = (self.client(), self.client().url(&issue.path("")));
        let project: u64 = client.parse(&client.get(&url)?, "/project_id")?;
        let mut links: Vec<Link> = client.get_list(&(url + "/links"))?;
        links.retain(|link| link.link_type == "is_blocked_by" && link.project_id == project);
        Ok(links)
    }
}

impl Tracker for Gitlab<'_> {
    fn client(&self) -> &Client<'_> {
        self.0.client()
    }

    fn change(&self, issue: &Issue, change: Change) -> Result<()> {
        let body = match change {
            Change::Text { title, body } => json!({ "title": title, "description": body }),
            Change::Close { .. } => json!({ "state_event": "close" }),
            Change::Reopen => json!({ "state_event": "reopen" }),
        };
        self.client().write(Method::PUT, &issue.path(""), &body)
    }

    fn label(&self, issue: &Issue, name: &str) -> Result<()> {
        self.client().write(Method::PUT, &issue.path(""), &json!({ "add_labels": name }))
    }

    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()> {
        self.client().write(Method::PUT, &issue.path(""), &json!({ "remove_labels": name }))
    }

    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>> {
        Ok(self.blocking_links(issue)?.iter().map(|link| link.iid).collect())
    }

    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool> {
        let body = json!({
            "target_project_id": self.client().site.repository,
            "target_issue_iid": by.number,
            "link_type": "is_blocked_by",
        });
        let url = self.client().url(&issue.path("/links"));
        let is_done = || Ok(self.blockers(issue)?.contains(&by.number));
        match once::send(self.client(), (Method::POST, &url, &body), is_done)? {
            // The free tier has no licence for this link type, or does not know it.
            Some(reply) if reply.mentions(&["license", "link_type"]) => Ok(false),
            // 409 means that the two issues already have a link, which is kept.
            Some(reply) if reply.status != 409 => Err(self.client().site.error_for(&reply)),
            _ => Ok(true),
        }
    }

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()> {
        let link = self.blocking_links(issue)?.into_iter().find(|link| link.iid == by.number);
        let path = link.map(|link| issue.path(&format!("/links/{}", link.issue_link_id)));
        path.map_or(Ok(()), |path| self.client().delete(&path))
    }

    fn has_permission(&self, user: &User, at_least: Permission) -> Result<bool> {
        let url = self.client().url(&format!("members/all/{}", user.id));
        let role = self.1.role(user, || match self.client().find(&url)? {
            Some(Member { access_level: DEVELOPER.. }) => Ok(Permission::Writer),
            Some(Member { access_level: PLANNER.. }) => Ok(Permission::Member),
            _ => Ok(Permission::Outsider),
        });
        Ok(role? >= at_least)
    }

    fn is_ours(&self, user: &User) -> Result<bool> {
        let fetch = || Ok(Some(self.client().get::<User>(&self.client().site.api("user"))?.login));
        self.1.owns_token(user, fetch)
    }
}
