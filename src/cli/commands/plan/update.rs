//! What `stack plan import` and `stack plan edit --editor` show and ask.

use crate::cli::style::safe;
use crate::cli::terminal::stderr_line;
use crate::cli::{Context, Reply, screens};
use crate::engine::rewrite::Outcome;
use crate::error::Result;
use crate::plans::import::Imported;

pub(super) fn reply(cx: &Context, outcome: Outcome<Imported>) -> Reply {
    Reply::or_conflict(outcome, |it| {
        Reply::change(screens::import::lines(&it, cx.globals.dry_run), it)
    })
}

/// Shows what a file will do to branches, and asks.
pub(super) fn confirm(cx: &Context, lines: &[String]) -> Result<()> {
    let lines: String = lines.iter().map(|line| format!("\n  {}", safe(line))).collect();
    if !cx.is_interactive() {
        return cx.confirm(&format!("the file changes the stack's branches:{lines}"), "");
    }
    stderr_line(&format!("The file makes these changes:{lines}"));
    cx.confirm("Branches will move", "Go ahead?")
}
