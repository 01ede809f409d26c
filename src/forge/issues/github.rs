//! GitHub's issues, with sub-issues, dependencies and project boards.

use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::shared::{self, LinkedIssue};
use super::tracker::Tracker;
use super::users::UserCache;
use super::{Change, Issue, IssueNumber, Permission, User};
use crate::error::Result;
use crate::forge::http::Client;
use crate::forge::site::encode;
use crate::forge::{Forge, graphql, once};
use crate::hint::hint;

const BLOCKERS: &str = "/dependencies/blocked_by";
const SUB_ISSUES: &str = "/sub_issues";
const MAX_BLOCKERS: usize = 50;
const MAX_SUB_ISSUES: usize = 100;
/// The account of a workflow's own token. It has no role in the repository.
const ACTIONS_BOT: &str = "github-actions[bot]";

const BOARD_QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { \
    repository(owner: $owner, name: $name) { issue(number: $number) { \
    projectItems(first: 100, includeArchived: false) { nodes { project { url } \
    fieldValueByName(name: \"Status\") { ... on ProjectV2ItemFieldSingleSelectValue { name } } \
    } } } } }";

#[derive(Deserialize)]
struct BoardItem {
    project: Board,
    #[serde(rename = "fieldValueByName")]
    status: Option<BoardStatus>,
}

#[derive(Deserialize)]
struct Board {
    url: String,
}

#[derive(Deserialize)]
struct BoardStatus {
    /// Missing if the field is not a single select.
    name: Option<String>,
}

#[derive(Deserialize)]
struct Access {
    permission: String,
    role_name: Option<String>,
}

pub(super) struct Github<'a>(pub Box<dyn Forge + 'a>, pub UserCache);

impl Github<'_> {
    /// `None` on an old server that does not have this list.
    fn linked(&self, issue: &Issue, list: &str) -> Result<Option<Vec<LinkedIssue>>> {
        let (client, path) = (self.client(), issue.path(list));
        match client.find::<Vec<_>>(&client.url(&path))? {
            Some(first_page) if !first_page.is_empty() => client.list(&path).map(Some),
            none_or_empty => Ok(none_or_empty),
        }
    }

    fn role(&self, user: &User) -> Result<Permission> {
        let url = self.client().url(&format!("collaborators/{}/permission", encode(&user.login)));
        Ok(match self.client().find::<Access>(&url)? {
            Some(access) if matches!(&*access.permission, "admin" | "write") => Permission::Writer,
            Some(access) if access.role_name.as_deref() == Some("triage") => Permission::Member,
            // Read access means nothing: everybody has it on a public repository.
            _ => Permission::Outsider,
        })
    }
}

impl Tracker for Github<'_> {
    fn client(&self) -> &Client<'_> {
        self.0.client()
    }

    fn change(&self, issue: &Issue, change: Change) -> Result<()> {
        self.client().accept(shared::change(self.client(), issue, change)?).map(drop)
    }

    fn label(&self, issue: &Issue, name: &str) -> Result<()> {
        self.client().write(Method::POST, &issue.path("/labels"), &json!({ "labels": [name] }))
    }

    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()> {
        self.client().delete(&issue.path(&format!("/labels/{}", encode(name))))
    }

    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>> {
        Ok(shared::in_same_repository(issue, &self.linked(issue, BLOCKERS)?.unwrap_or_default()))
    }

    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool> {
        let client = self.client();
        let (url, body) = (client.url(&issue.path(BLOCKERS)), json!({ "issue_id": by.id }));
        let is_done = || Ok(self.blockers(issue)?.contains(&by.number));
        match once::send(client, (Method::POST, &url, &body), is_done)? {
            Some(reply) if reply.status == 422 && self.blockers(issue)?.len() >= MAX_BLOCKERS => {
                Ok(false)
            }
            refusal => shared::is_linked(client, refusal),
        }
    }

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()> {
        self.client().delete(&issue.path(&format!("{BLOCKERS}/{}", by.id)))
    }

    fn add_sub_issues(&self, epic: &Issue, children: &[&Issue]) -> Result<bool> {
        let (client, url) = (self.client(), self.client().url(&epic.path(SUB_ISSUES)));
        let has = |list: &[LinkedIssue], child: &Issue| list.iter().any(|it| it.id == child.id);
        let Some(existing) = self.linked(epic, SUB_ISSUES)? else { return Ok(false) };
        let missing: Vec<_> = children.iter().filter(|child| !has(&existing, child)).collect();
        if existing.len() + missing.len() > MAX_SUB_ISSUES {
            return Ok(false);
        }
        let mut added_all = true;
        for child in missing {
            let body = json!({ "sub_issue_id": child.id });
            let is_done = || Ok(has(&self.linked(epic, SUB_ISSUES)?.unwrap_or_default(), child));
            added_all &= match once::send(client, (Method::POST, &url, &body), is_done)? {
                // The issue already has another parent.
                Some(reply) if reply.status == 422 => false,
                refusal => shared::is_linked(client, refusal)?,
            };
        }
        Ok(added_all)
    }

    /// A private membership is hidden from a workflow's token, but the role is not.
    fn has_permission(&self, user: &User, at_least: Permission) -> Result<bool> {
        Ok(user.is_known_member && at_least <= Permission::Member
            || self.1.role(user, || self.role(user))? >= at_least)
    }

    /// Uses GraphQL, since the REST API does not tell an app its own login.
    fn is_ours(&self, user: &User) -> Result<bool> {
        let query = ("query { viewer { login } }", json!({}));
        let fetch =
            || graphql::request(self.client(), query, "/data/viewer/login", "check the token");
        Ok(user.login == ACTIONS_BOT || self.1.owns_token(user, fetch)?)
    }

    fn board_status(&self, board: &str, issue: &Issue) -> Result<Option<String>> {
        let (owner, name) = self.client().site.repository.split_once('/').unwrap_or_default();
        let query = (BOARD_QUERY, json!({ "owner": owner, "name": name, "number": issue.number }));
        let at = "/data/repository/issue/projectItems/nodes";
        let items: Vec<Option<BoardItem>> =
            graphql::request(self.client(), query, at, "check `stack.board`").map_err(|error| {
                error.map_hint(|it| hint!("{}; a board needs a token that can read projects", it))
            })?;
        // An address copied from the browser names one of the board's views.
        let board = board.split("/views/").next().unwrap_or(board).trim_end_matches('/');
        let is_on_board = |item: &BoardItem| item.project.url.eq_ignore_ascii_case(board);
        Ok(items.into_iter().flatten().find(is_on_board).and_then(|item| item.status?.name))
    }
}
