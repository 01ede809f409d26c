//! GitHub's native stacks, and its asynchronous merge.

use serde_json::{Value, json};

use super::model::{Model, State};
use super::wire::{Call, Reply, TIME};

pub fn index_of(model: &Model, n: u64) -> Option<usize> {
    model.stacks.as_ref()?.iter().position(|stack| stack.contains(&n))
}

/// `args` are the parts of the path after the repository.
pub fn answer(model: &mut Model, call: &Call, route: &str, args: &[&str]) -> Result<Reply, Reply> {
    let count = model.stacks.as_ref().ok_or(Reply::error(404, "Not Found"))?.len();
    let number = || args[0].parse::<usize>().unwrap();
    let asked = call.body["pull_requests"].as_array().into_iter().flatten();
    let asked: Vec<u64> = asked.map(|it| it.as_u64().unwrap()).collect();
    match route {
        "stacks" => {
            let found = index_of(model, call.param("pull_request").unwrap().parse().unwrap());
            Ok(call.page(Vec::from_iter(found.map(|at| stack(model, at)))))
        }
        "stack-new" => extend(model, count, asked).map(|it| Reply::new(201, it)),
        "stack-add" => extend(model, number() - 1, asked).map(|it| Reply::new(200, it)),
        "stack-end" => {
            model.stacks.as_mut().unwrap()[number() - 1].clear();
            Ok(Reply::new(204, Value::Null))
        }
        "stack-merge" => Ok(begin_merge(model, call, number() as u64)),
        _ => Ok(Reply::new(200, finish_merge(model, number() as u64, args[1]))),
    }
}

fn extend(model: &mut Model, at: usize, added: Vec<u64>) -> Result<Value, Reply> {
    let all = [model.stacks.as_ref().unwrap().get(at).cloned().unwrap_or_default(), added.clone()]
        .concat();
    let open: Vec<_> =
        all.iter().map(|&n| model.get(n)).filter(|it| it.state == State::Open).collect();
    if open.windows(2).any(|pair| pair[0].head != pair[1].base)
        || added.iter().any(|&n| index_of(model, n).is_some())
    {
        return Err(Reply::error(422, "Validation Failed"));
    }
    let stacks = model.stacks.as_mut().unwrap();
    stacks.resize(stacks.len().max(at + 1), Vec::new());
    stacks[at] = all;
    Ok(stack(model, at))
}

fn stack(model: &Model, at: usize) -> Value {
    let member = |&n: &u64| {
        let review = model.get(n);
        json!({
            "number": n, "state": if review.state == State::Open { "open" } else { "closed" },
            "draft": review.draft, "merged_at": (review.state == State::Merged).then_some(TIME),
            "head": {"ref": review.head, "sha": review.head_sha},
        })
    };
    let members: Value = model.stacks.as_ref().unwrap()[at].iter().map(member).collect();
    json!({"id": 300 + at, "number": at + 1, "open": true, "base": {"ref": "main"}, "pull_requests": members})
}

/// The id that it gives is the method, which the next request needs.
fn begin_merge(model: &Model, call: &Call, n: u64) -> Reply {
    if model.require_head(n, call.text("sha")).is_err() {
        return Reply::new(
            400,
            json!({"status": "failed", "details": {"message": "It cannot be merged"}}),
        );
    }
    let method = call.text("merge_method").unwrap_or("default");
    let details = json!({
        "message": "Merging", "uuid": method, "merge_method": method,
        "merge_action": call.text("merge_action"), "expected_head_sha": model.get(n).head_sha,
    });
    Reply::new(202, json!({"status": "pending", "details": details}))
}

/// Merges the stack up to `top`, and rebases and retargets what is above.
fn finish_merge(model: &mut Model, top: u64, method: &str) -> Value {
    let mut members = model.stacks.as_ref().unwrap()[index_of(model, top).unwrap()].clone();
    members.retain(|&n| model.get(n).state == State::Open);
    for n in members.iter().copied().take_while(|&n| n != top).chain([top]) {
        let old = model.get(n).head_sha.clone();
        if model.unmet_rule(n).is_some() || model.merge(n, method, None).is_err() {
            return json!({"status": "failed", "details": {"message": "A rule is not met"}});
        }
        let above: Vec<_> = members.iter().copied().skip_while(|&it| it != n).skip(1).collect();
        let heads: Vec<_> = above.iter().map(|&it| model.get(it).head.clone()).collect();
        model.bare(super::OWNER).rebase_onto_main(&old, &heads);
        above.first().inspect(|&&next| model.at(next).base = "main".into());
        // Approvals and checks outlast GitHub's own rebase.
        let dismisses = std::mem::take(&mut model.protection.dismisses);
        model.refresh();
        model.protection.dismisses = dismisses;
    }
    json!({"status": "merged", "details": {"message": "Merged", "sha": model.get(top).merge_commit}})
}
