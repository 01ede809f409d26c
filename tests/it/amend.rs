//! `stack amend` and `stack absorb`.

use crate::harness::*;

#[test]
fn a_change_goes_into_any_phase_from_the_top() {
    let r = Repo::stacked(&[2, 1]);
    let message = r.sh("git log -1 --format=%B HEAD~2");
    r.sh("echo better >f1.1; git add f1.1; echo unrelated >>shared");
    r.script(".git/hooks/post-rewrite", "echo $1 $(wc -l) >>../rewritten");
    r.stack("amend 1/1");
    r.assert_stacked();
    assert_eq!(
        (r.sh("git show HEAD~2:f1.1"), r.sh("git log -1 --format=%B HEAD~2")),
        ("better".into(), message)
    );
    assert_eq!((r.branch(), r.changes()), ("stack/p-t2".into(), " M shared".into()));
    assert_eq!(r.read("../rewritten"), "amend 1\nrebase 2\n");
}

#[test]
fn a_change_goes_to_a_phase_above_and_leaves_the_work_tree() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack bottom; echo for-two >new; stack amend 2/1");
    assert_eq!((r.sh("git show stack/p-t2:new"), r.changes()), ("for-two".into(), String::new()));
    r.stack("undo");
    assert_eq!(r.changes(), "A  new");
}

#[test]
fn rewording_keeps_the_phase_and_does_not_follow_trunk() {
    let r = Repo::stacked(&[2, 1]);
    r.on_trunk("echo t >t");
    r.sh("stack down; stack amend -m Reworded");
    assert_eq!(r.log("main..stack/p-t2"), "phase 1.1, Reworded, phase 2.1");
    has(&r.sh("git log -1 --format=%B"), "Stack-Phase: ");
    assert_eq!(r.show()["tickets"][0]["phases"][1]["commit"], r.rev("HEAD"));
    assert_eq!(r.tickets("needs_restack"), "true false");
}

#[test]
fn refusals() {
    let r = Repo::planned(&[2]);
    r.stack("start");
    r.refuses("amend -m x", "not_committed");
    r.commit("a", "a");
    r.refuses("amend", "nothing_to_commit");
    r.refuses("absorb", "nothing_to_commit");
    r.write("a", "b");
    r.refuses("amend 1/2", "not_committed");
    r.script(".git/hooks/pre-commit", "exit 1");
    r.refuses("amend", "git_hook_failed");
    r.refuses("absorb", "git_hook_failed");
}

#[test]
fn a_change_that_a_later_phase_overrides_is_not_lost() {
    let r = Repo::planned(&[2]);
    r.build(&[1]);
    r.commit("shared", &SHARED.replace("10", "ten"));
    r.write("shared", SHARED);
    r.refuses("amend 1/1", "no_change");
    r.write("f1.1", "better");
    has(&r.stack("amend 1/1"), "still staged");
    assert_eq!((r.changes(), r.read("shared")), ("M  shared".into(), SHARED.into()));
}

#[test]
fn a_dry_run_changes_nothing() {
    let r = Repo::stacked(&[1, 1]);
    r.write("f1.1", "better\n");
    let before = r.snapshot();
    for line in ["amend 1/1 --dry-run -m x", "absorb --dry-run"] {
        has(&r.stack(line), "Amended 1/1");
        assert_eq!(r.snapshot(), before);
    }
}

/// Phases 1/1 and 2/1 write lines that touch, which a merge would call a conflict.
fn interleaved() -> Repo {
    Repo::cached((), || {
        let r = Repo::planned(&[1, 1, 1]);
        r.stack("start");
        r.commit("code", "a\nb\nc\n");
        r.stack("start");
        r.commit("code", "a\nb\nc\nd\ne\n");
        r.stack("start");
        r.commit("other", "x\n");
        r
    })
}

#[test]
fn absorb_sends_each_hunk_to_its_phase() {
    let r = interleaved();
    r.write("code", "a\na2\nb\nC\nd\nE\nf");
    let result = r.json("absorb");
    assert_eq!(each(&result["amended"], "phase"), "1/1 2/1");
    assert_eq!(r.sh("git show stack/p-t1:code"), "a\na2\nb\nC");
    assert_eq!((r.read("code"), r.changes()), ("a\na2\nb\nC\nd\nE\nf".into(), String::new()));
    r.assert_stacked();
}

#[test]
fn absorb_leaves_what_is_ambiguous() {
    let r = interleaved();
    r.sh("printf 'A\\nb\\nc\\nbetween\\nd\\ne\\n' >code; echo trunks >>shared; echo new >new; rm other");
    assert_eq!(r.json("absorb")["left"], serde_json::json!(["code", "new", "other", "shared"]));
    assert_eq!(r.sh("git show HEAD:code"), "A\nb\nc\nd\ne");
    assert_eq!(r.changes(), " M code\n D other\n M shared\n?? new");
    let before = r.snapshot();
    has(&r.stack("absorb"), "Left uncommitted");
    assert_eq!(r.snapshot(), before);
}

#[test]
fn absorb_takes_only_what_is_staged_and_the_tickets_above_follow() {
    let r = interleaved();
    r.sh("stack down; sed -i s/a/A/ code; git add code; sed -i s/e/E/ code; stack absorb");
    assert_eq!(
        (r.sh("git show stack/p-t3:code"), r.changes()),
        ("A\nb\nc\nd\ne".into(), " M code".into())
    );
    r.stack("undo");
    assert_eq!(r.changes(), "MM code");
}

#[test]
fn a_ticket_stands_for_its_newest_phase() {
    let r = Repo::stacked(&[2, 1]);
    for ticket in ["1", "t1"] {
        r.write("f1.2", ticket);
        assert_eq!(r.json(&format!("amend {ticket}"))["amended"][0]["phase"], "1/2");
    }
    r.refuses("amend 9", "not_found");
}

#[test]
fn gits_names_for_branches_and_commands_lead_somewhere() {
    let r = Repo::stacked(&[1]);
    for branch in ["main", "stack/p-t1"] {
        r.stack(&format!("switch {branch}"));
        assert_eq!(r.branch(), branch);
    }
    r.refuses("switch other", "not_found");
    for (typed, ours) in [("rebase", "'restack'"), ("squash", "'phase squash'")] {
        has(&r.exits(2, typed), ours);
    }
    lacks(&r.exits(2, "plan rebase"), "'restack'");
}
