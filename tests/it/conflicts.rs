//! Stopping at a conflict, `continue` and `abort`.

use crate::harness::*;

/// Five tickets, of which the third clashes with trunk.
fn clashing() -> Repo {
    Repo::cached((), || {
        let r = Repo::stacked(&[1, 1, 1, 1, 1]);
        r.on_trunk("echo trunk >f3.1");
        r
    })
}

fn heads(r: &Repo) -> String {
    r.sh("git for-each-ref refs/heads")
}

#[test]
fn the_screen_says_what_stopped_and_the_two_ways_on() {
    let r = clashing();
    assert_eq!(
        r.exits(3, "restack"),
        "Conflict in ticket 3 \"t3\", phase 3/1 \"phase 3.1\"
during: restack

    f3.1

○ 5 t5   waiting
○ 4 t4   waiting
✗ 3 t3   stopped here
✓ 2 t2   restacked
✓ 1 t1   restacked

No branch has moved yet.
Resolve the files, `git add` them and run `stack continue`.
To cancel, run `stack abort`.
"
    );
    assert_eq!(r.changes(), "AA f3.1");
    has(&r.read("f3.1"), "<<<<<<< HEAD\ntrunk\n=======\n3.1\n>>>>>>> ");
    has(&r.stack("status"), "next: stack continue");
    assert_eq!(r.json_exits(3, "continue")["conflict"]["files"][0], "f3.1");
    for line in ["restack", "undo", "submit --all", "commit-phase", "switch 1", "task done 1/1/1"] {
        r.refuses(line, "operation_in_progress");
    }
}

#[test]
fn abort_puts_all_five_back_with_the_edits_as_they_were() {
    let r = clashing();
    r.sh("echo staged >f1.1; git add f1.1; echo unstaged >>f1.1; rm f5.1; echo mine >untracked");
    let (before, branches) = (r.snapshot(), heads(&r));
    r.exits(3, "restack");
    assert_eq!((heads(&r), r.changes()), (branches, "AA f3.1\n?? untracked".into()));
    r.sh("echo half-done >f3.1; git add -A; git reflog expire --expire=now --all; git gc -q --prune=now; stack abort");
    assert_eq!(r.snapshot(), before);
    assert_eq!((r.origin().branches(), r.sh("git stash list")), ("main".into(), String::new()));
    assert!(!r.exists(".git/MERGE_MSG"));
    r.refuses("abort", "nothing_in_progress");
    r.refuses("continue", "nothing_in_progress");
}

