//! The MCP server's tools and prompts, with their arguments and replies.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use super::json::add_types;
use super::record::Facts;
use super::scenario::Scenario;

/// The result of each request, from one server.
fn ask(scenario: &Scenario, requests: &[(&str, Value)]) -> Vec<Value> {
    let mut command = scenario.shell("exec stack mcp");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command.spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let client = json!({ "name": "test", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let mut results = Vec::new();
    for (id, (method, params)) in [("initialize", hello)].iter().chain(requests).enumerate() {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
        writeln!(input, "{request}").unwrap();
        let mut messages =
            output.by_ref().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let mut response = messages.find(|message| message["id"] == id).unwrap();
        assert!(response["result"].is_object(), "{request}: {response}");
        match id {
            0 => writeln!(input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)
                .unwrap(),
            _ => results.push(response["result"].take()),
        }
    }
    drop(input);
    assert!(server.wait().unwrap().success());
    results
}

/// The elements of a list, or a lone value as a list of one.
fn elements(value: &Value) -> Vec<&Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(list) => list.iter().collect(),
        lone => vec![lone],
    }
}

/// Adds what a schema allows to `allowed`, and the arguments that it requires to `required`.
fn add_schema(allowed: &mut Facts, required: &mut Facts, at: &str, schema: &Value) {
    assert!(schema["$ref"].is_null(), "{at}: this test does not follow references");
    for keyword in ["type", "enum", "const"] {
        for value in elements(&schema[keyword]) {
            let keyword = if keyword == "type" { "type" } else { "value" };
            allowed.add(at, format!("{keyword}={}", value.to_string().trim_matches('"')));
        }
    }
    for choice in ["anyOf", "oneOf"].into_iter().flat_map(|keyword| elements(&schema[keyword])) {
        add_schema(allowed, required, at, choice);
    }
    for item in elements(&schema["items"]) {
        add_schema(allowed, required, &format!("{at}[]"), item);
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        add_schema(allowed, required, &format!("{at}.{name}"), property);
    }
    for name in elements(&schema["required"]) {
        required.add(at, name.as_str().unwrap());
    }
}

#[test]
fn every_tool_takes_its_arguments_and_requires_no_new_one() {
    let scenario = Scenario::new();
    scenario.sh("init");
    let lists = ask(&scenario, &[("tools/list", json!({})), ("prompts/list", json!({}))]);
    let (mut allowed, mut required) = (Facts::default(), Facts::default());
    for tool in elements(&lists[0]["tools"]) {
        let name = tool["name"].as_str().unwrap();
        add_schema(&mut allowed, &mut required, name, &tool["inputSchema"]);
        let annotations = tool["annotations"].as_object().unwrap().iter();
        for (annotation, value) in annotations.filter(|(_, value)| value.is_boolean()) {
            allowed.add(name, format!("{annotation}={value}"));
        }
    }
    for prompt in elements(&lists[1]["prompts"]) {
        allowed.add("prompts", prompt["name"].as_str().unwrap());
    }
    allowed.assert_keeps("mcp-tools.tsv");

    let released = allowed.recorded("mcp-tools.tsv");
    let was_required = required.recorded("mcp-required.tsv");
    for (at, names) in required.0.iter().filter(|(at, _)| released.0.contains_key(*at)) {
        for name in names {
            assert!(was_required.has(at, name), "{at} now requires `{name}`");
        }
    }
}

#[test]
fn replies_keep_their_fields() {
    let mut scenario = Scenario::new();
    scenario.sh("init; plan 1 1; stack -q ticket edit 1 --accept true
                 stack -q start; line 1 ours; commit a
                 git switch -q main; line 1 theirs; git commit -qam trunk; stack -q switch 1; echo b >b");
    let calls = [
        ("add_ticket", json!({ "name": "t3", "kind": "human", "depends_on": [] })),
        ("add_phase", json!({ "ticket": "3", "name": "first", "tasks": ["one"] })),
        ("add_task", json!({ "phase": "3/1", "text": "two", "require_approval": true })),
        ("update_plan", json!({ "title": "Title", "closed_decisions": ["Decided"] })),
        ("update_ticket", json!({ "ticket": "2", "write_scope": ["**"] })),
        ("update_phase", json!({ "phase": "2/1", "detail": "Detail" })),
        ("update_task", json!({ "task": "2/1/1", "optional": true })),
        (
            "add_ticket",
            json!({ "name": "t4", "depends_on": [], "phases": [{ "name": "a" }, { "name": "b" }] }),
        ),
        ("move_phase", json!({ "phase": "4/2", "position": 1 })),
        ("move_ticket", json!({ "ticket": "4", "position": 3 })),
        ("start_ticket", json!({ "ticket": "2" })),
        ("next", json!({})),
        ("commit_phase", json!({})),
        ("amend_phase", json!({ "message": "Reworded" })),
        ("undo", json!({})),
        ("switch_ticket", json!({ "ticket": "1" })),
        ("verify_ticket", json!({})),
        ("submit_ticket_for_review", json!({})),
        ("restack", json!({})),
        ("continue", json!({})),
        ("abort", json!({})),
        ("sync", json!({ "dry_run": true })),
        ("get_plan", json!({})),
        ("get_plan", json!({ "ticket": "9" })),
        ("create_plan", json!({ "intent": "Other", "tickets": [{ "name": "only" }] })),
        ("import_plan", json!({ "text": "# Third\n## One\n- [ ] task\n" })),
        ("list_plans", json!({})),
    ];
    let requests = calls
        .each_ref()
        .map(|(tool, arguments)| ("tools/call", json!({ "name": tool, "arguments": arguments })));
    for ((tool, _), result) in calls.iter().zip(ask(&scenario, &requests)) {
        scenario.facts.add(tool, format!("isError={}", result["isError"]));
        add_types(&mut scenario.facts, tool, &result["structuredContent"]);
    }
    scenario.facts.assert_keeps("mcp-replies.tsv");
}
