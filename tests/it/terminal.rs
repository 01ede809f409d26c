//! Prompts and progress, through a pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};

use crate::harness::*;

pub fn on_terminal(r: &Repo, line: &str) -> PtySession {
    let mut command = r.command("sh");
    command
        .env("TERM", "xterm")
        .args(["-c", &format!("trap : INT; stty cols 100 rows 30; {line}; echo \"exit=$?\"")]);
    spawn_command(command, Some(60_000)).unwrap()
}

pub fn answer(session: &mut PtySession, prompt: &str, keys: &str) {
    session.exp_string(prompt).unwrap();
    // Keys that arrive before the prompt has taken the terminal are echoed, but not lost.
    session.send(keys).unwrap();
    session.flush().unwrap();
}

#[test]
fn plan_new_walks_through_a_plan() {
    let r = Repo::new();
    let mut session = on_terminal(&r, "stack plan new");
    for (prompt, keys) in [
        ("What is the whole change for?", "Limit requests\n"),
        ("Slug [limit-requests]", "\n"),
        ("Ticket 1", "Token bucket\n"),
        ("Skills", "rust, redis\n"),
        ("Phase 1", "Refill\n"),
        ("Task 1", "Write it\n"),
        ("Task 2", "\n"),
        ("Phase 2", "\n"),
        ("Ticket 2", "\n"),
    ] {
        answer(&mut session, prompt, keys);
    }
    session.exp_string("Created plan limit-requests with 1 ticket").unwrap();
    session.exp_string("exit=0").unwrap();
    let ticket = &r.show()["tickets"][0];
    assert_eq!(ticket["skills"], serde_json::json!(["rust", "redis"]));
    assert_eq!(ticket["phases"][0]["tasks"][0]["text"], "Write it");
}

#[test]
fn an_interrupted_walk_through_stores_nothing() {
    let r = Repo::new();
    let mut session = on_terminal(&r, "stack plan new");
    answer(&mut session, "What is the whole change for?", "Limit requests\n");
    answer(&mut session, "Slug", "\u{3}");
    // 1 where the tests were started with Ctrl-C ignored, as a script's background job is.
    session.exp_regex(r"exit=(130|1)\r").unwrap();
    assert!(!r.exists(".git/stack"));
}

#[test]
fn a_picker_chooses_between_plans() {
    let r = Repo::planned(&[1]);
    r.stack("plan new q");
    let mut session = on_terminal(&r, "stack start");
    answer(&mut session, "p ", "j\n");
    session.exp_string("exit=0").unwrap();
    assert_eq!(r.branch(), "stack/p-t1");
}

#[test]
fn a_confirmation_can_be_declined() {
    let r = Repo::planned(&[1]);
    for (key, exit, status) in [("n", "exit=1", "in_progress"), ("y", "exit=0", "completed")] {
        let mut session = on_terminal(&r, "stack plan complete");
        answer(&mut session, "Complete it anyway?", key);
        session.exp_string(exit).unwrap();
        assert_eq!(r.show()["plan"]["status"], status);
    }
}

#[test]
fn pushes_and_hooks_show_progress() {
    let r = Repo::stacked(&[1]);
    r.hook("ticket.pushed", "until [ -e ../seen ]; do sleep 0.05; done; echo from-the-hook");
    let mut session = on_terminal(&r, "stack submit");
    session.exp_string("Pushing to origin").unwrap();
    session.exp_string("Running ticket.pushed for t1").unwrap();
    r.write("../seen", "");
    session.exp_string("from-the-hook").unwrap();
    lacks(&session.exp_string("exit=0").unwrap(), "objects");
}

#[test]
fn ctrl_c_ends_a_hook_and_keeps_its_event() {
    let r = Repo::planned(&[1]);
    r.hook(
        "ticket.started",
        "trap 'echo ended >../hook; exit' TERM; echo waiting; sleep 600 & wait",
    );
    let mut session = on_terminal(&r, "stack start");
    answer(&mut session, "waiting", "\u{3}");
    session.exp_string("exit=130").unwrap();
    assert_eq!(r.read("../hook"), "ended\n");
    has(&r.stack("status"), "stack hooks retry");
}
