//! `stack run`, with scripted workers.

mod agents;
mod conflicts;
mod misbehaving;
mod readiness;
mod stops;
mod tasks;
mod watching;
mod words;

use serde_json::Value;

use crate::harness::*;
use crate::terminal::on_terminal;

/// Every worker has these. `work` makes the phase's file, in its ticket's scope, and `await FILE`
/// waits for one in the home folder.
const PRELUDE: &str = r#"set -e
cat >"$HOME/prompt-$TICKET_SLUG"; echo "$TICKET_SLUG" >>"$HOME/calls"
work() { mkdir -p "$TICKET_SLUG"; echo "$STACK_ATTEMPT" >"$TICKET_SLUG/${PHASE_NAME#phase }$1"; }
await() { n=0; until test -e "$HOME/$1"; do n=$((n + 1)); test $n -lt 1200; sleep 0.05; done; }
"#;

/// An accepted plan. Each ticket has a folder as its scope, and waits for the tickets named.
fn graph(tickets: &[(usize, &str)]) -> Repo {
    let r = Repo::cached(tickets, || {
        let r = Repo::planned(&tickets.iter().map(|(phases, _)| *phases).collect::<Vec<_>>());
        for ((_, after), t) in tickets.iter().zip(1..) {
            let after: String =
                after.split(' ').map(|other| format!(" --after '{other}'")).collect();
            r.stack(&format!("ticket edit {t} --scope t{t}/{after}"));
        }
        r.sh("stack plan accept; git config stack.worker '~/worker'");
        r
    });
    worker(&r, "work");
    r
}

fn worker(r: &Repo, body: &str) {
    r.script("../worker", &format!("{PRELUDE}{body}"));
}

/// The tickets that the worker was called for since the last look.
fn calls(r: &Repo) -> String {
    r.sh("touch ../calls; cat ../calls; rm ../calls").replace('\n', " ")
}

fn results(report: &Value) -> String {
    each(&report["tickets"], "result")
}

#[track_caller]
fn assert_one_clean_stack(r: &Repo, log: &str) {
    r.assert_stacked();
    let top = r.show()["tickets"].as_array().unwrap().last().unwrap()["branch"].clone();
    assert_eq!(r.log(&format!("main..{}", top.as_str().unwrap())), log);
    assert_eq!(
        (r.sh("git worktree list | wc -l"), r.exists("../work.worktrees")),
        ("1".into(), false)
    );
}

