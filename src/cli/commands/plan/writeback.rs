//! `stack plan writeback`.

use crate::cli::style::safe;
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::model::text::count;

pub(super) fn run(cx: &Context) -> Result<Reply> {
    let done = commands::plan::writeback(cx.workspace()?)?;
    // Only the commands go to standard output, so that they can be piped to a shell.
    if !done.commands.is_empty() {
        cx.workspace()?.warn("the planner's own program owns the file, so run these yourself");
        return Ok(Reply::answer(done.commands.iter().map(|it| safe(it)).collect(), done));
    }
    let (verb, tasks) = (
        if cx.globals.dry_run { "Would tick" } else { "Ticked" },
        count(done.ticked.len(), "task"),
    );
    let mut lines = vec![match done.files.is_empty() {
        true => "There is nothing new to tick".to_owned(),
        false if done.ticked.is_empty() => format!("{verb} what is finished in:"),
        false => format!("{verb} {tasks} in:"),
    }];
    lines.extend(done.files.iter().map(|file| format!("  {}", safe(file))));
    Ok(Reply::change(lines, done))
}
