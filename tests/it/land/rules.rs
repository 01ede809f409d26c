//! `land`, its dry run, `status` and `next` go by the forge's own rules.

use crate::forges::{Host, Protection, REVIEWER, STRANGER, Which, wait_for};
use crate::harness::*;
use crate::reviews::{fakes, on_every_forge, prepare, shape};

on_every_forge!(
    only_a_writers_approval_counts_and_trunks_rule_holds_for_the_whole_stack,
    an_optional_check_only_warns_and_a_required_one_is_named,
    #[ignore = "slow"]
    a_push_that_dismisses_an_approval_says_so_and_the_approval_is_gone,
    #[ignore = "slow"]
    a_dismissed_approval_takes_the_ticket_back,
    #[ignore = "slow"]
    auto_merge_is_set_on_the_bottom_review,
    #[ignore = "slow"]
    a_conflict_is_named_before_anything_is_merged,
    #[ignore = "slow"]
    a_branch_that_someone_elses_review_targets_stays,
);

/// The same refusal from the landing and from its dry run.
#[track_caller]
fn refusal(r: &Repo, exit: i32, line: &str) -> String {
    let [dry, real] =
        [" --dry-run", ""].map(|flag| r.json_exits(exit, &format!("{line}{flag}"))["error"].take());
    assert_eq!(dry, real);
    real["message"].as_str().unwrap().into()
}

fn only_a_writers_approval_counts_and_trunks_rule_holds_for_the_whole_stack(host: &Host, r: &Repo) {
    prepare(r, 2);
    host.protect(Protection { approvals: 1, ..Protection::default() });
    r.stack("submit --reviewer reviewer");
    host.approve_as(STRANGER, 1);
    has(&refusal(r, 3, "land"), "needs 1 approval from reviewer");
    has(&r.stack("status"), "needs 1 approval from reviewer");
    has(&r.stack("next"), "needs 1 approval from reviewer");
    lacks(&r.stack("next"), "stack land");
    host.approve(1);
    has(&refusal(r, 3, "land"), "the review of ticket 2");
    assert_eq!(shape(host), "t1>main:merged t2>main:open");
}

#[test]
fn only_admin_bypasses_a_rule_on_github() {
    bypasses(Which::Github);
}

#[test]
#[ignore = "needs gitea"]
fn only_admin_bypasses_a_rule_on_gitea() {
    bypasses(Which::Gitea);
}

fn bypasses(which: Which) {
    let (host, r) = Host::start(which);
    prepare(&r, 1);
    host.protect(Protection { approvals: 1, checks: vec!["ci"], ..Protection::default() });
    r.stack("submit");
    r.exits(3, "land");
    has(&r.stack("land --admin"), "despite: needs 1 approval; checks not started: ci");
    assert_eq!(shape(&host), "t1>main:merged");
}

fn an_optional_check_only_warns_and_a_required_one_is_named(host: &Host, r: &Repo) {
    prepare(r, 1);
    host.protect(Protection { checks: vec!["ci"], ..Protection::default() });
    r.stack("submit");
    has(&r.stack("land --dry-run"), "Would wait for checks");
    host.set_named_check(1, "lint", "failure");
    host.set_check(1, "failure");
    has(&refusal(r, 1, "land"), "(checks failed: ci)");
    has(&r.stack("next"), "(ci)");
    // A later run supersedes that one.
    host.set_check(1, "success");
    has(&r.stack("land"), "not required have failed on #1: lint");
}

fn a_push_that_dismisses_an_approval_says_so_and_the_approval_is_gone(host: &Host, r: &Repo) {
    prepare(r, 1);
    host.protect(Protection { approvals: 1, dismisses: true, ..Protection::default() });
    r.stack("submit");
    host.approve(1);
    r.sh("echo more >f1.1; stack amend");
    for line in ["submit --dry-run", "submit"] {
        has(&r.stack(line), "this push will dismiss the approval of #1 by reviewer");
    }
    wait_for("the dismissal", || {
        r.stack("forge status").contains("approval dismissed").then_some(())
    });
    r.exits(3, "land");
}

fn a_dismissed_approval_takes_the_ticket_back(host: &Host, r: &Repo) {
    prepare(r, 1);
    r.stack("submit");
    host.approve(1);
    r.stack("sync");
    assert_eq!(r.tickets("status"), "reviewed pending");
    host.dismiss_approvals(1);
    r.stack("forge status");
    lacks(&r.stack("status"), "reviewed");
    has(&r.stack("sync"), "No longer approved: 1 t1");
    assert_eq!(r.tickets("status"), "ready_for_review pending");
    r.sh("stack reviewed; stack sync");
    assert_eq!(r.tickets("status"), "reviewed pending");
}

