//! Labelled lines in an outline's ticket, such as `- **Depends on:** Task 1`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::builder::PlanBuilder;
use crate::formats::checks::verification;
use crate::formats::markdown::{Block, Item, Markdown};
use crate::formats::names::{is_numbered_work, split_numbered};
use crate::formats::parts::Became;
use crate::formats::{Finding, pattern};

#[derive(Clone, Copy, PartialEq)]
enum Label {
    DependsOn,
    Do,
    Check,
    Detail,
}

/// The label that `raw` begins with, and its value.
fn labelled(raw: &str) -> Option<(Label, &str)> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix-u) ^ [*_]* (?: (depends(?:\ on)? | dependencies | blocked\ by | prerequisites?)
              | (do | action | steps | what\ to\ do)
              | (done\ when | acceptance(?:\ criteria)? | verify | verification | definition\ of\ done | success\ criteria)
              | files?(?:\ [a-z/\ ]+)? | (?:write\ |estimated\ )?scope | why | goal | description | context | (?:implementation\ )?notes?
              | status | priority | estimate | effort | size | owner | type )
              (?: [*_]*: | :[*_]* ) (?: [*_]{2} )? (?:\ +|$)",
        )
    });
    let found = LABEL.captures(raw)?;
    let labels = [Label::DependsOn, Label::Do, Label::Check].into_iter().zip(1..);
    let label = labels.into_iter().find(|&(_, group)| found.get(group).is_some());
    Some((label.map_or(Label::Detail, |it| it.0), raw[found.get(0)?.end()..].trim()))
}

/// The fields of an item with no checkbox, or of a paragraph, which may have several in a line.
fn fields<'a>(md: &Markdown<'a>, block: &'a Block) -> Vec<(Label, &'a str)> {
    match block.item() {
        Some(item) => Vec::from_iter(labelled(&item.raw).filter(|_| item.checkbox.is_none())),
        None if block.is_paragraph() => {
            let lines = md.lines[block.lines.clone()].iter().flat_map(|line| line.split(" | "));
            lines.filter_map(|line| labelled(line.trim())).collect()
        }
        None => Vec::new(),
    }
}

/// Whether the blocks are laid out in fields. A lone `Notes:` or `Verify:` may be a task's own words.
pub(super) fn are_used(md: &Markdown, blocks: Range<usize>) -> bool {
    md.blocks[blocks].iter().any(|block| {
        let is_weak = block.item().is_some_and(|it| it.raw.starts_with(['V', 'v']));
        !is_weak && fields(md, block).iter().any(|(label, _)| *label != Label::Detail)
    })
}

#[derive(Default)]
pub(super) struct FieldReader {
    /// The last label, and the least depth of the items that belong to it.
    open: Option<(Label, usize)>,
}

impl FieldReader {
    /// Reads the block `at` if it is a field or belongs to one. A checkbox is always a task.
    pub fn read(&mut self, builder: &mut PlanBuilder, ticket: usize, at: usize) -> bool {
        let (md, block) = (builder.md, &builder.md.blocks[at]);
        self.open.take_if(|&mut (_, depth)| {
            block.depth < depth || block.depth == 0 && block.item().is_none()
        });
        let own = fields(md, block);
        let Some(item) = block.item().filter(|item| item.checkbox.is_none()) else {
            // A paragraph stays whole as detail, since its values may wrap.
            own.iter().for_each(|&(label, value)| _ = apply(builder, ticket, at, label, value));
            let last = own.last().filter(|(_, value)| value.is_empty());
            self.open = last.map(|&(label, _)| (label, block.depth)).or(self.open);
            return false;
        };
        let (label, value) = match (own.first(), self.open) {
            (_, Some((label, depth))) if own.is_empty() || depth > 0 => (label, &*item.raw),
            (Some(&(label, value)), _) if block.depth == 0 => {
                self.open = Some((label, 1));
                (label, value)
            }
            _ => return false,
        };
        match apply(builder, ticket, at, label, value) {
            Some(became) => builder.take(at, became, Some(ticket)),
            None => builder.prose(at),
        }
        true
    }
}

/// Returns what the value became, unless it must also be kept as detail.
fn apply(
    builder: &mut PlanBuilder,
    ticket: usize,
    at: usize,
    label: Label,
    value: &str,
) -> Option<Became> {
    match label {
        Label::Detail => None,
        _ if value.is_empty() => Some(Became::Field),
        Label::DependsOn => depends_on(builder, ticket, at, value).then_some(Became::Field),
        Label::Do => {
            builder.task(ticket, at, &Item { raw: value.to_owned(), ..Item::default() });
            Some(Became::Task)
        }
        Label::Check => {
            builder.parsed.add_checks(ticket, verification(value));
            Some(Became::Check)
        }
    }
}

/// Reads `Task 1, 3 and 4-6`. Returns whether that was all of the value.
fn depends_on(builder: &mut PlanBuilder, ticket: usize, at: usize, value: &str) -> bool {
    static TARGET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) ^ (?: [\s,;&+*`] | and\s )* (?: tasks? | phases? | t )? \s* \#? ([0-9]+(?:\.[0-9]+)*[a-z]?) (?-u:\b)
              (?: \s* (?: [-–] | to | through ) \s* (?: task\s | phase\s | t )? ([0-9]{1,3}) (?-u:\b) )? (\s* \( [^()]* \))?",
        )
    });
    static NOTHING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:(?i-u:none|nothing|n/a)(?-u:\b)|[-—–]$)"));
    let (line, mut rest, mut targets, mut has_remark) =
        (builder.md.blocks[at].line(), value, Vec::new(), false);
    // Where the tickets are tasks, `Phase 2` is not ticket 2, and the other way round.
    let heading = builder.md.lines[builder.parsed.lines[ticket].heading - 1];
    let other = if split_numbered("task", heading).is_some() { "phase" } else { "task" };
    while let Some(found) = TARGET
        .captures(rest)
        .filter(|it| !it[0].to_lowercase().contains(other) || !is_numbered_work(heading))
    {
        match (found[1].parse::<u16>(), found.get(2).and_then(|it| it.as_str().parse::<u16>().ok()))
        {
            (Ok(first), Some(last)) if first <= last => {
                targets.extend((first..=last).map(|it| it.to_string()))
            }
            _ => targets.push(found[1].to_owned()),
        }
        has_remark |= found.get(3).is_some();
        rest = &rest[found[0].len()..];
    }
    match NOTHING.find(value) {
        Some(found) => rest = &value[found.end()..],
        None if targets.is_empty() => {
            let message =
                "this names no ticket by its number, so the ticket follows the one before it";
            builder.report(Finding::warning(line, message));
            return false;
        }
        None => {}
    }
    builder.parsed.waits_for(ticket, targets, line, str::to_lowercase);
    !has_remark && !rest.contains(char::is_alphanumeric)
}
