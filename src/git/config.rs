//! Settings, read once from git itself so that `-c`, includes and the environment all count.

use std::process::Output;
use std::time::Duration;

use super::Repo;
use super::command::{Git, fields};
use crate::error::{Code, Error, Result};
use crate::model::naming::DEFAULT_PREFIX;
use crate::model::{Branch, text};

/// Every setting, in the order git read them.
pub(crate) struct Config(Vec<(String, Option<String>)>);

/// How a branch is brought up to date with its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub(crate) enum SyncMethod {
    Rebase,
    Merge,
}

impl Repo {
    fn config_listing(&self) -> Git {
        self.git("config").args(["-z", "--list"])
    }

    /// Starts reading the settings in the background.
    pub fn prefetch_config(&self) {
        self.config.prefetch(|| self.config_listing());
    }

    pub fn config(&self) -> Result<&Config> {
        let read = |git: &Git, output: Output| {
            if !output.status.success() {
                return Err(git.failure(&output));
            }
            let entries = fields(&output.stdout).map(String::from_utf8_lossy).map(|entry| {
                match entry.split_once('\n') {
                    Some((key, value)) => (key.to_owned(), Some(value.to_owned())),
                    None => (entry.into_owned(), None),
                }
            });
            Ok(Config(entries.collect()))
        };
        self.config.get(|| self.config_listing(), read)
    }

    /// Whether a setting is this repository's or this command's, not the user's or the system's.
    pub fn is_set_locally(&self, key: &str) -> Result<bool> {
        let output = self.git("config").args(["--show-scope", "--get", key]).output()?;
        Ok(["local", "worktree", "command"]
            .iter()
            .any(|scope| output.stdout.starts_with(scope.as_bytes())))
    }
}

pub(super) fn invalid(key: &str, value: &str, expected: &str) -> Error {
    Error::new(
        Code::InvalidConfig,
        format!("{key} is `{value}`, which is not {expected}"),
        format!("correct it with `git config {key} VALUE`"),
    )
}

