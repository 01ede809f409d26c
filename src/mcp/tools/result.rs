//! Turns a tool's reply, warnings and hook runs into the protocol's result.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::json;

use super::hints;
use crate::engine::Workspace;
use crate::error::Result;
use crate::hooks::{HookRun, RunResult};
use crate::mcp::compact::compact;
use crate::mcp::reply::Reply;

/// How much of the end of a hook's output is passed on.
const HOOK_OUTPUT: usize = 2000;

/// A failure is a result too, not a protocol error, so that the model reads it.
pub(super) fn finish(
    result: Result<Reply>,
    workspace: Option<&Workspace>,
    dry_run: bool,
) -> CallToolResult {
    let Reply { mut fields, text, failure } =
        result.unwrap_or_else(|error| Reply::default().failing(Some(error)));
    let side_effects = workspace.map(Workspace::take_side_effects).unwrap_or_default();
    let mut failure = failure.or_else(|| side_effects.hook_failure());
    if let Some(ws) = workspace {
        failure = failure.map(|error| error.map_hint(|hint| ws.for_named_plan(hint)));
    }
    let failure = failure.map(hints::for_agent);
    fields["error"] = json!(failure);
    fields["dry_run"] = dry_run.into();
    fields["warnings"] = side_effects.warnings.iter().map(hints::render).collect();
    fields["hooks"] = side_effects.hooks.into_iter().map(shortened).map(|run| json!(run)).collect();
    compact(&mut fields);
    match (text, failure) {
        (Some(text), None) => {
            let extra = (fields != json!({})).then(|| fields.to_string());
            CallToolResult::success(
                [text].into_iter().chain(extra).map(ContentBlock::text).collect(),
            )
        }
        (None, None) => CallToolResult::structured(fields),
        (_, Some(_)) => CallToolResult::structured_error(fields),
    }
}

/// Keeps a hook's output only if it failed.
fn shortened(mut run: HookRun) -> HookRun {
    let kept = if run.result == RunResult::Failed { HOOK_OUTPUT } else { 0 };
    let dropped = run.output.chars().count().saturating_sub(kept);
    run.output = run.output.chars().skip(dropped).collect();
    run
}
