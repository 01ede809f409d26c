//! The agents that are known by name: their command lines, and the JSON that they print.

use serde_json::Value;

use crate::model::usage::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Tool {
    Claude,
    Codex,
    Gemini,
}

impl Tool {
    /// A command that is only such a name stands for the whole command line.
    pub fn named(command: &str) -> Option<Self> {
        command.trim().parse().ok()
    }

    /// `dollars` is what is left of the budget.
    pub fn command_line(self, may_edit: bool, dollars: Option<f64>) -> String {
        let mode = |flag: &'static str| if may_edit { flag } else { "" };
        match self {
            Self::Claude => format!(
                "claude -p --output-format stream-json --verbose{}{}",
                mode(" --permission-mode acceptEdits"),
                dollars
                    .map(|it| format!(" --max-budget-usd {:.2}", it.max(0.01)))
                    .unwrap_or_default()
            ),
            Self::Codex => {
                format!(
                    "codex exec --json --sandbox {} -",
                    if may_edit { "workspace-write" } else { "read-only" }
                )
            }
            Self::Gemini => format!(
                "gemini --skip-trust --output-format stream-json{} -p 'Do as the text above says.'",
                mode(" --approval-mode auto_edit")
            ),
        }
    }
}

/// What an agent's output comes to. It is told by its shape, so a command line of the user's own is read too.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Transcript {
    /// Its last message. `None` if the output is not one of these tools' JSON.
    pub text: Option<String>,
    pub error: Option<String>,
    pub usage: Usage,
}

impl Transcript {
    pub fn read(output: &str) -> Self {
        let mut transcript = Self::default();
        match serde_json::from_str(output) {
            Ok(document) => transcript.add(&document),
            Err(_) => output.lines().filter_map(event).for_each(|it| transcript.add(&it)),
        }
        transcript
    }

    fn add(&mut self, event: &Value) {
        let text =
            |pointer: &str| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        match event["type"].as_str() {
            // Claude Code.
            Some("result") if event["is_error"].is_boolean() => {
                self.text = text("/result").or(Some(String::new()));
                let is_limit = self.text.iter().any(|it| it.starts_with("Claude AI usage limit"));
                let is_cut_short = text("/subtype").is_some_and(|it| it.starts_with("error"));
                self.error = text("/result")
                    .or(text("/subtype"))
                    .filter(|_| event["is_error"] == true || is_limit || is_cut_short);
                self.usage +=
                    Usage { cost_usd: event["total_cost_usd"].as_f64(), ..tokens(&event["usage"]) };
            }
            // Codex.
            Some("item.completed") if event["item"]["type"] == "agent_message" => {
                self.text = text("/item/text")
            }
            Some("turn.completed") => self.usage += tokens(&event["usage"]),
            Some("turn.failed") => self.error = text("/error/message"),
            // Gemini CLI, which sends a message in pieces.
            Some("message") if event["role"] == "assistant" => {
                self.text.get_or_insert_default().extend(text("/content"));
            }
            Some("tool_use") if event["tool_name"].is_string() => self.text = Some(String::new()),
            Some("result") if event["stats"].is_object() || event["status"] == "error" => {
                self.error = text("/error/message");
                self.usage += tokens(&event["stats"]);
            }
            None if event["response"].is_string() && event["stats"].is_object() => {
                (self.text, self.error) = (text("/response"), text("/error/message"));
                let models = event["stats"]["models"].as_object().into_iter().flatten();
                models.for_each(|(_, model)| self.usage += tokens(&model["tokens"]));
            }
            _ => {}
        }
    }
}

fn event(line: &str) -> Option<Value> {
    line.starts_with('{').then(|| serde_json::from_str(line).ok())?
}

fn tokens(counts: &Value) -> Usage {
    let sum = |names: &[&str]| {
        names.iter().filter_map(|it| counts[it].as_u64()).fold(0, u64::saturating_add)
    };
    let input =
        ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "prompt"];
    Usage {
        input_tokens: sum(&input),
        output_tokens: sum(&["output_tokens", "candidates"]),
        cost_usd: None,
    }
}

/// One line of a tool's output, as a person would read it in a log.
pub(super) fn readable(line: &str) -> String {
    let Some(event) = event(line) else { return format!("{line}\n") };
    if event["role"] == "assistant" {
        return event["content"].as_str().unwrap_or_default().to_owned();
    }
    let blocks = event["message"]["content"].as_array().filter(|_| event["type"] == "assistant");
    let item = (event["type"] == "item.completed").then(|| &event["item"]);
    let parts = blocks.into_iter().flatten().chain(item).chain([&event, &event["error"]]);
    let fields = [
        "/name",
        "/tool_name",
        "/text",
        "/message",
        "/command",
        "/input/command",
        "/input/file_path",
    ];
    let lines = parts.map(|part| {
        fields.iter().filter_map(|it| part.pointer(it)?.as_str()).collect::<Vec<_>>().join(" ")
    });
    let start = if event["tool_name"].is_string() { "\n" } else { "" };
    lines.filter(|it| !it.is_empty()).map(|it| format!("{start}{it}\n")).collect()
}

#[test]
fn each_tools_answer_and_usage_are_read() {
    let claude = r#"{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"a.rs"}}]}}
a warning
{"type":"result","is_error":false,"result":"Done.","total_cost_usd":0.5,"usage":{"input_tokens":2,"cache_read_input_tokens":5,"output_tokens":3}}"#;
    let codex = r#"{"type":"item.completed","item":{"type":"agent_message","text":"Looking."}}
{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}
{"type":"turn.completed","usage":{"input_tokens":7,"cached_input_tokens":5,"output_tokens":3}}"#;
    let gemini = r#"{"type":"message","role":"assistant","content":"Looking.","delta":true}
{"type":"tool_use","tool_name":"read_file"}
{"type":"message","role":"assistant","content":"Do","delta":true}
{"type":"message","role":"assistant","content":"ne.","delta":true}
{"type":"result","status":"success","stats":{"input_tokens":7,"output_tokens":3}}"#;
    let whole = r#"{ "response": "Done.",
        "stats": {"models": {"m": {"tokens": {"prompt": 7, "candidates": 3}}}} }"#;
    for (output, cost_usd) in [(claude, Some(0.5)), (codex, None), (gemini, None), (whole, None)] {
        let usage = Usage { input_tokens: 7, output_tokens: 3, cost_usd };
        assert_eq!(
            Transcript::read(output),
            Transcript { text: Some("Done.".into()), error: None, usage }
        );
    }
    assert_eq!(claude.lines().map(readable).collect::<String>(), "Edit a.rs\na warning\n");
    assert_eq!(gemini.lines().map(readable).collect::<String>(), "Looking.\nread_file\nDone.");
    let cut_short = r#"{"type":"result","subtype":"error_max_turns","is_error":false}"#;
    assert_eq!(Transcript::read(cut_short).error.as_deref(), Some("error_max_turns"));
    assert_eq!(Transcript::read(r#"{"stack_plan": 1, "type": "feature"}"#), Transcript::default());
}
