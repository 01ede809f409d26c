//! A forge's reply: its error message, its next page, and how long it asks us to wait.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use ureq::http::HeaderMap;

#[derive(Clone)]
pub(super) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// A string if the body is not JSON, so that it cannot be read as an empty list.
    pub json: Value,
    /// The error message, safe to print.
    pub message: String,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self.status, 404 | 410)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    /// Whether the message contains any of these lower-case phrases.
    pub fn mentions(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    pub fn next_link(&self) -> Option<&str> {
        self.headers.get_all("link").iter().find_map(|value| next_link(value.to_str().ok()?))
    }

    pub fn is_rate_limited(&self) -> bool {
        let has_headers = self.is_quota_used() || self.header("retry-after").is_some();
        self.status == 429 || self.status == 403 && (has_headers || self.mentions(&["rate limit"]))
    }

    /// How long it asks us to wait from `now`, if it says.
    pub fn retry_after(&self, now: Timestamp) -> Option<Duration> {
        let until = |second: i64| second.saturating_sub(now.as_second()).max(1).unsigned_abs();
        let retry_after = self.header("retry-after").and_then(|text| {
            let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
            text.parse().ok().or_else(|| Some(until(date()?.as_second())))
        });
        let reset = || Some(until(self.rate_limit("reset").filter(|_| self.is_quota_used())?));
        retry_after.or_else(reset).map(Duration::from_secs)
    }

    fn is_quota_used(&self) -> bool {
        self.rate_limit("remaining") == Some(0)
    }

    fn rate_limit(&self, name: &str) -> Option<i64> {
        let header = |prefix| self.header(&format!("{prefix}ratelimit-{name}"));
        header("x-").or_else(|| header(""))?.parse().ok()
    }
}

pub(super) fn next_link(header: &str) -> Option<&str> {
    header.split('<').skip(1).find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        let mut pairs = parameters.split([';', ',']).filter_map(|pair| pair.split_once('='));
        let (_, relations) = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
        relations.split(['"', ' ']).any(|word| word.eq_ignore_ascii_case("next")).then_some(target)
    })
}

/// The messages in an error's body. Their shape varies, even on one forge, so they have no struct.
pub(super) fn error_message(body: &Value) -> String {
    let keys = ["message", "error", "error_description", "errors"];
    joined(keys.iter().map(|key| describe(&body[key])))
}

fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => joined(items.iter().map(describe)),
        Value::Object(fields) if fields.contains_key("message") => describe(&value["message"]),
        Value::Object(fields) if fields.contains_key("code") => {
            ["field", "code"].map(|key| describe(&value[key])).join(" ")
        }
        Value::Object(fields) => {
            joined(fields.iter().map(|(field, why)| format!("{field} {}", describe(why))))
        }
        _ => String::new(),
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
