//! `stack undo`, `redo` and `history`.

use crate::harness::*;

#[test]
fn every_operation_is_undone_and_redone_many_levels_deep() {
    let r = Repo::planned(&[2, 1, 1]);
    // A script that prepares the work tree, then the operation.
    let steps = [
        ("", "ticket add extra --skill x"),
        ("", "ticket move extra 3"),
        ("", "task done 1/1/1"),
        ("", "plan edit --slug q --intent Other"),
        ("", "plan use q"),
        ("", "start"),
        ("echo a >a; git add a", "commit-phase"),
        ("echo b >b; git add b", "commit-phase"),
        ("", "start"),
        ("echo c >c; git add c", "commit-phase"),
        ("echo A >a; git add a", "amend 1/1"),
        ("echo B >b; git add b", "absorb"),
        ("", "complete 1"),
        ("", "ticket abandon 1"),
    ];
    let mut states = Vec::new();
    for (prepare, line) in steps {
        r.sh(prepare);
        let before = r.snapshot();
        r.stack(line);
        states.push((line, before, r.snapshot()));
    }
    r.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    for (line, before, _) in states.iter().rev() {
        r.stack("undo");
        assert_eq!(r.snapshot(), *before, "undo of {line}");
        r.sh("git reset -q --hard");
    }
    r.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    for (line, _, after) in &states {
        r.stack("redo");
        assert_eq!(r.snapshot(), *after, "redo of {line}");
    }
    has(&r.stack("redo"), "Nothing to redo");
}

#[test]
fn undoing_a_commit_returns_its_changes_even_from_another_branch() {
    let r = Repo::stacked(&[1]);
    r.sh("git switch -q main; stack undo");
    assert_eq!(
        (r.branch(), r.changes(), r.log("main..")),
        ("stack/p-t1".into(), "A  f1.1".into(), String::new())
    );
    r.sh("git reset -q; stack redo");
    assert_eq!(
        (r.branch(), r.changes(), r.log("main..stack/p-t1")),
        ("main".into(), String::new(), "phase 1.1".into())
    );
}

#[test]
fn redo_checks_nothing_out_that_undo_did_not_leave() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; git switch -q main; stack undo; stack redo");
    assert_eq!((r.branch(), r.branches()), ("main".into(), "main stack/p-t1".into()));
}

#[test]
fn two_undone_commits_to_one_file_are_redone_one_by_one() {
    let r = Repo::planned(&[2]);
    r.stack("start");
    r.commit("file", "one\n");
    r.commit("file", "one\ntwo\n");
    let both = r.snapshot();
    r.stack("undo");
    let first = r.snapshot();
    r.sh("stack undo; stack redo");
    assert_eq!(r.snapshot(), first);
    r.stack("redo");
    assert_eq!(r.snapshot(), both);
}

#[test]
fn it_refuses_where_a_branch_has_moved_since() {
    let r = Repo::stacked(&[1]);
    r.sh("git commit -q --allow-empty -m by-hand");
    has(&r.refuses("undo", "ref_moved"), "stack/p-t1 has changed since");
}

#[test]
fn pushes_and_hooks_stay_done_and_it_says_so() {
    let r = Repo::stacked(&[1]);
    r.log_events();
    r.stack("submit");
    r.events();
    has(&r.stack("undo"), "does not revert its push or what its hooks did");
    assert_eq!(
        (r.tickets("status"), r.tickets("needs_push")),
        ("in_progress".into(), "false".into())
    );
    r.stack("redo");
    assert_eq!((r.tickets("status"), r.events()), ("ready_for_review".into(), String::new()));
}

#[test]
fn after_undoing_a_sync_the_teammates_commit_is_protected_again() {
    let r = Repo::stacked(&[1]);
    r.stack("submit");
    r.other().sh("git switch -q stack/p-t1; git commit -q --allow-empty -m theirs; git push -q");
    r.sh("stack sync; stack undo");
    r.refuses("submit", "remote_changed");
}

#[test]
fn a_new_operation_ends_redo_and_a_plan_can_be_undone_away() {
    let r = Repo::planned(&[1]);
    r.sh("stack ticket add a; stack undo");
    assert_eq!(each(&r.json("history")["operations"], "state"), "undone done");
    r.sh("stack ticket add b; stack redo");
    assert_eq!(
        each(&r.json("history")["operations"], "summary"),
        "add ticket 2 \"b\" import plan p"
    );
    r.sh("stack undo; stack undo; stack undo");
    r.refuses("status", "no_plan");
}

#[test]
fn a_started_worktree_goes_only_if_it_holds_nothing() {
    let r = Repo::planned(&[1]);
    r.sh("stack start --worktree ../tree; stack undo");
    assert!(!r.exists("../tree"));
    r.sh("stack redo; echo '*.env' >../ignore; git config core.excludesFile \"$PWD/../ignore\"; echo secret >../tree/.env; stack undo");
    assert_eq!((r.read("../tree/.env"), r.branches()), ("secret\n".into(), "main".into()));
    r.stack("redo");
    assert_eq!(r.at("../tree").branch(), "stack/p-t1");
}

#[test]
fn the_history_and_its_pins_are_bounded() {
    let r = Repo::planned(&[6]);
    r.sh("git config stack.historyLimit 3");
    r.build(&[6]);
    assert_eq!(each(&r.json("history")["operations"], "id"), "8 7 6");
    assert_eq!(r.sh("git for-each-ref --format='%(refname:lstrip=3)' refs/stack/keep"), "6\n7\n8");
}

#[test]
fn a_dry_run_changes_nothing() {
    let r = Repo::stacked(&[1]);
    let before = r.snapshot();
    has(&r.stack("undo --dry-run"), "commit phase 1/1");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn redo_keeps_what_was_pushed_after_the_operation() {
    let r = Repo::stacked(&[1]);
    r.stack("submit");
    r.other().sh("git switch -q stack/p-t1; git commit -q --allow-empty -m theirs; git push -q");
    r.on_trunk("echo news >news");
    r.sh("git push -q origin main; stack sync; stack submit; stack undo");
    let before = r.snapshot();
    r.sh("stack undo; stack redo");
    assert_eq!((r.snapshot(), r.tickets("needs_push")), (before, "false".into()));
}

#[test]
fn changes_do_not_come_back_over_a_later_commit_of_the_branch_that_they_left() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack down; echo new >new; stack amend 2/1; echo later >>shared; git commit -qam later");
    has(&r.refuses("undo", "ref_moved"), "stack/p-t1 has changed since");
}

#[test]
fn the_history_keeps_a_new_row_only_once_it_is_undone() {
    let r = Repo::new();
    r.write("../plan.md", "# P\n## One\nThe detail.\n### Step\n- [ ] do it\n");
    r.stack("plan import ../plan.md");
    let (before, database) = (r.show(), r.root.join(".git/stack/state.db"));
    let history = || -> String {
        let db = rusqlite::Connection::open(&database).unwrap();
        db.query_row("SELECT change FROM operations", [], |row| row.get(0)).unwrap()
    };
    lacks(&history(), "The detail.");
    r.stack("undo");
    has(&history(), "The detail.");
    r.stack("redo");
    assert_eq!(r.show(), before);
}