impl Config {
    fn values(&self, key: &str) -> impl Iterator<Item = Option<&str>> {
        let named = self.0.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(key));
        named.map(|(_, value)| value.as_deref())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values(key).last().flatten()
    }

    pub fn all(&self, key: &str) -> Vec<String> {
        self.values(key).flatten().map(str::to_owned).collect()
    }

    pub fn has_section(&self, section: &str) -> bool {
        self.0.iter().any(|(name, _)| name.split('.').next() == Some(section))
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        let Some(value) = self.values(key).last() else {
            return Ok(default);
        };
        match value.unwrap_or("true").to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" | "" => Ok(false),
            other => {
                other.parse().map(|n: i64| n != 0).map_err(|_| invalid(key, other, "true or false"))
            }
        }
    }

    pub fn number(&self, key: &str, default: u32) -> Result<u32> {
        let Some(value) = self.get(key) else { return Ok(default) };
        let number = value.parse().ok().filter(|&n| n > 0);
        number.ok_or_else(|| invalid(key, value, "a positive whole number"))
    }

    pub fn seconds(&self, key: &str, default: u32) -> Result<Duration> {
        self.number(key, default).map(|seconds| Duration::from_secs(seconds.into()))
    }

    pub fn has_merge_driver(&self) -> bool {
        self.0.iter().any(|(key, _)| key.starts_with("merge.") && key.ends_with(".driver"))
    }

    pub fn is_partial_clone(&self) -> bool {
        self.0.iter().any(|(key, _)| key == "extensions.partialclone" || key.ends_with(".promisor"))
    }

    pub fn sync_method(&self) -> Result<SyncMethod> {
        let (key, expected) = ("stack.syncMethod", "rebase or merge");
        let parse = |value: &str| value.parse().map_err(|_| invalid(key, value, expected));
        self.get(key).map_or(Ok(SyncMethod::Rebase), parse)
    }

    pub fn branch_prefix(&self) -> &str {
        self.get("stack.branchPrefix").unwrap_or(DEFAULT_PREFIX)
    }

    pub fn remotes(&self) -> Vec<&str> {
        let names =
            self.0.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url"));
        let mut names: Vec<&str> = names.collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Where trunk lives: `stack.remote`, else `origin`, else the only remote.
    pub fn remote(&self) -> Result<&str> {
        if let Some(name) = self.named_remote("stack.remote")? {
            return Ok(name);
        }
        let (message, hint) = match self.remotes()[..] {
            [only] => return Ok(only),
            ref all if all.contains(&"origin") => return Ok("origin"),
            [] => ("this repository has no remote".into(), "add one: `git remote add origin URL`"),
            ref all => (
                format!("cannot tell which remote to use: {}", text::list(all)),
                "name it: `git config stack.remote NAME`",
            ),
        };
        Err(Error::new(Code::NoRemote, message, hint))
    }

    /// Where a branch is pushed, unless it has settings of its own.
    pub fn push_remote(&self) -> Result<&str> {
        self.push_remote_of(&[], None)
    }

    /// Where `git push` would send `branches`, unless a setting of ours says otherwise.
    pub fn push_remote_of(&self, branches: &[&Branch], base: Option<&Branch>) -> Result<&str> {
        let remotes = self.remotes();
        let branches = if remotes.len() > 1 { branches } else { &[] };
        let known = |key: &str| self.get(key).filter(|name| remotes.contains(name));
        let own =
            branches.iter().filter_map(|it| Some((it, known(&format!("branch.{it}.pushRemote"))?)));
        let own: Vec<_> = own.collect();
        if let Some(&[(first, one), (second, other)]) = own.windows(2).find(|it| it[0].1 != it[1].1)
        {
            return Err(Error::new(
                Code::InvalidConfig,
                format!(
                    "{first} is pushed to {one} and {second} to {other}, but a stack has one remote"
                ),
                format!(
                    "choose one, as with `git config {} {one}`",
                    shell_words::quote(&format!("branch.{second}.pushRemote"))
                ),
            ));
        }
        let set = own.first().map(|it| it.1).or(self.named_remote("stack.pushRemote")?);
        if let Some(name) =
            set.or(known("remote.pushDefault")).or(self.named_remote("stack.remote")?)
        {
            return Ok(name);
        }
        // An upstream that is the base says where the branch is from, not where it goes.
        let mut upstreams = branches.iter().filter_map(|it| self.upstream(it));
        upstreams.find(|(_, name)| Some(name) != base).map_or_else(|| self.remote(), |it| Ok(it.0))
    }

    /// The remote and the branch there that `git pull` uses.
    pub fn upstream(&self, branch: &Branch) -> Option<(&str, Branch)> {
        let remote = self.get(&format!("branch.{branch}.remote"))?;
        let name = self.get(&format!("branch.{branch}.merge"))?.strip_prefix("refs/heads/")?;
        self.get(&format!("remote.{remote}.url")).and(Some((remote, name.parse().ok()?)))
    }

    /// Whether the branch has an upstream, and git is told to push it to another remote.
    pub fn is_triangular(&self, branch: &Branch) -> bool {
        let pushed_to =
            self.get(&format!("branch.{branch}.pushRemote")).or(self.get("remote.pushDefault"));
        self.upstream(branch).zip(pushed_to).is_some_and(|((remote, _), other)| remote != other)
    }

    fn named_remote(&self, key: &str) -> Result<Option<&str>> {
        match self.get(key) {
            Some(name) if !self.remotes().contains(&name) => Err(Error::new(
                Code::NoRemote,
                format!("{key} is `{name}`, but there is no such remote"),
                format!("add it with `git remote add`, or correct it with `git config {key} NAME`"),
            )),
            name => Ok(name),
        }
    }
}
