//! GitLab's issues. Its epics belong to groups and to the paid tiers, so an issue stands in.

use serde_json::{Value, json};
use ureq::http::Method;

use super::wire::{self, Roster};
use super::{Change, Comment, Filter, Issue, IssueNumber, Labelling, Standing, Tracker, User};
use crate::error::Result;
use crate::forge::http::{Client, encode};
use crate::forge::once;
use crate::forge::reply::items;

/// The lowest access levels of a member, which a guest is not, and of one who may push.
const PLANNER: u64 = 15;
const DEVELOPER: u64 = 30;

pub(in crate::forge) struct Gitlab<'a> {
    client: Client<'a>,
    roster: Roster,
}

impl<'a> Gitlab<'a> {
    pub fn new(client: Client<'a>) -> Self {
        Self { client, roster: Roster::default() }
    }

    fn project(&self, path: &str) -> String {
        self.client.site.api(&format!("projects/{}/{path}", encode(&self.client.site.repository)))
    }

    fn url(&self, issue: &Issue, rest: &str) -> String {
        self.project(&format!("issues/{}{rest}", issue.number.0))
    }

    fn list(&self, issue: &Issue, rest: &str) -> Result<Vec<Value>> {
        self.client.list(&self.url(issue, &format!("{rest}?per_page=100")), None)
    }

    fn put(&self, issue: &Issue, rest: &str, body: Value) -> Result<()> {
        self.client.write(Method::PUT, &self.url(issue, rest), &body).map(drop)
    }

    /// Each blocker in this project, with the id of its link.
    fn links(&self, issue: &Issue) -> Result<Vec<(IssueNumber, u64)>> {
        let project = self.client.get(&self.url(issue, ""))?["project_id"].clone();
        let links = self.client.get(&self.url(issue, "/links"))?;
        let ours = items(&links)
            .iter()
            .filter(|link| link["link_type"] == "is_blocked_by" && link["project_id"] == project);
        let ids = |link: &Value| {
            Some((IssueNumber(link["iid"].as_u64()?), link["issue_link_id"].as_u64()?))
        };
        Ok(ours.filter_map(ids).collect())
    }
}

impl Tracker for Gitlab<'_> {
    fn repository(&self) -> String {
        self.client.site.web()
    }

    /// A note holds a little less than a description.
    fn body_limit(&self) -> usize {
        self.client.site.kind.body_limit().min(1_000_000)
    }

    fn issues(&self, filter: Filter) -> Result<Vec<Issue>> {
        let query = match filter {
            Filter::OpenWith(label) => format!("state=opened&labels={}", encode(label)),
            Filter::ChangedSince(time) => format!("updated_after={time}"),
        };
        let listed =
            self.client.list(&self.project(&format!("issues?{query}&per_page=100")), None)?;
        wire::issues(&self.client, &listed, filter)
    }

    fn issue(&self, number: IssueNumber) -> Result<Option<Issue>> {
        wire::find(&self.client, &self.project(&format!("issues/{}", number.0)), number)
    }

    fn open(&self, title: &str, body: &str) -> Result<Issue> {
        wire::open(&self.client, &self.project("issues"), title, body)
    }

    fn change(&self, issue: &Issue, change: Change) -> Result<()> {
        let body = match change {
            Change::Text { title, body } => json!({ "title": title, "description": body }),
            Change::Close { .. } => json!({ "state_event": "close" }),
            Change::Reopen => json!({ "state_event": "reopen" }),
        };
        self.put(issue, "", body)
    }

    fn label(&self, issue: &Issue, name: &str) -> Result<()> {
        self.put(issue, "", json!({ "add_labels": name }))
    }

    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()> {
        self.put(issue, "", json!({ "remove_labels": name }))
    }

    fn labellings(&self, issue: &Issue) -> Result<Vec<Labelling>> {
        let events = self.list(issue, "/resource_label_events")?;
        wire::labellings(&self.client, &events, "user", |event| event["action"] == "add")
    }

    fn comments(&self, issue: &Issue) -> Result<Vec<Comment>> {
        wire::comments(&self.client, &self.list(issue, "/notes")?)
    }

    fn comment(&self, issue: &Issue, body: &str) -> Result<()> {
        wire::comment(&self.client, &self.url(issue, "/notes"), body, || self.comments(issue))
    }

    fn edit_comment(&self, issue: &Issue, comment: &Comment, body: &str) -> Result<()> {
        self.put(issue, &format!("/notes/{}", comment.id), json!({ "body": body }))
    }

    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>> {
        Ok(self.links(issue)?.into_iter().map(|(number, _)| number).collect())
    }

    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool> {
        let body = json!({
            "target_project_id": self.client.site.repository,
            "target_issue_iid": by.number,
            "link_type": "is_blocked_by",
        });
        let request = (Method::POST, &*self.url(issue, "/links"), &body);
        let is_there = || self.blockers(issue).map(|blockers| blockers.contains(&by.number));
        match once::send(&self.client, request, || wire::done(is_there()))? {
            // The free tier has the kind of link but no licence for it, or lacks it altogether.
            Err(reply) if reply.says(&["license", "link_type"]) => Ok(false),
            // Two issues can have one link, and a person's stands.
            Err(reply) if reply.status != 409 => Err(self.client.refusal(&reply)),
            _ => Ok(true),
        }
    }

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()> {
        let link = self.links(issue)?.into_iter().find(|(number, _)| *number == by.number);
        link.map_or(Ok(()), |(_, id)| self.client.delete(&self.url(issue, &format!("/links/{id}"))))
    }

    fn stands(&self, user: &User, at_least: Standing) -> Result<bool> {
        let standing = self.roster.standing(user, || {
            let member = self.client.find(&self.project(&format!("members/all/{}", user.id)))?;
            Ok(match member.and_then(|member| member["access_level"].as_u64()) {
                Some(DEVELOPER..) => Standing::Writer,
                Some(PLANNER..) => Standing::Member,
                _ => Standing::Stranger,
            })
        });
        Ok(standing? >= at_least)
    }

    fn is_ours(&self, user: &User) -> Result<bool> {
        let ask = || Ok(self.client.get(&self.client.site.api("user"))?["username"].clone());
        self.roster.is_own(user, ask)
    }
}
