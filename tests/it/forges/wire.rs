//! A request to a fake, and its reply.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use url::Url;

/// Far fewer than a real forge allows, so that a short list has several pages.
const PAGE_LIMIT: usize = 5;

pub const TIME: &str = "2025-01-01T00:00:00Z";

pub struct Call {
    pub method: String,
    pub url: Url,
    pub query: BTreeMap<String, String>,
    pub body: Value,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl Call {
    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.body[field].as_str()
    }

    pub fn texts(&self, field: &str) -> Vec<String> {
        let list = self.body[field].as_array().into_iter().flatten();
        list.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    fn count(&self, name: &str) -> Option<usize> {
        self.param(name)?.parse().ok().filter(|count| *count > 0)
    }

    pub fn page_number(&self) -> usize {
        self.count("page").unwrap_or(1)
    }

    /// The page asked for, with a `Link` to the next.
    pub fn page(&self, items: Vec<Value>) -> Reply {
        let size = self.count("per_page").unwrap_or(PAGE_LIMIT).min(PAGE_LIMIT);
        let (page, last) = (self.page_number(), items.len().div_ceil(size));
        let reply = Reply::new(200, items.into_iter().skip((page - 1) * size).take(size).collect());
        if page >= last {
            return reply;
        }
        let link = |page: usize, relation: &str| {
            let (mut url, mut query) = (self.url.clone(), self.query.clone());
            query.insert("page".into(), page.to_string());
            url.query_pairs_mut().clear().extend_pairs(query);
            format!("<{url}>; rel=\"{relation}\"")
        };
        reply.with("Link", format!("{}, {}", link(page + 1, "next"), link(last, "last")))
    }
}
