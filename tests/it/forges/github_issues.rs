//! The issues, in GitHub's words.

use serde_json::{Value, json};

use super::github::user;
use super::issues::{Entry, Issue};
use super::model::Model;
use super::wire::{Call, Reply, TIME};
use super::{AUTHOR, NAME, OWNER, READER, REVIEWER};

/// Links take an issue's id, which is not its number.
const ID_BASE: u64 = 9_000_000;

/// `args` are the parts of the path after the repository.
pub fn answer(model: &mut Model, call: &Call, route: &str, args: &[&str]) -> Result<Reply, Reply> {
    let (me, text) = (model.issues.caller(), |field| call.text(field).unwrap_or_default());
    model.fits(text("body")).map_err(|_| Reply::error(422, "body is too long"))?;
    let n = match route {
        "issues" => return Ok(list(model, call)),
        "open" => model.issues.open(me, text("title"), text("body")),
        "edit-comment" => {
            return Ok(Reply::new(
                200,
                comment(&model.issues.edit_comment(args[0], text("body"))?),
            ));
        }
        "permission" => {
            let role = if [AUTHOR, REVIEWER].contains(&args[0]) { "write" } else { "read" };
            return Ok(Reply::new(200, json!({"permission": role, "role_name": role})));
        }
        "blockers" | "block" | "unblock" | "children" | "nest" if model.issues.is_basic => {
            return Err(Reply::error(404, "Not Found"));
        }
        _ => model.issues.find(args[0])?,
    };
    let by_id =
        |id: &str| model.issues.find(&id.parse::<u64>().unwrap().wrapping_sub(ID_BASE).to_string());
    let whole =
        |numbers: &[u64]| numbers.iter().map(|&n| issue(model, model.issues.get(n))).collect();
    let found = model.issues.get(n);
    match route {
        "comments" => return Ok(call.page(found.comments.iter().map(comment).collect())),
        "events" => return Ok(call.page(found.events.iter().map(event).collect())),
        "blockers" => return Ok(call.page(whole(&found.seen.blockers))),
        "children" => return Ok(call.page(whole(&found.seen.children))),
        "comment" => {
            return Ok(Reply::new(201, comment(&model.issues.comment(me, n, text("body")))));
        }
        "edit" => {
            model.issues.describe(n, call, "body");
            call.text("state").inspect(|state| model.issues.at(n).seen.is_open = *state == "open");
        }
        "label" => call
            .texts("labels")
            .iter()
            .for_each(|name| _ = model.issues.set_label(me, n, name, true)),
        "unlabel" => {
            let (name, _) = url::form_urlencoded::parse(args[1].as_bytes()).next().unwrap();
            if !model.issues.set_label(me, n, &name, false) {
                return Err(Reply::error(404, "Label does not exist"));
            }
        }
        "block" => {
            let by = by_id(&call.body["issue_id"].to_string())?;
            if !model.issues.block(n, by) {
                return Err(Reply::error(422, "Validation Failed"));
            }
        }
        "unblock" => {
            let by = by_id(args[1])?;
            model.issues.at(n).seen.blockers.retain(|&blocker| blocker != by);
        }
        "nest" => {
            let child = by_id(&call.body["sub_issue_id"].to_string())?;
            if model.issues.all.iter().any(|issue| issue.seen.children.contains(&child)) {
                return Err(Reply::error(422, "Validation Failed"));
            }
            model.issues.at(n).seen.children.push(child);
        }
        _ => {}
    }
    if route.ends_with("label") {
        return Ok(Reply::new(200, issue(model, model.issues.get(n))["labels"].take()));
    }
    let status = if call.method == "POST" { 201 } else { 200 };
    Ok(Reply::new(status, issue(model, model.issues.get(n))))
}

/// Pull requests are listed among the issues.
fn list(model: &Model, call: &Call) -> Reply {
    let found = model.issues.listed(call, call.param("state").unwrap_or("open"), "open", "since");
    let pulls = model.reviews.iter().map(|review| {
        json!({
            "id": 7000 + review.number, "number": review.number, "title": review.title,
            "body": review.body, "state": "open", "labels": review.labels, "user": user(AUTHOR),
            "author_association": "MEMBER", "created_at": TIME, "pull_request": {"url": null},
        })
    });
    call.page(found.into_iter().map(|it| issue(model, it)).chain(pulls).collect())
}

/// The reviewer keeps their membership private, so it does not show.
fn association(login: &str) -> &'static str {
    match login {
        AUTHOR => "MEMBER",
        READER => "COLLABORATOR",
        REVIEWER => "CONTRIBUTOR",
        _ => "NONE",
    }
}

fn issue(model: &Model, issue: &Issue) -> Value {
    let (seen, n) = (&issue.seen, issue.seen.number);
    json!({
        "id": ID_BASE + n, "number": n, "title": seen.title,
        "body": Some(&seen.body).filter(|body| !body.is_empty()),
        "html_url": format!("{}/{OWNER}/{NAME}/issues/{n}", model.url),
        "state": if seen.is_open { "open" } else { "closed" },
        "labels": seen.labels.iter().map(|name| json!({"name": name})).collect::<Value>(),
        "user": user(&issue.by), "author_association": association(&issue.by),
        "created_at": issue.at.to_string(),
    })
}

fn comment(entry: &Entry) -> Value {
    json!({
        "id": entry.id, "body": entry.text, "user": user(&entry.by),
        "author_association": association(&entry.by), "created_at": entry.at.to_string(),
    })
}

fn event((entry, adds): &(Entry, bool)) -> Value {
    json!({
        "id": entry.id, "event": if *adds { "labeled" } else { "unlabeled" },
        "actor": user(&entry.by), "label": {"name": entry.text}, "created_at": entry.at.to_string(),
    })
}

/// The answer to a GraphQL query, as opposed to a mutation. Each issue is also ready on another board.
pub fn query(model: &Model, call: &Call) -> Option<Value> {
    let query = call.text("query").filter(|query| query.starts_with("query"))?;
    if query.starts_with("query { viewer") {
        return Some(json!({"data": {"viewer": {"login": model.issues.caller()}}}));
    }
    let n = call.body["variables"]["number"].as_u64().filter(|_| query.contains("projectItems"))?;
    let card = |board: u64, status: Option<&str>| {
        json!({
            "project": {"url": format!("{}/orgs/{OWNER}/projects/{board}", model.url)},
            "fieldValueByName": status.map(|name| json!({"__typename": "ProjectV2ItemFieldSingleSelectValue", "name": name})),
        })
    };
    let nodes = [card(2, Some("Ready")), card(1, model.issues.get(n).status.as_deref())];
    Some(json!({"data": {"repository": {"issue": {"projectItems": {"nodes": nodes}}}}}))
}
