//! `stack continue`: finishes the command that stopped at a conflict.

use super::land::accept_restack;
use super::sync::follow_up;
use crate::engine::Workspace;
use crate::engine::report::Report;
use crate::engine::rewrite::{Outcome, resume};
use crate::error::Result;

pub(crate) fn r#continue(ws: &Workspace, allow_markers: bool) -> Result<Outcome<Report>> {
    resume(ws, allow_markers)?.try_map(|resumed| {
        let then = resumed.paused.landing.clone();
        if then.is_some() && !ws.dry_run {
            accept_restack(ws, &resumed.edit.stack, &resumed.paused.script.plan)?;
        }
        Ok(Report { then, ..follow_up(ws, resumed.finish()?)? })
    })
}
