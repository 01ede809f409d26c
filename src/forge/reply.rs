//! Reads a forge's answer: its words, its next page, and how long it wants us to wait.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use ureq::http::HeaderMap;

#[derive(Clone)]
pub(super) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// `Null` if the body is not JSON.
    pub json: Value,
    /// What it says went wrong, fit to show.
    pub words: String,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_absent(&self) -> bool {
        matches!(self.status, 404 | 410)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    /// Whether its words have any of these lower-case phrases.
    pub fn says(&self, phrases: &[&str]) -> bool {
        let words = self.words.to_lowercase();
        phrases.iter().any(|phrase| words.contains(phrase))
    }

    pub fn next_link(&self) -> Option<&str> {
        self.headers.get_all("link").iter().find_map(|value| next_link(value.to_str().ok()?))
    }

    pub fn is_rate_limited(&self) -> bool {
        let is_marked = || {
            self.is_spent() || self.header("retry-after").is_some() || self.says(&["rate limit"])
        };
        self.status == 429 || self.status == 403 && is_marked()
    }

    /// How long it asks us to wait from `now`, if it says.
    pub fn wait(&self, now: Timestamp) -> Option<Duration> {
        let until = |second: i64| second.saturating_sub(now.as_second()).max(1).unsigned_abs();
        let retry_after = self.header("retry-after").and_then(|text| {
            let date = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
            text.parse().ok().or_else(|| Some(until(date()?.as_second())))
        });
        let reset = || Some(until(self.limit("reset").filter(|_| self.is_spent())?));
        retry_after.or_else(reset).map(Duration::from_secs)
    }

    fn is_spent(&self) -> bool {
        self.limit("remaining") == Some(0)
    }

    fn limit(&self, name: &str) -> Option<i64> {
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

/// The complaints in an error's body, in any of the forges' shapes.
pub(super) fn complaints(body: &Value) -> String {
    let keys = ["message", "error", "error_description", "errors"];
    joined(keys.iter().map(|key| complaint(&body[key])))
}

fn complaint(value: &Value) -> String {
    match value {
        Value::String(words) => words.clone(),
        Value::Array(items) => joined(items.iter().map(complaint)),
        Value::Object(fields) if fields.contains_key("message") => complaint(&value["message"]),
        Value::Object(fields) if fields.contains_key("code") => {
            format!("{} {}", text(&value["field"]), text(&value["code"]))
        }
        Value::Object(fields) => {
            joined(fields.iter().map(|(field, why)| format!("{field} {}", complaint(why))))
        }
        _ => String::new(),
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}

/// A string field; empty if it is null or missing.
pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list field; empty if it is null or missing.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
