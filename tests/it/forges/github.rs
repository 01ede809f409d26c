//! The model, in GitHub's words.

use serde_json::{Value, json};

use super::model::{Model, Refusal, Review, State, add};
use super::wire::{Call, Reply, TIME};
use super::{
    AUTHOR, NAME, OWNER, READER, REVIEWER, github_graphql, github_issues, github_stacks, routes,
};

pub fn answer(model: &mut Model, call: &Call) -> Result<Reply, Reply> {
    let missing = || Reply::error(404, "Not Found");
    // A pull request is labelled, and commented on, as an issue.
    if let Some((route, args)) = routes::find(routes::GITHUB_ISSUES, call)?
        && args[..2] == [OWNER, NAME]
        && !(route == "label" && model.find(args[2]).is_some())
        && !(route == "comment" && model.issues.all.is_empty())
    {
        return github_issues::answer(model, call, route, &args[2..]);
    }
    let (route, n) = match routes::resolve(routes::GITHUB, call)? {
        ("graphql", _) => return Ok(Reply::new(200, github_graphql::answer(model, call))),
        (_, args) if args[..2] != [OWNER, NAME] => return Err(missing()),
        ("log", _) => {
            return Ok(
                Reply::new(302, Value::Null).with("Location", format!("{}/signed", model.url))
            );
        }
        ("list", _) => return Ok(list(model, call)),
        ("create", _) => return create(model, call),
        (route, args) if route.starts_with("stack") => {
            return github_stacks::answer(model, call, route, &args[2..]);
        }
        (route, args) => (route, model.find(args[2]).ok_or_else(missing)?),
    };
    match route {
        "read" => {}
        "update" if call.text("base").is_some() && github_stacks::index_of(model, n).is_some() => {
            return Err(Reply::error(422, "The base of a stacked pull request cannot be changed"));
        }
        "update" => update(model, call, n).map_err(invalid)?,
        "comment" => {
            model.add_comment(AUTHOR, n, call.text("body").unwrap());
            return Ok(Reply::new(201, json!({"id": model.notes})));
        }
        "invite" => return invite(model, call, n),
        "label" => {
            add(&mut model.at(n).labels, call.texts("labels"));
            return Ok(Reply::new(200, labels(model.get(n))));
        }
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
    if call.text("head_repo").is_some_and(|it| it != format!("{OWNER}/{NAME}-fork")) {
        return Err(invalid(Refusal::NoHead));
    }
    // The one fork stands for one in the organisation too.
    let owner = call.text("head_repo").map_or(owner, |_| AUTHOR);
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
    if github_stacks::index_of(model, n).is_some() {
        return Err(Reply::error(405, "A stacked pull request needs the asynchronous merge"));
    }
    // The token is an admin's, so no rule stops this.
    model.merge(n, method, call.text("sha")).map_err(|refusal| match refusal {
        Refusal::StaleHead => {
            Reply::error(409, "Head branch was modified. Review and try the merge again.")
        }
        Refusal::Draft => Reply::error(405, "Pull Request is still a draft"),
        _ => Reply::error(405, "Pull Request is not mergeable"),
    })?;
    let (sha, message) = (&model.get(n).merge_commit, "Pull Request successfully merged");
    Ok(Reply::new(200, json!({"sha": sha, "merged": true, "message": message})))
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
