//! `stack.syncMethod merge`.

use super::{commit, reviews, squash, theirs};
use crate::forges::{Host, Which};
use crate::harness::*;
use crate::reviews::{on_every_forge, prepare, shape};

on_every_forge!(
    #[ignore = "slow"]
    a_stack_lands
);

/// A pushed stack whose remote refuses force-pushes.
fn strict(phases: &[usize]) -> Repo {
    let r = Repo::stacked(phases);
    r.sh("git -C ../origin.git config receive.denyNonFastForwards true; git config stack.syncMethod merge; stack submit");
    r
}

#[test]
fn a_week_of_review_needs_no_force_push() {
    let r = strict(&[2, 1, 1]);
    let day = |script: &str, expected: &str| {
        r.sh(&format!("{script}; stack sync --push"));
        assert_eq!(reviews(&r), expected, "{script}");
        lacks(&r.tickets("needs_push"), "true");
    };
    let all = "t1:f1.1,f1.2 t2:f1.2,f2.1 t3:f3.1";
    theirs(&r, "main", &commit("monday", "x"));
    day("echo fixed >f1.1; stack amend 1/1; echo child >>f1.2; stack amend t2", all);
    theirs(&r, "t2", &commit("f2.1", "suggested"));
    theirs(&r, "main", &commit("tuesday", "x"));
    day("git fetch -q origin main:main; stack restack", all);
    day("echo again >f1.1; echo three >f3.1; stack absorb", all);
    let phase = r.show()["tickets"][0]["phases"][0].take();
    assert_eq!(each(&phase["amendments"], "subject"), r#"Amend "phase 1.1" Amend "phase 1.1""#);
    assert_eq!(r.sh("git show stack/p-t1:f1.1"), "again");

    theirs(&r, "main", &commit("f1.1", "trunk"));
    has(&r.exits(3, "sync"), "Merge branch 'main' into stack/p-t1");
    day("echo both >f1.1; git add f1.1; stack continue", all);
    theirs(&r, "main", &squash("t1"));
    r.sh("git fetch -q; stack sync; stack undo");
    assert_eq!(r.branches(), "main stack/p-t1 stack/p-t2 stack/p-t3");
    day("true", "t2:f1.2,f2.1 t3:f3.1");
    lacks(&r.stack("log"), "phase 1.1");
    theirs(&r, "main", "git merge -q --no-ff --no-edit origin/stack/p-t2");
    day("true", "t3:f3.1");
    assert_eq!(r.sh("cat f1.1 f1.2 f2.1 f3.1 | xargs"), "both 1.2 child suggested three");
}

#[test]
fn a_refused_force_push_names_the_setting_which_works() {
    let r = strict(&[1, 1]);
    r.sh("git config --unset stack.syncMethod");
    theirs(&r, "main", &commit("later", "x"));
    has(&r.exits(1, "sync --push"), "`git config stack.syncMethod merge` and `stack sync --push`");
    r.sh("git config stack.syncMethod merge; stack sync --push");
    assert_eq!(
        (reviews(&r), r.rev("origin/stack/p-t2")),
        ("t1:f1.1 t2:f2.1".into(), r.rev("HEAD"))
    );
}

#[test]
fn the_flag_merges_once_and_an_unpushed_ticket_is_rebased() {
    let r = Repo::stacked(&[1, 1]);
    r.stack("submit 1");
    r.on_trunk("echo x >x");
    r.stack("restack --merge");
    assert_eq!(r.sh("git rev-parse HEAD~^1 HEAD~^2"), r.sh("git rev-parse origin/stack/p-t1 main"));
}

#[test]
fn a_change_that_needs_a_force_push_says_so_first() {
    for line in [
        "ticket move 2 1",
        "phase delete 1/1",
        "reword 1/1 -m New",
        "split --at 1/2",
        "ticket edit 2 --on trunk",
    ] {
        let r = strict(&[2, 1]);
        has(&r.refuses(line, "needs_input"), "will need a force-push");
        r.stack(&format!("{line} --yes"));
    }
    strict(&[2, 1]).sh("stack fold 2; stack submit");
}

#[test]
fn a_phases_later_commits_go_where_it_goes() {
    let r = strict(&[2, 1]);
    r.sh("echo fixed >f1.1; stack amend 1/1; stack phase move 1/1 2/1 --yes");
    assert_eq!((&*reviews(&r), &*r.read("f1.1")), ("t1:f1.2 t2:f1.1,f2.1", "fixed\n"));
    r.stack("phase delete 2/1 --yes");
    assert_eq!(reviews(&r), "t1:f1.2 t2:f2.1");
}

#[test]
fn a_run_builds_on_pushed_tickets() {
    let r = Repo::planned(&[1, 1]);
    r.build(&[1]);
    r.sh("git -C ../origin.git config receive.denyNonFastForwards true; git config stack.syncMethod merge; stack submit");
    theirs(&r, "main", &commit("later", "x"));
    r.sh("stack sync; stack switch trunk; stack plan accept --yes; stack run --submit --worker 'echo w >w'");
    assert_eq!(
        (reviews(&r), r.tickets("needs_push")),
        ("t1:f1.1 t2:w".into(), "false false".into())
    );
}

fn a_stack_lands(host: &Host, r: &Repo) {
    prepare(r, 3);
    r.sh("git config stack.syncMethod merge; stack submit");
    let pushed = r.rev("HEAD");
    r.sh("echo fixed >f1.1; stack amend 1/1; stack submit; stack land 2 --method squash");
    assert_eq!(shape(host), "t1>main:merged t2>main:merged t3>main:open");
    r.sh(&format!("git merge-base --is-ancestor {pushed} origin/stack/p-t3"));
    assert_eq!(reviews(r), "t3:f3.1");
}

#[test]
#[ignore = "needs gitea"]
fn a_protected_branch_is_only_added_to() {
    let (host, r) = Host::start(Which::Gitea);
    prepare(&r, 2);
    r.stack("submit");
    host.forbid_force_pushes("stack/*");
    r.sh("echo fixed >f1.1; stack amend 1/1");
    has(&r.exits(1, "submit"), "stack.syncMethod merge");
    r.sh("git config stack.syncMethod merge; stack sync --push; echo again >f1.1; stack absorb; stack submit");
    host.merge(1, "squash");
    r.stack("sync --push");
    assert_eq!(
        (reviews(&r), shape(&host)),
        ("t2:f2.1".into(), "t1>main:merged t2>main:open".into())
    );
}

#[test]
fn a_ticket_that_moved_up_is_not_made_to_look_merged() {
    let r = strict(&[1, 1]);
    r.stack("ticket move 2 1 --yes");
    has(&r.exits(1, "sync --push"), "git branch -m");
    assert_eq!(r.log("main..stack/p-t2"), "phase 2.1");
}

#[test]
fn what_was_added_after_the_merged_version_is_followed_up_unless_it_only_merged() {
    for (script, after) in
        [("echo fix >fix; stack amend", "follow-up-on-t1:fix"), ("stack sync", "")]
    {
        let r = strict(&[1]);
        theirs(&r, "main", &commit("later", "x"));
        r.sh(script);
        theirs(&r, "main", &squash("t1"));
        r.stack("sync");
        assert_eq!((&*reviews(&r), r.branches() == "main"), (after, after.is_empty()));
    }
}

#[test]
fn a_fold_does_not_ask_about_what_was_resolved() {
    let r = strict(&[1, 1]);
    r.sh("echo b >f1.1; stack amend; stack down; echo a >f1.1");
    r.exits(3, "amend");
    r.sh("echo both >f1.1; git add f1.1; stack continue; stack restack --forget-resolutions; stack fold 2 --yes");
    assert_eq!((&*reviews(&r), &*r.read("f1.1")), ("t1:f1.1,f2.1", "both\n"));
}

#[test]
fn every_branch_that_gains_a_merge_after_a_rebase_by_hand_is_reported() {
    let r = strict(&[1, 1]);
    theirs(&r, "main", &commit("monday", "x"));
    r.sh("git fetch -q origin main:main; git rebase -q --update-refs main");
    assert_eq!(each(&r.json("sync")["restacked"], "slug"), "t1 t2");
}