#[test]
fn continue_takes_the_staged_resolution_through_several_conflicts() {
    let r = clashing();
    r.on_trunk("echo trunk >f5.1");
    r.sh("echo staged >f1.1; git add f1.1; echo unstaged >>shared");
    let before = r.snapshot();
    r.exits(3, "restack");
    r.sh("git add f3.1");
    has(&r.refuses("continue", "conflict"), "conflict markers");
    r.sh("echo both >f3.1");
    r.refuses("continue", "dirty_worktree");
    r.sh("git add f3.1; git gc -q --prune=now");
    has(&r.exits(3, "continue"), "phase 5/1");
    r.sh("echo both >f5.1; git add f5.1; git commit -qm 'by habit'; stack continue");
    r.assert_stacked();
    assert_eq!(r.log("main.."), "phase 1.1, phase 2.1, phase 3.1, phase 4.1, phase 5.1");
    assert_eq!((r.branch(), r.changes()), ("stack/p-t5".into(), "M  f1.1\n M shared".into()));
    assert_eq!(r.sh("git show stack/p-t3:f3.1"), "both");
    r.stack("undo");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn rerere_and_mergetool_understand_it() {
    let r = clashing();
    r.sh("git config rerere.enabled true; git config mergetool.keepBackup false; git config mergetool.t.trustExitCode true
          git config mergetool.t.cmd 'cat \"$LOCAL\" \"$REMOTE\" >\"$MERGED\"'");
    r.exits(3, "restack");
    r.sh("git mergetool -y --tool=t; stack continue; stack undo");
    r.exits(3, "restack --forget-resolutions");
    assert_eq!(r.read("f3.1"), "trunk\n3.1\n");
}

#[test]
fn an_amend_that_conflicts_can_be_given_up_or_finished() {
    let r = Repo::planned(&[1, 1]);
    r.stack("start");
    r.commit("code", "one\n");
    r.stack("start");
    r.commit("code", "two\n");
    r.sh("echo three >code; echo new >new; git add -A");
    let before = r.snapshot();
    has(&r.exits(3, "amend 1/1"), "phase 1/1");
    r.stack("abort");
    assert_eq!(r.snapshot(), before);

    r.exits(3, "amend 1/1");
    r.sh("echo ONE >code; git add code");
    has(&r.exits(3, "continue"), "phase 2/1");
    r.sh("echo three >code; git add code; stack continue");
    assert_eq!(
        (r.sh("git show stack/p-t1:code stack/p-t1:new"), r.changes()),
        ("ONE\nnew".into(), String::new())
    );
    r.assert_stacked();
    r.stack("undo");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn a_resolution_that_leaves_nothing_reopens_the_phase() {
    let r = clashing();
    r.exits(3, "restack");
    r.sh("git checkout -q --ours f3.1; git add f3.1");
    has(&r.stack("continue"), "is empty after your resolution");
    assert!(r.show()["tickets"][2]["phases"][0]["commit"].is_null());
}

#[test]
fn a_branch_that_moved_meanwhile_is_not_overwritten() {
    let r = clashing();
    r.exits(3, "restack");
    r.sh("git branch -f stack/p-t5 $(git commit-tree -p stack/p-t5 -m meanwhile stack/p-t5^{tree}); echo both >f3.1; git add f3.1");
    has(&r.refuses("continue", "ref_moved"), "stack abort");
    r.stack("abort");
    assert_eq!((r.log("-1"), r.changes()), ("meanwhile".into(), String::new()));
}

#[test]
fn walking_away_from_the_conflict_loses_no_edits() {
    let r = clashing();
    r.sh("echo edit >>shared");
    r.exits(3, "restack");
    r.sh("git reset -q --hard; git switch -q stack/p-t5");
    r.refuses("continue", "wrong_branch");
    let said = r.stack("abort");
    r.sh(said.split('`').find(|part| part.starts_with("git stash apply")).unwrap());
    assert_eq!(r.changes(), " M shared");
}

#[test]
fn an_untracked_file_in_the_way_of_the_conflict_is_kept() {
    let r = clashing();
    r.sh("stack switch 1; echo mine >f2.1; echo edit >>shared");
    has(&r.refuses("restack", "dirty_worktree"), "overwritten: f2.1\n");
    assert_eq!(r.read("f2.1"), "mine\n");
    r.refuses("abort", "nothing_in_progress");
}

#[test]
fn a_deleted_file_or_a_file_against_a_folder_can_be_given_up() {
    for trunk in ["git rm -q shared", "git rm -q shared; mkdir shared; echo x >shared/x"] {
        let r = Repo::planned(&[1]);
        r.stack("start");
        r.commit("shared", "edited\n");
        r.on_trunk(trunk);
        let before = r.snapshot();
        r.exits(3, "restack");
        r.stack("abort");
        assert_eq!(r.snapshot(), before);
    }
}

#[test]
fn an_ignored_file_is_never_overwritten() {
    let r = Repo::planned(&[1, 1]);
    r.build(&[1]);
    r.sh("stack start; git rm -q --cached shared; printf 'shared\\n.env\\n' >.gitignore; git add .gitignore; stack commit-phase; echo precious >shared");
    for trunk in ["echo theirs >.env", "echo clash >f1.1"] {
        r.sh(&format!("git worktree add -q ../trunk main; cd ../trunk; {trunk}; git add -A; git commit -qm trunk; git worktree remove ."));
        r.write(".env", "mine");
        has(&r.refuses("restack", "dirty_worktree"), "ignored files");
    }
    r.refuses("down", "dirty_worktree");
    assert_eq!((r.read("shared"), r.read(".env")), ("precious\n".into(), "mine".into()));
}

#[test]
fn a_sparse_index_stops_at_a_conflict_outside_its_cone() {
    let r = Repo::planned(&[1]);
    r.sh("mkdir in out; echo a >in/a; echo a >out/a; echo b >out/b; git add .; git commit -qm more; stack start");
    r.commit("out/a", "ours\n");
    r.on_trunk("echo theirs >out/a");
    r.sh("git sparse-checkout set --sparse-index in");
    let before = r.snapshot();
    has(&r.exits(3, "restack"), "out/a");
    r.stack("abort");
    assert_eq!(r.snapshot(), before);
    r.exits(3, "restack");
    r.sh("echo both >out/a; git add --sparse out/a; stack continue");
    assert_eq!(
        (r.sh("git show HEAD:out/a HEAD:out/b"), r.changes()),
        ("both\nb".into(), String::new())
    );
}

#[test]
fn each_screen_is_true_to_what_is_left_to_do() {
    let r = clashing();
    let rehearsed = r.exits(3, "restack -n");
    has(&rehearsed, "Without `--dry-run`");
    lacks(&rehearsed, "stack continue");
    r.exits(3, "restack");
    has(&r.exits(3, "continue"), "resolved and added with `git add`: f3.1");
    r.sh("git add f3.1");
    let status = r.stack("status");
    has(&status, "f3.1   staged with its conflict markers");
    lacks(&status, "every file is resolved");
    r.sh("echo both >f3.1; git add f3.1");
    has(&r.stack("status"), "every file is resolved");
}
