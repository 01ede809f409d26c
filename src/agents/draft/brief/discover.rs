//! Finds the newest brief that waits to be planned.

use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::StateFile;
use crate::engine::Workspace;
use crate::error::{Code, Error, Result};
use crate::model::Time;

const GLOB: &str = ".oh-my-pi/state/deep-interview-*.json";

/// The path of its state file.
pub(super) fn discover_brief(ws: &Workspace) -> Result<Option<PathBuf>> {
    let glob = ws.repo.config()?.get("stack.briefGlob").unwrap_or(GLOB);
    let mut waiting = Vec::new();
    for path in expand(ws.repo.command_dir(), glob)? {
        match StateFile::read(&path) {
            Ok(state) if is_waiting(&state) => waiting.push((created_at(&state), path)),
            Ok(_) => {}
            Err(error) => ws.warn(format!("{error}; it was skipped")),
        }
    }
    Ok(waiting.into_iter().max().map(|(_, path)| path))
}

fn is_waiting(state: &StateFile) -> bool {
    state.string("current_phase") == Some("deep-interview")
        && matches!(state.string("recommended_handoff"), Some("ralplan" | "stack"))
        && !state.is_consumed()
}

/// A time with no zone, or a date alone, is in UTC.
fn created_at(state: &StateFile) -> Option<Time> {
    let text = state.string("created_at")?;
    ["", "Z", "T00:00:00Z"].iter().find_map(|ending| format!("{text}{ending}").parse().ok())
}

/// The files that `glob` names, from `root`. Only the folders that it could match in are read.
fn expand(root: &Path, glob: &str) -> Result<Vec<PathBuf>> {
    let wild = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let (fixed, rest) = glob.split_at(glob[..wild].rfind('/').map_or(0, |slash| slash + 1));
    let pattern = GlobBuilder::new(rest).literal_separator(true).build().map_err(|cause| {
        Error::new(
            Code::InvalidConfig,
            format!("stack.briefGlob is `{glob}`, which is not a glob: {}", cause.kind()),
            "correct it with `git config stack.briefGlob VALUE`",
        )
    })?;
    let (matcher, top) = (pattern.compile_matcher(), root.join(fixed));
    let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
    let (mut folders, mut found) = (vec![(top.clone(), depth)], Vec::new());
    while let Some((folder, depth)) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if kind.is_dir() && depth > 0 && entry.file_name() != ".git" {
                folders.push((path, depth - 1));
            } else if kind.is_file() && path.strip_prefix(&top).is_ok_and(|it| matcher.is_match(it))
            {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}
