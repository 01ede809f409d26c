//! Detects which forge a remote is on, and where its API is. No error here quotes a URL, which
//! may hold a password.

mod errors;
mod remote;

use url::{Host, Url};

use super::{Kind, Settings};
use crate::error::{Code, Error, Result};
pub(super) use errors::CHECK_ADDRESS;
use remote::Remote;

const SET_FORGE: &str = "run `git config stack.forge github` (or gitlab, gitea) and \
                         `git config stack.forgeUrl https://HOST`";

/// A repository on a forge.
#[derive(Debug)]
pub(super) struct Site {
    pub kind: Kind,
    /// The web site's root.
    pub root: Url,
    /// `owner/name`, with any subgroups between.
    pub repository: String,
    /// The repository that has our branches, if that is a fork.
    pub fork: Option<String>,
    /// Whether the user's settings chose this forge. If not, it was guessed from the host name.
    pub is_configured: bool,
}

impl Site {
    pub fn detect(settings: &Settings) -> Result<Self> {
        let ssh_host =
            |alias: &str| settings.url.map_or_else(|| (settings.ssh_host)(alias), |_| None);
        let parse = |url| {
            Ok::<_, Error>(Remote::parse(url).ok_or_else(no_repository)?.without_alias(ssh_host))
        };
        let remote = parse(settings.remote_url)?;
        let url = settings.url.map(configured_root).transpose()?;
        let mut root = url.clone().or_else(|| remote.origin.clone()).ok_or_else(|| {
            Error::new(Code::NoForge, "the remote is a local path, not a forge", SET_FORGE)
        })?;
        let kind = kind(settings.kind, &root)?;
        if url.is_none() {
            if root.scheme() == "http" && !is_loopback(&root) {
                return Err(Error::new(
                    Code::NoForge,
                    "the remote uses plain http, which would expose the token",
                    "set `stack.forgeUrl` to the https address, or to the http one to allow it",
                ));
            }
            // On GitLab a sub-path looks the same as a group.
            if remote.is_web && kind != Kind::Gitlab {
                root.set_path(&remote.path[..remote.path.len().saturating_sub(2)].join("/"));
            }
        }
        let repository = repository(&remote, kind, &root)?;
        let fork = settings.fork_url.map(parse).transpose()?;
        let host = |remote: &Remote| Some(remote.origin.as_ref()?.host_str()?.to_owned());
        if url.is_none() && fork.as_ref().is_some_and(|fork| host(fork) != host(&remote)) {
            return Err(Error::new(
                Code::NoForge,
                "the remote that has the branches is not on the same host as trunk's",
                "push to a fork on the same forge, or set `stack.forgeUrl` if it has two hosts",
            ));
        }
        let fork = fork.map(|fork| self::repository(&fork, kind, &root)).transpose()?;
        let fork = fork.filter(|fork| !fork.eq_ignore_ascii_case(&repository));
        let is_configured = (settings.kind.is_some() && settings.kind_is_local) || url.is_some();
        Ok(Self { kind, root, repository, fork, is_configured })
    }

    /// The host, with its port if that is not the usual one.
    pub fn host(&self) -> &str {
        self.root.authority()
    }

    pub fn is_public(&self) -> bool {
        public_kind(self.host()) == Some(self.kind)
    }

    pub fn web(&self) -> String {
        self.under_root(&self.repository)
    }

    /// The address of `path` in the REST API.
    pub fn api(&self, path: &str) -> String {
        match self.kind {
            Kind::Github if self.is_public() => format!("https://api.{}/{path}", self.host()),
            Kind::Github => self.under_root(&format!("api/v3/{path}")),
            Kind::Gitlab => self.under_root(&format!("api/v4/{path}")),
            Kind::Gitea => self.under_root(&format!("api/v1/{path}")),
        }
    }

    /// The address of `repository` in the REST API.
    pub fn repository_api(&self, repository: &str) -> String {
        self.api(&match self.kind {
            Kind::Gitlab => format!("projects/{}", encode(repository)),
            _ => format!("repos/{}", encode(repository).replace("%2F", "/")),
        })
    }

    pub fn graphql(&self) -> String {
        if self.is_public() { self.api("graphql") } else { self.under_root("api/graphql") }
    }

    /// The repository that has our branches.
    pub fn source(&self) -> &str {
        self.fork.as_deref().unwrap_or(&self.repository)
    }

    fn under_root(&self, path: &str) -> String {
        format!("{}/{path}", self.root.as_str().trim_end_matches('/'))
    }
}

/// Percent-encodes one path component or query value.
pub(super) fn encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

pub(super) fn owner(repository: &str) -> &str {
    repository.split('/').next().unwrap_or_default()
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

fn no_repository() -> Error {
    Error::new(
        Code::NoForge,
        "the remote's URL does not name a repository on a forge",
        "use `git remote set-url` to set a URL like https://HOST/OWNER/NAME.git",
    )
}

fn configured_root(text: &str) -> Result<Url> {
    let root = || {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let path = url.path().trim_end_matches('/');
        let suffixes = ["/api/v1", "/api/v3", "/api/v4", "/api/graphql", "/api"];
        let mut root = remote::origin(&url.origin().ascii_serialization())?;
        root.set_path(suffixes.iter().find_map(|api| path.strip_suffix(api)).unwrap_or(path));
        Some(root)
    };
    root().ok_or_else(|| {
        Error::new(
            Code::InvalidConfig,
            "`stack.forgeUrl` is not an http or https address",
            "set it to the forge's front page, like https://git.example.com",
        )
    })
}

fn public_kind(host: &str) -> Option<Kind> {
    match host {
        "github.com" => Some(Kind::Github),
        // Enterprise Cloud with data residency.
        _ if host.ends_with(".ghe.com") => Some(Kind::Github),
        "gitlab.com" => Some(Kind::Gitlab),
        "codeberg.org" | "gitea.com" => Some(Kind::Gitea),
        _ => None,
    }
}

fn kind(setting: Option<&str>, root: &Url) -> Result<Kind> {
    if let Some(name) = setting {
        return name.to_ascii_lowercase().parse().map_err(|_| {
            let message = format!("`stack.forge` is {name:?}, which is not a known forge");
            Error::new(Code::InvalidConfig, message, "set it to github, gitlab, gitea or forgejo")
        });
    }
    let host = root.host_str().unwrap_or_default();
    public_kind(host)
        .or_else(|| host.split(['.', '-']).find_map(|word| word.parse().ok()))
        .ok_or_else(|| {
            Error::new(
                Code::NoForge,
                format!("cannot tell what kind of forge {host} is"),
                SET_FORGE,
            )
        })
}

fn repository(remote: &Remote, kind: Kind, root: &Url) -> Result<String> {
    let path = remote.path.as_slice();
    let path = if kind != Kind::Gitlab || remote.origin.is_none() {
        &path[path.len().saturating_sub(2)..]
    } else if remote.is_web {
        path.strip_prefix(remote::components(root.path()).as_slice()).unwrap_or(path)
    } else {
        path
    };
    (path.len() >= 2).then(|| path.join("/")).ok_or_else(no_repository)
}
