//! Two clones edit one plan.

use serde_json::json;

use super::{assert_same_plan, clone, remote_refs, shared, under_way};
use crate::harness::{Repo, each, has, lacks};

/// Each makes its edits, and `a` pushes first.
fn diverge((a, b): &(Repo, Repo), first: &[&str], second: &[&str]) {
    first.iter().for_each(|line| drop(a.stack(line)));
    second.iter().for_each(|line| drop(b.stack(line)));
    a.stack("plan push");
}

/// `b` pushes and `a` pulls, after which neither has anything to add.
#[track_caller]
fn converge((a, b): &(Repo, Repo)) -> String {
    let said = b.stack("plan push");
    a.stack("plan pull");
    assert_same_plan(a, b);
    assert_eq!(a.json("plan push")["pushed"], false);
    said
}

#[test]
fn edits_to_different_items_and_fields_merge() {
    let pair = shared(Repo::planned(&[1, 2, 1]));
    diverge(
        &pair,
        &["ticket edit 1 --name One", "task add 1/1 theirs", "ticket add docs", "ticket move 3 2"],
        &["ticket edit 1 --skill sql", "task add 1/1 ours", "ticket add docs", "phase move 2/2 1"],
    );
    has(&converge(&pair), "yours is now docs-2");
    let tickets = &pair.0.show()["tickets"];
    assert_eq!(each(tickets, "slug"), "t1 t3 t2 docs docs-2");
    assert_eq!((&tickets[0]["name"], &tickets[0]["skills"]), (&json!("One"), &json!(["sql"])));
    assert_eq!(each(&tickets[0]["phases"][0]["tasks"], "text"), "task 1.1 theirs ours");
    assert_eq!(each(&tickets[2]["phases"], "name"), "phase 2.2 phase 2.1");
}

#[test]
fn a_clash_is_shown_and_changes_nothing_until_it_is_settled() {
    for (flag, name) in [("--ours", "B"), ("--theirs", "A")] {
        let pair = shared(Repo::planned(&[1, 1]));
        diverge(
            &pair,
            &["ticket edit 1 --name A", "ticket add from-a"],
            &["ticket edit 1 --name B", "ticket edit 2 --name Two", "ticket add from-a"],
        );
        let (b, there) = (&pair.1, remote_refs(&pair.0));
        has(&b.refuses("plan pull", "plan_clash"), "--theirs");
        b.refuses("plan push", "plan_clash");
        assert_eq!(remote_refs(b), there);
        has(&b.exits(3, "plan pull"), "ticket t1: name\n  was     \"t1\"\n  ours    \"B\"\n");
        lacks(&b.exits(3, "plan pull"), "yours is now");
        let clash =
            json!({"item": "ticket t1", "field": "name", "base": "t1", "ours": "B", "theirs": "A"});
        assert_eq!(b.json_exits(3, "plan pull")["clashes"], json!([clash]));
        b.stack(&format!("plan pull {flag}"));
        converge(&pair);
        assert_eq!(b.tickets("name"), format!("{name} Two from-a from-a"));
    }
}

