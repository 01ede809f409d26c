//! `stack mcp`. `.ci/mcp` also drives it through the official client SDK.

pub mod client;
mod gates;
mod hints;
mod people;
mod reach;
mod stream;

use client::Client;
use serde_json::{Value, json};

use crate::harness::{Repo, each, has, lacks};

#[test]
fn every_tool_has_a_closed_schema_hints_and_a_line_in_the_manual() {
    let repo = Repo::new();
    let tools = Client::of(&repo).request("tools/list", json!({}))["result"]["tools"].take();
    assert_eq!(
        each(&tools, "name"),
        "create_plan import_plan add_ticket add_phase add_task update_plan update_ticket update_phase \
         update_task move_ticket move_phase get_plan list_plans next status diff history draft_plan start_ticket switch_ticket \
         commit_phase verify_ticket submit_ticket_for_review amend_phase absorb reword_phase create_ticket commit fold_ticket squash_phase split split_by_plan \
         delete_ticket delete_phase restack sync continue abort undo redo get_feedback reply_to_feedback \
         render_plan_markdown load_skill"
    );
    assert!(tools.to_string().len() < 29_900, "{}", tools.to_string().len());
    let tools = tools.as_array().unwrap();
    let hinted = |hint: &str, is: bool| {
        each(
            &tools.iter().filter(|tool| tool["annotations"][hint] == is).cloned().collect(),
            "name",
        )
    };
    assert_eq!(
        hinted("readOnlyHint", true),
        "get_plan list_plans next status diff history render_plan_markdown load_skill"
    );
    assert_eq!(
        hinted("destructiveHint", false),
        "create_plan add_ticket add_phase add_task get_plan list_plans next status diff history start_ticket switch_ticket \
         commit_phase create_ticket split_by_plan render_plan_markdown load_skill"
    );
    for tool in tools {
        let schema = &tool["inputSchema"];
        assert_eq!(schema["additionalProperties"], false, "{tool}");
        for (name, property) in schema["properties"].as_object().unwrap() {
            assert!(property["type"].is_string(), "{name} of {tool}");
        }
        lacks(&schema.to_string(), "$ref");
        has(include_str!("../../docs/mcp.md"), &format!("`{}`", tool["name"].as_str().unwrap()));
    }
}

