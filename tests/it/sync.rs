//! `stack sync`. A second clone plays the forge and the teammates.

use crate::harness::*;

/// Three submitted tickets. The first one's second commit edits its first.
pub fn submitted() -> Repo {
    Repo::cached((), || {
        let r = Repo::planned(&[2, 1, 1]);
        r.stack("start");
        r.commit("code", "first\n");
        r.commit("code", "second\n");
        for file in ["f2.1", "f3.1"] {
            r.stack("start");
            r.commit(file, "x\n");
        }
        r.stack("submit");
        r
    })
}

/// With a message of its own, so that no trailer gives it away.
pub fn squash(ticket: &str) -> String {
    format!("git merge -q --squash origin/stack/p-{ticket}; git commit -qm 'Squash {ticket}'")
}

pub const MOVE: &str = "echo x >>moved; git add moved; git commit -qm moved";

pub fn on_forge(r: &Repo, script: &str) {
    r.other().sh(&format!("git switch -q main; {script}; git push -q origin main"));
}

pub fn teammate(r: &Repo, ticket: &str, script: &str) {
    r.other().sh(&format!("git switch -qC mate origin/stack/p-{ticket}; {script}; git push -qf origin HEAD:stack/p-{ticket}"));
}

pub const THEIRS: &str = "echo t >theirs; git add theirs; git commit -qm theirs";

#[test]
fn every_way_of_merging_is_seen() {
    let squash = squash("t1");
    for forge in [
        "git merge -q --ff-only origin/stack/p-t1".to_owned(),
        format!("{MOVE}; git merge -q --no-edit origin/stack/p-t1"),
        format!("{MOVE}; git cherry-pick main..origin/stack/p-t1"),
        squash.clone(),
        format!("{MOVE}; {squash}; git push -q origin :stack/p-t1"),
        format!("{MOVE}; {squash}; echo later >code; git commit -qam later"),
        format!("{squash}; git mv code renamed; git commit -qm renamed"),
    ] {
        let r = submitted();
        r.log_events();
        on_forge(&r, &forge);
        let result = r.json("sync");
        assert_eq!(
            (each(&result["merged"], "slug"), &result["warnings"]),
            ("t1".into(), &serde_json::json!([])),
            "{forge}"
        );
        assert_eq!(r.tickets("status"), "completed ready_for_review ready_for_review");
        assert_eq!(
            (r.branches(), r.rev("main")),
            ("main stack/p-t2 stack/p-t3".into(), r.origin().rev("main"))
        );
        assert_eq!(
            (r.log("main.."), r.tickets("base_branch")),
            ("phase 2.1, phase 3.1".into(), "main main stack/p-t2".into())
        );
        assert_eq!(r.events(), "merged:t1 completed:t1");
        r.assert_stacked();
        r.sh(&format!(
            "git merge-base --is-ancestor {} main",
            r.show()["tickets"][0]["phases"][1]["commit"]
        ));
    }
}

#[test]
fn several_layers_at_once_end_on_trunk() {
    let one_by_one = format!(
        "{}; git cherry-pick -n origin/stack/p-t2; git commit -qm two; git cherry-pick -n origin/stack/p-t3; git commit -qm three",
        squash("t1")
    );
    for forge in [squash("t3"), one_by_one] {
        let r = submitted();
        on_forge(&r, &forge);
        r.stack("sync");
        assert_eq!(
            (r.tickets("merged"), r.branches(), r.branch()),
            ("true true true".into(), "main".into(), "main".into())
        );
        assert_eq!(
            (r.show()["plan"]["status"].take(), r.changes()),
            ("completed".into(), String::new())
        );
        assert_eq!(r.sh("git config --get-regexp ^branch.stack || true"), "");
    }
}

#[test]
fn one_squash_of_layers_that_edit_each_other() {
    let r = Repo::planned(&[1, 1]);
    for content in ["one\n", "two\n"] {
        r.stack("start");
        r.commit("code", content);
    }
    r.stack("submit");
    on_forge(&r, &squash("t2"));
    r.stack("sync");
    assert_eq!(r.tickets("merged"), "true true");
}

#[test]
fn a_branch_deleted_on_the_remote_is_not_merged() {
    let r = submitted();
    on_forge(&r, &format!("{MOVE}; git push -q origin :stack/p-t1"));
    r.stack("sync --push");
    assert_eq!(
        (r.tickets("merged"), r.log("main..")),
        ("false false false".into(), "phase 1.1, phase 1.2, phase 2.1, phase 3.1".into())
    );
    assert_eq!(r.origin().rev("stack/p-t3"), r.rev("HEAD"));
}

#[test]
fn a_ticket_with_no_commits_or_no_net_change_is_never_merged() {
    let r = Repo::planned(&[1, 1, 1]);
    r.stack("start");
    r.commit("shared", &SHARED.replace("10", "ten"));
    r.stack("start");
    r.commit("shared", SHARED);
    r.stack("start");
    on_forge(&r, "sed -i 1s/1/one/ shared; git commit -qam edit");
    r.stack("sync");
    assert_eq!(r.tickets("merged"), "false false false");
    r.assert_stacked();
}

