//! `plan intake`, with scripted agents, on each forge.

use crate::epics::{is_killed, shape};
use crate::forges::{Fault, Host, READER, REVIEWER, STRANGER, Which, wait_for};
use crate::harness::sample::quick_or_full;
use crate::harness::*;
use crate::reviews::on_every_forge;

const DRAFT: &str = "---
slug: shop
source_prd: none
intent: Sell things
type: feature
---
# Shop

## Acceptance criteria
- The drafter's own

## Task 1: Cart
```yaml
depends_on: []
```
- [ ] Ask @reviewer

**Acceptance:**
- `touch ran` exits 0

## Task 2: Pay
```yaml
depends_on: [1]
```
- [ ] Take money
";

const REQUEST: &str = "I want a shop\n\n## Acceptance criteria\n- A guest can pay\n";

const PUBLISHED: &str = "Please [auto:epic]
Cart [auto:eligible]
Pay [auto:eligible] after Cart
Verify: Shop [auto:needs-human] after Cart, Pay";

/// Agents that print `../draft` and `../verdict`, and a stranger's issue that a member has labelled.
fn prepare(host: &Host, r: &Repo) -> u64 {
    r.write("../draft", DRAFT);
    r.write("../verdict", "VERDICT: approve\n");
    r.sh(r#"git config --global stack.drafter 'cat >"$HOME/prompt"; cat "$HOME/draft"'
            git config --global stack.agent 'cat >>"$HOME/reviews"; cat "$HOME/verdict"'"#);
    ask(host, "Please")
}

fn ask(host: &Host, title: &str) -> u64 {
    let n = host.open_issue(STRANGER, title, REQUEST);
    host.set_label(REVIEWER, n, "auto:plan", true);
    n
}

fn fakes() -> impl Iterator<Item = (Host, Repo, u64)> {
    Host::fakes().map(|(host, r)| {
        let n = prepare(&host, &r);
        (host, r, n)
    })
}

fn fresh(host: &Host, r: &Repo) -> Repo {
    r.sh("rm -rf ../ci");
    host.clone_to(r, "../ci")
}

/// One pass in a fresh clone, and what it did with each issue.
fn pass(host: &Host, r: &Repo) -> String {
    each(&fresh(host, r).json("plan intake")["issues"], "result")
}

fn claims(r: &Repo) -> usize {
    r.sh("git ls-remote origin 'refs/stack/claims/issues/*'").lines().count()
}

fn last_comment(host: &Host) -> String {
    host.issue("Please").comments.pop().unwrap()
}

fn approve(host: &Host, who: &str, n: u64) {
    host.set_label(who, n, "auto:plan-approved", true);
}

on_every_forge!(
    an_issue_becomes_an_epic_by_passes_in_fresh_clones,
    #[ignore = "slow"]
    a_pass_can_be_killed_after_any_write
);

fn an_issue_becomes_an_epic_by_passes_in_fresh_clones(host: &Host, r: &Repo) {
    let n = prepare(host, r);
    host.comment(STRANGER, n, "UNTRUSTED one");
    host.comment(READER, n, "Take cards");
    r.write("../draft", "QUESTIONS:\n- Which currency, @reviewer?\n");
    assert_eq!(each(&r.json("plan intake --dry-run")["issues"], "result"), "draft");
    assert_eq!((shape(host), claims(r)), ("Please [auto:plan]".into(), 0));
    assert_eq!(pass(host, r), "asked");
    assert_eq!((shape(host), claims(r)), ("Please [auto:needs-clarification]".into(), 1));
    has(&last_comment(host), "Which currency");
    has(&last_comment(host), "drafting resumes");
    lacks(&last_comment(host), "@reviewer");

    host.comment(STRANGER, n, "UNTRUSTED two");
    assert_eq!(pass(host, r), "waiting");
    host.comment(REVIEWER, n, "Euros");
    r.write("../draft", &DRAFT.replace("2: Pay", "2: Barter"));
    assert_eq!(pass(host, r), "proposed");
    for said in ["I want a shop", "Take cards", "Which currency", "Euros"] {
        has(&r.read("../prompt"), said);
    }
    has(&last_comment(host), "```mermaid\nflowchart TD");
    lacks(&last_comment(host), "Edit it freely");

    host.comment(REVIEWER, n, "Use money");
    r.write("../draft", DRAFT);
    assert_eq!(pass(host, r), "proposed");
    has(&r.read("../prompt"), "Barter");
    has(&r.read("../prompt"), "Use money");
    lacks(&(r.read("../prompt") + &r.read("../reviews")), "UNTRUSTED");
    assert_eq!((shape(host), claims(r)), ("Please [auto:plan-proposed]".into(), 1));

    // Neither a stranger's copy of an old proposal nor a change to the request is what was approved.
    let old = host.issue("Please").comments.into_iter().find(|text| text.contains("Barter"));
    host.comment(STRANGER, n, &old.unwrap());
    host.edit_issue(n, &REQUEST.replace("A guest can pay", "Anything goes"));
    approve(host, REVIEWER, n);
    r.write("../draft", "");
    let pull = format!("`stack plan pull shop-{n}`");
    has(&fresh(host, r).stack("plan intake"), &pull);
    has(&last_comment(host), &pull);
    assert_eq!((shape(host), claims(r)), (PUBLISHED.into(), 0));
    has(&host.issue("Verify: Shop").body, "A guest can pay");
    assert_eq!(r.at("../ci").sh("git worktree list | wc -l").trim(), "1");
    assert_eq!(pass(host, r), "");

    // Whoever takes the first issue gets the plan through the remote, and must accept its commands.
    let start = format!("start '#{}'", host.issue("Cart").number);
    has(&r.refuses(&start, "not_found"), &pull);
    r.stack(&format!("plan pull shop-{n}"));
    r.stack(&start);
    r.commit("cart", "x\n");
    r.refuses("verify", "not_accepted");
}

fn a_pass_can_be_killed_after_any_write(host: &Host, r: &Repo) {
    let n = prepare(host, r);
    let writes_per_run = quick_or_full(2, 1);
    let point = format!("forge-write:{writes_per_run}");
    let settle = |labels: &str, comments: usize, held: usize| {
        let killed = (0..60).take_while(|_| is_killed(r, &point, "plan intake")).count();
        assert!((2 / writes_per_run..60).contains(&killed), "{killed}");
        has(&shape(host), labels);
        assert_eq!((host.issue("Please").comments.len(), claims(r)), (comments, held));
    };
    r.write("../draft", "QUESTIONS:\n- Which currency?\n");
    settle("Please [auto:needs-clarification]", 1, 1);
    approve(host, REVIEWER, n);
    settle("Please [auto:needs-clarification]", 2, 1);
    host.comment(REVIEWER, n, "Euros");
    r.write("../draft", DRAFT);
    r.write("../verdict", "Too vague\nVERDICT: reject\n");
    settle("Please [auto:needs-human]", 4, 0);
    has(&last_comment(host), "Too vague");
    approve(host, REVIEWER, n);
    settle("Please [auto:needs-human]", 5, 0);
    has(&last_comment(host), "No proposal stands");
    r.write("../verdict", "VERDICT: approve\n");
    host.set_label(REVIEWER, n, "auto:plan", true);
    settle("Please [auto:plan-proposed]", 6, 1);
    approve(host, REVIEWER, n);
    settle(PUBLISHED, 7, 0);
    assert_eq!(r.sh("git worktree list | wc -l").trim(), "1");
}

#[test]
#[ignore = "slow"]
fn a_killed_pass_keeps_other_clones_off_until_its_claim_is_gone() {
    for (host, r, n) in fakes() {
        for point in ["claim-taken:1", "claim-renewed:1", "forge-write:1"] {
            assert!(is_killed(&r, point, "plan intake"));
            assert_eq!(pass(&host, &r), "busy");
        }
        r.stack("plan intake");
        approve(&host, REVIEWER, n);
        for point in ["forge-write:3", "forge-write:4", "plan-pushed:1"] {
            assert!(is_killed(&fresh(&host, &r), point, "plan intake"));
            r.sh(&format!("git push -q origin :refs/stack/claims/issues/{n}"));
        }
        assert_eq!(pass(&host, &r), "published");
        assert_eq!((shape(&host), claims(&r)), (PUBLISHED.into(), 0));
    }
}

#[test]
#[ignore = "slow"]
fn only_a_writers_approval_of_the_untouched_latest_proposal_counts() {
    for (host, r, n) in fakes() {
        // Before there is a proposal.
        assert!(is_killed(&r, "claim-renewed:1", "plan intake"));
        approve(&host, REVIEWER, n);
        r.stack("plan intake");
        assert_eq!(shape(&host), "Please [auto:plan-proposed]");
        approve(&host, READER, n);
        assert_eq!(pass(&host, &r), "waiting");
        assert_eq!(shape(&host), "Please [auto:plan-proposed]");
        has(&last_comment(&host), "somebody who may push");

        // While it is being drafted again, by a pass that dies between the proposal and its label.
        host.comment(REVIEWER, n, "Again");
        let drafter = "touch ~/began; until [ -e ~/go ]; do sleep 0.05; done; cat ~/draft";
        let mut command = r.command(BIN);
        command.args(["-q", "plan", "intake", "--drafter", drafter]);
        let mut drafting = command.env("STACK_KILL_AT", "forge-write:3").spawn().unwrap();
        wait_for("the drafter", || r.exists("../began").then_some(()));
        approve(&host, REVIEWER, n);
        r.write("../go", "");
        assert!(!drafting.wait().unwrap().success());
        has(&last_comment(&host), "Proposed plan");
        r.stack("plan intake");
        assert_eq!(shape(&host), "Please [auto:plan-proposed]");

        host.comment(REVIEWER, n, "Once more");
        assert_eq!(pass(&host, &r), "proposed");
        host.edit_last_comment(n, &last_comment(&host).replace("touch ran", "touch other"));
        approve(&host, REVIEWER, n);
        assert_eq!(pass(&host, &r), "handed_over");
        assert_eq!((shape(&host), claims(&r)), ("Please [auto:needs-human]".into(), 0));
    }
}

#[test]
fn silence_failure_and_closing_each_end_it_and_release_the_claim() {
    for (host, r, n) in fakes() {
        let again = || host.set_label(REVIEWER, n, "auto:plan", true);
        let has_ended =
            || assert_eq!((shape(&host), claims(&r)), ("Please [auto:needs-human]".into(), 0));
        r.stack("plan intake");
        host.age_comments(13);
        host.writes();
        assert_eq!(pass(&host, &r), "waiting");
        assert!(host.writes().iter().all(|write| write.ends_with("graphql")));
        host.age_comments(1);
        assert_eq!(pass(&host, &r), "handed_over");
        has_ended();

        again();
        let failed = r.json_exits(1, "plan intake --drafter 'echo SECRET >&2; exit 9'");
        assert_eq!(failed["error"]["code"], "draft_failed");
        lacks(&last_comment(&host), "SECRET");
        has_ended();

        again();
        r.stack("plan intake");
        host.set_issue_open(n, false);
        assert_eq!((pass(&host, &r), claims(&r)), ("released".into(), 0));
    }
}

#[test]
#[ignore = "slow"]
fn a_late_approval_publishes_or_is_taken_off_and_undoes_no_change() {
    for (host, r, n) in fakes() {
        let is_declined = |left: &str| {
            approve(&host, READER, n);
            assert_eq!(pass(&host, &r), "declined");
            assert_eq!((shape(&host), claims(&r)), (left.into(), 0));
            has(&last_comment(&host), "somebody who may push");
        };
        r.stack("plan intake");
        host.age_comments(14);
        assert_eq!(pass(&host, &r), "handed_over");
        has(&last_comment(&host), "`auto:plan-approved` to publish");
        is_declined("Please [auto:needs-human]");
        approve(&host, REVIEWER, n);
        assert_eq!(pass(&host, &r), "published");
        is_declined(PUBLISHED);

        r.sh("stack plan pull; stack ticket edit cart --name Basket; stack plan publish");
        approve(&host, REVIEWER, n);
        assert_eq!(pass(&host, &r), "published");
        assert_eq!(shape(&host), PUBLISHED.replace("Cart", "Basket"));
    }
}

#[test]
#[ignore = "slow"]
fn after_publishing_fails_another_approval_finishes_it() {
    for (host, r, n) in fakes() {
        host.edit_issue(n, "No criteria");
        r.stack("plan intake");
        approve(&host, REVIEWER, n);
        host.fail("POST", "/issues", 1, Fault::Status(403));
        has(&r.exits(1, "plan intake"), "add the label `auto:plan-approved`");
        assert_eq!((shape(&host), claims(&r)), ("Please [auto:needs-human]".into(), 0));

        let hook = "../acme/shop.git/hooks/update";
        r.script(hook, "case $1 in refs/stack/plans/*) exit 1;; esac");
        approve(&host, REVIEWER, n);
        fresh(&host, &r).exits(1, "plan intake");
        has(&shape(&host), "Please [auto:epic auto:needs-human]");
        assert_eq!(pass(&host, &r), "");
        r.sh(&format!("rm {hook}"));
        approve(&host, REVIEWER, n);
        assert_eq!(pass(&host, &r), "published");
        assert_eq!((shape(&host), claims(&r)), (PUBLISHED.into(), 0));
        has(&host.issue("Verify: Shop").body, "The drafter's own");

        // A teammate who only pulls the plan still links to its issues.
        r.sh(&format!(
            "stack plan pull shop-{n}; stack hooks install forge; stack plan accept -y; stack start"
        ));
        r.commit("cart", "x\n");
        r.stack("submit");
        has(&host.reviews()[0].body, &format!("Closes #{}", host.issue("Cart").number));

        host.set_label(REVIEWER, n, "auto:plan", true);
        assert_eq!(pass(&host, &r), "handed_over");
        has(&last_comment(&host), "an epic already");
    }
}

#[test]
fn a_pass_takes_the_oldest_request_that_the_project_asked_for() {
    for (host, r, n) in fakes() {
        host.set_label(REVIEWER, n, "auto:plan", false);
        host.set_label(STRANGER, n, "auto:plan", true);
        let own_work = host.open_issue(REVIEWER, "Mine", "");
        host.set_label(REVIEWER, own_work, "auto:in-progress", true);
        for title in ["Second", "Third"] {
            ask(&host, title);
        }
        r.sh("git config --global stack.labels.plan-proposed 'look at me'");
        assert_eq!(pass(&host, &r), "ignored proposed");
        assert_eq!(
            shape(&host),
            "Please [auto:plan]\nMine [auto:in-progress]\nSecond [look at me]\nThird [auto:plan]"
        );
        r.sh("git config --global --unset stack.agent");
        r.refuses("plan intake", "no_agent");
        has(&shape(&host), "Third [auto:plan]");
    }
}

#[test]
fn a_board_lets_through_only_what_is_ready_and_only_on_github() {
    let (host, r, n) = fakes().next().unwrap();
    let board = host.put_on_board(n, "Backlog");
    ask(&host, "No status");
    host.put_on_board(ask(&host, "Go"), "Ready");
    r.sh(&format!("git config stack.board {board}/views/3"));
    assert_eq!(each(&r.json("plan intake")["issues"], "title"), "Go");
    r.sh("git config stack.boardStatus backlog");
    assert_eq!(each(&r.json("plan intake")["issues"], "title"), "Go Please");

    let (host, r) = Host::start(Which::Gitlab);
    prepare(&host, &r);
    r.sh(&format!("git config stack.board {board}"));
    r.refuses("plan intake", "invalid_config");
}

#[test]
fn of_several_passes_at_once_one_drafts() {
    let (host, r, _) = fakes().next().unwrap();
    let clones: Vec<_> = (0..4).map(|n| host.clone_to(&r, &format!("../ci{n}"))).collect();
    let spawn = |clone: &Repo| clone.command(BIN).args(["-q", "plan", "intake"]).spawn().unwrap();
    let passes: Vec<_> = clones.iter().map(spawn).collect();
    passes.into_iter().for_each(|mut pass| assert!(pass.wait().unwrap().success()));
    assert_eq!(host.issue("Please").comments.len(), 1);
    assert_eq!((shape(&host), claims(&r)), ("Please [auto:plan-proposed]".into(), 1));
}
