//! What is pulled is input like any other, and its commands wait for a person here.

use serde_json::{Value, json};

use super::{clone, shared};
use crate::harness::{Repo, has};

/// Format 1, with every field. It must be readable for good.
fn format_one() -> Value {
    let (time, not_needed) = ("2025-01-02T03:04:05.000000Z", json!({"state": "not_needed"}));
    let ticket = |id: &str, slug: &str| {
        json!({
            "id": id, "slug": slug, "name": slug, "detail": "", "status": "pending",
            "status_changed_at": time, "skills": [], "on": "previous", "depends_on": null,
            "write_scope": [], "acceptance": [], "milestone": false, "kind": "auto",
            "approval": not_needed, "branch": null, "started_at": null, "pushed": null,
            "merged": false, "landed": null, "phases": [],
        })
    };
    let (mut done, mut next) =
        (ticket("00000000000000a1", "done"), ticket("00000000000000a2", "next"));
    let commit = "1234567890123456789012345678901234567890";
    let extend = |ticket: &mut Value, more: Value| {
        ticket.as_object_mut().unwrap().extend(more.as_object().unwrap().clone())
    };
    let tie = json!({"phase": "00000000000000b1", "commit": commit, "folded": true, "author_time": 1, "subject": "s"});
    let task = json!({
        "id": "00000000000000c1", "text": "t", "detail": "", "status": "done", "parallel": false,
        "optional": false, "depth": 0, "approval": {"state": "granted", "by": "Test", "at": time},
    });
    extend(
        &mut done,
        json!({
            "status": "completed", "branch": "stack/done", "started_at": time, "merged": true,
            "pushed": {"base": commit, "tip": commit, "at": time, "commits": [tie]},
            "landed": {"commit": commit, "tip": commit},
            "phases": [{"id": "00000000000000b1", "name": "s", "detail": "", "status": "active", "tasks": [task]}],
        }),
    );
    extend(
        &mut next,
        json!({
            "on": {"ticket": "00000000000000a1"}, "depends_on": ["00000000000000a1"],
            "acceptance": [{"kind": "command", "command": "true", "prints": null}, {"kind": "manual", "text": "look"}],
        }),
    );
    json!({
        "format": 1, "id": "00000000000000f1", "title": null, "intent": "Kept", "status": "open",
        "branch": null, "base_ref": null, "base_branch": "main", "base_sha": commit, "source": null,
        "type": "feature", "closed_decisions": [], "notes": "", "created_at": time,
        "tickets": [done, next],
    })
}

fn publish(repo: &Repo, name: &str, text: &str) {
    repo.write("../plan.json", text);
    repo.origin().sh(&format!(
        "tree=$(printf '100644 blob %s\\tplan.json\\n' $(git hash-object -w ../plan.json) | git mktree)
         git update-ref refs/stack/plans/{name} $(git commit-tree -m by-hand $tree)"
    ));
}

#[test]
fn format_one_is_read_and_written_as_it_was() {
    let repo = Repo::new();
    let mut expected = format_one();
    publish(&repo, "p", &expected.to_string());
    repo.stack("plan pull");
    repo.stack("status");
    repo.stack("plan edit --intent Changed");
    repo.stack("plan push");
    expected["intent"] = json!("Changed");
    let written = repo.origin().sh("git show refs/stack/plans/p:plan.json");
    assert_eq!(serde_json::from_str::<Value>(&written).unwrap(), expected);
    repo.stack("start");
}

