//! Merges inside a ticket, and tickets or base branches that were merged somewhere else.

use super::{commit, reviews, squash, theirs, with_each_method};
use crate::harness::*;

fn resolve_with_trunk(path: &str) -> String {
    format!("git merge -q origin/main || true; echo both >{path}; git commit -qam merged")
}

#[test]
fn a_teammates_resolution_is_kept_and_only_new_conflicts_are_asked() {
    with_each_method(&[2, 1], |r| {
        theirs(r, "main", &commit("f1.1", "trunk"));
        theirs(r, "t1", &resolve_with_trunk("f1.1"));
        theirs(r, "main", &commit("later", "x"));
        r.stack("sync --push");
        assert_eq!((&*reviews(r), &*r.read("f1.1")), ("t1:f1.1,f1.2 t2:f2.1", "both\n"));
        theirs(r, "main", &commit("f1.2", "trunk"));
        assert_eq!(r.json_exits(3, "sync")["conflict"]["files"], serde_json::json!(["f1.2"]));
    });
}

#[test]
fn each_commit_gets_its_own_part_of_a_resolution() {
    let r = Repo::stacked(&[3]);
    r.on_trunk("echo trunk >f1.2");
    r.sh("git merge -q main || true; echo both >f1.2; git commit -qam merged; echo new >new; stack amend 1/1");
    assert_eq!(
        r.sh("git log --reverse --format= --name-only main.. | xargs"),
        "f1.1 new f1.2 f1.3"
    );
    assert_eq!(r.read("f1.2"), "both\n");
}

#[test]
fn a_child_that_has_merged_its_squashed_parent_stays_as_it_is() {
    with_each_method(&[1, 1], |r| {
        r.sh("echo edited >f1.1; stack amend 2/1; stack submit");
        theirs(r, "main", &squash("t1"));
        theirs(r, "t2", &resolve_with_trunk("f1.1"));
        r.stack("sync");
        assert_eq!(r.rev("HEAD"), r.rev("origin/stack/p-t2"));
        assert_eq!(each(&r.show()["tickets"][1]["unowned_commits"], "subject"), "merged");
        theirs(r, "main", &commit("later", "x"));
        r.stack("sync");
        assert_eq!((&*reviews(r), &*r.read("f1.1")), ("t2:f1.1,f2.1", "both\n"));
    });
}

#[test]
fn a_merge_of_an_unrelated_branch_stays_a_merge() {
    let r = Repo::stacked(&[1]);
    r.on_trunk("echo 1 >t");
    r.sh(&format!(
        "git switch -qc side main; {}; git switch -q -; git merge -q --no-edit side",
        commit("s", "s")
    ));
    r.on_trunk("echo 2 >t");
    r.stack("restack");
    assert_eq!((r.rev("HEAD^2"), r.rev("HEAD~2")), (r.rev("side"), r.rev("main")));
    assert_eq!(r.sh("git diff --name-only main... | xargs"), "f1.1 s");
}

#[test]
fn a_git_pull_of_the_tickets_own_branch_gives_way_to_its_commits() {
    let r = Repo::stacked(&[1]);
    r.stack("submit");
    theirs(&r, "t1", &commit("x", "x"));
    theirs(&r, "main", &commit("later", "x"));
    r.sh(&format!("{}; git pull -q --no-rebase --no-edit; stack sync", commit("y", "y")));
    assert_eq!(r.log("main.."), "phase 1.1, y, x");
}

#[test]
fn a_commit_beneath_a_merge_can_be_deleted_moved_and_absorbed_into() {
    for (line, files) in [
        ("stack phase delete 1/1", "f1.2"),
        ("stack phase move 1/2 1", "f1.2 f1.1"),
        ("echo more >>f1.1; stack absorb", "f1.1 f1.2"),
    ] {
        let r = Repo::stacked(&[2]);
        r.on_trunk("echo trunk >f1.2");
        r.sh(&format!(
            "git merge -q main || true; echo both >f1.2; git commit -qam merged; {line}"
        ));
        assert_eq!(r.sh("git log --reverse --format= --name-only main.. | xargs"), files, "{line}");
        assert_eq!((&*r.read("f1.2"), &*r.changes()), ("both\n", ""), "{line}");
    }
}

