//! `stack undo`, `redo`, `history` and `abort`.

use serde_json::json;

use crate::cli::screens::{or_note, report};
use crate::cli::style::{ago, safe, table};
use crate::cli::{Context, Reply};
use crate::commands;
use crate::error::Result;
use crate::store::OperationState;
use crate::txn::Direction;

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Show at most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Args {
    pub fn run(self, cx: &Context) -> Result<Reply> {
        let mut operations = commands::history(cx.workspace()?)?;
        operations.retain(|operation| operation.state != OperationState::Discarded);
        operations.truncate(self.limit.unwrap_or(usize::MAX));
        let rows = operations.iter().map(|operation| {
            let undone = if operation.state == OperationState::Undone { " (undone)" } else { "" };
            let summary = safe(&operation.summary) + undone;
            vec![operation.id.to_string(), ago(operation.at), operation.plan.to_string(), summary]
        });
        let lines = or_note(table(rows), "Nothing has been done yet");
        Ok(Reply::answer(lines, json!({ "operations": operations })))
    }
}

pub(in crate::cli) fn undo_or_redo(cx: &Context, direction: Direction) -> Result<Reply> {
    let done = match direction {
        Direction::Undo => commands::undo(cx.workspace()?)?,
        Direction::Redo => commands::redo(cx.workspace()?)?,
    };
    let mut lines = vec![match (&done.operation, direction) {
        (None, _) => format!("Nothing to {direction}"),
        (Some(operation), Direction::Undo) => format!("Undid: {}", safe(&operation.summary)),
        (Some(operation), Direction::Redo) => format!("Redid: {}", safe(&operation.summary)),
    }];
    lines.extend(done.refs.iter().map(report::moved));
    lines.extend(
        done.changes_returned.then(|| "  its changes are back in the work tree, staged".into()),
    );
    Ok(Reply::change(lines, done))
}

pub(in crate::cli) fn abort(cx: &Context) -> Result<Reply> {
    let aborted = commands::abort(cx.workspace()?)?;
    let line = format!("Aborted: {}. No branch was changed.", safe(&aborted.operation));
    let kept =
        aborted.kept.map(|id| format!("  the files as you left them are in commit {}", id.short()));
    Ok(Reply::change([line].into_iter().chain(kept).collect(), aborted))
}
