//! `stack reword`: changes the message of a phase's commit. It takes no files.

use super::amend::{AmendOptions, amend};
use crate::engine::Workspace;
use crate::engine::report::Report;
use crate::engine::rewrite::Outcome;
use crate::engine::staging::Take;
use crate::error::Result;

#[derive(Debug, Default)]
pub(crate) struct RewordOptions {
    pub phase: Option<String>,
    /// `None` opens the editor.
    pub message: Option<String>,
    pub edit: bool,
    pub no_verify: bool,
}

pub(crate) fn reword(ws: &Workspace, options: RewordOptions) -> Result<Outcome<Report>> {
    let RewordOptions { phase, message, edit, no_verify } = options;
    let edit = edit || message.is_none();
    amend(ws, &AmendOptions { phase, message, edit, take: Take::Nothing, no_verify, ask: None })
}
