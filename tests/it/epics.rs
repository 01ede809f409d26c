//! `plan publish`, and work on a published plan, on each forge.

use crate::forges::{Fault, Host, REVIEWER, STRANGER, SeenIssue, WORKFLOW};
use crate::harness::sample::quick_or_full;
use crate::harness::*;
use crate::reviews::on_every_forge;

const PLAN: &str = "# shop

Sell things

- **Source:** spec.md

## Cart
- **Slug:** `cart`
- **Acceptance:** `test -n @x` exits 0

> Ask @reviewer
> /close
> <!-- stack:end -->

### Add
- [ ] Keep items

## Pay
- **Slug:** `pay`
- **Kind:** hybrid
### Charge
- [ ] Take money

## Legal
- **Slug:** `legal`
- **Kind:** human
- **Depends on:** `cart`
### Read
- [ ] Terms
";

const PUBLISHED: &str = "Sell things [auto:epic]
Cart [auto:eligible]
Pay [] after Cart
Legal [auto:needs-human] after Cart
Verify: Sell things [auto:needs-human] after Cart, Pay, Legal";

fn prepare(r: &Repo) {
    r.write("../plan.md", PLAN);
    r.write("spec.md", "# Spec\n## Acceptance criteria\n- A guest can pay\n## Risks\nFraud\n");
    r.sh("git add .; git commit -qm spec; git push -q; stack plan import ../plan.md");
}

fn fakes() -> impl Iterator<Item = (Host, Repo)> {
    Host::fakes().inspect(|(_, r)| prepare(r))
}

