//! What became of each part of a plan file.

use serde::Serialize;

/// Some lines of a file, and what the plan holds them as.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Part {
    /// Which of the files that were read, from 0.
    pub file: usize,
    /// Its first and last line, counted from 1.
    pub line: usize,
    pub last_line: usize,
    pub became: Became,
    /// The position of its ticket, from 1.
    pub ticket: Option<usize>,
    /// How it begins.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Became {
    Ticket,
    Phase,
    Task,
    Check,
    Detail,
    Notes,
    /// A title, a status, a dependency or another setting, or only markup.
    Field,
    /// Deleted in the planner, or not in the part that was chosen.
    #[strum(to_string = "left out")]
    LeftOut,
}
