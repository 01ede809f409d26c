//! `stack submit`.

use crate::harness::*;

#[test]
fn it_pushes_what_the_ticket_stands_on_and_fires_hooks_bottom_first() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.log_events();
    r.script(".git/hooks/pre-push", "wc -l | xargs >>../pushes");
    r.stack("submit 2");
    assert_eq!(r.origin().branches(), "main stack/p-t1 stack/p-t2");
    assert_eq!(r.read("../pushes"), "2\n");
    assert_eq!(r.tickets("status"), "ready_for_review ready_for_review in_progress");
    assert_eq!(r.events(), "pushed:t1 ready_for_review:t1 pushed:t2 ready_for_review:t2");
    assert_eq!(r.sh("git rev-parse --abbrev-ref stack/p-t1@{upstream}"), "origin/stack/p-t1");

    r.sh("stack reviewed 1; stack bottom");
    r.events();
    assert_eq!(each(&r.json("submit --all")["tickets"], "pushed"), "false false true");
    assert_eq!(r.events(), "pushed:t3 ready_for_review:t3");
    r.sh("echo more >f1.1; stack amend; stack submit");
    assert_eq!(
        (r.events(), r.tickets("status")),
        ("pushed:t1".into(), "reviewed ready_for_review ready_for_review".into())
    );
    assert_eq!(r.origin().rev("stack/p-t1"), r.rev("HEAD"));
}

#[test]
fn uncommitted_phases_need_draft() {
    let r = Repo::planned(&[2]);
    r.build(&[1]);
    has(&r.refuses("submit", "uncommitted_phases"), "--draft");
    r.refuses("submit --draft --complete", "usage");
    r.stack("submit --draft");
    assert_eq!(
        (r.tickets("status"), r.origin().rev("stack/p-t1")),
        ("in_progress".into(), r.rev("HEAD"))
    );
}

#[test]
fn complete_pushes_and_fires_ticket_completed() {
    let r = Repo::stacked(&[1]);
    r.log_events();
    r.hook("ticket.completed", "git ls-remote --exit-code \"$REMOTE\" \"$HEAD_REF\"");
    r.stack("submit --complete");
    assert_eq!(r.events(), "pushed:t1 ready_for_review:t1 completed:t1 plan.completed:");
}

#[test]
fn a_failed_pre_push_hook_shows_both_streams_and_changes_nothing() {
    let r = Repo::stacked(&[1]);
    r.script(".git/hooks/pre-push", "echo on-stdout; echo on-stderr >&2; exit 1");
    let said = r.refuses("submit", "push_failed");
    has(&said, "on-stdout");
    has(&said, "on-stderr");
    r.stack("submit --no-verify");
}

#[test]
fn one_rejected_branch_holds_back_all() {
    let r = Repo::stacked(&[1, 1]);
    r.origin().script(
        "hooks/update",
        "[ \"$1\" != refs/heads/stack/p-t2 ] || { echo protected; exit 1; }",
    );
    has(&r.refuses("submit", "push_failed"), "protected");
    assert_eq!(r.origin().branches(), "main");
}

#[test]
fn a_server_with_no_atomic_push() {
    let r = Repo::stacked(&[1, 1]);
    r.log_events();
    r.origin().sh("git config receive.advertiseAtomic false");
    r.origin().script("hooks/update", "[ \"$1\" != refs/heads/stack/p-t2 ]");
    has(&r.exits(1, "submit"), "stack/p-t1 did go");
    assert_eq!(
        (r.tickets("status"), r.events()),
        ("in_progress in_progress".into(), "pushed:t1".into())
    );
    r.sh("rm ../origin.git/hooks/update; echo more >f1.1; stack amend 1/1");
    has(&r.stack("submit"), "no atomic push");

    r.other().sh("git switch -q stack/p-t2; git commit -q --allow-empty -m theirs; git push -q");
    let pushed = r.rev("stack/p-t1");
    r.sh("echo again >f1.1; stack amend 1/1");
    r.refuses("submit", "remote_changed");
    assert_eq!(r.origin().rev("stack/p-t1"), pushed);
}

#[test]
fn it_never_pushes_to_the_trunk_that_a_branch_tracks() {
    let r = Repo::stacked(&[1]);
    r.sh("git branch -qu origin/main; git config push.default upstream; git config push.followTags true; git tag -am t t");
    r.stack("submit");
    assert_eq!((r.origin().log("main"), r.origin().sh("git tag")), ("root".into(), String::new()));
    assert_eq!(r.sh("git rev-parse --abbrev-ref @{upstream}"), "origin/stack/p-t1");
}

#[test]
fn a_teammates_push_is_not_overwritten_even_after_a_fetch() {
    let r = Repo::stacked(&[1]);
    r.stack("submit");
    r.other().sh("git switch -q stack/p-t1; git commit -q --allow-empty -m theirs; git push -q");
    r.sh("git fetch -q; echo more >f1.1; stack amend");
    has(&r.refuses("submit", "remote_changed"), "stack sync");
    assert_eq!(r.origin().log("main..stack/p-t1"), "phase 1.1, theirs");
}

#[test]
fn a_strangers_branch_of_the_same_name_is_not_overwritten() {
    let r = Repo::stacked(&[1]);
    r.other()
        .sh("git commit -q --allow-empty -m theirs; git push -q origin HEAD:refs/heads/stack/p-t1");
    r.refuses("submit", "remote_changed");
    has(&r.stack("sync"), "shares nothing");
    r.refuses("submit", "remote_changed");
}

#[test]
fn a_push_by_hand_or_a_deleted_remote_branch_is_no_obstacle() {
    let r = Repo::stacked(&[1]);
    r.sh("git push -q origin HEAD; echo more >f1.1; stack amend; stack submit");
    r.sh("git -C ../origin.git branch -qD stack/p-t1; stack submit");
    assert_eq!(r.origin().rev("stack/p-t1"), r.rev("HEAD"));
}

