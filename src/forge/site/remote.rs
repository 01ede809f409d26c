//! Splits a git remote's URL into a site and a path. It drops any user name and password.

use gix_url::Scheme;
use url::Url;

use super::public_kind;

pub(super) struct Remote {
    /// The origin of its web site; `None` for a local path.
    pub origin: Option<Url>,
    /// Whether it is an HTTP URL, whose path includes the site's own.
    pub is_web: bool,
    /// The path's components, without `.git`.
    pub path: Vec<String>,
}

impl Remote {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        // gix-url rejects some URLs that git accepts: a non-ASCII host, a space, or a bare `%`.
        if text.contains("://") && !text.starts_with("file://") {
            let url = Url::parse(text).ok()?;
            let is_web = matches!(url.scheme(), "http" | "https");
            // An ssh port says nothing about the web site's port.
            let ssh_site = format!("https://{}", url.host_str()?);
            let site = if is_web { url.origin().ascii_serialization() } else { ssh_site };
            return Self::new(Some(origin(&site)?), is_web, url.path());
        }
        // It also cannot read a user name before an IPv6 address, as in `git@[::1]:path`.
        let ipv6 = text.find("@[").filter(|at| !text[..*at].contains('/'));
        let url = gix_url::parse(ipv6.map_or(text, |at| &text[at + 1..])).ok()?;
        let site = match url.scheme {
            Scheme::File => None,
            // A remote helper's name is treated like an ssh alias.
            _ => Some(origin(&format!("https://{}", url.host().unwrap_or(url.scheme.as_str())))?),
        };
        Self::new(site, false, &url.path.to_string())
    }

    /// Replaces an ssh alias, such as `work` or `github.com-work`, with the host that it stands for.
    ///
    /// Any other name stays: a server's ssh address need not be that of its web site.
    pub fn without_alias(mut self, ssh_host: impl Fn(&str) -> Option<String>) -> Self {
        let real = |site: &Url| {
            let alias = site.domain().filter(|it| !self.is_web && public_kind(it).is_none())?;
            let real = origin(&format!("https://{}", ssh_host(alias)?))?;
            let host = real.domain()?;
            (public_kind(host).is_some() || !alias.contains('.') || alias.starts_with(host))
                .then_some(real)
        };
        if let Some(real) = self.origin.as_ref().and_then(real) {
            self.origin = Some(real);
        }
        self
    }

    fn new(origin: Option<Url>, is_web: bool, path: &str) -> Option<Self> {
        // An `@` here is the end of a password that was not escaped.
        if origin.is_some() && path.contains('@') {
            return None;
        }
        let path = path.trim_end_matches('/');
        let path = components(path.strip_suffix(".git").unwrap_or(path));
        Some(Self { origin, is_web, path })
    }
}

pub(super) fn components(path: &str) -> Vec<String> {
    path.split('/').filter(|part| !matches!(*part, "" | "." | "..")).map(str::to_owned).collect()
}

/// Parses `scheme://host:port`, and maps a public forge's other host names to its main one.
pub(super) fn origin(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let public = match url.host_str()? {
        "github.com" | "www.github.com" | "ssh.github.com" | "api.github.com" => "github.com",
        "gitlab.com" | "www.gitlab.com" | "altssh.gitlab.com" => "gitlab.com",
        _ => return Some(url),
    };
    Url::parse(&format!("https://{public}")).ok()
}
