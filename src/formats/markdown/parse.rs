//! Turns the parser's events into blocks of whole lines, and enforces the size limits.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::{Block, Heading, Item, Kind, Markdown, after_marker, join, split_checkbox};
use crate::error::Result;
use crate::formats::{limits, offset_in};

impl<'a> Markdown<'a> {
    /// `text` has only `\n` for line ends.
    pub fn parse(text: &'a str) -> Result<Self> {
        // The parser reads all of its input before its first event, so a file that seems to be past
        // a limit is first tried only up to that point. With no word after them, markers could be a rule.
        if let Some(end) = end_of_limits(text) {
            Markdown::parse_all(&format!("{} text", &text[..end]))?;
        }
        Self::parse_all(text)
    }

    fn parse_all(text: &'a str) -> Result<Self> {
        let lines: Vec<&str> = text.split('\n').collect();
        let mut starts = vec![0];
        starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        let front_matter = front_matter(&lines);
        let first = front_matter.as_ref().map_or(0, |inside| inside.end + 1);
        let offset = starts.get(first).copied().unwrap_or(text.len());

        let mut parser = BlockParser { text, starts, ..BlockParser::default() };
        for (event, range) in Parser::new(&text[offset..]).into_offset_iter() {
            parser.event(event, range.start + offset..range.end + offset)?;
        }
        let mut blocks = fill_gaps(parser.blocks, &lines, first);
        blocks.iter_mut().for_each(checkbox_to_heading);
        let markdown = Self { text, lines, front_matter, blocks };
        limits::items(markdown.headings().count()).map(|()| markdown)
    }
}

/// Where `text` has had a little more than the limit of lines like items or headings, or of markers in a line.
fn end_of_limits(text: &str) -> Option<usize> {
    const MARKERS: usize = 8 * limits::MAX_DEPTH;
    let (mut items, mut headings) = (0, 0);
    for line in text.split('\n') {
        let is_marker = |byte: &u8| b"> \t-*+.)0123456789".contains(byte);
        let markers = line.bytes().take(MARKERS).take_while(is_marker).count();
        let nested = std::iter::successors(after_marker(line), |rest| after_marker(rest));
        items += nested.take(MARKERS).count();
        headings += usize::from(line.trim_start().starts_with(['#', '=']));
        let start = offset_in(text, line);
        if items.max(headings) > limits::MAX_ITEMS * 11 / 10 {
            return Some(start);
        }
        if markers == MARKERS {
            return Some(start + MARKERS);
        }
    }
    None
}

fn front_matter(lines: &[&str]) -> Option<Range<usize>> {
    let open = lines.iter().position(|line| !line.trim().is_empty())?;
    let inside = &lines[open + 1..];
    (lines[open].trim_end() == "---").then_some(())?;
    let len = inside.iter().position(|line| matches!(line.trim_end(), "---" | "..."))?;
    // A file may also open with a rule, and have another further down.
    let first = inside[..len].iter().find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let (key, _) = first?.split_once(':')?;
    let is_key = key.trim().chars().all(|c| c.is_alphanumeric() || "_-\"'".contains(c));
    is_key.then_some(open + 1..open + 1 + len)
}

#[derive(Default)]
struct BlockParser<'a> {
    text: &'a str,
    /// Where each line begins.
    starts: Vec<usize>,
    blocks: Vec<Block>,
    items: usize,
    depth: usize,
    /// How many tags are open in a block whose inside is not structure.
    opaque: usize,
    /// How many of those are quotes or items.
    opaque_depth: usize,
    /// The source of the item whose first paragraph is still being read.
    item: Option<Range<usize>>,
    /// Whether the last block is a paragraph of a tight list, which has no tags around it.
    in_bare_paragraph: bool,
}

