//! Works out which forge a remote is on, and where its API is. No error here quotes a URL, which
//! may hold a password.

use url::{Host, Url};

use super::remote::{self, Remote};
use super::{Kind, Settings};
use crate::error::{Code, Error, Result};

const NAME_IT: &str = "name it: `git config stack.forge github` (or gitlab, gitea) and \
                       `git config stack.forgeUrl https://HOST`";

/// A repository on a forge.
#[derive(Debug)]
pub(crate) struct Site {
    pub kind: Kind,
    /// The web site's root.
    pub root: Url,
    /// `owner/name`, with any subgroups between.
    pub repository: String,
    /// The repository that has our branches, where that is another.
    pub fork: Option<String>,
    /// Whether the user's settings chose this forge, rather than a guess from its name.
    pub is_named: bool,
}

impl Site {
    pub fn detect(settings: &Settings) -> Result<Self> {
        let remote = parse(settings.remote_url)?;
        let given = settings.url.map(configured_root).transpose()?;
        let mut root = given.clone().or_else(|| remote.origin.clone()).ok_or_else(|| {
            Error::new(Code::NoForge, "the remote is a local path, not a forge", NAME_IT)
        })?;
        let kind = kind(settings.kind, &root)?;
        if given.is_none() {
            if root.scheme() == "http" && !is_loopback(&root) {
                return Err(Error::new(
                    Code::NoForge,
                    "the remote uses plain http, which would expose the token",
                    "set `stack.forgeUrl` to the forge's https address, or its http one to allow it",
                ));
            }
            // On GitLab a sub-path cannot be told from a group.
            if remote.is_web && kind != Kind::Gitlab {
                root.set_path(&remote.path[..remote.path.len().saturating_sub(2)].join("/"));
            }
        }
        let repository = repository(&remote, kind, &root)?;
        let fork = settings.fork_url.map(parse).transpose()?;
        let host = |remote: &Remote| Some(remote.origin.as_ref()?.host_str()?.to_owned());
        if given.is_none() && fork.as_ref().is_some_and(|fork| host(fork) != host(&remote)) {
            return Err(Error::new(
                Code::NoForge,
                "the remote that has the branches is not on the same host as trunk's",
                "push to a fork on the same forge, or set `stack.forgeUrl` if the two are one",
            ));
        }
        let fork = fork.map(|fork| self::repository(&fork, kind, &root)).transpose()?;
        let fork = fork.filter(|fork| !fork.eq_ignore_ascii_case(&repository));
        let is_named = (settings.kind.is_some() && settings.kind_is_local) || given.is_some();
        Ok(Self { kind, root, repository, fork, is_named })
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
            Kind::Github if self.is_public() => format!("https://api.github.com/{path}"),
            Kind::Github => self.under_root(&format!("api/v3/{path}")),
            Kind::Gitlab => self.under_root(&format!("api/v4/{path}")),
            Kind::Gitea => self.under_root(&format!("api/v1/{path}")),
        }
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

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    })
}

fn parse(url: &str) -> Result<Remote> {
    Remote::parse(url).ok_or_else(no_repository)
}

fn no_repository() -> Error {
    Error::new(
        Code::NoForge,
        "the remote's URL does not name a repository on a forge",
        "`git remote set-url` it to one like https://HOST/OWNER/NAME.git",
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
            Error::new(Code::NoForge, format!("cannot tell what kind of forge {host} is"), NAME_IT)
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
