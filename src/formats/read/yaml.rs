//! Front matter and YAML blocks, parsed into values with line numbers.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};
use serde_saphyr::Error as YamlError;

use crate::error::Result;
use crate::formats::limits::{MAX_DEPTH, invalid};
use crate::formats::markdown::Markdown;
use crate::formats::parsed::status_of;
use crate::formats::ticks::Tick;
use crate::formats::{Finding, offset_in, pattern};
use crate::model::TaskStatus;

/// How many nodes aliases may repeat in one block.
const MAX_REPEATED: usize = 1_000;

/// A YAML mapping, which records the keys that have been read.
#[derive(Default)]
pub(super) struct Mapping<'a> {
    md: Option<&'a Markdown<'a>>,
    lines: &'a [&'a str],
    /// The number of the first line.
    first: usize,
    values: Map<String, Value>,
    /// Each key that begins a line, with the lines that it runs over.
    entries: Vec<(&'a str, Range<usize>)>,
    used: Vec<&'static str>,
    /// The lines that [`Self::items`] has handed out.
    nested: Vec<Range<usize>>,
    /// Set if it is not valid YAML. Each value is then the literal text of its line.
    pub syntax_error: Option<Finding>,
}

impl<'a> Mapping<'a> {
    pub fn front_matter(md: &'a Markdown) -> Result<Self> {
        md.front_matter.clone().map_or_else(|| Ok(Self::default()), |lines| Self::parse(md, lines))
    }

    pub fn parse(md: &'a Markdown, range: Range<usize>) -> Result<Self> {
        let (first, lines) = (range.start + 1, &md.lines[range.clone()]);
        let mut mapping =
            Self { md: Some(md), lines, first, entries: entries(lines), ..Self::default() };
        // YAML forbids tabs in indentation, and editors put them there.
        let source = md.prose(range).replace("\n\t", "\n  ");
        let is_item = lines.first().is_some_and(|line| is_item(line));
        let source =
            if is_item && source.starts_with('-') { source.replacen('-', " ", 1) } else { source };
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
        self.values.contains_key(key).then(|| self.used.push(key))?;
        Some((self.peek_list(key), self.first + self.entry(key).map_or(0, |lines| lines.start)))
    }

    /// The same texts, which stay unread and so are kept.
    pub fn peek_list(&self, key: &str) -> Vec<String> {
        let scalar = |value: &Value| match value {
            Value::String(text) => text.replace('\0', "\u{fffd}"),
            other => other.to_string(),
        };
        match self.values.get(key) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(values)) => values.iter().map(scalar).collect(),
            Some(value) => vec![scalar(value)],
        }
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

    /// The text on the line of `key`, as it is written. It stays unread.
    pub fn peek(&self, key: &str) -> String {
        let line = self.entry(key).and_then(|lines| self.lines[lines.start].split_once(':'));
        line.map_or("", |(_, value)| value.trim().trim_matches(['"', '\''])).to_owned()
    }

    /// Its first line, counted from 1.
    pub fn line(&self) -> usize {
        self.first
    }

    fn entry(&self, key: &str) -> Option<Range<usize>> {
        self.entries.iter().find(|(name, _)| *name == key).map(|(_, lines)| lines.clone())
    }

    /// The mappings in the list under `key`. Each is parsed alone, so that a mistake in one stays there.
    pub fn items(&mut self, key: &'static str) -> Result<Vec<Self>> {
        let (Some(md), Some(entry)) = (self.md, self.entry(key)) else { return Ok(Vec::new()) };
        let starts = (entry.start + 1..entry.end).filter(|&at| is_item(self.lines[at]));
        let margin = starts.clone().next().map(|at| indent(self.lines[at]));
        let mut bounds =
            Vec::from_iter(starts.filter(|&at| Some(indent(self.lines[at])) == margin));
        if bounds.first() != Some(&(entry.start + 1)) || !self.peek(key).is_empty() {
            self.used.extend((self.peek(key) == "[]" && entry.len() == 1).then_some(key));
            return Ok(Vec::new());
        }
        bounds.push(entry.end);
        self.nested.push(entry);
        let offset = self.first - 1;
        bounds.windows(2).map(|it| Self::parse(md, offset + it[0]..offset + it[1])).collect()
    }

    /// Its `status`, and how to make that `done`. A word that is not known stays unread.
    pub fn status(&mut self, done: &'static str) -> (TaskStatus, Option<Tick>) {
        static VALUE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r#"(?:^[ \t-]*|[{,] *)["']?status["']?: *["']?([^"'\#,{}]*[^"'\#,{}\s])"#)
        });
        let at = self.entry("status").map_or(0, |lines| lines.start);
        let value =
            self.lines.get(at).and_then(|line| VALUE.captures(line)?.get(1)).map(|it| it.as_str());
        let known = status_of(value.unwrap_or_default());
        // Lines that are left under it by a mistake must not go with it.
        let is_alone = self
            .entry("status")
            .is_some_and(|it| self.lines[it].iter().skip(1).all(|it| it.trim().is_empty()));
        self.used.extend((known.is_some() && is_alone).then_some("status"));
        let status = known.unwrap_or(TaskStatus::Pending);
        let is_open = matches!(status, TaskStatus::Pending | TaskStatus::InProgress);
        let tick = value.zip(self.md).filter(|_| is_open).map(|(value, md)| {
            let start = offset_in(md.text, value);
            Tick::replace(md.text, start..start + value.len(), done)
        });
        (status, tick)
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

    /// The file's lines, counted from 0, that have comments or keys that were not read.
    pub fn unread_lines(&self) -> Vec<usize> {
        let mut kept = vec![true; self.lines.len()];
        for (_, lines) in self.entries.iter().filter(|(key, _)| self.used.contains(key)) {
            // Nothing can follow a list in brackets, so such lines were not read.
            let is_closed = self.lines[lines.start].trim_end().ends_with(']');
            for at in lines.clone() {
                let is_stray = is_closed && at > lines.start && !self.lines[at].trim().is_empty();
                let unquoted = self.lines[at].rsplit(['"', '\'']).next().unwrap_or_default();
                kept[at] = is_stray || unquoted.contains(" #") || self.lines[at].starts_with('#');
            }
        }
        self.nested.iter().for_each(|lines| kept[lines.clone()].fill(false));
        (0..kept.len()).filter(|&at| kept[at]).map(|at| self.first - 1 + at).collect()
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_item(line: &str) -> bool {
    line.trim_start().starts_with("- ")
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
    // In a list's item, the first key comes after the dash.
    let bare = |at: usize| match lines[at].trim_start().strip_prefix("- ").filter(|_| at == 0) {
        Some(rest) => (lines[at].len() - rest.trim_start().len(), rest),
        None => (indent(lines[at]), lines[at]),
    };
    let margin =
        (0..lines.len()).find(|&at| !lines[at].trim().is_empty()).map_or(0, |at| bare(at).0);
    let mut entries: Vec<(&str, Range<usize>)> = Vec::new();
    for at in 0..lines.len() {
        let (indent, line) = bare(at);
        let key = line.split_once(':').map(|(key, _)| key.trim().trim_matches(['"', '\'']));
        match key.filter(|key| indent <= margin && !key.starts_with(['-', '#'])) {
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
