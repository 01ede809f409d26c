//! A CommonMark file as a flat list of blocks. Every markdown reader works on this.
//!
//! Each line that is not blank belongs to exactly one block, so a reader that gives every block
//! an owner loses nothing. The list is flat so that no input can overflow the call stack.

pub(super) mod inline;
pub(super) mod marks;
mod parse;
pub(super) mod quote;

use std::ops::Range;

use super::offset_in;
use super::ticks::Tick;
use crate::model::TaskStatus;

pub(super) struct Markdown<'a> {
    pub text: &'a str,
    pub lines: Vec<&'a str>,
    /// The lines between the `---` lines at the top of the file.
    pub front_matter: Option<Range<usize>>,
    pub blocks: Vec<Block>,
}

pub(super) struct Block {
    pub kind: Kind,
    /// Indices into [`Markdown::lines`]. An item has only its first paragraph; the rest follows it.
    pub lines: Range<usize>,
    /// How many list items enclose it.
    pub depth: usize,
}

pub(super) enum Kind {
    Heading(Heading),
    Item(Item),
    Paragraph,
    Fence {
        info: String,
    },
    Quote,
    Rule,
    /// HTML, indented code or link definitions.
    Other,
}

pub(super) struct Heading {
    pub level: usize,
    /// Its source on one line, with its escapes.
    pub raw: String,
}

#[derive(Clone, Default)]
pub(super) struct Item {
    /// Its source after the checkbox, on one line, with its escapes.
    pub raw: String,
    pub numbered: bool,
    pub checkbox: Option<TaskStatus>,
    /// Written `[ ]*`.
    pub optional: bool,
    /// Set if it is really a row of a table.
    pub row: Option<Box<Row>>,
}

#[derive(Clone)]
pub(super) struct Row {
    pub status: TaskStatus,
    /// Its other cells.
    pub detail: String,
    pub tick: Option<Tick>,
}

impl Item {
    pub fn text(&self) -> String {
        marks::MarkedText::new(&self.raw).text
    }
}

impl Block {
    /// Its first line, counted from 1.
    pub fn line(&self) -> usize {
        self.lines.start + 1
    }

    pub fn heading(&self) -> Option<&Heading> {
        match &self.kind {
            Kind::Heading(heading) => Some(heading),
            _ => None,
        }
    }

    /// The list item, unless it is empty.
    pub fn item(&self) -> Option<&Item> {
        match &self.kind {
            Kind::Item(item) if !item.raw.is_empty() => Some(item),
            _ => None,
        }
    }

    pub fn checkbox(&self) -> Option<&Item> {
        self.item().filter(|item| item.checkbox.is_some())
    }

    pub fn is_paragraph(&self) -> bool {
        matches!(self.kind, Kind::Paragraph)
    }
}

