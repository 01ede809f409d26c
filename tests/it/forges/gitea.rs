//! What people do on the real Gitea, through its API.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::{Value, json};

use super::gitea_server::{Server, wait_for};
use super::{AUTHOR, NAME, OWNER, READER, REVIEWER, Seen};
use crate::harness::Repo;

pub struct Gitea {
    pub server: Server,
    /// The test's home, to run git in.
    home: Repo,
    /// The tokens of the users that were made on demand.
    guests: RefCell<HashMap<String, String>>,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn in_repository(path: &str) -> String {
    format!("/repos/{OWNER}/{NAME}{path}")
}

impl Gitea {
    /// Starts a server with an empty repository, and lets git in `repo`'s home push to it.
    pub fn start(repo: &Repo) -> Option<Self> {
        let gitea =
            Self { server: Server::start()?, home: repo.at(".."), guests: RefCell::default() };
        let Server { url, author, .. } = &gitea.server;
        repo.sh(&format!(
            "git config --global http.{url}/.extraHeader 'Authorization: token {author}'"
        ));
        gitea.call(author, "POST", "/orgs", json!({"username": OWNER}));
        let new = json!({"name": NAME, "default_branch": "main"});
        gitea.call(author, "POST", &format!("/orgs/{OWNER}/repos"), new);
        gitea.ask("PUT", &format!("/collaborators/{REVIEWER}"), json!({"permission": "write"}));
        gitea.ask("POST", "/labels", json!({"name": "stacked", "color": "#ededed"}));
        Some(gitea)
    }

    pub fn token_of(&self, who: &str) -> String {
        let add = || {
            let token = self.server.add_user(who);
            if who == READER {
                self.ask("PUT", &format!("/collaborators/{who}"), json!({"permission": "read"}));
            }
            token
        };
        match who {
            AUTHOR => self.server.author.clone(),
            REVIEWER => self.server.reviewer.clone(),
            _ => self.guests.borrow_mut().entry(who.into()).or_insert_with(add).clone(),
        }
    }

    pub fn remote(&self, owner: &str) -> String {
        format!("{}/{owner}/{NAME}.git", self.server.url)
    }

    pub fn call(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let (status, reply) = self.server.send(token, method, path, body).unwrap();
        assert!(status < 300, "{method} {path}: {status} {reply}");
        serde_json::from_str(&reply).unwrap_or_default()
    }

    /// A call on the repository, as the author.
    fn ask(&self, method: &str, path: &str, body: Value) -> Value {
        self.call(&self.server.author, method, &in_repository(path), body)
    }

    pub fn get(&self, path: &str) -> Value {
        self.ask("GET", path, Value::Null)
    }

    fn pulls(&self, state: &str) -> Vec<Value> {
        let mut pulls = Vec::new();
        for page in 1.. {
            let found = self.get(&format!("/pulls?state={state}&limit=50&page={page}"));
            pulls.extend_from_slice(found.as_array().unwrap());
            if pulls.len() < page * 50 {
                break;
            }
        }
        pulls.sort_by_key(|pull| pull["number"].as_u64());
        pulls
    }

    /// Until Gitea has dealt with the first push, it takes the repository for empty.
    pub fn await_trunk(&self) {
        wait_for("the first push", || (self.get("")["empty"] == false).then_some(()));
    }

    /// Gitea deals with a push after answering it. Waits until each open review has both its
    /// branches, and its own ref is at its head.
    pub fn catch_up(&self) {
        let refs = |url: &str| self.home.sh(&format!("git ls-remote {url}")) + "\n";
        wait_for("Gitea to catch up with pushes", || {
            let ours = refs(&self.remote(OWNER));
            let is_current = |pull: &Value| {
                let owner = text(&pull["head"]["repo"]["owner"]["login"]);
                let theirs = if owner == OWNER { ours.clone() } else { refs(&self.remote(&owner)) };
                let head = format!("\trefs/heads/{}", text(&pull["head"]["label"]));
                let sha = theirs.lines().find_map(|line| line.strip_suffix(&head));
                let own = |sha| format!("{sha}\trefs/pull/{}/head\n", pull["number"]);
                sha.is_some_and(|sha| ours.contains(&own(sha)))
                    && ours.contains(&format!("\trefs/heads/{}\n", text(&pull["base"]["ref"])))
            };
            self.pulls("open").iter().all(is_current).then_some(())
        });
    }

    pub fn reviews(&self) -> Vec<Seen> {
        let names = |list: &Value, field: &str| {
            list.as_array().into_iter().flatten().map(|item| text(&item[field])).collect()
        };
        let seen = |pull: &Value| {
            let title = text(&pull["title"]);
            let state = match pull["state"] == "open" {
                true if pull["draft"] == true => "draft",
                true => "open",
                false if pull["merged"] == true => "merged",
                false => "closed",
            };
            Seen {
                number: pull["number"].as_u64().unwrap(),
                // `ref` turns into `refs/pull/N/head` once the branch is deleted.
                head: text(&pull["head"]["label"]),
                base: text(&pull["base"]["label"]),
                title: title.strip_prefix("WIP:").unwrap_or(&title).trim_start().into(),
                body: text(&pull["body"]),
                state: state.into(),
                labels: names(&pull["labels"], "name"),
                reviewers: names(&pull["requested_reviewers"], "login"),
            }
        };
        self.pulls("all").iter().map(seen).collect()
    }

    pub fn edit(&self, n: u64, field: &str, value: &str) {
        self.ask("PATCH", &format!("/pulls/{n}"), json!({field: value}));
    }

    pub fn judge(&self, n: u64, event: &str) {
        let path = in_repository(&format!("/pulls/{n}/reviews"));
        self.call(&self.server.reviewer, "POST", &path, json!({"event": event, "body": "Read."}));
    }

    pub fn ask_again(&self, n: u64) {
        self.ask(
            "POST",
            &format!("/pulls/{n}/requested_reviewers"),
            json!({"reviewers": [REVIEWER]}),
        );
    }

    pub fn set_check(&self, n: u64, state: &str) {
        let sha = text(&self.get(&format!("/pulls/{n}"))["head"]["sha"]);
        self.ask("POST", &format!("/statuses/{sha}"), json!({"context": "ci", "state": state}));
    }

    pub fn merge(&self, n: u64, method: &str) {
        let path = in_repository(&format!("/pulls/{n}/merge"));
        let (status, reply) = wait_for("Gitea to check the merge", || {
            let body = json!({"Do": method}).to_string();
            let (status, reply) =
                self.server.send(&self.server.reviewer, "POST", &path, body).unwrap();
            (status != 405 || !reply.contains("try again later")).then_some((status, reply))
        });
        assert_eq!(status, 200, "merging {n}: {reply}");
    }

    pub fn fork(&self) {
        self.ask("POST", "/forks", json!({}));
    }
}
