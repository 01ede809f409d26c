//! Finds the token for a forge, and decides whether it may be sent to that host.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::Kind;
use super::site::Site;
use crate::error::{Code, Error, Result};
use crate::sys::run_with_timeout;

/// Long enough to unlock a key ring.
const CLI_TIMEOUT: Duration = Duration::from_secs(30);

/// `gh` and `glab` would return these for any host, so they are run without them.
const HIDDEN_FROM_CLI: [&str; 7] = [
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "OAUTH_TOKEN",
];

/// It has no `Debug` or `Display`, so that it cannot be printed by accident.
pub(super) struct Token(String);

impl Token {
    pub fn find(site: &Site) -> Result<Self> {
        Self::choose(site, |name| std::env::var(name).ok(), || stored_by_cli(site))
    }

    pub fn choose(
        site: &Site,
        env: impl Fn(&str) -> Option<String>,
        stored: impl FnOnce() -> Option<String>,
    ) -> Result<Self> {
        let (variables, host_variable, tool): (&[&str], _, _) = match site.kind {
            Kind::Github => (&["GH_TOKEN", "GITHUB_TOKEN"], Some("GH_HOST"), Some("gh")),
            Kind::Gitlab => (&["GITLAB_TOKEN"], Some("GITLAB_HOST"), Some("glab")),
            Kind::Gitea => (&["GITEA_TOKEN"], None, None),
        };
        let host = site.host();
        let is_trusted = site.is_public()
            || site.is_configured
            || host_variable.and_then(&env).is_some_and(|named| is_same_host(&named, host));
        let set = variables.iter().find_map(|name| Some((*name, Self::new(&env(name)?)?)));
        let (message, hint) = match set {
            Some((_, token)) if is_trusted => return Ok(token),
            Some((name, _)) => (
                format!("{name} is not sent to {host}, which is not configured as a forge"),
                format!(
                    "if the token is for that host, run `git config stack.forge {}`",
                    site.kind
                ),
            ),
            None => {
                let configure = format!(" and run `git config stack.forge {}`", site.kind);
                let also = if is_trusted { "" } else { &configure };
                let hint = format!("set {} to {}{also}", variables[0], site.kind.required_scopes());
                (format!("there is no usable token for {host}"), hint)
            }
        };
        stored().and_then(|text| Self::new(&text)).ok_or_else(|| {
            let log_in = tool.map(|tool| format!(", or run `{tool} auth login --hostname {host}`"));
            Error::new(Code::NoToken, message, hint + &log_in.unwrap_or_default())
        })
    }

    fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self(text.to_owned()))
    }

    /// The value of the `Authorization` header.
    pub fn header(&self, kind: Kind) -> String {
        format!("{} {}", if kind == Kind::Gitea { "token" } else { "Bearer" }, self.0)
    }

    /// Makes a server's text safe to print: one short line, without the token.
    pub fn sanitize(&self, text: &str) -> String {
        let text = text.replace(&self.0, "[token]").replace(char::is_control, " ");
        text.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(500).collect()
    }
}

/// `named` is a host or a URL.
fn is_same_host(named: &str, host: &str) -> bool {
    let named = named.split_once("://").map_or(named, |(_, rest)| rest);
    named.split('/').next().is_some_and(|named| named.eq_ignore_ascii_case(host))
}

/// The token that `gh` or `glab` has stored for this host.
fn stored_by_cli(site: &Site) -> Option<String> {
    let (program, arguments): (_, &[&str]) = match site.kind {
        Kind::Github => ("gh", &["auth", "token", "--hostname"]),
        Kind::Gitlab => ("glab", &["config", "get", "token", "--host"]),
        Kind::Gitea => return None,
    };
    let mut command = Command::new(program);
    command.args(arguments).arg(site.host()).stdin(Stdio::null());
    for name in HIDDEN_FROM_CLI {
        command.env_remove(name);
    }
    // An unnamed file keeps the token separate from any notices on standard error.
    let mut output = tempfile::tempfile().ok()?;
    let finished =
        run_with_timeout(command, Some(output.try_clone().ok()?), CLI_TIMEOUT, |_| {}).ok()?;
    let mut text = String::new();
    output.rewind().and_then(|()| output.read_to_string(&mut text)).ok()?;
    finished.ending.failure().is_none().then_some(text)
}
