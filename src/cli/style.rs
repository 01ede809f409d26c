//! Colour, columns, and making users' text safe to print.

use console::{Alignment, measure_text_width, pad_str};

use crate::formats::{is_unsafe, json_string};
use crate::model::text::{is_bidi_control, one_line};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(super) enum Color {
    /// On a terminal, unless NO_COLOR is set
    #[default]
    Auto,
    Always,
    Never,
}

impl Color {
    pub fn apply(self) {
        let wanted = match self {
            Self::Always => true,
            Self::Auto if std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) => {
                return;
            }
            Self::Auto | Self::Never => false,
        };
        console::set_colors_enabled(wanted);
        console::set_colors_enabled_stderr(wanted);
    }
}

/// Users' text on one line, without control characters.
pub(super) fn safe(text: &str) -> String {
    one_line(text)
}

/// A command exactly as it would run. If it has invisible characters, it is a JSON string.
pub(super) fn exact(command: &str) -> String {
    if command.contains(is_unsafe) { json_string(command) } else { command.to_owned() }
}

/// Like `safe`, but it keeps line breaks.
pub(super) fn safe_block(text: &str) -> String {
    console::strip_ansi_codes(text)
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t') || is_bidi_control(c), "")
}

/// Puts the installed name into the commands that plain text quotes. A `Hint` does not need this.
pub(super) fn with_program_name(text: &str, program: &str) -> String {
    text.replace("`stack ", &format!("`{program} "))
}

/// `text`, shortened to fit a column.
pub(super) fn clipped(text: &str, width: usize) -> String {
    console::truncate_str(&safe(text), width, "…").into_owned()
}

/// The terminal's width, or 80 without one.
pub(super) fn screen_width() -> usize {
    console::Term::stdout().size_checked().map_or(80, |(_, columns)| columns.into())
}

/// Lines up rows of cells. A row's last cell does not widen its column.
pub(super) fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let rows = Vec::from_iter(rows);
    let mut widths: Vec<usize> = Vec::new();
    for row in &rows {
        widths.resize(widths.len().max(row.len()), 0);
        for (width, cell) in widths.iter_mut().zip(row).take(row.len().saturating_sub(1)) {
            *width = measure_text_width(cell).max(*width);
        }
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths);
        let cells = cells.map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None));
        cells.collect::<Vec<_>>().join("   ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// "5 min ago".
pub(super) fn ago(time: crate::model::Time) -> String {
    match crate::model::Time::now().unix_seconds() - time.unix_seconds() {
        ..60 => "just now".into(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}
