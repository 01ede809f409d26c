//! The only place that talks to a forge: retries, rate limits, redirects and paging.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use ureq::http::{Method, Request};
use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::reply::{self, Reply};
use super::site::{self, Site};
use super::token::{self, Token};
use crate::error::{Code, Error, Result};
use crate::fault;
use crate::progress::Progress;

const RETRIES: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: u32 = 5;
const MOST_PAGES: usize = 200;
/// A hundred reviews with the longest descriptions fit.
const LARGEST_BODY: u64 = 128 << 20;
const CHECK_ADDRESS: &str = "check the remote's URL, `stack.forge` and `stack.forgeUrl`";

/// Why one try failed.
pub(super) enum Failure {
    /// The forge may or may not have acted, and another try may work.
    Unsure(Error),
    Final(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

pub(super) struct Client<'a> {
    pub site: Site,
    token: Token,
    agent: ureq::Agent,
    progress: &'a dyn Progress,
}

impl<'a> Client<'a> {
    pub fn new(site: Site, token: Token, timeout: Duration, progress: &'a dyn Progress) -> Self {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .user_agent(concat!("stack/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        if site::is_loopback(&site.root) {
            config = config.proxy(None);
        }
        Self { site, token, agent: config.build().new_agent(), progress }
    }

    pub fn get(&self, url: &str) -> Result<Value> {
        self.accept(self.send(Method::GET, url, None)?)
    }

    /// Sends a request that is safe to repeat. A 4xx is a reply like any other.
    pub fn send(&self, method: Method, url: &str, body: Option<&Value>) -> Result<Reply> {
        persist(|| self.send_once(&method, url, body))
    }

    /// Like [`Self::get`], but `None` where there is no such thing, or no such feature.
    pub fn find(&self, url: &str) -> Result<Option<Value>> {
        let reply = self.send(Method::GET, url, None)?;
        (!reply.is_absent()).then(|| self.accept(reply)).transpose()
    }

    /// Sends a request that must take effect, and is safe to repeat.
    pub fn write(&self, method: Method, url: &str, body: &Value) -> Result<Value> {
        self.accept(self.send(method, url, Some(body))?)
    }

    /// Deletes what may be gone already.
    pub fn delete(&self, url: &str) -> Result<()> {
        let reply = self.send(Method::DELETE, url, None)?;
        if reply.is_absent() { Ok(()) } else { self.accept(reply).map(drop) }
    }

    /// Every item of a list, which is each page's body or its field `field`.
    pub fn list(&self, url: &str, field: Option<&str>) -> Result<Vec<Value>> {
        let (mut all, mut next) = (Vec::new(), url.to_owned());
        for page in 1..=MOST_PAGES {
            let reply = self.send(Method::GET, &next, None)?;
            let link = reply.next_link().map(|link| self.resolve(&next, link)).transpose()?;
            let total = reply.header("x-total-count").and_then(|count| count.parse().ok());
            let before = all.len();
            match (self.accept(reply)?, field) {
                (Value::Array(items), None) => all.extend(items),
                (body @ Value::Object(_), Some(field)) => {
                    all.extend_from_slice(reply::items(&body[field]));
                }
                _ => return Err(self.garbled()),
            }
            next = match link {
                Some(link) => link,
                // Some of Gitea's lists give a count and no `Link`.
                None if all.len() > before && total > Some(all.len()) => {
                    format!("{url}&page={}", page + 1)
                }
                None => return Ok(all),
            };
        }
        Err(self.unavailable(&format!("sent a list of over {MOST_PAGES} pages"), CHECK_ADDRESS))
    }

