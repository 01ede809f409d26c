//! A hint works from the state in which it is given. These tests run what it says.

use crate::harness::*;

/// The commands in the hint of a command that fails.
fn hinted(r: &Repo, line: &str) -> Vec<String> {
    let ran = r.run(&format!("--json {line}"));
    let reply: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let hint = reply["error"]["hint"].as_str().unwrap_or_else(|| panic!("{reply}"));
    hint.split('`').skip(1).step_by(2).map(String::from).collect()
}

fn follow_next(r: &Repo) -> String {
    let command = r.json("next")["ready"][0]["command"].as_str().unwrap().to_owned();
    r.sh(&command);
    command
}

#[test]
fn a_hint_names_the_plan_that_was_named() {
    let r = Repo::stacked(&[1]);
    r.sh("stack plan new other; stack --plan other ticket add first");
    r.sh(&hinted(&r, "--plan other switch 1")[0]);
    assert_eq!(r.branch(), "stack/other-first");
}

#[test]
fn the_hint_to_widen_a_scope_lets_the_commit_through() {
    let r = Repo::planned(&[1]);
    r.sh("stack ticket edit 1 --scope src/; stack start; mkdir src; touch src/a 'b {c}*'");
    r.sh(&hinted(&r, "commit-phase")[1]);
    r.stack("commit-phase");
}

#[test]
fn a_deleted_branch_whose_commits_were_collected_is_abandoned() {
    let r = Repo::stacked(&[1]);
    r.sh("git switch -q main; git branch -qD stack/p-t1
          git for-each-ref --format='delete %(refname)' refs/stack | git update-ref --stdin
          git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(hinted(&r, "switch 1"), [follow_next(&r)]);
    r.stack("doctor");
}

fn about_to_conflict() -> Repo {
    let r = Repo::stacked(&[1]);
    r.on_trunk("echo theirs >f1.1");
    r
}

#[test]
fn a_conflict_that_is_not_checked_out_is_not_called_resolved() {
    let r = about_to_conflict();
    r.try_sh("STACK_KILL_AT=paused:1 stack restack");
    has(&r.stack("status"), "before it had checked the conflict out");
    has(&r.exits(3, "continue"), "f1.1");
    r.sh("git checkout -qf main");
    lacks(&r.stack("status"), "stack continue");
    assert_eq!(follow_next(&r), "stack abort");
}

#[test]
fn status_shows_a_conflict_on_a_full_disk() {
    let r = about_to_conflict();
    r.exits(3, "restack");
    has(&r.sh("ulimit -f 0; stack status"), "f1.1");
    r.sh("echo both >f1.1; git add f1.1");
    has(&r.sh("ulimit -f 0; stack status"), "stack continue");
}

#[test]
fn an_edit_that_git_is_set_to_ignore_is_named() {
    for flag in ["--skip-worktree", "--assume-unchanged"] {
        let r = Repo::stacked(&[1]);
        r.on_trunk("echo trunk >>shared");
        r.sh(&format!("git update-index {flag} shared; echo local >>shared"));
        r.sh(&hinted(&r, "restack")[0]);
        r.sh("git stash -q; stack restack; git stash show -p | grep local");
    }
}

#[test]
fn a_push_that_can_never_replace_the_remote_branch_has_a_way_out() {
    let r = Repo::stacked(&[1]);
    r.other()
        .sh("echo x >x; git add x; git commit -qm unrelated; git push -q origin HEAD:stack/p-t1");
    r.sh(&hinted(&r, "submit")[0]);
    r.sh(&hinted(&r, "submit")[0]);
    r.stack("submit");

    r.origin().sh("git config receive.denyNonFastForwards true");
    r.stack("reword -m new");
    r.sh(&hinted(&r, "sync --push").join("; "));
    r.stack("submit");
    assert_eq!(r.origin().rev(&r.branch()), r.rev("HEAD"));
}

#[test]
fn the_hint_of_a_refused_undo_keeps_the_later_commit() {
    for leave in ["true", "git switch -q main"] {
        let r = Repo::stacked(&[1]);
        r.sh(&format!("echo x >x; git add x; git commit -qm later; {leave}"));
        hinted(&r, "undo").iter().for_each(|command| drop(r.sh(command)));
        r.stack("undo");
        has(&r.log("--branches"), "later");
    }
}

#[test]
fn next_offers_no_switch_to_a_branch_that_another_worktree_has() {
    let r = Repo::planned(&[1]);
    r.stack("start --worktree ../there");
    let said = r.stack("next");
    lacks(&said, "stack switch");
    has(&said, "is checked out in");
}

#[test]
fn a_file_in_the_way_of_ending_a_conflict_is_moved_and_not_stashed() {
    for end in ["abort", "continue"] {
        let r = about_to_conflict();
        r.sh("echo saved >news; git add news; ! stack restack; echo during >news; echo both >f1.1; git add f1.1");
        has(&r.exits(1, end), "move those files");
        r.sh(&format!("mv news ..; stack {end}"));
        assert_eq!(r.read("news"), "saved\n");
    }
}
