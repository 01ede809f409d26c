//! Making and editing plans.

use serde_json::json;

use crate::harness::*;

#[test]
fn a_plan_needs_an_intent_and_gets_a_free_slug() {
    let r = Repo::new();
    has(&r.refuses("plan new", "usage"), "INTENT");
    r.refuses("plan new '  '", "invalid_input");
    assert!(!r.exists(".git/stack"));
    let slug = |line: &str| r.json(line)["plan"]["slug"].take();
    assert_eq!(slug("plan new 'Ship v2.0 (final)'"), "ship-v2-0-final");
    assert_eq!(slug("plan new 'Ship v2.0 final!'"), "ship-v2-0-final-2");
    assert_eq!(slug("plan new Other --slug ship-v2-0-final"), "ship-v2-0-final-3");
    assert_eq!(slug("plan new Other --slug '../My Plan'"), "my-plan");
    r.refuses("plan edit --plan my-plan --slug ship-v2-0-final", "slug_taken");
}

#[test]
fn ticket_slugs_are_unique_in_their_plan() {
    let r = Repo::planned(&[1]);
    r.stack("ticket add t1");
    r.stack("ticket add Other --slug t1");
    r.stack("ticket add 2024");
    assert_eq!(r.tickets("slug"), "t1 t1-2 t1-3 ticket-2024");
    r.refuses("ticket edit 2 --slug t1", "slug_taken");
    r.stack("plan new q");
    assert_eq!(r.json("--plan q ticket add t1")["ticket"]["slug"], "t1");
}

#[test]
fn an_edit_that_changes_nothing_is_an_error() {
    let r = Repo::planned(&[1]);
    for line in [
        "plan edit",
        "plan edit --intent 'The intent.'",
        "plan edit --branch ''",
        "ticket edit 1",
        "ticket edit 1 --slug t1",
        "ticket move 1 1",
        "ticket restore 1",
        "phase edit 1/1 --name 'phase 1.1'",
        "phase restore 1/1",
        "task edit 1/1/1",
        "task reopen 1/1/1",
    ] {
        r.refuses(line, "no_change");
    }
}

#[test]
fn names_slugs_and_skills_can_be_edited_after_a_start_but_a_status_never() {
    let r = Repo::stacked(&[1]);
    r.stack("complete");
    r.stack("ticket edit --name New --slug new --skill rust --skill sql");
    r.stack("phase edit new/1 --name Renamed");
    r.stack("plan edit --slug q --branch feature/X");
    let ticket = &r.show()["tickets"][0];
    assert_eq!((&ticket["name"], &ticket["skills"]), (&json!("New"), &json!(["rust", "sql"])));
    assert_eq!(
        (&ticket["branch"], &ticket["phases"][0]["name"]),
        (&json!("stack/p-t1"), &json!("Renamed"))
    );
    assert_eq!(r.json("ticket edit --skill ''")["ticket"]["skills"], json!([]));
    assert_eq!(r.json("plan edit --branch ''")["plan"]["branch"], json!(null));
    r.refuses("ticket edit 1 --status pending", "usage");
    r.refuses("plan edit --status in_progress", "usage");
}

#[test]
fn work_in_git_never_leaves_the_plan() {
    let r = Repo::planned(&[3, 1, 1, 1]);
    r.stack("start");
    r.commit("a", "a");
    assert_eq!(
        r.run("ticket drop 1").err,
        "error: ticket 1 \"t1\" has a branch, so it cannot be dropped\n\
         hint: `stack ticket abandon 1` takes it out of the stack and keeps the branch; \
         `stack ticket delete 1` deletes that too\n"
    );
    r.refuses("ticket move 3 5", "invalid_position");
    r.refuses("ticket move 3 0", "invalid_position");
    r.refuses("phase drop 1/1", "already_committed");
    r.refuses("phase move 1/3 1", "invalid_position");
    r.stack("ticket move t4 2");
    r.stack("phase move 1/3 2");
    assert_eq!(r.tickets("slug"), "t1 t4 t2 t3");
    assert_eq!(each(&r.show()["tickets"][0]["phases"], "name"), "phase 1.1 phase 1.3 phase 1.2");
}

