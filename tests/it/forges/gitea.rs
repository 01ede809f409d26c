//! What people do on the real Gitea, through its API.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::gitea_server::{Server, wait_for};
use super::{AUTHOR, NAME, OWNER, Protection, READER, REVIEWER, Seen};
use crate::harness::Repo;

/// One test's repository on the shared server.
pub struct Gitea {
    pub server: &'static Server,
    name: String,
    /// The test's home, to run git in.
    home: Repo,
    /// How many of its requests have been counted.
    counted: Cell<usize>,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Drop for Gitea {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The repository is {}. Gitea's log:\n{}", self.name, self.server.log());
        }
    }
}

impl Gitea {
    /// Makes an empty repository, and lets git in `repo`'s home push to it.
    pub fn start(repo: &Repo) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("{NAME}{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let server = Server::shared();
        let (url, token) = (&server.url, server.token(AUTHOR));
        repo.sh(&format!(
            "git config --global http.{url}/.extraHeader 'Authorization: token {token}'"
        ));
        let new = json!({"name": name, "default_branch": "main"});
        server.call(AUTHOR, "POST", &format!("/orgs/{OWNER}/repos"), new);
        let gitea = Self { server, name, home: repo.at(".."), counted: Cell::new(0) };
        for (who, permission) in [(REVIEWER, "write"), (READER, "read")] {
            gitea.ask("PUT", &format!("/collaborators/{who}"), json!({"permission": permission}));
        }
        gitea.ask("POST", "/labels", json!({"name": "stacked", "color": "#ededed"}));
        gitea
    }

    pub fn remote(&self, owner: &str) -> String {
        format!("{}/{owner}/{}.git", self.server.url, self.name)
    }

    fn in_repository(&self, path: &str) -> String {
        format!("/repos/{OWNER}/{}{path}", self.name)
    }

    /// A call on the repository, as the user `who`.
    pub fn ask_as(&self, who: &str, method: &str, path: &str, body: Value) -> Value {
        self.server.call(who, method, &self.in_repository(path), body)
    }

    /// A call on the repository, as the author.
    fn ask(&self, method: &str, path: &str, body: Value) -> Value {
        self.ask_as(AUTHOR, method, path, body)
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

    pub fn judge(&self, n: u64, who: &str, event: &str) {
        let path = format!("/pulls/{n}/reviews");
        self.ask_as(who, "POST", &path, json!({"event": event, "body": "Read."}));
    }

    pub fn dismiss_approvals(&self, n: u64) {
        let reviews = self.get(&format!("/pulls/{n}/reviews"));
        for review in reviews.as_array().unwrap().iter().filter(|it| it["state"] == "APPROVED") {
            let path = format!("/pulls/{n}/reviews/{}/dismissals", review["id"]);
            self.ask("POST", &path, json!({"message": "No longer."}));
        }
    }

    pub fn protect(&self, rules: &Protection) {
        let rule = json!({
            "rule_name": "main", "enable_push": true, "required_approvals": rules.approvals,
            "enable_status_check": !rules.checks.is_empty(), "status_check_contexts": rules.checks,
            "block_on_outdated_branch": rules.up_to_date, "dismiss_stale_approvals": rules.dismisses,
        });
        self.ask("POST", "/branch_protections", rule);
    }

    /// How many requests `stack` has sent since the last call. A GET that is repeated before the
    /// next write is waiting, and counts once.
    pub fn requests(&self) -> usize {
        let mark = self.in_repository(&format!("?mark={}", self.counted.get()));
        self.server.call(AUTHOR, "GET", &mark, Value::Null);
        let log =
            wait_for("the log", || Some(self.server.access_log()).filter(|it| it.contains(&mark)));
        let ours = log
            .lines()
            .filter(|it| it.contains(&self.in_repository("/")) && it.contains(" stack/"));
        let (mut since_write, mut count) = (Vec::new(), 0);
        for line in ours.skip(self.counted.get()) {
            self.counted.set(self.counted.get() + 1);
            if !line.contains("GET ") {
                since_write.clear();
            }
            if !since_write.contains(&line) {
                count += 1;
                since_write.push(line);
            }
        }
        count
    }

    pub fn ask_again(&self, n: u64) {
        self.ask(
            "POST",
            &format!("/pulls/{n}/requested_reviewers"),
            json!({"reviewers": [REVIEWER]}),
        );
    }

    pub fn set_check(&self, n: u64, name: &str, state: &str) {
        let sha = text(&self.get(&format!("/pulls/{n}"))["head"]["sha"]);
        self.ask(
            "POST",
            &format!("/statuses/{sha}"),
            json!({"context": name, "state": state, "description": format!("{name} has ended")}),
        );
    }

    pub fn merge(&self, n: u64, method: &str) {
        let path = self.in_repository(&format!("/pulls/{n}/merge"));
        let (status, reply) = wait_for("Gitea to check the merge", || {
            let body = json!({"Do": method}).to_string();
            let (status, reply) = self.server.send(REVIEWER, "POST", &path, body).unwrap();
            (status != 405 || !reply.contains("try again later")).then_some((status, reply))
        });
        assert_eq!(status, 200, "merging {n}: {reply}");
    }

    pub fn fork(&self) {
        self.ask("POST", "/forks", json!({}));
    }
}
