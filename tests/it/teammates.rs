//! What `stack sync` makes of other people's pushes to the tickets' branches.

use crate::harness::*;
use crate::sync::{MOVE, THEIRS, on_forge, submitted, teammate};

#[test]
fn a_teammates_commits_are_taken_in_beside_ours() {
    for (ours, expected) in [
        ("true", "phase 2.1, theirs, phase 3.1"),
        (
            "stack down; echo o >ours; git add ours; GIT_COMMITTER_DATE=2001-01-01T00:00:00 git commit -qm ours; stack up",
            "phase 2.1, theirs, ours, phase 3.1",
        ),
        ("echo amended >f2.1; stack amend 2/1", "phase 2.1, theirs, phase 3.1"),
        ("echo amended >code; stack amend 1/2", "phase 2.1, theirs, phase 3.1"),
    ] {
        let r = submitted();
        teammate(&r, "t2", THEIRS);
        r.sh(ours);
        let (f2, code) = (r.read("f2.1"), r.read("code"));
        assert_eq!(each(&r.json("sync --push")["taken_in"], "slug"), "t2");
        assert_eq!(
            (r.log("stack/p-t1.."), r.read("f2.1"), r.read("code")),
            (expected.into(), f2, code),
            "{ours}"
        );
        assert_eq!(r.origin().rev("stack/p-t2"), r.rev("stack/p-t2"));
        r.assert_stacked();
    }
}

#[test]
fn a_phase_committed_here_meanwhile_stays_tied() {
    let r = Repo::planned(&[2]);
    r.build(&[1]);
    r.stack("submit --draft");
    teammate(&r, "t1", THEIRS);
    r.commit("b", "b");
    r.stack("sync");
    assert_eq!(r.log("main.."), "phase 1.1, theirs, phase 1.2");
    assert_eq!(r.show()["tickets"][0]["phases"][1]["commit"], r.rev("HEAD"));
}

#[test]
fn the_forges_rebase_is_taken_as_it_is() {
    let r = submitted();
    on_forge(&r, MOVE);
    teammate(&r, "t1", "git rebase -q main");
    teammate(&r, "t2", "git rebase -q origin/stack/p-t1");
    lacks(&r.stack("sync"), "warning");
    for branch in ["stack/p-t1", "stack/p-t2"] {
        assert_eq!(r.rev(branch), r.origin().rev(branch));
    }
    assert_eq!(r.log("main.."), "phase 1.1, phase 1.2, phase 2.1, phase 3.1");
    r.assert_stacked();
}

#[test]
fn their_amendment_replaces_a_commit_that_we_only_moved() {
    let r = submitted();
    teammate(&r, "t2", "echo theirs >f2.1; git commit -qa --amend --no-edit");
    r.sh("echo amended >code; stack amend 1/2; stack sync");
    assert_eq!(
        (r.log("stack/p-t1.."), r.read("f2.1"), r.read("code")),
        ("phase 2.1, phase 3.1".into(), "theirs\n".into(), "amended\n".into())
    );
    r.assert_stacked();
}

#[test]
fn amendments_on_both_sides_are_a_conflict_not_a_loss() {
    let r = submitted();
    teammate(&r, "t2", "echo theirs >f2.1; git commit -qa --amend --no-edit");
    r.sh("echo ours >f2.1; stack amend 2/1");
    r.exits(3, "sync --push");
    has(&r.read("f2.1"), "ours\n=======\ntheirs");
    r.sh("echo both >f2.1; git add f2.1; stack continue");
    assert_eq!(r.origin().sh("git show stack/p-t3:f2.1"), "both");
    assert_eq!(r.log("stack/p-t1.."), "phase 2.1, phase 3.1");
}

#[test]
fn a_force_push_does_not_take_our_commit_away() {
    let r = submitted();
    teammate(&r, "t3", &format!("git reset -q --hard HEAD~; {THEIRS}"));
    has(&r.stack("sync"), "no longer has your");
    assert_eq!(r.log("stack/p-t2.."), "theirs, phase 3.1");
    r.assert_stacked();
}

