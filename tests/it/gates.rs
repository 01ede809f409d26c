//! Dependencies, approvals, write scopes and acceptance checks.

use serde_json::json;

use crate::harness::*;

#[test]
fn gates_are_set_from_the_command_line_and_rendered() {
    let r = Repo::planned(&[1, 1]);
    r.stack(
        "plan edit --source docs/prd.md --type feature --decision 'Use UTC' --notes 'Some notes'",
    );
    r.stack("ticket add third --after 1 --scope 'src/**' --accept 'make test' --manual-check 'Looks right' --milestone --kind hybrid --detail 'More words' --approval");
    let ticket = &r.show()["tickets"][2];
    assert_eq!(
        [&ticket["depends_on"], &ticket["write_scope"], &ticket["acceptance"]],
        [&json!(["t1"]), &json!(["src/**"]), &json!(["make test"])]
    );
    for text in [r.stack("plan render --stdout"), r.stack("plan show")] {
        for part in [
            "docs/prd.md",
            "feature",
            "Use UTC",
            "Some notes",
            "src/**",
            "make test",
            "Looks right",
            "ilestone",
            "hybrid",
            "More words",
            "pproval",
        ] {
            has(&text, part);
        }
    }
    r.refuses("ticket edit 1 --after 2", "cycle");
    r.refuses("ticket edit 1 --scope ../outside", "invalid_input");
}

