//! Builds a plan for a JSON reader. A value that the reader does not take is kept as detail.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::limits::{self, invalid};
use super::markdown::quote::fenced_as;
use super::parsed::{Owner, Parsed, status_of};
use super::parts::Became;
use super::ticks::Tick;
use super::{checks, names, offset_in};
use crate::error::{Error, Result};
use crate::model::text::{list, one_line};
use crate::model::{TaskId, TaskStatus};

/// A value in the file, of any type, or none. It is a slice of the file, and so knows its place.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Value<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Value<'a> {
    pub fn source(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    pub fn is_list(self) -> bool {
        self.source().starts_with('[')
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0.or(other.0))
    }

    /// A string's content, and any other value as it is written.
    pub fn text(self) -> String {
        match serde_json::from_str::<Option<String>>(self.source()) {
            Ok(text) => text.unwrap_or_default().replace("\r\n", "\n").trim().to_owned(),
            Err(_) => self.source().to_owned(),
        }
    }

    /// A number, as a key to sort by. Any other value comes last.
    pub fn rank(self) -> i64 {
        self.text().parse::<f64>().map_or(i64::MAX, |number| (number * 1000.0) as i64)
    }

    /// The items of a list. Any other value is a list of itself.
    pub fn items(self) -> Vec<Self> {
        serde_json::from_str(self.source()).unwrap_or_else(|_| Vec::from_iter(self.0.map(|_| self)))
    }

    /// An object's keys and values, in the file's order.
    pub fn entries(self) -> Vec<(String, Self)> {
        let map: BTreeMap<String, &RawValue> =
            serde_json::from_str(self.source()).unwrap_or_default();
        let mut entries = Vec::from_iter(map.into_iter().map(|(key, raw)| (key, Self(Some(raw)))));
        entries.sort_by_key(|(_, value)| value.source().as_ptr());
        entries
    }

    pub fn get(self, key: &str) -> Self {
        self.entries().into_iter().find(|(name, _)| name == key).map_or(Self(None), |it| it.1)
    }
}

