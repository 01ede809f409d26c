//! Lifecycle hooks: what they are told, vetoes, trust and retries.

use serde_json::Value;

use crate::harness::*;

#[test]
fn a_hook_gets_variables_and_json_and_text_stays_text() {
    let r = Repo::stacked(&[1, 1]);
    let name = "$(touch pwned); `x` \"q\" @team <b>";
    r.stack(&format!("ticket edit 2 --name '{name}'"));
    r.hook(
        "ticket.completed",
        "env >../env; cat >../event; pwd >../pwd; cp \"$STACK_REVIEW_FILE\" ../review",
    );
    r.sh("mkdir sub; cd sub; stack complete");
    let event: Value = serde_json::from_str(&r.read("../event")).unwrap();
    let env = r.read("../env");
    for line in [
        "BASE_REF=stack/p-t1".to_owned(),
        format!("BASE_SHA={}", r.rev("stack/p-t1")),
        "HEAD_REF=stack/p-t2".into(),
        format!("HEAD_SHA={}", r.rev("HEAD")),
        "REMOTE=origin".into(),
        "PLAN_SLUG=p".into(),
        "PLAN_INTENT=The intent.".into(),
        "TICKET_SLUG=t2".into(),
        format!("TICKET_NAME={name}"),
        "TICKET_STATUS=completed".into(),
        "TICKET_MERGED=false".into(),
        "PHASE_NAME=".into(),
        "STACK_EVENT=ticket.completed".into(),
        format!("STACK_EVENT_ID={}", event["id"].as_str().unwrap()),
        format!("STACK_BIN={}", std::fs::canonicalize(BIN).unwrap().display()),
    ] {
        assert!(env.lines().any(|set| set == line), "{line} in\n{env}");
    }
    assert_eq!(r.read("../pwd").trim(), r.root.to_str().unwrap());
    assert_eq!(
        (&event["review"]["title"], each(&event["stack"], "base_branch")),
        (&name.into(), "main stack/p-t1".into())
    );
    assert_eq!(event["review"]["body"], r.read("../review"));
    has(&r.read("../review"), "- [x] task 2.1");
    lacks(&r.read("../review"), "@team");
    lacks(&r.read("../review"), "<b>");
    assert_eq!(r.changes(), "");
}

#[test]
fn variables_that_do_not_apply_are_set_and_empty() {
    let r = Repo::planned(&[1]);
    r.hook(
        "plan.accepted",
        "set -u; echo \"[$BASE_REF$HEAD_SHA$TICKET_SLUG$TICKET_MERGED$PHASE_NAME]\"",
    );
    r.hook("phase.committed", "echo \"[$PHASE_NAME $BASE_REF]\"");
    has(&r.stack("plan accept"), "[]");
    r.sh("stack start; echo a >a");
    has(&r.stack("commit-phase"), "[phase 1.1 main]");
}

#[test]
fn vetoes_stop_the_action() {
    let r = Repo::planned(&[1]);
    for (veto, command) in
        [("pre-start", "start"), ("pre-commit-phase", "commit-phase"), ("pre-submit", "submit")]
    {
        r.write("a", "a");
        r.hook(veto, "stack status >/dev/null; echo \"not $HEAD_REF\"; exit 7");
        has(&r.refuses(command, "hook_veto"), "status 7");
        has(&r.run(command).err, "not stack/p-t1");
        assert_eq!(r.origin().branches(), "main");
        r.hook(veto, "stack task add 1/1 'hooks may write'");
        r.stack(command);
    }
}

#[test]
fn a_failed_hook_exits_4_shows_in_status_and_is_retried_alone() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "echo 0 >>../ran");
    r.hook(
        "ticket.started.d/b",
        "echo $STACK_EVENT_ID >>../ids; test -e ../mended && echo b >>../ran",
    );
    r.hook("ticket.started.d/a", "echo a >>../ran");
    r.hook("ticket.started.d/c", "echo c >>../ran");
    let result = r.json_exits(4, "start");
    assert_eq!(
        (&result["error"]["code"], &result["ticket"]["status"]),
        (&"hook_failed".into(), &"in_progress".into())
    );
    has(
        &r.stack("status"),
        "ticket.started for t1 waits for a retry: hook ticket.started.d/b exited with status 1",
    );
    r.stack("task done 1/1/1");
    r.exits(4, "hooks retry");
    r.sh("touch ../mended; stack hooks retry; stack hooks retry");
    assert_eq!(r.read("../ran"), "0\na\nb\nc\n");
    assert_eq!(r.sh("uniq -c ../ids | awk '{print $1}'"), "3");
    lacks(&r.stack("status"), "retry");
}

