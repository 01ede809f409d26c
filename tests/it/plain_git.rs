//! After plain git, `status` and `plan show` tell the truth, and `doctor --fix` mends what it can.

use crate::harness::*;

fn commits(r: &Repo, ticket: usize) -> String {
    each(&r.show()["tickets"][ticket - 1]["phases"], "commit")
}

fn rebase_i(script: &str, onto: &str) -> String {
    format!("GIT_EDITOR=true GIT_SEQUENCE_EDITOR=\"sed -i '{script}'\" git rebase -qi {onto}")
}

/// With and without the trailer, a phase must be found again.
fn both_ways(phases: &[usize]) -> [Repo; 2] {
    ["true", "false"].map(|trailer| {
        Repo::cached((phases, trailer), || {
            let r = Repo::planned(phases);
            r.sh(&format!("git config stack.trailer {trailer}"));
            r.build(phases);
            r
        })
    })
}

#[test]
fn an_amend_by_hand_is_followed() {
    for amend in [
        "echo more >f1.1; git commit -qa --amend --no-edit",
        "git commit -q --amend -m reworded",
        "echo more >f1.1; git commit -qa --amend -m both",
    ] {
        for r in both_ways(&[1, 1]) {
            r.sh(&format!("stack bottom; {amend}"));
            assert_eq!(
                (commits(&r, 1), r.tickets("needs_restack")),
                (r.rev("HEAD"), "false true".into()),
                "{amend}"
            );
            r.stack("restack");
            assert_eq!(r.log("HEAD..stack/p-t2"), "phase 2.1");
            r.assert_stacked();
        }
    }
}

#[test]
fn reordering_is_followed() {
    for r in both_ways(&[2]) {
        r.sh(&rebase_i("1{h;d};2G", "main"));
        assert_eq!(commits(&r, 1), format!("{} {}", r.rev("HEAD"), r.rev("HEAD~")));
    }
}

#[test]
fn a_rebase_of_the_whole_stack_leaves_nothing_to_do() {
    for r in both_ways(&[2, 1]) {
        r.on_trunk("echo t >t");
        r.sh("git rebase -q --update-refs main; git reflog expire --expire=now --all; git gc -q --prune=now");
        r.assert_stacked();
        assert_eq!(r.tickets("base_sha"), format!("{} {}", r.rev("main"), r.rev("stack/p-t1")));
    }
}

#[test]
fn a_rebase_of_the_top_alone_doubles_nothing() {
    for r in both_ways(&[2, 1]) {
        r.on_trunk("echo t >t");
        r.sh("git rebase -q main");
        assert_eq!(r.tickets("unowned_commits"), "[] []");
        r.stack("restack");
        assert_eq!(r.log("main.."), "phase 1.1, phase 1.2, phase 2.1");
        r.assert_stacked();
    }
}

#[test]
fn an_edit_to_a_copy_of_the_parents_commit_is_not_dropped() {
    let r = Repo::planned(&[1, 1]);
    r.stack("start");
    r.commit("shared", &SHARED.replace("10", "ten"));
    r.stack("start");
    r.commit("b", "b");
    r.sh(&format!("{}; echo extra >extra; git add extra; git commit -q --amend --no-edit; git rebase --continue", rebase_i("1s/pick/edit/", "main")));
    r.stack("restack");
    assert_eq!(r.read("extra"), "extra\n");
    r.assert_stacked();
}

#[test]
fn a_rebase_onto_the_remotes_trunk_is_not_taken_back() {
    let r = Repo::stacked(&[1]);
    r.other().sh("git commit -q --allow-empty -m upstream; git push -q");
    r.sh("git fetch -q; git rebase -q origin/main");
    assert_eq!(
        (r.tickets("base_sha"), r.tickets("unowned_commits")),
        (r.rev("origin/main"), "[]".into())
    );
    r.assert_stacked();
}

#[test]
fn a_squash_or_a_fixup_ties_the_phases_to_one_commit() {
    let r = Repo::stacked(&[3]);
    r.sh(&rebase_i("2s/pick/squash/;3s/pick/fixup/", "main"));
    let tip = r.rev("HEAD");
    r.stack("doctor");
    assert_eq!(commits(&r, 1), format!("{tip} {tip} {tip}"));
    r.on_trunk("echo t >t");
    r.sh("stack restack; stack amend -m 'All three'");
    r.assert_stacked();
}

#[test]
fn a_dropped_commit_reopens_its_phase() {
    let r = Repo::stacked(&[2, 1]);
    r.sh("stack bottom; git reset -q --hard HEAD~");
    assert_eq!(commits(&r, 1), format!("{} null", r.rev("HEAD")));
    r.refuses("submit", "uncommitted_phases");
    has(&r.stack("restack"), "they are dropped");
    has(&r.stack("doctor --fix"), "git cherry-pick");
    r.commit("again", "x");
    r.stack("restack");
    r.assert_stacked();
}

#[test]
fn a_renamed_branch_is_followed() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack plan new other; git branch -m stack/p-t1 first; git branch -m between; git branch -m second");
    assert_eq!(
        (r.tickets("branch"), r.tickets("base_branch")),
        ("first second".into(), "main first".into())
    );
    r.stack("submit");
    assert_eq!(r.origin().branches(), "first main second");
}

#[test]
fn a_deleted_branch_is_shown_and_restored_with_its_hand_made_commits() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack bottom; git commit -q --allow-empty -m by-hand; stack top");
    let tip = r.rev("stack/p-t1");
    r.sh("git branch -qD stack/p-t1");
    assert_eq!(r.tickets("branch_missing"), "true false");
    has(&r.stack("status"), "branch deleted");
    r.refuses("submit", "branch_missing");
    r.stack("doctor --fix");
    assert_eq!(r.rev("stack/p-t1"), tip);
}

#[test]
fn a_version_of_the_parent_that_stack_never_saw_is_not_doubled() {
    for r in both_ways(&[1, 1]) {
        r.sh("stack bottom; echo k >key; git add key; git commit -q --amend --no-edit; git rebase -q --onto stack/p-t1 stack/p-t1@{1} stack/p-t2
              git switch -q stack/p-t1; git rm -q key; echo other >other; git add other; git commit -q --amend --no-edit; stack restack; stack up");
        assert_eq!((r.log("main.."), r.exists("key")), ("phase 1.1, phase 2.1".into(), false));
    }
}

#[test]
fn renaming_a_pushed_branch_says_what_is_left_behind() {
    let r = Repo::stacked(&[1]);
    r.sh("stack submit; git branch -m mine; git branch --unset-upstream");
    has(&r.stack("submit"), "the remote's stack/p-t1");
}
