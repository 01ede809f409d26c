//! What has changed since a ticket was submitted or reviewed.

use crate::forges::{Host, REVIEWER};
use crate::harness::*;
use crate::reviews::on_every_forge;

on_every_forge!(
    #[ignore = "slow"]
    a_reviewer_sees_only_what_changed
);

#[test]
fn trunks_changes_and_the_parents_are_left_out() {
    let r = Repo::stacked(&[1, 2]);
    r.refuses("diff --since-submit", "no_review");
    r.stack("submit");
    r.on_trunk("echo new >new");
    r.sh("stack restack; echo parent >f1.1; stack amend 1");
    assert_eq!(r.stack("diff --since-submit"), "");
    r.sh("echo own >f2.1; stack amend 2/1");
    assert_eq!(r.stack("diff --since-submit --name-only"), "f2.1\n");
    has(r.json("diff --since-submit")["diff"].as_str().unwrap(), "-2.1\n+own");
    has(&r.stack("diff 1 --since-submit --stat"), "1 file changed");
}

#[test]
fn a_colleagues_clone_keeps_the_version_that_a_force_push_replaced() {
    let r = Repo::stacked(&[1, 1]);
    r.stack("submit");
    let mate = r.other();
    mate.stack("get stack/p-t2");
    r.sh("echo parent >f1.1; stack amend 1; echo own >f2.1; stack amend; stack submit");
    mate.sh("stack get stack/p-t2; rm -r .git/logs; git for-each-ref --format='delete %(refname)' refs/stack/keep | git update-ref --stdin; git gc -q --prune=now");
    assert_eq!(mate.stack("diff --since-submit --name-only"), "f2.1\n");
}

fn a_reviewer_sees_only_what_changed(host: &Host, r: &Repo) {
    r.import(&[1, 2]);
    r.build(&[1, 2]);
    r.sh("stack hooks install forge; stack submit");
    r.refuses("diff --since-review", "no_review");
    host.comment_on_line(REVIEWER, 2, ("f2.1", 1), "Why?");
    r.sh("echo first >f2.1; stack amend 2/1; stack submit");
    r.sh("echo parent >f1.1; stack amend 1; echo 'Fixes #9' >f2.2; stack amend; stack submit");
    let body = &host.reviews()[1].body;
    for part in ["- phase 2.1: only rebased", "- phase 2.2: **changed**", "```diff", "-2.2"] {
        has(body, part);
    }
    for part in ["+parent", "+first", "Fixes #9"] {
        lacks(body, part);
    }
    let mate = host.clone_beside(r);
    mate.stack("get '#2'");
    for clone in [r, &mate] {
        assert_eq!(clone.stack("diff --since-review --name-only"), "f2.1\nf2.2\n");
    }
    assert_eq!(mate.stack("diff --since-submit --name-only"), "f2.2\n");
}