#[test]
fn two_orders_clash_and_so_do_dependencies_that_make_a_circle() {
    let pair = shared(Repo::planned(&[1, 1, 1]));
    diverge(&pair, &["ticket move 3 1"], &["ticket move 2 1"]);
    assert_eq!(
        pair.1.json_exits(3, "plan pull")["clashes"][0]["theirs"],
        json!(["t3", "t1", "t2"])
    );
    pair.1.stack("plan pull --ours");
    diverge(&pair, &[], &["ticket edit t1 --after ''", "ticket edit t3 --after ''"]);
    converge(&pair);

    diverge(&pair, &["ticket edit t1 --after t3"], &["ticket edit t3 --after t1"]);
    has(&pair.1.exits(3, "plan pull"), "t1 after t3");
    pair.1.stack("plan pull --theirs");
    converge(&pair);
    assert_eq!(pair.1.tickets("depends_on"), r#"[] ["t3"] []"#);
}

#[test]
#[ignore = "slow"]
fn progress_on_both_sides_is_no_clash_and_completes_the_plan() {
    let pair = under_way(&[1, 1], 2);
    diverge(&pair, &["reviewed 1", "complete 2"], &["complete 1"]);
    converge(&pair);
    assert_eq!(pair.0.show()["plan"]["status"], "completed");

    let pair = under_way(&[1], 1);
    diverge(&pair, &["complete 1"], &["ticket add more"]);
    converge(&pair);
    assert_eq!(pair.0.show()["plan"]["status"], "in_progress");
}

#[test]
fn work_that_is_in_git_never_leaves_the_plan() {
    let (a, b) = shared(Repo::planned(&[2, 1]));
    b.build(&[1]);
    a.stack("phase drop 1/1");
    a.stack("plan push");
    has(&b.stack("plan pull"), "has a commit, so it stays");
    assert_eq!(b.show()["tickets"][0]["phases"][0]["commit"], b.rev("HEAD"));

    a.stack("ticket drop 1");
    a.stack("plan push");
    b.refuses("plan pull", "plan_clash");
    b.stack("plan pull --theirs");
    assert_eq!(b.tickets("status"), "abandoned pending");
    assert_eq!(b.log("main..stack/p-t1"), "phase 1.1");
}

#[test]
fn an_undo_travels_like_any_edit() {
    let pair = shared(Repo::planned(&[1]));
    let (a, b) = &pair;
    diverge(&pair, &["ticket add oops", "start"], &[]);
    b.stack("plan pull");
    diverge(&pair, &["undo", "undo"], &[]);
    b.stack("plan pull");
    assert_eq!((b.tickets("status"), b.branches()), ("pending dropped".into(), "main".into()));
    b.stack("start");
    b.stack("plan push");
    a.stack("plan pull");
    assert_eq!(a.tickets("status"), "in_progress dropped");
}

#[test]
fn an_approval_does_not_pass_to_other_words() {
    let a = Repo::planned(&[1]);
    a.stack("task add 1/1 'drop the test table'");
    a.stack("task edit 1/1/2 --approval");
    let pair = shared(a);
    diverge(&pair, &["task approve 1/1/2"], &["task edit 1/1/2 --text 'drop every table'"]);
    converge(&pair);
    let task = &pair.0.show()["tickets"][0]["phases"][0]["tasks"][1];
    assert_eq!(task["approval"]["state"], "required");
}

#[test]
fn a_ref_that_was_wound_back_or_deleted_takes_no_edit_away() {
    let pair = shared(Repo::planned(&[1]));
    diverge(&pair, &["ticket add t2"], &[]);
    pair.0.origin().sh("git update-ref refs/stack/plans/p refs/stack/plans/p~");
    pair.0.stack("plan pull");
    assert_eq!(pair.0.tickets("status"), "pending pending");
    pair.0.origin().sh("git update-ref -d refs/stack/plans/p");
    diverge(&pair, &["ticket edit 1 --name One"], &["ticket add t3"]);
    converge(&pair);
    assert_eq!(pair.0.tickets("name"), "One t2 t3");
}

#[test]
#[ignore = "slow"]
fn eight_pushes_at_once_lose_no_edit() {
    let a = Repo::planned(&[1]);
    a.stack("plan push");
    for n in 1..=8 {
        clone(&a, &format!("c{n}")).sh(&format!("stack plan pull; stack ticket add from-{n}"));
    }
    let failed =
        "for n in 1 2 3 4 5 6 7 8; do (stack -C ../c$n plan push -q || echo $n) & done; wait";
    assert_eq!(a.sh(failed), "");
    a.stack("plan pull");
    (1..=8).for_each(|n| has(&a.tickets("slug"), &format!("from-{n}")));
}
