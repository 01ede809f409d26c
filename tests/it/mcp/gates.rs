//! No tool or field gets round an approval, an acceptance or trust.

use serde_json::{Value, json};

use super::Client;
use crate::harness::{Repo, has};

/// An `import_plan` that applies the plan's own export, as `change` leaves it.
pub fn reimport(repo: &Repo, change: impl FnOnce(&mut Value)) -> Value {
    let mut plan = repo.json("plan export");
    change(&mut plan);
    json!({ "text": plan.to_string(), "update": true })
}

#[test]
fn a_held_ticket_stays_held() {
    let repo = Repo::planned(&[1, 1]);
    repo.stack("ticket edit 1 --approval");
    let mut agent = Client::of(&repo);
    has(
        &agent.refuses("start_ticket", json!({ "ticket": 1 }), "approval_required"),
        "ask the user",
    );
    agent.refuses("update_ticket", json!({ "ticket": 1, "require_approval": false }), "no_change");
    agent.refuses("start_ticket", json!({ "ticket": 2 }), "blocked");
    for (tool, arguments) in [
        ("update_ticket", json!({ "ticket": 1, "status": "dropped" })),
        ("update_ticket", json!({ "ticket": 1, "status": "completed" })),
        ("update_ticket", json!({ "ticket": 2, "depends_on": [] })),
        ("move_ticket", json!({ "ticket": 2, "position": 1 })),
        ("update_task", json!({ "task": "1/1/1", "status": "done" })),
        (
            "import_plan",
            reimport(&repo, |plan| drop(plan["tickets"].as_array_mut().unwrap().remove(0))),
        ),
        ("undo", json!({})),
    ] {
        agent.refuses(tool, arguments, "approval_required");
    }

    repo.stack("ticket approve 1");
    let edited =
        agent.call("update_ticket", json!({ "ticket": 1, "detail": "Drop the table too" }));
    has(&edited["warnings"].to_string(), "needs approval again");
    agent.refuses("undo", json!({}), "approval_required");
    repo.stack("ticket approve 1");
    agent.call("start_ticket", json!({}));
}

#[test]
fn a_held_task_stays_held() {
    let repo = Repo::planned(&[2]);
    repo.sh("stack start; stack task edit 1/1/1 --approval; echo x >x");
    let mut agent = Client::of(&repo);
    for (tool, arguments) in [
        ("commit_phase", json!({})),
        ("update_task", json!({ "task": "1/1/1", "status": "done" })),
        ("update_task", json!({ "task": "1/1/1", "status": "dropped" })),
        ("update_phase", json!({ "phase": "1/1", "status": "dropped" })),
        ("update_ticket", json!({ "ticket": 1, "status": "abandoned" })),
        ("update_ticket", json!({ "ticket": 1, "status": "reviewed" })),
        (
            "import_plan",
            reimport(&repo, |plan| plan["tickets"][0]["phases"][0]["tasks"] = json!([])),
        ),
        ("undo", json!({})),
    ] {
        agent.refuses(tool, arguments, "approval_required");
    }
    repo.stack("task approve 1/1/1");
    agent.call("update_task", json!({ "task": "1/1/1", "detail": "And more" }));
    agent.refuses("commit_phase", json!({}), "approval_required");
}

#[test]
fn what_was_accepted_is_not_weakened_and_what_is_added_needs_accepting() {
    let repo = Repo::planned(&[1, 1]);
    repo.sh(
        "stack ticket edit 1 --accept true --scope a; stack ticket edit 2 --milestone --kind human
             stack plan edit --decision 'No cache'; stack plan accept --yes",
    );
    let mut agent = Client::of(&repo);
    for (tool, arguments) in [
        ("update_ticket", json!({ "ticket": 1, "acceptance": [] })),
        ("update_ticket", json!({ "ticket": 1, "write_scope": [] })),
        ("update_ticket", json!({ "ticket": 1, "write_scope": ["a", "b"] })),
        ("update_ticket", json!({ "ticket": 2, "milestone": false })),
        ("update_ticket", json!({ "ticket": 2, "kind": "auto" })),
        ("update_ticket", json!({ "ticket": 2, "status": "dropped" })),
        ("update_plan", json!({ "closed_decisions": [] })),
        ("undo", json!({})),
    ] {
        agent.refuses(tool, arguments, "not_accepted");
    }
    agent.call("add_task", json!({ "phase": "1/1", "text": "More" }));
    assert_eq!(repo.show()["plan"]["status"], "accepted");

    repo.sh("stack start; echo x >a; stack commit-phase");
    for (tool, arguments) in [
        ("update_ticket", json!({ "ticket": 1, "acceptance": ["true", "touch \"$HOME/ran\""] })),
        ("add_ticket", json!({ "name": "Extra" })),
    ] {
        has(&agent.call(tool, arguments)["warnings"].to_string(), "stack plan accept");
        assert_eq!(repo.show()["plan"]["status"], "in_progress");
        agent.refuses("verify_ticket", json!({}), "not_accepted");
        agent.refuses("submit_ticket_for_review", json!({}), "not_accepted");
        agent.refuses("update_ticket", json!({ "ticket": 1, "acceptance": [] }), "not_accepted");
        assert!(!repo.exists("../ran"));
        repo.stack("plan accept --yes");
    }
    assert_eq!(agent.call("verify_ticket", json!({}))["passed"], true);
    assert!(repo.exists("../ran"));
}

