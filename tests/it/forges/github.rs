//! The model, in GitHub's words.

use serde_json::{Value, json};

use super::model::{Model, Refusal, Review, State, Verdict, add};
use super::wire::{Call, Reply, TIME};
use super::{AUTHOR, NAME, OWNER, READER, REVIEWER, github_issues, routes};

pub fn answer(model: &mut Model, call: &Call) -> Result<Reply, Reply> {
    let missing = || Reply::error(404, "Not Found");
    // A pull request is labelled as an issue.
    if let Some((route, args)) = routes::find(routes::GITHUB_ISSUES, call)?
        && args[..2] == [OWNER, NAME]
        && !(route == "label" && model.find(args[2]).is_some())
    {
        return github_issues::answer(model, call, route, &args[2..]);
    }
    let (route, n) = match routes::resolve(routes::GITHUB, call)? {
        ("graphql", _) => return Ok(Reply::new(200, graphql(model, call))),
        (_, args) if args[..2] != [OWNER, NAME] => return Err(missing()),
        ("list", _) => return Ok(list(model, call)),
        ("create", _) => return create(model, call),
        (route @ ("status" | "runs"), args) => return Ok(checks(model, call, route, args[2])),
        (route, args) => (route, model.find(args[2]).ok_or_else(missing)?),
    };
    match route {
        "read" => model.poll_queue(n),
        "update" => update(model, call, n).map_err(invalid)?,
        "invite" => return invite(model, call, n),
        "label" => {
            add(&mut model.at(n).labels, call.texts("labels"));
            return Ok(Reply::new(200, labels(model.get(n))));
        }
        "verdicts" => return Ok(call.page(verdicts(model, n))),
        _ => return merge(model, call, n),
    }
    Ok(Reply::new(200, full(model, n)))
}

fn invalid(refusal: Refusal) -> Reply {
    let custom = |message: &str| json!({"code": "custom", "message": message});
    let mut error = match refusal {
        Refusal::NoHead => json!({"field": "head", "code": "invalid"}),
        Refusal::NoBase => json!({"field": "base", "code": "invalid"}),
        Refusal::Duplicate(_) => custom("A pull request already exists for this branch."),
        Refusal::NoCommits => custom("No commits between the base and the head"),
        Refusal::TooLong => custom("body is too long (maximum is 65536 characters)"),
        _ => custom("Cannot change the base branch of a closed pull request."),
    };
    error["resource"] = json!("PullRequest");
    Reply::new(422, json!({"message": "Validation Failed", "errors": [error]}))
}

fn list(model: &Model, call: &Call) -> Reply {
    // A head without its owner filters nothing.
    let head = call.param("head").and_then(|head| head.split_once(':'));
    let state = call.param("state").unwrap_or("open");
    let strangers = model.strangers(head.map_or("unrelated", |(_, branch)| branch));
    let found = strangers.iter().chain(model.reviews.iter().rev()).filter(|it| {
        (state == "all" || (state == "open") == (it.state == State::Open))
            && head.is_none_or(|head| head == (&it.owner, &it.head))
            && call.param("base").is_none_or(|base| base == it.base)
    });
    call.page(found.map(|review| simple(model, review)).collect())
}

fn create(model: &mut Model, call: &Call) -> Result<Reply, Reply> {
    let text = |field| call.text(field).unwrap_or_default().to_owned();
    if text("title").is_empty() {
        return Err(Reply::error(422, "Validation Failed: title is missing"));
    }
    let head = text("head");
    let (owner, head) = head.split_once(':').unwrap_or((OWNER, &head));
    let review = Review {
        owner: owner.into(),
        head: head.into(),
        base: text("base"),
        title: text("title"),
        body: text("body"),
        draft: call.body["draft"] == true,
        ..Review::default()
    };
    let n = model.open(review).map_err(invalid)?;
    Ok(Reply::new(201, full(model, n)))
}

