//! `stack adopt`.

use crate::harness::*;

/// `me/a` with two commits, and `me/b` on it with one.
fn chain() -> Repo {
    let r = Repo::new();
    r.sh("c() { echo $1 >$1; git add $1; git commit -qm \"Add $1\"; }; git switch -qc me/a; c one; c two; git switch -qc me/b; c three");
    r
}

#[test]
fn a_chain_becomes_a_plan_with_a_phase_for_each_commit() {
    let r = chain();
    let tip = r.rev("HEAD");
    r.stack("adopt me/b me/a --intent 'Count up'");
    let show = r.show();
    assert_eq!(
        (&show["plan"]["slug"], r.tickets("branch"), r.rev("HEAD")),
        (&"count-up".into(), "me/a me/b".into(), tip)
    );
    assert_eq!(each(&show["tickets"][0]["phases"], "name"), "Add one Add two");
    r.sh("echo more >one; stack amend 1/1; stack submit");
    r.assert_stacked();
    lacks(&r.sh("git log main.."), "Stack-Phase");
}

#[test]
fn a_tree_and_a_stale_child_are_adopted_as_they_stand() {
    let r = chain();
    r.sh("git switch -qc me/c me/a; git commit -q --allow-empty -m c; git switch -qc me/d main; git commit -q --allow-empty -m d");
    r.on_trunk("echo t >t");
    r.sh("git rebase -q main me/a; stack adopt me/a me/b me/c me/d");
    assert_eq!(
        (r.tickets("base_branch"), r.tickets("needs_restack")),
        ("main me/a me/a main".into(), "false true true true".into())
    );
    r.stack("restack");
    assert_eq!(r.log("main..me/b"), "Add one, Add two, Add three");
}

#[test]
fn a_fresh_clone_carries_on_with_a_pushed_stack() {
    let r = Repo::stacked(&[2, 1]);
    r.stack("submit");
    let clone = r.other();
    clone.sh("git switch -q stack/p-t1; git switch -q stack/p-t2; stack adopt stack/p-t1 stack/p-t2; echo more >f1.1; stack absorb; stack submit");
    r.stack("sync");
    assert_eq!(
        (r.rev("HEAD"), r.log("main..")),
        (clone.rev("HEAD"), "phase 1.1, phase 1.2, phase 2.1".into())
    );
    r.assert_stacked();
}

#[test]
fn refusals() {
    let r = chain();
    r.refuses("adopt nope", "not_found");
    r.refuses("adopt main", "invalid_input");
    r.stack("adopt me/a");
    r.refuses("adopt me/a me/b", "already_started");
    r.stack("adopt me/b --base me/a");
    assert_eq!(r.tickets("base_branch"), "me/a");
}
