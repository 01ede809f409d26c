//! What workers and reviewers say, and what they are told.

use super::*;

#[test]
fn a_worker_that_stops_keeps_its_edits_and_gets_the_answer_while_the_rest_go_on() {
    for (line, reason, hint) in [
        (
            "**RESULT: blocked** - No database.",
            "the worker is blocked: No database.",
            "stack answer 1 TEXT",
        ),
        (
            "## Result\n\nQuestion: Which port?",
            "the worker asks: Which port?",
            "stack answer 1 TEXT",
        ),
        ("RESULT: needs_scope (Makefile)", "a wider scope: (Makefile)", "--scope t1/ --scope GLOB"),
    ] {
        let r = graph(&[(1, ""), (1, ""), (1, "t1")]);
        r.write("../says", line);
        worker(&r, r#"work; test $TICKET_SLUG != t1 || cat ~/says"#);
        assert_eq!(results(&run_with_status(&r, "--jobs 1", 3)), "waiting done blocked");
        assert_eq!(calls(&r), "t1 t2");
        has(&r.stack("status"), reason);
        has(&r.stack("status"), hint);
        worker(&r, r#"test $TICKET_SLUG = t1 || work"#);
        r.stack("answer t1 5432");
        lacks(&r.stack("status"), reason);
        r.stack("run");
        has(&r.read("../prompt-t1"), "The answer: 5432");
        assert_one_clean_stack(&r, "phase 1.1, phase 2.1, phase 3.1");
    }
}

#[test]
fn an_unreadable_result_is_asked_for_once_more_and_an_echoed_prompt_is_no_result() {
    let r = graph(&[(1, "")]);
    worker(&r, "work; echo 'RESULT: mostly there'");
    has(&run_with_status(&r, "", 3)["tickets"][0]["reason"].to_string(), "unclear: mostly there");
    assert_eq!(calls(&r), "t1 t1");
    r.stack("ticket edit 1 --detail 'RESULT: blocked'");
    worker(&r, "cat ~/prompt-t1");
    assert_eq!(results(&r.json("run")), "done");
}

#[test]
fn no_change_stands_only_if_the_checks_pass() {
    let r = graph(&[(1, ""), (1, "")]);
    r.sh(
        "stack ticket edit 1 --accept 'test -f shared'; stack ticket edit 2 --accept 'test -d t2'",
    );
    worker(&r, "echo 'RESULT: no-change - It is there.'");
    let report = run_with_status(&r, "--submit", 1);
    assert_eq!(results(&report), "done failed");
    has(
        &report["tickets"][1]["reason"].to_string(),
        "no change is needed, but the acceptance check",
    );
    has(&r.origin().sh("git log -1 stack/p-t1"), "No change was needed. It is there.");
    assert_eq!(r.rev("stack/p-t1^{tree}"), r.rev("main^{tree}"));
}

#[test]
fn notes_and_commits_reach_later_work_and_follow_ups_wait_for_approval() {
    let r = graph(&[(2, ""), (1, "t1"), (1, "")]);
    r.sh("echo rules >AGENTS.md; git add .; git commit -qm rules");
    worker(
        &r,
        r#"work; echo "- **NOTE:** from $PHASE_NAME"; echo 'Follow-up: Cache it.'; echo RESULT: done"#,
    );
    let report = run_with_status(&r, "--jobs 1", 3);
    assert_eq!(results(&report), "done done done waiting");
    has(&report["tickets"][3]["hint"].to_string(), "stack ticket approve 4");
    has(&r.read("../prompt-t1"), "from phase 1.1");
    for part in
        ["from phase 1.2 (t1)", "phase 1.1 (t1): t1/1.1", "- AGENTS.md", "t1 (you build on it)"]
    {
        has(&r.read("../prompt-t2"), part);
    }
    lacks(&r.read("../prompt-t3"), "from phase");
    worker(&r, "echo x >cache");
    r.sh("stack ticket approve cache-it; stack run");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2, phase 2.1, phase 3.1, Cache it");
}

#[test]
fn a_dry_run_shows_the_prompt_which_is_bounded() {
    let r = graph(&[(1, "")]);
    r.sh("stack ticket edit 1 --detail \"$(yes detail | head -15000)\"");
    let shown = r.json("run --dry-run --prompt")["prompts"][0]["prompt"].take();
    r.stack("run");
    let prompt = r.read("../prompt-t1");
    assert_eq!(shown, prompt);
    assert!(prompt.len() <= 64 << 10 && prompt.contains("[cut for length]"));
    has(&prompt, "- [ ] task 1.1");
    has(&prompt, "RESULT: word");
}

#[test]
fn a_reviewer_sees_the_tasks_and_is_asked_once_more_for_a_verdict() {
    let r = graph(&[(1, "")]);
    r.stack("ticket edit 1 --milestone");
    r.script("../reviewer", "cat >~/review; if grep -q Fine ~/review; then echo '**Final verdict:** approved'; else echo Fine; fi");
    assert_eq!(results(&r.json("run --reviewer '~/reviewer'")), "done");
    has(&r.read("../review"), "### Phase: phase 1.1\n\n- [x] task 1.1");
}

#[test]
fn the_first_repair_is_try_1() {
    let r = graph(&[(1, "")]);
    r.stack("ticket edit 1 --accept 'test -f t1/fix'");
    worker(&r, "work; test $STACK_EVENT = run.phase || touch t1/fix");
    let said = r.stack("run");
    has(&said, "t1: fixing");
    lacks(&said, "try 2");
}

#[test]
fn an_answer_that_comes_during_the_run_is_used_in_it() {
    let r = graph(&[(1, ""), (1, "")]);
    r.hook("run.waiting", "$STACK_BIN answer t1 UTC");
    worker(
        &r,
        "work; test $TICKET_SLUG = t2 || grep -q UTC ~/prompt-t1 || echo 'RESULT: question - Zone?'",
    );
    r.stack("run");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1");
}