/// How many objects `text` has, counted without parsing it.
fn objects(text: &str) -> usize {
    let (mut count, mut in_string, mut bytes) = (0, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

pub(super) struct JsonBuilder<'a> {
    pub text: &'a str,
    /// The file's one value, or one for each line of JSON Lines.
    pub values: Vec<Value<'a>>,
    pub parsed: Parsed,
    /// The tag or epic that the user chose.
    pub part: Option<&'a str>,
    /// Where each line begins.
    starts: Vec<usize>,
    /// The offsets of the values that the plan already holds.
    taken: HashSet<usize>,
    items: usize,
}

impl<'a> JsonBuilder<'a> {
    pub fn new(text: &'a str, parsed: Parsed, part: Option<&'a str>) -> Result<Self> {
        // An export may have the limit of tickets and phases, and of tasks, and then its checks.
        limits::items(objects(text) / 4)?;
        let values =
            serde_json::Deserializer::from_str(text).into_iter().take(limits::MAX_ITEMS + 1);
        let values: Vec<Value> = values.collect::<Result<_, _>>().map_err(|cause| {
            let hint = "fix the file there; JSON has no comments, and no comma before `]` or `}`";
            invalid(format!("the file is not valid JSON: {cause}"), hint)
        })?;
        limits::items(values.len())?;
        let starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Self { text, values, parsed, part, starts, taken: HashSet::new(), items: 0 })
    }

    /// The file's value, unless it has several.
    pub fn root(&self) -> Value<'a> {
        if let [root] = self.values[..] { root } else { Value::default() }
    }

    fn bytes(&self, value: Value) -> Option<Range<usize>> {
        let start = offset_in(self.text, value.0?.get());
        Some(start..start + value.source().len())
    }

    fn lines(&self, value: Value) -> Range<usize> {
        let line_of = |offset| self.starts.partition_point(|&start| start <= offset) - 1;
        self.bytes(value).map_or(0..1, |bytes| line_of(bytes.start)..line_of(bytes.end) + 1)
    }

    /// The line that a value begins on, counted from 1.
    pub fn line(&self, value: Value) -> usize {
        self.lines(value).start + 1
    }

    /// Reads an object into a format's struct.
    pub fn object<T: Deserialize<'a>>(&mut self, value: Value<'a>) -> Result<T> {
        self.items += 1;
        limits::items(self.items)?;
        let refuse = |why: &str| {
            invalid(format!("the entry at line {} {why}", self.line(value)), "fix that entry")
        };
        if !value.source().starts_with('{') {
            return Err(refuse("is not an object"));
        }
        serde_json::from_str(value.source()).map_err(|_| refuse("gives a field twice"))
    }

    /// Records what `value` became, and returns its text.
    pub fn take(&mut self, value: Value, became: Became, ticket: Option<usize>) -> String {
        let text = value.text();
        if let Some(bytes) = self.bytes(value) {
            self.taken.insert(bytes.start);
            let shown = self.shown(value);
            self.parsed.account(self.lines(value), became, ticket, shown);
        }
        text
    }

    /// Takes a list or an object, whose own values the reader then accounts for.
    pub fn open(&mut self, value: Value<'a>, ticket: Option<usize>) -> Value<'a> {
        if let Some(bytes) = self.bytes(value) {
            let (line, shown) = (self.lines(value).start, self.shown(value));
            self.taken.insert(bytes.start);
            self.parsed.account(line..line + 1, Became::Field, ticket, shown);
        }
        value
    }

    /// The text from a value on, and from its key if that is just before it.
    fn shown(&self, value: Value) -> &'a str {
        let start = self.bytes(value).map_or(0, |bytes| bytes.start);
        let key = self.text[..start].trim_end().strip_suffix("\":").and_then(|it| it.rfind('"'));
        &self.text[key.unwrap_or(start)..start + value.source().len()]
    }

    /// Adds a ticket for `record`, which others can name by `id`.
    pub fn ticket(&mut self, record: Value, id: Value, title: Value) -> usize {
        let ticket = self.parsed.plan.tickets.len();
        let (id, title) = (id.text(), self.take(title, Became::Ticket, Some(ticket)));
        let name = names::or_fallback(names::on_one_line(&title), &names::on_one_line(&id));
        self.parsed.add_ticket(names::or_fallback(name, "Untitled"), self.line(record));
        self.parsed.has_records = true;
        self.parsed.set_id(ticket, &id);
        ticket
    }

    /// A word that is not known counts as pending, and stays in the detail.
    pub fn status(&mut self, ticket: usize, value: Value) -> TaskStatus {
        let known = status_of(&value.text());
        known
            .inspect(|_| _ = self.take(value, Became::Field, Some(ticket)))
            .unwrap_or(TaskStatus::Pending)
    }

    /// Records that `status` becomes `done` once `tasks` are.
    pub fn mark(&mut self, tasks: Vec<TaskId>, status: Value, done: &'static str) {
        let is_open =
            !matches!(status_of(&status.text()), Some(TaskStatus::Done | TaskStatus::Dropped));
        let bytes = self.bytes(status).filter(|_| is_open);
        self.parsed.mark(tasks, bytes.map(|bytes| Tick::replace(self.text, bytes, done)));
    }

    /// Adds a check for each item of a list, or for each line of a text that is a list.
    pub fn criteria(&mut self, ticket: usize, value: Value) {
        self.take(value, Became::Check, Some(ticket));
        for text in value.items().into_iter().map(Value::text) {
            let text = if text.contains("\\n- ") { text.replace("\\n", "\n") } else { text };
            let lines: Vec<_> = text.lines().collect();
            for item in lines.chunk_by(|_, next| names::list_item(next).is_none()) {
                let first = names::list_item(item[0]).unwrap_or(item[0]);
                self.parsed.add_checks(
                    ticket,
                    checks::criterion(&[&[first], &item[1..]].concat().join(" ")),
                );
            }
        }
    }

    /// Keeps every value of `object` that has not been taken.
    pub fn keep_rest(&mut self, object: Value<'a>, owner: Owner) {
        for (key, value) in object.entries() {
            if self.bytes(value).is_none_or(|bytes| self.taken.contains(&bytes.start)) {
                continue;
            }
            let items = value.items();
            let text = match items.iter().any(|it| it.source().starts_with(['{', '['])) {
                true => fenced_as("json", &textwrap::dedent(value.source())),
                false => items.into_iter().map(Value::text).collect::<Vec<_>>().join("; "),
            };
            let is_empty = text.is_empty() || value.source() == "{}";
            self.take(value, if is_empty { Became::Field } else { owner.became() }, owner.ticket());
            let gap = if text.contains('\n') { "\n\n" } else { " " };
            match &*key {
                _ if is_empty => {}
                "description" => self.parsed.append(owner, &text),
                _ => self.parsed.append(
                    owner,
                    &format!("**{}:**{gap}{}", names::on_one_line(&key), text.trim_end()),
                ),
            }
        }
    }

    /// The error for a `--part` that is none of `names`.
    pub fn no_such_part(&self, noun: &str, names: impl Iterator<Item = String>) -> Error {
        let names = names::or_fallback(list(names.take(20)), "none");
        let message = format!("the file has no {noun} `{}`", self.part.unwrap_or_default());
        invalid(one_line(&message), one_line(&format!("its {noun}s are: {names}")))
    }
}