fn update(model: &mut Model, call: &Call, n: u64) -> Result<(), Refusal> {
    model.fits(call.text("body").unwrap_or_default())?;
    if let Some(base) = call.text("base") {
        model.retarget(n, base)?;
    }
    if call.text("state") == Some("closed") {
        model.at(n).state = State::Closed;
    }
    call.text("title").inspect(|title| model.at(n).title = title.to_string());
    call.text("body").inspect(|body| model.at(n).body = body.to_string());
    Ok(())
}

fn invite(model: &mut Model, call: &Call, n: u64) -> Result<Reply, Reply> {
    let names = call.texts("reviewers");
    if names.iter().any(|name| name == AUTHOR) {
        return Err(Reply::error(422, "Review cannot be requested from pull request author."));
    }
    if names.iter().any(|name| name != REVIEWER) || !call.texts("team_reviewers").is_empty() {
        return Err(Reply::error(422, "Reviews may only be requested from collaborators."));
    }
    add(&mut model.at(n).reviewers, names);
    Ok(Reply::new(201, simple(model, model.get(n))))
}

fn merge(model: &mut Model, call: &Call, n: u64) -> Result<Reply, Reply> {
    let method = call.text("merge_method").unwrap_or("merge");
    if !["merge", "squash", "rebase"].contains(&method) {
        return Err(Reply::error(422, "Invalid request: merge_method"));
    }
    model.merge(n, method, call.text("sha")).map_err(|refusal| match refusal {
        Refusal::StaleHead => {
            Reply::error(409, "Head branch was modified. Review and try the merge again.")
        }
        Refusal::Draft => Reply::error(405, "Pull Request is still a draft"),
        _ => Reply::error(405, "Pull Request is not mergeable"),
    })?;
    let sha = &model.get(n).merge_commit;
    let message = if sha.is_some() { "Pull Request successfully merged" } else { "Queued" };
    Ok(Reply::new(200, json!({"sha": sha, "merged": sha.is_some(), "message": message})))
}

/// GraphQL reports its errors with status 200.
fn graphql(model: &mut Model, call: &Call) -> Value {
    if let Some(answer) = github_issues::query(model, call) {
        return answer;
    }
    let error = |message| json!({"data": null, "errors": [{"message": message}]});
    let query = call.text("query").unwrap_or_default();
    let mutations = [("markPullRequestReadyForReview", false), ("convertPullRequestToDraft", true)];
    let Some((name, draft)) = mutations.into_iter().find(|(name, _)| {
        ["mutation", name, "pullRequestId", "$id"].iter().all(|word| query.contains(word))
    }) else {
        return error("the fake has no such operation");
    };
    let id = call.body["variables"]["id"].as_str().unwrap_or_default();
    match id.strip_prefix("PR_node").and_then(|number| model.find(number)) {
        None => error("Could not resolve to a node with that global id"),
        Some(n) if model.get(n).state != State::Open => error("Pull request is closed"),
        Some(n) => {
            model.at(n).draft = draft;
            let pull = json!({"id": id, "isDraft": draft});
            json!({"data": {name: {"clientMutationId": null, "pullRequest": pull}}})
        }
    }
}

/// An odd review's check is a check run and an even one's a commit status, so both must be read.
fn checks(model: &mut Model, call: &Call, route: &str, sha: &str) -> Reply {
    let n = model.reviews.iter().rfind(|it| it.head_sha == sha).map(|it| it.number);
    let n = n.filter(|n| (n % 2 == 1) == (route == "runs"));
    if let Some(n) = n.filter(|_| call.page_number() == 1) {
        model.poll_check(n);
    }
    let state = n.and(model.check(sha));
    let padding = state.map_or(0, |_| model.padding);
    let states = (0..padding).map(|_| "success").chain(state);
    let entries = states.zip(1..).map(|(state, id): (_, u64)| {
        let (name, done) = (format!("job {id}"), state != "pending");
        match route {
            "runs" => json!({
                "id": id, "name": name, "head_sha": sha, "html_url": null, "details_url": null,
                "status": if done { "completed" } else { "in_progress" },
                "conclusion": done.then_some(state),
            }),
            _ => json!({
                "id": id, "context": name, "state": state, "description": null, "target_url": null,
            }),
        }
    });
    let entries: Vec<_> = entries.collect();
    let total = entries.len();
    let mut reply = call.page(entries);
    reply.body = match route {
        "runs" => json!({"total_count": total, "check_runs": reply.body}),
        // With no statuses at all, the combined state is still `pending`.
        _ => json!({
            "state": state.unwrap_or("pending"), "sha": sha, "total_count": total,
            "statuses": reply.body,
        }),
    };
    reply
}

