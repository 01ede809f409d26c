//! Runs that stop: failures, people, time limits and kills.

use super::*;

/// Starts a run in the background, and returns once a worker has made the file `hanging`.
fn hang(r: &Repo) {
    r.sh(r#"(stack run --json >../out 2>&1 & echo $! >../pid; wait $! && echo 0 >../exit || echo $? >../exit) >/dev/null 2>&1 &"#);
    r.until("test -s ../hanging && test -s ../pid");
}

/// The worker's own child is gone, or waits only to be reaped.
fn assert_worker_ends(r: &Repo) {
    r.until("! ps -o stat= -p $(cat ../hanging) | grep -qv Z");
}

const HANGS: &str = "sleep 600 & echo $! >~/hanging; wait";

#[test]
fn a_ticket_that_keeps_failing_stops_and_independent_ones_go_on() {
    let r = graph(&[(1, ""), (1, "t1"), (1, ""), (1, ""), (1, "")]);
    r.stack("ticket edit 5 --accept false");
    worker(&r, "case $TICKET_SLUG in t1) work; echo it-broke; exit 7 ;; t4) ;; *) work $$ ;; esac");
    let report = r.json_exits(1, "run --jobs 1");
    assert_eq!(report["error"]["code"], "worker_failed");
    assert_eq!(results(&report), "failed blocked done failed failed");
    assert_eq!(calls(&r), "t1 t1 t1 t3 t4 t4 t4 t5 t5 t5");
    has(&r.read("../prompt-t1"), "exited with status 7.\n\n```\nit-broke");
    assert_eq!(report["tickets"][0]["logs"].as_array().unwrap().len(), 3);
    let kept = r.at(report["tickets"][0]["worktree"].as_str().unwrap());
    assert_eq!(kept.changes(), "?? t1/1.1");
    kept.refuses("run", "worktree_busy");
    has(&r.stack("status"), "A run stopped at ticket 1 \"t1\": the worker exited with status 7");

    worker(&r, "work");
    r.sh("rm -r ../work.worktrees/p/t4; stack ticket edit 5 --accept true; stack run --jobs 1");
    assert_eq!(calls(&r), "t1 t2 t4");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1, phase 3.1, phase 4.1, phase 5.1");
}

#[test]
fn it_does_all_else_and_says_which_people_it_waits_for() {
    let r = graph(&[(1, ""), (2, ""), (1, ""), (1, "t3"), (1, ""), (1, "")]);
    r.sh("stack ticket edit 1 --approval; stack task edit 2/2/1 --approval
          stack ticket edit 3 --milestone; stack ticket edit 5 --kind hybrid");
    let shown = r.exits(3, "run --jobs 1 --quiet");
    for part in
        ["stack ticket approve 1", "stack task approve 2/2/1", "stack reviewed 3", "stack start 5"]
    {
        has(&shown, part);
    }
    assert_eq!(r.sh("sort ../calls; rm ../calls"), "t2\nt3\nt6");

    r.sh("stack ticket approve 1; stack task approve 2/2/1; stack reviewed 3
          stack start 5; mkdir t5; touch t5/mine; stack commit-phase; git switch -q main; stack run");
    assert_one_clean_stack(
        &r,
        "phase 1.1, phase 2.1, phase 2.2, phase 3.1, phase 4.1, phase 5.1, phase 6.1",
    );
}

#[test]
fn only_a_plain_approval_passes_a_milestone() {
    let r = graph(&[(1, ""), (1, "t1")]);
    r.stack("ticket edit 1 --milestone");
    for (reviewer, result) in [
        ("cat", "unreviewed"),
        ("echo VERDICT: approve; false", "unreviewed"),
        ("echo VERDICT: reject", "waiting"),
    ] {
        let report = r.json_exits(3, &format!("run --reviewer '{reviewer}'"));
        assert_eq!(results(&report), format!("{result} blocked"));
    }
    worker(&r, "work $$");
    assert_eq!(
        results(&r.json_exits(1, "run --reviewer 'echo VERDICT: iterate'")),
        "failed blocked"
    );
    assert_eq!(calls(&r), "t1 t1 t1");
}

#[test]
fn a_conflict_that_the_worker_leaves_waits_for_a_restack() {
    let r = graph(&[(1, ""), (1, "")]);
    r.sh("stack ticket edit 1 --scope shared --approval; stack ticket edit 2 --scope shared");
    worker(&r, "test $STACK_EVENT = run.conflict || echo $TICKET_SLUG >shared");
    r.exits(3, "run");
    r.stack("ticket approve 1");
    has(&r.exits(3, "run --submit"), "conflicts with its parent in shared");
    assert_eq!((r.branch(), r.changes()), ("main".into(), String::new()));
    assert_eq!(r.origin().branches(), "main stack/p-t1");
    r.exits(3, "restack");
}

#[test]
fn a_worker_that_hangs_is_ended_with_its_children() {
    let r = graph(&[(1, "")]);
    worker(&r, &format!("test -e ~/hanging || {{ {HANGS}; }}; work"));
    r.stack("run --timeout 3");
    has(&r.read("../prompt-t1"), "the worker timed out after 3 s");
    assert_worker_ends(&r);
}

#[test]
fn ctrl_c_ends_the_workers_and_a_second_run_takes_nothing() {
    let r = graph(&[(1, ""), (1, "t1")]);
    worker(&r, &format!("work; {HANGS}"));
    let mut session = on_terminal(&r, "stack run");
    r.until("test -s ../hanging");
    r.refuses("run", "operation_in_progress");
    r.refuses("undo", "operation_in_progress");
    assert_eq!(r.json("next")["ready"][0]["action"], "wait");
    session.send_control('c').unwrap();
    session.exp_string("the run was interrupted").unwrap();
    session.exp_string("exit=1").unwrap();
    assert_worker_ends(&r);
    assert_eq!(calls(&r), "t1");

    worker(&r, "test $TICKET_SLUG = t2 || test -e t1/1.1; work");
    r.stack("run");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1");
}

#[test]
fn after_a_kill_the_workers_end_and_their_commits_are_still_checked() {
    let r = graph(&[(2, "")]);
    worker(
        &r,
        &format!(
            r#"work; test "$PHASE_NAME" = 'phase 1.1' || {{ touch stray; git add -A; git commit -qm mine; {HANGS}; }}"#
        ),
    );
    hang(&r);
    r.sh("kill -9 $(cat ../pid)");
    r.until("test -s ../exit");
    assert_worker_ends(&r);
    calls(&r);

    worker(&r, "test $STACK_ATTEMPT = 1 || git rm -qf stray");
    r.stack("run");
    assert_eq!(calls(&r), "t1 t1");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2");
    assert_eq!(r.sh("git diff --name-only main stack/p-t1"), "t1/1.1\nt1/1.2");
}

#[test]
fn a_worker_that_cannot_be_started_is_named_and_not_tried_again() {
    let r = graph(&[(1, "")]);
    let report = r.json_exits(1, "run --worker ./missing.sh");
    has(report["tickets"][0]["reason"].as_str().unwrap(), "./missing.sh");
    assert_eq!(report["tickets"][0]["logs"].as_array().unwrap().len(), 1);
}

#[test]
fn under_nohup_a_run_outlives_its_terminal() {
    let r = graph(&[(1, "")]);
    worker(&r, "kill -HUP $(cat ~/pid); work");
    r.sh("echo $$ >../pid; exec nohup stack run");
    assert_one_clean_stack(&r, "phase 1.1");
}