    /// Sends a request, and again only where the forge says that it did not act on it.
    pub fn send_once(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Failure> {
        let (mut url, mut redirects, mut waits) = (url.to_owned(), 0, 0);
        loop {
            let reply = self.exchange(method, &url, body).map_err(|cause| self.lost(&cause))?;
            let wait = reply.wait(Timestamp::now());
            if reply.is_rate_limited() {
                waits += 1;
                self.wait("is limiting the rate of requests", wait, waits <= RETRIES)?;
            } else if reply.status >= 500 {
                let what = format!("failed: {}", reply.words);
                if wait.is_some() {
                    self.wait(&what, wait, true)?;
                }
                return Err(Failure::Unsure(self.unavailable(&what, "try again in a while")));
            } else if (300..400).contains(&reply.status) {
                redirects += 1;
                let keeps_method = method == Method::GET || matches!(reply.status, 307 | 308);
                let target = reply.header("location");
                let target = target.filter(|_| keeps_method && redirects <= MOST_REDIRECTS);
                url = self.resolve(&url, target.ok_or_else(|| self.misdirected())?)?;
            } else {
                if method != Method::GET && reply.is_success() && url != self.site.graphql() {
                    fault::point("forge-write");
                }
                return Ok(reply);
            }
        }
    }

    /// The body of a success, or else the error that the reply stands for.
    pub fn accept(&self, reply: Reply) -> Result<Value> {
        if reply.is_success() { Ok(reply.json) } else { Err(self.refusal(&reply)) }
    }

    pub fn refusal(&self, reply: &Reply) -> Error {
        let (host, repository) = (self.site.host(), &self.site.repository);
        let what = match reply.status {
            401 => "did not accept the token".to_owned(),
            403 => format!("denied the token that access to {repository}"),
            404 => format!("has no such thing in {repository}, or hides it from the token"),
            _ => return self.refused(reply, "put that right on the forge, then try again"),
        };
        let address =
            if reply.status == 404 { format!("; {CHECK_ADDRESS}") } else { String::new() };
        Error::new(
            Code::ForgeDenied,
            format!("{host} {what}: {}", reply.words),
            format!("use {}{address}", token::needed(self.site.kind)),
        )
    }

    pub fn refused(&self, reply: &Reply, hint: &str) -> Error {
        Error::new(
            Code::ForgeRefused,
            format!("{} refused: {}", self.site.host(), reply.words),
            hint,
        )
    }

    /// Makes the forge's own text fit to show.
    pub fn scrub(&self, text: &str) -> String {
        self.token.scrub(text)
    }

    /// The error for a success that is not what the API describes.
    pub fn garbled(&self) -> Error {
        self.unavailable(&format!("did not answer as {} does", self.site.kind), CHECK_ADDRESS)
    }

    fn exchange(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header("accept", "application/json")
            .header("authorization", self.token.header(self.site.kind));
        let response = match body {
            Some(body) => self
                .agent
                .run(request.header("content-type", "application/json").body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        };
        let (head, mut body) = response?.into_parts();
        let bytes = body.with_config().limit(LARGEST_BODY).read_to_vec()?;
        let json = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut words = self.scrub(&reply::complaints(&json));
        if words.is_empty() {
            words = format!("HTTP {}", head.status);
        }
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, json, words })
    }

    /// Where a redirect or a `Link` leads. The token goes with it, so it may not leave the origin.
    fn resolve(&self, from: &str, target: &str) -> Result<String> {
        let within = || {
            let from = Url::parse(from).ok()?;
            from.join(target).ok().filter(|to| to.origin() == from.origin())
        };
        within().map(String::from).ok_or_else(|| self.misdirected())
    }

    fn misdirected(&self) -> Error {
        Error::new(
            Code::ForgeRefused,
            format!("{} pointed to another address, where the token is not sent", self.site.host()),
            "if the repository has moved, update the remote's URL or `stack.forgeUrl`",
        )
    }

    /// Waits as asked if that is short and `may_wait`, or else says when to come back.
    fn wait(&self, why: &str, wait: Option<Duration>, may_wait: bool) -> Result<()> {
        let Some(wait) = wait else { return Err(self.unavailable(why, "try again in a minute")) };
        let span = match wait.as_secs() {
            seconds @ ..120 => format!("{seconds} s"),
            seconds => format!("{} minutes", seconds.div_ceil(60)),
        };
        if !may_wait || wait > LONGEST_WAIT {
            return Err(self.unavailable(why, &format!("try again in {span}")));
        }
        self.progress.begin(&format!("Waiting {span}: {} {why}", self.site.host()));
        std::thread::sleep(wait);
        self.progress.end();
        Ok(())
    }

    fn lost(&self, cause: &ureq::Error) -> Failure {
        Failure::Unsure(match cause {
            ureq::Error::Timeout(_) => self.unavailable(
                "did not answer in time: the request timed out",
                "try again, or raise `stack.forgeTimeout`",
            ),
            _ => {
                let why = self.scrub(&cause.to_string());
                self.unavailable(&format!("could not be reached: {why}"), unreachable_hint(&why))
            }
        })
    }

    fn unavailable(&self, what: &str, hint: &str) -> Error {
        Error::new(Code::ForgeUnavailable, format!("{} {what}", self.site.host()), hint)
    }
}

/// By its words, since a failed handshake can come wrapped in an I/O error.
fn unreachable_hint(why: &str) -> &'static str {
    if why.to_lowercase().contains("certificate") {
        "if a private CA signed its certificate, install that CA, or on Linux set `SSL_CERT_FILE` \
         to its PEM file"
    } else {
        "check the network and `stack.forgeUrl`, then try again"
    }
}

/// Tries again, a few times, while the outcome is unsure.
pub(super) fn persist<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T> {
    let mut retries = 0;
    loop {
        match attempt() {
            Ok(done) => return Ok(done),
            Err(Failure::Unsure(_)) if retries < RETRIES => {
                std::thread::sleep(FIRST_BACKOFF * 2u32.pow(retries));
                retries += 1;
            }
            Err(Failure::Unsure(error) | Failure::Final(error)) => return Err(error),
        }
    }
}

/// Percent-encodes one path component or query value.
pub(super) fn encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}
