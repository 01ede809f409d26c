//! Plans that travel by git: another clone goes on with the stack.

mod claims;
mod merges;
mod untrusted;

use crate::harness::tools::require_git;
use crate::harness::{Repo, has, lacks};

/// A new clone of the same remote.
fn clone(repo: &Repo, name: &str) -> Repo {
    repo.sh(&format!("git clone -q --template= ../origin.git ../{name}"));
    repo.at(&format!("../{name}"))
}

/// Pushes the plan, and pulls it into a second clone.
fn shared(a: Repo) -> (Repo, Repo) {
    a.stack("plan push");
    let b = clone(&a, "b");
    b.stack("plan pull");
    (a, b)
}

/// The same, with the first `built` tickets committed and submitted.
fn under_way(phases: &[usize], built: usize) -> (Repo, Repo) {
    shared(Repo::cached((phases, built), || {
        let a = Repo::planned(phases);
        a.build(&phases[..built]);
        a.stack("submit --all");
        a
    }))
}

fn remote_refs(repo: &Repo) -> String {
    repo.origin().sh("git for-each-ref refs/stack")
}

#[track_caller]
fn assert_same_plan(a: &Repo, b: &Repo) {
    assert_eq!(a.show()["tickets"], b.show()["tickets"]);
}

#[test]
fn another_clone_continues_the_stack_and_hands_it_back() {
    let (a, b) = under_way(&[2, 1, 1], 2);
    assert_same_plan(&a, &b);
    assert_eq!(b.json("plan push")["pushed"], false);
    assert_eq!(b.json("plan pull")["changed"], false);

    b.stack("start");
    b.commit("f3.1", "3.1\n");
    b.stack("switch 1");
    b.write("f1.1", "amended\n");
    b.stack("amend 1/1");
    b.on_trunk("echo news >news");
    b.sh("git push -q origin main");
    b.stack("sync");
    b.stack("submit --all");
    b.stack("plan push");
    b.assert_stacked();

    has(&a.stack("plan pull"), "changed: t1, t2, t3");
    assert_same_plan(&a, &b);
    assert_eq!((a.read("f1.1"), a.changes()), ("amended\n".into(), String::new()));
    a.write("f2.1", "again\n");
    a.stack("amend 2/1");
    a.stack("submit --all");
    assert_eq!(a.origin().log("main..stack/p-t3"), "phase 1.1, phase 1.2, phase 2.1, phase 3.1");
}

#[test]
fn phases_travel_without_trailers_and_only_as_far_as_they_were_pushed() {
    let a = Repo::planned(&[3, 1]);
    a.sh("git config stack.trailer false");
    a.build(&[1]);
    a.stack("submit --draft");
    let pushed = a.rev("HEAD");
    a.write("f1.1", "amended\n");
    a.stack("amend 1/1");
    a.commit("f1.2", "local\n");
    has(&a.stack("plan push"), "will not get the unpushed commits of t1");
    let b = clone(&a, "b");
    b.stack("plan pull p");
    let phases = &b.show()["tickets"][0]["phases"];
    assert_eq!(crate::harness::each(phases, "commit"), format!("{pushed} null null"));
    b.refuses("start", "uncommitted_phases");
}

#[test]
fn a_ticket_that_was_never_pushed_arrives_empty_and_fills_later() {
    let (a, b) = shared(Repo::planned(&[1, 1]));
    a.build(&[1]);
    a.stack("plan push");
    has(&b.stack("plan pull"), "here it has no commits");
    assert_eq!(b.rev("stack/p-t1"), b.rev("main"));
    a.stack("submit");
    b.stack("plan pull");
    assert_eq!(b.show()["tickets"][0]["phases"][0]["commit"], a.rev("HEAD"));
    b.stack("start");
}

#[test]
fn commits_that_are_only_here_are_left_for_sync_and_a_clone_that_is_behind_misleads_nobody() {
    let (a, b) = under_way(&[1], 1);
    a.sh("echo mine >mine; git add mine; git commit -qm mine");
    b.stack("switch 1");
    b.write("f1.1", "amended\n");
    b.stack("amend");
    b.stack("submit");
    b.stack("plan push");
    let tip = a.rev("HEAD");
    assert_eq!(a.json("plan pull")["next"], "stack sync --plan p");
    assert_eq!(a.rev("HEAD"), tip);
    assert_eq!(a.json("plan push")["pushed"], false);
    a.stack("sync");
    assert_eq!((a.read("f1.1"), a.read("mine")), ("amended\n".into(), "mine\n".into()));
}

#[test]
fn a_force_push_that_no_plan_tells_of_moves_no_branch() {
    let (a, b) = under_way(&[2], 1);
    let tip = a.rev("HEAD");
    b.sh("git switch -qd main; git commit -q --allow-empty -m other; git push -qf origin HEAD:stack/p-t1");
    has(&a.stack("plan pull"), "`stack sync` pulls them in");
    assert_eq!(a.rev("HEAD"), tip);
}