#[test]
fn independent_tickets_run_side_by_side_and_end_as_one_stack() {
    let r = graph(&[(2, ""), (1, ""), (1, ""), (1, "t1 t2")]);
    // 1 and 2 can only end together, and 3 stays busy beneath 4 until 4 has seen what it needs.
    worker(
        &r,
        r#"work; touch "$HOME/$TICKET_SLUG"
        case $TICKET_SLUG in
        t1) await t2 ;; t2) await t1 ;; t3) await seen ;;
        t4) echo */* >"$HOME/saw"; touch "$HOME/seen" ;;
        esac"#,
    );
    r.sh("echo mine >>shared; echo new >staged; git add staged; echo new >untracked");
    let before = (r.changes(), r.sh("git reflog HEAD"));
    assert_eq!(results(&r.json("run --submit")), "done done done done");
    assert_eq!(r.read("../saw"), "t1/1.1 t1/1.2 t2/2.1 t4/4.1\n");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2, phase 2.1, phase 3.1, phase 4.1");
    assert_eq!((r.changes(), r.sh("git reflog HEAD")), before);
    assert_eq!(r.origin().rev("stack/p-t4"), r.rev("stack/p-t4"));

    calls(&r);
    r.stack("run");
    assert_eq!(calls(&r), "");
}

#[test]
fn tickets_whose_scopes_meet_run_in_sequence_and_see_each_other() {
    let r = graph(&[(1, ""), (1, ""), (1, "")]);
    r.sh("stack ticket edit 1 --scope 'sh*'; stack ticket edit 2 --scope shared; stack ticket edit 3 --scope ''");
    assert_eq!(r.json("run --dry-run")["waves"].as_array().unwrap().len(), 3);
    worker(
        &r,
        r#"mkdir "$HOME/busy"; echo "$TICKET_SLUG" >>shared; sleep 0.1; rmdir "$HOME/busy""#,
    );
    r.stack("run");
    assert_eq!(calls(&r), "t1 t2 t3");
    assert_eq!(r.sh("git show stack/p-t3:shared | tail -3"), "t1\nt2\nt3");
}

#[test]
fn a_dry_run_shows_the_schedule_and_changes_nothing() {
    let r = graph(&[(1, ""), (1, ""), (1, ""), (1, "t3"), (1, ""), (1, "t5")]);
    r.stack("ticket edit 5 --kind human");
    let before = r.snapshot();
    let shown = r.stack("run --dry-run --jobs 2");
    // The longest chain goes first.
    has(&shown, "Step 1: 1 t1 | 3 t3\nStep 2: 2 t2 | 4 t4\n");
    has(&shown, "it is a human ticket");
    has(&shown, "it needs t5");
    assert_eq!((r.snapshot(), calls(&r)), (before, String::new()));
}

#[test]
fn a_worker_gets_the_plan_and_the_hook_variables() {
    let r = graph(&[(1, "")]);
    r.write(".agents/skills/sql/SKILL.md", "---\nname: sql\n---\nBind every value.\n");
    r.sh("stack plan edit --decision 'No new crates'
          stack ticket edit 1 --name '$(touch ~/pwned)' --skill sql --accept 'test -d t1'");
    has(&r.stack("plan accept"), "stack.worker: ~/worker\n  t1: test -d t1");
    worker(
        &r,
        r#"work; echo "$HEAD_REF $BASE_REF $PLAN_SLUG $STACK_ROLE $TICKET_NAME $PWD" >~/seen; echo hello"#,
    );
    let report = r.json("run");
    let prompt = r.read("../prompt-t1");
    for part in [
        "The intent.",
        "No new crates",
        "phase 1.1",
        "- [ ] task 1.1",
        "- t1/",
        "test -d t1",
        "Bind every value.",
    ] {
        has(&prompt, part);
    }
    let desk = r.root.with_file_name("work.worktrees/p/t1");
    assert_eq!(
        r.read("../seen"),
        format!("stack/p-t1 main p worker $(touch ~/pwned) {}\n", desk.display())
    );
    assert!(!r.exists("../pwned"));
    has(&r.read(report["tickets"][0]["logs"][0].as_str().unwrap()), "hello");
}

#[test]
fn it_needs_an_accepted_plan_and_a_worker() {
    let r = Repo::planned(&[1]);
    r.refuses("run --worker true", "not_accepted");
    r.stack("plan accept");
    // That setting names people on a forge.
    r.sh("git config stack.reviewer someone");
    r.refuses("run", "no_agent");
    r.refuses("run --worker true --jobs 0", "usage");
}

#[test]
fn a_workers_own_commits_are_checked_and_become_the_phases_one() {
    let r = graph(&[(2, "")]);
    worker(
        &r,
        r#"case $PHASE_NAME-$STACK_ATTEMPT in
        *1.1-1) work; echo stray >>shared; git add -A; git commit -qm mine ;;
        *1.1-2) cp ~/prompt-t1 ~/told; git checkout -q HEAD -- shared; git commit -qm again; work b ;;
        *1.2-1) git switch -qc elsewhere; work ;;
        *1.2-2) git switch -q "$HEAD_REF"; git add -A; git commit -q --amend -m rewritten ;;
        esac"#,
    );
    r.stack("run");
    has(&r.read("../told"), "may change only t1/, not: shared");
    assert_one_clean_stack(&r, "phase 1.1, phase 1.2");
    assert_eq!(r.sh("git log --format= --name-only main..stack/p-t1"), "t1/1.2\nt1/1.1\nt1/1.1b");
}

#[test]
fn what_a_check_or_a_hook_says_goes_back_to_the_worker() {
    let r = graph(&[(1, "")]);
    r.stack("ticket edit 1 --accept 'test -e t1/mended || { echo lacks-mended; false; }'");
    r.script(".git/hooks/pre-commit", "test -e t1/tidy || { echo is-untidy; false; }");
    worker(
        &r,
        "work; if grep -q is-untidy ~/prompt-t1; then touch t1/tidy; fi
         if grep -qx lacks-mended ~/prompt-t1; then touch t1/mended; fi",
    );
    r.stack("run");
    assert_eq!(calls(&r), "t1 t1 t1");
    assert_one_clean_stack(&r, "phase 1.1");
    r.stack("verify 1 --again");
}

#[test]
fn a_milestones_reviewer_sends_feedback_and_holds_what_follows() {
    let r = graph(&[(1, ""), (1, "t1"), (1, "t2")]);
    r.sh("stack ticket edit 2 --milestone; stack plan edit --decision 'No new crates'");
    worker(&r, "if grep -q 'Add a note' ~/prompt-$TICKET_SLUG; then touch t2/note; else work; fi");
    r.script(
        "../reviewer",
        "cat >~/review; echo review >>~/calls
         if test -e t2/note; then echo 'VERDICT: approve'; else printf 'Add a note\\nVERDICT: iterate\\n'; fi",
    );
    r.stack("run --reviewer '~/reviewer'");
    assert_eq!(calls(&r), "t1 t2 review t2 review t3");
    for part in ["No new crates", "+++ b/t1/1.1", "+++ b/t2/2.1"] {
        has(&r.read("../review"), part);
    }
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1, phase 3.1");
    r.stack("run");
    assert_eq!(calls(&r), "");
}

#[test]
fn feedback_on_an_earlier_ticket_goes_to_that_tickets_worker() {
    let r = graph(&[(1, ""), (1, "t1")]);
    r.stack("ticket edit 2 --milestone");
    worker(
        &r,
        "if grep -q 'Drop the junk' ~/prompt-$TICKET_SLUG; then rm t1/1.1junk; else work; work junk; fi",
    );
    r.script(
        "../reviewer",
        "if test -e t1/1.1junk; then printf 'Drop the junk\\nTICKET: t1\\nVERDICT: iterate'; else echo VERDICT: approve; fi",
    );
    r.stack("run --reviewer '~/reviewer'");
    assert_eq!(calls(&r), "t1 t2 t1");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1");
    assert_eq!(r.sh("git diff --name-only main stack/p-t1"), "t1/1.1");
}

#[test]
fn a_worker_that_calls_stack_is_kept_to_its_own_ticket() {
    let r = graph(&[(1, ""), (1, "t1")]);
    worker(
        &r,
        r#"if test $TICKET_SLUG = t2; then
            echo changed >t1/1.1
            for line in absorb 'amend 1/1' 'ticket edit 2 --scope t1/' undo; do stack $line 2>>~/refused && exit 1; done
            git checkout -q HEAD -- t1
        fi
        work; stack commit-phase"#,
    );
    r.stack("run");
    assert_eq!(r.read("../refused").matches("may change only the work of ticket 2").count(), 3);
    assert_eq!(r.sh("git show stack/p-t2:t1/1.1"), "1");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1");
}

#[test]
fn a_repository_inside_the_worktree_is_not_committed_as_a_bare_id() {
    let r = graph(&[(1, "")]);
    worker(
        &r,
        "work; if test $STACK_ATTEMPT = 1; then cd t1; git init -q; git add .; git commit -qm in; else rm -rf t1/.git; fi",
    );
    r.stack("run");
    has(&r.read("../prompt-t1"), "is a git repository of its own");
    assert_eq!(r.sh("git diff --name-only main stack/p-t1"), "t1/1.1");
}

#[test]
fn two_clones_run_one_shared_plan_in_turn() {
    let r = graph(&[(1, ""), (1, "t1")]);
    r.sh("stack ticket edit 2 --approval; stack plan push");
    let other = r.other();
    other.sh("stack plan pull; stack plan accept; stack ticket approve 2");
    r.exits(3, "run --submit");
    worker(&r, "test -e t1/1.1; work");
    other.stack("run --worker '~/worker'");
    assert_eq!(calls(&r), "t1 t2");
    assert_eq!(other.log("main..stack/p-t2"), "phase 1.1, phase 2.1");
}

#[test]
fn a_run_that_was_undone_runs_again() {
    let r = graph(&[(1, "")]);
    r.sh("stack run; stack undo; stack undo; stack undo");
    assert_eq!(r.branches(), "main");
    r.stack("run");
    has(&r.read("../prompt-t1"), "uncommitted changes from an earlier call");
    assert_one_clean_stack(&r, "phase 1.1");
}

#[test]
fn a_ticket_started_by_hand_is_given_what_it_depends_on() {
    let r = graph(&[(1, ""), (1, "t1")]);
    r.sh("stack start 2 --force");
    let report = r.json_exits(3, "run");
    assert_eq!(results(&report), "done waiting");
    has(report["tickets"][1]["reason"].as_str().unwrap(), "is checked out in");
    assert_eq!(r.rev("HEAD"), r.rev("main"));

    worker(&r, "test -e t1/1.1; work");
    r.sh("git switch -q main; stack run");
    assert_one_clean_stack(&r, "phase 1.1, phase 2.1");
}

#[test]
fn a_terminal_shows_a_live_line_for_each_ticket() {
    let r = graph(&[(1, ""), (1, "")]);
    worker(&r, r#"work; echo "thinking of $TICKET_SLUG"; await go"#);
    let mut session = on_terminal(&r, "stack run");
    session.exp_string("thinking of t1").unwrap();
    session.exp_string("thinking of t2").unwrap();
    r.write("../go", "");
    session.exp_string("exit=0").unwrap();
}

/// The JSON of a run that ends with `status`.
#[track_caller]
fn run_with_status(r: &Repo, args: &str, status: i32) -> Value {
    let output = r.sh(&format!("s=0; stack --json run {args} || s=$?; test $s = {status}"));
    serde_json::from_str(&output).unwrap()
}
