//! The model, in GitLab's words.

use serde_json::{Value, json};

use super::feedback::{Discussion, LOG, Note, Thread};
use super::model::{Model, Refusal, Review, State, Verdict, add};
use super::rules::Rule;
use super::wire::{Call, Reply, TIME};
use super::{AUTHOR, NAME, OWNER, READER, REVIEWER, STRANGER, gitlab_issues, routes};

pub const USERS: [(&str, u64); 4] = [(AUTHOR, 11), (REVIEWER, 12), (READER, 13), (STRANGER, 14)];

pub fn answer(model: &mut Model, call: &Call) -> Result<Reply, Reply> {
    if let Some((route, args)) = routes::find(routes::GITLAB_ISSUES, call)?
        && args[0] == format!("{OWNER}%2F{NAME}")
    {
        return gitlab_issues::answer(model, call, route, &args[1..]);
    }
    let (route, args) = routes::resolve(routes::GITLAB, call)?;
    if route == "me" {
        return Ok(Reply::new(200, user(model.issues.caller())));
    }
    if route == "users" {
        let wanted = call.param("username");
        let found = USERS.iter().filter(|(name, _)| wanted.is_none_or(|it| it == *name));
        return Ok(call.page(found.map(|(name, _)| user(name)).collect()));
    }
    let is_named = |owner: &&str| {
        args[0] == project_id(owner).to_string()
            || args[0].eq_ignore_ascii_case(&format!("{owner}%2F{NAME}"))
    };
    let owner = [OWNER, AUTHOR].into_iter().find(is_named);
    let owner = owner.filter(|owner| model.bare(owner).path.exists());
    let owner = owner.ok_or(Reply::error(404, "404 Project Not Found"))?;
    let n = match route {
        "project" => return Ok(Reply::new(200, project(model, owner))),
        "settings" => {
            return Ok(Reply::new(
                200,
                json!({"reset_approvals_on_push": model.protection.dismisses}),
            ));
        }
        "list" => return Ok(list(model, call, owner)),
        "create" => return create(model, call, owner),
        _ => model.find(args[1]).filter(|_| owner == OWNER),
    };
    let n = n.ok_or(Reply::error(404, "404 Not found"))?;
    match route {
        "read" => {
            model.poll_queue(n);
            model.poll_check(n);
        }
        "update" => update(model, call, n)?,
        "approvals" => return Ok(Reply::new(200, approvals(model, model.get(n)))),
        "comment" | "reply" => {
            let text = call.text("body").unwrap();
            if route == "reply" {
                model.add_to_thread(args[2], text)
            } else {
                model.add_comment(AUTHOR, n, text)
            }
            return Ok(Reply::new(201, json!({"id": model.notes})));
        }
        "resolve" => model.thread(args[2]).1.is_resolved = true,
        "discussions" => return Ok(call.page(discussions(model.get(n)))),
        "versions" => {
            let version = |((sha, notes), at): (&(String, u64), u32)| json!({"head_commit_sha": sha, "created_at": format!("2025-01-01T00:00:{notes:02}.{at}Z")});
            return Ok(call.page(model.get(n).versions.iter().zip(1..).map(version).collect()));
        }
        "trace" => return Ok(Reply::new(200, LOG.into())),
        "reviewers" => return Ok(Reply::new(200, reviewers(model.get(n)))),
        "jobs" => return Ok(Reply::new(200, jobs(model, model.get(n)).into())),
        "review-notes" => {
            let why = model.get(n).dequeued.iter();
            let text = why.map(|it| format!("removed this merge request from the merge train because {it}. [Learn more](/help)."));
            return Ok(Reply::new(
                200,
                text.map(|it| json!({"id": 1, "body": it, "system": true})).collect(),
            ));
        }
        "car" if model.get(n).queued.is_none() => return Err(Reply::error(404, "404 Not found")),
        "car" => return Ok(Reply::new(200, json!({"id": n, "status": "fresh"}))),
        "board" if merge_status(model, model.get(n)) != "mergeable" => {
            return Err(Reply::error(400, "Failed to merge"));
        }
        "board" => {
            model.enqueue(n, call.text("sha")).map_err(invalid)?;
            return Ok(Reply::new(201, json!([{"id": n, "status": "idle"}])));
        }
        _ => merge(model, call, n)?,
    }
    Ok(Reply::new(200, full(model, n)))
}