#[test]
fn a_force_push_from_a_stale_clone_does_not_take_our_amendment_away() {
    let r = submitted();
    let stale = r.other();
    r.sh("echo amended >f2.1; stack amend 2/1; stack submit");
    stale.sh(&format!("git switch -q stack/p-t2; {THEIRS}; git push -qf"));
    has(&r.stack("sync"), "yours is kept");
    assert_eq!(
        (r.read("f2.1"), r.log("stack/p-t1..")),
        ("amended\n".into(), "phase 2.1, theirs, phase 3.1".into())
    );
}

#[test]
fn a_teammate_may_reword_ours_and_withdraw_their_own() {
    let r = submitted();
    teammate(&r, "t3", &format!("export GIT_AUTHOR_EMAIL=mate@example.test; {THEIRS}"));
    r.stack("sync");
    teammate(
        &r,
        "t3",
        "git reset -q --hard HEAD~; git commit -q --amend -m \"$(git log -1 --format=%B | sed 1s/.*/Better/)\"",
    );
    r.sh("echo amended >f3.1; stack amend 3/1");
    has(&r.stack("sync --push"), "so it is dropped here");
    assert_eq!(
        (r.origin().log("stack/p-t2..stack/p-t3"), r.read("f3.1")),
        ("Better".into(), "amended\n".into())
    );
    r.assert_stacked();
}

#[test]
fn a_change_that_is_made_again_is_a_commit_of_its_own() {
    const REVERT: &str = "git revert --no-edit HEAD";
    for (ours, theirs) in [(REVERT, THEIRS), ("echo amended >code; stack amend 1/2", REVERT)] {
        let r = submitted();
        r.sh(&format!("echo tried >f3.1; git commit -qam try; {REVERT}; stack submit"));
        teammate(&r, "t3", theirs);
        r.sh(ours);
        r.stack("sync");
        assert_eq!(r.read("f3.1"), "tried\n");
    }
}

#[test]
fn a_branch_that_was_pushed_by_hand_syncs_as_any_other() {
    let r = Repo::stacked(&[1]);
    r.sh("git push -q origin HEAD");
    teammate(&r, "t1", THEIRS);
    r.sh("echo amended >f1.1; stack amend; stack sync --push");
    assert_eq!(
        (r.origin().log("main..stack/p-t1"), r.read("f1.1")),
        ("phase 1.1, theirs".into(), "amended\n".into())
    );
}

#[test]
fn an_update_branch_merge_from_the_forge() {
    let r = submitted();
    on_forge(&r, MOVE);
    teammate(&r, "t1", "git merge -q --no-edit main");
    r.stack("sync");
    assert_eq!(r.rev("stack/p-t1"), r.origin().rev("stack/p-t1"));
    r.assert_stacked();
}

/// Two submitted tickets, of which the first edits both ends of `shared`.
fn editing_shared() -> Repo {
    Repo::cached((), || {
        let r = Repo::planned(&[1, 1]);
        r.stack("start");
        r.commit("shared", &SHARED.replace("10", "ten").replacen('1', "one", 1));
        r.stack("start");
        r.commit("f2.1", "x\n");
        r.stack("submit");
        r
    })
}

fn amend_by_hand(edit: &str) -> String {
    format!("sed -i '{edit}' shared; git commit -qa --amend --no-edit")
}

fn pushed_lines(r: &Repo) -> String {
    r.origin().sh("git show stack/p-t2:shared | sed -n '1p;5p;10p' | xargs")
}