#[test]
fn later_local_commits_are_kept_and_the_user_is_told_where() {
    let r = submitted();
    r.sh("stack bottom; echo l >later; git add later; git commit -qm later; stack restack");
    on_forge(&r, &squash("t1"));
    has(&r.stack("sync"), "kept on stack/p-t1, stack/p-t2");
    assert_eq!(
        (r.tickets("merged"), r.log("-1 stack/p-t1")),
        ("true false false".into(), "later".into())
    );
    assert_eq!(r.log("main..stack/p-t3"), "later, phase 2.1, phase 3.1");
    r.stack("sync");
    has(&r.branches(), "stack/p-t1");
}

#[test]
fn an_amendment_that_was_never_pushed_is_kept() {
    let r = submitted();
    r.sh("echo third >code; stack amend 1/2");
    on_forge(&r, &squash("t1"));
    has(&r.stack("sync"), "kept on stack/p-t1");
    assert_eq!(
        (r.tickets("merged"), r.sh("git show stack/p-t1:code")),
        ("true false false".into(), "third".into())
    );
}

#[test]
fn a_merged_draft_goes_on_with_its_other_phases() {
    let r = Repo::planned(&[2]);
    r.build(&[1]);
    r.stack("submit --draft");
    on_forge(&r, &squash("t1"));
    has(&r.stack("sync"), "keeps only the rest");
    r.commit("b", "b");
    assert_eq!((r.tickets("status"), r.log("main..")), ("in_progress".into(), "phase 1.2".into()));
    r.stack("sync");
    assert_eq!(r.tickets("merged"), "false");
}

#[test]
fn a_squash_that_the_forge_changed_is_known_by_its_trailers_or_by_the_users_word() {
    let r = submitted();
    on_forge(
        &r,
        "git merge -q --squash origin/stack/p-t1; echo changed >code; git log --format=%B main..origin/stack/p-t1 | git commit -qaF -",
    );
    r.stack("sync");
    assert_eq!(
        (r.tickets("merged"), r.log("main..")),
        ("true false false".into(), "phase 2.1, phase 3.1".into())
    );
    r.stack("ticket edit 2 --merged");
    assert_eq!(
        (r.tickets("status"), r.log("main..")),
        ("completed completed ready_for_review".into(), "phase 3.1".into())
    );
    r.stack("sync");
    assert_eq!(r.branches(), "main stack/p-t1 stack/p-t2 stack/p-t3");
    r.refuses("ticket reopen 2", "invalid_transition");
}

#[test]
fn a_merged_branch_that_was_deleted_by_hand_or_pulled_first() {
    let r = submitted();
    on_forge(&r, &squash("t1"));
    r.sh("git switch -q main; git pull -q; git branch -qD stack/p-t1; stack restack");
    assert_eq!(
        (r.tickets("merged"), r.log("main..stack/p-t3")),
        ("true false false".into(), "phase 2.1, phase 3.1".into())
    );
}

