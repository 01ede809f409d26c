//! What a kill leaves is cleared up, and nothing that might be someone else's.

use super::trial::{Trap, kill_at, locks};
use super::{after, behind, stack};
use crate::harness::*;

/// A restack that died in the middle of its checkout.
fn half_written() -> Repo {
    let r = behind();
    assert_eq!(Repo::execute(Trap::Checkout.command(&r, "restack")).code, -1);
    assert!(r.exists("a/b/new") && !r.exists("shared") && r.exists(".git/index.lock"));
    r
}

#[test]
fn only_a_lock_that_was_announced_while_we_lived_is_removed() {
    let ours = ".git/refs/heads/stack/p-t1.lock";
    for (lock, age, is_ours) in [
        (ours, "now", true),
        (".git/reftable/tables.list.lock", "now", true),
        (ours, "1 minute ago", false),
        (".git/refs/heads/main.lock", "now", false),
        (".git/index.lock", "now", false),
        (".git/config.lock", "now", false),
    ] {
        let r = behind();
        // With no checkout to follow, the first marker is the pin's and the second a branch's.
        r.sh("git switch -qd");
        kill_at(&r, "announced:2", "restack").unwrap();
        let marker = r.sh("ls .git/stack/running/*");
        r.sh(&format!("mkdir -p $(dirname {lock}); touch -r {marker} -d '{age}' {lock}"));
        let said = r.stack("status");
        assert_eq!((said.contains("removed"), r.exists(lock)), (is_ours, !is_ours), "{lock} {age}");
        if !is_ours {
            has(&r.stack("doctor --fix"), "nothing shows that stack made them");
            assert!(r.exists(lock));
        }
    }
}

#[test]
fn a_lock_taken_long_after_the_kill_stays() {
    let r = behind();
    kill_at(&r, "announced:2", "restack").unwrap();
    r.sh("touch -d '1 hour ago' .git/stack/running/*; touch .git/refs/heads/stack/p-t1.lock; stack status");
    assert!(r.exists(".git/refs/heads/stack/p-t1.lock"));
}

#[test]
fn the_locks_of_head_and_packed_refs_are_removed() {
    let start = "start 3 --force";
    for (before, line, point, lock) in [
        ("true", start, "announced:3", ".git/HEAD.lock"),
        ("stack start 3 --force", "undo", "ref_moved:1", ".git/packed-refs.lock"),
    ] {
        let r = after(stack(), before);
        kill_at(&r, point, line).unwrap();
        r.sh(&format!("touch -r .git/stack/running/* {lock}"));
        has(&r.stack("status"), "finished an interrupted command");
        assert!(locks(&r.root.join(".git")).is_empty());
    }
}

#[test]
fn a_command_that_is_alive_keeps_its_locks() {
    let r = behind();
    r.write(".git/info/attributes", "shared filter=peek\n");
    let peek = "stack status >../said 2>&1; ls .git/index.lock >../held; cat";
    r.sh(&format!("git config filter.peek.smudge '{peek}'; stack restack"));
    lacks(&r.read("../said"), "warning");
    has(&r.read("../held"), "index.lock");
}

#[test]
fn a_file_that_was_cut_short_is_written_again() {
    let r = half_written();
    r.sh("truncate -s 4096 a/b/new");
    has(&r.stack("status"), "of an interrupted checkout");
    assert_eq!(r.changes(), " M notes\n?? mine");
}

#[test]
fn an_edit_made_after_the_kill_is_kept() {
    let r = half_written();
    r.sh("seq 2999 >a/b/new");
    has(&r.stack("status"), "a/b/new");
    has(&r.exits(1, "doctor"), "a command was interrupted");
    has(&r.stack("doctor --fix"), "your edits to a/b/new");
    r.assert_stacked();
    assert_eq!(r.changes(), " M a/b/new\n M notes\n?? mine");
    assert_eq!(r.sh("tail -1 a/b/new"), "2999");
}

#[test]
fn it_recovers_after_the_lock_was_deleted_by_hand_and_through_filters() {
    let r = behind();
    r.sh("git config core.autocrlf true");
    Repo::execute(Trap::Checkout.command(&r, "restack"));
    has(&r.read("a/b/new"), "\r\n");
    r.sh("rm .git/index.lock; git status; stack status");
    assert_eq!(r.changes(), " M notes\n?? mine");
}

