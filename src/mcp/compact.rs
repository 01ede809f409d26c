//! Makes the documents of `--json` smaller, to save the agent tokens.

use serde_json::Value;

/// Fields that an agent has no use for.
const UNWANTED: [&str; 8] = [
    "id",
    "base_sha",
    "head_sha",
    "created_at",
    "updated_at",
    "started_at",
    "pushed_at",
    "status_changed_at",
];
/// Fields that are kept even when they are empty or false.
const ALWAYS: [&str; 4] = ["changed", "passed", "plans", "ready"];

/// Removes ids, times, and whatever is empty, false or the default.
pub(super) fn compact(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(compact),
        Value::Object(fields) => {
            // A ticket's `checks` repeat its `acceptance`, unless they are manual or expect output.
            if let (true, Some(Value::Array(checks))) =
                (fields.contains_key("acceptance"), fields.get_mut("checks"))
            {
                checks.retain(|check| check["kind"] != "command" || !check["prints"].is_null());
            }
            // An item of feedback has no selector but its id.
            if fields.contains_key("comments")
                && let Some(id) = fields.shift_remove("id")
            {
                fields.shift_insert(0, "item".into(), id);
            }
            fields.retain(|name, value| {
                compact(value);
                if let ("output" | "message", Value::String(text)) = (&**name, &mut *value) {
                    *text = console::strip_ansi_codes(text).into_owned();
                }
                ALWAYS.contains(&&**name)
                    || !(UNWANTED.contains(&&**name) || is_default(name, value))
            });
        }
        _ => {}
    }
}

fn is_default(name: &str, value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => {
            text.is_empty() || matches!((name, &**text), ("kind", "auto") | ("status", "active"))
        }
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => {
            fields.is_empty() || (name == "approval" && value["state"] == "not_needed")
        }
    }
}