#[test]
fn a_ticket_that_is_merged_into_its_parent_becomes_part_of_it() {
    let merges = ["--no-ff --no-edit", "--ff-only"]
        .map(|how| format!("git merge -q {how} origin/stack/p-t2"));
    for merge in merges.into_iter().chain([squash("t2")]) {
        with_each_method(&[1, 2, 1], |r| {
            r.sh("echo again >f2.1; stack amend 2/2; stack submit");
            theirs(r, "t1", &merge);
            has(&r.stack("sync --push"), "is now part of it");
            theirs(r, "main", &commit("later", "x"));
            r.stack("sync --push");
            assert_eq!(reviews(r), "t1:f1.1,f2.1,f2.2 t3:f3.1", "{merge}");
            assert_eq!(r.branches(), "main stack/p-t1 stack/p-t3");
        });
    }
}

#[test]
fn a_stack_follows_its_base_into_trunk() {
    for merge in [
        "git merge -q --no-ff --no-edit origin/base",
        "git merge -q --squash origin/base; git commit -qm all",
    ] {
        for method in ["rebase", "merge"] {
            let r = Repo::planned(&[1, 1]);
            r.sh(&format!(
                "git switch -qc base; {}; git push -qu origin base; stack plan edit --base base",
                commit("b", "b")
            ));
            r.build(&[1, 1]);
            r.sh(&format!("git config stack.syncMethod {method}; stack submit"));
            theirs(
                &r,
                "main",
                &format!("{merge}; {}; git push -q origin :base", commit("b", "later")),
            );
            has(&r.stack("sync"), "base has been merged into main");
            assert_eq!(reviews(&r), "t1:f1.1 t2:f2.1", "{method}: {merge}");
            lacks(&r.stack("status"), "in no phase");
        }
    }
}

#[test]
fn absorb_follows_a_rename() {
    let r = Repo::new();
    r.sh("seq 20 >old; stack create -am one; git mv old new; stack create -m two; sed -i 3s/.*/three/ new; stack absorb");
    assert_eq!(
        r.sh("git show stack/one:old | sed -n 3p; git diff --name-status stack/one | xargs"),
        "three\nR100 old new"
    );
}

#[test]
fn a_ticket_that_is_merged_into_a_parent_that_has_landed_stays_open() {
    with_each_method(&[1, 1, 1], |r| {
        theirs(r, "main", &squash("t1"));
        theirs(r, "t1", &squash("t2"));
        r.stack("sync");
        assert_eq!(reviews(r), "t2:f2.1 t3:f3.1");
    });
}

#[test]
fn what_git_has_pulled_may_be_pushed_over_while_it_is_still_here() {
    for (script, code) in [("true", 0), ("git reset -q --hard HEAD~", 1)] {
        let r = Repo::stacked(&[1]);
        r.stack("submit");
        theirs(&r, "t1", &commit("x", "x"));
        r.sh(&format!("git pull -q; {script}; echo more >f1.1; stack amend 1/1"));
        r.exits(code, "submit");
    }
}

#[test]
fn a_pushed_commit_that_trunk_lacks_stays_in_the_stack_when_the_phases_have_landed() {
    let r = Repo::stacked(&[2]);
    r.stack("submit");
    theirs(&r, "main", &squash("t1"));
    r.sh(&format!(
        "{}; echo m >m; stack create -m above; stack submit; stack down",
        commit("late", "x")
    ));
    r.sh("git fetch -q origin main:main; git rebase -q --onto main HEAD~; echo y >later; git add later; git commit -q --amend --no-edit");
    r.sh("stack sync; stack sync; stack switch above");
    assert!(r.exists("late") && r.exists("later"));
}

#[test]
fn a_branch_that_gained_a_squash_and_was_then_merged_has_lost_nothing() {
    with_each_method(&[1, 1, 1], |r| {
        theirs(r, "t1", &squash("t2"));
        theirs(r, "main", "git merge -q --no-ff --no-edit origin/stack/p-t1");
        lacks(&r.stack("sync"), "warning");
        assert_eq!((&*reviews(r), &*r.branches()), ("t3:f3.1", "main stack/p-t3"));
    });
}
