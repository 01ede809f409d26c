//! `stack plan export`: the plan in a format that can be imported again.

use crate::engine::Workspace;
use crate::error::Result;
use crate::formats::{self, Format};

pub(crate) fn export(ws: &Workspace, format: Format) -> Result<String> {
    formats::export(&ws.stack()?.plan, format)
}
