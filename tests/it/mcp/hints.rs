//! Hints name tools and arguments, and following them works.

use serde_json::json;

use super::Client;
use crate::harness::{Repo, has, lacks};

#[test]
fn a_phase_is_added_to_a_lower_ticket_by_tools_alone() {
    let repo = Repo::stacked(&[1, 1]);
    repo.script(".git/hooks/post-checkout", "echo not the protocol");
    let mut agent = Client::of(&repo);
    agent.call("add_phase", json!({ "ticket": 1, "name": "More" }));
    repo.write("more", "more\n");
    for (tool, arguments, code) in [
        ("start_ticket", json!({ "ticket": 1 }), "already_started"),
        ("commit_phase", json!({ "phase": "1/2" }), "wrong_branch"),
    ] {
        has(&agent.refuses(tool, arguments, code), "`switch_ticket {ticket: 1}`");
    }
    assert_eq!(agent.call("next", json!({}))["ready"][0]["tool"], "switch_ticket");
    agent.call("switch_ticket", json!({ "ticket": 1, "dry_run": true }));
    assert_eq!(repo.branch(), "stack/p-t2");

    let switched = agent.call("switch_ticket", json!({ "ticket": 1 }));
    assert_eq!(switched["branch"], "stack/p-t1");
    assert_eq!(switched["next"]["tool"], "commit_phase");
    assert_eq!(agent.call("switch_ticket", json!({ "ticket": "t1" }))["changed"], false);
    assert_eq!(agent.call("commit_phase", json!({}))["new_files"], json!(["more"]));
    agent.call("restack", json!({}));
    repo.assert_stacked();
    assert_eq!(agent.call("switch_ticket", json!({ "ticket": "trunk" }))["branch"], "main");
}

#[test]
fn errors_speak_of_tools_and_arguments() {
    let repo = Repo::planned(&[1, 1]);
    repo.sh("stack ticket edit 1 --scope a --accept true; stack start; echo x >a; echo x >b");
    let mut agent = Client::of(&repo);
    for (tool, arguments, code, advice) in [
        ("commit_phase", json!({}), "out_of_scope", "`paths`"),
        ("switch_ticket", json!({ "ticket": 2 }), "not_started", "`start_ticket {ticket: 2}`"),
        ("submit_ticket_for_review", json!({}), "uncommitted_phases", "`draft`"),
        ("verify_ticket", json!({ "in_place": true }), "dirty_worktree", "`in_place`"),
        ("update_ticket", json!({ "ticket": 1 }), "no_change", "`get_plan`"),
        (
            "update_ticket",
            json!({ "ticket": 1, "status": "dropped" }),
            "already_started",
            "`update_ticket {ticket: 1, status: abandoned}`",
        ),
        ("get_plan", json!({ "slug": "p" }), "invalid_input", "ticket (string), plan (string)"),
    ] {
        let error = agent.refuses(tool, arguments, code);
        has(&error, advice);
        ["`--", "`stack ", "expected"].iter().for_each(|shell| lacks(&error, shell));
    }
    agent.call("commit_phase", json!({ "paths": ["a"] }));
}
