//! Marks a brief's state as consumed. The file is another tool's, so every other byte stays.

use std::ops::Range;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

pub(super) const KEY: &str = "consumed_by";

pub(super) const US: &str = "stack";

/// `json`, a valid object, with `stack` added after the `earlier` consumers.
pub(super) fn add_consumer(json: &str, earlier: &[Value]) -> String {
    let names: Vec<_> = earlier.iter().chain([&US.into()]).map(Value::to_string).collect();
    let (list, members) = (format!("[{}]", names.join(", ")), members(json));
    let open = json.find('{').map_or(0, |at| at + 1);
    let (range, text) = match (members.iter().rfind(|(key, _)| key == KEY), members.last()) {
        (Some((_, value)), _) => (value.clone(), list),
        (None, Some((_, last))) => {
            let indent = &json[open..json.len() - json[open..].trim_start().len()];
            (last.end..last.end, format!(",{indent}\"{KEY}\": {list}"))
        }
        (None, None) => (open..open, format!("\"{KEY}\": {list}")),
    };
    [&json[..range.start], &text, &json[range.end..]].concat()
}

/// Each key of the object, and where its value is.
fn members(json: &str) -> Vec<(String, Range<usize>)> {
    let mut at = 0;
    let member = || {
        let (key, span) = next::<String>(json, at)?;
        let (_, value) = next::<IgnoredAny>(json, span.end)?;
        at = value.end;
        Some((key, value))
    };
    std::iter::from_fn(member).collect()
}

/// The value after the one `{`, `:` or `,` that follows `from`.
fn next<T: DeserializeOwned>(json: &str, from: usize) -> Option<(T, Range<usize>)> {
    let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let rest = json[from..].trim_start_matches(blank).strip_prefix(['{', ':', ','])?.trim_start();
    let mut values = serde_json::Deserializer::from_str(rest).into_iter();
    let (value, start) = (values.next()?.ok()?, json.len() - rest.len());
    Some((value, start..start + values.byte_offset()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_list_changes() {
        for (before, earlier, after) in [
            ("{ }", None, r#"{"consumed_by": ["stack"] }"#),
            (
                "{\n\t\"n\": 1.10\n}\n",
                None,
                "{\n\t\"n\": 1.10,\n\t\"consumed_by\": [\"stack\"]\n}\n",
            ),
            (
                "\u{feff}{\"a\":{\"consumed_by\":[]},\"consumed_by\" : [\"x\"],\"n\":12345678901234567890123}",
                Some("x".into()),
                "\u{feff}{\"a\":{\"consumed_by\":[]},\"consumed_by\" : [\"x\", \"stack\"],\"n\":12345678901234567890123}",
            ),
            (r#"{"n":1,"consumed_by":null}"#, None, r#"{"n":1,"consumed_by":["stack"]}"#),
        ] {
            assert_eq!(super::add_consumer(before, earlier.as_slice()), after);
        }
    }
}
