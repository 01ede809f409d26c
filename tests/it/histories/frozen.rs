//! `stack get`, and frozen tickets.

use super::{commit, reviews, squash, theirs};
use crate::forges::Host;
use crate::harness::*;
use crate::reviews::{on_every_forge, prepare, shape};

on_every_forge!(
    #[ignore = "slow"]
    a_review_names_the_stack_and_stays_its_authors
);

/// A clone of a remote to which a colleague has pushed `one`, and `two` on that, with plain git.
fn colleagues() -> Repo {
    let r = Repo::new();
    r.other().sh(&format!(
        "git switch -qc one; {}; git switch -qc two; {}; {}; git push -q origin one two",
        commit("a", "a"),
        commit("b", "b"),
        commit("c", "c")
    ));
    r
}

#[test]
fn a_colleagues_stack_is_followed_and_built_upon_but_never_changed() {
    let r = colleagues();
    r.stack("get two --dry-run");
    assert_eq!(r.branches(), "main");
    has(&r.stack("get origin/two"), "frozen");
    r.sh("echo m >m; stack create -m mine; stack submit; echo edit >a");
    for line in ["amend one", "ticket move 2 1", "submit two", "fold mine", "land two"] {
        has(&r.refuses(line, "invalid_transition"), "stack ticket unfreeze");
    }
    r.sh("git checkout -q a");
    theirs(&r, "main", &commit("later", "x"));
    r.stack("sync --push");
    assert!(!r.exists("later"));
    r.other().sh("git switch -q two; git reset -q --hard HEAD~; git rebase -q --update-refs origin/main; git push -qf origin one two");
    r.stack("sync --push");
    assert_eq!((reviews(&r), r.rev("two")), ("one:a two:b mine:m".into(), r.other().rev("two")));
    assert_eq!(r.json("next")["ready"][0]["action"], "sync");

    r.other().sh(&format!("git switch -qc three; {}; git push -q origin three", commit("d", "d")));
    r.stack("get three");
    assert_eq!((&*r.branch(), &*reviews(&r)), ("three", "one:a two:b mine:m three:d"));
    r.sh("stack ticket unfreeze three; echo e >d; stack amend; stack submit");
    assert_eq!(r.origin().rev("three"), r.rev("HEAD"));
}

#[test]
fn what_cannot_be_got_is_refused() {
    let r = colleagues();
    r.sh(&format!("git fetch -q; git switch -qc one; {}", commit("mine", "x")));
    for (name, code) in [
        ("two", "branch_blocked"),
        ("nothing", "not_found"),
        ("main", "no_change"),
        ("'#1'", "no_forge"),
    ] {
        assert_eq!(r.json_exits(1, &format!("get {name}"))["error"]["code"], code);
    }
}

#[test]
fn a_ticket_of_ones_own_can_be_frozen() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.sh("stack submit; stack ticket freeze 2");
    let frozen = r.rev("stack/p-t2");
    theirs(&r, "main", &squash("t1"));
    r.stack("sync --push");
    assert_eq!((r.rev("stack/p-t2"), r.rev("HEAD~")), (frozen.clone(), frozen));
    r.sh("stack ticket unfreeze 2; stack restack");
    assert_eq!(reviews(&r), "t2:f2.1 t3:f3.1");
}

fn a_review_names_the_stack_and_stays_its_authors(host: &Host, r: &Repo) {
    prepare(r, 2);
    // The top is not on its parent's tip, so only its review says what that is.
    r.sh("stack submit; stack switch 1; echo more >more; git add more; git commit -qm more; stack submit");
    let (mate, before) = (host.clone_beside(r), host.reviews());
    mate.sh(
        "stack get '#2'; stack hooks install forge; echo m >m; stack create -m mine; stack submit",
    );
    assert_eq!(mate.tickets("frozen"), "true true false");
    assert_eq!(shape(host), "t1>main:open t2>t1:open stack/mine>t2:open");
    assert_eq!(host.reviews()[1].body, before[1].body);
}

#[test]
fn what_makes_a_frozen_parent_differ_from_the_remotes_is_said() {
    let r = colleagues();
    r.sh(&format!("stack get one; {}; echo m >m; stack create -m mine", commit("local", "x")));
    has(&r.stack("submit --dry-run"), "\"local\", from beneath");
    r.other().sh("git push -q origin :one");
    has(&r.stack("sync"), "one was deleted on the remote");
}