#[test]
fn the_editing_tools_build_a_plan() {
    let repo = Repo::new();
    let mut agent = Client::of(&repo);
    assert_eq!(agent.call("list_plans", json!({})), json!({ "plans": [] }));
    let tickets = json!([
        { "name": "One", "phases": [{ "name": "a", "tasks": ["x"] }] },
        { "name": "Two", "depends_on": [], "write_scope": ["src/**"], "acceptance": ["true"], "manual_checks": ["look"] },
    ]);
    let created = agent.call(
        "create_plan",
        json!({ "intent": "Why", "slug": "p", "type": "bug", "tickets": tickets }),
    );
    assert_eq!(created, json!({ "plan": "p", "tickets": ["one", "two"] }));
    assert_eq!(repo.json("history")["operations"].as_array().unwrap().len(), 1);

    assert_eq!(
        agent.call("add_ticket", json!({ "name": "Three", "kind": "human" }))["ticket"],
        "three"
    );
    assert_eq!(
        agent.call("add_phase", json!({ "ticket": 1, "name": "b", "tasks": ["y"] }))["phase"],
        "1/2"
    );
    assert_eq!(
        agent.call("add_task", json!({ "phase": "one/2", "text": "z", "detail": null }))["task"],
        "1/2/2"
    );
    agent.call("update_task", json!({ "task": "1/2/2", "text": "zz", "status": "done" }));
    agent.call("move_phase", json!({ "phase": "1/2", "position": 1 }));
    agent.call("update_phase", json!({ "phase": "1/2", "status": "dropped" }));
    agent.call("move_ticket", json!({ "ticket": "three", "position": 2 }));
    agent.call("update_ticket", json!({ "ticket": "three", "slug": "gone", "status": "dropped" }));
    agent.call("update_plan", json!({ "closed_decisions": ["No cache"] }));
    assert_eq!(repo.tickets("slug"), "one gone two");
    assert_eq!(repo.tickets("status"), "pending dropped pending");

    let whole = agent.call("get_plan", json!({}));
    assert_eq!(
        whole["tickets"][0],
        json!({ "position": 1, "slug": "one", "name": "One", "status": "pending", "phases": [
            { "position": 1, "name": "b", "tasks": [
                { "position": 1, "text": "y", "status": "pending" },
                { "position": 2, "text": "zz", "status": "done" }] },
            { "position": 2, "name": "a", "status": "dropped", "tasks": [
                { "position": 1, "text": "x", "status": "pending" }] }] })
    );
    let one = agent.call("get_plan", json!({ "ticket": "two" }));
    assert_eq!(one["plan"]["closed_decisions"], json!(["No cache"]));
    assert_eq!(one["tickets"], json!([whole["tickets"][2]]));
    assert_eq!(one["tickets"][0]["checks"], json!([{ "kind": "manual", "text": "look" }]));
    has(agent.call("render_plan_markdown", json!({})).as_str().unwrap(), "zz");

    agent.call("import_plan", json!({ "text": "# q\n\nOther.\n## t\n### u\n- [ ] v\n" }));
    has(&agent.refuses("next", json!({}), "ambiguous_plan"), "`plan`");
    assert_eq!(agent.call("next", json!({ "plan": "q" }))["ready"][0]["tool"], "start_ticket");
    agent.refuses("update_plan", json!({ "plan": "q", "status": "completed" }), "needs_input");
    agent.call("update_plan", json!({ "plan": "q", "status": "abandoned" }));
    assert_eq!(each(&agent.call("list_plans", json!({}))["plans"], "slug"), "p");
    agent.hang_up();
}

#[test]
fn wrong_calls_get_a_code_and_a_hint() {
    let repo = Repo::planned(&[1]);
    let mut agent = Client::of(&repo);
    has(&agent.refuses("add_ticket", json!({}), "invalid_input"), "`name`");
    has(
        &agent.refuses("add_ticket", json!({ "name": "x", "scope": [] }), "invalid_input"),
        "write_scope (array)",
    );
    for (tool, arguments, code) in [
        ("move_ticket", json!({ "ticket": 1, "position": -1 }), "invalid_input"),
        ("get_plan", json!({ "plan": 7 }), "invalid_input"),
        ("get_plan", json!({ "ticket": 9 }), "not_found"),
        ("add_task", json!({ "phase": "1/1", "text": "x", "dry_run": true }), "invalid_input"),
        ("add_ticket", json!({ "name": "x", "phases": [{ "name": " " }] }), "invalid_input"),
        ("update_ticket", json!({ "ticket": 1 }), "no_change"),
        ("update_ticket", json!({ "ticket": 1, "status": "completed" }), "not_started"),
        ("import_plan", json!({}), "invalid_input"),
        ("import_plan", json!({ "path": "-" }), "unreadable_file"),
        ("import_plan", json!({ "path": "/dev/stdin" }), "unreadable_file"),
        ("continue", json!({}), "nothing_in_progress"),
    ] {
        agent.refuses(tool, arguments, code);
    }
    let half = agent.fails(
        "update_ticket",
        json!({ "ticket": 1, "name": "New", "status": "reviewed" }),
        "not_started",
    );
    assert_eq!(half["changed"], true);
    let unknown = agent.request("tools/call", json!({ "name": "approve_ticket" }));
    assert_eq!(unknown["error"]["data"]["code"], "not_found");

    let folder = Repo::folder();
    Client::of(&folder).fails("next", json!({}), "not_a_repository");
    assert_eq!(folder.stack("mcp"), "");
}

