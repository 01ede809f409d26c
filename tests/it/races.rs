//! Something changes between a command's look and its action. A hook, filter or check makes the
//! change, so each race is lost every time.

use crate::harness::*;

const COMMIT: &str = "echo late >late; git add late; git commit -qm late";

/// Runs `script` once, from inside the next use of this kind of filter on `shared`.
fn inside_filter(r: &Repo, kind: &str, script: &str) {
    r.script(
        "../filter",
        &format!(
            "if rm ~/armed 2>/dev/null; then (unset GIT_INDEX_FILE; {script}) <&- >&2; fi; cat"
        ),
    );
    r.sh(&format!(
        "mkdir -p .git/info; echo 'shared filter=f' >.git/info/attributes
                   git config filter.f.{kind} ~/filter; touch ~/armed"
    ));
}

#[test]
fn submit_pushes_records_and_announces_the_commit_that_it_checked() {
    let r = Repo::stacked(&[1]);
    r.stack(&format!("ticket edit 1 --accept 'cd $STACK_WORK_TREE; {COMMIT}'"));
    r.hook("ticket.pushed", "echo $HEAD_SHA >~/announced");
    let checked = r.rev("HEAD");
    has(&r.stack("submit"), "changed meanwhile");
    assert_eq!(r.rev("HEAD~"), checked);
    assert_eq!(r.origin().rev("stack/p-t1"), checked);
    assert_eq!((r.sh("cat ~/announced"), r.rev("@{upstream}")), (checked.clone(), checked));
    assert_eq!(r.json("next")["ready"][0]["action"], "submit");
}

#[test]
fn a_commit_during_a_restack_never_reverts_trunk() {
    for command in ["commit-phase", "amend"] {
        let r = Repo::planned(&[2]);
        r.build(&[1]);
        r.on_trunk("echo trunk >>shared");
        // The restack goes on once the other command is waiting for its lock, or has ended.
        inside_filter(
            &r,
            "smudge",
            &format!(
                "echo new >new; (stack {command} || true; touch ~/ended) >~/said 2>&1 &
             for n in $(seq 20); do test -e ~/ended || sleep 0.02; done"
            ),
        );
        r.stack("restack");
        r.until("test -e ~/ended");
        assert_eq!(r.sh("git diff main HEAD -- shared; cat new"), "new", "{}", r.read("../said"));
        r.assert_stacked();
    }
}

#[test]
fn git_cannot_commit_between_the_move_of_a_branch_and_of_its_files() {
    let r = Repo::stacked(&[1]);
    r.on_trunk("echo trunk >>shared");
    r.try_sh("STACK_KILL_AT=ref_moved:1 stack restack");
    assert_ne!(r.try_sh("git commit -qm revert").code, 0);
    r.stack("status");
    assert_eq!(r.sh("git diff main HEAD -- shared; git status -s"), "");
}

#[test]
fn what_another_process_stages_during_a_hook_is_kept() {
    for command in ["commit-phase", "amend", "absorb"] {
        let r = Repo::planned(&[2]);
        r.build(&[1]);
        r.script(".git/hooks/pre-commit", "echo b >b; env -u GIT_INDEX_FILE git add b");
        r.sh("echo edit >f1.1; git add f1.1");
        let tip = r.rev("HEAD");
        has(&r.exits(1, command), "another process changed the index");
        assert_eq!((r.changes(), r.rev("HEAD")), ("A  b\nM  f1.1".into(), tip));
        r.stack(command);
    }
}

#[test]
fn a_refreshed_index_is_no_change() {
    let r = Repo::planned(&[1]);
    r.stack("start");
    r.script(
        ".git/hooks/pre-commit",
        "touch -t 200001010000 shared; env -u GIT_INDEX_FILE git status",
    );
    r.commit("a", "a");
}

#[test]
fn staging_begins_again_if_the_index_was_written_meanwhile() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; echo edit >>shared");
    inside_filter(&r, "clean", "echo b >b; git add b");
    r.stack("commit-phase --all");
    assert_eq!(
        r.sh("git diff --name-only main; git status -s; ls ~/armed 2>&- || true"),
        "b\nshared"
    );
}

#[test]
fn absorb_takes_the_text_that_a_hook_has_formatted() {
    for stage in ["git add -A", "true"] {
        let r = Repo::stacked(&[2]);
        r.script(
            ".git/hooks/pre-commit",
            "tr a-z A-Z <f1.1 >~/upper; cp ~/upper f1.1; git add f1.1",
        );
        r.sh(&format!("echo edit >f1.1; {stage}; stack absorb"));
        assert_eq!(r.sh("git show HEAD~:f1.1; git status -s"), "EDIT");
    }
}

#[test]
fn no_branch_moves_to_a_commit_whose_objects_are_missing() {
    let r = Repo::stacked(&[1, 1]);
    r.on_trunk("echo trunk >>shared");
    r.sh("git switch -q main; rm .git/objects/$(git rev-parse stack/p-t2:f2.1 | sed 's#..#&/#')");
    has(&r.refuses("restack", "needs_doctor"), "f2.1");
    has(&r.exits(1, "doctor --fix"), "git hash-object -w FILE");
    r.sh("echo 2.1 >~/f; git hash-object -w ~/f; stack doctor; stack restack");
    // The old version of a commit, which only undo still needs.
    r.sh("stack switch 2; echo new >f2.1; stack amend; rm .git/objects/$(git hash-object ~/f | sed 's#..#&/#')");
    r.refuses("undo", "needs_doctor");
}
