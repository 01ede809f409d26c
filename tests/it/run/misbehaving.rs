//! Workers and hooks that damage their worktree, overstep their limits or flood their log.

use super::{assert_one_clean_stack, calls, graph, results, worker};
use crate::harness::*;

#[test]
fn a_worker_that_breaks_its_worktree_fails_and_harms_nothing() {
    for damage in [
        "rm -rf .git; git init -q",
        "rm .git; ! git add -A; ! stack status",
        "echo 'gitdir: ../../../.git' >.git",
        "d=$PWD; cd ..; rm -rf $d; mkdir $d; cd $d",
    ] {
        let r = graph(&[(1, "")]);
        r.sh("git config stack.runDir runs; mkdir t1; echo private >t1/private");
        worker(&r, &format!("{damage}; work"));
        for _ in 0..2 {
            has(&r.exits(1, "run --submit"), "stack doctor --fix");
        }
        assert_eq!((calls(&r), r.origin().branches()), ("t1".into(), "main".into()));
        assert_eq!(
            r.sh("git fsck --no-dangling; git diff --cached; git log --oneline main..stack/p-t1"),
            ""
        );
        has(&r.exits(1, "doctor"), "deleted or replaced");
        assert_eq!(r.json("next")["ready"][0]["command"], "stack doctor --fix");
        r.stack("doctor --fix");
        assert_eq!(r.changes(), "?? t1/private");
        worker(&r, "true");
        r.stack("run --submit");
        assert_eq!(r.origin().sh("git diff --name-only main stack/p-t1"), "t1/1.1");
    }
}

#[test]
fn a_worker_that_deletes_its_worktree_gets_a_new_one() {
    let r = graph(&[(1, "")]);
    worker(&r, "rm -rf \"$PWD\"");
    has(&r.exits(1, "run"), "has been deleted");
    worker(&r, "work");
    r.stack("run");
    assert_one_clean_stack(&r, "phase 1.1");
}

#[test]
fn doctor_repairs_a_branch_and_pins_whose_commit_has_no_tree() {
    let r = Repo::planned(&[2]);
    r.build(&[2]);
    r.sh("stack ticket add t2; stack start; stack switch 1
          for o in HEAD^{tree} HEAD:f1.2; do git rev-parse $o; done | sed 's#..#.git/objects/&/#' | xargs rm");
    assert_ne!(r.try_sh("git gc -q").code, 0);
    let said = r.exits(1, "doctor");
    has(&said, "whose files the repository lacks");
    has(&said, "under refs/stack/keep");
    r.sh("stack doctor --fix; stack doctor; git gc -q; git fsck");
    assert_eq!(r.changes(), "?? f1.2");
    r.sh("stack commit-phase; stack restack");
    assert_eq!(r.log("main..stack/p-t2"), "phase 1.1, phase 1.2");
}

#[test]
fn nothing_of_a_workers_is_pushed_before_its_scope_is_checked() {
    let r = graph(&[(1, "")]);
    r.stack("plan new other");
    worker(&r, "echo x >outside; git add .; git commit -qm outside
                for line in 'submit --draft' 'submit --draft --no-verify' 'plan push' 'hooks trust' land \
                    'ticket add x --plan other'; do stack $line 2>>~/said || true; done
                git switch -qd");
    r.exits(1, "run --plan p");
    assert_eq!(r.read("../said").matches("a run's agent may not").count(), 6);
    // The worker left its branch, so the run could not take its commit back.
    has(&r.refuses("submit 1 --draft --plan p", "out_of_scope"), "outside");
    assert_eq!(r.origin().sh("git for-each-ref --format='%(refname)'"), "refs/heads/main");
}

#[test]
fn a_worker_cannot_change_the_hooks_that_check_its_commit() {
    let r = graph(&[(1, "")]);
    r.script(".stack/hooks/pre-commit-phase", "echo refused; exit 1");
    r.sh("git add .; git commit -qm hook; stack hooks trust; stack ticket edit 1 --scope '**'; stack plan accept");
    worker(&r, "echo true >.stack/hooks/pre-commit-phase");
    has(&r.exits(1, "run"), "pre-commit-phase exited with status 1");
}

#[test]
fn what_a_hook_sets_up_is_not_the_workers_change() {
    let r = graph(&[(2, "")]);
    r.sh("mkdir ~/modules; touch ~/modules/m");
    r.script(".git/hooks/post-checkout", "ln -s ~/modules node_modules; echo local >>shared");
    worker(&r, "test -e node_modules/m; work; git add -A; git commit -qm all");
    lacks(&r.stack("run"), "warning");
    assert_eq!(r.sh("git diff --name-only main stack/p-t1; ls ~/modules"), "t1/1.1\nt1/1.2\nm");
    assert_eq!(r.sh("git for-each-ref refs/stack/set-up"), "");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2");
}

#[test]
fn tickets_that_fail_only_once_stacked_go_back_to_a_worker() {
    for (fix, code, expected) in
        [("work fixed", 0, "done done done"), ("true", 1, "done failed done")]
    {
        let r = graph(&[(1, ""), (1, ""), (1, "")]);
        r.sh("stack ticket edit 2 --accept 'test ! -e t1/1.1 || test -e t2/2.1fixed'; stack plan accept");
        worker(&r, &format!("if test $STACK_EVENT = run.mend; then {fix}; else work; fi"));
        assert_eq!(results(&r.json_exits(code, "run --jobs 3")), expected);
        has(&r.read("../prompt-t2"), "Fix this now");
        r.assert_stacked();
    }
}

#[test]
fn logs_are_private_and_bounded_and_hidden_variables_stay_out() {
    let r = graph(&[(1, "")]);
    let logs = ".git/stack/plans/p/logs/t1";
    r.sh(&format!(
        "git config stack.hideEnv '*_TOKEN'; mkdir -p {logs}
                   dd if=/dev/zero of={logs}/001-phase-1.log bs=1 count=1 seek=30000000"
    ));
    worker(&r, "head -c 6000000 /dev/zero; echo \"last:$A_TOKEN:\"; work");
    r.sh("A_TOKEN=secret stack run");
    assert_eq!(r.sh(&format!("ls {logs}")), "002-phase-1.log\n002-phase-1.prompt.md");
    assert_eq!(r.sh(&format!("find {logs} -perm -004 -o -perm -040 -o -size +4200k")), "");
    has(&r.sh(&format!("tail -c 100 {logs}/*.log")), "last::");
}

#[test]
fn a_worker_is_not_asked_to_fix_a_hook_that_the_user_has_changed() {
    let r = graph(&[(1, "")]);
    r.script(".stack/hooks/pre-commit-phase", "true");
    r.sh("stack hooks trust; echo >>.stack/hooks/pre-commit-phase");
    worker(&r, "work");
    has(&r.exits(1, "run"), "stack hooks trust");
    assert_eq!(calls(&r), "t1");
}
