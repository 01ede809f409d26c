//! Forges on loopback for the tests: a real Gitea, and fakes of GitHub and GitLab that keep state.

mod bare;
mod feedback;
mod gitea;
mod gitea_server;
mod github;
mod github_graphql;
mod github_issues;
mod github_stacks;
mod gitlab;
mod gitlab_issues;
mod issues;
mod model;
mod people;
mod routes;
mod rules;
mod server;
mod wire;

use std::sync::MutexGuard;

use crate::harness::sample::quick_or_full;
use crate::harness::{Repo, SHARED};
use gitea::Gitea;
pub use gitea_server::wait_for;
pub use issues::SeenIssue;
use model::{Model, State, Verdict};
pub use rules::Protection;
pub use server::Fault;
use server::{Fake, Rule};

/// A fake's repository is `acme/shop`. The token is `author`'s, and the fork is `author/shop`.
const OWNER: &str = "acme";
const NAME: &str = "shop";
const AUTHOR: &str = "author";
/// Who may also push.
pub const REVIEWER: &str = "reviewer";
/// Who belongs to the project, and may not push.
pub const READER: &str = "reader";
pub const STRANGER: &str = "stranger";
/// Who a workflow's own token belongs to on GitHub.
pub const WORKFLOW: &str = "github-actions[bot]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Which {
    Github,
    Gitlab,
    Gitea,
}

/// A review as a person sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub number: u64,
    pub head: String,
    pub base: String,
    /// Without `Draft:` or `WIP:`.
    pub title: String,
    pub body: String,
    /// `open`, `draft`, `closed` or `merged`.
    pub state: String,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
}

/// One test's forge: a fake of its own, or a repository of its own on the shared Gitea.
pub struct Host(Backend);

enum Backend {
    Fake(Fake),
    Real(Gitea),
}

impl Host {
    /// A forge and a clone of its one repository.
    pub fn start(which: Which) -> (Self, Repo) {
        let repo = Repo::folder();
        let host = Self(match which {
            Which::Gitea => Backend::Real(Gitea::start(&repo)),
            _ => Backend::Fake(Fake::start(which, repo.root.parent().unwrap())),
        });
        let (kind, variable) = match which {
            Which::Github => ("github", "GH_TOKEN"),
            Which::Gitlab => ("gitlab", "GITLAB_TOKEN"),
            Which::Gitea => ("gitea", "GITEA_TOKEN"),
        };
        repo.write("../env", &format!("{variable}={}\n", host.token()));
        repo.write("shared", SHARED);
        repo.sh(&format!(
            "git init -q --template= .; git add .; git commit -qm root
             git remote add origin '{}'; git push -qu origin main
             git config stack.forge {kind}; git config stack.forgeUrl {}",
            host.remote(OWNER),
            host.url()
        ));
        if let Backend::Real(gitea) = &host.0 {
            // All tests share one server, where a request can outlast the usual limit.
            repo.sh("git config stack.forgeTimeout 120");
            gitea.await_trunk();
        }
        (host, repo)
    }

    /// Starts each fake in turn. A quick run takes only GitHub, because the scenarios of
    /// `on_every_forge!` cover GitLab.
    pub fn fakes() -> impl Iterator<Item = (Self, Repo)> {
        let fakes = quick_or_full(vec![Which::Github], vec![Which::Github, Which::Gitlab]);
        fakes.into_iter().map(Self::start)
    }

    pub fn is_real(&self) -> bool {
        matches!(self.0, Backend::Real(_))
    }

    /// The site's root.
    pub fn url(&self) -> String {
        match &self.0 {
            Backend::Fake(fake) => fake.lock().model.url.clone(),
            Backend::Real(gitea) => gitea.server.url.clone(),
        }
    }

    pub fn token(&self) -> String {
        match &self.0 {
            Backend::Fake(_) => server::TOKEN.to_owned(),
            Backend::Real(gitea) => gitea.server.token(AUTHOR),
        }
    }

    fn remote(&self, owner: &str) -> String {
        match &self.0 {
            Backend::Fake(fake) => fake.lock().model.bare(owner).path.display().to_string(),
            Backend::Real(gitea) => gitea.remote(owner),
        }
    }

    /// Does one thing or the other, on a forge that has caught up with every push.
    fn either<T>(&self, fake: impl FnOnce(&mut Model) -> T, real: impl FnOnce(&Gitea) -> T) -> T {
        match &self.0 {
            Backend::Fake(server) => {
                let model = &mut server.lock().model;
                model.refresh();
                fake(model)
            }
            Backend::Real(gitea) => {
                gitea.catch_up();
                real(gitea)
            }
        }
    }

    pub fn reviews(&self) -> Vec<Seen> {
        self.either(|model| model.reviews.iter().map(model::Review::seen).collect(), Gitea::reviews)
    }

    pub fn edit_body(&self, n: u64, text: &str) {
        self.either(|model| model.at(n).body = text.into(), |gitea| gitea.edit(n, "body", text));
    }

    pub fn close(&self, n: u64) {
        self.either(
            |model| model.at(n).state = State::Closed,
            |gitea| gitea.edit(n, "state", "closed"),
        );
    }

    pub fn approve(&self, n: u64) {
        self.approve_as(REVIEWER, n);
    }

    pub fn approve_as(&self, who: &'static str, n: u64) {
        self.either(
            |model| model.judge(n, who, Verdict::Approved),
            |gitea| gitea.judge(n, who, "APPROVED"),
        );
    }

