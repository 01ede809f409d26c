//! GitHub's GraphQL API. A reply has exactly the fields that `stack` asks for, which CI checks.

use regex::Regex;
use serde_json::{Value, json};

use super::feedback::{Discussion, Note};
use super::model::{Model, Review, State, Verdict};
use super::rules::Rule;
use super::wire::Call;
use super::{AUTHOR, NAME, OWNER, github_issues};

/// GraphQL reports its errors with status 200.
pub fn answer(model: &mut Model, call: &Call) -> Value {
    let (query, variables) = (call.text("query").unwrap_or_default(), &call.body["variables"]);
    if query.starts_with("mutation") {
        let name = Regex::new(r"\{\s*(\w+)\(").unwrap().captures(query).unwrap()[1].to_owned();
        return match mutate(model, &name, variables) {
            Ok(()) => json!({"data": {name: {"clientMutationId": null}}}),
            Err(message) => {
                json!({"data": {&name: null}, "errors": [{"type": "UNPROCESSABLE", "message": message}]})
            }
        };
    }
    if let Some(answer) = github_issues::query(model, call) {
        return answer;
    }
    let (mut found, mut errors) = (json!({}), Vec::new());
    if query.contains("trunk: ref(") {
        found["trunk"] = trunk(model);
    }
    if query.contains("{ nameWithOwner b0:") {
        found["nameWithOwner"] = format!("{OWNER}/{NAME}").into();
    }
    for (alias, head) in variables.as_object().unwrap().iter().filter(|it| it.0.starts_with('b')) {
        found[alias] = with_head(model, head.as_str().unwrap());
    }
    for it in Regex::new(r"(r\d+): pullRequest\(number: (\d+)\)").unwrap().captures_iter(query) {
        let (alias, n) = (&it[1], it[2].parse().unwrap());
        model.poll_queue(n);
        model.poll_check(n);
        found[alias] = pull(model, model.get(n));
        if model.has_weak_token {
            let path =
                json!(["repository", alias, "commits", "nodes", 0, "commit", "statusCheckRollup"]);
            errors.push(
                json!({"type": "FORBIDDEN", "path": path, "message": "Resource not accessible"}),
            );
        }
    }
    for it in Regex::new(r"(f\d+): pullRequest\(number: (\d+)\)").unwrap().captures_iter(query) {
        found[&it[1]] = discussion(model, model.get(it[2].parse().unwrap()));
    }
    if let Some(cursor) = variables["after"].as_str() {
        let (n, skipped) = cursor.split_once(':').unwrap();
        let review = model.get(n.parse().unwrap());
        found["pullRequest"] = json!({"commits": commits(model, review, skipped.parse().unwrap())});
    }
    if query.contains("timelineItems") {
        let reason = &model.get(variables["number"].as_u64().unwrap()).dequeued;
        let event = json!({"__typename": "RemovedFromMergeQueueEvent", "reason": reason});
        found["pullRequest"] = json!({"timelineItems": {"nodes": [event]}});
    }
    match errors.is_empty() {
        true => json!({"data": {"repository": found}}),
        false => json!({"data": {"repository": found}, "errors": errors}),
    }
}

fn mutate(model: &mut Model, name: &str, variables: &Value) -> Result<(), &'static str> {
    if let Some(thread) = variables["thread"].as_str() {
        match variables["body"].as_str() {
            Some(text) => model.add_to_thread(thread, text),
            None => model.thread(thread).1.is_resolved = true,
        }
        return Ok(());
    }
    let id = variables["id"].as_str().and_then(|id| model.find(id.strip_prefix("PR_node")?));
    let (n, head) = (id.ok_or("Could not resolve to a node")?, variables["head"].as_str());
    match name {
        _ if model.get(n).state != State::Open => return Err("Pull request is closed"),
        "markPullRequestReadyForReview" => model.at(n).draft = false,
        "convertPullRequestToDraft" => model.at(n).draft = true,
        "enqueuePullRequest" if !model.protection.queue || model.unmet_rule(n).is_some() => {
            return Err("Pull request is not mergeable");
        }
        "enqueuePullRequest" => model.enqueue(n, head).map_err(|_| "Pull request has changed")?,
        "enablePullRequestAutoMerge" if model.unmet_rule(n).is_none() => {
            return Err("Pull request is in clean status");
        }
        "enablePullRequestAutoMerge" => {
            model.at(n).auto_merge = variables["method"].as_str().map(str::to_lowercase);
        }
        _ => return Err("the fake has no such operation"),
    }
    Ok(())
}