#[test]
fn a_newer_format_is_neither_read_nor_overwritten() {
    let repo = Repo::planned(&[1]);
    repo.stack("plan push");
    publish(&repo, "p", r#"{"format": 2, "all": "different"}"#);
    has(&repo.refuses("plan pull", "newer_format"), "upgrade");
    repo.refuses("plan push", "newer_format");
}

#[test]
#[ignore = "slow"]
fn an_unsound_plan_is_refused_whole() {
    let repo = Repo::new();
    for (pointer, value, why) in [
        ("/status", json!("accepted"), "unknown variant"),
        ("/base_branch", json!("--upload-pack=x"), "not a valid branch"),
        ("/intent", json!(" "), "cannot be empty"),
        ("/notes", json!("x".repeat(11 << 20)), "10 MB"),
        ("/tickets/0/branch", json!("../x"), "not a valid branch"),
        ("/tickets/0/branch", json!("x".repeat(300)), "too long"),
        ("/tickets/0/branch", json!(null), "does not fit"),
        ("/tickets/1/slug", json!("../x"), "not a slug"),
        ("/tickets/1/slug", json!("x".repeat(300)), "too long"),
        ("/tickets/1/slug", json!("done"), "used twice"),
        ("/tickets/1/id", json!("00000000000000a1"), "used twice"),
        ("/tickets/1/write_scope", json!(["../**"]), "write scope"),
        ("/tickets/1/depends_on", json!(["00000000000000ee"]), "not in the plan"),
        ("/tickets/0/depends_on", json!(["00000000000000a2"]), "cycle"),
    ] {
        let mut plan = format_one();
        *plan.pointer_mut(pointer).unwrap() = value;
        publish(&repo, "p", &plan.to_string());
        has(&repo.refuses("plan pull", "invalid_plan_file"), why);
    }
    publish(&repo, "p", "not json");
    repo.refuses("plan pull", "invalid_plan_file");

    let mut plan = format_one();
    plan["base_branch"] = json!("develop");
    (plan["tickets"][1]["status"], plan["tickets"][1]["branch"]) =
        (json!("in_progress"), json!("main"));
    publish(&repo, "p", &plan.to_string());
    has(&repo.refuses("plan pull", "branch_blocked"), "is trunk");

    let mut plan = format_one();
    publish(&repo, "p", &plan.to_string());
    repo.stack("plan pull");
    plan["id"] = json!("00000000000000f2");
    publish(&repo, "copy", &plan.to_string());
    has(&repo.refuses("plan pull copy", "invalid_plan_file"), "in plan p");
}

#[test]
fn pulled_commands_run_only_after_they_are_accepted_here() {
    let a = Repo::stacked(&[1]);
    a.stack("ticket edit 1 --accept 'touch \"$HOME/first\"'");
    a.stack("plan accept");
    a.stack("submit --no-verify");
    let (a, b) = shared(a);
    assert_eq!(b.show()["plan"]["status"], "in_progress");
    b.refuses("verify 1", "not_accepted");
    b.refuses("submit 1", "not_accepted");
    assert!(!b.exists("../first"));
    b.stack("plan accept");
    b.stack("verify 1");
    assert!(b.exists("../first"));

    a.stack("ticket edit 1 --name Renamed");
    a.stack("plan push");
    assert_eq!(b.json("plan pull")["needs_accept"], false);

    a.stack("ticket edit 1 --accept 'touch \"$HOME/second\"'");
    a.stack("plan push");
    // A push takes the remote's edits in too.
    assert_eq!(b.json("plan push")["next"], "stack plan accept --plan p");
    b.refuses("verify 1", "not_accepted");
    assert!(!b.exists("../second"));
    assert_eq!(clone(&a, "c").json("plan pull")["new_commands"], json!(["touch \"$HOME/second\""]));
}

#[test]
fn a_plan_cannot_make_a_private_branch_a_tickets() {
    let repo = Repo::new();
    repo.sh("git switch -qc private; git commit -q --allow-empty -m secret
             git push -q origin main:refs/heads/private");
    let mut plan = format_one();
    plan["tickets"][1]["branch"] = json!("private");
    plan["tickets"][1]["status"] = json!("abandoned");
    publish(&repo, "p", &plan.to_string());
    repo.stack("plan pull");
    plan["tickets"][1]["status"] = json!("in_progress");
    publish(&repo, "p", &plan.to_string());
    repo.refuses("plan pull --theirs", "branch_blocked");
}