fn auto_merge_is_set_on_the_bottom_review(host: &Host, r: &Repo) {
    prepare(r, 2);
    host.protect(Protection { checks: vec!["ci"], ..Protection::default() });
    r.stack("submit");
    host.set_check(1, "pending");
    for line in ["land --auto --dry-run", "land --auto", "land --auto"] {
        assert_eq!(each(&r.json(line)["scheduled"], "slug"), "t1");
    }
    assert_eq!(shape(host), "t1>main:open t2>t1:open");
    host.set_check(1, "success");
    wait_for("the merge", || shape(host).starts_with("t1>main:merged").then_some(()));
    // One that is ready is merged at once.
    host.set_check(2, "success");
    assert_eq!(each(&r.json("land --auto")["merged"], "slug"), "t1 t2");
}

fn a_conflict_is_named_before_anything_is_merged(host: &Host, r: &Repo) {
    prepare(r, 1);
    r.stack("submit");
    host.clone_beside(r).sh("echo clash >f1.1; git add .; git commit -qm clash; git push -q");
    wait_for("the conflict", || (r.run("land --dry-run").code != 0).then_some(()));
    has(&refusal(r, 1, "land"), "conflicts with its base");
    r.exits(3, "sync --push");
    r.sh("echo both >f1.1; git add f1.1; stack continue; stack land");
}

fn a_branch_that_someone_elses_review_targets_stays(host: &Host, r: &Repo) {
    prepare(r, 1);
    r.stack("submit");
    host.clone_beside(r).sh("git switch -qc theirs origin/stack/p-t1; echo x >x; git add x; git commit -qm x; git push -q origin theirs");
    host.open_review("theirs", "stack/p-t1");
    has(&r.stack("land"), "stack/p-t1 stays on origin: it is the base of #2");
    assert_eq!(host.reviews()[1].state, "open");
}

#[test]
fn an_unresolved_thread_stops_it_where_the_forge_says_so() {
    for (host, r) in fakes(1) {
        r.stack("submit");
        host.comment_on_line(REVIEWER, 1, ("f1.1", 1), "Why?");
        r.stack("land --dry-run");
        host.protect(Protection { resolved_threads: true, ..Protection::default() });
        has(&refusal(&r, 3, "land"), "threads unresolved");
    }
}

#[test]
#[ignore = "slow"]
fn it_waits_for_checks_then_follows_the_queue_and_says_why_a_review_left_it() {
    for (host, r) in fakes(2) {
        host.protect(Protection { queue: true, ..Protection::default() });
        r.stack("submit");
        host.set_check_after(1, 3, "success");
        host.with_model(|model| {
            model.passes_pushes = true;
            model.queue_failure = Some("its checks failed".into());
        });
        has(&r.exits(1, "land"), "removed from the merge queue (its checks failed)");
        assert_eq!(shape(&host), "t1>main:open t2>t1:open");
        has(&r.stack("land"), "#2: waiting for the merge queue");
        assert_eq!(shape(&host), "t1>main:merged t2>main:merged");
    }
}

#[test]
fn gitlab_has_manual_jobs_a_squash_setting_and_a_401_of_its_own() {
    let (host, r) = Host::start(Which::Gitlab);
    prepare(&r, 2);
    r.stack("submit");
    host.set_named_check(1, "deploy", "manual");
    has(&refusal(&r, 3, "land"), "checks wait for a person: deploy");
    host.set_named_check(1, "deploy", "success");
    host.with_model(|model| {
        (model.has_weak_token, model.always_squashes, model.passes_pushes) = (true, true, true)
    });
    has(&r.exits(1, "land"), "you may not merge into main");
    host.with_model(|model| model.has_weak_token = false);
    has(&r.stack("land"), "#1 was squashed, by the project's own setting");
    assert_eq!(r.sh("git rev-list --no-merges --count main"), "3");
}

#[test]
fn on_gitlab_one_approval_of_two_does_not_approve() {
    let (host, r) = Host::start(Which::Gitlab);
    prepare(&r, 1);
    host.protect(Protection { approvals: 2, ..Protection::default() });
    r.stack("submit");
    host.approve(1);
    assert_eq!(each(&r.json("sync")["approved"], "slug"), "");
}

#[test]
#[ignore = "needs gitea"]
fn on_gitea_an_approval_from_before_a_change_does_not_count_higher_in_the_stack() {
    let (host, r) = Host::start(Which::Gitea);
    prepare(&r, 2);
    host.protect(Protection { approvals: 1, dismisses: true, ..Protection::default() });
    r.stack("submit");
    (1..=2).for_each(|n| host.approve(n));
    r.sh("echo unseen >f2.1; stack amend");
    has(&r.stack("submit"), "will dismiss the approval of #2");
    wait_for("Gitea", || r.stack("forge status").contains("needs 1 approval").then_some(()));
    has(&refusal(&r, 3, "land"), "ticket 2");
}