#[test]
fn two_amendments_of_one_commit_are_merged_even_where_they_take_out() {
    for (theirs, ours, expected) in
        [("s/one/1/", "s/5/five/", "1 five ten"), ("s/5/five/", "s/ten/10/", "one five 10")]
    {
        let r = editing_shared();
        teammate(&r, "t1", &amend_by_hand(theirs));
        r.sh(&format!("sed -i '{ours}' shared; stack amend 1/1; stack sync --push"));
        assert_eq!(
            (pushed_lines(&r), r.log("main..")),
            (expected.into(), "phase 1.1, phase 2.1".into())
        );
        r.assert_stacked();
    }
}

#[test]
fn an_amendment_from_a_stale_clone_joins_ours() {
    let r = editing_shared();
    let stale = r.other();
    r.sh("sed -i s/5/five/ shared; stack amend 1/1; stack submit");
    stale.sh(&format!("git switch -q stack/p-t1; {}; git push -qf", amend_by_hand("s/one/ONE/")));
    has(&r.stack("sync --push"), "both are kept");
    assert_eq!(pushed_lines(&r), "ONE five ten");
    teammate(&r, "t1", &amend_by_hand("s/ten/TEN/"));
    lacks(&r.stack("sync --push"), "warning");
    assert_eq!(pushed_lines(&r), "ONE five TEN");
}

#[test]
fn a_change_to_a_lower_commit_on_an_upper_branch_is_kept() {
    let r = editing_shared();
    teammate(
        &r,
        "t2",
        &format!(
            "git reset -q --hard HEAD~; {}; git cherry-pick origin/stack/p-t2",
            amend_by_hand("s/one/1/")
        ),
    );
    has(&r.stack("sync --push"), "a commit of its own");
    assert_eq!(pushed_lines(&r), "1 5 ten");
    r.assert_stacked();
}

#[test]
fn a_commit_that_its_author_withdrew_is_not_pushed_again() {
    let r = editing_shared();
    teammate(&r, "t1", &format!("export GIT_AUTHOR_EMAIL=mate@example.test; {THEIRS}"));
    r.stack("sync");
    teammate(&r, "t1", "git reset -q --hard HEAD~");
    r.refuses("submit", "remote_changed");
    r.stack("sync --push");
    assert_eq!(r.origin().log("main..stack/p-t2"), "phase 1.1, phase 2.1");
}

#[test]
fn a_commit_that_we_only_pulled_follows_its_author() {
    let r = editing_shared();
    teammate(&r, "t2", THEIRS);
    r.sh("git pull -q");
    teammate(&r, "t2", "echo better >theirs; git commit -qa --amend --no-edit");
    r.stack("sync");
    assert_eq!(
        (r.read("theirs"), r.log("stack/p-t1..")),
        ("better\n".into(), "phase 2.1, theirs".into())
    );
}

#[test]
fn a_merge_that_only_the_remote_has_comes_with_a_way_on() {
    let r = editing_shared();
    on_forge(&r, MOVE);
    teammate(
        &r,
        "t1",
        "git merge -q --no-commit main; echo extra >extra; git add extra; git commit -qm merge",
    );
    r.sh("echo ours >ours; stack amend 1/1");
    r.stack("sync --push");
    assert!(r.exists("extra") && r.exists("ours"));
}

#[test]
fn a_commit_to_the_same_file_in_the_same_second_is_not_taken_for_a_phases() {
    let r = Repo::planned(&[2]);
    r.write("../env", "GIT_AUTHOR_DATE=2024-01-01T00:00:00Z\n");
    r.sh("stack start; stack submit --draft");
    r.other()
        .sh("git switch -q stack/p-t1; echo end >>shared; git commit -qam theirs; git push -q");
    r.commit("shared", &format!("top\n{SHARED}"));
    r.stack("sync");
    assert_eq!(r.log("main.."), "theirs, phase 1.1");
    assert_eq!(r.show()["tickets"][0]["phases"][0]["commit"], r.rev("HEAD"));

    r.sh("git reset -q --hard main; echo other >>shared
          git commit -qam other --author 'Mate <mate@example.test>'");
    assert!(r.show()["tickets"][0]["phases"][0]["commit"].is_null());
}