#[test]
fn a_merge_reaches_old_and_new_clones() {
    let (a, b) = under_way(&[2, 1, 1], 2);
    a.other().sh("git merge -q --squash origin/stack/p-t1; git commit -qm squashed
                  git push -q origin main :stack/p-t1");
    // Before anyone has noticed it, and with the branch gone.
    let early = clone(&a, "early");
    early.stack("plan pull");
    early.stack("sync");
    a.stack("sync --push");
    a.stack("plan push");
    let late = clone(&a, "late");
    for repo in [&b, &late] {
        repo.stack("plan pull");
        repo.stack("sync");
    }
    for repo in [&early, &b, &late] {
        assert_eq!(repo.tickets("merged"), "true false false");
        assert_eq!(repo.branches(), "main stack/p-t2");
        assert_eq!(repo.log("main..stack/p-t2"), "phase 2.1");
        repo.assert_stacked();
    }
    assert_eq!(late.json("plan push")["pushed"], false);
}

#[test]
fn a_pull_can_be_undone_and_then_takes_nothing_from_others() {
    let (a, b) = shared(Repo::planned(&[1, 1]));
    a.build(&[1]);
    a.stack("submit");
    a.stack("ticket add t3");
    a.stack("plan push");
    let before = b.snapshot();
    b.stack("plan pull");
    let after = b.snapshot();
    has(&b.stack("undo"), "pull plan p");
    assert_eq!(b.snapshot(), before);
    b.stack("redo");
    assert_eq!(b.snapshot(), after);
    b.stack("undo");
    assert_eq!(b.json("plan push")["pushed"], false);
    assert_same_plan(&a, &b);
    b.stack("undo");
    b.stack("undo");
    assert_eq!(b.branches(), "main");
    b.refuses("status", "no_plan");
}

#[test]
fn a_dry_run_writes_nothing_here_or_there() {
    let a = Repo::planned(&[1, 1]);
    assert_eq!(a.json("plan push -n")["pushed"], true);
    assert_eq!(remote_refs(&a), "");
    a.build(&[1]);
    a.stack("submit");
    a.stack("plan push");
    let b = clone(&a, "b");
    has(&b.stack("plan pull -n"), "stack/p-t1 is at");
    assert!(!b.exists(".git/stack/state.db") && b.branches() == "main");
    let (there, here) = (remote_refs(&a), a.snapshot());
    a.stack("start -n");
    assert_eq!((remote_refs(&a), a.snapshot()), (there, here));
}

#[test]
fn plans_are_told_apart_by_id_whatever_they_are_called() {
    let a = Repo::planned(&[1]);
    let b = clone(&a, "b");
    b.refuses("plan pull", "no_plan");
    a.stack("plan push");
    b.stack("plan new other --slug p");
    has(&b.refuses("plan push", "slug_taken"), "plan edit --slug");
    has(&b.stack("plan pull p"), "this one is p-2");
    b.stack("ticket add t2 --plan p-2");
    has(&b.stack("plan push --plan p-2"), "refs/stack/plans/p\n");
    b.stack("plan edit --plan p --slug q");
    b.stack("plan push --plan q");
    a.stack("plan pull");
    assert_eq!(a.tickets("slug"), "t1 t2");
    let c = clone(&a, "c");
    has(&c.refuses("plan pull", "needs_input"), "p, q");
    has(&c.refuses("plan pull ../heads/main", "not_found"), "p, q");
}

#[test]
fn a_local_branch_of_a_tickets_name_is_used_only_if_it_is_that_branch() {
    let a = Repo::stacked(&[2, 1]);
    a.stack("submit --all");
    a.stack("plan push");
    let b = clone(&a, "b");
    b.sh("git branch stack/p-t1 origin/stack/p-t1~
          git switch -qc stack/p-t2 main; git commit -q --allow-empty -m unrelated");
    has(&b.refuses("plan pull", "branch_blocked"), "git branch -m");
    b.sh("git branch -m mine; git switch -q stack/p-t2; git commit -q --allow-empty -m more");
    b.stack("plan pull");
    assert_eq!(b.log("main..stack/p-t2"), "phase 1.1, phase 1.2, phase 2.1, more");
    b.assert_stacked();
}

#[test]
fn a_renamed_branch_is_followed() {
    let (a, b) = under_way(&[1], 1);
    a.sh("git branch -m better; git branch --unset-upstream");
    a.stack("submit");
    a.stack("plan push");
    has(&b.stack("plan pull"), "stack/p-t1 is now better");
    assert_same_plan(&a, &b);
}

#[test]
fn narrow_shallow_and_partial_clones_can_pull_and_push() {
    let (a, _) = under_way(&[1, 1], 1);
    a.origin().sh("git config uploadpack.allowFilter true");
    for (name, option) in [("shallow", "--depth=1"), ("partial", "--filter=blob:none")] {
        a.sh(&format!("git clone -q --template= {option} \"file://$PWD/../origin.git\" ../{name}"));
        let repo = a.at(&format!("../{name}"));
        repo.stack("plan pull");
        assert_eq!(repo.rev("stack/p-t1"), a.rev("HEAD"));
        repo.stack(&format!("ticket add {name}"));
        repo.stack("plan push");
    }
    a.stack("plan pull");
    assert_eq!(a.tickets("slug"), "t1 t2 shallow partial");
}

#[test]
fn a_remote_that_refuses_the_ref_leaves_the_plan_unshared() {
    let a = Repo::planned(&[1]);
    a.origin().script("hooks/pre-receive", "echo no strange refs; exit 1");
    has(&a.refuses("plan push", "push_failed"), "no strange refs");
    lacks(&a.stack("start"), "claim");
}

#[test]
fn an_abandoned_ticket_comes_back_in_old_and_new_clones() {
    let (a, b) = under_way(&[1, 1], 2);
    a.sh("stack ticket abandon 2; stack plan push");
    let late = clone(&a, "late");
    [&b, &late].iter().for_each(|repo| drop(repo.stack("plan pull")));
    assert_eq!(late.branches(), "main stack/p-t1");
    a.sh("stack ticket reopen 2; stack plan push");
    for repo in [&b, &late] {
        repo.stack("plan pull");
        assert_same_plan(&a, repo);
    }
}

#[test]
fn a_push_that_is_killed_before_it_is_recorded_can_be_run_again() {
    let a = Repo::planned(&[1]);
    for edit in ["ticket add t2", "ticket edit 1 --name One"] {
        a.stack(edit);
        has(&a.try_sh("STACK_KILL_AT=plan-pushed:1 stack plan push").err, "killed at");
        assert_eq!(a.json("plan push")["pushed"], false);
    }
    let (a, b) = shared(a);
    assert_eq!(b.tickets("name"), "One t2");
    assert_same_plan(&a, &b);
}

#[test]
#[ignore = "needs git 2.45"]
fn sha256_and_reftable_make_no_difference() {
    require_git(45);
    let a = Repo::folder();
    a.write("../env", "GIT_DEFAULT_HASH=sha256\nGIT_DEFAULT_REF_FORMAT=reftable\n");
    a.sh("git init -q --template= .; git init -q --template= --bare ../origin.git
          git commit -q --allow-empty -m root; git remote add origin ../origin.git; git push -qu origin main");
    a.import(&[1, 1]);
    a.build(&[1]);
    a.stack("submit");
    let (a, b) = shared(a);
    assert_eq!(b.rev("stack/p-t1").len(), 64);
    assert!(a.exists(".git/reftable") && b.exists(".git/reftable"));
    b.stack("start");
    a.refuses("start", "claimed");
    b.sh("echo b >b; stack commit-phase; stack submit; stack plan push");
    a.stack("plan pull");
    assert_same_plan(&a, &b);
}

#[test]
fn each_side_is_told_when_the_other_has_something_to_hear() {
    let (a, b) = shared(Repo::planned(&[1, 1]));
    assert_eq!(a.json("start")["next"], "stack commit-phase");
    a.commit("f", "f\n");
    assert_eq!(a.json("submit")["next"], "stack plan push");
    lacks(&b.stack("sync"), "newer");
    assert_eq!(a.json("plan push")["next"], "stack start");
    has(&b.stack("sync"), "newer version of the plan; run `stack plan pull`");
    assert_eq!(b.json("plan pull")["next"], "stack start");
}

#[test]
fn a_merge_elsewhere_warns_only_of_changes_that_were_never_pushed() {
    let (a, amended) = under_way(&[1], 1);
    let restacked = clone(&a, "restacked");
    restacked.sh("stack plan pull; git commit -q --allow-empty -m news; stack restack");
    amended.sh("stack switch 1; echo more >more; stack amend --all");
    a.other().sh("git merge -q --squash origin/stack/p-t1; git commit -qm squashed; git push -q");
    a.sh("stack sync; stack plan push");
    lacks(&restacked.stack("plan pull"), "may lack");
    restacked.stack("sync");
    assert_eq!(restacked.branches(), "main");
    let said = amended.stack("plan pull");
    amended.sh("stack sync; git switch -q main");
    amended.sh(said.split('`').nth(1).unwrap());
    assert_eq!(amended.changes(), "A  more");
}

#[test]
fn a_branch_that_is_renamed_in_one_clone_keeps_its_name_in_the_others() {
    let (a, b) = under_way(&[1], 1);
    a.sh("stack ticket edit 1 --branch better; stack plan push");
    b.sh("stack plan pull; stack switch 1; echo theirs >f1.1; stack amend; stack submit; stack plan push");
    a.stack("plan pull");
    assert_eq!(
        (a.branch(), b.branch(), a.read("f1.1")),
        ("better".into(), "stack/p-t1".into(), "theirs\n".into())
    );
}
