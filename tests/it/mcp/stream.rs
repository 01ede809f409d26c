//! The protocol's streams are its own, and a session may end at any moment.

use serde_json::json;

use super::Client;
use crate::harness::{Repo, has};

/// It would swallow the next request, or wait for good, if it had the server's input.
const NOISY: &str =
    "cat >/dev/null; echo to-out; echo to-err >&2; echo \"${0##*/}\" >>\"$HOME/ran\"";

#[test]
fn nothing_that_we_run_touches_the_protocol() {
    let repo = Repo::planned(&[1, 1]);
    let git_hooks = [
        "post-checkout",
        "pre-commit",
        "prepare-commit-msg",
        "commit-msg",
        "post-commit",
        "post-rewrite",
        "pre-push",
    ];
    let hooks =
        ["pre-start", "ticket.started", "phase.committed", "ticket.pushed", "ticket.reviewed"];
    git_hooks.iter().for_each(|name| repo.script(&format!(".git/hooks/{name}"), NOISY));
    hooks.iter().for_each(|name| repo.hook(name, NOISY));
    ["check", "setup", "editor"]
        .iter()
        .for_each(|name| repo.script(&format!("../bin/{name}"), NOISY));
    repo.sh("git config stack.verifySetup setup; git config core.editor editor; stack ticket edit 1 --accept check");

    let mut agent = Client::of(&repo);
    for file in ["a", "b"] {
        agent.call("start_ticket", json!({}));
        repo.write(file, "1\n");
        agent.call("commit_phase", json!({}));
    }
    repo.write("a", "2\n");
    agent.call("amend_phase", json!({ "phase": "1/1", "message": "Reworded" }));
    agent.call("submit_ticket_for_review", json!({}));
    agent.call("update_ticket", json!({ "ticket": 1, "status": "reviewed" }));
    agent.call("sync", json!({}));
    has(&json!(agent.notifications).to_string(), "Running ticket.pushed");
    agent.hang_up();

    let ran = repo.read("../ran");
    git_hooks.iter().chain(&hooks).chain(&["check", "setup"]).for_each(|name| has(&ran, name));
    assert!(!ran.contains("editor"));
}

#[test]
fn what_a_failure_printed_comes_in_the_reply() {
    let repo = Repo::planned(&[1]);
    repo.stack("ticket edit 1 --accept 'echo 3 tests failed; false'");
    repo.hook("ticket.started", "echo no board; exit 1");
    repo.script(".git/hooks/pre-commit", "echo line too long; exit 1");
    let mut agent = Client::of(&repo);
    let started = agent.fails("start_ticket", json!({}), "hook_failed");
    assert_eq!(started["ticket"]["status"], "in_progress");
    has(&started["hooks"].to_string(), "no board");
    repo.write("a", "1\n");
    has(&agent.refuses("commit_phase", json!({}), "git_hook_failed"), "line too long");
    repo.stack("commit-phase --no-verify");
    has(
        &agent.fails("verify_ticket", json!({}), "verify_failed")["tickets"].to_string(),
        "3 tests failed\\n",
    );
}

#[test]
fn calls_run_in_order_and_a_cancelled_one_that_still_waits_never_runs() {
    let repo = Repo::planned(&[1]);
    repo.hook("ticket.started", "until test -e ../go; do sleep 0.02; done");
    let mut agent = Client::of(&repo);
    agent.send("tools/call", json!({ "name": "start_ticket" }));
    let ids = ["a", "b", "c"].map(|name| {
        agent.send("tools/call", json!({ "name": "add_ticket", "arguments": { "name": name } }))
    });
    agent.write(json!({ "method": "notifications/cancelled", "params": { "requestId": ids[1] } }));
    // The session answers while a call is under way.
    assert_eq!(agent.request("ping", json!({}))["result"], json!({}));
    repo.write("../go", "");
    agent.call("next", json!({}));
    assert_eq!(repo.tickets("slug"), "t1 a c");
}

#[test]
fn a_call_is_finished_although_the_client_hangs_up() {
    let repo = Repo::planned(&[1]);
    repo.hook("pre-start", "touch ../asked; sleep 0.2");
    let mut agent = Client::of(&repo);
    agent.send("tools/call", json!({ "name": "start_ticket" }));
    repo.until("test -e ../asked");
    agent.hang_up();
    assert_eq!(repo.branch(), "stack/p-t1");
}
