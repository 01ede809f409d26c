//! Drafts that are killed, cancelled or run twice.

use std::process::{Child, Stdio};

use super::*;
use crate::harness::sample::quick_or_full;

/// Starts a draft whose critic answers only once the file `go` exists.
fn held_at_the_critic() -> (Repo, Child) {
    let wait = "touch ~/waiting; until [ -e ~/go ]; do sleep 0.05; done; echo VERDICT: approve";
    let r = panel(&[("critic.1", wait)]);
    let mut command = r.command(BIN);
    command.args(["plan", "draft", "x"]).stdin(Stdio::null()).stdout(Stdio::null());
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    r.until("test -e ../waiting");
    (r, child)
}

#[test]
fn a_kill_in_any_state_costs_only_that_turn() {
    let kill = "kill -9 $PPID; sleep 600";
    let r = panel(&[
        ("drafter.1", kill),
        ("architect.1", kill),
        ("critic.1", kill),
        ("critic.2", &says("iterate")),
        ("drafter.3", kill),
    ]);
    r.sh("git config --unset stack.agent");
    let mut line =
        "plan draft x --drafter '. ~/agent' --architect '. ~/agent' --critic '. ~/agent'";
    for state in ["draft", "architect-review", "critic-review", "draft"] {
        r.exits(-1, line);
        has(&r.stack("plan draft --status"), &format!("state: {state} (interrupted)"));
        line = "plan draft";
    }
    r.stack("plan draft x");
    assert_eq!((calls(&r), plans(&r)), ("ddaaccddac".into(), "x".into()));
    has(&prompt(&r, "drafter.4"), "architect-note-2");
    assert_no_checkout_is_left(&r);
}

#[test]
fn a_kill_between_any_two_writes_repeats_no_turn_and_imports_once() {
    let mut points = String::new();
    let names = ["draft-added", "draft-saved", "draft-imported"];
    let first_of_each_name = names.map(|name| format!("{name}:1")).to_vec();
    let every_point = (1..1000).map(|nth| nth.to_string()).collect();
    for point in quick_or_full(first_of_each_name, every_point) {
        let r = panel(&[]);
        r.write("state.json", "{}");
        let line = "plan draft x --brief-state state.json";
        let ran = r.try_sh(&format!("STACK_KILL_AT={point} exec stack {line}"));
        if ran.code == 0 {
            break;
        }
        has(&ran.err, "killed at");
        points += &ran.err;
        r.stack(line);
        assert_eq!((calls(&r), plans(&r)), ("dac".into(), "x".into()), "{}", ran.err);
        assert_eq!(r.read("state.json"), r#"{"consumed_by": ["stack"]}"#);
        assert_eq!(reviews(&r, "x")["iterations"][0]["critic_verdict"], "approve");
        assert_eq!(status(&r)["state"], "complete");
    }
    names.iter().for_each(|name| has(&points, name));
}

#[test]
fn a_running_draft_is_not_taken_twice_and_can_be_cancelled() {
    let (r, child) = held_at_the_critic();
    let shown = r.stack("plan draft --status");
    has(&shown, "state: critic-review (running)");
    has(&shown, "architect: approve   critic: -");
    r.refuses("plan draft x", "operation_in_progress");
    has(&r.stack("plan draft --cancel"), "will stop when its agent answers");
    r.write("../go", "");
    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(1));
    has(&String::from_utf8_lossy(&ended.stderr), "draft x was cancelled");
    assert_eq!((&status(&r)["state"], &*plans(&r)), (&json!("cancelled"), ""));
    assert_eq!(reviews(&r, "x")["iterations"][0]["architect_verdict"], "approve");
    r.refuses("plan draft", "cancelled");
    r.stack("plan draft x");
    r.refuses("plan draft --cancel", "invalid_transition");
}

#[test]
fn an_interrupt_removes_the_checkout_and_is_no_failure() {
    let (r, mut child) = held_at_the_critic();
    r.sh(&format!("kill -TERM {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), None);
    assert_no_checkout_is_left(&r);
    has(&r.stack("plan draft --status"), "critic-review (interrupted)");
}

#[test]
fn one_of_several_open_drafts_must_be_named() {
    let r = panel(&[("drafter", "exit 1")]);
    ["a", "b"].iter().for_each(|task| _ = r.exits(1, &format!("plan draft {task}")));
    has(&r.refuses("plan draft --cancel", "needs_input"), "b, a");
    has(&r.refuses("plan draft --slug c --status", "not_found"), "--slug");
    r.stack("plan draft --slug b --cancel");
    assert_eq!(status(&r)["slug"], "a");
}
