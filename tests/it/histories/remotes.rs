//! git's own settings for where a branch goes.

use super::{commit, theirs};
use crate::harness::*;

fn with_fork() -> Repo {
    let r = Repo::stacked(&[1, 1]);
    r.sh("git clone -q --bare --template= ../origin.git ../fork.git; git remote add fork ../fork.git");
    r
}

#[test]
fn a_branch_goes_where_git_push_would_send_it() {
    for setting in [
        "git config remote.pushDefault fork",
        "git config branch.stack/p-t1.pushRemote fork",
        "git push -qu fork stack/p-t1",
    ] {
        let r = with_fork();
        r.sh(&format!("{setting}; stack submit; stack sync"));
        assert_eq!(r.at("../fork.git").branches(), "main stack/p-t1 stack/p-t2", "{setting}");
        assert_eq!(r.origin().branches(), "main", "{setting}");
    }
    let r = with_fork();
    r.sh("git config branch.stack/p-t1.pushRemote fork; git config branch.stack/p-t2.pushRemote origin");
    r.refuses("submit", "invalid_config");
}

#[test]
fn an_upstream_of_another_name_is_pushed_to_unless_it_is_someone_elses() {
    for script in [
        "git push -qu origin api:ada/api; stack adopt",
        "stack adopt; git push -qu origin api:ada/api",
    ] {
        let r = Repo::new();
        r.sh(&format!(
            "git switch -qc api; {}; {script}; {}; stack submit",
            commit("a", "a"),
            commit("b", "b")
        ));
        assert_eq!(
            (&*r.origin().branches(), r.rev("@{upstream}")),
            ("ada/api main", r.rev("HEAD"))
        );
    }
    let r = Repo::new();
    r.other().sh(&format!(
        "git config user.email them@example.test; {}; git push -q origin HEAD:bo/api",
        commit("a", "a")
    ));
    r.sh(&format!(
        "git fetch -q; git switch -qc mine origin/bo/api; {}; stack adopt; stack submit",
        commit("b", "b")
    ));
    assert_eq!(r.rev("origin/bo/api"), r.rev("origin/mine~"));
}

#[test]
fn a_push_url_that_refuses_is_named_and_catches_up_later() {
    let r = with_fork();
    r.sh("git remote remove fork; for it in origin fork; do git remote set-url --add --push origin ../$it.git; done");
    r.script("../fork.git/hooks/pre-receive", "exit 1");
    has(&r.exits(1, "submit"), "only ../origin.git has it");
    assert_eq!(r.tickets("needs_push"), "false false");
    r.sh("rm ../fork.git/hooks/pre-receive; echo more >f1.1; stack amend 1/1; stack submit");
    assert_eq!(
        [r.origin(), r.at("../fork.git")].map(|it| it.rev("stack/p-t2")),
        [r.rev("HEAD"), r.rev("HEAD")]
    );
}

#[test]
fn commits_of_local_trunk_are_named_before_they_are_published() {
    let r = Repo::stacked(&[1]);
    r.on_trunk("echo private >private");
    lacks(&r.stack("sync"), "stack restack");
    r.stack("restack");
    let named = format!("publishes {} \"trunk\"", &r.rev("main")[..7]);
    has(&r.stack("submit --dry-run"), &named);
    let mut session = crate::terminal::on_terminal(&r, "stack submit");
    session.exp_string(&named).unwrap();
    crate::terminal::answer(&mut session, "Go on?", "n");
    session.exp_string("cancelled").unwrap();
    assert_eq!(r.origin().branches(), "main");
    has(&r.stack("submit"), &named);
}

#[test]
fn a_stale_tracking_ref_blocks_nothing() {
    let r = Repo::stacked(&[1]);
    r.sh("git update-ref refs/remotes/origin/stack HEAD; stack submit");
    theirs(&r, "t1", &commit("x", "x"));
    r.stack("sync");
    assert!(r.exists("x"));
}

#[test]
fn our_own_rewrite_that_arrives_by_a_fetch_changes_nothing() {
    let r = Repo::stacked(&[1, 1]);
    r.sh("stack submit; stack down; echo n >n; stack create --insert -m new; echo more >n; git commit -qa --amend -m other
          git push -qf ../origin.git stack/p-t2 stack/p-new; stack sync");
    assert_eq!(r.log("main..stack/p-t2"), "phase 1.1, other, phase 2.1");
}
