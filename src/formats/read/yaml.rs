//! Front matter and YAML blocks, parsed into values with line numbers.

use std::ops::Range;

use serde_json::{Map, Value};
use serde_saphyr::Error as YamlError;

use crate::error::Result;
use crate::formats::Finding;
use crate::formats::limits::{MAX_DEPTH, invalid};
use crate::formats::markdown::Markdown;

/// How many nodes aliases may repeat in one block.
const MAX_REPEATED: usize = 1_000;

/// A YAML mapping, which records the keys that have been read.
#[derive(Default)]
pub(super) struct Mapping<'a> {
    lines: &'a [&'a str],
    /// The number of the first line.
    first: usize,
    values: Map<String, Value>,
    /// Each key that begins a line, with the lines that it runs over.
    entries: Vec<(&'a str, Range<usize>)>,
    used: Vec<&'static str>,
    /// Set if it is not valid YAML. Each value is then the literal text of its line.
    pub syntax_error: Option<Finding>,
}

impl<'a> Mapping<'a> {
    pub fn front_matter(md: &'a Markdown) -> Result<Self> {
        md.front_matter.clone().map_or_else(|| Ok(Self::default()), |lines| Self::parse(md, lines))
    }

    pub fn parse(md: &'a Markdown, range: Range<usize>) -> Result<Self> {
        let (first, lines) = (range.start + 1, &md.lines[range.clone()]);
        let mut mapping = Self { lines, first, entries: entries(lines), ..Self::default() };
        // YAML forbids tabs in indentation, and editors put them there.
        let source = md.prose(range).replace("\n\t", "\n  ");
        let options = serde_saphyr::options! {
            with_snippet: false,
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_REPEATED },
            budget: serde_saphyr::budget! {
                max_depth: MAX_DEPTH,
                max_total_scalar_bytes: source.len() * 8 + 1024,
            },
        };
        match serde_saphyr::from_str_with_options::<Option<Map<_, _>>>(&source, options) {
            Ok(values) => mapping.values = values.unwrap_or_default(),
            Err(cause) if is_over_limit(&cause) => {
                return Err(invalid(
                    format!(
                        "the YAML at line {first} nests too deeply, or its aliases repeat too much"
                    ),
                    "write the values without anchors and aliases",
                ));
            }
            Err(cause) => {
                let line = cause.location().map_or(1, |place| place.line() as usize);
                let line = first + line.clamp(1, lines.len().max(1)) - 1;
                let message = "this is not valid YAML, so it is read as plain `key: value` lines; \
                               quote values that hold `: ` or begin with `*`, and repeat no key";
                mapping.syntax_error = Some(Finding::error(line, message));
                let literal =
                    |(key, at): &(&str, Range<_>)| (key.to_string(), literal(&lines[at.clone()]));
                mapping.values = mapping.entries.iter().map(literal).collect();
            }
        }
        Ok(mapping)
    }

    /// The texts under `key`, which may be one or a list, and the key's line.
    pub fn list(&mut self, key: &'static str) -> Option<(Vec<String>, usize)> {
        let scalar = |value: &Value| match value {
            Value::String(text) => text.replace('\0', "\u{fffd}"),
            other => other.to_string(),
        };
        let texts = match self.values.get(key)? {
            Value::Null => Vec::new(),
            Value::Array(values) => values.iter().map(scalar).collect(),
            value => vec![scalar(value)],
        };
        self.used.push(key);
        let entry = self.entries.iter().find(|(name, _)| *name == key);
        Some((texts, self.first + entry.map_or(0, |(_, lines)| lines.start)))
    }

    /// The text under `key`, unless it is blank, and the key's line.
    pub fn text(&mut self, key: &'static str) -> Option<(String, usize)> {
        let (texts, line) = self.list(key)?;
        let entry = self.entries.iter().find(|(name, _)| *name == key);
        let quoted = entry.is_some_and(|(_, at)| self.lines[at.start].trim_end().ends_with('"'));
        let text = texts.join(", ");
        // A block scalar ends in an unwanted line break.
        let text = if quoted { text } else { text.trim().to_owned() };
        (!text.trim().is_empty()).then_some((text, line))
    }

    /// A warning for each key that was not read and that resembles a missing one of `known`.
    pub fn misspelt(&self, known: &[&str]) -> Vec<Finding> {
        let missing: Vec<&str> =
            known.iter().copied().filter(|key| !self.used.contains(key)).collect();
        let unused = self.entries.iter().filter(|(key, _)| !known.contains(key));
        let finding = |(key, lines): &(&str, Range<usize>)| {
            let meant = likely_key(key, &missing)?;
            let message = format!(
                "`{key}` is not a key, so it is only kept as detail; did you mean `{meant}`?"
            );
            Some(Finding::warning(self.first + lines.start, message))
        };
        unused.filter_map(finding).collect()
    }

    /// The comments, and the keys that were not read, as a fenced block.
    pub fn unread_as_block(&self) -> String {
        let mut kept = vec![true; self.lines.len()];
        for (_, lines) in self.entries.iter().filter(|(key, _)| self.used.contains(key)) {
            for at in lines.clone() {
                let unquoted = self.lines[at].rsplit(['"', '\'']).next().unwrap_or_default();
                kept[at] = unquoted.contains(" #") || self.lines[at].starts_with('#');
            }
        }
        let lines = self.lines.iter().zip(kept).filter_map(|(line, kept)| kept.then_some(*line));
        let text = lines.collect::<Vec<_>>().join("\n");
        if text.trim().is_empty() { String::new() } else { format!("```yaml\n{text}\n```") }
    }
}