fn verdicts(model: &Model, n: u64) -> Vec<Value> {
    let review = model.get(n);
    let comments = (0..model.padding).map(|_| ("COMMENTED", &review.head_sha));
    let verdicts = review.verdicts.iter().map(|(verdict, sha)| match verdict {
        Verdict::Approved => ("APPROVED", sha),
        Verdict::ChangesRequested => ("CHANGES_REQUESTED", sha),
    });
    let entry = |((state, sha), id): (_, u64)| {
        json!({
            "id": id, "user": user(REVIEWER), "state": state, "body": "", "commit_id": sha,
            "submitted_at": TIME, "author_association": "COLLABORATOR",
        })
    };
    comments.chain(verdicts).zip(1..).map(entry).collect()
}

pub fn user(login: &str) -> Value {
    let id =
        [OWNER, AUTHOR, REVIEWER, READER].iter().position(|known| *known == login).unwrap_or(4) + 1;
    json!({"login": login, "id": id, "type": "User"})
}

fn labels(review: &Review) -> Value {
    review.labels.iter().map(|name| json!({"name": name, "color": "ededed"})).collect()
}

/// A pull request as lists have it.
fn simple(model: &Model, review: &Review) -> Value {
    let end = |owner: &str, branch: &str, sha: &str| {
        json!({
            "label": format!("{owner}:{branch}"), "ref": branch, "sha": sha, "user": user(owner),
            "repo": {"name": NAME, "full_name": format!("{owner}/{NAME}"), "owner": user(owner)},
        })
    };
    let (n, open) = (review.number, review.state == State::Open);
    let waiting = review.reviewers.iter().filter(|_| review.verdicts.is_empty());
    // Before a merge, this field names a trial merge that is on no branch.
    let merge_commit = match review.state {
        State::Merged => review.merge_commit.clone().unwrap_or(review.head_sha.clone()),
        _ => "e".repeat(40),
    };
    json!({
        "id": 7000 + n, "node_id": format!("PR_node{n}"), "number": n,
        "url": format!("{}/api/v3/repos/{OWNER}/{NAME}/pulls/{n}", model.url),
        "html_url": format!("{}/{OWNER}/{NAME}/pull/{n}", model.url),
        "state": if open { "open" } else { "closed" }, "draft": review.draft,
        "title": review.title, "body": Some(&review.body).filter(|body| !body.is_empty()),
        "user": user(AUTHOR), "labels": labels(review), "requested_teams": [],
        "requested_reviewers": waiting.map(|name| user(name)).collect::<Value>(),
        "head": end(&review.owner, &review.head, &review.head_sha),
        "base": end(OWNER, &review.base, &review.base_sha),
        "created_at": TIME, "updated_at": TIME, "closed_at": (!open).then_some(TIME),
        "merged_at": (review.state == State::Merged).then_some(TIME),
        "merge_commit_sha": merge_commit, "auto_merge": null,
    })
}

fn full(model: &Model, n: u64) -> Value {
    let review = model.get(n);
    let mergeable = (review.state == State::Open).then(|| !model.conflicts(review));
    let mut pull = simple(model, review);
    pull["merged"] = json!(review.state == State::Merged);
    pull["mergeable"] = json!(mergeable);
    pull["mergeable_state"] = json!(match mergeable {
        None => "unknown",
        Some(false) => "dirty",
        Some(true) => "clean",
    });
    pull
}
