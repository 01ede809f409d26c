//! The issues, in GitLab's words.

use serde_json::{Value, json};

use super::gitlab::{USERS, project_id, user};
use super::issues::{Entry, Issue};
use super::model::Model;
use super::wire::{Call, Reply, TIME};
use super::{AUTHOR, NAME, OWNER, READER, REVIEWER};

/// A link's id is its blocker's number plus this.
const LINK_BASE: u64 = 5000;

/// `args` are the parts of the path after the project.
pub fn answer(model: &mut Model, call: &Call, route: &str, args: &[&str]) -> Result<Reply, Reply> {
    let (me, text) = (model.issues.caller(), |field| call.text(field).unwrap_or_default());
    if [text("description"), text("body")]
        .iter()
        .flat_map(|text| text.lines())
        .any(|line| line.starts_with('/'))
    {
        return Err(Reply::error(400, "the fake runs no quick actions"));
    }
    let n = match route {
        "issues" => {
            let state = call.param("state").unwrap_or("all");
            let found = model.issues.listed(call, state, "opened", "updated_after");
            return Ok(call.page(found.into_iter().map(|it| issue(model, it)).collect()));
        }
        "open" => model.issues.open(me, text("title"), text("description")),
        "member" => return member(args[0]),
        _ => model.issues.find(args[0])?,
    };
    let found = model.issues.get(n);
    match route {
        "notes" => {
            let remark = json!({"id": 9999, "system": true, "body": "changed the description", "author": user(AUTHOR), "created_at": TIME});
            return Ok(call.page(found.comments.iter().rev().map(note).chain([remark]).collect()));
        }
        "events" => return Ok(call.page(found.events.iter().map(event).collect())),
        "links" => return Ok(Reply::new(200, links(model, n))),
        "note" => return Ok(Reply::new(201, note(&model.issues.comment(me, n, text("body"))))),
        "edit-note" => {
            return Ok(Reply::new(200, note(&model.issues.edit_comment(args[1], text("body"))?)));
        }
        "edit" => {
            model.issues.describe(n, call, "description");
            call.text("state_event")
                .inspect(|event| model.issues.at(n).seen.is_open = *event == "reopen");
            call.text("add_labels").inspect(|name| _ = model.issues.set_label(me, n, name, true));
            call.text("remove_labels")
                .inspect(|name| _ = model.issues.set_label(me, n, name, false));
        }
        "link" if model.issues.is_basic => {
            return Err(Reply::error(403, "Blocked issues not available for current license"));
        }
        "link" => {
            assert_eq!(
                [text("link_type"), text("target_project_id")],
                ["is_blocked_by", &format!("{OWNER}/{NAME}")]
            );
            let by = model.issues.find(&call.body["target_issue_iid"].to_string())?;
            if !model.issues.block(n, by) {
                return Err(Reply::error(409, "Issue(s) already assigned"));
            }
        }
        "unlink" => {
            model.issues.at(n).seen.blockers.retain(|by| (LINK_BASE + by).to_string() != args[1])
        }
        _ => {}
    }
    let status = if call.method == "POST" { 201 } else { 200 };
    Ok(Reply::new(status, issue(model, model.issues.get(n))))
}

fn member(id: &str) -> Result<Reply, Reply> {
    let level = match USERS.iter().find(|(_, known)| known.to_string() == id) {
        Some((AUTHOR | REVIEWER, _)) => 30,
        Some((READER, _)) => 20,
        _ => return Err(Reply::error(404, "404 Not found")),
    };
    Ok(Reply::new(200, json!({"access_level": level})))
}

/// Both ways, as each end has it.
fn links(model: &Model, n: u64) -> Value {
    let link = |other: &Issue| {
        let (kind, blocker) = match other.seen.number {
            by if model.issues.get(n).seen.blockers.contains(&by) => ("is_blocked_by", by),
            _ if other.seen.blockers.contains(&n) => ("blocks", n),
            _ => return None,
        };
        let mut link = issue(model, other);
        (link["link_type"], link["issue_link_id"]) = (json!(kind), json!(LINK_BASE + blocker));
        Some(link)
    };
    model.issues.all.iter().filter_map(link).collect()
}

fn issue(model: &Model, issue: &Issue) -> Value {
    let (seen, n) = (&issue.seen, issue.seen.number);
    json!({
        "id": 9000 + n, "iid": n, "project_id": project_id(OWNER), "title": seen.title,
        "description": Some(&seen.body).filter(|body| !body.is_empty()),
        "web_url": format!("{}/{OWNER}/{NAME}/-/issues/{n}", model.url),
        "state": if seen.is_open { "opened" } else { "closed" }, "labels": seen.labels,
        "author": user(&issue.by), "created_at": issue.at.to_string(),
    })
}

fn note(entry: &Entry) -> Value {
    json!({
        "id": entry.id, "body": entry.text, "author": user(&entry.by), "system": false,
        "created_at": entry.at.to_string(),
    })
}

fn event((entry, adds): &(Entry, bool)) -> Value {
    json!({
        "id": entry.id, "action": if *adds { "add" } else { "remove" }, "user": user(&entry.by),
        "label": {"name": entry.text}, "created_at": entry.at.to_string(),
    })
}