fn invalid(refusal: Refusal) -> Reply {
    let (status, message) = match refusal {
        Refusal::NoHead => (400, json!({"source_branch": ["does not exist"]})),
        Refusal::NoBase => (400, json!({"target_branch": ["does not exist"]})),
        Refusal::TooLong => {
            (400, json!({"description": ["is too long (maximum is 1048576 characters)"]}))
        }
        Refusal::Duplicate(n) => {
            let text = "Another open merge request already exists for this source branch";
            (409, json!([format!("{text}: !{n}")]))
        }
        Refusal::NoCommits => {
            (422, json!(["You can't use same project/branch for source and target"]))
        }
        Refusal::StaleHead => (409, json!("SHA does not match HEAD of source branch")),
        Refusal::Conflict => (422, json!("Branch cannot be merged")),
        Refusal::NotOpen | Refusal::Draft => (405, json!("405 Method Not Allowed")),
    };
    Reply::new(status, json!({"message": message}))
}

fn list(model: &Model, call: &Call, owner: &str) -> Reply {
    let strangers = model.strangers(call.param("source_branch").unwrap_or("unrelated"));
    let found = strangers.iter().chain(model.reviews.iter().rev()).filter(|it| {
        owner == OWNER
            && call.param("state").is_none_or(|wanted| wanted == "all" || wanted == state(it))
            && call.param("source_branch").is_none_or(|head| head == it.head)
            && call.param("target_branch").is_none_or(|base| base == it.base)
    });
    let mut reply = call.page(found.map(|review| basic(model, review)).collect());
    let next = reply.headers.first().map(|_| (call.page_number() + 1).to_string());
    reply = reply.with("X-Page", call.page_number());
    reply.with("X-Next-Page", next.unwrap_or_default())
}

/// Takes the title, which says whether it is a draft, and the description.
fn describe(review: &mut Review, call: &Call) {
    if let Some(title) = call.text("title") {
        let rest = ["Draft:", "[Draft]", "(Draft)"].iter().find_map(|mark| {
            title.get(..mark.len())?.eq_ignore_ascii_case(mark).then(|| &title[mark.len()..])
        });
        (review.draft, review.title) = (rest.is_some(), rest.unwrap_or(title).trim().into());
    }
    call.text("description").inspect(|body| review.body = body.trim_end().into());
}

fn create(model: &mut Model, call: &Call, owner: &str) -> Result<Reply, Reply> {
    if call.body["target_project_id"].as_u64().unwrap_or(project_id(owner)) != project_id(OWNER) {
        return Err(Reply::error(422, "the fake takes merge requests into the upstream only"));
    }
    let mut review = Review {
        owner: owner.into(),
        head: call.text("source_branch").unwrap().into(),
        base: call.text("target_branch").unwrap().into(),
        ..Review::default()
    };
    describe(&mut review, call);
    let n = model.open(review).map_err(invalid)?;
    Ok(Reply::new(201, full(model, n)))
}

fn update(model: &mut Model, call: &Call, n: u64) -> Result<(), Reply> {
    if call.body == json!({}) {
        return Err(Reply::new(400, json!({"error": "at least one parameter must be provided"})));
    }
    model.fits(call.text("description").unwrap_or_default()).map_err(invalid)?;
    if let Some(base) = call.text("target_branch").filter(|_| model.get(n).state == State::Open) {
        model.retarget(n, base).map_err(invalid)?;
    }
    let review = model.at(n);
    describe(review, call);
    if call.text("state_event") == Some("close") {
        review.state = State::Closed;
    }
    let labels = call.text("add_labels").unwrap_or_default().split(',').map(str::trim);
    add(&mut review.labels, labels.filter(|name| !name.is_empty()).map(str::to_owned));
    // The list replaces the old one, and unknown ids are dropped in silence.
    if let Some(ids) = call.body["reviewer_ids"].as_array() {
        let known = USERS.iter().filter(|(_, id)| ids.contains(&json!(id)));
        review.reviewers = known.map(|(name, _)| name.to_string()).collect();
    }
    Ok(())
}

