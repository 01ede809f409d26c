//! Conflicts that the released binary stopped at. `continue` and `abort` end as they did with it.

use serde_json::json;

use super::record;
use super::scenario::Scenario;
use crate::forges::Host;

const ABORT: &str = "ok abort; reply nothing_in_progress continue";

/// Hooks that log what follows a rewrite: our events, and the commits that git is told of.
const LOGGING_HOOKS: &str = r#"
for event in ticket.pushed ticket.ready_for_review ticket.reviewed ticket.completed ticket.merged phase.committed plan.completed; do
    script .git/stack/hooks/$event 'echo "$STACK_EVENT $TICKET_SLUG $BASE_REF $HEAD_SHA" >>~/hooks.log'
done
script .git/hooks/post-rewrite '{ echo "post-rewrite $1"; cat; } >>~/hooks.log'
"#;

/// `setup` ends at a conflict, and `resolve` takes it to the end.
fn check(name: &str, setup: &str, resolve: &str) {
    let name = format!("paused/{name}");
    Scenario::record_repository(&name, &format!("init\n{setup}\n{LOGGING_HOOKS}"));

    let mut continued = Scenario::restored(&name);
    continued.step("continue", &format!("reply conflict continue\n{resolve}"));
    continued.step("undo", "ok undo");

    let mut aborted = Scenario::restored(&name);
    aborted.facts = continued.facts;
    aborted.step("abort", ABORT);
    aborted.facts.assert_keeps(&format!("{name}.tsv"));
}

/// ```text
/// main ─ t1 ─┬─ t2 ─ t3     t1 is done, and t2 stops at the second of its three commits.
///            └─ t4          t4 has a second conflict, and t5 is not started.
/// ```
#[test]
fn a_restack_of_a_forked_stack() {
    check(
        "restack",
        "plan 2 3 1 1 1; stack -q ticket edit 4 --on 1 --after 1
         stack -q start; commit a; commit b
         stack -q start; commit c; line 1 ours; commit d; commit e
         stack -q start; commit f; echo by-hand >g; git add g; git commit -qm 'by hand'
         stack -q start 4; line 20 ours; commit h
         git switch -q main; line 1 theirs; line 20 theirs; git commit -qam trunk
         stack -q switch 3; echo staged >>a; git add a; echo unstaged >>b; echo untracked >notes
         reply conflict restack",
        "git checkout -q --theirs shared; line 1 both; line 20 theirs; git add shared
         reply conflict continue
         git checkout -q --theirs shared; line 1 theirs; line 20 both; git add shared
         ok continue",
    );
}

/// The amended commit itself conflicts, and then the one that first changed the line.
#[test]
fn an_amend() {
    check(
        "amend",
        "plan 2 1 1
         stack -q start; commit a; commit b
         stack -q start; line 1 second; commit c
         stack -q start; commit d
         line 1 amended; git add shared; echo unstaged >>d
         reply conflict amend 1/1 -m 'A new message'",
        "git checkout -q --theirs shared; git add shared
         reply conflict continue
         git checkout -q --theirs shared; git add shared
         ok continue",
    );
}

/// Tickets 1 and 2 have their hunks, and ticket 3, above the checked-out one, conflicts.
#[test]
fn an_absorb() {
    check(
        "absorb",
        "plan 1 1 1 1
         stack -q start; line 1 first; commit a; stack -q start; commit b
         stack -q start; line 1 third; commit c; stack -q start; commit d
         stack -q switch 2; line 1 fixed; echo fixed >b; echo new >new
         reply conflict absorb",
        "git checkout -q --theirs shared; git add shared; ok continue",
    );
}

/// Ticket 1 is merged and checked out, and a teammate has pushed to ticket 4.
#[test]
fn a_sync_that_deletes_a_merged_branch_and_pushes() {
    check(
        "sync",
        "plan 1 1 1 1
         stack -q start; commit a; stack -q start; commit b
         stack -q start; line 1 ours; commit c; stack -q start; commit d
         stack -q submit; stack -q switch 1
         (teammate; git merge -q --squash origin/stack/p-t1; git commit -qm squashed
          line 1 theirs; git commit -qam trunk; git push -q
          git switch -q stack/p-t4; echo e >e; git add e; git commit -qm theirs; git push -q)
         reply conflict sync --push; rm -rf ../other",
        "git checkout -q --theirs shared; git add shared; ok continue",
    );
}