/// Approvals and threads come from a branch protection rule, and checks from a ruleset.
fn trunk(model: &Model) -> Value {
    let rules = &model.protection;
    let classic = json!({
        "requiredApprovingReviewCount": rules.approvals, "requiredStatusCheckContexts": [],
        "requiresConversationResolution": rules.resolved_threads, "requiresStatusChecks": false,
        "dismissesStaleReviews": rules.dismisses, "requiresStrictStatusChecks": false,
    });
    let checks = json!({
        "__typename": "RequiredStatusChecksParameters",
        "strictRequiredStatusChecksPolicy": rules.up_to_date,
        "requiredStatusChecks": rules.checks.iter().map(|it| json!({"context": it})).collect::<Value>(),
    });
    json!({"refUpdateRule": null, "branchProtectionRule": classic, "rules": {"nodes": [{"parameters": checks}]}})
}

fn with_head(model: &Model, head: &str) -> Value {
    let strangers = model.strangers(head);
    let open = strangers
        .iter()
        .chain(&model.reviews)
        .filter(|it| it.head == head && it.state == State::Open);
    let node = |it: &Review| json!({"number": it.number, "headRepository": {"nameWithOwner": format!("{}/{NAME}", it.owner)}});
    json!({"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": open.map(node).collect::<Value>()})
}

fn pull(model: &Model, review: &Review) -> Value {
    let (n, is_on_trunk) = (review.number, review.base == "main");
    let vote = |verdict, state: &'static str| {
        review
            .votes(verdict)
            .into_iter()
            .map(move |who| json!({"state": state, "author": {"login": who}}))
    };
    let votes = vote(Verdict::Approved, "APPROVED")
        .chain(vote(Verdict::ChangesRequested, "CHANGES_REQUESTED"));
    let asked = review.reviewers.iter().filter(|who| !review.verdicts.contains_key(who.as_str()));
    let asked = asked.map(|who| json!({"requestedReviewer": {"__typename": "User", "login": who}}));
    let unmet = model.unmet_rule(n);
    json!({
        "id": format!("PR_node{n}"), "number": n, "url": format!("{}/{OWNER}/{NAME}/pull/{n}", model.url),
        "title": review.title, "body": review.body, "isDraft": review.draft,
        "state": match review.state { State::Open => "OPEN", State::Closed => "CLOSED", State::Merged => "MERGED" },
        "baseRefName": review.base, "headRefName": review.head, "headRefOid": review.head_sha,
        "mergeCommit": review.merge_commit.as_ref().map(|it| json!({"oid": it})),
        "mergeStateStatus": match unmet {
            _ if review.state != State::Open => "UNKNOWN",
            _ if model.conflicts(review) => "DIRTY",
            Some(Rule::UpToDate) => "BEHIND",
            Some(_) => "BLOCKED",
            None if model.latest_checks(review).values().any(|it| it != "success") => "UNSTABLE",
            None => "CLEAN",
        },
        "reviewDecision": match unmet {
            Some(Rule::Changes) => Some("CHANGES_REQUESTED"),
            Some(Rule::Approvals) => Some("REVIEW_REQUIRED"),
            _ => (is_on_trunk && model.protection.approvals > 0).then_some("APPROVED"),
        },
        "isMergeQueueEnabled": is_on_trunk && model.protection.queue, "isInMergeQueue": review.queued.is_some(),
        "latestOpinionatedReviews": {"nodes": votes.collect::<Value>()},
        "reviewRequests": {"nodes": asked.collect::<Value>()},
        "reviewThreads": {"nodes": review.discussion.threads.iter().map(|it| json!({"isResolved": it.is_resolved})).collect::<Value>()},
        "commits": commits(model, review, 0),
    })
}

