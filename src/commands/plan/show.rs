//! `stack plan show`: the whole plan.

use crate::engine::Workspace;
use crate::engine::view::StackView;
use crate::error::Result;

pub(crate) fn show(ws: &Workspace) -> Result<StackView> {
    Ok(StackView::of(&ws.stack()?))
}