#[test]
fn a_failed_event_can_be_discarded() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "exit 1");
    r.exits(4, "start");
    r.stack("hooks retry --discard");
    lacks(&r.stack("status"), "retry");
}

#[test]
fn an_event_outlives_a_killed_process() {
    let r = Repo::planned(&[1]);
    r.hook(
        "ticket.started",
        "if [ -e ../once ]; then echo delivered >../log; else touch ../once; kill -9 $PPID; fi",
    );
    assert_eq!(r.run("start").code, -1);
    has(&r.stack("status"), "interrupted");
    r.stack("task done 1/1/1");
    assert_eq!(r.read("../log"), "delivered\n");
}

#[test]
fn team_hooks_run_only_as_they_were_trusted() {
    let r = Repo::planned(&[1]);
    r.refuses("hooks trust", "not_found");
    r.script(".stack/hooks/plan.accepted", ". .stack/hooks/lib.sh");
    r.write(".stack/hooks/lib.sh", "echo team-hook-ran");
    let accept = || r.stack("plan accept --yes") + &r.stack("undo");
    has(&accept(), "not trusted");
    r.stack("hooks trust");
    has(&accept(), "team-hook-ran");
    for changed in ["lib.sh", "plan.accepted"] {
        r.sh(&format!("echo '# changed' >>.stack/hooks/{changed}"));
        let said = accept();
        has(&said, "has changed since it was trusted");
        lacks(&said, "team-hook-ran");
        assert_eq!(each(&r.json("hooks list")["installed"], "state"), "changed");
        r.stack("hooks trust");
    }
}

#[test]
fn a_hook_that_hangs_is_ended_with_its_children() {
    let r = Repo::planned(&[1]);
    r.sh("git config stack.hookTimeout 1; mkfifo ../held");
    // The reader sees the end of the pipe only when the background child has gone.
    r.hook("ticket.started", "exec 3>../held; sleep 600 & sleep 600");
    has(&r.try_sh("cat ../held & stack start || echo exit $?; wait").err, "timed out after 1 s");
}

#[test]
fn a_hook_may_flood_ignore_its_input_or_leave_a_child() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "head -c 3000000 /dev/zero | tr '\\0' x; echo end; (sleep 5 &)");
    let output = r.json("start --quiet")["hooks"][0]["output"].take();
    assert!(
        output.as_str().unwrap().len() < 200_000 && output.as_str().unwrap().ends_with("xend\n")
    );
}

#[test]
fn hooks_that_set_each_other_off_are_capped() {
    let r = Repo::stacked(&[1, 1]);
    r.hook(
        "ticket.reviewed",
        "echo x >>../depth; \"$STACK_BIN\" ticket reopen && \"$STACK_BIN\" reviewed",
    );
    has(&r.exits(4, "reviewed"), "levels deep");
    assert_eq!(r.read("../depth"), "x\nx\nx\nx\n");
}

#[test]
fn a_script_needs_its_executable_bit_but_no_first_line() {
    let r = Repo::planned(&[1]);
    r.write(".git/stack/hooks/ticket.started", "echo bare-script");
    has(&r.stack("start"), "not executable");
    r.sh("stack undo; chmod +x .git/stack/hooks/ticket.started");
    has(&r.stack("start"), "bare-script");
}

#[test]
fn an_event_that_a_hook_missed_can_be_fired_again_but_not_made_up() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.stack("submit 2 --complete");
    r.log_events();
    has(&r.stack("submit 2 --complete"), "stack hooks fire ticket.completed");
    r.sh("stack hooks fire ticket.completed; stack hooks fire phase.committed 3");
    assert_eq!(r.events(), "completed:t1 completed:t2 phase.committed:t3");
    r.refuses("hooks fire ticket.completed 3", "invalid_transition");
}

#[test]
fn undo_withdraws_an_event_that_still_waits() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.started", "exit 1");
    r.exits(4, "start");
    lacks(&r.stack("undo"), "hooks retry");
}

#[test]
fn a_misnamed_hook_or_a_bad_first_line_is_pointed_out() {
    let r = Repo::planned(&[1]);
    r.hook("ticket.complete", "true");
    has(&r.stack("hooks list"), "ticket.complete is not named after an event");
    r.sh("cd .git/stack/hooks; printf '#!/bin/sh\\r\\n' >pre-start; chmod +x pre-start");
    has(&r.refuses("start", "hook_veto"), "CRLF");
}
