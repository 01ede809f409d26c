//! `stack start`.

use crate::harness::*;

#[test]
fn each_ticket_is_cut_on_the_one_before() {
    let r = Repo::stacked(&[1, 1]);
    let (root, show) = (r.rev("main"), r.show());
    assert_eq!(r.branch(), "stack/p-t2");
    assert_eq!(r.tickets("base_branch"), "main stack/p-t1");
    assert_eq!(r.tickets("base_sha"), format!("{root} {}", r.rev("stack/p-t1")));
    assert_eq!(
        (&show["plan"]["base_branch"], &show["plan"]["base_sha"]),
        (&"main".into(), &root.clone().into())
    );

    r.on_trunk("echo x >x");
    r.sh("stack ticket add side --on trunk; stack start");
    assert_eq!(r.rev("HEAD"), r.rev("main"));
    assert_eq!(r.show()["plan"]["base_sha"], root);
    r.sh("git switch -q -");
    assert_eq!(r.branch(), "stack/p-t2");
}

#[test]
fn refusals() {
    let r = Repo::planned(&[1, 1, 1]);
    r.refuses("start 2", "blocked");
    r.stack("start");
    r.refuses("start 1", "already_started");
    has(&r.refuses("start", "uncommitted_phases"), "--force");
    r.stack("start --force");
    r.stack("plan abandon");
    r.refuses("start --force", "plan_closed");
}

#[test]
fn a_base_can_be_a_branch_a_remote_branch_or_a_tag() {
    for (base, branch) in [("release", "release"), ("origin/release", "release"), ("v1", "main")] {
        let r = Repo::new();
        r.sh("git switch -qc release; git commit -q --allow-empty -m r; git tag v1; git push -q origin release; git switch -q main");
        r.refuses("plan new p --base nope", "not_found");
        r.sh(&format!("stack plan new p --base {base}; stack ticket add t; stack start"));
        assert_eq!((r.rev("HEAD"), r.tickets("base_branch")), (r.rev("release"), branch.into()));
    }
}

#[test]
fn the_plans_branch_replaces_the_prefix() {
    let r = Repo::planned(&[1]);
    r.stack("plan edit --branch feature/NA-1769");
    r.build(&[1]);
    r.sh("stack ticket add '1769 tabs'; stack start");
    assert_eq!(r.tickets("branch"), "feature/NA-1769 feature/NA-1769-tabs");
}

#[test]
fn a_taken_name_gets_a_suffix_and_staged_work_stays() {
    let r = Repo::planned(&[1]);
    r.sh("git branch stack/p-t1; git push -q origin main:refs/heads/stack/p-t1-2; echo work >new; git add new");
    r.stack("start");
    assert_eq!((r.branch(), r.changes()), ("stack/p-t1-3".into(), "A  new".into()));
}

#[test]
fn a_branch_called_stack_blocks_the_prefix_and_staged_work_stays() {
    let r = Repo::planned(&[1]);
    r.sh("git branch stack; echo work >new; git add new");
    has(&r.refuses("start", "branch_blocked"), "stack.branchPrefix");
    r.sh("git config stack.branchPrefix me/; stack start");
    assert_eq!(r.branch(), "me/p-t1");
}

#[test]
fn edits_come_along_or_it_refuses() {
    let r = Repo::planned(&[1, 1]);
    r.build(&[1]);
    r.sh("git switch -q main; echo mine >f1.1; echo edit >>shared");
    has(&r.refuses("start", "dirty_worktree"), "f1.1");
    r.sh("mv f1.1 mine; stack start");
    assert_eq!(r.changes(), " M shared\n?? mine");
}

#[test]
fn a_file_that_was_only_touched_is_not_in_the_way() {
    let r = Repo::planned(&[1, 1]);
    r.stack("start");
    r.commit("shared", "new\n");
    r.sh("git switch -q main; touch -d 2001-01-01 shared; stack start");
    assert_eq!(r.read("shared"), "new\n");
}

#[test]
fn a_new_worktree_leaves_this_one_alone() {
    let r = Repo::planned(&[1]);
    r.script(
        ".git/hooks/post-checkout",
        "echo \"$PWD $3\" >>\"$HOME/checkouts\"; stack task start 1/1/1",
    );
    r.write("../full/file", "x");
    r.refuses("start --worktree ../full", "invalid_input");
    has(&r.stack("start --worktree '../a tree'"), "next: cd '");
    let tree = r.at("../a tree");
    assert_eq!((r.branch(), tree.branch()), ("main".into(), "stack/p-t1".into()));
    assert_eq!(r.read("../checkouts"), format!("{} 1\n", tree.root.display()));
    tree.commit("a", "a");
    assert_eq!(r.log("main..stack/p-t1"), "phase 1.1");
}

#[test]
fn a_worktree_that_cannot_be_made_leaves_no_branch() {
    let r = Repo::planned(&[1]);
    r.refuses("start --worktree shared/inside", "git");
}

#[test]
fn unpushed_trunk_commits_get_a_warning() {
    let r = Repo::planned(&[1]);
    lacks(&r.stack("start --dry-run"), "warning");
    r.sh("git commit -q --allow-empty -m local");
    has(&r.stack("start"), "1 commit that origin/main lacks");
}

#[test]
fn trunk_is_the_setting_then_the_remotes_head_then_main_or_master() {
    let r = Repo::planned(&[1]);
    let trunk = || r.json("start --dry-run")["ticket"]["base_branch"].take();
    r.sh("git branch develop; git branch other; git push -q origin develop; git remote set-head origin develop");
    assert_eq!(trunk(), "develop");
    r.sh("git config stack.trunk other");
    assert_eq!(trunk(), "other");
    r.sh("git config --unset stack.trunk; git remote remove origin; git branch -m main master");
    assert_eq!(trunk(), "master");
    r.sh("git branch -m master line");
    has(&r.refuses("start", "no_trunk"), "stack.trunk");
}

#[test]
fn a_repository_with_no_commits_can_plan_but_not_start() {
    let r = Repo::folder();
    r.sh("git init -q; stack plan new p; stack ticket add t; stack status");
    r.refuses("start", "no_commits");
}

#[test]
fn commits_on_a_detached_head_are_not_left_behind() {
    let r = Repo::planned(&[1]);
    r.sh("git switch -q --detach; git commit -q --allow-empty -m loose");
    r.refuses("start", "detached_head");
    r.sh("git branch kept; stack start");
}

#[test]
fn any_valid_name_round_trips_even_beside_a_file_of_that_name() {
    let r = Repo::planned(&[1]);
    r.sh("stack plan edit --branch 'größe/機能'; git tag 'größe/機能'; stack start");
    r.commit("größe/機能", "a file\n");
    has(&r.stack("diff"), "+a file");
    r.sh("stack submit; stack down; stack up");
    assert_eq!(r.origin().branches(), "größe/機能 main");
    assert_eq!(r.sh("git symbolic-ref HEAD"), "refs/heads/größe/機能");
}
