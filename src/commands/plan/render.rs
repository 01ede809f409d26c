//! `stack plan render`: the plan as markdown, written to its `plan.md`.

use std::fs;
use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Workspace;
use crate::error::{IoContext, Result};
use crate::formats;
use crate::model::Plan;
use crate::plans::drafts::gather_history;

#[derive(Debug, Serialize)]
pub(crate) struct Rendered {
    /// Where it was written, if it was.
    pub path: Option<String>,
    pub markdown: String,
}

pub(crate) fn render(ws: &Workspace, write: bool) -> Result<Rendered> {
    let plan = ws.stack()?.plan;
    let markdown = formats::render(&plan, ws.repo.config()?.branch_prefix());
    if !write {
        return Ok(Rendered { path: None, markdown });
    }
    let path = plan_folder(ws, &plan)?.join("plan.md");
    fs::write(&path, &markdown).at(&path)?;
    gather_history(ws, &plan)?;
    Ok(Rendered { path: Some(path.display().to_string()), markdown })
}

/// A plan's folder, created if it is missing.
pub(super) fn plan_folder(ws: &Workspace, plan: &Plan) -> Result<PathBuf> {
    let folder = ws.folder_of(&plan.slug);
    fs::create_dir_all(&folder).at(&folder).map(|()| folder)
}