#[test]
fn start_and_next_follow_dependencies_not_position() {
    let r = Repo::planned(&[1, 1, 1, 1]);
    r.sh("stack ticket edit 3 --after ''; stack ticket edit 4 --after 2 --after 3");
    let next = r.json("next");
    assert_eq!(each(&next["ready"], "command"), "stack start stack start 3");
    assert_eq!(each(&next["held"], "waits_for"), r#"["t1"] ["t2","t3"]"#);
    r.sh("stack start; stack start");
    assert_eq!(r.tickets("status"), "in_progress pending in_progress pending");
    r.commit("c", "c");
    r.refuses("start 4", "blocked");
    r.sh("stack switch 1; echo a >a; stack commit-phase; stack start; echo b >b; stack commit-phase; stack restack; stack start");
    assert_eq!(r.log("main.."), "phase 1.1, phase 2.1, phase 3.1");
}

#[test]
fn a_ticket_starts_with_the_work_that_it_depends_on() {
    let r = Repo::planned(&[1, 1, 1]);
    r.sh("stack ticket edit 2 --after ''; stack ticket edit 3 --after 1 --after 2; stack start; stack start");
    r.commit("b", "b");
    r.stack("switch 1");
    r.commit("a", "a");
    has(&r.refuses("start", "blocked"), "stack restack");
    r.sh("stack restack; stack start");
    assert!(r.exists("a") && r.exists("b"));
}

#[test]
fn next_follows_list_order() {
    let r = Repo::new();
    r.write("../plan.md", "# p\n## t\n### both\n- a\n- b\n### in turn\n1. c\n2. d\n");
    r.sh("stack plan import ../plan.md; stack start");
    let ready = || each(&r.json("next")["ready"][0]["tasks"], "text");
    assert_eq!(ready(), "a b");
    r.commit("f", "f");
    assert_eq!(ready(), "c");
    r.stack("task done 1/2/1");
    assert_eq!(ready(), "d");
}

#[test]
fn a_held_task_or_ticket_waits_for_a_person() {
    let r = Repo::new();
    r.write("../plan.md", "# p\n## t [approval]\n1. prepare\n2. deploy [Approval]\n");
    r.stack("plan import ../plan.md");
    let next = r.json("next");
    assert_eq!(
        (&next["ready"], each(&next["held"], "approve")),
        (&json!([]), "stack ticket approve 1".into())
    );
    has(&r.stack("status"), "waits for a person's approval: `stack ticket approve 1`");
    r.refuses("start --force", "approval_required");
    r.refuses("task done 1/1/1", "approval_required");
    r.sh("stack ticket approve 1; stack start; echo a >a");
    assert_eq!(r.json("next")["next"], "stack task done 1/1/1");
    r.stack("task done 1/1/1");
    assert_eq!(r.json("next")["ready"], json!([]));
    for line in [
        "task start 1/1/2",
        "task done 1/1/2",
        "commit-phase",
        "commit-phase --no-verify",
        "complete",
        "reviewed",
    ] {
        has(&r.refuses(line, "approval_required"), "stack task approve 1/1/2");
    }
    let approval = r.json("task approve 1/1/2")["task"]["approval"].take();
    assert_eq!(approval["by"], "Test <test@example.test>");
    assert!(approval["at"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    r.stack("task edit 1/1/2 --text 'deploy to production'");
    r.refuses("commit-phase", "approval_required");
    r.sh("stack task approve 1/1/2; stack commit-phase; stack task add 1/1 late --approval");
    r.refuses("submit", "approval_required");
    lacks(&r.stack("next"), "stack submit");
}

#[test]
fn changes_outside_the_scope_are_refused_by_name() {
    let r = Repo::planned(&[3]);
    r.sh("stack ticket edit 1 --scope 'src/**' --scope '*.md'; stack start; mkdir -p src docs; echo a >src/a; echo b >docs/b.md; echo c >c.md");
    let said = r.refuses("commit-phase", "out_of_scope");
    has(&said, "not: docs/b.md\n");
    has(&said, "--scope 'src/**' --scope '*.md' --scope docs/b.md");
    r.sh("rm -r docs; stack commit-phase; git mv shared src/shared");
    has(&r.refuses("commit-phase", "out_of_scope"), "shared → src/shared");
    r.refuses("amend", "out_of_scope");
    r.sh("stack commit-phase --no-verify; git mv src/a a; git commit -qm by-hand");
    has(&r.refuses("commit-phase", "out_of_scope"), "src/a → a");
}

fn checked(accept: &str) -> Repo {
    let r = Repo::stacked(&[1, 1]);
    r.stack(&format!(
        "ticket edit 1 --accept {} --manual-check 'Looks right'",
        shell_words::quote(accept)
    ));
    r
}

#[test]
fn verify_runs_on_the_committed_tip_and_remembers_by_tree_and_command() {
    let r = checked(
        "echo ran >>\"$HOME/runs\"; touch litter; test -e f1.1 && test ! -e f2.1 && test ! -e uncommitted",
    );
    r.write("uncommitted", "x");
    let before = r.snapshot();
    let results = |line: &str| each(&r.json(line)["tickets"][0]["checks"], "result");
    assert_eq!(results("verify --all"), "passed manual");
    assert_eq!((r.snapshot(), r.sh("git worktree list | wc -l | xargs")), (before, "1".into()));
    r.stack("amend 1/1 --staged -m 'Same tree'");
    assert_eq!(results("verify 1"), "remembered manual");
    assert_eq!(results("verify 1 --again"), "passed manual");
    r.sh("rm uncommitted; echo more >f1.1; stack amend 1/1");
    assert_eq!(results("verify 1"), "passed manual");
    assert_eq!(r.read("../runs").lines().count(), 3);
}

#[test]
fn a_branch_that_does_not_stand_alone_fails_with_its_output_and_is_not_pushed() {
    let r = checked("echo to-stdout; cat f2.1");
    let said = r.exits(1, "verify --all");
    has(&said, "to-stdout");
    has(&said, "f2.1: No such file");
    has(&said, "? Looks right (for the reviewer)");
    has(&r.refuses("submit", "verify_failed"), "to-stdout");
    assert_eq!(r.origin().branches(), "main");
    r.stack("submit --no-verify");
}

#[test]
fn the_review_lists_results_and_manual_checks() {
    let r = checked("true");
    r.hook("ticket.ready_for_review", "cat \"$STACK_REVIEW_FILE\"");
    has(&r.stack("submit 1"), "- [x] true\n- [ ] For the reviewer: Looks right");
}

#[test]
fn a_check_has_a_time_limit() {
    let r = checked("sleep 600");
    r.sh("git config stack.verifyTimeout 1");
    has(&r.exits(1, "verify 1"), "timed out after 1 s");
}

#[test]
fn a_check_that_needs_ignored_files_gets_a_set_up_or_runs_in_place() {
    let r = checked("test -e deps");
    r.sh("mkdir -p .git/info; echo deps >.git/info/exclude; touch deps");
    r.exits(1, "verify 1");
    r.refuses("verify 1 --in-place", "dirty_worktree");
    r.sh("stack bottom; stack verify --in-place; stack submit");
    r.sh("git config stack.verifySetup 'cp \"$STACK_WORK_TREE/deps\" .'; stack verify --again");
}

#[test]
fn an_exact_value_must_be_printed() {
    let r = Repo::new();
    r.write("../plan.md", "---\nslug: p\nsource_prd: x\nintent: y\ntype: bug\n---\n## Task 1: t\n```yaml\ndepends_on: []\n```\n**Acceptance:**\n- `cat total` prints `12`\n");
    r.sh("stack plan import ../plan.md; stack start");
    r.commit("total", "120\n");
    has(&r.exits(1, "verify"), "did not print `12`");
    r.sh("echo 12 >total; stack amend; stack verify");
}