#[test]
fn dropped_items_are_listed_and_can_be_restored() {
    let r = Repo::planned(&[2, 1, 1]);
    r.sh("stack ticket drop 2; stack phase drop 1/2; stack task drop 1/1/1");
    let first = &r.show()["tickets"][0];
    assert_eq!(r.tickets("status"), "pending dropped pending");
    assert_eq!(each(&first["phases"], "status"), "active dropped");
    assert_eq!(r.tickets("depends_on"), r#"[] ["t1"] ["t1"]"#);
    r.refuses("start 2", "dropped");
    r.refuses("task done 1/1/1", "dropped");
    r.refuses("task add 1/2 more", "dropped");
    r.sh("stack ticket restore 2; stack phase restore 1/2; stack task reopen 1/1/1");
    lacks(&r.show().to_string(), "dropped");
}

#[test]
fn a_restored_ticket_comes_after_the_started_ones() {
    let r = Repo::planned(&[1, 1]);
    r.sh("stack ticket drop 1; stack start");
    has(&r.stack("ticket restore 1"), "position 2");
    assert_eq!(r.tickets("slug"), "t2 t1");
}

#[test]
fn unknown_selectors_say_what_there_is() {
    let r = Repo::planned(&[1]);
    has(&r.refuses("start nope", "not_found"), "1 t1");
    for line in [
        "start 0",
        "start 99999999999999999999999",
        "phase drop 1",
        "phase drop 1/2",
        "phase drop 1/1/1",
        "task done 1/1",
        "task done 1/1/x",
        "task done //",
    ] {
        r.refuses(line, "not_found");
    }
    has(&r.refuses("--plan nope status", "not_found"), "the plans are: p");
}

#[test]
fn any_change_touches_its_plan_and_the_list_is_newest_first() {
    let r = Repo::planned(&[1]);
    r.sh("stack plan new q; stack plan new gone; stack --plan gone plan abandon; stack plan new done; stack --plan done plan complete");
    let slugs = |line: &str| each(&r.json(line)["plans"], "slug");
    assert_eq!(slugs("plan list"), "q p");
    r.stack("--plan p task start 1/1/1");
    assert_eq!(slugs("plan list"), "p q");
    assert_eq!(slugs("plan list --all"), "p done gone q");
}

#[test]
fn the_current_plan_is_the_flag_then_the_branch_then_the_choice_then_the_only_one() {
    let r = Repo::planned(&[1]);
    let current = |line: &str| r.json(line)["plan"]["slug"].take();
    assert_eq!(current("status"), "p");
    has(&r.stack("plan new q"), "next: stack ticket add NAME --plan q");
    has(&r.refuses("status", "ambiguous_plan"), "q, p");
    r.stack("plan use p");
    r.stack("plan use q");
    assert_eq!(current("status"), "q");
    r.stack("--plan p start");
    assert_eq!(current("status"), "p");
    assert_eq!(current("--plan q status"), "q");
    r.sh("git switch -q main; stack plan abandon");
    assert_eq!(current("status"), "p");
}

#[test]
fn a_plan_completes_with_its_last_ticket() {
    let r = Repo::stacked(&[1, 1]);
    r.log_events();
    r.sh("stack ticket add extra; stack ticket drop extra; stack plan accept; stack plan accept; stack complete 2");
    assert_eq!(r.show()["plan"]["status"], "accepted");
    has(&r.stack("complete 1"), "completes plan p");
    assert_eq!(r.events(), "plan.accepted: completed:t2 completed:t1 plan.completed:");
    r.refuses("ticket add more", "plan_closed");
    r.stack("ticket reopen 2");
    assert_eq!(r.show()["plan"]["status"], "in_progress");
}

#[test]
fn completing_an_unfinished_plan_takes_a_yes() {
    let r = Repo::planned(&[1]);
    has(&r.refuses("plan complete", "needs_input"), "--yes");
    r.stack("plan complete --yes");
    r.refuses("start", "plan_closed");
    r.refuses("plan accept", "plan_closed");
    r.sh("stack plan reopen; stack start");
}

#[test]
fn repeating_a_forward_move_changes_no_time_and_fires_no_hook() {
    let r = Repo::planned(&[1, 1]);
    r.refuses("reviewed 1", "not_started");
    r.log_events();
    r.build(&[1]);
    r.sh("stack submit; stack reviewed");
    let before = r.show();
    for field in ["started_at", "pushed_at", "status_changed_at"] {
        assert!(before["tickets"][0][field].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    }
    r.events();
    r.sh("stack reviewed; stack submit");
    assert_eq!((r.show(), r.events()), (before, String::new()));
}

#[test]
fn render_writes_the_plan_and_prints_its_path() {
    let r = Repo::planned(&[2, 1]);
    r.stack("ticket edit 1 --skill rust");
    r.build(&[1]);
    assert_eq!(
        r.run("plan render").out,
        format!("{}/.git/stack/plans/p/plan.md\n", r.root.display())
    );
    let text = r.read(".git/stack/plans/p/plan.md");
    assert_eq!(r.run("plan render --stdout").out, text);
    for part in [
        "enerated",
        "\n# p\n",
        "The intent.",
        "stack/p-t1",
        "stack/p-t2",
        "main",
        "rust",
        "- [x] task 1.1",
        "- [ ] task 1.2",
    ] {
        has(&text, part);
    }
    has(&text, &r.rev("HEAD")[..7]);
    lacks(&text, &r.rev("HEAD")[..8]);
}

#[test]
fn state_survives_git_clean_and_is_shared_by_worktrees() {
    let r = Repo::planned(&[1]);
    r.sh("git clean -qfdx; git worktree add -q ../tree; mkdir ../tree/deep");
    r.at("../tree/deep").stack("task done 1/1/1");
    assert_eq!(r.show()["tickets"][0]["phases"][0]["tasks"][0]["status"], "done");
}

#[test]
fn concurrent_writers_lose_nothing() {
    let r = Repo::new();
    r.sh("for i in 1 2 3 4; do stack plan new p -q & done; wait");
    r.sh("for i in 1 2 3 4 5 6 7 8; do stack --plan p ticket add t -q & done; wait");
    assert_eq!(r.json("plan list")["plans"].as_array().unwrap().len(), 4);
    assert_eq!(
        each(&r.json("--plan p plan show")["tickets"], "slug"),
        "t t-2 t-3 t-4 t-5 t-6 t-7 t-8"
    );
}
