//! What people see of the issues, and do to them, on any forge.

use serde_json::{Value, json};

use super::gitea::{Gitea, text};
use super::issues::SeenIssue;
use super::{AUTHOR, Backend, Host, OWNER};

impl Gitea {
    fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).as_array().unwrap().clone()
    }

    fn issues(&self) -> Vec<SeenIssue> {
        let seen = |issue: &Value| {
            let number = issue["number"].as_u64().unwrap();
            let under = |rest: &str| self.list(&format!("/issues/{number}/{rest}")).into_iter();
            SeenIssue {
                number,
                title: text(&issue["title"]),
                body: text(&issue["body"]),
                is_open: issue["state"] == "open",
                labels: issue["labels"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| text(&it["name"]))
                    .collect(),
                blockers: under("dependencies").filter_map(|it| it["number"].as_u64()).collect(),
                children: Vec::new(),
                comments: under("comments").map(|it| text(&it["body"])).collect(),
            }
        };
        self.list("/issues?state=all&type=issues&limit=50").iter().map(seen).collect()
    }

    fn set_label(&self, who: &str, n: u64, name: &str, is_on: bool) {
        let known = self.list("/labels").into_iter().find(|label| label["name"] == name);
        let new =
            || self.ask_as(AUTHOR, "POST", "/labels", json!({"name": name, "color": "#ededed"}));
        let (id, path) = (known.unwrap_or_else(new)["id"].take(), format!("/issues/{n}/labels"));
        match is_on {
            true => self.ask_as(who, "POST", &path, json!({"labels": [id]})),
            false => self.ask_as(who, "DELETE", &format!("{path}/{id}"), Value::Null),
        };
    }
}

impl Host {
    fn on_issues<T>(
        &self,
        fake: impl FnOnce(&mut super::issues::Issues) -> T,
        real: impl FnOnce(&Gitea) -> T,
    ) -> T {
        match &self.0 {
            Backend::Fake(server) => fake(&mut server.lock().model.issues),
            Backend::Real(gitea) => real(gitea),
        }
    }

    /// In the order of their numbers.
    pub fn issues(&self) -> Vec<SeenIssue> {
        let mut issues = self.on_issues(|issues| issues.seen(), Gitea::issues);
        issues.sort_by_key(|issue| issue.number);
        issues.iter_mut().for_each(|issue| issue.blockers.sort_unstable());
        issues
    }

    /// The one issue with that title.
    #[track_caller]
    pub fn issue(&self, title: &str) -> SeenIssue {
        let mut found = self.issues();
        found.retain(|issue| issue.title == title);
        assert_eq!(found.len(), 1, "issues called {title}");
        found.remove(0)
    }

    pub fn open_issue(&self, who: &str, title: &str, body: &str) -> u64 {
        self.on_issues(
            |issues| issues.open(who, title, body),
            |gitea| {
                let issue =
                    gitea.ask_as(who, "POST", "/issues", json!({"title": title, "body": body}));
                issue["number"].as_u64().unwrap()
            },
        )
    }

    pub fn edit_issue(&self, n: u64, body: &str) {
        self.on_issues(
            |issues| issues.at(n).seen.body = body.into(),
            |gitea| {
                _ = gitea.ask_as(AUTHOR, "PATCH", &format!("/issues/{n}"), json!({"body": body}))
            },
        );
    }

    pub fn set_issue_open(&self, n: u64, is_open: bool) {
        let state = json!({"state": if is_open { "open" } else { "closed" }});
        self.on_issues(
            |issues| issues.at(n).seen.is_open = is_open,
            |gitea| _ = gitea.ask_as(AUTHOR, "PATCH", &format!("/issues/{n}"), state),
        );
    }

    pub fn comment(&self, who: &str, n: u64, body: &str) {
        self.on_issues(
            |issues| _ = issues.comment(who, n, body),
            |gitea| {
                _ = gitea.ask_as(
                    who,
                    "POST",
                    &format!("/issues/{n}/comments"),
                    json!({"body": body}),
                )
            },
        );
    }

    pub fn edit_last_comment(&self, n: u64, body: &str) {
        self.on_issues(
            |issues| issues.at(n).comments.last_mut().unwrap().text = body.into(),
            |gitea| {
                let last = gitea.list(&format!("/issues/{n}/comments")).pop().unwrap();
                gitea.ask_as(
                    AUTHOR,
                    "PATCH",
                    &format!("/issues/comments/{}", last["id"]),
                    json!({"body": body}),
                );
            },
        );
    }

    pub fn set_label(&self, who: &str, n: u64, name: &str, is_on: bool) {
        self.on_issues(
            |issues| _ = issues.set_label(who, n, name, is_on),
            |gitea| gitea.set_label(who, n, name, is_on),
        );
    }

    /// Takes away a fake's sub-issues and blockers.
    pub fn make_basic(&self) {
        self.fake().model.issues.is_basic = true;
    }

    /// Makes a fake's token somebody else's.
    pub fn call_as(&self, who: &'static str) {
        self.fake().model.issues.caller = Some(who);
    }

    pub fn age_comments(&self, days: i64) {
        self.fake().model.issues.age(days);
    }

    /// Gives the issue that status on a board, and returns the board's address.
    pub fn put_on_board(&self, n: u64, status: &str) -> String {
        self.fake().model.issues.at(n).status = Some(status.into());
        format!("{}/orgs/{OWNER}/projects/1", self.url())
    }
}
