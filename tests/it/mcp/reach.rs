//! What an agent with no shell needs: looking, fixing, and being offered all the work.

use serde_json::json;

use super::client::Client;
use crate::harness::*;

#[test]
fn an_agent_reads_status_diff_and_history_and_absorbs_and_redoes() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; echo one >file; stack commit-phase; echo two >file");
    let mut agent = Client::of(&r);
    assert_eq!(agent.call("status", json!({}))["current"], "t1");
    agent.call("absorb", json!({}));
    has(agent.call("diff", json!({}))["diff"].as_str().unwrap(), "+two");
    agent.call("undo", json!({}));
    assert_eq!(agent.call("history", json!({}))["operations"][0]["state"], "undone");
    assert_eq!(agent.call("redo", json!({}))["changed"], true);
    assert_eq!(r.sh("git show HEAD:file"), "two");
}

#[test]
fn an_agent_cannot_redo_what_only_a_person_does() {
    for steps in ["stack plan accept", "stack ticket edit 1 --approval; stack ticket approve 1"] {
        let r = Repo::planned(&[1]);
        r.sh(&format!("{steps}; stack undo"));
        let before = r.show();
        let reply =
            Client::of(&r).request("tools/call", json!({ "name": "redo", "arguments": {} }));
        has(&reply.to_string(), "an agent cannot redo");
        assert_eq!(r.show(), before);
    }
}

#[test]
fn an_agent_stages_a_resolution_but_not_markers() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; echo ours >shared; stack commit-phase
          git switch -q main; echo theirs >shared; git commit -qam moved; ! stack restack");
    let mut agent = Client::of(&r);
    let reply =
        agent.request("tools/call", json!({ "name": "continue", "arguments": { "stage": true } }));
    has(&reply.to_string(), "still have conflict markers: shared");
    r.write("shared", "both\n");
    agent.call("continue", json!({ "stage": true }));
    assert_eq!(r.sh("git show stack/p-t1:shared"), "both");
}

#[test]
fn a_phases_detail_is_taken_and_an_error_names_the_path() {
    let r = Repo::new();
    let mut agent = Client::of(&r);
    let plan =
        |phase| json!({ "intent": "Why", "tickets": [{ "name": "One", "phases": [phase] }] });
    let wrong =
        json!({ "name": "create_plan", "arguments": plan(json!({ "name": "a", "tasks": 3 })) });
    has(&agent.request("tools/call", wrong).to_string(), "tickets[0].phases[0].tasks");
    agent.call("create_plan", plan(json!({ "name": "a", "detail": "More." })));
    assert_eq!(r.show()["tickets"][0]["phases"][0]["detail"], "More.");
}

#[test]
fn all_parallel_tasks_are_offered_and_a_late_one_ends_in_an_amend() {
    let r = Repo::planned(&[1]);
    r.sh("stack task add 1/1 b --parallel; stack task add 1/1 c --parallel");
    let mut agent = Client::of(&r);
    assert_eq!(
        each(&agent.call("start_ticket", json!({}))["next"]["tasks"], "text"),
        "task 1.1 b c"
    );
    r.sh("echo one >file; stack commit-phase; stack task add 1/1 late; echo two >file");
    let step = agent.call("next", json!({}))["ready"][0].take();
    assert_eq!(
        (&step["tool"], each(&step["tasks"], "text")),
        (&json!("amend_phase"), "late".into())
    );
    let reply = agent.call("amend_phase", json!({ "phase": step["phase"] }));
    assert_eq!(reply["next"]["tool"], "submit_ticket_for_review");
}

#[test]
fn a_failed_checks_output_has_no_colour_codes() {
    let r = Repo::planned(&[1]);
    r.script("../check", r"printf '\033[31mred\033[0m text\n'; exit 1");
    r.sh("stack ticket edit 1 --accept '~/check'; stack start; echo one >file; stack commit-phase");
    let reply =
        Client::of(&r).request("tools/call", json!({ "name": "verify_ticket", "arguments": {} }));
    has(&reply.to_string(), "red text");
}
