//! Settings, read once from git itself so that `-c`, includes and the environment all count.

use std::time::Duration;

use super::Repo;
use super::command::{Git, fields};
use crate::error::{Code, Error, Result};
use crate::model::naming::DEFAULT_PREFIX;
use crate::model::{Branch, text};

/// Every setting in force, in the order git read them.
pub(crate) struct Config(Vec<(String, Option<String>)>);

impl Repo {
    fn config_listing(&self) -> Git {
        self.git("config").args(["-z", "--list"])
    }

    /// Has git read the settings while we do other things.
    pub fn prefetch_config(&self) {
        if self.config.get().is_none() {
            let running = self.config_reader.take();
            self.config_reader.set(running.or_else(|| self.config_listing().spawn().ok()));
        }
    }

    pub fn config(&self) -> Result<&Config> {
        if let Some(config) = self.config.get() {
            return Ok(config);
        }
        let prefetched = self.config_reader.take().and_then(|child| child.wait_with_output().ok());
        let listing = match prefetched.filter(|output| output.status.success()) {
            Some(output) => output.stdout,
            None => self.config_listing().run()?,
        };
        let entries = fields(&listing).map(|entry| {
            let entry = String::from_utf8_lossy(entry);
            match entry.split_once('\n') {
                Some((key, value)) => (key.to_owned(), Some(value.to_owned())),
                None => (entry.into_owned(), None),
            }
        });
        Ok(self.config.get_or_init(|| Config(entries.collect())))
    }

    /// Whether a setting is this repository's or this command's, not the user's or the system's.
    pub fn is_set_locally(&self, key: &str) -> Result<bool> {
        let output = self.git("config").args(["--show-scope", "--get", key]).attempt()?;
        Ok(["local", "worktree", "command"]
            .iter()
            .any(|scope| output.stdout.starts_with(scope.as_bytes())))
    }

    pub fn set_config(&self, key: &str, value: impl AsRef<std::ffi::OsStr>) -> Result<()> {
        let _marker = self.announce(&["config.lock"])?;
        self.git("config").args(["--local", "--", key]).arg(value).run().map(drop)
    }

    /// Drops a deleted branch's upstream, so that a later branch of its name does not inherit it.
    pub fn forget_upstream(&self, branch: &Branch) -> Result<()> {
        let section = format!("branch.{branch}");
        let _marker = self.announce(&["config.lock"])?;
        self.git("config").args(["--local", "--remove-section", &section]).attempt().map(drop)
    }

    /// `stack.trunk`, else the remote's HEAD, else `main` or `master`.
    pub fn trunk(&self) -> Result<Branch> {
        let config = self.config()?;
        if let Some(name) = config.get("stack.trunk") {
            return name.parse().map_err(|_| invalid("stack.trunk", name, "a branch name"));
        }
        let remote = config.remote().ok();
        if let Some(branch) = remote.map(|remote| self.remote_head(remote)).transpose()?.flatten() {
            return Ok(branch);
        }
        for name in ["main", "master"] {
            let branch: Branch = name.parse()?;
            let on_remote =
                remote.map(|remote| self.remote_tip(remote, &branch)).transpose()?.flatten();
            if self.tip(&branch)?.or(on_remote).is_some() {
                return Ok(branch);
            }
        }
        if self.branches()?.is_empty() {
            return Err(Error::new(
                Code::NoCommits,
                "this repository has no commits to stack on",
                "make the first one: `git commit --allow-empty -m \"Begin\"`",
            ));
        }
        Err(Error::new(
            Code::NoTrunk,
            "cannot tell which branch is trunk",
            "name it: `git config stack.trunk BRANCH`",
        ))
    }
}

fn invalid(key: &str, value: &str, expected: &str) -> Error {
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
        self.get(key).map_or(Ok(default), |value| {
            value
                .parse()
                .ok()
                .filter(|&n| n > 0)
                .ok_or_else(|| invalid(key, value, "a positive whole number"))
        })
    }

    pub fn seconds(&self, key: &str, default: u32) -> Result<Duration> {
        self.number(key, default).map(|seconds| Duration::from_secs(seconds.into()))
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
        match self.remotes()[..] {
            [only] => Ok(only),
            ref all if all.contains(&"origin") => Ok("origin"),
            [] => Err(Error::new(
                Code::NoRemote,
                "this repository has no remote",
                "add one: `git remote add origin URL`",
            )),
            ref all => Err(Error::new(
                Code::NoRemote,
                format!("cannot tell which remote to use: {}", text::list(all)),
                "name it: `git config stack.remote NAME`",
            )),
        }
    }

    /// Where tickets' branches are pushed.
    pub fn push_remote(&self) -> Result<&str> {
        self.named_remote("stack.pushRemote")?.map_or_else(|| self.remote(), Ok)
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