#[test]
fn a_status_takes_the_lifecycle_and_fires_its_hooks() {
    let repo = Repo::stacked(&[1]);
    repo.log_events();
    let mut agent = Client::of(&repo);
    let mut set =
        |status: &str| agent.call("update_ticket", json!({ "ticket": 1, "status": status }));
    assert_eq!(set("reviewed")["status"], "reviewed");
    assert_eq!(set("reviewed")["changed"], false);
    assert_eq!(set("completed")["completed_plan"], true);
    assert_eq!(repo.events(), "reviewed:t1 completed:t1 plan.completed:");
}

#[test]
fn a_conflict_is_aborted_or_continued_and_undone() {
    let repo = Repo::stacked(&[1, 1]);
    repo.on_trunk("echo trunk >f1.1");
    let (mut agent, before) = (Client::of(&repo), repo.snapshot());
    let stopped = agent.fails("restack", json!({}), "conflict");
    assert_eq!(stopped["conflict"]["files"], json!(["f1.1"]));
    agent.call("abort", json!({}));
    assert_eq!(repo.snapshot(), before);

    agent.fails("restack", json!({}), "conflict");
    assert_eq!(agent.call("next", json!({}))["ready"][0]["tool"], "continue");
    repo.sh("echo both >f1.1; git add f1.1");
    assert_eq!(each(&agent.call("continue", json!({}))["restacked"], "slug"), "t1 t2");
    repo.assert_stacked();
    assert_eq!(agent.call("restack", json!({}))["changed"], false);

    let restacked = repo.snapshot();
    assert_eq!(agent.call("undo", json!({ "dry_run": true }))["undone"], "restack");
    assert_eq!(repo.snapshot(), restacked);
    agent.call("undo", json!({}));
    assert_eq!(repo.snapshot(), before);
}

#[test]
fn settings_are_read_anew_for_each_call() {
    let repo = Repo::planned(&[1]);
    let mut agent = Client::of(&repo);
    let mut branch = || -> Value {
        agent.call("start_ticket", json!({ "dry_run": true }))["ticket"]["branch"].take()
    };
    assert_eq!(branch(), "stack/p-t1");
    repo.sh("git config stack.branchPrefix me/");
    assert_eq!(branch(), "me/p-t1");
    assert_eq!(repo.branches(), "main");
}

#[test]
fn skills_are_prompts_and_name_only_tools_that_exist() {
    let repo = Repo::planned(&[1]);
    repo.write(".claude/skills/sql/SKILL.md", "---\ndescription: Queries\n---\nBind values.\n");
    let mut agent = Client::of(&repo);
    assert_eq!(
        each(&agent.request("prompts/list", json!({}))["result"]["prompts"], "name"),
        "plan execute"
    );
    let tools = agent.request("tools/list", json!({})).to_string();
    let names = regex::Regex::new("`([a-z]+_[a-z_]+)`").unwrap();
    for skill in ["plan", "execute"] {
        let prompt = agent
            .request("prompts/get", json!({ "name": skill, "arguments": { "request": "Go" } }));
        let messages = &prompt["result"]["messages"];
        let text = agent.call("load_skill", json!({ "name": skill }));
        assert_eq!(messages[0]["content"]["text"], text);
        assert_eq!(messages[1]["content"]["text"], "Go");
        let known =
            [&tools, include_str!("../../docs/reference.md"), "new_files for_user"].concat();
        names.captures_iter(text.as_str().unwrap()).for_each(|name| has(&known, &name[1]));
    }
    assert_eq!(each(&agent.call("load_skill", json!({}))["skills"], "name"), "plan execute sql");
    has(agent.call("load_skill", json!({ "name": "sql" })).as_str().unwrap(), "Bind values.");
    has(&agent.refuses("load_skill", json!({ "name": "sqll" }), "not_found"), "plan, execute, sql");
    let edited = agent.call("update_ticket", json!({ "ticket": 1, "skills": ["sql", "sqll"] }));
    has(&edited["warnings"].to_string(), "unknown skill: sqll;");
}
