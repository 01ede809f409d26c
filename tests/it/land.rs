//! `stack land`.

use crate::forges::{Fault, Host};
use crate::harness::*;
use crate::reviews::{fakes, on_every_forge, prepare, shape};

on_every_forge!(
    by_merge,
    by_squash,
    by_rebase,
    what_stands_in_the_way_stops_it,
    a_closed_review_is_not_replaced_and_merged,
    a_fork_lands_one_review_at_a_time
);

fn by_merge(host: &Host, r: &Repo) {
    review_and_land(host, r, "merge");
    assert_eq!(r.sh("git rev-list --merges --count main"), "3");
}

fn by_squash(host: &Host, r: &Repo) {
    review_and_land(host, r, "squash");
}

fn by_rebase(host: &Host, r: &Repo) {
    host.allow_rebase();
    review_and_land(host, r, "rebase");
    assert_eq!(r.log("main"), "root, phase 1.1, phase 2.1, phase 3.1");
}

/// Opens three reviews, amends the bottom one, edits a description by hand, and lands them.
fn review_and_land(host: &Host, r: &Repo, method: &str) {
    prepare(r, 3);
    r.stack("submit");
    assert_eq!(shape(host), "t1>main:open t2>t1:open t3>t2:open");
    host.edit_body(1, &format!("Before\r\n{}\r\nAfter", host.reviews()[0].body));
    r.sh("echo amended >f1.1; stack amend 1/1; stack submit");
    let body = &host.reviews()[0].body;
    assert!(body.starts_with("Before") && body.ends_with("After"), "{body}");
    has(body, &r.rev("stack/p-t1")[..7]);

    r.stack(&format!("land 1 --method {method}"));
    assert_eq!(shape(host), "t1>main:merged t2>main:open t3>t2:open");
    has(&host.reviews()[2].body, "(merged)");
    assert_eq!(r.tickets("needs_push"), "false false false false");
    r.sh(&format!("git config stack.landMethod {method}; stack land"));
    assert_eq!(shape(host), "t1>main:merged t2>main:merged t3>main:merged");
    assert_eq!((r.tickets("merged"), r.branches()), ("true true true false".into(), "main".into()));
    assert_eq!(
        r.sh("git ls-remote --heads origin | cut -f2; cat f1.1 f2.1 f3.1"),
        "refs/heads/main\namended\n2.1\n3.1"
    );
    has(&r.stack("land"), "merged already");
}

fn what_stands_in_the_way_stops_it(host: &Host, r: &Repo) {
    prepare(r, 1);
    r.refuses("land", "no_review");
    r.stack("submit");
    r.stack("land --dry-run");
    let stops = |exit, code: &str| assert_eq!(r.json_exits(exit, "land")["error"]["code"], code);
    host.set_check(1, "failure");
    r.refuses("land --dry-run", "checks_failed");
    stops(1, "checks_failed");
    has(&r.stack("next"), "Mend the failed checks on #1");
    host.set_check(1, "pending");
    r.sh("git config stack.landTimeout 1");
    stops(1, "forge_unavailable");
    assert_eq!(r.exits(1, "land").matches("#1: waiting for its checks").count(), 1);
    host.set_check(1, "success");
    host.request_changes(1);
    stops(3, "review_gate");
    host.approve(1);
    host.clone_beside(r)
        .sh("git switch -q stack/p-t1; git commit -q --allow-empty -m unseen; git push -q");
    assert_eq!(shape(host), "t1>main:open");
    stops(1, "remote_changed");
    assert_eq!(shape(host), "t1>main:open");
}

fn a_closed_review_is_not_replaced_and_merged(host: &Host, r: &Repo) {
    prepare(r, 2);
    r.stack("submit");
    host.close(2);
    for line in ["land --dry-run", "land"] {
        has(&r.exits(3, line), "has been closed");
    }
    assert_eq!(shape(host), "t1>main:open t2>t1:closed");
    has(&r.stack("submit"), "Opened http");
    assert_eq!(shape(host), "t1>main:open t2>t1:closed t2>t1:open");
}

fn a_fork_lands_one_review_at_a_time(host: &Host, r: &Repo) {
    host.fork(r);
    prepare(r, 2);
    has(&r.stack("submit"), "a review from a fork can only target");
    assert_eq!(shape(host), "t1>main:open");
    r.stack("land --method squash");
    assert_eq!(shape(host), "t1>main:merged t2>main:merged");
    assert_eq!(r.sh("git ls-remote --heads fork 'stack/*'"), "");
}

#[test]
fn it_waits_for_checks_and_for_a_merge_queue() {
    for (host, r) in fakes(1) {
        r.stack("submit");
        host.set_check(1, "pending");
        host.set_check_after(1, 6, "success");
        host.delay_merges(3);
        host.writes();
        r.stack("land");
        assert_eq!((shape(&host), host.writes().len()), ("t1>main:merged".into(), 1));
    }
}

#[test]
fn it_goes_on_from_wherever_it_was_killed() {
    // After the merge is recorded, and after the restacked branches are pushed.
    for event in ["ticket.merged", "ticket.pushed"] {
        for (host, r) in fakes(3) {
            r.stack("submit");
            r.hook(event, "rm \"$0\"; kill -9 $PPID");
            assert_eq!(r.run("land 3 --method squash").code, -1);
            r.stack("land 3 --method squash");
            assert_eq!(
                (shape(&host), r.branches()),
                ("t1>main:merged t2>main:merged t3>main:merged".into(), "main".into())
            );
        }
    }
}

#[test]
fn a_merge_whose_reply_is_lost_is_not_made_twice() {
    for (host, r) in fakes(1) {
        r.stack("submit");
        host.fail("PUT", "/merge", 1, Fault::LoseReply);
        r.stack("land");
        assert_eq!(r.sh("git rev-list --merges --count main"), "1");
    }
}

#[test]
fn a_branch_stays_until_the_reviews_on_it_are_retargeted() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.merge(1, "squash");
        host.fail("PATCH", "/pulls/2", 2, Fault::Status(403));
        host.fail("PUT", "/merge_requests/2", 2, Fault::Status(403));
        assert_eq!(r.json_exits(1, "land")["error"]["code"], "forge_denied");
        assert_eq!(shape(&host), "t1>main:merged t2>t1:open");
        r.stack("land");
        assert_eq!(shape(&host), "t1>main:merged t2>main:merged");
    }
}

#[test]
fn a_conflict_on_the_way_stops_for_a_person() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.clone_beside(&r).sh("echo clash >f2.1; git add .; git commit -qm clash; git push -q");
        r.exits(3, "land");
        r.sh("echo both >f2.1; git add f2.1; stack continue; stack land");
        assert_eq!(
            (shape(&host), r.read("f2.1")),
            ("t1>main:merged t2>main:merged".into(), "both\n".into())
        );
    }
}
