//! GitHub's issues, with sub-issues, dependencies and project boards.

use serde_json::{Value, json};
use ureq::http::Method;

use super::rest::{Rest, shared_methods, under};
use super::{Change, Issue, IssueNumber, Labelling, Standing, Tracker, User, wire};
use crate::error::Result;
use crate::forge::github::graphql;
use crate::forge::http::encode;
use crate::forge::once;
use crate::forge::pulls::Pulls;
use crate::forge::reply::{items, text};

const BLOCKERS: &str = "/dependencies/blocked_by";
const CHILDREN: &str = "/sub_issues";
const MOST_CHILDREN: usize = 100;
/// Who a workflow's own token posts as. It has no association with the repository.
const WORKFLOWS: &str = "github-actions[bot]";

const STATUSES: &str = "query($owner: String!, $name: String!, $number: Int!) { \
    repository(owner: $owner, name: $name) { issue(number: $number) { \
    projectItems(first: 100, includeArchived: false) { nodes { project { url } \
    fieldValueByName(name: \"Status\") { ... on ProjectV2ItemFieldSingleSelectValue { name } } \
    } } } } }";

pub(in crate::forge) struct Github<'a> {
    rest: Rest<'a>,
}

impl<'a> Github<'a> {
    pub fn new(api: Pulls<'a>) -> Self {
        Self { rest: Rest::new(api) }
    }

    /// A list that an old server lacks.
    fn optional_list(&self, issue: &Issue, rest: &str) -> Result<Option<Vec<Value>>> {
        match self.rest.client().find(&self.rest.url(issue, rest))? {
            Some(Value::Array(first)) if first.is_empty() => Ok(Some(first)),
            Some(_) => self.rest.api.list(&under(issue, rest), None).map(Some),
            None => Ok(None),
        }
    }

    fn standing(&self, user: &User) -> Result<Standing> {
        let url = self.rest.api.url(&format!("collaborators/{}/permission", encode(&user.login)));
        let found = self.rest.client().find(&url)?.unwrap_or_default();
        Ok(match (text(&found["permission"]), text(&found["role_name"])) {
            ("admin" | "write", _) => Standing::Writer,
            (_, "triage") => Standing::Member,
            // Everybody may read a public repository.
            _ => Standing::Stranger,
        })
    }
}

impl Tracker for Github<'_> {
    shared_methods!();

    fn change(&self, issue: &Issue, change: Change) -> Result<()> {
        self.rest.client().accept(self.rest.change(issue, change)?).map(drop)
    }

    fn label(&self, issue: &Issue, name: &str) -> Result<()> {
        self.rest.label(issue, name.into())
    }

    fn unlabel(&self, issue: &Issue, name: &str) -> Result<()> {
        self.rest.client().delete(&self.rest.url(issue, &format!("/labels/{}", encode(name))))
    }

    fn labellings(&self, issue: &Issue) -> Result<Vec<Labelling>> {
        let events = self.rest.api.list(&under(issue, "/events"), None)?;
        wire::labellings(self.rest.client(), &events, "actor", |event| event["event"] == "labeled")
    }

    fn blockers(&self, issue: &Issue) -> Result<Vec<IssueNumber>> {
        self.rest.neighbours(issue, &self.optional_list(issue, BLOCKERS)?.unwrap_or_default())
    }

    fn block(&self, issue: &Issue, by: &Issue) -> Result<bool> {
        let (url, body) = (self.rest.url(issue, BLOCKERS), json!({ "issue_id": by.id }));
        self.rest.linked(once::send(self.rest.client(), (Method::POST, &url, &body), || {
            wire::done(self.blockers(issue).map(|blockers| blockers.contains(&by.number)))
        })?)
    }

    fn unblock(&self, issue: &Issue, by: &Issue) -> Result<()> {
        self.rest.client().delete(&self.rest.url(issue, &format!("{BLOCKERS}/{}", by.id)))
    }

    fn nest(&self, epic: &Issue, children: &[&Issue]) -> Result<bool> {
        let (client, url) = (self.rest.client(), self.rest.url(epic, CHILDREN));
        let listed = || self.optional_list(epic, CHILDREN);
        let has = |listed: &[Value], child: &Issue| listed.iter().any(|it| it["id"] == child.id);
        let Some(nested) = listed()? else { return Ok(false) };
        let missing: Vec<_> = children.iter().filter(|child| !has(&nested, child)).collect();
        let mut is_whole = nested.len() + missing.len() <= MOST_CHILDREN;
        for child in missing.into_iter().filter(move |_| is_whole) {
            let body = json!({ "sub_issue_id": child.id });
            let outcome = once::send(client, (Method::POST, &url, &body), || {
                wire::done(Ok(has(&listed()?.unwrap_or_default(), child)))
            })?;
            is_whole &= match outcome {
                // Somebody has given it another parent.
                Err(reply) if reply.status == 422 => false,
                outcome => self.rest.linked(outcome)?,
            };
        }
        Ok(is_whole)
    }

    /// A member who keeps that private has no association in a workflow's eyes, but has a role.
    fn stands(&self, user: &User, at_least: Standing) -> Result<bool> {
        Ok(user.is_associated && at_least <= Standing::Member
            || self.rest.roster.standing(user, || self.standing(user))? >= at_least)
    }

    /// By GraphQL, since REST will not tell an app who it is.
    fn is_ours(&self, user: &User) -> Result<bool> {
        Ok(user.login == WORKFLOWS
            || self.rest.roster.is_own(user, || {
                let query = "query { viewer { login } }";
                let mut data = graphql(self.rest.client(), query, json!({}), "check the token")?;
                Ok(data["viewer"]["login"].take())
            })?)
    }

    fn status_on(&self, board: &str, issue: &Issue) -> Result<Option<String>> {
        let client = self.rest.client();
        let (owner, name) = client.site.repository.split_once('/').unwrap_or_default();
        let variables = json!({ "owner": owner, "name": name, "number": issue.number });
        let data =
            graphql(client, STATUSES, variables, "check `stack.board`").map_err(|error| {
                let hint = format!("{}; a board needs a token that can read projects", error.hint);
                error.with_hint(hint)
            })?;
        // The address bar shows one of the board's views.
        let board = board.split("/views/").next().unwrap_or(board).trim_end_matches('/');
        let cards = items(&data["repository"]["issue"]["projectItems"]["nodes"]);
        let card =
            cards.iter().find(|card| text(&card["project"]["url"]).eq_ignore_ascii_case(board));
        Ok(card.and_then(|card| card["fieldValueByName"]["name"].as_str()).map(str::to_owned))
    }
}
