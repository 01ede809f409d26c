//! Issues on Gitea and Forgejo. They have dependencies but no sub-issues, and take labels by id.

use serde_json::json;
use ureq::http::Method;

use super::shared::{self, LinkedIssue};
use super::tracker::Tracker;
use super::users::UserCache;
use super::{Change, Issue, IssueNumber, Permission, User, same_label};
use crate::error::Result;
use crate::forge::gitea::Label;
use crate::forge::http::Client;
use crate::forge::site::{encode, owner};
use crate::forge::{Forge, once};

const BLOCKERS: &str = "/dependencies";
const LABEL_COLOUR: &str = "#ededed";

pub(super) struct Gitea<'a>(pub Box<dyn Forge + 'a>, pub UserCache);

impl Gitea<'_> {
    /// Adds or removes a dependency. Doing either twice is a server error.
    fn set_blocker(&self, method: Method, issue: &Issue, by: IssueNumber) -> Result<bool> {
        let (owner, repo) = self.client().site.repository.split_once('/').unwrap_or_default();
        let body = json!({ "owner": owner, "repo": repo, "index": by });
        let (url, is_add) = (self.client().url(&issue.path(BLOCKERS)), method == Method::POST);
        let is_done = || Ok(self.blockers(issue)?.contains(&by) == is_add);
        shared::is_linked(self.client(), once::send(self.client(), (method, &url, &body), is_done)?)
    }

    /// Only an administrator may read another user's permission, so this infers it.
    fn role(&self, user: &User) -> Result<Permission> {
        let (client, login) = (self.client(), encode(&user.login));
        if client.get_list(&client.url("assignees"))?.iter().any(|it: &User| it.id == user.id) {
            return Ok(Permission::Writer);
        }
        let members = format!("orgs/{}/members/{login}", encode(owner(&client.site.repository)));
        for url in [client.url(&format!("collaborators/{login}")), client.site.api(&members)] {
            if client.send(Method::GET, &url, None)?.status == 204 {
                return Ok(Permission::Member);
            }
        }
        Ok(Permission::Outsider)
    }
}

impl Tracker for Gitea<'_> {
    fn client(&self) -> &Client<'_> {
        self.0.client()
    }

    fn change(&self, issue: &Issue, change: Change) -> Result<()> {
        let mut reply = shared::change(self.client(), issue, change)?;
        // Gitea does not close an issue that an open issue blocks.
        if reply.status == 412 {
            for blocker in self.blockers(issue)? {
                if let Some(blocker) = self.issue(blocker)?.filter(|blocker| blocker.is_open) {
                    self.unblock(issue, &blocker)?;
                }
            }
            reply = shared::change(self.client(), issue, change)?;
        }
        self.client().accept(reply).map(drop)
    }

    fn label(&self, issue: &Issue, name: &str) -> Result<()> {
        let client = self.client();
        let is_named = |label: &Label| same_label(&label.name, name);
        let find = || Ok(client.list("labels")?.into_iter().find(is_named));
        let new = json!({ "name": name, "color": LABEL_COLOUR });
        let label = match find()? {
            Some(label) => label,
            None => once::post(client, &client.url("labels"), &new, find)?,
        };
        client.write(Method::POST, &issue.path("/labels"), &json!({ "labels": [label.id] }))
    }

    /// Reads the id from the issue's labels, since the label may belong to the organisation.
    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()> {
        let path = issue.path("/labels");
        let labels: Vec<Label> = self.client().get_list(&self.client().url(&path))?;
        let mut named = labels.iter().filter(|label| same_label(&label.name, name));
        named.try_for_each(|label| self.client().delete(&format!("{path}/{}", label.id)))
    }

    /// This list has no next link and no count, so it is read until a page has nothing new.
    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>> {
        let mut all: Vec<LinkedIssue> = Vec::new();
        for page in 1.. {
            let url = self.client().url(&issue.path(&format!("{BLOCKERS}?limit=50&page={page}")));
            let found: Vec<LinkedIssue> = self.client().find(&url)?.unwrap_or_default();
            match found.first() {
                Some(first) if all.iter().all(|seen| seen.id != first.id) => all.extend(found),
                _ => break,
            }
        }
        Ok(shared::in_same_repository(issue, &all))
    }

    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool> {
        self.set_blocker(Method::POST, issue, by.number)
    }

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()> {
        self.set_blocker(Method::DELETE, issue, by.number).map(drop)
    }

    fn has_permission(&self, user: &User, at_least: Permission) -> Result<bool> {
        Ok(self.1.role(user, || self.role(user))? >= at_least)
    }

    /// False if the token may not read its own profile. Then only the user's role counts.
    fn is_ours(&self, user: &User) -> Result<bool> {
        self.1.owns_token(user, || {
            let reply = self.client().send(Method::GET, &self.client().site.api("user"), None)?;
            reply.is_success().then(|| Ok(self.client().read::<User>(reply)?.login)).transpose()
        })
    }
}
