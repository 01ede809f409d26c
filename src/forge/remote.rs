//! Takes a git remote's URL apart, leaving behind any user name and password.

use url::Url;

pub(super) struct Remote {
    /// Where its web site would be; `None` for a local path.
    pub origin: Option<Url>,
    /// Whether it is an HTTP URL, whose path includes the site's own.
    pub is_web: bool,
    /// The path's components, without `.git`.
    pub path: Vec<String>,
}

impl Remote {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(path) = text.strip_prefix("file://") {
            return Self::new(None, false, path);
        }
        if text.contains("://") {
            let url = Url::parse(text).ok()?;
            return match url.scheme() {
                "http" | "https" => {
                    Self::new(Some(origin(&url.origin().ascii_serialization())?), true, url.path())
                }
                _ => Self::over_ssh(url.host_str()?, url.path()),
            };
        }
        // The colons of a bracketed IPv6 address do not end the host.
        let colon = text.find("]:").map(|at| at + 1).or_else(|| text.find(':'));
        match colon.map(|at| (&text[..at], &text[at + 1..])) {
            Some((login, path)) if !login.contains('/') => {
                Self::over_ssh(login.rsplit('@').next()?, path)
            }
            _ => Self::new(None, false, text),
        }
    }

    /// An ssh port says nothing of the web site's.
    fn over_ssh(host: &str, path: &str) -> Option<Self> {
        Self::new(Some(origin(&format!("https://{host}"))?), false, path)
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

/// Parses `scheme://host:port`, taking a public forge's other names for its own.
pub(super) fn origin(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let public = match url.host_str()? {
        "github.com" | "www.github.com" | "ssh.github.com" | "api.github.com" => "github.com",
        "gitlab.com" | "www.gitlab.com" | "altssh.gitlab.com" => "gitlab.com",
        _ => return Some(url),
    };
    Url::parse(&format!("https://{public}")).ok()
}
