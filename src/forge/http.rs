//! The only place that talks to a forge: retries, rate limits, redirects and paging.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Method, Request};
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::Kind;
use super::pace::Pace;
use super::reply::{self, Reply};
use super::site::{self, CHECK_ADDRESS, Site};
use super::token::Token;
use crate::error::{Error, Result};
use crate::fault;
use crate::progress::Progress;

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_WAIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: u32 = 5;
const GITHUB_VERSION: &str = "2022-11-28";
const MAX_PAGES: usize = 200;
/// Enough for a hundred reviews with the longest descriptions.
const MAX_BODY: u64 = 128 << 20;
const INSTALL_CA: &str = "if a private CA signed its certificate, install that CA, or on Linux \
                          set `SSL_CERT_FILE` to its PEM file";

/// Why one attempt failed.
pub(super) enum Failure {
    /// The forge may or may not have acted, and another attempt may work.
    Transient(Error),
    Permanent(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

pub(crate) struct Client<'a> {
    pub(super) site: Site,
    token: RefCell<Token>,
    pace: Pace,
    agent: ureq::Agent,
    progress: &'a dyn Progress,
}

impl<'a> Client<'a> {
    pub(super) fn new(
        site: Site,
        token: Token,
        timeout: Duration,
        progress: &'a dyn Progress,
    ) -> Self {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .user_agent(concat!("stack/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if site::is_loopback(&site.root) {
            config = config.proxy(None);
        }
        let (token, pace) = (RefCell::new(token), Pace::default());
        Self { site, token, pace, agent: config.build().new_agent(), progress }
    }

    /// Makes a server's text safe to print: one short line, without the token.
    pub(super) fn sanitize(&self, text: &str) -> String {
        self.token.borrow().sanitize(text)
    }

    /// The API address of `path` in the repository.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.site.repository_api(&self.site.repository))
    }

    /// Sends a request that is safe to repeat. A 4xx status is returned as a reply, not an error.
    pub(super) fn send(&self, method: Method, url: &str, body: Option<&Value>) -> Result<Reply> {
        retry(|| self.send_once(&method, url, body))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T> {
        self.read(self.send(Method::GET, url, None)?)
    }

    /// Like [`Self::get`], but `None` if the item or the feature does not exist.
    pub(super) fn find<T: DeserializeOwned>(&self, url: &str) -> Result<Option<T>> {
        let reply = self.send(Method::GET, url, None)?;
        (!reply.is_not_found()).then(|| self.read(reply)).transpose()
    }

    /// Changes `path` in the repository. The request must be safe to repeat.
    pub(super) fn write(&self, method: Method, path: &str, body: &Value) -> Result<()> {
        self.accept(self.send(method, &self.url(path), Some(body))?).map(drop)
    }

    /// Deletes `path` in the repository, if it exists.
    pub(super) fn delete(&self, path: &str) -> Result<()> {
        let reply = self.send(Method::DELETE, &self.url(path), None)?;
        if reply.is_not_found() { Ok(()) } else { self.accept(reply).map(drop) }
    }

    /// Reads a list with one request.
    pub(super) fn get_list<T: DeserializeOwned>(&self, url: &str) -> Result<Vec<T>> {
        self.parse_list(&self.get(url)?, "")
    }

    /// Reads every page of the list at `path` in the repository.
    pub(super) fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_at(path, "")
    }

