//! Steps that are written as `**Step 1: …**` paragraphs, as in older superpowers plans.

use super::outline::is_task;
use crate::formats::markdown::{Block, Item, Kind, Markdown};
use crate::formats::names::split_numbered;
use crate::model::TaskStatus;

pub(super) fn is_step(line: &str) -> bool {
    line.starts_with("**") && split_numbered("step", line).is_some()
}

/// Whether the file mainly uses such steps, and not just in one or two tasks.
pub(super) fn are_typical(md: &Markdown) -> bool {
    let mut steps: Vec<usize> = Vec::new();
    for block in &md.blocks {
        if block.heading().is_some_and(is_task) {
            steps.push(0);
        } else if let Some(count) = steps.last_mut().filter(|_| block.is_paragraph()) {
            *count += md.source(block).iter().filter(|line| is_step(line)).count();
        }
    }
    steps.iter().filter(|&&count| count > 0).count() * 2 >= steps.len()
        && steps.iter().sum::<usize>() * 4 > md.checkboxes().count()
}

/// Turns each such step into a checkbox, except in a task that has `Step N` checkboxes of its own.
pub(super) fn to_checkboxes(md: &mut Markdown) {
    let mut wanted = false;
    for mut block in std::mem::take(&mut md.blocks) {
        wanted |= block.heading().is_some_and(is_task);
        wanted &= block.checkbox().is_none_or(|item| split_numbered("step", &item.raw).is_none());
        if !wanted || !block.is_paragraph() {
            md.blocks.push(block);
            continue;
        }
        for at in block.lines.clone().filter(|&at| is_step(md.lines[at])) {
            let before = block.lines.start..at;
            if !before.is_empty() {
                md.blocks.push(Block { kind: Kind::Paragraph, lines: before, depth: block.depth });
            }
            let raw = md.lines[at].trim_end().to_owned();
            let item = Item { raw, checkbox: Some(TaskStatus::Pending), ..Item::default() };
            md.blocks.push(Block { kind: Kind::Item(item), lines: at..at + 1, depth: 0 });
            (block.lines.start, block.depth) = (at + 1, 0);
        }
        md.blocks.extend(Some(block).filter(|rest| !rest.lines.is_empty()));
    }
}