/// `ticket move` takes only tickets without a branch. This is how a started one moves.
#[test]
fn a_move_to_another_parent() {
    check(
        "reparent",
        "plan 1 2 1
         stack -q start; line 1 first; commit a
         stack -q start; commit b; line 1 second; commit c
         stack -q start; commit d
         reply conflict ticket edit 2 --on trunk --name Renamed",
        "git checkout -q --theirs shared; git add shared; ok continue",
    );
}

#[test]
fn an_abandoned_parent() {
    check(
        "abandon",
        "plan 1 1 1
         stack -q start; commit a
         stack -q start; line 1 first; commit b
         stack -q start; line 1 second; commit c
         reply conflict ticket abandon 2 --yes",
        "git checkout -q --theirs shared; git add shared; ok continue",
    );
}

/// The forge has merged ticket 1, and the restack of ticket 2 has stopped.
#[test]
fn a_land() {
    const NAME: &str = "paused/land";
    const FORGE: &str = "http://forge.test";
    if record::released_binary().is_some() {
        let (scenario, host) = Scenario::with_forge();
        scenario.replies(&format!(
            "plan 1 1 1; stack -q hooks install forge
             stack -q start; commit a; stack -q start; line 1 ours; commit b
             stack -q start; commit c; stack -q submit
             git switch -q main; line 1 theirs; git commit -qam trunk; git push -q; git reset -q --hard @^
             stack -q switch 3
             reply conflict land 2 --method merge
             git config --unset stack.forgeUrl; git remote set-url origin ../acme/shop.git
             rm -f .git/FETCH_HEAD ../acme/shop.git/FETCH_HEAD
             {LOGGING_HOOKS}"
        ));
        scenario.replace_in_databases(&host.url(), FORGE);
        scenario.pack(NAME);
    }
    let restore = || {
        let (scenario, host) = Scenario::with_forge();
        scenario.sh("cd; rm -rf work acme; mkdir work");
        scenario.unpack(NAME);
        scenario.replace_in_databases(FORGE, &host.url());
        scenario.sh(&format!("git config stack.forgeUrl {}", host.url()));
        // The fake forge keeps its pull requests in memory, so open them again before the merge.
        let merge =
            scenario.sh("cd ../acme/shop.git; git rev-parse main; git branch -f main main^");
        for (head, base) in
            [("stack/p-t1", "main"), ("stack/p-t2", "stack/p-t1"), ("stack/p-t3", "stack/p-t2")]
        {
            ureq::post(format!("{}/api/v3/repos/acme/shop/pulls", host.url()))
                .header("Authorization", format!("Bearer {}", host.token()))
                .content_type("application/json")
                .send(json!({ "title": head, "head": head, "base": base }).to_string())
                .unwrap();
        }
        scenario.sh(&format!("git -C ../acme/shop.git branch -f main {merge}"));
        (scenario, host)
    };
    let pull_requests = |host: &Host| {
        let all =
            host.reviews().into_iter().map(|it| format!("{}>{}:{}", it.head, it.base, it.state));
        all.collect::<Vec<_>>().join(" ")
    };

    let (mut continued, host) = restore();
    continued.step(
        "continue",
        "reply conflict continue; git checkout -q --theirs shared; git add shared; ok continue",
    );
    continued.facts.add("continue: forge", pull_requests(&host));
    // This is refused unless `continue` has recorded that the resolution is part of the landing.
    continued.sh("stack -q land 2 --method merge");
    continued.facts.add("land again: forge", pull_requests(&host));

    let (mut aborted, host) = restore();
    aborted.facts = continued.facts;
    aborted.step("abort", ABORT);
    aborted.facts.add("abort: forge", pull_requests(&host));
    aborted.facts.assert_keeps(&format!("{NAME}.tsv"));
}
