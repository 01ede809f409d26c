//! Tables whose rows are tasks.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::formats::markdown::{Block, Item, Kind, Markdown, Row, split_checkbox};
use crate::formats::names::{is_about_the_plan, section_name};
use crate::formats::offset_in;
use crate::formats::parsed::status_of;
use crate::formats::ticks::Tick;
use crate::model::TaskStatus;

/// Turns each row into a list item, unless its section has checkboxes, which the table then sums up.
pub(super) fn to_items(md: &mut Markdown) {
    let is_wanted = Vec::from_iter(md.parts().flat_map(|part| {
        let is_summary =
            part[0].heading().is_some_and(|it| it.level > 1 && is_about_the_plan(&it.raw));
        std::iter::repeat_n(
            !is_summary && part.iter().all(|it| it.checkbox().is_none()),
            part.len(),
        )
    }));
    for (block, is_wanted) in std::mem::take(&mut md.blocks).into_iter().zip(is_wanted) {
        let rows =
            (is_wanted && block.is_paragraph() && block.depth == 0).then(|| items(md, &block));
        match rows.flatten() {
            Some(rows) => md.blocks.extend(rows),
            None => md.blocks.push(block),
        }
    }
}

fn items(md: &Markdown, block: &Block) -> Option<Vec<Block>> {
    let rows = cells(md, block)?;
    let ((header_line, header), rows) = rows.split_first()?;
    let column = |names: &[&str]| {
        names.iter().find_map(|name| header.iter().position(|cell| section_name(cell) == *name))
    };
    let (id, status) =
        (column(&["id", "task id", "no", ""]), column(&["status", "done", "state", "completed"]));
    let described = column(&["title", "description", "name", "item"])
        .filter(|_| id.is_some() && status.or(column(&["depends on", "dependencies"])).is_some());
    let text = column(&[
        "task",
        "tasks",
        "task name",
        "task description",
        "task title",
        "step",
        "action",
        "todo",
        "work item",
        "slice",
    ])
    .or(described)?;
    let block_of = |kind, lines: Range<usize>| Block { kind, lines, depth: 0 };
    let mut blocks = Vec::from_iter(
        (*header_line > block.lines.start)
            .then(|| block_of(Kind::Paragraph, block.lines.start..*header_line)),
    );
    let mut next = *header_line;
    for (line, row) in rows {
        let state = status.and_then(|at| row.get(at)).and_then(|cell| state(md, cell));
        let is_used = |at| at == text || Some(at) == id || Some(at) == status && state.is_some();
        let others = header
            .iter()
            .zip(row)
            .enumerate()
            .filter(|&(at, (_, cell))| !is_used(at) && !cell.is_empty());
        let detail =
            others.map(|(_, (name, cell))| format!("**{}:** {cell}", name.trim_matches('*')));
        let detail = detail.collect::<Vec<_>>().join("\n\n");
        let raw = [id, Some(text)]
            .into_iter()
            .filter_map(|at| row.get(at?).copied())
            .collect::<Vec<_>>()
            .join(" ");
        let (status, tick) = state.unwrap_or((TaskStatus::Pending, None));
        let item = Item {
            raw: raw.trim().to_owned(),
            numbered: true,
            row: Some(Box::new(Row { status, detail, tick })),
            ..Item::default()
        };
        // The first row takes the header with it.
        blocks.push(block_of(Kind::Item(item), next..line + 1));
        next = line + 1;
    }
    blocks
        .extend((next < block.lines.end).then(|| block_of(Kind::Paragraph, next..block.lines.end)));
    // The parser drops a cell that has no column.
    let fits = |(line, _): &(usize, _)| {
        md.lines[*line].replace(r"\|", "").trim().trim_matches('|').matches('|').count()
            < header.len()
    };
    (!rows.is_empty() && rows.iter().all(fits)).then_some(blocks)
}

/// The line and the cells of each row, if the paragraph is a table.
fn cells<'a>(md: &Markdown<'a>, block: &Block) -> Option<Vec<(usize, Vec<&'a str>)>> {
    let lines = md.source(block);
    lines.iter().any(|line| line.contains('|') && line.contains("--")).then_some(())?;
    let end = lines.last().map(|last| offset_in(md.text, last) + last.len())?;
    let source = &md.text[offset_in(md.text, lines[0])..end];
    let mut rows: Vec<(usize, Vec<&str>)> = Vec::new();
    for (event, bytes) in Parser::new_ext(source, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::TableHead) if !rows.is_empty() => return None,
            Event::Start(Tag::TableHead | Tag::TableRow) => {
                rows.push((md.lines_of(&source[bytes]).start, Vec::new()))
            }
            Event::Start(Tag::TableCell) => rows.last_mut()?.1.push(source[bytes].trim()),
            _ => {}
        }
    }
    Some(rows)
}

/// What a status cell says, and how to make it say done in the same style.
fn state(md: &Markdown, cell: &str) -> Option<(TaskStatus, Option<Tick>)> {
    let (status, done) = match (split_checkbox(cell), cell.trim_end_matches('\u{fe0f}')) {
        (Some((status, "")), _) => (status, "[x]"),
        (_, "✅" | "✓" | "✔" | "☑") => (TaskStatus::Done, ""),
        (_, "⬜" | "☐" | "🔲") => (TaskStatus::Pending, "✅"),
        (_, "") => return Some((TaskStatus::Pending, None)),
        _ => {
            let word = Some(section_name(cell)).filter(|word| !word.is_empty())?;
            (status_of(&word)?, if cell.contains(char::is_uppercase) { "Done" } else { "done" })
        }
    };
    let start = offset_in(md.text, cell);
    let is_open = matches!(status, TaskStatus::Pending | TaskStatus::InProgress);
    Some((status, is_open.then(|| Tick::replace(md.text, start..start + cell.len(), done))))
}