fn discussion(model: &Model, review: &Review) -> Value {
    let text = |note: &Note, more: Value| {
        let author = match note.by.strip_suffix("[bot]") {
            Some(login) => json!({"__typename": "Bot", "login": login, "id": "BOT_1"}),
            None => json!({"login": note.by}),
        };
        let mut all = json!({
            "id": note.id.to_string(), "url": format!("{}/c/{}", model.url, note.id), "body": note.text,
            "createdAt": note.time(), "viewerDidAuthor": note.by == AUTHOR, "author": author,
        });
        all.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        all
    };
    let in_thread = |it: &Note| {
        let review = json!({"authorCanPushToRepository": it.can_write()});
        text(
            it,
            json!({"state": "SUBMITTED", "diffHunk": "", "originalCommit": {"oid": it.commit}, "pullRequestReview": review}),
        )
    };
    let Discussion { threads, summaries, comments } = &review.discussion;
    // GitHub puts each comment of a thread in a review, which has no text.
    let mut reviews = Vec::from_iter(
        threads
            .iter()
            .flat_map(|it| &it.notes)
            .map(|it| Note { text: String::new(), ..it.clone() }),
    );
    reviews.extend(summaries.iter().cloned());
    reviews.sort_by_key(|it| it.id);
    let reviews = reviews.iter().map(|it| {
        text(it, json!({"state": "COMMENTED", "authorCanPushToRepository": it.can_write(), "commit": {"oid": it.commit}}))
    });
    let threads = threads.iter().map(|it| {
        json!({
            "id": it.notes[0].id.to_string(), "isResolved": it.is_resolved, "path": it.path, "originalLine": it.line,
            "diffSide": "RIGHT", "comments": {"nodes": it.notes.iter().map(in_thread).collect::<Value>()},
        })
    });
    json!({
        "headRefOid": review.head_sha, "commits": commits(model, review, 0),
        "reviewThreads": {"pageInfo": {"hasNextPage": false, "endCursor": null}, "nodes": threads.collect::<Value>()},
        "reviews": {"nodes": reviews.collect::<Value>()},
        "comments": {"nodes": comments.iter().map(|it| text(it, json!({}))).collect::<Value>()},
    })
}

/// An odd review's checks are check runs, and an even one's are commit statuses. A page has five.
fn commits(model: &Model, review: &Review, skipped: usize) -> Value {
    let (n, mut runs) = (review.number, model.runs(review));
    if n % 2 == 0 {
        runs = model.latest_checks(review).into_iter().collect();
    }
    if !runs.is_empty() {
        runs.splice(..0, (0..model.padding).map(|at| (format!("job {at}"), "success".into())));
    }
    let context = |((name, state), id): (&(String, String), u64)| {
        let is_required = review.base == "main" && model.protection.checks.contains(&name.as_str());
        let (state, is_done) = (state.to_uppercase(), state != "pending");
        let suite = json!({"app": {"slug": "github-actions"}, "workflowRun": {"event": "pull_request", "workflow": {"name": "CI"}}});
        match n % 2 {
            0 => json!({
                "__typename": "StatusContext", "context": name, "state": state, "isRequired": is_required,
                "targetUrl": null, "description": format!("{name} has ended"),
            }),
            _ => json!({
                "__typename": "CheckRun", "name": name, "databaseId": id, "isRequired": is_required,
                "status": if is_done { "COMPLETED" } else { "IN_PROGRESS" }, "conclusion": is_done.then_some(state),
                "detailsUrl": null, "title": null, "checkSuite": suite,
            }),
        }
    };
    let nodes: Value = runs.iter().zip(1..).skip(skipped).take(5).map(context).collect();
    let page = json!({"hasNextPage": runs.len() > skipped + 5, "endCursor": format!("{n}:{}", skipped + 5)});
    let rollup = json!({"state": "PENDING", "contexts": {"pageInfo": page, "nodes": nodes}});
    let is_shown = !runs.is_empty() && !model.has_weak_token;
    json!({"nodes": [{"commit": {"statusCheckRollup": is_shown.then_some(rollup)}}]})
}
