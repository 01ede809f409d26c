//! `stack land`.

mod cost;
mod github;
mod rules;

use crate::forges::{Fault, Host};
use crate::harness::*;
use crate::reviews::{fakes, on_every_forge, prepare, shape};

on_every_forge!(
    #[ignore = "slow"]
    by_merge,
    by_squash,
    #[ignore = "slow"]
    by_rebase,
    #[ignore = "slow"]
    what_stands_in_the_way_stops_it,
    a_closed_review_is_not_replaced_and_merged,
    a_fork_lands_one_review_at_a_time,
    changes_that_were_never_pushed_stop_it,
    #[ignore = "slow"]
    a_push_to_a_ticket_further_up_stops_it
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
    has(&r.stack("next"), "Fix the failed checks on #1");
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

fn changes_that_were_never_pushed_stop_it(host: &Host, r: &Repo) {
    prepare(r, 2);
    r.stack("submit");
    host.approve(1);
    // In the ticket that would be merged, and in one above it that would only be pushed.
    for ticket in [1, 2] {
        r.sh(&format!("echo unseen >f{ticket}.1; stack amend {ticket}/1"));
        for line in ["land 1 --dry-run", "land 1"] {
            let said = r.exits(1, line);
            has(&said, &format!("changes to ticket {ticket} \"t{ticket}\": they"));
            has(&said, "`stack submit --all` and have them reviewed, then run `stack land 1`");
        }
        r.sh("stack undo; git reset -q --hard");
    }
    assert_eq!(shape(host), "t1>main:open t2>t1:open");
    assert_eq!(r.tickets("needs_push"), "false false false");

    host.clone_beside(r).sh("echo new >other; git add .; git commit -qm other; git push -q");
    r.stack("sync");
    has(&r.stack("land 1 --method squash"), "Pushed stack/p-t2 to origin");
    assert_eq!(shape(host), "t1>main:merged t2>main:open");
}

fn a_push_to_a_ticket_further_up_stops_it(host: &Host, r: &Repo) {
    prepare(r, 2);
    r.stack("submit");
    host.clone_beside(r)
        .sh("git switch -q stack/p-t2; echo theirs >extra; git add .; git commit -qm extra; git push -q");
    // Running it again is no sign that anybody has looked.
    for _ in 0..2 {
        let error = &r.json_exits(1, "land")["error"];
        assert_eq!(error["code"], "remote_changed");
        has(error["hint"].as_str().unwrap(), "run `stack land 2` again");
    }
    assert_eq!(r.sh("git ls-tree --name-only origin/main f1.1 f2.1 extra"), "f1.1");
    r.sh("stack sync; stack land 2");
    assert_eq!(shape(host), "t1>main:merged t2>main:merged");
    assert_eq!(r.read("extra"), "theirs\n");
}

#[test]
fn a_push_that_would_conflict_stops_it_before_the_conflict() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.clone_beside(&r).sh("echo ours >extra; git add .; git commit -qm clash; git push -q
            git switch -q stack/p-t2; echo theirs >extra; git add .; git commit -qm extra; git push -q");
        assert_eq!(r.json_exits(1, "land")["error"]["code"], "remote_changed");
        r.refuses("continue", "nothing_in_progress");
    }
}

#[test]
fn a_rebase_on_the_forge_does_not_stop_it() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.merge(1, "squash");
        host.clone_beside(&r)
            .sh("git switch -q stack/p-t2; git rebase -q --onto origin/main HEAD^; git push -qf");
        r.stack("land");
        assert_eq!(shape(&host), "t1>main:merged t2>main:merged");
    }
}

#[test]
fn a_push_above_the_landing_is_taken_in_and_told_of() {
    for (host, r) in fakes(2) {
        r.stack("submit");
        host.clone_beside(&r)
            .sh("git switch -q stack/p-t2; echo theirs >extra; git add .; git commit -qm extra; git push -q");
        has(&r.sh("stack land 1 2>&1"), "pulled in what was pushed to ticket 2 \"t2\"");
        assert_eq!(shape(&host), "t1>main:merged t2>main:open");
        assert_eq!(r.read("extra"), "theirs\n");
    }
}

#[test]
fn it_tells_what_it_did_and_a_dry_run_what_it_would_wait_for() {
    for (host, r) in fakes(2) {
        r.sh("stack ticket drop 3 --yes; stack submit");
        host.set_check(2, "pending");
        has(&r.stack("land -n"), "Landed 1 t1\nWould wait for checks, then land 2 t2\n");
        r.stack("land 1");
        host.set_check(2, "success");
        has(
            &r.stack("land"),
            "Landed 2 t2\nDeleted stack/p-t2\nDeleted the remote's stack/p-t2\nSwitched to main\nThat completes plan p\n",
        );
    }
}

#[test]
#[ignore = "slow"]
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
        host.fail("PATCH", "/pulls/2", 1, Fault::Status(403));
        host.fail("PUT", "/merge_requests/2", 1, Fault::Status(403));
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
        let again = "stack land 2 --method squash";
        has(&r.exits(3, "land --method squash"), &format!("After `stack continue`, run `{again}`"));
        r.sh("echo both >f2.1; git add f2.1");
        assert_eq!(r.json("continue")["next"], again);
        // The resolution goes through, but nothing on top of it.
        r.sh("echo unseen >f2.1; stack amend");
        has(&r.exits(1, "land"), "never pushed");
        r.sh(&format!("stack undo; git reset -q --hard; {again}"));
        assert_eq!(
            (shape(&host), r.read("f2.1")),
            ("t1>main:merged t2>main:merged".into(), "both\n".into())
        );
    }
}
