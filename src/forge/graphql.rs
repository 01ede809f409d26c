//! GitHub's GraphQL API, for what its REST API cannot do, or only with many requests.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::Client;
use super::reply::Reply;
use super::site::CHECK_ADDRESS;
use crate::error::Result;
use crate::hint::Hint;

/// Fields that a token may be refused while it can read the rest. They are then null.
const OPTIONAL: [&str; 4] =
    ["statusCheckRollup", "branchProtectionRule", "rules", "requestedReviewer"];

/// One page of a list.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Nodes<T> {
    nodes: Vec<Option<T>>,
    page_info: Option<PageInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> Nodes<T> {
    /// The cursor of the next page, if there is one.
    pub fn next_page(&self) -> Option<&str> {
        self.page_info.as_ref().filter(|it| it.has_next_page)?.end_cursor.as_deref()
    }

    /// Whether it has items that the token may not read.
    pub fn has_hidden(&self) -> bool {
        self.nodes.iter().any(Option::is_none)
    }
}

impl<T> IntoIterator for Nodes<T> {
    type Item = T;
    type IntoIter = std::iter::Flatten<std::vec::IntoIter<Option<T>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.nodes.into_iter().flatten()
    }
}

/// The errors of a reply with status 200, except those about an [`OPTIONAL`] field.
fn errors(reply: &Reply) -> impl Iterator<Item = &Value> {
    let is_optional = |error: &Value| {
        let mut path = error["path"].as_array().into_iter().flatten();
        error["type"] == "FORBIDDEN" && path.any(|it| OPTIONAL.iter().any(|name| it == name))
    };
    reply.json["errors"].as_array().into_iter().flatten().filter(move |it| !is_optional(it))
}

pub(super) fn has_errors(reply: &Reply) -> bool {
    errors(reply).next().is_some()
}

/// Fails for what any request can run into. The caller must look for other errors.
pub(super) fn send(client: &Client, query: &str, variables: Value) -> Result<Reply> {
    let (site, body) = (&client.site, json!({ "query": query, "variables": variables }));
    let reply = client.send(Method::POST, &site.graphql(), Some(&body))?;
    let status = match errors(&reply).next().and_then(|error| error["type"].as_str()) {
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => 403,
        Some("NOT_FOUND") => 404,
        Some("RATE_LIMITED") => {
            let why = format!("refused: {}", reply.message);
            return Err(site.unavailable(&why, "try again in an hour"));
        }
        _ => reply.status,
    };
    let reply = Reply { status, ..reply };
    if reply.is_success() { Ok(reply) } else { Err(site.error_for(&reply)) }
}

/// Reads the part of the reply at the JSON pointer `at`. `hint` is for errors of an unknown type.
pub(super) fn request<T: DeserializeOwned>(
    client: &Client,
    (query, variables): (&str, Value),
    at: &str,
    hint: impl Into<Hint>,
) -> Result<T> {
    match send(client, query, variables)? {
        reply if has_errors(&reply) => Err(client.site.refused(&reply, hint)),
        reply => client.parse(&reply.json, at),
    }
}

/// Reads `fields` of the repository. `declared` gives the types of the `variables`.
pub(super) fn in_repository(
    client: &Client,
    (declared, fields): (&str, &str),
    mut variables: Value,
) -> Result<Value> {
    let (owner, name) = client.site.repository.split_once('/').unwrap_or_default();
    (variables["owner"], variables["name"]) = (owner.into(), name.into());
    let query = format!(
        "query($owner: String!, $name: String! {declared}) {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
    );
    let query = query.split_whitespace().collect::<Vec<_>>().join(" ");
    request(client, (&query, variables), "/data/repository", CHECK_ADDRESS)
}
