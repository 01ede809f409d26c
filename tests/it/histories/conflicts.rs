//! One conflict does not hold up the rest, and is not asked about twice.

use serde_json::json;

use super::{commit, reviews, squash, theirs, with_each_method};
use crate::harness::*;

#[test]
fn skipping_leaves_a_ticket_as_it_was_and_loses_nothing_that_was_pushed_to_it() {
    with_each_method(&[1, 1, 1], |r| {
        theirs(r, "main", &commit("f2.1", "trunk"));
        theirs(r, "t3", &commit("theirs", "x"));
        let (before, report) = (r.rev("HEAD"), r.json("sync --skip-conflicts"));
        assert_eq!(
            (each(&report["restacked"], "slug"), each(&report["skipped"], "slug")),
            ("t1".into(), "t2 t3".into())
        );
        assert_eq!(r.rev("HEAD"), before);
        r.exits(3, "sync");
        r.sh("echo both >f2.1; git add f2.1; stack continue");
        assert_eq!(reviews(r), "t1:f1.1 t2:f2.1 t3:f3.1,theirs");
    });
}

#[test]
fn a_sync_with_no_restack_only_records() {
    for (amend, merged) in
        [("true", "true false"), ("echo more >more; stack amend 1/1", "false false")]
    {
        let r = Repo::stacked(&[1, 1]);
        r.sh(&format!("stack submit; {amend}"));
        theirs(&r, "main", &squash("t1"));
        let (tip, tree) = (r.rev("HEAD"), r.rev("HEAD^{tree}"));
        r.stack("sync --no-restack");
        assert_eq!(
            (r.rev("HEAD"), r.rev("main"), &*r.tickets("merged")),
            (tip, r.rev("origin/main"), merged)
        );
        r.stack("restack");
        assert_eq!((r.rev("HEAD^{tree}"), &*r.tickets("merged")), (tree, "true false"));
    }
}

#[test]
fn a_resolution_is_used_again_until_it_is_forgotten() {
    let r = Repo::new();
    r.sh("seq 20 >a; seq 20 >b; git add .; git commit -qm files; sed -i 1s/.*/ours/ a b; stack create -am x");
    r.on_trunk("sed -i 1s/.*/theirs/ a");
    r.exits(3, "restack");
    r.sh("git checkout -q --theirs a; sed -i 1s/.*/both/ a; git add a; stack continue; stack undo");
    r.on_trunk("sed -i 20s/.*/last/ a");
    has(&r.stack("restack"), "resolved a as you did before");
    assert_eq!(r.sh("sed -n '1p;$p' a | xargs; stack undo -q"), "both last");
    r.on_trunk("sed -i 1s/.*/theirs/ b");
    assert_eq!(r.json_exits(3, "restack")["conflict"]["files"], json!(["b"]));
    assert_eq!(r.sh("head -1 a; stack abort -q; git status -s"), "both");
    assert_eq!(
        r.json_exits(3, "restack --forget-resolutions")["conflict"]["files"],
        json!(["a", "b"])
    );
}
