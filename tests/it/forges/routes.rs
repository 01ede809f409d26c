//! All that the fakes accept: a subset of each forge's published API.

use serde_json::Value;

use super::wire::{Call, Reply};

/// A name, a method and path, and the query parameters (GET) or body fields (the rest).
/// A field is a string unless it has a type after `:`, and is required if it starts with `!`.
pub type Route = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
pub const GITHUB: &[Route] = &[
    ("list", "GET /api/v3/repos/*/*/pulls", "state head base page per_page"),
    ("create", "POST /api/v3/repos/*/*/pulls", "title !head head_repo !base body draft:bool maintainer_can_modify:bool"),
    ("read", "GET /api/v3/repos/*/*/pulls/*", ""),
    ("update", "PATCH /api/v3/repos/*/*/pulls/*", "title body state base"),
    ("invite", "POST /api/v3/repos/*/*/pulls/*/requested_reviewers", "reviewers:list team_reviewers:list"),
    ("label", "POST /api/v3/repos/*/*/issues/*/labels", "labels:list"),
    ("merge", "PUT /api/v3/repos/*/*/pulls/*/merge", "sha merge_method"),
    ("comment", "POST /api/v3/repos/*/*/issues/*/comments", "!body"),
    ("log", "GET /api/v3/repos/*/*/actions/jobs/*/logs", ""),
    ("stacks", "GET /api/v3/repos/*/*/stacks", "pull_request"),
    ("stack-new", "POST /api/v3/repos/*/*/stacks", "!pull_requests:list"),
    ("stack-add", "POST /api/v3/repos/*/*/stacks/*/add", "!pull_requests:list"),
    ("stack-end", "POST /api/v3/repos/*/*/stacks/*/unstack", ""),
    ("stack-merge", "PUT /api/v3/repos/*/*/pulls/*/merge-async", "sha merge_method merge_action bypass_rules:bool"),
    ("stack-merged", "GET /api/v3/repos/*/*/pulls/*/merge-async/*", ""),
    ("graphql", "POST /api/graphql", "!query variables:object"),
];

#[rustfmt::skip]
pub const GITLAB: &[Route] = &[
    ("me", "GET /api/v4/user", ""),
    ("users", "GET /api/v4/users", "username page per_page"),
    ("project", "GET /api/v4/projects/*", ""),
    ("list", "GET /api/v4/projects/*/merge_requests", "state source_branch target_branch page per_page"),
    ("create", "POST /api/v4/projects/*/merge_requests", "!title !source_branch !target_branch description target_project_id:number remove_source_branch:bool"),
    ("read", "GET /api/v4/projects/*/merge_requests/*", ""),
    ("update", "PUT /api/v4/projects/*/merge_requests/*", "title description target_branch state_event add_labels reviewer_ids:list"),
    ("approvals", "GET /api/v4/projects/*/merge_requests/*/approvals", ""),
    ("merge", "PUT /api/v4/projects/*/merge_requests/*/merge", "sha squash:bool should_remove_source_branch:bool auto_merge:bool merge_when_pipeline_succeeds:bool"),
    ("reviewers", "GET /api/v4/projects/*/merge_requests/*/reviewers", ""),
    ("review-notes", "GET /api/v4/projects/*/merge_requests/*/notes", "sort"),
    ("comment", "POST /api/v4/projects/*/merge_requests/*/notes", "!body"),
    ("discussions", "GET /api/v4/projects/*/merge_requests/*/discussions", "page per_page"),
    ("reply", "POST /api/v4/projects/*/merge_requests/*/discussions/*/notes", "!body"),
    ("resolve", "PUT /api/v4/projects/*/merge_requests/*/discussions/*", "!resolved:bool"),
    ("versions", "GET /api/v4/projects/*/merge_requests/*/versions", "page per_page"),
    ("trace", "GET /api/v4/projects/*/jobs/*/trace", ""),
    ("settings", "GET /api/v4/projects/*/approvals", ""),
    ("jobs", "GET /api/v4/projects/*/pipelines/*/jobs", "scope[] per_page"),
    ("car", "GET /api/v4/projects/*/merge_trains/merge_requests/*", ""),
    ("board", "POST /api/v4/projects/*/merge_trains/merge_requests/*", "sha squash:bool auto_merge:bool when_pipeline_succeeds:bool"),
];