#[test]
fn a_checkout_that_fails_part_way_is_put_back() {
    let r = behind();
    r.write(".git/info/attributes", "shared filter=picky\n");
    r.sh("git config filter.picky.smudge 'awk \"/theirs/ { exit 1 } { print }\"'
          git config filter.picky.clean cat; git config filter.picky.required true");
    has(&r.refuses("restack", "git"), "picky");
}

#[test]
fn a_refusal_leaves_edits_that_look_like_a_half_written_checkout() {
    let r = after(behind(), "rm gone; git show main:shared >shared; echo edit >f1.1");
    r.refuses("switch trunk", "dirty_worktree");
}

#[test]
fn a_half_added_or_half_removed_worktree_is_mended() {
    let start = "start 3 --force --worktree ../tree";
    let added = "git worktree add -q --no-checkout --lock ../tree stack/p-t3; : >.git/worktrees/tree/commondir";
    let begun = "mkdir -p .git/worktrees/tree; touch .git/worktrees/tree/locked; touch -r .git/stack/running/* .git/worktrees/tree";
    for git_had in [added, begun] {
        let r = stack();
        kill_at(&r, "announced:3", start).unwrap();
        r.sh(&format!("{git_had}; stack status"));
        assert_eq!(
            (r.sh("ls .git/worktrees"), r.at("../tree").changes()),
            ("tree".into(), String::new())
        );
    }
    for git_had in ["rm ../tree/.git ../tree/shared", "rm -r ../tree .git/worktrees/tree/HEAD"] {
        let r = after(stack(), &format!("stack {start}"));
        kill_at(&r, "announced:1", "undo").unwrap();
        r.sh(&format!("{git_had}; stack status"));
        assert!(!r.exists("../tree") && !r.exists(".git/worktrees/tree"));
        assert_eq!(r.branches(), "main stack/p-t1 stack/p-t2");
    }
}

#[test]
fn a_conflict_that_was_shown_just_before_the_kill_can_be_resolved() {
    let r = super::clashing();
    kill_at(&r, "index_installed:4", "restack").unwrap();
    has(&r.changes(), "UU shared");
    r.sh(&format!("stack status; {}; stack continue", super::RESOLVE));
    r.assert_stacked();
}

#[test]
fn an_event_whose_hook_was_not_run_is_delivered_by_the_next_change() {
    let r = stack();
    r.log_events();
    kill_at(&r, "recorded:1", "start 3 --force").unwrap();
    assert_eq!(r.events(), "");
    r.stack("task done 3/1/1");
    assert_eq!(r.events(), "started:t3");
}

#[test]
fn a_switch_still_does_all_that_git_switch_does() {
    let r = stack();
    r.script(
        ".git/hooks/post-checkout",
        "echo \"$@\" >../told; git update-index --refresh; git add notes",
    );
    let told = format!("{} {} 1\n", r.rev("HEAD"), r.rev("main"));
    r.sh("git branch -qD main; stack switch trunk");
    assert_eq!((r.read("../told"), r.changes()), (told, "M  notes\n?? mine".into()));
    assert_eq!(r.sh("git rev-parse --abbrev-ref @{upstream} @{-1}"), "origin/main\nstack/p-t2");
}

#[test]
fn a_git_that_outlives_the_kill_is_not_taken_for_dead() {
    let r = behind();
    r.write(".git/info/attributes", "shared filter=slow\n");
    r.script("../slow", "if rm ../once; then kill -9 $(cat ../pid); until [ -e ../go ]; do sleep 0.05; done; fi; cat");
    r.sh("git config filter.slow.smudge ../slow; touch ../once
          ! sh -c 'echo $$ >../pid; exec stack restack'");
    let during = (r.run("doctor").out, r.exists(".git/index.lock"));
    r.write("../go", "");
    has(&during.0, "a command was interrupted");
    lacks(&during.0, "killed while git was running");
    assert!(during.1);
    assert!((0..10).any(|_| r.stack("status").contains("finished an interrupted command")));
    assert_eq!(r.changes(), " M notes\n?? mine");
}
