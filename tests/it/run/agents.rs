//! The agents that are known by name, played by scripts; budgets and rate limits.

use super::*;

/// Each prints `$say` as its tool does, with 100 tokens.
const TOOLS: [(&str, &str, &str); 3] = [
    (
        "claude",
        "--permission-mode acceptEdits",
        r#"{"type":"result","is_error":false,"result":"%s","total_cost_usd":0.6,"usage":{"input_tokens":90,"output_tokens":10}}"#,
    ),
    (
        "codex",
        "--sandbox workspace-write",
        r#"{"type":"item.completed","item":{"type":"agent_message","text":"%s"}}\n{"type":"turn.completed","usage":{"input_tokens":90,"output_tokens":10}}"#,
    ),
    (
        "gemini",
        "--approval-mode auto_edit",
        r#"{"type":"message","role":"assistant","content":"%s"}\n{"type":"result","stats":{"input_tokens":90,"output_tokens":10}}"#,
    ),
];

fn install(r: &Repo, (name, _, json): (&str, &str, &str)) {
    let body = format!(
        r#"{PRELUDE}echo "$* token=$GH_TOKEN" >~/$STACK_ROLE-args
        if test $STACK_ROLE = worker; then work; say='Edited.\nRESULT: done'; else say='VERDICT: approve'; fi
        printf '{json}\n' "$say""#
    );
    r.script(&format!("../tools/{name}"), &body);
}

fn run_with_tools(r: &Repo, args: &str, status: i32) -> Value {
    let line = format!(
        "s=0; GH_TOKEN=secret PATH=~/tools:$PATH stack --json run {args} || s=$?; test $s = {status}"
    );
    serde_json::from_str(&r.sh(&line)).unwrap()
}

#[test]
fn a_named_agent_works_and_reviews_without_a_token_and_its_usage_is_recorded() {
    for tool @ (name, may_edit, _) in TOOLS {
        let r = graph(&[(1, "")]);
        install(&r, tool);
        r.stack(r#"ticket edit 1 --milestone --accept 'test -z "$GH_TOKEN"'"#);
        let report = run_with_tools(&r, &format!("--agent {name}"), 0);
        assert_eq!(report["tickets"][0]["usage"]["input_tokens"], 180);
        assert_eq!(report["usage"]["cost_usd"].as_f64(), (name == "claude").then_some(1.2));
        has(&r.read("../worker-args"), may_edit);
        lacks(&r.read("../reviewer-args"), may_edit);
        lacks(&(r.read("../worker-args") + &r.read("../reviewer-args")), "secret");
    }
}

#[test]
fn a_budget_stops_the_run_and_so_does_one_that_cannot_be_kept() {
    for (tool, budget, ended, reason) in [
        (0, "1", "done done waiting", "the budget is spent ($1.20, 200 tokens)"),
        (1, "0.2k", "done done waiting", "the budget is spent (200 tokens)"),
        (1, "5", "done waiting waiting", "no cost"),
    ] {
        let r = graph(&[(1, ""), (1, ""), (1, "")]);
        install(&r, TOOLS[tool]);
        let report =
            run_with_tools(&r, &format!("-j1 --agent {} --budget {budget}", TOOLS[tool].0), 3);
        assert_eq!(results(&report), ended);
        has(report["tickets"][2]["reason"].as_str().unwrap(), reason);
    }
}

#[test]
fn a_rate_limit_pauses_the_run_and_costs_no_try() {
    for limited in [
        "exit 75",
        r#"echo '{"type":"result","is_error":true,"result":"Claude AI usage limit reached|1000000000"}'; exit"#,
    ] {
        let r = graph(&[(1, "")]);
        worker(&r, &format!("if mkdir ~/once 2>/dev/null; then {limited}; fi; work"));
        has(&r.sh("stack run 2>&1"), "rate limit: waiting");
        assert_eq!((calls(&r), r.sh("git show stack/p-t1:t1/1.1")), ("t1 t1".into(), "1".into()));
    }
    let r = graph(&[(1, "")]);
    worker(&r, "echo 'Try again in 9 hours'; exit 75");
    has(&run_with_status(&r, "", 3)["tickets"][0]["hint"].to_string(), "stack.pauseLimit");
}
