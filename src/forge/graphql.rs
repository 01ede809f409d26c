//! GitHub's GraphQL API, for what its REST API cannot do.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Method;

use super::http::Client;
use super::reply::Reply;
use crate::error::Result;

/// Reads the part of the reply at the JSON pointer `at`. `hint` is for errors of an unknown type.
pub(super) fn request<T: DeserializeOwned>(
    client: &Client,
    (query, variables): (&str, Value),
    at: &str,
    hint: &str,
) -> Result<T> {
    let (site, body) = (&client.site, json!({ "query": query, "variables": variables }));
    let reply = client.send(Method::POST, &site.graphql(), Some(&body))?;
    // GraphQL reports errors with status 200.
    match reply.json["errors"].get(0).map(|error| error["type"].as_str()) {
        None => client.parse(&client.accept(reply)?, at),
        Some(Some("FORBIDDEN" | "INSUFFICIENT_SCOPES")) => {
            Err(site.error_for(&Reply { status: 403, ..reply }))
        }
        Some(Some("RATE_LIMITED")) => {
            Err(site.unavailable(&format!("refused: {}", reply.message), "try again in an hour"))
        }
        Some(_) => Err(site.refused(&reply, hint)),
    }
}
