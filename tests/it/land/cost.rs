//! How many pushes and requests a landing takes, and which restacks are not pushed.

use crate::forges::{Host, Protection, Which, wait_for};
use crate::harness::*;
use crate::reviews::{on_every_forge, prepare, shape};

on_every_forge!(
    #[ignore = "slow"]
    ten_tickets_are_merged_with_no_push,
    #[ignore = "slow"]
    ten_tickets_are_squashed_with_one_push_each,
    #[ignore = "slow"]
    a_branch_that_must_be_current_is_pushed_once,
    #[ignore = "slow"]
    a_refusal_leaves_the_reviews_above_with_their_own_changes,
);

/// Runs `stack`, and returns the tickets whose branches it pushed, once for each push.
fn pushes(r: &Repo, exit: i32, line: &str) -> String {
    r.script(".git/hooks/pre-push", "cut -d' ' -f3 >>../pushed");
    r.write("../pushed", "");
    r.exits(exit, line);
    r.read("../pushed").replace("refs/heads/stack/p-", "").trim().replace('\n', " ")
}

fn move_trunk(host: &Host, r: &Repo, file: &str) {
    host.clone_beside(r)
        .sh(&format!("git pull -q; echo new >{file}; git add .; git commit -qm new; git push -q"));
}

fn land_ten(host: &Host, r: &Repo, method: &str) -> String {
    prepare(r, 10);
    r.stack("submit");
    (1..=10).for_each(|n| host.approve(n));
    host.requests();
    let pushed = pushes(r, 0, &format!("land --method {method}"));
    let requests = host.requests();
    println!("{requests} requests");
    assert!((30..=150).contains(&requests), "{requests} requests");
    assert_eq!(shape(host).matches(">main:merged").count(), 10);
    pushed
}

fn ten_tickets_are_merged_with_no_push(host: &Host, r: &Repo) {
    assert_eq!(land_ten(host, r, "merge"), "");
}

fn ten_tickets_are_squashed_with_one_push_each(host: &Host, r: &Repo) {
    assert_eq!(land_ten(host, r, "squash"), "t2 t3 t4 t5 t6 t7 t8 t9 t10");
}

fn a_branch_that_must_be_current_is_pushed_once(host: &Host, r: &Repo) {
    prepare(r, 2);
    r.stack("submit");
    // Gitea has this rule without a required check, and would wait for one.
    let checks = if host.is_real() { Vec::new() } else { vec!["ci"] };
    host.protect(Protection { up_to_date: true, checks, ..Protection::default() });
    if !host.is_real() {
        host.with_model(|model| model.passes_pushes = true);
        (1..=2).for_each(|n| host.set_check(n, "success"));
    }
    move_trunk(host, r, "new");
    wait_for("the forge", || r.stack("forge status").contains("behind its base").then_some(()));
    assert_eq!(pushes(r, 0, "land"), "t1 t2");
}

fn a_refusal_leaves_the_reviews_above_with_their_own_changes(host: &Host, r: &Repo) {
    prepare(r, 3);
    r.stack("submit");
    host.request_changes(2);
    assert_eq!(pushes(r, 3, "land --method squash"), "t2 t3");
    assert_eq!(r.sh("git diff --name-only origin/stack/p-t2...origin/stack/p-t3"), "f3.1");
}

#[test]
fn a_sync_on_github_takes_three_requests_at_most() {
    let (host, r) = Host::start(Which::Github);
    prepare(&r, 4);
    r.stack("submit");
    let requests = || {
        host.requests();
        r.stack("sync");
        host.requests()
    };
    assert!((1..=3).contains(&requests()));
    host.merge(1, "squash");
    assert!((1..=3).contains(&requests()));
    r.sh("for n in 2 3 4; do stack ticket edit $n --review-url ''; done");
    assert!((1..=3).contains(&requests()));
    assert_eq!(r.stack("status").matches(" open").count(), 3);
}

#[test]
fn a_restack_alone_is_not_pushed_where_the_user_asks_for_that() {
    let (host, r) = Host::start(Which::Github);
    prepare(&r, 3);
    r.sh("git config stack.pushRestacks false; stack submit");
    move_trunk(&host, &r, "one");
    assert_eq!(pushes(&r, 0, "sync --push"), "");
    assert_eq!(r.tickets("needs_push"), "false false false false");
    has(&r.stack("submit"), "Pushed nothing: 3 branches only restacked");
    // Its review would show trunk's new commit, if those below it stayed.
    r.sh("echo more >f3.1; stack amend");
    assert_eq!(pushes(&r, 0, "submit"), "t1 t2 t3");
    r.stack("reword 2 -m Better");
    assert_eq!(pushes(&r, 0, "submit"), "t2 t3");

    move_trunk(&host, &r, "two");
    r.stack("sync --push");
    assert_eq!(pushes(&r, 0, "land 1"), "");
    assert_eq!(r.tickets("needs_push"), "false false false false");
    host.merge(2, "squash");
    assert_eq!(pushes(&r, 0, "sync --push"), "t3");
}