    /// Like [`Self::list`], where each page has its items at the JSON pointer `at`.
    pub(super) fn list_at<T: DeserializeOwned>(&self, path: &str, at: &str) -> Result<Vec<T>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let size = if self.site.kind == Kind::Gitea { "limit=50" } else { "per_page=100" };
        let url = self.url(&format!("{path}{separator}{size}"));
        let (mut all, mut next) = (Vec::new(), url.clone());
        for page in 1..=MAX_PAGES {
            let reply = self.send(Method::GET, &next, None)?;
            let link = reply.next_link().map(|link| self.resolve(&next, link)).transpose()?;
            let total = reply.header("x-total-count").and_then(|count| count.parse().ok());
            let before = all.len();
            all.extend(self.parse_list(&self.accept(reply)?, at)?);
            next = match link {
                Some(link) => link,
                // Some of Gitea's lists give a count and no `Link`.
                None if all.len() > before && total > Some(all.len()) => {
                    format!("{url}&page={}", page + 1)
                }
                None => return Ok(all),
            };
        }
        Err(self.site.unavailable(&format!("sent a list of over {MAX_PAGES} pages"), CHECK_ADDRESS))
    }

    /// Sends a request. After a rate limit it waits, but the caller must decide whether to repeat it.
    pub(super) fn send_once(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Failure> {
        let (mut url, mut redirects) = (url.to_owned(), 0);
        let is_query =
            body.and_then(|it| it["query"].as_str()).is_some_and(|it| it.starts_with("query"));
        let is_write = method != Method::GET && !is_query;
        if is_write && self.site.kind == Kind::Github {
            std::thread::sleep(self.pace.pause_before_write(Instant::now()));
        }
        loop {
            let reply =
                self.on_remote(method, &url, body).map_err(|it| self.network_failure(&it))?;
            let wait = reply.retry_after(Timestamp::now());
            if reply.is_rate_limited() {
                let what = "is limiting the rate of requests";
                // GitHub's secondary limits may name no time, and its docs then ask for a minute.
                self.wait(what, wait.unwrap_or(MAX_WAIT))?;
                return Err(Failure::Transient(self.site.unavailable(what, "try again later")));
            } else if reply.status == 401 && self.token.borrow_mut().renew(&self.site) {
                continue;
            } else if reply.status >= 500 {
                let what = format!("failed: {}", reply.message);
                wait.map_or(Ok(()), |wait| self.wait(&what, wait))?;
                return Err(Failure::Transient(self.site.unavailable(&what, "try again later")));
            } else if (300..400).contains(&reply.status) {
                redirects += 1;
                let keeps_method = method == Method::GET || matches!(reply.status, 307 | 308);
                let target = reply.header("location");
                let target = target.filter(|_| keeps_method && redirects <= MAX_REDIRECTS);
                url = self.resolve(&url, target.ok_or_else(|| self.site.bad_redirect())?)?;
            } else {
                if is_write && reply.is_success() {
                    fault::point("forge-write");
                }
                return Ok(reply);
            }
        }
    }

    /// The last `size` bytes of the text at `url`, or `None` if it cannot be had.
    ///
    /// GitHub redirects to a signed link on another host, which must not get the token.
    pub(super) fn download_end(&self, url: &str, size: usize) -> Option<String> {
        let mut response = self.agent.run(self.request(&Method::GET, url).body(()).ok()?).ok()?;
        if response.status().is_redirection() {
            let target = Url::parse(url)
                .ok()?
                .join(response.headers().get("location")?.to_str().ok()?)
                .ok()?;
            let is_safe = target.scheme() == "https" || target.host() == self.site.root.host();
            response = is_safe.then(|| self.agent.get(target.as_str()).call().ok())??;
        }
        let is_success = response.status().is_success();
        let bytes = response
            .body_mut()
            .with_config()
            .limit(MAX_BODY)
            .read_to_vec()
            .ok()
            .filter(|_| is_success)?;
        Some(
            self.token
                .borrow()
                .hide(&String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(size)..])),
        )
    }

    fn request(&self, method: &Method, url: &str) -> ureq::http::request::Builder {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header("accept", "application/json")
            .header("authorization", self.token.borrow().header(self.site.kind));
        match self.site.kind {
            Kind::Github => request.header("x-github-api-version", GITHUB_VERSION),
            _ => request,
        }
    }

    /// The body of a successful reply, or the error for a failed one.
    pub(super) fn accept(&self, reply: Reply) -> Result<Value> {
        if reply.is_success() { Ok(reply.json) } else { Err(self.site.error_for(&reply)) }
    }

    pub(super) fn read<T: DeserializeOwned>(&self, reply: Reply) -> Result<T> {
        self.parse(&self.accept(reply)?, "")
    }

    /// Reads the part of `json` at the JSON pointer `at`; `""` is all of it.
    pub(super) fn parse<T: DeserializeOwned>(&self, json: &Value, at: &str) -> Result<T> {
        let parsed = match json.pointer(at) {
            Some(part) => T::deserialize(part).map_err(|cause| cause.to_string()),
            None => Err(format!("missing field `{}`", at.trim_start_matches('/'))),
        };
        parsed.map_err(|why| self.site.invalid_reply(&self.sanitize(&why)))
    }

    /// Gitea sends null for an empty list, and for an item that it fails to load.
    fn parse_list<T: DeserializeOwned>(&self, json: &Value, at: &str) -> Result<Vec<T>> {
        let items: Option<Vec<Option<T>>> = self.parse(json, at)?;
        Ok(items.into_iter().flatten().flatten().collect())
    }

    fn on_remote(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, ureq::Error> {
        let request = self.request(method, url);
        let response = match body {
            Some(body) => self
                .agent
                .run(request.header("content-type", "application/json").body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        };
        let (head, mut body) = response?.into_parts();
        let bytes = body.with_config().limit(MAX_BODY).read_to_vec()?;
        let json = serde_json::from_slice(&bytes).unwrap_or_else(|_| "not JSON".into());
        let mut message = self.sanitize(&reply::error_message(&json));
        if message.is_empty() {
            message = format!("HTTP {}", head.status);
        }
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, json, message })
    }

    /// The target of a redirect or a `Link`. It gets the token, so it must have the same origin.
    fn resolve(&self, from: &str, target: &str) -> Result<String> {
        let join = |from: Url| from.join(target).ok().filter(|to| to.origin() == from.origin());
        let to = Url::parse(from).ok().and_then(join);
        to.map(String::from).ok_or_else(|| self.site.bad_redirect())
    }

    /// Waits if the wait is short. Otherwise fails, and says when to try again.
    fn wait(&self, why: &str, wait: Duration) -> Result<()> {
        let span = match wait.as_secs() {
            seconds @ ..120 => format!("{seconds} s"),
            seconds => format!("{} minutes", seconds.div_ceil(60)),
        };
        if wait > MAX_WAIT {
            return Err(self.site.unavailable(why, &format!("try again in {span}")));
        }
        self.progress.begin(&format!("Waiting {span}: {} {why}", self.site.host()));
        std::thread::sleep(wait);
        self.progress.end();
        Ok(())
    }

    fn network_failure(&self, cause: &ureq::Error) -> Failure {
        let why = self.sanitize(&cause.to_string());
        let (what, hint) = match cause {
            ureq::Error::Timeout(_) => {
                ("the request timed out", "try again, or raise `stack.forgeTimeout`")
            }
            // By the message, since a failed TLS handshake can be wrapped in an I/O error.
            _ if why.to_lowercase().contains("certificate") => (&*why, INSTALL_CA),
            _ => (&*why, "check the network and `stack.forgeUrl`, then try again"),
        };
        Failure::Transient(self.site.unavailable(&format!("could not be reached: {what}"), hint))
    }
}

/// Retries a transient failure a few times, with exponential backoff.
pub(super) fn retry<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
    let mut retries = 0;
    loop {
        match attempt() {
            Ok(done) => return Ok(done),
            Err(Failure::Transient(_)) if retries < RETRIES => {
                std::thread::sleep(FIRST_BACKOFF * 2u32.pow(retries));
                retries += 1;
            }
            Err(Failure::Transient(error) | Failure::Permanent(error)) => return Err(error),
        }
    }
}