impl<'a> Markdown<'a> {
    /// The text after the front matter.
    pub fn body(&self) -> &'a str {
        let first = self.front_matter.as_ref().map_or(0, |inside| inside.end + 1);
        &self.text
            [self.lines.get(first).map_or(self.text.len(), |line| offset_in(self.text, line))..]
    }

    pub fn has_front_key(&self, key: &str) -> bool {
        let lines = &self.lines[self.front_matter.clone().unwrap_or_default()];
        lines.iter().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':')))
    }

    /// The lines that `part`, a slice of the text, is on.
    pub fn lines_of(&self, part: &str) -> Range<usize> {
        let start = offset_in(self.text, part);
        let after =
            |offset| self.lines.partition_point(|line| offset_in(self.text, line) <= offset);
        after(start) - 1..after(start + part.len())
    }

    /// How to tick the open checkbox of the item at `line`, counted from 1, if it has one.
    pub fn checkbox_tick(&self, line: usize) -> Option<Tick> {
        let rests =
            std::iter::successors(after_marker(self.lines[line - 1]), |it| after_marker(it));
        let text = rests.last()?.trim_start();
        let (_, rest) = split_checkbox(text).filter(|(status, _)| *status != TaskStatus::Done)?;
        let done = if text.chars().nth(2) == Some(']') { "[x]" } else { "[done]" };
        Some(Tick::replace(self.text, offset_in(self.text, text)..offset_in(self.text, rest), done))
    }

    pub fn headings(&self) -> impl Iterator<Item = (usize, &Heading)> {
        self.blocks.iter().enumerate().filter_map(|(at, block)| Some((at, block.heading()?)))
    }

    pub fn checkboxes(&self) -> impl Iterator<Item = &Item> {
        self.blocks.iter().filter_map(Block::checkbox)
    }

    /// The first H1 that is not empty.
    pub fn title(&self) -> Option<(usize, &Heading)> {
        self.headings().find(|(_, heading)| heading.level == 1 && !heading.raw.is_empty())
    }

    /// The blocks after the heading `at`, up to the next heading for which `ends` is true.
    pub fn until(&self, at: usize, ends: impl Fn(&Heading) -> bool) -> Range<usize> {
        let rest = &self.blocks[at + 1..];
        let len = rest.iter().position(|block| block.heading().is_some_and(&ends));
        at + 1..at + 1 + len.unwrap_or(rest.len())
    }

    /// The blocks under the heading `at`, subsections included.
    pub fn section(&self, at: usize) -> Range<usize> {
        let level = self.blocks[at].heading().map_or(0, |heading| heading.level);
        self.until(at, |next| next.level <= level)
    }

    /// The blocks before the first heading, then each heading with the blocks up to the next.
    pub fn parts(&self) -> impl Iterator<Item = &[Block]> {
        self.blocks.chunk_by(|_, next| next.heading().is_none())
    }

    pub fn source(&self, block: &Block) -> &[&str] {
        &self.lines[block.lines.clone()]
    }

    /// A paragraph's source on one line.
    pub fn joined(&self, block: &Block) -> String {
        join(self.source(block).iter().copied())
    }

    /// A paragraph's source, on a line for each hard break.
    pub fn joined_at_breaks(&self, block: &Block) -> Vec<String> {
        let breaks =
            |line: &&str| line.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        let source = self.source(block);
        let parts = source.split_inclusive(breaks).map(|part| {
            let text = join(part.iter().copied());
            text[..text.len() - usize::from(part.last().is_some_and(breaks))].to_owned()
        });
        parts.chain(source.last().is_some_and(breaks).then(String::new)).collect()
    }

    /// The lines between a code block's fences. They run to the block's end if it is never closed.
    pub fn inside_fence(&self, block: &Block) -> Range<usize> {
        let Range { start, end } = block.lines;
        let closed = match self.source(block) {
            [first, .., last] => {
                let opener = fence(after_marker(first).unwrap_or(first)).unwrap_or("```");
                fence(last)
                    .is_some_and(|closer| closer == last.trim() && closer.starts_with(opener))
            }
            _ => false,
        };
        (start + 1).min(end)..end - usize::from(closed)
    }

    /// The source of `lines`, moved left by the first one's indentation.
    pub fn prose(&self, lines: Range<usize>) -> String {
        let lines = &self.lines[lines];
        let margin = lines.first().map_or(0, |line| indentation(line));
        let shifted =
            lines.iter().map(|line| match (margin, line.trim_start_matches([' ', '\t'])) {
                (_, "") => String::new(),
                (0, _) => (*line).to_owned(),
                (_, text) => match line.split_at_checked(margin) {
                    // Tabs beyond the margin may matter: a makefile has them.
                    Some((head, rest)) if head.bytes().all(|byte| byte == b' ') => rest.to_owned(),
                    _ => " ".repeat(indentation(line).saturating_sub(margin)) + text,
                },
            });
        shifted.collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }
}

fn indentation(line: &str) -> usize {
    let blanks = line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'));
    blanks.fold(0, |column, byte| if byte == b'\t' { column / 4 * 4 + 4 } else { column + 1 })
}

/// `lines` trimmed and joined with spaces.
pub(super) fn join<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Splits `[x] rest` into the checkbox's state and the rest.
pub(super) fn split_checkbox(text: &str) -> Option<(TaskStatus, &str)> {
    let end = text.strip_prefix('[')?.bytes().take(6).position(|byte| byte == b']')? + 1;
    let status = match &text[1..end] {
        " " | "\t" | "\u{3000}" | "todo" | "TODO" => TaskStatus::Pending,
        "x" | "X" | "✓" | "✔" | "✅" | "done" | "DONE" => TaskStatus::Done,
        "-" | "~" | "/" | "doing" | "wip" | "WIP" => TaskStatus::InProgress,
        _ => return None,
    };
    // `[x](url)` is a link.
    let rest = Some(&text[end + 1..]).filter(|rest| !rest.starts_with('('))?;
    Some((status, rest))
}

/// `line` after its bullet or number, if it has one.
pub(super) fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    match line.trim_start_matches(|c: char| c.is_ascii_digit()) {
        rest if rest.len() < line.len() => rest.strip_prefix(['.', ')']),
        _ => line.strip_prefix(['-', '*', '+']),
    }
}

/// The backticks or tildes at the start of `line`, if they are enough for a code fence.
pub(super) fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    Some(&line[..line.len() - line.trim_start_matches(mark).len()]).filter(|run| run.len() >= 3)
}