#[test]
fn from_a_merged_branch_it_goes_on_to_the_next_ticket() {
    let r = submitted();
    r.sh("stack bottom; echo edit >>shared");
    on_forge(&r, &squash("t1"));
    let before = r.snapshot();
    r.stack("sync");
    assert_eq!((r.branch(), r.changes()), ("stack/p-t2".into(), " M shared".into()));
    r.stack("undo");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn a_merge_that_only_local_trunk_has_deletes_nothing_and_can_be_taken_back() {
    let r = Repo::stacked(&[2, 1]);
    r.sh("git switch -q main; git merge -q --squash stack/p-t1; git commit -qm squash; stack restack; stack sync");
    assert_eq!(
        (r.tickets("merged"), r.branches()),
        ("true false".into(), "main stack/p-t1 stack/p-t2".into())
    );
    r.sh("git reset -q --hard origin/main");
    has(&r.stack("sync"), "back in the stack");
    assert_eq!(r.log("main..stack/p-t2"), "phase 1.1, phase 1.2, phase 2.1");
    r.assert_stacked();
}

#[test]
fn work_that_was_pushed_after_the_squash_goes_on_alone() {
    let r = submitted();
    on_forge(&r, &squash("t1"));
    r.sh("stack bottom; stack phase add 1 more; echo more >more; stack commit-phase; stack submit");
    has(&r.stack("sync"), "keeps only the rest");
    assert_eq!(r.log("main..stack/p-t3"), "more, phase 2.1, phase 3.1");
}

#[test]
fn a_suggestion_that_was_squashed_along_is_seen_or_the_way_on_is_told() {
    for fetched in [true, false] {
        let r = submitted();
        teammate(&r, "t1", "echo suggested >code; git commit -qam suggestion");
        r.sh(if fetched { "git fetch -q" } else { "true" });
        on_forge(&r, &format!("{}; git push -q origin :stack/p-t1", squash("t1")));
        if !fetched {
            has(&r.exits(3, "sync"), "stack ticket edit 1 --merged");
            r.sh("stack abort; stack ticket edit 1 --merged");
        }
        r.stack("sync");
        assert_eq!(
            (r.log("main.."), r.read("code")),
            ("phase 2.1, phase 3.1".into(), "suggested\n".into())
        );
    }
}

#[test]
fn a_local_trunk_with_commits_of_its_own_stays() {
    let r = submitted();
    r.on_trunk("echo l >local");
    on_forge(&r, MOVE);
    has(&r.stack("sync"), "local main stays where it is");
    assert_eq!(
        (r.log("-1 main"), r.log("origin/main..")),
        ("trunk".into(), "phase 1.1, phase 1.2, phase 2.1, phase 3.1".into())
    );
    assert_eq!(r.tickets("needs_restack"), "false false false");
}

#[test]
fn push_leaves_out_unfinished_work_that_was_never_pushed() {
    let r = Repo::planned(&[1, 2]);
    r.build(&[1, 1]);
    r.stack("sync --push");
    assert_eq!(
        (r.origin().branches(), r.tickets("status")),
        ("main stack/p-t1".into(), "ready_for_review in_progress".into())
    );
}

#[test]
fn a_dry_run_an_abort_or_a_failed_fetch_changes_nothing() {
    let r = submitted();
    on_forge(&r, &format!("{}; echo clash >f3.1; git add .; git commit -qm clash", squash("t1")));
    r.refuses("sync --dry-run", "conflict");
    let before = r.snapshot();
    r.exits(3, "sync --push");
    r.stack("abort");
    assert_eq!(r.snapshot(), before);
    r.sh("git remote set-url origin ../nowhere.git");
    r.refuses("sync", "fetch_failed");
}

#[test]
fn a_ticket_that_was_merged_into_its_parent_lands_with_it() {
    let r = submitted();
    teammate(&r, "t1", &squash("t2"));
    r.stack("sync --push");
    on_forge(&r, &squash("t1"));
    r.stack("sync");
    assert_eq!(
        (r.tickets("merged"), r.log("main..")),
        ("true true false".into(), "phase 3.1".into())
    );
}

#[test]
fn a_squash_among_edits_to_one_shared_file_is_found_without_a_process_for_each() {
    let r = Repo::planned(&[1, 1]);
    r.sh("seq 40 >lock; git add lock; git commit -qm lock; git push -q
          for n in 10 20; do stack start; sed -i \"s/^$n$/ticket $n/\" lock; stack commit-phase; done; stack submit");
    let edit = |line| format!("sed -i '{line}s/.*/trunk {line}/' lock; git commit -qam trunk");
    on_forge(
        &r,
        &[Vec::from_iter((25..35).map(edit)), vec![squash("t1"), edit(10)]].concat().join("\n"),
    );
    r.sh("GIT_TRACE=~/trace stack sync");
    assert_eq!(r.tickets("merged"), "true false");
    assert_eq!(r.sh("git diff -U0 main | tail -2"), "-20\n+ticket 20");
    assert!(r.read("../trace").matches("git merge-tree").count() <= 1);
}

#[test]
fn a_squash_is_found_in_a_file_that_trunk_has_renamed() {
    let r = Repo::planned(&[2]);
    r.sh("seq 400 >lock; git add lock; git commit -qm lock; git push -q; stack start
          for n in 10 11; do sed -i \"s/^$n$/ticket $n/\" lock; stack commit-phase; done; stack submit");
    let edit = |line| format!("sed -i '{line}s/.*/trunk {line}/' b; git commit -qam trunk");
    let renames = "git mv lock a; git commit -qm a; git mv a b; git commit -qm b".into();
    let steps = [vec![renames], Vec::from_iter((25..35).map(edit)), vec![squash("t1"), edit(10)]];
    on_forge(&r, &steps.concat().join("\n"));
    r.sh("GIT_TRACE=~/trace stack sync");
    assert_eq!(r.tickets("merged"), "true");
    assert!(r.read("../trace").matches("git merge-tree").count() <= 4);
}

#[test]
fn a_driver_that_keeps_trunks_side_does_not_make_a_ticket_merged() {
    let r = Repo::planned(&[1]);
    r.sh("git config merge.ours.driver true; echo 'shared merge=ours' >.gitattributes
          git add .gitattributes; git commit -qm attributes; git push -q; stack start");
    r.commit("shared", "mine\n");
    on_forge(&r, "echo theirs >shared; git commit -qam theirs");
    r.stack("sync");
    assert_eq!((r.tickets("merged"), r.branches()), ("false".into(), "main stack/p-t1".into()));
}

#[test]
fn a_commit_that_this_clone_pushed_from_another_branch_is_not_overwritten() {
    let r = submitted();
    r.sh(&format!(
        "git switch -qd; {THEIRS}; git push -q origin HEAD:stack/p-t3; git switch -q -
         echo more >>f3.1; stack amend"
    ));
    r.refuses("submit", "remote_changed");
    r.stack("sync --push");
    assert_eq!(r.origin().sh("git show stack/p-t3:theirs stack/p-t3:f3.1"), "t\nx\nmore");
}
