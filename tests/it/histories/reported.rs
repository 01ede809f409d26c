//! Situations like those in the bug trackers of other stacking tools, with both sync methods.

use super::{commit, reviews, squash, theirs, with_each_method};

/// As in git-spice#939.
#[test]
fn the_child_was_rebased_by_hand_onto_a_parent_that_was_then_squashed() {
    with_each_method(&[1, 1], |r| {
        r.sh(&format!(
            "stack down; {}; git push -q; git rebase -q HEAD stack/p-t2",
            commit("f1.1", "more")
        ));
        theirs(r, "main", &format!("{}; {}", squash("t1"), commit("f1.1", "later")));
        r.stack("sync --push");
        assert_eq!(reviews(r), "t2:f2.1");
    });
}

/// As in git-spice#1019.
#[test]
fn the_parent_once_had_the_childs_commits() {
    with_each_method(&[1, 2], |r| {
        r.sh("stack down; git merge -q stack/p-t2; stack status; git reset -q --hard ORIG_HEAD; stack up");
        theirs(r, "main", &commit("later", "x"));
        r.stack("sync --push");
        assert_eq!(reviews(r), "t1:f1.1 t2:f2.1,f2.2");
    });
}

/// As in gh-stack#512.
#[test]
fn the_parent_was_rebased_elsewhere_then_squashed_and_deleted() {
    with_each_method(&[2, 1], |r| {
        theirs(r, "main", &commit("later", "x"));
        theirs(r, "t1", "git rebase -q origin/main");
        theirs(r, "main", &format!("{}; git push -q origin :stack/p-t1", squash("t1")));
        r.stack("sync --push");
        assert_eq!(reviews(r), "t2:f2.1");
    });
}

/// As in gh-stack#151.
#[test]
fn the_parent_was_amended_with_git() {
    with_each_method(&[1, 1], |r| {
        r.sh("stack down; echo new >f1.1; git commit -qa --amend --no-edit; stack sync --push; stack up");
        assert_eq!((&*reviews(r), &*r.read("f1.1")), ("t1:f1.1 t2:f2.1", "new\n"));
    });
}

/// As in gh-stack#491.
#[test]
fn local_trunk_cannot_be_fast_forwarded_for_two_syncs() {
    with_each_method(&[1, 1], |r| {
        r.sh("git worktree add -q ../trunk main; echo edit >>../trunk/shared");
        for script in [squash("t1"), commit("f1.1", "later")] {
            theirs(r, "main", &script);
            r.stack("sync --push");
            assert_eq!(reviews(r), "t2:f2.1");
        }
    });
}

/// As in git-town#6168.
#[test]
fn a_merged_ticket_conflicts_with_what_trunk_did_next() {
    with_each_method(&[2], |r| {
        r.sh("echo again >f1.1; stack amend; stack submit");
        theirs(r, "main", &format!("{}; {}", squash("t1"), commit("f1.1", "later")));
        r.stack("sync");
        assert_eq!(r.branches(), "main");
    });
}

/// As in git-town#5156.
#[test]
fn a_real_conflict_after_a_squash_is_not_resolved_in_silence() {
    with_each_method(&[1, 1], |r| {
        r.sh("echo child >f1.1; stack amend; stack submit");
        theirs(r, "main", &format!("{}; git rm -q f1.1; git commit -qm gone", squash("t1")));
        assert_eq!(r.json_exits(3, "sync")["conflict"]["files"][0], "f1.1");
    });
}

/// As in git-town#4579.
#[test]
fn a_file_that_the_child_deletes_stays_deleted_after_a_squash() {
    with_each_method(&[2, 1], |r| {
        r.sh("git rm -q f1.1; stack amend; stack submit");
        theirs(r, "main", &squash("t1"));
        r.stack("sync --push");
        assert_eq!((&*reviews(r), r.exists("f1.1")), ("t2:f1.1,f2.1", false));
    });
}

/// As in jj#4616.
#[test]
fn trunk_is_renamed_on_the_remote() {
    with_each_method(&[1], |r| {
        theirs(r, "main", &commit("later", "x"));
        r.origin().sh("git branch -m main develop");
        r.stack("sync --push");
        assert_eq!((&*reviews(r), r.exists("later")), ("t1:f1.1", true));
    });
}

/// As in jj#8466.
#[test]
fn the_clone_fetches_only_trunk() {
    with_each_method(&[1], |r| {
        r.sh(
            "git remote set-branches origin main; git update-ref -d refs/remotes/origin/stack/p-t1",
        );
        theirs(r, "t1", &commit("x", "x"));
        theirs(r, "main", &commit("later", "x"));
        r.sh("stack sync --push; echo more >f1.1; stack amend 1/1; stack submit");
        assert_eq!((reviews(r), r.origin().rev("stack/p-t1")), ("t1:f1.1,x".into(), r.rev("HEAD")));
    });
}