fn merge(model: &mut Model, call: &Call, n: u64) -> Result<(), Reply> {
    if call.body["should_remove_source_branch"] == true {
        return Err(Reply::error(400, "the fake deletes no branches"));
    }
    if model.has_weak_token {
        return Err(Reply::error(401, "401 Unauthorized"));
    }
    let method = match call.body["squash"] == true || model.always_squashes {
        true => "squash",
        false if model.fast_forward => "rebase",
        false => "merge",
    };
    match merge_status(model, model.get(n)) {
        "mergeable" => model.merge(n, method, call.text("sha")).map_err(invalid),
        _ if call.body["auto_merge"] == true => {
            model.at(n).auto_merge = Some(method.into());
            Ok(())
        }
        _ => Err(Reply::error(405, "405 Method Not Allowed")),
    }
}

fn merge_status(model: &Model, review: &Review) -> &'static str {
    let upstream = model.bare(OWNER);
    match review {
        it if it.state != State::Open => "not_open",
        it if it.draft => "draft_status",
        it if !it.had_commits || !upstream.heads().contains_key(&it.base) => "commits_status",
        it if model.conflicts(it) => "conflict",
        it if model.fast_forward && !upstream.contains(&it.head_sha, &it.base_sha) => "need_rebase",
        // As in the free edition, a request for changes does not show here.
        it => match model.find(&it.number.to_string()).and_then(|n| model.unmet_rule(n)) {
            Some(Rule::Changes | Rule::Approvals) => "not_approved",
            Some(Rule::Checks) => "ci_must_pass",
            Some(Rule::Threads) => "discussions_not_resolved",
            Some(Rule::UpToDate) => "need_rebase",
            None => "mergeable",
        },
    }
}

pub fn project_id(owner: &str) -> u64 {
    match owner {
        OWNER => 41,
        AUTHOR => 42,
        _ => 99,
    }
}

fn project(model: &Model, owner: &str) -> Value {
    json!({
        "id": project_id(owner), "name": NAME, "path": NAME, "default_branch": "main",
        "path_with_namespace": format!("{owner}/{NAME}"),
        "web_url": format!("{}/{owner}/{NAME}", model.url), "squash_option": "default_off",
        "merge_method": if model.fast_forward { "ff" } else { "merge" },
        "only_allow_merge_if_pipeline_succeeds": !model.protection.checks.is_empty(),
        "merge_trains_enabled": model.protection.queue,
    })
}

pub fn user(name: &str) -> Value {
    let id = USERS.iter().find(|(known, _)| *known == name).map(|(_, id)| id);
    json!({"id": id, "username": name, "name": name, "state": "active"})
}

/// As in the paid editions, `approved` is true whenever no rule asks for more.
fn approvals(model: &Model, review: &Review) -> Value {
    let (by, required) = (review.votes(Verdict::Approved), model.protection.approvals);
    let left = required.saturating_sub(by.len());
    json!({
        "iid": review.number, "approved": left == 0, "approvals_required": required, "approvals_left": left,
        "approved_by": by.into_iter().map(|who| json!({"user": user(who)})).collect::<Value>(),
    })
}