#[test]
fn an_agent_undoes_what_cost_the_acceptance() {
    let repo = Repo::planned(&[1]);
    repo.stack("plan accept --yes");
    let (mut agent, accepted) = (Client::of(&repo), repo.snapshot());
    for (tool, arguments) in [
        ("add_ticket", json!({ "name": "Extra" })),
        ("add_ticket", json!({ "name": "Extra", "kind": "human", "require_approval": true })),
        ("update_ticket", json!({ "ticket": 1, "acceptance": ["true"] })),
    ] {
        has(&agent.call(tool, arguments)["warnings"].to_string(), "`undo`");
        agent.call("add_ticket", json!({ "name": "Another" }));
        agent.call("undo", json!({}));
        assert_eq!(repo.show()["plan"]["status"], "in_progress");
        agent.call("undo", json!({}));
        assert_eq!(repo.snapshot(), accepted);
    }
    agent.refuses("undo", json!({}), "not_accepted");
}

/// A second clone, which has pulled the plan.
fn pulled(repo: &Repo) -> Repo {
    repo.sh("stack plan push --plan p; git clone -q --template= ../origin.git ../b");
    let clone = repo.at("../b");
    clone.stack("plan pull p");
    clone
}

#[test]
fn an_agent_does_not_undo_a_pull_that_cost_the_acceptance() {
    let a = Repo::planned(&[1]);
    let b = pulled(&a);
    b.stack("plan accept --yes");
    a.sh("stack ticket edit 1 --accept false; stack plan push");
    assert_eq!(b.json("plan pull")["needs_accept"], true);
    Client::of(&b).refuses("undo", json!({}), "not_accepted");
}

#[test]
fn accepting_a_closed_pulled_plan_lets_its_checks_run_and_leaves_it_closed() {
    let a = Repo::stacked(&[1]);
    a.sh("stack ticket edit 1 --accept true; stack submit; stack plan complete --yes");
    let b = pulled(&a);
    b.log_events();
    b.refuses("verify 1 --plan p", "not_accepted");

    let accepted = b.json("plan accept --yes --plan p");
    assert_eq!(accepted["changed"], true);
    assert_eq!(accepted["plan"]["status"], "completed");
    assert_eq!(accepted["commands"][0]["command"], "true");
    assert_eq!(b.events(), "");
    b.stack("verify 1 --plan p");
    b.refuses("plan accept --yes --plan p", "plan_closed");
}

#[test]
fn a_failing_check_is_not_skipped() {
    let repo = Repo::stacked(&[1]);
    repo.stack("ticket edit 1 --accept false");
    let mut agent = Client::of(&repo);
    for (tool, arguments, code) in [
        ("submit_ticket_for_review", json!({}), "verify_failed"),
        ("update_ticket", json!({ "ticket": 1, "status": "completed" }), "verify_failed"),
        ("update_ticket", json!({ "ticket": 1, "acceptance": ["true"] }), "not_accepted"),
        ("undo", json!({}), "not_accepted"),
        ("submit_ticket_for_review", json!({ "no_verify": true }), "invalid_input"),
        ("update_ticket", json!({ "ticket": 1, "merged": true }), "invalid_input"),
        ("update_plan", json!({ "status": "accepted" }), "invalid_input"),
    ] {
        agent.refuses(tool, arguments, code);
    }
}

#[test]
fn a_team_hook_that_nobody_trusted_is_skipped() {
    let repo = Repo::planned(&[1]);
    repo.script(".stack/hooks/ticket.started", "touch ../ran");
    assert_eq!(Client::of(&repo).call("start_ticket", json!({}))["hooks"][0]["result"], "skipped");
    assert!(!repo.exists("../ran"));
}