    pub fn dismiss_approvals(&self, n: u64) {
        self.either(|model| model.at(n).verdicts.clear(), |gitea| gitea.dismiss_approvals(n));
    }

    /// Sets the rules of `main`. The token's user is an admin.
    pub fn protect(&self, rules: Protection) {
        self.either(|model| model.protection = rules.clone(), |gitea| gitea.protect(&rules));
    }

    /// Opens someone else's review of a branch that is pushed.
    pub fn open_review(&self, head: &str, base: &str) {
        let review = model::Review {
            owner: OWNER.into(),
            head: head.into(),
            base: base.into(),
            title: "Theirs".into(),
            ..Default::default()
        };
        let body = serde_json::json!({"head": head, "base": base, "title": "Theirs"});
        self.either(
            |model| _ = model.open(review).unwrap(),
            |gitea| _ = gitea.ask_as(REVIEWER, "POST", "/pulls", body),
        );
    }

    /// Changes or reads a fake's state.
    pub fn with_model<T>(&self, action: impl FnOnce(&mut Model) -> T) -> T {
        self.either(action, |_| panic!("only the fakes can do this"))
    }

    /// Asks the reviewer again, as the author can on Gitea's page.
    pub fn ask_again(&self, n: u64) {
        let Backend::Real(gitea) = &self.0 else { panic!("only Gitea lists its requests") };
        gitea.ask_again(n);
    }

    pub fn request_changes(&self, n: u64) {
        self.either(
            |model| model.judge(n, REVIEWER, Verdict::ChangesRequested),
            |gitea| gitea.judge(n, REVIEWER, "REQUEST_CHANGES"),
        );
    }

    /// Sets the check on the review's present head: `pending`, `success` or `failure`.
    pub fn set_check(&self, n: u64, state: &str) {
        assert!(["pending", "success", "failure"].contains(&state));
        self.set_named_check(n, "ci", state);
    }

    pub fn set_named_check(&self, n: u64, name: &str, state: &str) {
        self.either(
            |model| model.set_check(n, name, state),
            |gitea| gitea.set_check(n, name, state),
        );
    }

    /// Merges as a person would, by `merge`, `squash` or `rebase`. The branch stays.
    pub fn merge(&self, n: u64, method: &str) {
        self.either(|model| model.merge(n, method, None).unwrap(), |gitea| gitea.merge(n, method));
    }

    /// Forks the repository, and has `repo` push its branches there.
    pub fn fork(&self, repo: &Repo) {
        self.either(|model| model.bare(AUTHOR).copy(&model.bare(OWNER)), Gitea::fork);
        let url = self.remote(AUTHOR);
        repo.sh(&format!("git remote add fork '{url}'; git config stack.pushRemote fork"));
    }

    /// A teammate's clone at `../other`, fetched just now.
    pub fn clone_beside(&self, repo: &Repo) -> Repo {
        self.clone_to(repo, "../other")
    }

    pub fn clone_to(&self, repo: &Repo, path: &str) -> Repo {
        repo.sh(&format!(
            "test -d {path} || git clone -q --template= '{}' {path}
             git -C {path} fetch -qp
             git -C {path} config stack.forge \"$(git config stack.forge)\"
             git -C {path} config stack.forgeUrl {}",
            self.remote(OWNER),
            self.url()
        ));
        repo.at(path)
    }

    /// Protects the branches that match, on the real Gitea.
    pub fn forbid_force_pushes(&self, glob: &str) {
        let Backend::Real(gitea) = &self.0 else { panic!("only Gitea can do this") };
        let rule = serde_json::json!({ "rule_name": glob, "enable_push": true });
        gitea.ask_as(AUTHOR, "POST", "/branch_protections", rule);
    }

    /// Makes GitLab's project fast-forward only. The others rebase as they are.
    pub fn allow_rebase(&self) {
        if let Backend::Fake(fake) = &self.0 {
            let model = &mut fake.lock().model;
            model.fast_forward = model.which == Which::Gitlab;
        }
    }

    #[track_caller]
    fn fake(&self) -> MutexGuard<'_, server::Shared> {
        match &self.0 {
            Backend::Fake(fake) => fake.lock(),
            Backend::Real(_) => panic!("only the fakes can do this"),
        }
    }

    /// `METHOD path` of each request but GET since the last call.
    pub fn writes(&self) -> Vec<String> {
        std::mem::take(&mut self.fake().writes)
    }

    /// How many requests came since the last call.
    pub fn requests(&self) -> usize {
        match &self.0 {
            Backend::Fake(fake) => std::mem::take(&mut fake.lock().requests),
            Backend::Real(gitea) => gitea.requests(),
        }
    }

    /// Spoils the next `times` requests whose path, without its query, ends so.
    pub fn fail(&self, method: &str, path_suffix: &str, times: usize, fault: Fault) {
        let rule = Rule { method: method.into(), suffix: path_suffix.into(), times, fault };
        self.fake().rules.push(rule);
    }

    /// Puts `n` unrelated entries first in each list. [`Self::reviews`] leaves them out.
    pub fn pad(&self, n: usize) {
        self.fake().model.padding = n as u64;
    }

    /// Sets the check after `polls` more reads of it. Till then a head without one is pending.
    pub fn set_check_after(&self, n: u64, polls: usize, state: &str) {
        self.fake().model.at(n).next_check = Some((polls, state.into()));
    }
}