fn discussions(review: &Review) -> Vec<Value> {
    let note = |it: &Note, thread: Option<&Thread>| {
        let position = thread
            .map(|on| json!({"new_path": on.path, "new_line": on.line, "head_sha": it.commit}));
        json!({
            "id": it.id, "body": it.text, "author": user(it.by), "created_at": it.time(), "system": false,
            "resolvable": thread.is_some(), "resolved": thread.map(|on| on.is_resolved), "position": position,
        })
    };
    let Discussion { threads, summaries, comments } = &review.discussion;
    let threads = threads.iter().map(|on| {
        json!({"id": on.notes[0].id.to_string(), "notes": on.notes.iter().map(|it| note(it, Some(on))).collect::<Value>()})
    });
    let plain = summaries
        .iter()
        .chain(comments)
        .map(|it| json!({"id": it.id.to_string(), "notes": [note(it, None)]}));
    threads.chain(plain).collect()
}

fn reviewers(review: &Review) -> Value {
    let objections = review.votes(Verdict::ChangesRequested);
    let state =
        |who: &str| if objections.contains(&who) { "requested_changes" } else { "unreviewed" };
    review.reviewers.iter().map(|who| json!({"user": user(who), "state": state(who)})).collect()
}

/// Where some checks are required, the others may fail.
fn jobs(model: &Model, review: &Review) -> Vec<Value> {
    let required = &model.protection.checks;
    let job = |(name, state): (String, String)| {
        let status = match &*state {
            "pending" => "running",
            "failure" => "failed",
            other => other,
        };
        let may_fail = !required.is_empty() && !required.contains(&&*name);
        json!({"id": review.number, "name": name, "status": status, "allow_failure": may_fail})
    };
    model.latest_checks(review).into_iter().map(job).collect()
}

fn state(review: &Review) -> &'static str {
    match review.state {
        State::Open => "opened",
        State::Closed => "closed",
        State::Merged => "merged",
    }
}

/// A merge request as lists have it: without its pipeline.
fn basic(model: &Model, review: &Review) -> Value {
    let (n, status) = (review.number, merge_status(model, review));
    json!({
        "id": 7000 + n, "iid": n, "state": state(review), "draft": review.draft,
        "web_url": format!("{}/{OWNER}/{NAME}/-/merge_requests/{n}", model.url),
        "title": format!("{}{}", if review.draft { "Draft: " } else { "" }, review.title),
        "description": Some(&review.body).filter(|body| !body.is_empty()),
        "project_id": project_id(OWNER), "target_project_id": project_id(OWNER),
        "source_project_id": project_id(&review.owner),
        "source_branch": review.head, "target_branch": review.base, "sha": review.head_sha,
        "author": user(AUTHOR), "labels": review.labels,
        "reviewers": review.reviewers.iter().map(|name| user(name)).collect::<Value>(),
        "detailed_merge_status": status, "has_conflicts": status == "conflict",
        "merge_commit_sha": review.merge_commit, "squash_commit_sha": review.squash_commit,
        "squash_on_merge": review.squash_commit.is_some(),
        "blocking_discussions_resolved": !(model.protection.resolved_threads && review.has_open_thread()), "created_at": TIME, "updated_at": TIME,
        "merged_at": (review.state == State::Merged).then_some(TIME),
        "closed_at": (review.state == State::Closed).then_some(TIME),
    })
}

fn full(model: &Model, n: u64) -> Value {
    let review = model.get(n);
    let mut request = basic(model, review);
    request["merge_error"] = Value::Null;
    let jobs = jobs(model, review);
    let has = |status: &&str| {
        jobs.iter().any(|it| it["status"] == *status && it["allow_failure"] == false)
    };
    let status = ["running", "failed", "manual"].into_iter().find(has).unwrap_or("success");
    let has_warnings = status == "success" && jobs.iter().any(|it| it["status"] == "failed");
    let pipeline = json!({
        "id": n, "sha": review.head_sha, "ref": review.head, "status": status,
        "web_url": format!("{}/{OWNER}/{NAME}/-/pipelines/{n}", model.url),
        "detailed_status": {"group": if has_warnings { "success-with-warnings" } else { status }},
    });
    request["head_pipeline"] = json!((!jobs.is_empty()).then_some(pipeline));
    request
}
