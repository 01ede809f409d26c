//! Conflicts that go to a worker: a run's, and a person's.

use super::*;

/// Two finished tickets that each changed `shared` from trunk, and whose checks want their word in it.
fn conflicting() -> Repo {
    let r = graph(&[(1, ""), (1, "")]);
    r.sh("for t in 1 2; do
            stack ticket edit $t --scope shared --on trunk --accept \"grep -q word$t shared\"
            stack start $t; echo word$t >shared; stack commit-phase
          done
          git switch -q main; ! stack ticket edit 2 --on 1");
    r
}

#[test]
fn a_runs_conflict_is_resolved_only_if_both_tickets_checks_pass() {
    let r = graph(&[(1, ""), (1, "")]);
    r.sh("for t in 1 2; do stack ticket edit $t --scope shared --accept \"grep -q word$t shared\"; done
          stack start 2 --force; echo word2 >shared; stack commit-phase; git switch -q main");
    let before = r.rev("stack/p-t2");
    let resolving = |text: &str| {
        worker(
            &r,
            &format!(
                "if test $STACK_EVENT = run.conflict; then grep -q '^<<<' shared; echo {text} >shared; else echo word1 >shared; fi"
            ),
        );
    };
    resolving("word2");
    assert_eq!(each(&run_with_status(&r, "", 3)["not_restacked"], "slug"), "t2");
    has(&r.read("../prompt-t2"), "acceptance checks failed for t1");
    assert_eq!(r.rev("stack/p-t2"), before);
    resolving("word1 word2");
    r.stack("run");
    assert_eq!(r.sh("git show stack/p-t2:shared"), "word1 word2");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1");
}

#[test]
fn a_persons_conflict_is_shown_before_it_is_taken() {
    let r = conflicting();
    let (before, marked) = (r.rev("stack/p-t2"), r.read("shared"));
    worker(&r, "echo 'RESULT: blocked - They disagree.'");
    has(&r.sh("! stack continue --agent '~/worker' 2>&1"), "They disagree.");
    worker(&r, "echo word1 word2 >shared");
    has(&r.sh("! stack continue --agent '~/worker'"), "+word1 word2");
    assert_eq!((r.rev("stack/p-t2"), r.read("shared")), (before, marked));
    worker(&r, "exit 1");
    r.stack("continue --agent '~/worker' --yes");
    assert_eq!(r.sh("git show stack/p-t2:shared"), "word1 word2");
    r.assert_stacked();
}

#[test]
fn a_ticket_whose_dependencies_conflict_starts_once_the_worker_has_resolved_that() {
    let r = graph(&[(1, ""), (1, ""), (1, "t1")]);
    r.sh("stack ticket edit 1 --scope shared; stack ticket edit 2 --scope shared
          stack ticket edit 3 --after t1 --after t2
          stack start 2 --force; echo two >shared; stack commit-phase; git switch -q main");
    worker(
        &r,
        r#"case $STACK_EVENT-$TICKET_SLUG in
        run.conflict-*) if grep -q 'Keep both' ~/prompt-t2; then echo one two >shared; else echo 'RESULT: question - Which?'; fi ;;
        *-t1) echo one >shared ;;
        *) work ;;
        esac"#,
    );
    assert_eq!(results(&run_with_status(&r, "", 3)), "done waiting waiting");
    has(&r.stack("status"), "the worker says: Which?");
    r.sh("stack answer t2 'Keep both'; stack run");
    assert_eq!(r.sh("git show stack/p-t3:shared"), "one two");
}

#[test]
fn a_ticket_is_checked_on_its_final_commit_though_one_below_it_waits() {
    let r = graph(&[(1, ""), (1, ""), (1, "")]);
    r.stack("ticket edit 3 --accept 'test ! -d t1 || test -f t3/fix'");
    worker(
        &r,
        "case $STACK_EVENT-$TICKET_SLUG in
        *-t1) await t3; work ;;
        *-t2) echo 'RESULT: question - Why?' ;;
        run.mend-*) touch t3/fix ;;
        *) work; touch ~/t3 ;;
        esac",
    );
    assert_eq!(results(&run_with_status(&r, "", 3)), "done waiting done");
    r.stack("verify 3");
}