/// The one of `keys` that `typed` is a misspelling, a part or another word for.
fn likely_key<'k>(typed: &str, keys: &[&'k str]) -> Option<&'k str> {
    let typed = typed.to_lowercase().replace(['-', ' '], "_");
    let typed = match &*typed {
        "deps" | "dependencies" | "after" | "needs" | "requires" | "blocked_by" => "depends_on",
        "scope" | "scopes" | "writes" => "write_scope",
        other => other,
    };
    similar::get_close_matches(typed, keys, 1, 0.75).pop()
}

fn is_over_limit(error: &YamlError) -> bool {
    match error.without_snippet() {
        YamlError::AliasError { error, .. } => is_over_limit(error),
        error => matches!(
            error,
            YamlError::Budget { .. }
                | YamlError::AliasReplayLimitExceeded { .. }
                | YamlError::AliasReplayStackDepthExceeded { .. }
        ),
    }
}

fn entries<'a>(lines: &[&'a str]) -> Vec<(&'a str, Range<usize>)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = lines.iter().find(|line| !line.trim().is_empty()).map_or(0, |line| indent(line));
    let mut entries: Vec<(&str, Range<usize>)> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let key = line.split_once(':').map(|(key, _)| key.trim().trim_matches(['"', '\'']));
        match key.filter(|key| indent(line) <= margin && !key.starts_with(['-', '#'])) {
            Some(key) => entries.push((key, at..at + 1)),
            None => entries.last_mut().into_iter().for_each(|(_, lines)| lines.end = at + 1),
        }
    }
    entries
}

/// Reads one entry without YAML's rules, so that a syntax error loses no dependency or scope.
fn literal(lines: &[&str]) -> Value {
    let clean = |text: &str| {
        let text = text.split(" #").next().unwrap_or_default().trim();
        Some(text.trim_matches(['"', '\''])).filter(|text| !text.is_empty()).map(Value::from)
    };
    let inline = lines[0].split_once(':').map_or("", |(_, value)| value.trim());
    let below = lines[1..].iter().filter(|line| !line.trim_start().starts_with('#'));
    let items: Vec<&str> = match inline.strip_prefix('[').and_then(|list| list.rsplit_once(']')) {
        Some((list, _)) => list.split(',').collect(),
        None => [inline]
            .into_iter()
            .chain(below.map(|line| line.trim().trim_start_matches("- ")))
            .collect(),
    };
    items
        .into_iter()
        .filter(|&item| !matches!(item, "|" | ">" | ">-" | "|-"))
        .filter_map(clean)
        .collect()
}
