//! No edit is lost by `abort`, `undo`, `redo` or `sync`.

use crate::harness::*;

/// A restack that has stopped at `shared`. The commit also adds `clean`.
fn at_a_conflict() -> Repo {
    let r = Repo::planned(&[1]);
    r.sh("for f in a b c; do seq 9 >$f; done; git add .; git commit -qm more; stack start
          echo ours >>shared; echo clean >clean; stack commit-phase");
    r.on_trunk("echo theirs >>shared; echo trunk >>c");
    r.exits(3, "restack");
    r
}

#[test]
fn abort_keeps_edits_to_other_files_staged_or_not() {
    let r = at_a_conflict();
    r.sh("echo unstaged >>a; echo staged >>b; git add b; echo both >>b; echo more >>clean; echo new >new");
    r.stack("abort");
    assert_eq!(r.changes(), " M a\nMM b\n M clean\n?? new");
    assert_eq!(
        r.sh("tail -qn1 a b clean shared; git show :b | tail -n1"),
        "unstaged\nboth\nmore\nours\nstaged"
    );
}

#[test]
fn abort_names_the_commit_with_what_it_cannot_keep() {
    let r = at_a_conflict();
    r.sh("echo resolved >shared; echo edit >>c");
    let reply = r.json("abort");
    has(&reply["warnings"].to_string(), "your edits to c do not apply");
    let kept = reply["kept"].as_str().unwrap();
    r.sh("git gc -q --prune=now");
    assert_eq!(
        r.sh(&format!("git show {kept}:shared; git show {kept}:c | tail -n1")),
        "resolved\nedit"
    );
    assert_eq!(r.changes(), "");
}

#[test]
fn a_hard_reset_at_a_conflict_is_no_edit() {
    let r = at_a_conflict();
    r.sh("git reset -q --hard; echo edit >>a; stack abort");
    assert_eq!(r.changes(), " M a");
}

#[test]
fn undo_keeps_staged_edits_that_the_checked_out_tree_also_had() {
    let r = Repo::planned(&[1, 1, 1]);
    r.build(&[1, 1]);
    r.sh("stack switch 1; git reset -q --soft HEAD~");
    let before = r.snapshot();
    r.sh("stack start 3 --force; stack undo");
    assert_eq!(r.snapshot(), before);
    r.sh("stack redo; stack undo");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn undo_of_a_restack_keeps_an_edit_that_trunk_also_made() {
    for conflicts in [false, true] {
        let r = Repo::stacked(&[1]);
        r.on_trunk(&format!("echo same >>shared; ! {conflicts} || echo theirs >f1.1"));
        r.sh("echo same >>shared; git add shared
              stack restack || { echo both >f1.1; git add f1.1; stack continue; }");
        assert_eq!(r.changes(), "");
        r.stack("undo");
        assert_eq!(r.changes(), "M  shared");
    }
}

#[test]
fn redo_keeps_what_an_amend_left_staged() {
    let r = Repo::planned(&[2]);
    r.sh(
        "stack start; echo one >f; stack commit-phase; echo gone >g; git add g; git commit -qm add
          stack phase add 1 third; stack commit-phase; git rm -q g; stack commit-phase
          echo gone >g; echo two >>f",
    );
    has(&r.stack("amend 1/1"), "still staged");
    let after = r.snapshot();
    r.sh("stack undo; stack redo");
    assert_eq!((r.snapshot(), r.changes()), (after, "A  g".into()));
}

fn squash(r: &Repo, branch: &str) {
    r.other().sh(&format!(
        "git merge -q --squash origin/{branch}; git commit -qm squashed; git push -q"
    ));
}

#[test]
fn an_amendment_after_the_merge_stays_in_the_stack() {
    for (edit, left) in [("echo later >>f1.1", "M\tf1.1"), ("git rm -q f1.1", "D\tf1.1")] {
        let r = Repo::stacked(&[2, 1]);
        r.stack("submit");
        squash(&r, "stack/p-t1");
        r.sh(&format!("{edit}; stack amend 1/1"));
        let files = r.rev("HEAD^{tree}");
        has(&r.stack("sync"), "now a commit of ticket 2");
        assert_eq!((r.rev("HEAD^{tree}"), r.changes()), (files, String::new()));
        assert_eq!(r.log("main..HEAD"), "Follow up on t1, phase 2.1");
        assert_eq!(r.sh("git diff --name-status main HEAD~"), left);
        assert_eq!(r.tickets("merged"), "true false");
        r.assert_stacked();
    }
}

#[test]
fn an_amendment_passes_through_merged_tickets() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.stack("submit");
    squash(&r, "stack/p-t2");
    r.sh("echo later >>f1.1; stack amend 1/1");
    has(&r.stack("sync"), "now a commit of ticket 3");
    assert_eq!(r.read("f1.1"), "1.1\nlater\n");

    r.stack("submit");
    squash(&r, "stack/p-t3");
    r.sh("echo last >>f3.1; stack amend");
    has(&r.stack("sync"), "also kept on stack/p-t3");
    assert_eq!(r.sh("git show stack/p-t3:f3.1"), "3.1\nlast");
}

#[test]
fn an_amendment_stays_whether_it_was_pushed_or_the_merge_is_marked_by_hand() {
    for then in ["stack submit; stack sync", "git fetch -q; stack ticket edit 1 --merged"] {
        let r = Repo::stacked(&[2, 1]);
        r.stack("submit");
        squash(&r, "stack/p-t1");
        r.sh(&format!("echo later >>f1.1; stack amend 1/1; {then}"));
        assert_eq!(r.log("origin/main..HEAD"), "Follow up on t1, phase 2.1", "{then}");
        assert_eq!(
            (r.tickets("merged"), r.read("f1.1")),
            ("true false".into(), "1.1\nlater\n".into())
        );
    }
}

#[test]
fn an_amendment_with_no_ticket_above_gets_one() {
    let r = Repo::planned(&[1, 1]);
    r.build(&[1]);
    r.stack("submit");
    squash(&r, "stack/p-t1");
    r.sh("echo later >>f1.1; stack amend");
    has(&r.stack("sync"), "now a commit of ticket 3 \"Follow up on t1\"");
    r.stack("start");
    assert_eq!((r.branch(), r.log("main..")), ("stack/p-t2".into(), "Follow up on t1".into()));
    r.sh("stack undo; stack undo");
    assert_eq!(
        (r.tickets("merged"), r.branches()),
        ("false false".into(), "main stack/p-t1".into())
    );
}

#[test]
fn abort_keeps_an_edit_that_went_into_an_earlier_resolution() {
    let r = Repo::stacked(&[2]);
    r.on_trunk("echo theirs | tee f1.1 >f1.2");
    r.sh("echo mine >notes; ! stack restack; echo both >f1.1; git add -A; ! stack continue; stack abort");
    assert_eq!((r.read("notes"), r.changes()), ("mine\n".into(), "?? notes".into()));
}

#[test]
fn a_teammates_commit_that_was_pulled_and_undone_is_not_taken_for_an_old_one_of_ours() {
    let r = Repo::planned(&[1]);
    r.sh("stack start; stack submit --draft; stack plan push");
    r.other().sh("stack plan pull p; stack switch 1; echo theirs >theirs; stack commit-phase
                  stack submit; stack plan push");
    r.sh("stack plan pull; stack undo; echo ours >ours; stack commit-phase; stack sync");
    assert_eq!(r.sh("git diff --name-only main"), "ours\ntheirs");
}