#[rustfmt::skip]
pub const GITHUB_ISSUES: &[Route] = &[
    ("issues", "GET /api/v3/repos/*/*/issues", "state labels since page per_page"),
    ("open", "POST /api/v3/repos/*/*/issues", "!title body"),
    ("read", "GET /api/v3/repos/*/*/issues/*", ""),
    ("edit", "PATCH /api/v3/repos/*/*/issues/*", "title body state state_reason"),
    ("label", "POST /api/v3/repos/*/*/issues/*/labels", "labels:list"),
    ("unlabel", "DELETE /api/v3/repos/*/*/issues/*/labels/*", ""),
    ("events", "GET /api/v3/repos/*/*/issues/*/events", "page per_page"),
    ("comments", "GET /api/v3/repos/*/*/issues/*/comments", "page per_page"),
    ("comment", "POST /api/v3/repos/*/*/issues/*/comments", "!body"),
    ("edit-comment", "PATCH /api/v3/repos/*/*/issues/comments/*", "!body"),
    ("blockers", "GET /api/v3/repos/*/*/issues/*/dependencies/blocked_by", "page per_page"),
    ("block", "POST /api/v3/repos/*/*/issues/*/dependencies/blocked_by", "!issue_id:number"),
    ("unblock", "DELETE /api/v3/repos/*/*/issues/*/dependencies/blocked_by/*", ""),
    ("children", "GET /api/v3/repos/*/*/issues/*/sub_issues", "page per_page"),
    ("nest", "POST /api/v3/repos/*/*/issues/*/sub_issues", "!sub_issue_id:number"),
    ("permission", "GET /api/v3/repos/*/*/collaborators/*/permission", ""),
];

#[rustfmt::skip]
pub const GITLAB_ISSUES: &[Route] = &[
    ("issues", "GET /api/v4/projects/*/issues", "state labels updated_after page per_page"),
    ("open", "POST /api/v4/projects/*/issues", "!title description"),
    ("read", "GET /api/v4/projects/*/issues/*", ""),
    ("edit", "PUT /api/v4/projects/*/issues/*", "title description state_event add_labels remove_labels"),
    ("events", "GET /api/v4/projects/*/issues/*/resource_label_events", "page per_page"),
    ("notes", "GET /api/v4/projects/*/issues/*/notes", "page per_page"),
    ("note", "POST /api/v4/projects/*/issues/*/notes", "!body"),
    ("edit-note", "PUT /api/v4/projects/*/issues/*/notes/*", "body"),
    ("links", "GET /api/v4/projects/*/issues/*/links", ""),
    ("link", "POST /api/v4/projects/*/issues/*/links", "!target_project_id !target_issue_iid:number link_type"),
    ("unlink", "DELETE /api/v4/projects/*/issues/*/links/*", ""),
    ("member", "GET /api/v4/projects/*/members/all/*", ""),
];

/// A route's name, and what stood for each `*`.
type Match<'a> = (&'static str, Vec<&'a str>);

fn refuse(call: &Call, status: u16, why: &str) -> Reply {
    Reply::error(status, &format!("{} {}: {why}", call.method, call.url.path()))
}

pub fn resolve<'a>(table: &[Route], call: &'a Call) -> Result<Match<'a>, Reply> {
    find(table, call)?.ok_or_else(|| refuse(call, 404, "the fake has no such route"))
}

pub fn find<'a>(table: &[Route], call: &'a Call) -> Result<Option<Match<'a>>, Reply> {
    let parts: Vec<_> = call.url.path().split('/').collect();
    for (name, pattern, fields) in table {
        let (method, path) = pattern.split_once(' ').unwrap();
        let pairs = || path.split('/').zip(parts.iter().copied());
        if method == call.method
            && path.split('/').count() == parts.len()
            && pairs().all(|(want, got)| want == "*" || want == got)
        {
            check(fields, call).map_err(|why| refuse(call, 400, &why))?;
            let wild = pairs().filter(|(want, _)| *want == "*");
            return Ok(Some((name, wild.map(|(_, got)| got).collect())));
        }
    }
    Ok(None)
}

fn check(fields: &str, call: &Call) -> Result<(), String> {
    let fields = fields.split_whitespace().map(|it| it.split_once(':').unwrap_or((it, "string")));
    let kind = |key: &str| {
        fields.clone().find(|(name, _)| name.trim_start_matches('!') == key).map(|(_, kind)| kind)
    };
    if let Some(key) = call.query.keys().find(|key| call.method != "GET" || kind(key).is_none()) {
        return Err(format!("unknown query parameter {key}"));
    }
    if call.method == "GET" || call.method == "DELETE" || fields.clone().count() == 0 {
        return Ok(());
    }
    for (key, value) in call.body.as_object().ok_or("the body is not sent as a JSON object")? {
        match (kind(key).ok_or(format!("unknown field {key}"))?, value) {
            ("string", Value::String(_))
            | ("bool", Value::Bool(_))
            | ("number", Value::Number(_))
            | ("list", Value::Array(_))
            | ("object", Value::Object(_)) => {}
            (kind, _) => return Err(format!("{key} is not a {kind}")),
        }
    }
    let mut required = fields.clone().filter_map(|(name, _)| name.strip_prefix('!'));
    required
        .find(|key| call.body[key].is_null())
        .map_or(Ok(()), |key| Err(format!("{key} is missing")))
}
