//! A worktree's set-up, and checks that pass before any work.

use super::*;

#[test]
fn a_worktree_is_set_up_once_and_nothing_of_that_is_committed() {
    let r = graph(&[(2, "")]);
    r.sh("mkdir -p .git/info; echo .env >>.git/info/exclude; echo key >.env; mkdir -p web; echo local >web/a.local
          git config stack.worktreeCopy .env; git config --add stack.worktreeCopy '**/*.local'
          git config stack.worktreeSetup 'echo oops; exit 1'");
    has(
        &run_with_status(&r, "", 1)["tickets"][0]["reason"].to_string(),
        "worktreeSetup exited with status 1: oops",
    );
    r.sh("git config stack.worktreeSetup 'echo x >>~/set-ups; mkdir deps; cp .env deps/env; echo lock >>shared'");
    worker(&r, "cat .env deps/env web/a.local >~/seen; work");
    r.stack("run");
    assert_eq!(
        (r.read("../set-ups"), r.read("../seen")),
        ("x\n".into(), "key\nkey\nlocal\n".into())
    );
    assert_eq!(r.sh("git diff --name-only main stack/p-t1"), "t1/1.1\nt1/1.2");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2");
}

#[test]
fn plan_check_reports_a_check_that_passes_before_the_work() {
    let r = graph(&[(1, "")]);
    r.stack("ticket edit 1 --accept 'test -f shared' --accept 'test -d t1'");
    assert_eq!(each(&r.json("plan check --run")["passing"], "command"), "test -f shared");
    r.sh("stack plan export >../plan.md");
    has(&r.stack("plan check ../plan.md --run"), "t1: warning: `test -f shared` passes already");
}

#[test]
fn an_edit_that_is_mixed_with_the_set_ups_stops_the_ticket() {
    let r = graph(&[(1, "")]);
    r.sh("stack ticket edit 1 --scope shared --scope t1/; git config stack.worktreeSetup 'echo lock >>shared'");
    worker(&r, "work; echo mine >>shared");
    has(&r.exits(3, "run --submit"), "changed the same lines of shared");
    assert_eq!(r.origin().branches(), "main");
}
