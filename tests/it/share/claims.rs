//! Two clones never take one ticket.

use super::{clone, remote_refs, shared};
use crate::harness::{Repo, has, lacks};

fn claim_ref(repo: &Repo) -> String {
    repo.origin().sh("git for-each-ref --format='%(refname)' refs/stack/claims")
}

/// Rewrites the one claim on the remote with `sed`.
fn edit_claim(repo: &Repo, script: &str) {
    repo.origin().sh(&format!(
        "blob=$(git show {0}:claim.json | sed '{script}' | git hash-object -w --stdin)
         tree=$(printf '100644 blob %s\\tclaim.json\\n' $blob | git mktree)
         git update-ref {0} $(git commit-tree -m edited $tree)",
        claim_ref(repo)
    ));
}

const EXPIRE: &str = r#"s/"expires_at": "[0-9]*/"expires_at": "2001/"#;

#[test]
#[ignore = "slow"]
fn of_eight_clones_one_gets_a_free_ticket_and_one_an_expired_claim() {
    let a = Repo::planned(&[1]);
    a.stack("plan push");
    let clones: Vec<Repo> = (1..=8).map(|n| clone(&a, &format!("c{n}"))).collect();
    clones.iter().for_each(|repo| drop(repo.stack("plan pull")));
    // The server holds each push until all have come, so every clone has seen the ticket as free.
    a.origin().script(
        "hooks/pre-receive",
        "touch arrived/$$; n=0
         while [ $(ls arrived | wc -l) -lt $(cat expected) ] && [ $((n += 1)) -lt 1200 ]; do sleep 0.1; done",
    );
    let mut rivals: Vec<&Repo> = clones.iter().collect();
    for count in [8, 7] {
        a.origin().sh(&format!("rm -rf arrived; mkdir arrived; echo {count} >expected"));
        let start = |repo: &&Repo| {
            format!("stack -C '{0}' start --json >'{0}.json' &\n", repo.root.display())
        };
        a.sh(&format!("{}wait", rivals.iter().map(start).collect::<String>()));
        assert!(a.origin().sh("ls arrived").lines().count() >= count);
        rivals.retain(|repo| repo.branches() == "main");
        assert_eq!(rivals.len(), count - 1);
        for loser in &rivals {
            has(&loser.read(&format!("{}.json", loser.root.display())), r#""code": "claimed""#);
        }
        edit_claim(&a, EXPIRE);
    }
}

#[test]
fn a_claimed_ticket_is_refused_by_name_and_passed_over_otherwise() {
    let a = Repo::planned(&[1, 1]);
    a.stack("ticket edit 2 --after ''");
    let (a, b) = shared(a);
    a.stack("start");
    let said = b.refuses("start 1", "claimed");
    has(&said, "Test <test@example.test>");
    b.refuses("start 1 --force", "claimed");
    b.refuses("start 1 --dry-run", "claimed");
    assert_eq!(b.json("start")["ticket"]["slug"], "t2");
    has(&said, "`stack plan pull` brings");
    // The hint's last command frees it.
    b.sh(said.split('`').nth(3).unwrap());
    b.stack("start 1");
}

#[test]
fn a_start_that_fails_gives_its_claim_back() {
    let (a, b) = shared(Repo::planned(&[1]));
    a.hook("pre-start", "exit 1");
    a.refuses("start", "hook_veto");
    assert_eq!(claim_ref(&a), "");
    b.stack("start");
}

#[test]
fn a_clone_can_take_its_own_claim_again_but_its_copy_cannot() {
    let (a, _) = shared(Repo::planned(&[1]));
    a.stack("start");
    a.stack("undo");
    a.sh("cp -R . ../copy");
    a.at("../copy").refuses("start", "claimed");
    a.stack("start");
}

#[test]
fn once_a_claim_is_released_the_pushed_plan_keeps_others_off() {
    let (a, b) = shared(Repo::planned(&[1, 1]));
    a.build(&[1]);
    a.stack("plan push");
    assert_ne!(claim_ref(&a), "");
    a.stack("submit");
    has(&a.stack("plan push"), "released: t1");
    has(&b.refuses("start", "claimed"), "ready for review in another clone");
    assert_eq!(claim_ref(&a), "");

    a.stack("start");
    lacks(&b.stack("plan push --release"), "released");
    has(&a.stack("plan push --release"), "released: t2");
    assert_eq!(claim_ref(&a), "");
}

#[test]
fn a_claim_of_a_newer_format_is_left_alone() {
    let (a, b) = shared(Repo::planned(&[1]));
    a.stack("start");
    edit_claim(&a, &format!(r#"{EXPIRE}; s/"format": 1/"format": 2/"#));
    let there = remote_refs(&a);
    b.refuses("start", "newer_format");
    assert_eq!(remote_refs(&a), there);
}

#[test]
fn only_a_shared_plan_needs_the_remote() {
    let (a, _) = shared(Repo::planned(&[1]));
    a.sh("mv ../origin.git ../away.git");
    has(&a.refuses("start", "fetch_failed"), "stack.claims false");
    a.stack("plan new local");
    a.stack("ticket add one --plan local");
    a.stack("start --plan local");
    a.sh("git config stack.claims false");
    a.stack("start --plan p");
}

#[test]
fn a_run_keeps_off_what_another_clone_has_begun_until_it_is_handed_over() {
    let a = Repo::planned(&[1, 1]);
    a.stack("ticket edit 2 --after '' --on trunk");
    a.stack("plan push");
    a.stack("start");
    let (a, b) = shared(a);
    b.stack("plan accept");
    let run = "run --worker 'echo work >$TICKET_SLUG'";
    has(&b.run(&format!("--json {run}")).out, "claimed by");
    assert_eq!(b.log("main..stack/p-t1"), "");
    assert_eq!(b.log("main..stack/p-t2"), "phase 2.1");
    a.refuses("start 2", "claimed");
    a.stack("plan push --release");
    b.stack(run);
    assert_eq!(b.log("main..stack/p-t1"), "phase 1.1");
}

#[test]
fn a_pull_names_who_has_a_ticket_and_next_keeps_off_it() {
    let (a, b) = shared(Repo::planned(&[1]));
    a.sh("stack start; stack plan push");
    has(&b.stack("plan pull"), "t1 is claimed by Test");
    let next = b.json("next");
    assert_eq!(next["ready"], serde_json::json!([]));
    has(&next["held"].to_string(), "is claimed by Test");
    a.stack("plan push --release");
    assert_eq!(b.json("plan pull")["next"], "stack switch 1");
}

#[test]
fn nothing_is_started_on_a_plan_that_was_abandoned_elsewhere() {
    let (a, b) = shared(Repo::planned(&[1]));
    a.sh("stack plan abandon; stack plan push");
    b.refuses("start", "plan_closed");
    assert_eq!(claim_ref(&a), "");
    has(&b.stack("plan pull"), "the plan is abandoned");
    b.sh("stack plan reopen; stack start");
}