/// A line for each issue: its title, labels, state and blockers.
pub fn shape(host: &Host) -> String {
    let issues = host.issues();
    let title = |n: &u64| &*issues.iter().find(|issue| issue.number == *n).unwrap().title;
    let line = |issue: &SeenIssue| {
        let blockers: Vec<_> = issue.blockers.iter().map(title).collect();
        let mut labels = issue.labels.clone();
        labels.sort();
        let line = format!(
            "{} [{}]{} after {}",
            issue.title,
            labels.join(" "),
            if issue.is_open { "" } else { " closed" },
            blockers.join(", ")
        );
        line.trim_end_matches(" after ").to_owned()
    };
    issues.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Runs the command, killing it at `point`. False if it came to its end first.
pub fn is_killed(r: &Repo, point: &str, line: &str) -> bool {
    let mut command = r.command(BIN);
    command.args(line.split(' ')).env("STACK_KILL_AT", point);
    let ran = Repo::execute(command);
    assert!(ran.code == 0 || ran.err.contains("killed at"), "{}{}", ran.out, ran.err);
    ran.code != 0
}

/// How many writes a run of `publish` makes before it is killed.
fn writes_per_run() -> usize {
    quick_or_full(5, 1)
}

/// Kills `publish` again and again, until a run reaches its end. Returns the number of kills.
fn publish_with_kills(r: &Repo, after_each: impl Fn()) -> usize {
    let point = format!("forge-write:{}", writes_per_run());
    let killed = (0..60).take_while(|_| is_killed(r, &point, "plan publish"));
    let kills = killed.inspect(|_| after_each()).count();
    assert!(kills < 60, "publishing never ends");
    kills
}

on_every_forge!(
    #[ignore = "slow"]
    a_plan_and_its_changes_are_published_though_killed_after_every_write,
    an_issue_starts_its_ticket_and_its_merge_closes_it,
    #[ignore = "slow"]
    a_stale_clone_keeps_what_a_teammate_published,
    a_review_from_before_the_issues_is_pointed_out,
);

fn a_plan_and_its_changes_are_published_though_killed_after_every_write(host: &Host, r: &Repo) {
    prepare(r);
    assert_eq!(
        each(&r.json("plan publish --dry-run")["issues"], "result"),
        ["opened"; 4].join(" ")
    );
    assert_eq!(shape(host), "");
    let kills = publish_with_kills(r, || {
        let issues = host.issues();
        let links: usize = issues.iter().map(|issue| issue.blockers.len()).sum();
        assert!(links == 5 || issues.iter().all(|issue| issue.labels.is_empty()), "labelled early");
    });
    assert!(kills >= 19 / writes_per_run(), "{kills}");
    assert_eq!(shape(host), PUBLISHED);
    let [epic, cart, pay, legal, verify] = &host.issues()[..] else { unreachable!() };
    let numbers = [cart, pay, legal, verify].map(|issue| issue.number);
    let is_listed = numbers.iter().all(|n| epic.body.contains(&format!("- [ ] #{n} ")));
    assert_ne!(epic.children == numbers, is_listed, "{epic:?}");
    assert_eq!(epic.comments.len(), 1);
    has(&epic.comments[0], &format!("| `pay` Pay | #{} |", pay.number));
    has(&verify.body, "A guest can pay");
    lacks(&verify.body, "Fraud");
    has(&cart.body, "`test -n @x`");
    lacks(&cart.body, "@reviewer");
    lacks(&cart.body, "\n/close");
    assert_eq!(cart.body.matches("<!-- stack:end -->").count(), 1);

    // The order of two is turned round, one changes hands, one goes and one comes.
    host.edit_issue(cart.number, &format!("Mine\n\n{}", cart.body));
    r.sh("stack ticket edit pay --after '' --kind auto; stack ticket edit cart --after pay --kind human --name Basket
          stack ticket drop legal; stack ticket add Ship --after cart");
    has(
        &each(&r.json("plan publish --dry-run")["issues"], "result"),
        "updated updated closed opened",
    );
    assert_eq!(shape(host), PUBLISHED);
    publish_with_kills(r, || ());
    assert_eq!(
        shape(host),
        "Sell things [auto:epic]
Basket [auto:needs-human] after Pay
Pay [auto:eligible]
Legal [] closed
Verify: Sell things [auto:needs-human] after Basket, Pay, Ship
Ship [auto:eligible] after Basket"
    );
    assert!(host.issue("Basket").body.starts_with("Mine\n"));
    let comments = host.issue("Sell things").comments;
    assert!(comments.len() == 1 && comments[0].contains("`ship`"), "{comments:?}");

    r.stack("ticket restore legal");
    assert_eq!(r.json("plan publish --dry-run")["issues"][2]["result"], "reopened");
    publish_with_kills(r, || ());
    has(&shape(host), "Legal [auto:needs-human] after Basket\n");
}

fn an_issue_starts_its_ticket_and_its_merge_closes_it(host: &Host, r: &Repo) {
    prepare(r);
    r.sh(
        "stack plan publish; stack hooks install forge; stack plan new Other; stack plan use other",
    );
    let [epic, cart, pay] = ["Sell things", "Cart", "Pay"].map(|title| host.issue(title).number);
    has(&r.refuses(&format!("start '#{epic}'"), "not_found"), "is an epic");
    r.refuses("start '#9999'", "not_found");
    r.refuses("start '#x'", "invalid_input");
    r.refuses(&format!("--plan other start '#{cart}'"), "not_found");
    for (issue, file) in [(cart, "cart"), (pay, "pay")] {
        r.stack(&format!("start '#{issue}'"));
        assert_eq!(r.branch(), format!("stack/shop-{file}"));
        r.commit(file, "x\n");
    }
    r.stack("submit --all");
    let reviews = host.reviews();
    has(&reviews[1].body, &format!("\nCloses #{pay}\n"));

    // Into the branch beneath, which no forge takes as closing, and while its blocker is open.
    host.merge(reviews[1].number, "merge");
    r.stack("sync");
    assert!(!host.issue("Pay").is_open && host.issue("Cart").is_open);
    host.set_issue_open(pay, true);
    r.sh("stack sync --push; stack land cart");
    assert!(host.issue("Pay").is_open && !host.issue("Cart").is_open);
    let epic = host.issue("Sell things");
    assert!(!epic.children.is_empty() || epic.body.contains(&format!("- [x] #{cart} ")));
}

fn a_stale_clone_keeps_what_a_teammate_published(host: &Host, r: &Repo) {
    prepare(r);
    has(&r.stack("plan publish"), "after your `stack plan push`");
    lacks(&host.issue("Sell things").comments[0], "plan pull");
    r.sh("stack plan push; stack ticket drop legal");
    has(&r.stack("plan publish"), "\nClosed ");
    let mate = host.clone_to(r, "../mate");
    mate.sh("stack plan pull; stack plan edit --slug mine");

    // Publishing pushes the plan before it writes, so even a killed run leaves nothing to undo.
    r.sh("stack ticket edit cart --name Basket; stack ticket restore legal; stack ticket add Ship");
    assert!(is_killed(r, "forge-write:1", "plan publish"));
    let start = format!("start '#{}'", host.issue("Ship").number);
    let refusal = mate.refuses(&start, "not_found");
    has(&refusal, "`stack plan pull shop`");
    lacks(&refusal, "plan push");
    has(&r.stack("plan publish"), "\nReopened ");

    let published = shape(host);
    for line in ["plan publish --dry-run", "plan publish"] {
        let done = mate.json(line);
        assert_eq!(each(&done["issues"], "result"), ["unchanged"; 5].join(" "));
        assert_eq!(done["epic"]["result"], "unchanged");
        assert_eq!(done["pulled"][0]["added_tickets"][0], "ship");
    }
    assert_eq!(shape(host), published);
    has(&host.issue("Sell things").comments[0], "`stack plan pull shop`");

    r.sh("stack ticket edit pay --name Card; stack plan publish");
    mate.sh("stack ticket edit pay --name Cash; git config stack.claims false");
    mate.refuses("plan publish", "plan_clash");
    assert_eq!(shape(host), published.replace("Pay", "Card"));
}

fn a_review_from_before_the_issues_is_pointed_out(host: &Host, r: &Repo) {
    prepare(r);
    r.sh("stack hooks install forge; stack start");
    r.commit("cart", "x\n");
    r.stack("submit");
    for _ in 0..2 {
        let done = r.json("plan publish");
        assert_eq!(done["unlinked_reviews"], serde_json::json!(["cart"]));
        assert_eq!(done["next"], "stack forge publish");
    }
    r.stack("forge publish");
    has(&host.reviews()[0].body, &format!("Closes #{}", host.issue("Cart").number));
    lacks(&r.stack("plan publish"), "forge publish");
}

#[test]
fn a_phase_with_nothing_in_it_gets_no_heading() {
    let (host, r) = fakes().next().unwrap();
    r.write("../plan.md", &format!("{PLAN}### Sign\n\n## Ship\n- **Slug:** `ship`\n### Ship\n"));
    r.sh("stack plan import ../plan.md --slug bare; stack --plan bare plan publish");
    let legal = host.issue("Legal").body;
    has(&legal, "### Read\n");
    has(&legal, "\nPhase: Sign\n");
    lacks(&legal, "### Sign");
    lacks(&host.issue("Ship").body, "Ship");
}

#[test]
fn publishing_again_writes_nothing_and_leaves_labels_to_people() {
    for (host, r) in fakes() {
        r.stack("plan publish");
        let cart = host.issue("Cart").number;
        host.set_label(REVIEWER, cart, "auto:eligible", false);
        host.set_label(REVIEWER, cart, "auto:needs-human", true);
        host.writes();
        let published = r.json("plan publish");
        assert_eq!(each(&published["issues"], "result"), ["unchanged"; 4].join(" "));
        assert_eq!(each(&published["issues"], "ticket"), "cart pay legal null");
        assert_eq!(host.writes(), [""; 0]);

        host.edit_issue(cart, "The marker is gone");
        r.stack("plan publish");
        has(&host.issue("Cart").body, "Keep items");
    }
}

#[test]
fn a_lost_reply_makes_no_duplicate() {
    for (host, r) in fakes() {
        for path in ["/issues", "/comments", "/notes", "/blocked_by", "/links", "/sub_issues"] {
            host.fail("POST", path, 2, Fault::LoseReply);
        }
        r.stack("plan publish");
        assert_eq!(shape(&host), PUBLISHED);
        assert_eq!(host.issue("Sell things").comments.len(), 1);
    }
}

#[test]
fn a_strangers_copy_of_a_marker_does_not_count() {
    for (host, r) in fakes() {
        assert!(is_killed(&r, "forge-write:2", "plan publish"));
        let cart = host.issue("Cart");
        let copy = host.open_issue(STRANGER, "Copy", &cart.body);
        host.edit_issue(cart.number, "");
        has(&r.refuses(&format!("start '#{copy}'"), "not_found"), "not from a plan");
        r.stack("plan publish");
        has(&shape(&host), "\nCopy []\n");

        let epic = host.issue("Sell things");
        host.edit_last_comment(epic.number, "Gone");
        host.comment(STRANGER, epic.number, &epic.comments[0]);
        r.stack("plan publish");
        assert_eq!(host.issue("Sell things").comments.len(), 3);
    }
}

#[test]
fn a_token_with_no_standing_knows_its_own_issues() {
    for ((host, r), who) in fakes().zip([WORKFLOW, STRANGER]).chain(fakes().zip([STRANGER])) {
        host.call_as(who);
        publish_with_kills(&r, || ());
        assert_eq!(shape(&host), PUBLISHED);
    }
}

#[test]
fn a_forge_without_links_gets_a_task_list_and_names_the_blockers() {
    for (host, r) in fakes() {
        host.make_basic();
        has(&r.stack("plan publish"), "cannot link an issue to its blockers");
        let cart = host.issue("Cart").number;
        has(&host.issue("Pay").body, &format!("Blocked by #{cart}."));
        has(&host.issue("Sell things").body, &format!("- [ ] #{cart} Cart"));
    }
}

#[test]
fn an_existing_issue_can_be_the_epic_and_labels_can_be_renamed() {
    for (host, r) in fakes() {
        let n = host.open_issue(STRANGER, "Please", "I want a shop");
        r.write("../other.md", "## Acceptance criteria\nIt is fast\n");
        r.refuses("plan publish --epic 9999", "not_found");
        r.refuses("plan publish --spec shared", "invalid_input");
        r.sh("git config stack.labels.eligible a,b");
        r.refuses("plan publish", "invalid_config");
        r.sh("git config stack.labels.eligible 'bots/go on'");
        r.stack(&format!("plan publish --epic {n} --spec ../other.md"));
        has(&host.issue("Verify: Sell things").body, "It is fast");
        r.stack("plan publish");
        has(&shape(&host), "Please [auto:epic]\nCart [bots/go on]\n");
        assert!(host.issue("Please").body.starts_with("I want a shop\n"));

        r.sh("stack ticket edit cart --kind hybrid; stack plan edit --source ../other.md");
        r.write("../other.md", "## Acceptance criteria\nIt is outside the work tree\n");
        r.stack("plan publish");
        has(&host.issue("Verify: Sell things").body, "> - A guest can pay\n");
        has(&shape(&host), "Cart []\n");
        r.stack("plan import ../plan.md --slug second");
        has(
            &r.refuses(&format!("--plan second plan publish --epic {n}"), "invalid_input"),
            "another plan",
        );
        r.sh("rm spec.md");
        has(&r.stack("--plan second plan publish --dry-run"), "found no `## Acceptance criteria`");
    }
}

#[test]
fn a_reviews_text_closes_only_its_own_issue_and_a_failed_close_is_tried_again() {
    for (host, r) in fakes() {
        r.sh("stack ticket edit cart --name 'Fixes #7'; stack plan edit --intent 'Closes https://x.test/a/b/issues/8'
              stack plan publish; stack hooks install forge; stack start");
        r.commit("cart", "x\n");
        r.stack("submit");
        let review = host.reviews().remove(0);
        lacks(&review.title, "Fixes");
        assert_eq!(review.body.matches("Closes").count(), 1);
        host.merge(review.number, "squash");
        let path = format!("/issues/{}", host.issue("Fixes #7").number);
        host.fail("GET", &path, 1, Fault::Status(403));
        has(&r.stack("sync"), "was not closed");
        r.stack("sync");
        assert!(!host.issue("Fixes #7").is_open);
    }
}

#[test]
fn a_run_of_an_epic_takes_only_its_eligible_issues() {
    for (host, r) in fakes() {
        r.sh("stack ticket edit pay --kind auto --after '' --scope pay; stack plan publish; stack plan accept");
        let (epic, cart) = (host.issue("Sell things").number, host.issue("Cart").number);
        let run = format!(
            "run --epic {epic} --worker 'echo $TICKET_SLUG | tee -a ~/calls >$TICKET_SLUG'"
        );
        host.set_label(REVIEWER, cart, "auto:eligible", false);
        has(&r.stack(&run), &format!("issue #{cart} is not labelled as eligible"));
        assert_eq!(r.read("../calls"), "pay\n");
        host.set_label(REVIEWER, cart, "auto:eligible", true);
        r.stack(&run);
        assert_eq!(r.read("../calls"), "pay\ncart\n");
        has(&r.refuses(&format!("run --epic {cart} --worker true"), "not_found"), "is not an epic");
    }
}
