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

/// The variables that may hold a forge's token. `gh` and `glab` would return them for any host, so
/// they are run without them.
pub(crate) const TOKEN_VARIABLES: [&str; 8] = [
    "GITEA_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITLAB_TOKEN",
    "GITLAB_ACCESS_TOKEN",
    "OAUTH_TOKEN",
];

/// The first two are only for Enterprise Server.
const FOR_GITHUB: [&str; 4] =
    ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

/// It has no `Debug` or `Display`, so that it cannot be printed by accident.
pub(super) struct Token {
    text: String,
    /// Whether it is `glab`'s, which may be an OAuth token that expires, and was not renewed yet.
    is_renewable: bool,
}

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
            Kind::Github if site.is_public() => (&FOR_GITHUB[2..], Some("GH_HOST"), Some("gh")),
            Kind::Github => (&FOR_GITHUB, Some("GH_HOST"), Some("gh")),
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
        let stored = stored().and_then(|text| Self::new(&text));
        stored.map(|it| Self { is_renewable: site.kind == Kind::Gitlab, ..it }).ok_or_else(|| {
            let log_in = tool.map(|tool| format!(", or run `{tool} auth login --hostname {host}`"));
            Error::new(Code::NoToken, message, hint + &log_in.unwrap_or_default())
        })
    }

    /// Has `glab` renew its token, once, and says whether that gave a new one.
    pub fn renew(&mut self, site: &Site) -> bool {
        if !std::mem::take(&mut self.is_renewable) {
            return false;
        }
        // Any call of the API renews it.
        run_cli("glab", &["auth", "status", "--hostname"], site);
        let new = stored_by_cli(site).and_then(|text| Self::new(&text));
        new.filter(|new| new.text != self.text).map(|new| *self = new).is_some()
    }

    fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic()))
            .then(|| Self { text: text.to_owned(), is_renewable: false })
    }

    /// The value of the `Authorization` header.
    pub fn header(&self, kind: Kind) -> String {
        format!("{} {}", if kind == Kind::Gitea { "token" } else { "Bearer" }, self.text)
    }

    pub fn hide(&self, text: &str) -> String {
        text.replace(&self.text, "[token]")
    }

    /// Makes a server's text safe to print: one short line, without the token.
    pub fn sanitize(&self, text: &str) -> String {
        let text = self.hide(text).replace(char::is_control, " ");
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
    match site.kind {
        Kind::Github => run_cli("gh", &["auth", "token", "--hostname"], site),
        Kind::Gitlab => run_cli("glab", &["config", "get", "token", "--host"], site),
        Kind::Gitea => None,
    }
}

/// What the program prints if it succeeds. The host is its last argument.
fn run_cli(program: &str, arguments: &[&str], site: &Site) -> Option<String> {
    let mut command = Command::new(program);
    command.args(arguments).arg(site.host()).stdin(Stdio::null());
    for name in TOKEN_VARIABLES {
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