impl BlockParser<'_> {
    fn event(&mut self, event: Event, range: Range<usize>) -> Result<()> {
        if self.opaque > 0 {
            return self.skip(&event, &range);
        }
        let kind = match event {
            Event::Start(Tag::Item) => return self.open_item(range),
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => None,
            Event::End(TagEnd::Item) => {
                self.close_text();
                self.depth -= 1;
                None
            }
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) if self.awaits_text(&range) => {
                self.opaque = 1;
                self.inline(range.clone());
                None
            }
            Event::Start(Tag::Heading { level, .. }) if self.depth == 0 => {
                let raw = heading_text(&self.text[range.clone()]);
                Some(Kind::Heading(Heading { level: level as usize, raw }))
            }
            Event::Start(Tag::Paragraph) => Some(Kind::Paragraph),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                Some(Kind::Fence { info: info.trim().to_lowercase() })
            }
            Event::Start(Tag::BlockQuote(_)) => Some(Kind::Quote),
            Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_) | Tag::HtmlBlock) => {
                Some(Kind::Other)
            }
            Event::Rule => Some(Kind::Rule),
            _ => {
                self.inline(range);
                return Ok(());
            }
        };
        self.close_text();
        if let Some(kind) = kind {
            self.opaque = usize::from(!matches!(kind, Kind::Rule));
            self.push(kind, self.lines(&range));
        }
        Ok(())
    }

    fn skip(&mut self, event: &Event, range: &Range<usize>) -> Result<()> {
        match event {
            Event::Start(tag) => {
                self.opaque += 1;
                self.opaque_depth += usize::from(matches!(tag, Tag::Item | Tag::BlockQuote(_)));
            }
            Event::End(tag) => {
                self.opaque -= 1;
                let nests = matches!(tag, TagEnd::Item | TagEnd::BlockQuote(_));
                self.opaque_depth -= usize::from(nests && self.opaque > 0);
            }
            _ => {}
        }
        limits::depth(self.opaque_depth, || self.line_of(range.start) + 1)
    }

    fn open_item(&mut self, range: Range<usize>) -> Result<()> {
        self.close_text();
        // After a tab, the parser's range may begin on the line before.
        let source = &self.text[range.start..];
        let start = self.text.len() - source.trim_start().len();
        let text = self.text.len() - after_marker(source).unwrap_or(source).len();
        let numbered = self.text[start..].starts_with(|c: char| c.is_ascii_digit());
        let line = self.line_of(start);
        self.push(Kind::Item(Item { numbered, ..Item::default() }), line..line + 1);
        self.item = Some(text..text);
        self.depth += 1;
        self.items += 1;
        limits::depth(self.depth, || line + 1)?;
        limits::items(self.items)
    }

    fn awaits_text(&self, range: &Range<usize>) -> bool {
        self.item.as_ref().is_some_and(|text| {
            text.is_empty() && self.text.get(text.end..range.start).is_none_or(is_blank)
        })
    }

    fn inline(&mut self, range: Range<usize>) {
        if let Some(text) = &mut self.item {
            text.end = text.end.max(range.end);
            return;
        }
        let lines = self.lines(&range);
        match self.blocks.last_mut() {
            Some(last) if self.in_bare_paragraph => last.lines.end = last.lines.end.max(lines.end),
            _ => self.push(Kind::Paragraph, lines),
        }
        self.in_bare_paragraph = true;
    }

    /// Stores the text read so far in the open item.
    fn close_text(&mut self) {
        self.in_bare_paragraph = false;
        let Some(range) = self.item.take().filter(|range| !range.is_empty()) else { return };
        let Some(Block { kind: Kind::Item(item), lines, .. }) = self.blocks.last_mut() else {
            return;
        };
        let source: Vec<&str> = self.text[range].trim_end().split('\n').collect();
        let own = source.windows(2).position(|pair| begins_detail(pair[0], pair[1]));
        let own = own.map_or(source.len(), |at| at + 1);
        item.raw = join(source[..own].iter().copied());
        if let Some((status, rest)) = split_checkbox(&item.raw) {
            let starred = ["* ", "\\* "].iter().find_map(|star| rest.strip_prefix(star));
            (item.checkbox, item.optional) = (Some(status), starred.is_some());
            item.raw = starred.unwrap_or(rest).trim().to_owned();
        }
        lines.end = lines.start + own;
        let rest = lines.end..lines.start + source.len();
        if !rest.is_empty() {
            self.push(Kind::Paragraph, rest);
        }
    }

    fn push(&mut self, kind: Kind, lines: Range<usize>) {
        // In `- - a`, the line goes to the inner item.
        if let Some(last) = self.blocks.last_mut() {
            last.lines.end = last.lines.end.min(lines.start).max(last.lines.start);
        }
        self.blocks.push(Block { kind, lines, depth: self.depth });
    }

    fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    fn lines(&self, range: &Range<usize>) -> Range<usize> {
        let source = &self.text[range.clone()];
        let start = range.end - source.trim_start().len();
        let last = (range.start + source.trim_end().len()).saturating_sub(1);
        self.line_of(start.min(last).max(range.start))..self.line_of(last.max(range.start)) + 1
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Whether `next` starts the item's detail, and does not just continue `line`.
fn begins_detail(line: &str, next: &str) -> bool {
    let (line, next) = (line.trim(), next.trim());
    let text = split_checkbox(line).map(|(_, text)| text.trim_start());
    let bold_title = text.is_some_and(|text| text.starts_with("**") && text.ends_with("**"));
    let label = next.starts_with("_Requirements") || next.starts_with("**") && next.contains(":**");
    let underline = next.bytes().all(|byte| matches!(byte, b'-' | b'='));
    bold_title || next.starts_with("**Step ") || label || underline
}

fn heading_text(source: &str) -> String {
    let source = source.trim();
    if let Some((text, _underline)) = source.rsplit_once('\n') {
        return join(text.split('\n'));
    }
    let text = source.trim_start_matches('#');
    let open = text.trim_end_matches('#');
    if open.ends_with([' ', '\t']) { open } else { text }.trim().to_owned()
}

/// Some generators write `- [ ] ### Task 1`, so that a heading can be ticked.
fn checkbox_to_heading(block: &mut Block) {
    let Some(item) = block.checkbox().filter(|_| block.depth == 0) else { return };
    let text = item.raw.trim_start_matches('#');
    let level = item.raw.len() - text.len();
    if (2..=6).contains(&level) && text.starts_with(" Task ") {
        block.kind = Kind::Heading(Heading { level, raw: text.trim().to_owned() });
    }
}

/// Adds blocks for lines that have no parser event, such as link definitions.
fn fill_gaps(parsed: Vec<Block>, lines: &[&str], mut next: usize) -> Vec<Block> {
    let mut blocks = Vec::with_capacity(parsed.len());
    for block in parsed.into_iter().map(Some).chain([None]) {
        let (end, depth) = block.as_ref().map_or((lines.len(), 0), |b| (b.lines.start, b.depth));
        let mut filled = (next..end).filter(|&at| !is_blank(lines[at]));
        if let Some(first) = filled.next() {
            let lines = first..filled.next_back().unwrap_or(first) + 1;
            blocks.push(Block { kind: Kind::Other, lines, depth });
        }
        next = block.as_ref().map_or(next, |block| block.lines.end.max(next));
        blocks.extend(block);
    }
    blocks
}
