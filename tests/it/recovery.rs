//! A change that fails or is killed part-way, and a database that cannot be used.

mod databases;
mod fixtures;
mod set_up;

use crate::harness::*;

/// A restack that is killed after its refs have moved and before its files have.
fn killed_restack() -> Repo {
    let r = Repo::stacked(&[1, 1]);
    r.on_trunk("echo t >t");
    has(&r.try_sh("STACK_KILL_AT=ref_moved:2 stack restack").err, "killed at");
    assert!(!r.exists("t"));
    r
}

#[test]
fn the_next_command_finishes_an_interrupted_one() {
    let r = killed_restack();
    has(&r.stack("status"), "finished an interrupted command: restack");
    r.assert_stacked();
    assert_eq!((r.read("t"), r.changes()), ("t\n".into(), String::new()));
    r.stack("undo");
    assert_eq!(r.tickets("needs_restack"), "true false");
}

#[test]
fn it_stops_for_doctor_where_something_has_moved_since() {
    let r = killed_restack();
    r.sh("git branch -f stack/p-t1 $(git commit-tree -p stack/p-t1 -m since stack/p-t1^{tree})");
    has(&r.stack("status"), "removed");
    has(&r.refuses("task done 1/1/1", "needs_doctor"), "doctor --fix");
    r.sh("stack doctor --fix; stack restack");
    assert_eq!(
        (r.log("main.."), r.changes()),
        ("phase 1.1, since, phase 2.1".into(), String::new())
    );
}

#[test]
fn a_ref_that_cannot_be_moved_puts_the_others_back() {
    let r = Repo::stacked(&[1, 1]);
    r.on_trunk("echo t >t");
    let pins = r.sh("git for-each-ref refs/stack");
    r.write(".git/refs/heads/stack/p-t2.lock", "");
    has(&r.refuses("restack", "git"), "p-t2.lock");
    assert_eq!(r.sh("git for-each-ref refs/stack"), pins);
    r.sh("rm .git/refs/heads/stack/p-t2.lock; stack restack");
}

#[test]
fn a_locked_index_stops_a_commit_cleanly() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; echo a >a; touch .git/index.lock");
    has(&r.refuses("commit-phase", "worktree_busy"), "index.lock");
}

#[test]
fn doctor_without_fix_only_looks() {
    let r = killed_restack();
    has(&r.exits(1, "doctor"), "a command was interrupted");
    assert!(!r.exists("t"));
}