#[test]
fn a_second_submit_works_with_a_narrow_fetch_refspec() {
    let r = Repo::stacked(&[1]);
    r.sh("git config remote.origin.fetch +refs/heads/main:refs/remotes/origin/main");
    r.sh("stack submit; echo more >f1.1; stack amend; stack submit");
    assert_eq!(r.origin().rev("stack/p-t1"), r.rev("HEAD"));
    r.other().sh("git switch -q stack/p-t1; git commit -q --allow-empty -m theirs; git push -q");
    r.stack("sync");
    assert_eq!(r.log("main.."), "phase 1.1, theirs");
}

#[test]
fn which_remote() {
    let r = Repo::stacked(&[1]);
    let remote = || r.json("submit --dry-run")["remote"].take();
    r.sh("git remote rename origin up");
    assert_eq!(remote(), "up");
    r.sh("git init -q --bare ../fork.git; git remote add fork ../fork.git");
    has(&r.refuses("submit", "no_remote"), "stack.remote");
    r.sh("git config stack.remote up; git config stack.pushRemote fork; stack submit; stack sync");
    assert_eq!(
        (r.origin().branches(), r.at("../fork.git").branches()),
        ("main".into(), "stack/p-t1".into())
    );
    r.sh("git remote set-url fork ../nowhere.git");
    r.refuses("submit", "push_failed");
    r.sh("git config --remove-section stack; git remote remove up; git remote remove fork");
    has(&r.refuses("submit", "no_remote"), "git remote add");
}

#[test]
fn a_dry_run_pushes_nothing() {
    let r = Repo::stacked(&[1]);
    r.log_events();
    let before = r.snapshot();
    has(&r.stack("submit --dry-run --complete"), "stack/p-t1 → main");
    assert_eq!(
        (r.snapshot(), r.origin().branches(), r.events()),
        (before, "main".into(), String::new())
    );
}

#[test]
fn hooks_hear_of_a_push_that_arrived_unrecorded() {
    let r = Repo::stacked(&[1]);
    r.log_events();
    r.sh("git push -q origin HEAD; stack submit");
    assert_eq!(r.events(), "pushed:t1 ready_for_review:t1");
}

#[test]
fn a_dry_run_refuses_where_fetched_commits_would_stop_the_push() {
    let r = Repo::stacked(&[1, 1]);
    r.stack("submit");
    r.other().sh("git fetch -q; git switch -q stack/p-t1; git commit -q --allow-empty -m theirs; git push -q");
    r.sh("git fetch -q; echo more >f2.1; stack amend");
    assert_eq!(r.refuses("submit -n", "remote_changed"), r.refuses("submit", "remote_changed"));
    r.sh("stack sync; stack submit -n; stack submit");
    // A tracking ref that only lags is no reason.
    r.sh("git update-ref refs/remotes/origin/stack/p-t2 main; stack submit -n");
}

#[test]
fn from_the_middle_it_says_what_above_still_needs_a_push() {
    let r = Repo::stacked(&[1, 1, 1]);
    r.sh("stack submit; stack switch 2");
    lacks(&r.stack("submit"), "older version");
    r.sh("echo more >f2.1; stack amend");
    has(&r.stack("submit"), "older version of ticket 3 \"t3\"; `stack submit --all`");
    r.stack("phase add 3 more");
    has(&r.stack("submit"), "`stack submit 3 --draft`");
}

#[test]
fn what_the_remote_says_comes_before_what_the_hooks_say() {
    let r = Repo::stacked(&[1]);
    r.origin().script("hooks/post-receive", "echo from-the-remote");
    r.hook("ticket.pushed", "echo from-the-hook");
    has(&r.stack("submit"), "remote: from-the-remote\nfrom-the-hook\n");
}

#[test]
fn upstreams_are_written_as_git_reads_them_whatever_the_names_and_the_file() {
    for setup in [
        "true",
        "printf '[x]\\n\\ty = z' >>.git/config",
        "mv .git/config ../config; ln -s ../../config .git/config",
        "git config branch.stack/p-t3.description mine",
        "for it in a b; do git config --add branch.stack/p-t3.merge refs/heads/$it; done",
    ] {
        let r = Repo::stacked(&[1, 1, 1]);
        r.sh(r#"git branch -m stack/p-t1 'a"b#c;d'; git config branch.autoSetupRebase always"#);
        r.sh(&format!("{setup}; stack submit --all"));
        let upstreams = r.sh("git branch --format='%(upstream:short)'");
        assert_eq!(
            upstreams.replace("origin/main\n", "\n"),
            "origin/a\"b#c;d\n\norigin/stack/p-t2\norigin/stack/p-t3"
        );
        assert_eq!(r.sh("git config --get-regexp 'branch.*rebase' true | wc -l").trim(), "3");
        assert_eq!(r.sh("find .git/config -type f -perm 600; find .git -name config.lock"), "");
    }
}

#[test]
fn setting_upstreams_keeps_the_settings_private() {
    for setup in
        ["true", "git branch -qu origin/main", "git config branch.stack/p-t1.description x"]
    {
        let r = Repo::stacked(&[1, 1]);
        r.sh(&format!("{setup}; chmod 600 .git/config; stack submit --all"));
        assert_eq!(r.sh("find .git/config -perm 600"), ".git/config", "{setup}");
        assert_eq!(
            r.sh("git rev-parse --abbrev-ref stack/p-t1@{upstream} @{upstream}"),
            "origin/stack/p-t1\norigin/stack/p-t2"
        );
    }
}
