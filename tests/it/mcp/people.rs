//! An agent does not get past a ticket that needs a person.

use serde_json::json;

use super::Client;
use super::gates::reimport;
use crate::harness::{Repo, each, has};

#[test]
fn a_human_ticket_is_left_to_the_user() {
    let repo = Repo::planned(&[1, 1, 1]);
    repo.sh(
        "stack ticket edit 1 --kind human; stack ticket edit 3 --after ''; stack plan accept --yes",
    );
    let mut agent = Client::of(&repo);
    let next = agent.call("next", json!({}));
    assert_eq!(each(&next["ready"], "ticket"), "t3");
    assert_eq!(each(&next["for_user"], "ticket"), "t1");
    assert_eq!(agent.call("start_ticket", json!({ "dry_run": true }))["ticket"]["slug"], "t3");
    agent.refuses("start_ticket", json!({ "ticket": 1 }), "not_accepted");
    agent.call("update_ticket", json!({ "ticket": 3, "status": "dropped" }));
    has(&agent.refuses("start_ticket", json!({}), "not_accepted"), "human ticket");

    repo.sh("stack start 1; echo x >x");
    for (tool, arguments) in [
        ("commit_phase", json!({})),
        ("update_ticket", json!({ "ticket": 1, "status": "completed" })),
        ("update_ticket", json!({ "ticket": 1, "status": "reviewed" })),
        ("update_phase", json!({ "phase": "1/1", "status": "dropped" })),
        ("import_plan", reimport(&repo, |plan| plan["tickets"][0]["phases"] = json!([]))),
    ] {
        agent.refuses(tool, arguments, "not_accepted");
    }
    repo.stack("commit-phase");
    agent.call("update_ticket", json!({ "ticket": 1, "status": "completed" }));
    assert_eq!(agent.call("start_ticket", json!({}))["ticket"]["slug"], "t2");
}

#[test]
fn a_hybrid_ticket_is_worked_on_but_not_cut_short() {
    let repo = Repo::planned(&[1]);
    repo.sh("stack ticket edit 1 --kind hybrid; stack plan accept --yes; echo x >x");
    let mut agent = Client::of(&repo);
    agent.call("start_ticket", json!({}));
    let complete = json!({ "ticket": 1, "status": "completed" });
    agent.refuses("update_ticket", complete.clone(), "not_accepted");
    agent.call("commit_phase", json!({}));
    agent.call("update_ticket", complete);
}

#[test]
fn an_accepted_wait_for_a_person_stays() {
    for gate in ["--milestone", "--kind human", "--kind hybrid"] {
        let repo = Repo::planned(&[1, 1, 1]);
        repo.stack(&format!("ticket edit 1 {gate}"));
        let mut agent = Client::of(&repo);
        agent.call("update_ticket", json!({ "ticket": 2, "depends_on": [] }));
        agent.call("undo", json!({}));

        repo.stack("plan accept --yes");
        for (tool, arguments) in [
            ("update_ticket", json!({ "ticket": 2, "depends_on": [] })),
            ("update_ticket", json!({ "ticket": 3, "depends_on": [] })),
            ("move_ticket", json!({ "ticket": 1, "position": 3 })),
        ] {
            has(&agent.refuses(tool, arguments, "not_accepted"), "that order");
        }
        agent.call("update_ticket", json!({ "ticket": 3, "depends_on": [1] }));

        repo.build(&[1]);
        repo.stack("reviewed 1");
        agent.call("update_ticket", json!({ "ticket": 3, "depends_on": [] }));
    }
}
